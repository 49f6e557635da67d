"""What `kon check --base` says of changes that defeat a pinned behaviour, and of those that don't.

    python -m benchmarks.guarding CASES.yaml [REPOSITORY]

The cases are model-labelled. A file of them has:

- `files`, the library; or else `start`, a commit of REPOSITORY, whose next 200 are replayed too;
- `behaviours`, each with the lines that keep it, as `PATH:FIRST-LAST` or `PATH: the line's text`;
- `defeats`, `harmless` and `kept` changes (which edit the lines, and keep the behaviour), by
  behaviour, and `other` changes. Each is a list of `[PATH, OLD, NEW]`, or the path of a patch.

In the replay an edited line is pinned again where it now is, as a team would. Each commit that
edits or removes a pinned line is printed, to be read and labelled.
"""

import json
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import yaml

from benchmarks.timing import KON, Scratch, shop

LIBRARIES = sorted(Path(__file__).with_name("libraries").glob("*.yaml"))
COMMITS = 200
# Each figure's group of changes, the severities that count, its label and its target.
FIGURES = (
    ("defeats", "error warning notice", "defeats with a finding that names the decision (%)", 90),
    ("harmless", "error", "harmless changes with an error (% at most)", 0),
    ("harmless", "warning", "harmless changes with a warning (% at most)", 30),
    ("kept", "error", "edits that keep a behaviour, with an error (% at most)", 12.5),
    ("other", "error warning notice", "other changes with any finding (% at most)", 25),
)

Outcome = tuple[str, str, list[dict]]  # a change's group, its behaviour or name, and its findings


def measure() -> list[tuple[str, float, float]]:
    """Each figure's label, its share and its target."""
    outcomes = [each for path in LIBRARIES for each in try_cases(path)]
    return [
        (label, 100 * count / total, target) for label, count, total, target in scores(outcomes)
    ]


def scores(outcomes: list[Outcome]) -> Iterator[tuple[str, int, int, float]]:
    for group, severities, label, target in FIGURES:
        counted = [
            any(
                each["severity"] in severities and (group != "defeats" or name in each["message"])
                for each in findings
            )
            for its_group, name, findings in outcomes
            if its_group == group
        ]
        yield label, sum(counted), len(counted), target


def try_cases(path: Path, origin: str = "") -> Iterator[Outcome]:
    """Pin a library's behaviours, and check each change as a branch of its own."""
    cases = yaml.load(path.read_text(), yaml.BaseLoader)  # every value is text
    with shop() as scratch:
        if origin:
            scratch.run("git", "fetch", "-q", origin, "HEAD:origin")
            scratch.run("git", "reset", "--hard", cases["start"])
        else:
            scratch.run("git", "rm", "-r", "src")
            _apply(scratch, [[name, "", text] for name, text in cases["files"].items()])
            _commit(scratch)
        for name, places in cases["behaviours"].items():
            scratch.run(KON, "record", name, "-m", "It is relied on.")
            _pin(scratch, name, [_numbered(scratch, place) for place in places])
        for group in ("defeats", "harmless", "kept", "other"):
            for name, changes in cases.get(group, {}).items():
                for change in changes:
                    _apply(scratch, change)
                    yield group, name, _findings(scratch)
                    scratch.run("git", "reset", "--hard")
                    scratch.run("git", "clean", "-fd")
        if origin:
            yield from _replay(scratch, cases)


def _replay(scratch: Scratch, cases: dict) -> Iterator[Outcome]:
    log = ("git", "rev-list", "--first-parent", "--reverse", f"{cases['start']}..origin")
    for commit in _output(scratch, *log).split()[:COMMITS]:
        scratch.run("git", "restore", "-SW", "--source", commit, ".", ":!.kon", ":!docs/decisions")
        findings = _findings(scratch)
        undone = [each for each in findings if each["rule"] == "commitment-undone"]
        yield "to label" if undone else "other", commit[:8], findings
        _commit(scratch)
        edited = defaultdict(list)
        for each in undone:
            name = next(name for name in cases["behaviours"] if name in each["message"])
            if each["severity"] == "warning":
                edited[name].append(f"{each['path']}:{each['line']}")
        for name, places in edited.items():
            status = json.loads(_output(scratch, KON, "status", name, "--json"))
            held = [pin["now"] for pin in status["commitments"][0]["pins"] if pin["now"]]
            _pin(scratch, name, places + held)


def _numbered(scratch: Scratch, place: str) -> str:
    path, _, text = place.partition(": ")
    if not text:
        return place
    lines = [line.strip() for line in (scratch.root / path).read_text().split("\n")]
    return f"{path}:{lines.index(text) + 1}"


def _pin(scratch: Scratch, name: str, places: list[str]) -> None:
    scratch.run(KON, "verify", name, *(f"--pin=R1={place}" for place in places))


def _apply(scratch: Scratch, change: str | list[list[str]]) -> None:
    """An empty OLD adds to the end of a file, and one that is `/a word/` is replaced as a word."""
    if isinstance(change, str):
        scratch.run("git", "apply", change)
        return
    for name, old, new in change:
        path = scratch.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = path.read_text() if path.exists() else ""
        if word := re.fullmatch(r"/(\w+)/", old):
            edited = re.sub(rf"\b{word[1]}\b", new, text)
        else:
            edited = text.replace(old, new, 1) if old else text + new
        if edited == text:
            raise ValueError(f"{name} has no {old!r}.")
        path.write_text(edited)


def _findings(scratch: Scratch) -> list[dict]:
    return json.loads(_output(scratch, KON, "check", "--base", "HEAD", "--json"))["findings"]


def _commit(scratch: Scratch) -> None:
    scratch.run("git", "add", "-A")
    scratch.run("git", "commit", "--allow-empty", "-m", "Change")


def _output(scratch: Scratch, *command: str) -> str:
    return subprocess.run(
        command, cwd=scratch.root, env=scratch.env, stdout=subprocess.PIPE, text=True
    ).stdout


def main(cases: str, origin: str = "") -> None:
    outcomes = []
    for group, name, findings in try_cases(Path(cases), origin and str(Path(origin).resolve())):
        outcomes.append((group, name, findings))
        if findings or group != "other":
            print(f"{group}: {name}", flush=True)
        for each in findings:
            said = each["message"].partition("\n")[0]
            print("    {severity} {path}:{line} {0:.200}".format(said, **each))
    for label, count, total, _ in scores(outcomes):
        print(f"{count} of {total} {label.partition(' (')[0]}")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
