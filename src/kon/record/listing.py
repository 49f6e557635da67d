"""The list of what an imported document commits to: sentences, each with a quote from it.

A seat gives it as a table in its reply, and it is kept as a section after the document.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from kon.record.finding import Finding
from kon.record.plan import LISTED, Plan, Section
from kon.record.tables import cells, write_table
from kon.text import escape
from kon.text.quotes import places

WHOLE_DESIGN = "The design as a whole"  # the row that stands for whatever the others leave out

# The table, with any heading of its own. The group is its rows.
TABLE = re.compile(
    r"^(?:#+ (?:what it commits to|commitments):?\n+)?"
    r"[ |*#]{0,99}(?:(?:id|no)[ |*.]++)?commitments?[ *]*\|[ *]*quot.*\n[-:| ]+$((?:\n.*\|.*)*)",
    re.IGNORECASE | re.MULTILINE,
)
_ROW_NUMBER = re.compile(r"^[ |]*+[A-Z]?\d+\.? *(?=\|)")
# What a quote may leave out: link targets, footnote marks, tags, the marks of a block quote, and
# reStructuredText's roles.
_UNSPOKEN = re.compile(
    r"\]\([^()\s]*\)|\]\[[^][]*\]|\[\^\w+\]|\[#?\w*\]_|(?::\w{1,20}){1,3}:(?=`)|\s<[^<>]*>`_"
    r"|\\?</?(?:b|i|em|strong|code|kbd|br) ?/?>|\n[ >]+"
)
_WORD = re.compile(r"[a-z]+|\d+(?:\.\d+)*|[^\W_]|[<>≤≥…]|!=|\.\.\.")


def listed(text: str) -> list[tuple[str, str]]:
    """Each commitment that a text lists, with its quote."""
    lines = "".join(TABLE.findall(text)).split("\n")
    rows = (cells(_ROW_NUMBER.sub("", line)) for line in lines if line.strip("| "))
    return [(sentence, " | ".join(quote)) for sentence, *quote in rows]


def relisted(old: Plan, new: Plan, reply: str = "") -> Plan:
    """The new plan with the reply's list, or else its own, less the rows that misquote it.

    The design as a whole is listed in their place, and also when the document has changed and
    the reply has no list. So no part of a document drops out unseen.
    """
    given = listed(reply)
    rows = given or listed(new.section(LISTED))
    if not (rows and new.document):
        return new
    kept = [row for row in rows if _holds(*row, new.document)]
    if kept and (kept != rows or not (given or old.head == new.head)):
        kept.append((WHOLE_DESIGN, ""))
    # Rows that stood in a reply's code block have not been escaped yet.
    table = escape.prose(write_table(["Commitment", "Quote"], list(dict.fromkeys(kept))))
    return new.splice([Section.of(LISTED, table if kept else "")])


def misquotes(text: str, plan: Plan, lenient: bool = False) -> Iterator[Finding]:
    """A finding for each row in a text whose quote the plan's document does not hold."""
    for sentence, quote in listed(text):
        if plan.document and not _holds(sentence, quote, plan.document):
            message = (
                f"The commitment '{sentence}' quotes '{quote}', which is no passage of the "
                "document. Give a sentence, and beside it two or more words copied exactly."
            )
            yield Finding("false-citation", message, severity="warning" if lenient else "error")


def _holds(sentence: str, quote: str, document: str) -> bool:
    words = _spoken(quote)
    is_whole = sentence and re.search(r"\w//\w", words)
    return sentence == WHOLE_DESIGN or bool(is_whole and any(places(words, [_spoken(document)])))


@lru_cache(maxsize=4)
def _spoken(text: str) -> str:
    """A text's words, numbers and comparisons, each between slashes, with no case or markup."""
    words = _WORD.findall(_UNSPOKEN.sub(" ", text).casefold())
    return "".join(each if each in ("...", "…") else f"/{each}/" for each in words)
