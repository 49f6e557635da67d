"""Whatever state the cache is in, the answers are the same."""

import contextlib
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import pytest

from kon.index import store, summary
from project import SAMPLES


@pytest.fixture
def cache(shop, adr, monkeypatch):
    """The file of a warm cache that trusts every stamp."""
    monkeypatch.setattr(store, "_CLOCK_STEP", 0)
    shutil.copytree(SAMPLES / "shop/.kon", shop.root / ".kon")
    adr("adr/0001-cents.md", "Prices in cents", "See `src/prices.py`.")
    shop.commit()
    shop.kon("list")
    return shop.root / ".git/kon/index.sqlite"


@pytest.fixture
def parsed(monkeypatch):
    paths, real = [], summary.summarise
    monkeypatch.setattr(summary, "summarise", lambda r, p, f: paths.append(p) or real(r, p, f))
    return paths


def answers(project):
    commands = (["list"], ["search", "price"], ["why", "src/prices.py"])
    return [project.kon(*command, "--json").json for command in commands]


def titles(project):
    return [entry["title"] for entry in project.kon("list", "--kind", "adr", "--json").json]


def test_damage(shop, cache):
    expected, whole = answers(shop), cache.read_bytes()
    damaged = [b"", b"not a database" * 100, whole[: len(whole) // 2]]
    for page in range(0, len(whole), 4096):
        damaged.append(whole[:page] + random.Random(page).randbytes(4096) + whole[page + 4096 :])
    for data in damaged:
        cache.write_bytes(data)
        assert answers(shop) == expected


def test_a_folder_or_a_file_in_its_way(shop, cache):
    expected = answers(shop)
    cache.unlink()
    cache.mkdir()
    assert answers(shop) == expected
    shutil.rmtree(cache.parent)
    cache.parent.write_text("")
    assert answers(shop) == expected


def test_read_only_and_stale(shop, cache, parsed, monkeypatch):
    # File modes would not stop root.
    monkeypatch.setattr(store, "_open", lambda p: sqlite3.connect(f"file:{p}?mode=ro", uri=True))
    shop.edit("adr/0001-cents.md", "cents", "pence")
    assert titles(shop) == ["Prices in pence"]
    assert set(parsed) == {"adr/0001-cents.md"}


@pytest.mark.parametrize("lock", ["IMMEDIATE", "EXCLUSIVE"])
def test_locked_and_stale(shop, cache, lock):
    with contextlib.closing(sqlite3.connect(cache)) as other:
        other.execute(f"BEGIN {lock}")
        shop.edit("adr/0001-cents.md", "cents", "pence")
        assert titles(shop) == ["Prices in pence"]


def test_an_edit_that_keeps_size_and_time(shop, cache):
    before = (shop.root / "adr/0001-cents.md").stat()
    shop.edit("adr/0001-cents.md", "cents", "pence")
    os.utime(shop.root / "adr/0001-cents.md", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert titles(shop) == ["Prices in pence"]


def test_an_edit_within_one_tick_of_a_coarse_clock(shop, adr, monkeypatch):
    tick = time.time_ns() + 10**10
    monkeypatch.setattr(store, "stamp", lambda path: (1, tick, tick, 1))
    for title in ("Cents", "Pence"):
        adr("adr/0001-a.md", title)
        assert titles(shop) == [title]


def test_a_branch_switch_parses_only_what_differs(shop, cache, parsed):
    expected = answers(shop)
    shop.git("switch", "-qc", "other")
    shop.git("rm", "-rq", "adr")
    shop.edit(".kon/plan-price-cache.md", "fake clock", "sundial")
    shop.commit()
    assert (titles(shop), len(shop.kon("search", "sundial", "--json").json)) == ([], 1)
    shop.git("switch", "-q", "main")
    assert answers(shop) == expected
    parsed.clear()
    (shop.root / "adr/0001-cents.md").touch()
    assert (answers(shop), parsed) == (expected, [])


def test_another_kon_reads_everything_again(shop, cache, parsed, monkeypatch):
    monkeypatch.setattr("kon.__version__", "9.0")
    shop.kon("list")
    assert len(parsed) == 2


def test_a_warm_query_loads_no_heavy_library(shop, cache):
    shop.write("src/checkout.py", shop.read("src/checkout.py") + "# in € or ¥\n")
    script = """
import sys
from kon.cli import cli
for command in (["list"], ["search", "price"], ["why", "src/checkout.py:10"]):
    cli(command, standalone_mode=False)
sys.exit(" ".join({"markdown_it", "yaml", "rich", "git", "jinja2", "bs4"} & set(sys.modules)) or 0)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=shop.root, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize("at_terminal", [True, False])
def test_a_slow_query_says_why_at_a_terminal(shop, monkeypatch, at_terminal):
    said, real = threading.Event(), store.scan

    def slow_scan(*args):
        monkeypatch.setattr(store, "scan", real)
        said.wait(30 if at_terminal else 0.2)
        return real(*args)

    stderr = SimpleNamespace(isatty=lambda: at_terminal)
    monkeypatch.setattr("kon.cli.audit.sys", SimpleNamespace(stderr=stderr))
    monkeypatch.setattr("kon.cli.audit._PATIENCE", 0)
    monkeypatch.setattr("kon.cli.audit.note", lambda text: "first query" in text and said.set())
    monkeypatch.setattr(store, "scan", slow_scan)
    assert shop.kon("list", "--json").json == []
    assert said.is_set() == at_terminal
