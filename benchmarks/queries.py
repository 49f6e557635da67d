"""Warm `list`, `search`, `why` and `hook`, each as a multiple of `python -c "import click"`."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from corpus import make_repository

TARGETS = {1_000: (2.5, 3.0), 10_000: (6.0, 7.0)}  # for list and search, and for why
QUERIES = (
    ("list",),
    ("search", "invoice", "stale"),
    ("why", "src/billing/invoice.py:9"),
    ("hook",),
)
# With no session, the hook has something to say each time.
EVENT = b'{"tool_input": {"file_path": "src/billing/invoice.py"}}'
RUNS = 15


def measure() -> list[tuple[str, float, float]]:
    """Each figure's label, its ratio and its target."""
    figures = []
    for debates, (target, why_target) in TARGETS.items():
        with tempfile.TemporaryDirectory() as scratch:
            root = make_repository(Path(scratch, "repository"), debates)
            for query, ratio in zip(QUERIES, ratios(root, Path(scratch, "pyc")), strict=True):
                label = f"warm {query[0]}, {debates:,} debates"
                figures.append((label, ratio, why_target if query[0] == "why" else target))
    return figures


def ratios(root: Path, bytecode: Path) -> list[float]:
    """Medians of runs that alternate with the baseline, so that other load falls on both."""
    # An installed package has its bytecode, whatever this shell says about writing it.
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(bytecode)}

    def seconds(command: Sequence[str]) -> float:
        start = time.perf_counter()
        subprocess.run(command, cwd=root, env=env, input=EVENT, capture_output=True, check=True)
        return time.perf_counter() - start

    baseline = (sys.executable, "-c", "import click")
    commands = [(str(Path(sys.executable).with_name("kon")), *query) for query in QUERIES]
    time.sleep(2)  # kon does not trust the time stamp of a file that has only just changed
    for command in commands:
        seconds(command)
    return [
        statistics.median(seconds(command) / seconds(baseline) for _ in range(RUNS))
        for command in commands
    ]


if __name__ == "__main__":
    for label, ratio, target in measure():
        print(f"{label:32} {ratio:5.2f}×  (target {target}×)")
