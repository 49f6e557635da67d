"""No link that runs a script survives in a record or in an export."""

import re

import pytest
from markdown_it import MarkdownIt

from kon.export.prose import without_html
from kon.text import escape

VIEWER = MarkdownIt("commonmark").enable("table")
VIEWER.validateLink = lambda url: True
VIEWER.normalizeLink = lambda url: re.sub(r"\s", "", url)

UNSAFE = [
    *("[a](javascript:go())", "[a](JaVaScRiPt:go)", "[a]( javascript:go)", "<javascript:go>"),
    *("[a](<javascript:go>)", "[a](\njavascript:go)", "> [a](\n> javascript:go)"),
    *("[a](javascript&colon;go)", "[a](&#106;avascript:go)", "[a](java&Tab;script:go)"),
    *("[a](javascript\\:go)", "[a](vbscript:go)", "[a](data:text/html,x)", "![a](javascript:go)"),
    *("[a]\n\n[a]: javascript:go", "[a]\n\n[a]:\n  <javascript:go>", "[`a`](javascript:go)"),
    *("[a](java<!-- -->script:go)", "| x | y |\n|-|-|\n| [a](javascript:go) | b |"),
    *("[b](`) [a](javascript:go) `", "[a](javascript:`go`)", "# [a](javascript:go)"),
    "[a](" + " " * 300 + "javascript:go)",
    "word " * 3000 + "[a](javascript:go)",
]


@pytest.mark.parametrize("write", [escape.prose, escape.inline, escape.cell, without_html])
@pytest.mark.parametrize("text", UNSAFE, ids=range(len(UNSAFE)))
def test_an_unsafe_link_becomes_text(write, text):
    html = VIEWER.render(write(text))
    assert not re.search(r'(?i)(href|src)="(javascript|vbscript|data):', html)
    assert "go" in html or "text/html" in html


@pytest.mark.parametrize("write", [escape.prose, without_html])
@pytest.mark.parametrize(
    "text",
    [
        "[a](https://example.com/?a=1&amp;b=2), [b](docs/data.md) and [c](prices.py:9)",
        "A `javascript:` link, such as `[a](javascript:go)`.",
        "```\n[a](javascript:go)\n```",
    ],
)
def test_other_links_and_code_are_left_alone(write, text):
    assert write(text) == text
