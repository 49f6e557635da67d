"""The rule that the line under a turn's heading names whom its marker names."""

import re
from collections.abc import Iterator

from kon.record.finding import Finding
from kon.record.headings import title_of
from kon.record.model import Record
from kon.record.writer import byline
from kon.rules.context import RuleContext
from kon.text.markdown import same_text

_SHOWN = re.compile(r"^<sub>.*?(?=\n\n|\Z)", re.MULTILINE | re.DOTALL)


def bylines_are_true(record: Record, context: RuleContext) -> Iterator[Finding]:
    """Warn of a byline that differs from its turn's marker. No other rule reads a byline."""
    for turn in record.turns if record.is_signposted else ():
        shown = _SHOWN.search(turn.source)
        if shown and shown[0] != byline(turn) and not same_text(shown[0], byline(turn)):
            message = f"'{title_of(turn)}' has a byline that its marker belies. Make it: "
            yield Finding("wrong-byline", message + byline(turn), turn.line, severity="warning")
