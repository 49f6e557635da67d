"""A citation's evidence is followed from the code that its writer saw."""

import pytest

from kon.index.paths import Quoted
from kon.index.quote_checker import QuoteChecker
from kon.storage.repo import Repo
from kon.storage.sources import GitSources

CODE = """\
def read(key):
    lock.acquire()
    return store[key]


def write(key, value):
    check(value)
    lock.acquire()
    store[key] = value
"""
RECORD = """\
# Design debate: Locks

## Round 1 — Azusa challenges

Only one matters.

### C1: The lock is never released

Evidence: {}
"""


@pytest.fixture
def cite(shop):
    def cite(citation, code=CODE):
        (shop.root / "src/store.py").write_text(CODE)
        shop.commit("Add the store")
        (shop.root / "src/store.py").write_text(code)
        (shop.root / ".kon").mkdir(exist_ok=True)
        (shop.root / ".kon/design-debate-locks.md").write_text(RECORD.format(citation))
        shop.commit("Add the record")
        return shop

    return cite


def evidence(shop, target="src/store.py"):
    (answer,) = shop.kon("why", target, "--json").json
    return [(quote["state"], quote["now"]) for quote in answer["evidence"]]


def test_a_twin_does_not_stand_in_for_a_rewritten_line(cite):
    shop = cite("`src/store.py:2` `lock.acquire()`")
    shop.edit("src/store.py", "lock.acquire()\n    return", "pass\n    return")
    assert evidence(shop) == [("changed", None)]


def test_a_twin_that_slides_onto_the_cited_line_does_not_stand_in(cite):
    shop = cite("`src/store.py:2` `lock.acquire()`")
    (shop.root / "src/store.py").write_text("def write(key, value):\n    lock.acquire()\n")
    assert evidence(shop) == [("changed", None)]


def test_a_quote_inside_a_range_holds(cite):
    assert evidence(cite("`src/store.py:6-9` `lock.acquire()`")) == [("holds", "src/store.py:8")]


def test_a_line_that_is_commented_out_has_changed(cite):
    shop = cite("`src/store.py:7` `check(value)`")
    shop.edit("src/store.py", "check(value)", "# check(value)")
    assert evidence(shop) == [("changed", None)]


def test_code_keeps_its_record_in_another_file(cite):
    shop = cite("`src/store.py:7` `check(value)`")
    kept, moved = CODE.split("\n\n\n")
    (shop.root / "src/store.py").write_text(kept)
    (shop.root / "src/writing.py").write_text(moved)
    shop.commit("Split the store")
    for target in ("src/store.py", "src/writing.py", "src/writing.py:2"):
        assert evidence(shop, target) == [("moved", "src/writing.py:2")]


@pytest.mark.parametrize(
    ("citation", "shown"), [("`src/store.py:7` `check(value)`", True), ("`src/store.py:7`", False)]
)
def test_after_a_squash_the_site_shows_no_unrelated_line(cite, tmp_path, citation, shown):
    shop = cite(citation, code="import unrelated\n" * 9)
    shop.kon("export", "site", str(tmp_path / "site"))
    (page,) = (path.read_text() for path in (tmp_path / "site").rglob("*locks*.html"))
    assert "import unrelated" not in page
    assert ("store[key] = value" in page) == shown


@pytest.mark.parametrize(
    ("stays", "goes", "moved"),
    [
        (CODE, CODE, False),
        (CODE.replace("read(key)", "peek(name)"), CODE.split("\n\n\n")[0], True),
    ],
    ids=["copied", "moved, and a twin took its line"],
)
def test_a_citation_is_followed_only_if_its_code_may_have_moved(shop, stays, goes, moved):
    (shop.root / "src/store.py").write_text(CODE)
    shop.commit("Add the store")
    then = shop.git("rev-parse", "HEAD").strip()
    (shop.root / "src/store.py").write_text(stays)
    (shop.root / "src/reading.py").write_text(goes)
    cited = Quoted("src/store.py", "lock.acquire()", then)
    with GitSources(Repo(shop.root)) as sources:
        assert QuoteChecker(sources).may_have_moved(cited, "src/reading.py") == moved


def test_code_that_replaces_its_twin_in_another_file_may_have_moved(shop):
    read, write = CODE.split("\n\n\n")
    (shop.root / "src/store.py").write_text(read)
    (shop.root / "src/other.py").write_text(write)
    shop.commit("Add the store")
    cited = Quoted("src/store.py", "lock.acquire()", shop.git("rev-parse", "HEAD").strip())
    with GitSources(Repo(shop.root)) as sources:
        assert not QuoteChecker(sources).may_have_moved(cited, "src/other.py")
    (shop.root / "src/store.py").write_text("")
    (shop.root / "src/other.py").write_text(read)
    with GitSources(Repo(shop.root)) as sources:
        assert QuoteChecker(sources).may_have_moved(cited, "src/other.py")
