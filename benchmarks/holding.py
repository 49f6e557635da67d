"""A warm `kon check --base` on a ten-file change, among 1,000 verified records."""

import os
import random
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import queries
from corpus import make_repository
from timing import KON

from kon.index.store import Index, query
from kon.proof import Commitment
from kon.proof.pins import SourceFile
from kon.proof.quotes import Quote
from kon.record import format, verification, writer
from kon.record.model import Row, Settings, Turn
from kon.storage.repo import Repo

VERIFIED, DEBATES = 1_000, 1_500  # the rest were rejected, superseded or never accepted
TARGET = 6.0
PARSING_TARGET = 14.0  # it also imports the parsers, and links the base's decisions anew
RUNS = 15
FUNCTION = '''

def check_{thing}_{n}(key, limit={n}):
    """Refuse a {thing} that is over its limit."""
    row = load_{thing}(key)
    if row is None or row.size_{n} > limit:
        raise ValueError(key)
    return row
'''


def measure() -> list[tuple[str, float, float]]:
    """Each figure's label, its ratio and its target."""
    with tempfile.TemporaryDirectory() as scratch:
        root = make_verified(Path(scratch, "repository"))
        clock, cpu = ratios(root, Path(scratch, "pyc"))
        warm = queries.ratios(root, Path(scratch, "pyc"))
        waive_one(root)
        with_waiver, _ = ratios(root, Path(scratch, "pyc"))
    label = f"warm check --base, ten files, {VERIFIED:,} verified records"
    return [
        (label, clock, TARGET),
        ("the same, in CPU time", cpu, TARGET),
        ("the same, if the branch also changes a verification", with_waiver, PARSING_TARGET),
        *(
            (f"warm {name}, {VERIFIED:,} verified records", ratio, 3.0 if name == "why" else 2.5)
            for (name, *_), ratio in zip(queries.QUERIES, warm, strict=True)
        ),
    ]


def make_verified(folder: Path, pins: int = 0) -> Path:
    """A repository of 300-line files, on a branch that changes ten and undoes one pinned line.

    Each record has a pin for each commitment, or `pins` in all if that is more.
    """
    root = make_repository(folder, DEBATES)
    sources = sorted(root.glob("src/*/*.py"))
    for path in sources:
        functions = (FUNCTION.format(thing=path.stem, n=n) for n in range(35))
        path.write_text(path.read_text() + "".join(functions))
    _commit(root, "Build")
    built_at = Repo(root).commit_id()
    chance = random.Random(VERIFIED)
    for name, path, commitments in query(Repo(root), _in_force)[:VERIFIED]:
        target = format.verification_path(name)
        keys = {each.id: each.key for each in commitments}
        rows = _rows(root, commitments, chance, pins)
        marker = {"id": name, "commit": built_at, "asked": keys}
        turn = Turn("verification", "Verifier", meta=marker, rows=rows)
        head = writer.begin(Settings(name, "verify", verifies=path), name, "Is it built?")
        (root / target).write_text(writer.append(head, [turn], target))
    _commit(root, "Verify")
    subprocess.run(["git", "checkout", "-qb", "change"], cwd=root, check=True)
    for path in sources[::20]:
        path.write_text(path.read_text().replace("TIMEOUT = 30", "TIMEOUT = 30\nRETRIES = 3"))
    sources[0].write_text(sources[0].read_text().replace("size_0 > limit", "size_0 > 2 * limit"))
    _commit(root, "Change ten files")
    return root


def waive_one(root: Path) -> None:
    name = query(Repo(root), _in_force)[0][0]
    waive = [KON, "waive", name, "S2", "-m", "Nothing calls the old path now.", "--by", "Tester"]
    subprocess.run([*waive, "--no-commit"], cwd=root, capture_output=True, check=True)
    _commit(root, "Waive a step")


def _in_force(index: Index) -> list[tuple[str, str, list[Commitment]]]:
    entries = {row: entry for row, entry in index.entries.items() if entry.build}
    return [(each.id, each.path, index.tables.commitments(row)) for row, each in entries.items()]


def _rows(
    root: Path, commitments: Sequence[Commitment], chance: random.Random, pins: int
) -> tuple[Row, ...]:
    """A built row for each commitment, with its pins in the file that the first step names."""
    path = re.findall("`(.+?)`", commitments[0].text)[0]
    lines = (root / path).read_text().split("\n")
    file = SourceFile(path, lines)
    guards = [number for number, line in enumerate(lines, 1) if "> limit" in line]
    rows = []
    numbers = [guards[0], *chance.sample(guards, 20)][: max(pins, len(commitments))]
    for index, each in enumerate(commitments):
        own = numbers[index :: len(commitments)]
        evidence = "; ".join(f"`{path}:{number}` `{lines[number - 1].strip()}`" for number in own)
        row = verification.new_row(each, each.key, "built", evidence, "")
        rows.append(verification.with_proofs(row, (Quote(*file.pins(n, n)) for n in own)))
    return tuple(rows)


def _commit(root: Path, message: str) -> None:
    who = ("-c", "user.name=Tester", "-c", "user.email=tester@example.com", "-c", "gc.auto=0")
    subprocess.run(["git", "add", "-A"], cwd=root, check=True)
    subprocess.run(["git", *who, "commit", "--no-gpg-sign", "-qm", message], cwd=root, check=True)


def ratios(root: Path, bytecode: Path) -> tuple[float, float]:
    """Medians of runs that alternate with the baseline: by the clock, and in CPU time."""
    # An installed package has its bytecode, whatever this shell says about writing it.
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(bytecode)}

    def cost(*command: str) -> tuple[float, float, bytes]:
        start, used = time.perf_counter(), _cpu_of_children()
        done = subprocess.run(command, cwd=root, env=env, capture_output=True, check=True)
        return time.perf_counter() - start, _cpu_of_children() - used, done.stdout

    check, baseline = (KON, "check", "--base", "main"), (sys.executable, "-c", "import click")
    time.sleep(2)  # kon does not trust the time stamp of a file that has only just changed
    subprocess.run(["git", "status"], cwd=root, capture_output=True, check=True)  # nor does git
    if b"commitment-undone" not in cost(*check)[2]:
        raise RuntimeError("The check missed the line that the branch undoes.")
    pairs = [(cost(*check), cost(*baseline)) for _ in range(RUNS)]
    return (
        statistics.median(ours[0] / theirs[0] for ours, theirs in pairs),
        statistics.median(ours[1] / theirs[1] for ours, theirs in pairs),
    )


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
