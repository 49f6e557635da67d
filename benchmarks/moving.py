"""A warm `kon check --base` after `git mv src lib`, with 10,000 pins, in CPU time."""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from checking import cost
from holding import VERIFIED, _commit, make_verified
from timing import KON

PINS = 10  # in each verification
RUNS = 3
TARGET = 3.0


def measure() -> list[tuple[str, float, float]]:
    """The figure's label, its ratio and its target."""
    with tempfile.TemporaryDirectory() as scratch:
        root, bytecode = make_verified(Path(scratch, "repository"), PINS), Path(scratch, "pyc")
        subprocess.run(["git", "checkout", "-qb", "format", "main"], cwd=root, check=True)
        for path in root.glob("src/*/*.py"):
            path.write_text(path.read_text().replace("    ", "  "))
        reformatted = seconds(root, bytecode)
        subprocess.run(["git", "checkout", "-qb", "move", "main"], cwd=root, check=True)
        subprocess.run(["git", "mv", "src", "lib"], cwd=root, check=True)
        moved = seconds(root, bytecode)
    label = f"warm check --base after `git mv src lib`, {VERIFIED * PINS:,} pins"
    return [(label, moved / reformatted, TARGET)]


def seconds(root: Path, bytecode: Path) -> float:
    """Commit the change, and time the check. The first run warms the index."""
    _commit(root, "Change every file")
    time.sleep(2)  # kon does not trust the time stamp of a file that has only just changed
    times = [cost((KON, "check", "--base", "main"), root, bytecode)[0] for _ in range(RUNS + 1)]
    return statistics.median(times[1:])
