import pytest
from hypothesis import given, settings, strategies as st

from kon.api import audit
from kon.storage.repo import Repo


@pytest.fixture
def library(shop, adr):
    adr("adr/0001-queue.md", "Use a queue", "Jobs wait in PostgreSQL, and retries are capped.")
    adr("adr/0002-postgres.md", "Keep orders in PostgreSQL", "One database, run with -x set.")
    adr("adr/0003-ja.md", "キャッシュ", "価格をプロセス内に保存する。Redisは使わない。")
    adr("adr/0004-ru.md", "Кэш цен", "Храним цены в памяти. Café ราคาสินค้า कीमतों 🚀")
    adr("adr/0005-cpp.md", "Language", "The core is C++, and uses a->b.")
    adr("adr/0006-cs.md", "Tools", "The tools are in C#. They are capped, and never see retries.")
    return shop


def found(project, *words):
    return [hit["id"][5:] for hit in project.kon("search", *words, "--json").json]


def test_queries(library):
    expected = {
        "postgres": ["postgres", "queue"],  # a title outranks the text
        "choose PostgreSQL for jobs": ["queue"],
        "retry jobs": ["queue"],
        '"retries are capped"': ["queue"],
        "価格": ["ja"],
        "保存": ["ja"],
        "存保": [],
        "redis": ["ja"],
        "ＲＥＤＩＳ": ["ja"],
        "ПАМЯТИ": ["ru"],
        "cafe": ["ru"],
        "สินค้า": ["ru"],
        "कीमतों": ["ru"],
        "🚀": ["ru"],
        "C++": ["cpp"],
        "c#": ["cs"],
        "->": ["cpp"],
        "-x": ["postgres"],
        "-hello": [],
        "title:queue": [],
        'queue" (': ["queue"],
        "NEAR(a b)": [],
        "": [],
    }
    assert {text: found(library, text) for text in expected} == expected


def test_a_snippet_marks_what_matched(library):
    for word in ("jobs", "保存", "C++"):
        [hit] = library.kon("search", word, "--json").json
        marked = [hit["snippet"][start:end].lower() for start, end in hit["matches"]]
        assert marked == [word.lower()]
    assert "価格をプロセス内に保存する" in library.kon("search", "保存").out


def test_limit_and_filters(library):
    done = library.kon("search", "postgres", "--limit", "1", "--json")
    assert (len(done.json), "1 more" in done.err) == (1, True)
    assert found(library, "postgres", "--status", "rejected") == []


def test_a_plan_and_a_response_are_searched_and_markers_are_not(decided):
    for words, count in (("fake clock", 1), ("product choice", 1), ("prettier", 0)):
        assert len(decided.kon("search", words, "--json").json) == count


def test_any_text_is_a_query(library):
    repo = Repo(library.root)
    pieces = st.sampled_from([*"\"'*^():-+{}\\/.\0\udce9 ", " AND ", " NOT ", "価", "queue", ":1"])

    @settings(max_examples=60)
    @given(st.lists(pieces | st.text(max_size=3), max_size=6).map("".join))
    def ask(text):
        assert audit.search(repo, text).total <= 6
        assert audit.why(repo, text).total <= 6

    ask()
    assert audit.search(repo, " ".join(f"w{n}" for n in range(5000))).found == []
    assert audit.why(repo, "x/" * 100_000).found == []
