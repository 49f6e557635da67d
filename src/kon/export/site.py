"""Builds the static site: a timeline, and a page for each record and ADR."""

import calendar
import hashlib
import posixpath
import re
from collections import Counter
from collections.abc import Mapping
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from kon.adr.paths import change_files, locate, split_name
from kon.export.citations import CitedCode, Screen
from kon.export.document import document
from kon.export.madr import BLANK, signed
from kon.export.prose import Prose, demoted
from kon.index import ranking
from kon.index.entry import ADR, KINDS, STATUSES, Entry, Explained, Head, in_words
from kon.index.quote_checker import QuoteChecker
from kon.index.search import NUMBERED, References
from kon.index.store import Index
from kon.index.why import explain
from kon.proof.base import FAILED, Change
from kon.proof.pins import Tree
from kon.protocols.debate import first_sentences
from kon.protocols.seats import spelled
from kon.record.format import files_of
from kon.record.model import Record
from kon.reports.debate import DebateView
from kon.reports.model import OWED, ThreadReport, tally, worst_first
from kon.storage import records
from kon.storage.config import SHIPPED
from kon.storage.sources import GitSources
from kon.text import words
from kon.text.strings import one_line, plural, printable
from kon.text.words import keywords

PAGES = "records"
_FRAMES = ("base.html", "parts.html", "commitments.html", "record.html")  # the rest are files
_FILTERS = {
    "status": STATUSES,
    "build": ("undone", "gaps", "unverified", "waived", "built"),
    "kind": KINDS,
}
# Up to the first full stop that ends no abbreviation, and is not in code.
_SENTENCE = (
    r"(?>`[^`]*`|.){12,}?(?:(?<=[.?!])(?<!\b[a-zA-Z]\.)(?<!\bvs\.)(?= [^a-z\d])|(?<=[。？！]))|.*"
)


def build(
    index: Index, sources: GitSources, live: GitSources
) -> tuple[dict[str, str], int, list[str]]:
    """Return each file's text by its path, how many records the site has, and any warnings.

    `index` and `sources` are those of a checkout of the last commit, and `live` the work tree's.
    """
    checker = QuoteChecker(sources)
    code = CitedCode(checker, live)
    screen = Screen(code.head)
    shown = {
        row: entry
        for row, entry in index.entries.items()
        if not any(map(screen.hides, change_files(entry.file) or [entry.file]))
    }
    omitted = [entry.id for row, entry in index.entries.items() if row not in shown]
    heads = index.tables.heads()
    # Templates get a record's words only from its card, so they have all passed the screen.
    cards = [
        screen.clean(_card(index, row, found, heads[row], checker.code), found["path"], omitted)
        for row, found in explain(index, checker, shown).items()
    ]
    pages = {name: _page(entry) for entry in shown.values() for name in (entry.id, entry.path)}
    templates = _templates()
    templates.globals.update(
        signature=BLANK,
        project=one_line(posixpath.basename(live.repo.root)),
        pages=PAGES,
        records=cards,
        by_id={card["id"]: card for card in cards},
        exhibits=code.of,
        code_at=code.at,
        scrub=code.head.scrub,  # a broken rule quotes its match, which may be a credential
        commit=code.head.commit,
        committed=index.repo.history("log", "-1", "--format=%cs"),
        filters=_FILTERS,
        counts=Counter((key, card[key]) for card in cards for key in _FILTERS),
        rules=RULES,
        failures=FAILED,
        owed=OWED,
        names=_names(shown, index),
    )

    def render(template: str, path: str = "", root: str = "", record: object = None) -> str:
        prose = Prose(path, pages, code.picture)
        page = templates.get_template(template).render(record=record, prose=prose, root=root)
        return signed(printable(page))

    files = {file: render(file) for file in templates.list_templates() if file not in _FRAMES}
    for card in cards:
        files[f"{PAGES}/{card['page']}"] = render("record.html", card["path"], "../", card)
    left_out = [f"{name} is an excluded file, so the site leaves it out." for name in omitted]
    return files, len(cards), index.warnings + left_out


def _card(index: Index, row: int, found: Explained, head: Head, now: Tree) -> dict[str, Any]:
    """All that the site says of one entry."""
    entry = index.entries[row]
    card: dict[str, Any] = {
        **found,
        **document(index.repo, entry),
        "page": _page(entry),
        "month": _month(entry.date),
        "adr": head.get("adr"),
        "words": index.tables.texts(row),  # what the search reads
    }
    if entry.kind != ADR:
        record = records.load(index.repo, entry.path).record
        view = DebateView(record, card["plan"])
        # A panel's verdict is a label, which need not read as the start of a sentence.
        label = view.outcome.verdict if view.outcome and not card["choices"] else ""
        card.update(
            verdict=label,
            decision=card["decision"].removeprefix(f"{label}: ") or first_sentences(card["plan"]),
            panel=record.of("argument") and _votes(record),
            decisions=view.report()["decisions"],
        )
    # A commitment's `found` is the row that its state comes from, or that its waiver answers.
    row = index.original(row)
    known = index.verifications.get(row)
    rows = {
        (each.key, state): {**vars(each), "by": turn.by, "date": turn.at, "commit": turn.commit}
        for turn in (records.load(index.repo, known[1]).record.turns if known else ())
        for each in turn.rows
        for state in (each.state, "waived")
        if each.state != "waived"
    }
    for report, (commitment, state, answer, _) in zip(
        card["commitments"], index.standings(row, now), strict=True
    ):
        report["found"] = rows.get((commitment.key, state))
        if state == "undone":
            change = Change(now, [Tree(now.sources, answer.commit)], None, ())
            results = (each for proof in answer.proofs for each in proof.changes(change))
            report["edited"] = [each.place.start for each in results if each.level == "edited"]
    return card


