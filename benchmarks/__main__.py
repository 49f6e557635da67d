"""`python -m benchmarks [NAME…]` prints kon's figures as a markdown table. Use a quiet machine."""

import sys
from importlib import import_module
from pathlib import Path

# Each benchmark's module, and what its figures are set against. The last stands for the rest.
BENCHMARKS = {
    "debate": ("panel", ["20 s of model time"]),
    "design": ("designing", ["20 s of model time", ""]),
    "queries": ("queries", ['`python -c "import click"`']),
    "index": ("indexing", ["the same in release 0.1.0"]),
    "check": ("checking", ["markdown-it's full parse", "the same on 1,000", ""]),
    "holding": ("holding", ['`python -c "import click"`']),
    "rules": ("rules", ['`python -c "import click"`']),
    "moving": ("moving", ["the same after reformatting every file"]),
    "guard": ("guarding", ["model-labelled changes to three small libraries"]),
    "excerpts": ("excerpting", ["one `git grep`"]),
    "relevance": ("relevance", ["the lines that the commit changed"]),
    "cache": ("prefixes", ["all of its input"]),
}
# A label that ends in a unit is no ratio. A share should reach its target, and the rest stay under.
UNITS = {" (ms)": " ms", " MB": " MB", " (%)": "%", " (% at most)": "%"}


def row(label: str, against: str, measured: float, target: float) -> str:
    ending = next((ending for ending in UNITS if label.endswith(ending)), "")
    unit = UNITS.get(ending, "×")
    met = measured >= target if ending == " (%)" else measured <= target
    figure = f"{measured:.{0 if ending else 2}f}{unit}{'' if met else ' (missed)'}"
    return f"| {label.removesuffix(ending)} | {against} | {figure} | {target:g}{unit} |"


def main(names: list[str]) -> None:
    if unknown := [name for name in names if name not in BENCHMARKS]:
        sys.exit(f"There is no benchmark '{unknown[0]}'. Choose from: {', '.join(BENCHMARKS)}.")
    here = Path(__file__).resolve().parent
    sys.path[:0] = [str(here), str(here.parent / "tests")]  # the scripted models are the tests'
    print("| work | against | measured | target |\n| --- | --- | --- | --- |", flush=True)
    for name in names or BENCHMARKS:
        module, against = BENCHMARKS[name]
        for index, (label, measured, target) in enumerate(import_module(module).measure()):
            print(row(label, against[min(index, len(against) - 1)], measured, target), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
