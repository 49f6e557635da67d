"""Builds the static site: a timeline, and a page for each record and ADR."""

import calendar
import hashlib
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from functools import lru_cache, partial
from itertools import groupby
from typing import Any, NamedTuple, TypedDict

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from kon.adr.paths import locate, split_name
from kon.export.citations import CitedCode, Screen
from kon.export.document import document
from kon.export.madr import BLANK, signed
from kon.export.prose import Prose, demoted
from kon.index import ranking
from kon.index.entry import ADR, KINDS, STATUSES, Entry, in_words
from kon.index.quote_checker import QuoteChecker
from kon.index.search import NUMBERED, References
from kon.index.store import Index, query
from kon.index.why import explained
from kon.protocols.seats import normal, spelled
from kon.record.format import files_of
from kon.record.model import Record
from kon.reports.model import ThreadReport, has_no_quote, tally, worst_first
from kon.storage import records
from kon.storage.config import SHIPPED
from kon.storage.repo import Repo
from kon.storage.sources import GitSources
from kon.text import words
from kon.text.strings import one_line, plural, shorten
from kon.text.words import keywords

PAGES = "records"
_SCRIPTS = ("stem.js", "query.js", "words.js", "search.js", "site.js", "record.js")
_BUILDS = ("undone", "gaps", "unverified", "built")


def build(repo: Repo) -> tuple[dict[str, str], int, list[str]]:
    """Return each file's text by its path, how many records the site has, and any warnings."""
    templates = _templates()
    files = {}
    with GitSources(repo) as sources:
        checker = QuoteChecker(sources)
        code = CitedCode(checker)
        cards, names, warnings = query(repo, partial(_gather, checker, Screen(code.head)))
        pages = {card[key]: card["page"] for card in cards for key in ("id", "address")}
        templates.globals.update(
            project=one_line(posixpath.basename(repo.root)),
            by_id={card["id"]: card for card in cards},
            pages=PAGES,
        )
        for card in cards:
            files[f"{PAGES}/{card['page']}"] = templates.get_template("record.html").render(
                record=card,
                prose=Prose(card["path"], pages, code.picture),
                exhibits=code.of,
                root="../",
            )
    place_of = {card["id"]: place for place, card in enumerate(cards)}
    for file in ("site.css", *_SCRIPTS, "index.html"):
        files[file] = templates.get_template(file).render(
            records=cards,
            rules=RULES,
            words=[card["words"] for card in cards],
            successors=[place_of.get(card["superseded_by"]) for card in cards],
            names=names,
            prose=Prose("", {}, code.picture),
            statuses=_counts(STATUSES, [card["status"] for card in cards]),
            kinds=_counts(KINDS, [card["kind"] for card in cards]),
            builds=_counts(_BUILDS, [card["build"] for card in cards]),
            root="",
        )
    return {file: signed(text) for file, text in files.items()}, len(cards), warnings


def _gather(
    checker: QuoteChecker, screen: Screen, index: Index
) -> tuple[list[Any], object, list[str]]:
    """Return all that the site says of each entry, the names that find them, and any warnings.

    Templates get a record's words only from here, so that they have all passed the screen.
    """
    shown = {row: entry for row, entry in index.entries.items() if not screen.hides(entry.file)}
    omitted = {entry.id for row, entry in index.entries.items() if row not in shown}
    heads = index.tables.heads()
    cards = []
    for row, entry in shown.items():
        adr = heads[row].get("adr", {})
        whole = document(index.repo, entry)
        is_panel = any(turn["kind"] == "argument" for turn in whole["turns"])
        card = {
            **explained(index, checker, row),
            **whole,
            "page": _page(entry),
            "month": _month(entry.date),
            "number": adr.get("number"),
            "deciders": adr.get("deciders", []),
            "panel": is_panel and _votes(records.load(index.repo, entry.path).record),
            "words": index.tables.texts(row),  # what the search reads
        }
        cards.append(screen.clean(card, entry.file, omitted) | {"address": entry.path})
    left_out = [
        f"{name} is an excluded file, so the site leaves it out." for name in sorted(omitted)
    ]
    return cards, _names(shown, index), index.warnings + left_out


def _counts(known: Sequence[str], values: Sequence[str | None]) -> dict[str, int]:
    return {value: values.count(value) for value in known if value in values}