def sentence(text: str) -> str:
    """The first sentence, whole."""
    return str(re.findall(_SENTENCE, text)[0])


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
    for function in (
        in_words,
        plural,
        sentence,
        first_sentences,
        demoted,
        diff_lines,
        line_for,
        tally,
        worst_first,
    ):
        templates.filters[function.__name__] = function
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

_MOST_PIECES = 4000  # on one side of a change, since comparing them is quadratic
_TOGGLE = "\0"  # around the words that differ; no printable text holds it


@lru_cache(maxsize=16)
def diff_lines(diff: str) -> list[tuple[str, list[str]]]:
    """Split a diff into each line's sign and pieces. Every second piece has changed."""
    marked = re.sub(r"(?m)^[+-].*(?:\n[+-].*)*", _compared, diff)
    return [(line[:1], line[1:].split(_TOGGLE)) for line in marked.split("\n")]


def _compared(run: re.Match[str]) -> str:
    """Mark the words that differ, in a run of lines where some replace others."""
    sides = [re.findall(rf"(?m)^[{sign}](.*)", run[0]) for sign in "-+"]
    before, after = (re.findall(r"\w+|\W", "\n".join(lines)) for lines in sides)
    if not all(sides) or max(len(before), len(after)) > _MOST_PIECES:
        return run[0]
    old, new = "-", "+"
    for how, a, b, c, d in SequenceMatcher(str.isspace, before, after, False).get_opcodes():
        mark = r"\g<0>" if how == "equal" else rf"{_TOGGLE}\g<0>{_TOGGLE}"
        old += re.sub(".+", mark, "".join(before[a:b]))
        new += re.sub(".+", mark, "".join(after[c:d]))
    return old.replace("\n", "\n-") + "\n" + new.replace("\n", "\n+")


def line_for(diff: str | None, challenge: ThreadReport) -> int | None:
    """Return the index of the changed line that best fits a challenge's answer.

    That is the decision that it became, or else the line that has most of the answer's words.
    The entry under "Debate revisions" only repeats the answer, so it is the last resort.
    """
    change = challenge["plan_change"] or ""
    wanted = set(keywords(f"{change} {challenge['title']}"))
    steps = tuple(f"{number}. " for number in re.findall(r"[Ss]tep (\d+)", change))
    scores: dict[int, float] = {}
    for number, (sign, pieces) in enumerate(diff_lines(diff or "")):
        text = "".join(pieces)
        if sign not in ("+", "-"):
            continue
        if sign == "+" and f"({challenge['id']}):" in text:
            return number
        if entry := re.match(r"- ([A-Z]\d+): ", text):
            scores[number] = 0.5 * (entry[1] == challenge["id"])
        else:
            shared = len(wanted.intersection(keywords(text))) + 2 * text.startswith(steps)
            scores[number] = shared * (1.1 if sign == "+" else 1)
    return max(scores, key=scores.__getitem__, default=None)


# A panel's verdicts as a table of seats by round.


def _votes(record: Record) -> dict[str, dict[int, tuple[str, int, bool]]]:
    """Return each seat's vote, by round.

    A vote is the verdict, the index of its turn, and whether the seat's last verdict was another.
    """
    votes: dict[str, Any] = {}
    held: dict[str, str] = {}
    for turn in record.of("argument", "absent"):
        said, last = "absent" if turn.kind == "absent" else "no verdict", held.get(turn.name)
        if turn.verdict:
            said = held[turn.name] = spelled(record, turn.verdict)
        is_changed = last not in (None, held.get(turn.name))
        votes.setdefault(turn.name, {})[turn.round] = said, turn.index, is_changed
    return votes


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
    names = []  # all that a query might call a record; `References` says which of these count
    for entry in shown.values():
        names.append(entry.id)
        for path in files_of(entry.path):
            file = posixpath.basename(path)
            names += [path, file, posixpath.splitext(file)[0]]
        if entry.kind == ADR:
            stem = locate(entry.path).stem
            _, prefix, number, *_ = split_name(stem)
            names += [stem, f"{stem}.html", prefix + number]
            if number:
                names += [f"adr {int(number)}", f"rfc {int(number)}"]
    places = {row: place for place, row in enumerate(shown)}
    references = References(index.entries, index.rows)
    return [
        (name.lower(), [places[row] for row, _ in named if row in places])
        for name in names
        if (named := references.in_line(name))
    ]
