"""Pin 500 lines of a repository, replay its next 200 commits, and then run a formatter.

    python -m benchmarks.pins REPOSITORY .py ruff format --line-length 60

git's diff of each commit is the judge of what changed. Every disagreement is printed, to be read.
"""

import random
import re
import subprocess
import sys
import tempfile
from collections import Counter

from kon.proof.pins import Pin, Tree
from kon.storage.repo import Repo
from kon.storage.sources import GitSources
from kon.text.quotes import Place

LINES, COMMITS = 500, 200
_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@", re.MULTILINE)


def choose(sources: GitSources, commit: str, ending: str) -> list[Pin]:
    """Pin lines of code at random."""
    paths = sources.repo.paths("ls-tree", "-rz", "--name-only", commit)
    places = [
        (path, number)
        for path in paths
        if path.endswith(ending)
        for number in range(1, len(sources.lines(commit, path) or ()) + 1)
    ]
    random.Random(0).shuffle(places)
    tree = Tree(sources, commit)
    pins = []
    for path, number in places:
        for pin in tree.pins(path, number, number):
            if not pin.is_comment and re.search(r"\w", pin.code):
                pins.append(tree.with_copies(pin))
        if len(pins) == LINES:
            break
    return pins


def diffs(repo: Repo, old: str, new: str) -> dict[str, str]:
    """Each changed file's diff, by its old name."""
    parts = re.split(r"^diff --git a/", repo.git("diff", "-U0", "-M", "-w", old, new), flags=re.M)
    return {part.partition(" b/")[0]: part for part in parts[1:]}


def carried(place: Place, diff: str) -> Place | None:
    """Where git's diff puts a line. None if it changes or deletes it."""
    line = place.first
    for start, removed, added in _HUNK.findall(diff):
        start, removed, added = int(start), int(removed or 1), int(added or 1)
        if start <= place.first < start + removed:
            return None
        if start < place.first:
            line += added - removed
    renamed = re.search(r"^rename to (.+)", diff, re.MULTILINE)
    return Place(renamed[1] if renamed else place.path, line, line)


def show(what: str, sources: GitSources, commit: str, pin: Pin, now: Place | None) -> None:
    print(f"{what} at {commit[:7]}: {pin.path}:{pin.line} in {pin.around.definition}: {pin.code}")
    if now:
        print(
            f"    {now.path}:{now.first} {sources.lines(commit, now.path)[now.first - 1].strip()}"
        )


def replay(sources: GitSources, commits: list[str], pins: list[Pin], counts: Counter) -> list[Pin]:
    """Judge each pin at each commit that changes its file. Returns those that last to the end."""
    places = {pin: Place(pin.path, pin.line, pin.line) for pin in pins}
    for old, new in zip(commits, commits[1:], strict=False):  # noqa: RUF007
        changed, tree = diffs(sources.repo, old, new), Tree(sources, new)
        for pin, place in list(places.items()):
            if place.path not in changed:
                continue
            expected, found = carried(place, changed[place.path]), tree.find(pin)
            if expected and found:
                verdict = "kept, and holds"
                if found.path != expected.path or not found.first <= expected.first <= found.last:
                    verdict = "kept, and holds at another line"
            elif expected:
                verdict = "kept, but undone"
            elif found:
                verdict = "changed, but holds"
                now = tree.pins(*found)[0]
                if (now.code, now.around.definition) == (pin.code, pin.around.definition):
                    verdict = "moved with its definition, and holds"
            else:
                verdict = "changed, and undone"
            counts[verdict] += 1
            if not verdict.endswith((", and holds", ", and undone")):
                show(verdict, sources, new, pin, found or expected)
            if found:
                places[pin] = found._replace(last=found.first)
            else:
                del places[pin]
    return list(places)


def main(origin: str, ending: str, *formatter: str) -> None:
    counts = Counter()
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["git", "clone", "--quiet", "--shared", origin, folder], check=True)
        repo = Repo(folder)
        log = ("rev-list", "--first-parent", f"-{COMMITS + 1}", "HEAD", "--", f"*{ending}")
        commits = repo.git(*log).split()[::-1]
        with GitSources(repo) as sources:
            pins = replay(sources, commits, choose(sources, commits[0], ending), counts)
            paths = repo.paths("ls-files", "-z", f"*{ending}")
            subprocess.run([*formatter, *paths], cwd=folder, stdout=subprocess.DEVNULL, check=False)
            print(repo.git("diff", "--shortstat"))
            tree = Tree(sources)
            for pin in pins:
                if tree.find(pin):
                    counts["formatted, and holds"] += 1
                else:
                    counts["formatted, but undone"] += 1
                    show("formatted, but undone", sources, commits[-1], pin, None)
    print(f"{len(commits) - 1} commits, to {commits[-1][:7]}")
    for verdict, count in sorted(counts.items()):
        print(f"{count:6} {verdict}")


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
