import time

import pytest
from hypothesis import given, settings, strategies as st

from kon.adr.reader import LIMIT, read_adr
from kon.adr.supersession import link
from kon.errors import KonError

PATH = "adr/0001-queue.md"
PIECES = [
    *("\n", "\n\n", "\r", " ", "# ", "## ", "- ", "  - ", "> ", "---\n", "===\n", "```", "**"),
    *("|", "|-|-|\n", "[", "]", "](", ")", "![", "<!--", "-->", "<tr>", "<td>", "<h1>", "~~", ": "),
    *("Status", "Date", "Title", "Decision", "Options", "Consequences", "Deciders", "Accepted"),
    *("Superseded by ", "Supersedes ", "ADR-", "0002", "2021-", "13/", "x.md", "%1b", "&#27;"),
    *("\x1b", "\x02", "\ud800", "²", "٣"),
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=60).map("".join)


@settings(derandomize=True, max_examples=300, deadline=5000, database=None)
@given(TEXTS, st.sampled_from([PATH, "adr/0001-queue.rst", "adr/0001-queue.adoc", "01-x.md"]))
def test_no_text_crashes_the_reader_or_leaks_control_characters(text: str, path: str) -> None:
    try:
        adr = read_adr(path, text)
    except KonError as error:
        assert "alias" in str(error)
        return
    for linked in link([adr] if adr else []):
        assert linked.title
        shown = [linked.title, linked.decision, *linked.deciders, *linked.risks, *linked.mentions]
        assert not set("".join(shown)) & set("\x01\x02\x03\x1b\n")


@pytest.mark.parametrize(
    "unit",
    [" ", "\n", "1", "a/", "[", "> ", "- a\n", "|a|\n|-|\n", "Superseded by ", "## Status\n"],
)
def test_five_megabytes_of_one_thing_are_read_in_bounded_time(unit: str) -> None:
    text = "# Queue\n\n## Status\n\n" + unit * ((LIMIT - 100) // len(unit))
    started = time.process_time()
    assert read_adr(PATH, text)
    assert time.process_time() - started < 10  # anything quadratic takes hours


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("é" * (LIMIT // 2 + 1), "5 MB"),
        ("---\na: " + "x" * 70_000 + "\n---\n", "64 KB"),
        ("---\na: &x [1]\nb: *x\n---\n", "alias"),
    ],
    ids=["size", "front matter", "alias"],
)
def test_a_limit_is_named_only_for_a_file_that_claims_to_be_an_adr(text: str, cause: str) -> None:
    with pytest.raises(KonError, match=f"{PATH}.*{cause}"):
        read_adr(PATH, text)
    assert read_adr("guide/01-intro.md", text) is None


def test_deeply_nested_front_matter_does_not_overflow_the_stack() -> None:
    adr = read_adr(PATH, "---\nstatus: draft\na: " + "[" * 60_000 + "\n---\n# Queue")
    assert adr is not None
    assert adr.status == "proposed"
