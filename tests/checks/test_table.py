"""The table of checks is whole, the manual follows it, and a row is all that a new check needs."""

import re
from pathlib import Path

import pytest

import kon
from kon.checks import CHECKS, needing
from kon.record.finding import Finding

ROWS = [names for rows in CHECKS.values() for names in rows.values()]
NAMES = {name for names in ROWS for name in names.split()}
ONLY_FOR_REPLIES = {"form", "advice", "severity"}


def test_the_manual_lists_the_checks_of_the_table():
    docs = Path(__file__).parents[2] / "docs"
    cells = re.findall(r"(?m)^\| (`.*?) \|", (docs / "checking.md").read_text())
    cells += re.findall(
        r"(?m)^\| (?:error|warning|notice) \| (.*?) \|", (docs / "verifying.md").read_text()
    )
    assert set(re.findall(r"`([a-z-]+)`", " ".join(cells))) == NAMES


def test_every_row_names_a_function():
    functions = [each for needs in CHECKS for each in needing(needs)]
    assert len(set(filter(callable, functions))) == len(ROWS)


def test_every_finding_in_the_source_has_a_row():
    source = "".join(path.read_text() for path in Path(kon.__file__).parent.rglob("*.py"))
    made = set(re.findall(r'(?:Finding|Stricter)\(\s*"([a-z-]+)"', source))
    made.update(re.findall(r'self\.warn\(\w+, "([a-z-]+)"', source))
    assert made - NAMES == ONLY_FOR_REPLIES


def objects(*given):
    yield Finding("objection", "No.", path="README.md")


@pytest.mark.parametrize("needs", ["text", "debate", "sound record", "history", "all records"])
def test_a_new_check_is_one_function_and_one_row(shop, monkeypatch, needs):
    shop.design()
    monkeypatch.setitem(CHECKS[needs], f"{__name__}:objects", "objection")
    assert [each.rule for each in kon.check(repo=shop.root)] == ["objection"]
