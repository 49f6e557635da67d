import shutil
import sys

import pytest

from kon.index import summary
from kon.storage.repo import Repo
from project import SAMPLES


@pytest.fixture
def summarise(shop, adr, monkeypatch):
    """Summarises five files in two processes, and gives the paths that this process read."""
    shutil.copytree(SAMPLES / "shop/.kon", shop.root / ".kon")
    paths = [f"adr/000{n}-a.md" for n in range(1, 4)]
    for path in paths:
        adr(path, f"Title of {path}", "See `src/prices.py`.")
    paths += [".kon/design-debate-missing.md", ".kon/design-debate-price-cache.md"]
    repo, real, read_here = Repo(shop.root), summary.summarise, []
    expected = [real(repo, path, []) for path in paths]
    monkeypatch.setattr(summary, "_LEAST_SHARE", 1)
    monkeypatch.setattr(summary, "_processors", lambda: 2)
    monkeypatch.setattr(summary, "summarise", lambda r, p, f: read_here.append(p) or real(r, p, f))

    def run():
        assert list(summary.summarise_all(repo, paths, [])) == expected
        return read_here

    return run


def test_a_worker_takes_a_share_and_imports_nothing_from_the_clone(shop, summarise, monkeypatch):
    shop.write("yaml.py", "raise SystemExit(1)")
    monkeypatch.chdir(shop.root)
    assert len(summarise()) == 3


@pytest.mark.parametrize("program", ["false", "true", "echo", "no-such-python"])
def test_the_share_of_a_worker_that_fails_is_done_here(summarise, monkeypatch, program):
    monkeypatch.setattr(sys, "executable", program)
    assert len(summarise()) == 5
