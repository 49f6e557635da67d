"""Checks on who speaks in a turn, and for which side."""

import re
from collections.abc import Iterator, Sequence

from kon.checks.context import CheckContext
from kon.record.finding import Finding
from kon.record.headings import title_of
from kon.record.model import Record, Turn
from kon.record.writer import byline
from kon.text.markdown import plain, same_text

_SHOWN = re.compile(r"^<sub>.*?(?=\n\n|\Z)", re.MULTILINE | re.DOTALL)


def bylines_are_true(record: Record, context: CheckContext) -> Iterator[Finding]:
    """Warn of a byline that differs from its turn's marker. No other check reads a byline."""
    for turn in record.turns if record.is_signposted else ():
        shown = _SHOWN.search(turn.source)
        if shown and not same_text(shown[0], byline(turn)):
            message = f"'{title_of(turn)}' has a byline that its marker belies. Make it: "
            yield Finding("wrong-byline", message + byline(turn), turn.line, severity="warning")


# Which side an advocate's paper takes. Words are weak evidence, so these are only warnings.

DEFENDS = "Defends: "
_LONGEST = 20_000  # characters: a paper takes its side long before that

_FOR = (
    r"(?:(?<!\bif )(?<!when )(?<!today )(?<!today, )"
    r"\b(?:i|we) (?:would |should |must |therefore |strongly |now ){{0,4}}"
    r"(?:recommend|choose|pick|prefer|favou?r|use|adopt|go with|support|argue for)"
    r"|(?:^|[.!:;] )(?:so,? )?(?:choose|pick|use|adopt|go with|option:|the case for))"
    r" (?:an? |the |using )?{0}(?!\w)"
    r"|(?<!\w)(?<!that ){0} (?:wins|is (?:clearly |simply |actually )?(?:the )?"
    r"(?:better|best|right|superior))\b"
)
_CONCEDES = re.compile(
    r"\b(i|we) (must |have to )?concede\b|\b(i|we) (cannot|can't) (honestly )?(defend|recommend)"
    r"|\bthe other (option|side) is (right|better)",
    re.IGNORECASE,
)


def paper(turn: Turn) -> str:
    """A position's own words, without the line that names its option."""
    if turn.text.startswith(DEFENDS):
        return turn.text.partition("\n\n")[2]
    return turn.text


def side_taken(text: str, own: str, options: Sequence[str]) -> str:
    """The option that a paper argues for: its own, unless it plainly backs only another."""
    if not options:
        return own
    words = plain(text[:_LONGEST]).casefold()
    backed = [o for o in options[:8] if re.search(_FOR.format(re.escape(o.casefold())), words)]
    return backed[0] if len(backed) == 1 else own


def concedes(text: str) -> bool:
    """Whether an advocate's paper gives up its own side."""
    return _CONCEDES.search(plain(text)) is not None


def advocates_differ(record: Record, context: CheckContext) -> Iterator[Finding]:
    """Warn if two advocates argued for the same option, or wrote the same paper."""
    seen: dict[str, str] = {}
    for turn in record.of("position"):
        if seat := record.seat(turn.name):
            own = seat.option
        else:  # a hand-typed paper may name its option on its first line
            line = plain(turn.text.partition("\n")[0][:300])
            named = re.fullmatch(r"(?i)(?:defends|option): (.+?)\.?", line)
            own = named[1].casefold() if named else turn.name
        side = side_taken(paper(turn), own, record.settings.options)
        words = " ".join(paper(turn).casefold().split())
        if rival := seen.get(side) or (words and seen.get(words)):
            message = (
                f"{rival} and {turn.name} argued the same side, so an option went undefended. "
                "Run the decision again before you rely on it."
            )
            yield Finding("ghost-debate", message, turn.line, severity="warning")
        seen[side] = seen[words] = turn.name