def _templates() -> Environment:
    """Load kon's own templates and no others: a repository's could put a script on every page."""
    templates = Environment(
        loader=FileSystemLoader(SHIPPED / "site"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    templates.globals["signature"] = BLANK
    templates.filters.update(in_words=in_words, plural=plural, shorten=shorten, demoted=demoted)
    templates.filters.update(diff_lines=diff_lines, line_for=line_for)
    templates.filters.update(tally=tally, worst_first=worst_first)
    templates.tests["without_quote"] = has_no_quote
    return templates


def _page(entry: Entry) -> str:
    """A name that every file system and URL takes, and that no two records share."""
    digest = hashlib.sha256(ascii(entry.path).encode()).hexdigest()[:8]
    return "-".join([*re.findall(r"[a-z0-9]+", entry.id.lower()[:80]), digest]) + ".html"


def _month(date: str | None) -> str:
    if not date or not 1 <= int(date[5:7]) <= 12:
        return "Undated"
    return f"{calendar.month_name[int(date[5:7])]} {date[:4]}"


# A plan's diff: which words changed, and which line answers a challenge.

_PIECE = r"\w+|\W"
_MOST_PIECES = 4000  # on one side of a change, since comparing them is quadratic


class Line(NamedTuple):
    """A line of a diff. Each piece of its text says whether it has changed."""

    sign: str
    pieces: list[tuple[str, bool]]

    @property
    def text(self) -> str:
        return "".join(text for text, _ in self.pieces)


@lru_cache(maxsize=16)
def diff_lines(diff: str) -> list[Line]:
    """Split a diff into lines. Where lines replace others, the words that differ are marked."""
    lines = []
    for _, group in groupby(diff.split("\n"), lambda line: line.startswith(("+", "-"))):
        run = list(group)
        old = [line[1:] for line in run if line.startswith("-")]
        new = [line[1:] for line in run if line.startswith("+")]
        if old and new:
            lines += _compared(old, new)
        else:
            lines += [Line(line[:1], [(line[1:], False)]) for line in run]
    return lines


def _compared(old: list[str], new: list[str]) -> list[Line]:
    before, after = (re.findall(_PIECE, "\n".join(side)) for side in (old, new))
    matcher = SequenceMatcher(str.isspace, before, after, autojunk=False)
    same = matcher.get_matching_blocks() if max(len(before), len(after)) <= _MOST_PIECES else []
    kept = {a + n: b + n for a, b, size in same for n in range(size)}
    return _marked("-", before, set(kept)) + _marked("+", after, set(kept.values()))


def _marked(sign: str, pieces: list[str], kept: set[int]) -> list[Line]:
    lines = [Line(sign, [])]
    for number, piece in enumerate(pieces):
        current, is_changed = lines[-1].pieces, number not in kept
        if piece == "\n":
            lines.append(Line(sign, []))
        elif current and current[-1][1] == is_changed:
            current[-1] = (current[-1][0] + piece, is_changed)
        else:
            current.append((piece, is_changed))
    return lines


def line_for(diff: str | None, challenge: ThreadReport) -> int | None:
    """Return the index of the changed line that best fits a challenge's answer.

    That is the decision that it became, or else the line that has most of the answer's words.
    The entry under "Debate revisions" only repeats the answer, so it is the last resort.
    """
    change = challenge["plan_change"] or ""
    wanted = set(keywords(f"{change} {challenge['title']}"))
    steps = tuple(f"{number}. " for number in re.findall(r"[Ss]tep (\d+)", change))
    scores: dict[int, float] = {}
    for number, line in enumerate(diff_lines(diff or "")):
        if line.sign not in ("+", "-"):
            continue
        if line.sign == "+" and f"({challenge['id']}):" in line.text:
            return number
        if entry := re.match(r"- ([A-Z]\d+): ", line.text):
            scores[number] = 0.5 * (entry[1] == challenge["id"])
        else:
            shared = len(wanted.intersection(keywords(line.text))) + 2 * line.text.startswith(steps)
            scores[number] = shared * (1.1 if line.sign == "+" else 1)
    return max(scores, key=scores.__getitem__, default=None)


# A panel's verdicts as a table of seats by round.


class Vote(TypedDict):
    """What one seat said in one round."""

    verdict: str
    turn: int  # an index into the record's turns
    is_changed: bool  # the seat's verdict before this one was another


def _votes(record: Record) -> dict[str, list[Vote | None]]:
    """Return each seat's vote in each round, or None where it has no turn."""
    turns = record.of("argument", "absent")
    rounds = sorted({turn.round for turn in turns})
    votes: dict[str, dict[int, Vote]] = {}
    held: dict[str, str] = {}
    for turn in turns:
        said, is_changed = "absent" if turn.kind == "absent" else "no verdict", False
        if turn.verdict:
            verdict = normal(turn.verdict)
            said = one_line(spelled(record, verdict))
            is_changed = held.get(turn.name, verdict) != verdict
            held[turn.name] = verdict
        vote = Vote(verdict=said, turn=turn.index, is_changed=is_changed)
        votes.setdefault(one_line(turn.name), {})[turn.round] = vote
    return {name: [own.get(number) for number in rounds] for name, own in votes.items()}


# What the site's scripts need in order to search as `kon search` does.

RULES = {
    "weights": ranking.WEIGHTS,
    "mostWords": ranking.MOST_WORDS,
    "shortestPrefix": ranking.SHORTEST_PREFIX,
    "leastScore": ranking.LEAST_SCORE,
    "leastStrength": ranking.LEAST_STRENGTH,
    "titleStrength": ranking.TITLE_STRENGTH,
    "empty": sorted(ranking.EMPTY),
    "filler": sorted(words.FILLER),
    "unspaced": words.UNSPACED,
    "word": words.WORD,
    # JavaScript takes its flags apart from the pattern, and names a group without the P.
    "asking": ranking.ASKING.removeprefix("(?i)"),
    "numbered": NUMBERED.removeprefix("(?i)").replace("(?P<", "(?<"),
}


def _names(shown: Mapping[int, Entry], index: Index) -> list[tuple[str, list[int]]]:
    """Pair each name that a query may use with the places of its records in the timeline."""
    places = {row: place for place, row in enumerate(shown)}
    references = References(index.entries, index.rows)
    names = {}
    for entry in shown.values():
        for name in _possible_names(entry):
            if named := references.in_line(name):
                names[name.lower()] = [places[row] for row, _ in named if row in places]
    return list(names.items())


def _possible_names(entry: Entry) -> Iterator[str]:
    """Yield what a query might call a record. `References` says which of these count."""
    yield entry.id
    for path in files_of(entry.path):
        file = posixpath.basename(path)
        yield from (path, file, posixpath.splitext(file)[0])
    if entry.kind == ADR:
        stem = locate(entry.path).stem
        name = split_name(stem)
        yield from (stem, f"{stem}.html", name.prefix + name.number)
        if name.number:
            yield from (f"adr {int(name.number)}", f"rfc {int(name.number)}")
