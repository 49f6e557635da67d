"""A warm `kon check --base` on a ten-file change, among 1,000 verified records and 200 rules."""

import subprocess
import tempfile
from pathlib import Path
from typing import Any

from holding import VERIFIED, _commit, _in_force, make_verified, ratios

from kon.index.store import query
from kon.proof.rules import Rule
from kon.record import format, verification, writer
from kon.record.model import Turn
from kon.storage.repo import Repo

RULES = 200
TARGET = 6.0


def measure() -> list[tuple[str, float, float]]:
    """Each figure's label, its ratio and its target."""
    with tempfile.TemporaryDirectory() as scratch:
        clock, cpu = ratios(make_ruled(Path(scratch, "repository")), Path(scratch, "pyc"))
    label = f"warm check --base, ten files, {VERIFIED:,} verified records, {RULES} rules"
    return [(label, clock, TARGET), ("the same, in CPU time", cpu, TARGET)]


def make_ruled(folder: Path) -> Path:
    """The repository of `holding`, with a rule for each of 200 decisions on its main branch."""
    root = make_verified(folder)
    subprocess.run(["git", "checkout", "-q", "main"], cwd=root, check=True)
    files = [path.relative_to(root).as_posix() for path in sorted(root.glob("src/*/*.py"))]
    for number, (name, _, commitments) in enumerate(query(Repo(root), _in_force)[:RULES]):
        each, path = commitments[0], format.verification_path(name)
        row = verification.new_row(each, each.key, "built", "A rule holds it.", "")
        rows = (verification.with_proofs(row, [Rule(_rule(number, files[number % len(files)]))]),)
        marker = {"id": "rule", "after": [name], "asked": {each.id: each.key}}
        turn = Turn("pin", "Tester", meta=marker, rows=rows)
        (root / path).write_text(writer.append((root / path).read_text(), [turn], path))
    _commit(root, "Add rules")
    subprocess.run(["git", "checkout", "-q", "change"], cwd=root, check=True)
    subprocess.run(["git", "checkout", "-q", "main", "--", ".kon"], cwd=root, check=True)
    subprocess.run(["git", "reset", "-q", "--soft", "main"], cwd=root, check=True)
    _commit(root, "Change ten files")
    return root


def _rule(number: int, path: str) -> dict[str, Any]:
    """No two are alike. Nine in ten are prohibitions for all of the source."""
    everywhere, python = {"in": ["src/"], "except": [path]}, {"language": "python"}
    imports = [{"kind": "import_statement"}, {"kind": "import_from_statement"}]
    if number % 20 == 0:
        return {"require": "TIMEOUT = $A", "in": [path], **python}
    if number % 20 == 1:
        return {"require-each": "^TIMEOUT", "in": [f"{path.rpartition('/')[0]}/*.py"]}
    if number % 20 < 6:
        return {"forbid": rf"\bLEGACY_{number}\b", **everywhere}
    if number % 20 < 10:
        return {"forbid": {"any": imports, "regex": rf"\blib{number}\b"}, **python, **everywhere}
    return {"forbid": f"client{number}.connect($$$)", **python, **everywhere}
