"""Finding records: by a filter, by name, by words, or as precedent for a new debate."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import accumulate, islice
from typing import cast

from kon.adr.paths import locate, split_name
from kon.errors import UsageError
from kon.index import ranking
from kon.index.attention import checked
from kon.index.entry import ADR, Entry, Filter, Hit, NearMiss, Results
from kon.index.paths import GLOB, NAMES, glob_covers, is_within, last_part, real_path
from kon.index.ranking import Match
from kon.index.store import Index
from kon.index.tables import MARK, phrase
from kon.proof.base import with_folders
from kon.record import format
from kon.reports.model import ResultReport
from kon.text.strings import first_few, one_line, shorten
from kon.text.words import search_terms, subject_words

# By a filter


def files_by_row(index: Index, firm: bool = False) -> dict[int, set[str]]:
    """The files and folders that each record cites, plans or names.

    With `firm`, those that a debate only names are left out. An ADR can do no more than name one.
    """
    paths, by_name = index.repo.work_tree_files(), defaultdict(list)
    for path in with_folders(paths):
        by_name[last_part(path)].append(path)

    @cache
    def meant(mention: str, how: str) -> list[str]:
        """The files of a glob; or the file or folder of a path, or the only one that ends in it."""
        if (name := last_part(mention)) == GLOB:
            return [path for path in paths if glob_covers(mention, path)]
        ending = [path for path in by_name[name] if f"/{path}".endswith(f"/{mention}")]
        if len(ending) == 1:
            return ending
        # A cited or planned file counts even if it is gone or yet to come. `json.loads` is no file.
        is_sure = how != NAMES and re.search(r"/.*\.[^\W\d]\w*$", mention)
        return [mention] if mention in ending or is_sure else []

    files = defaultdict(set)
    for row, mention, how in index.tables.mentioned_paths():
        if not firm or how != NAMES or index.entries[row].kind == ADR:
            files[row].update(meant(mention, how))
    return files


def passing(index: Index, only: Filter) -> dict[int, Entry]:
    """The entries that a filter lets through, by row, newest first."""
    only.validate()
    entries = {row: entry for row, entry in index.entries.items() if only.admits(entry)}
    if not only.paths:
        return entries
    places = []
    for path in only.paths:
        if (inside := index.repo.relative(path)) is None:
            raise UsageError(f"--path {path} is outside this repository.")
        places.append(real_path(index.repo, inside))
    files = files_by_row(index)
    # Nearly every record names `src/`, so a folder at the top says nothing of its parts.
    above = {folder for folder in with_folders(places) if "/" in folder}
    return {
        row: entry
        for row, entry in entries.items()
        if any(file in above or is_within(file, places) for file in (entry.file, *files[row]))
    }


# By name, in a piece of code, a commit message or a question

# `ADR-0022`, `ADR 7`, `adr#7`, `@ADR(61)`, `docs/adr/0007`, `ADRs 3, 4 and 9`, `RFC 12`.
_NUMBER = r"\d{1,6}(?![^\W_]|\.\d)"
_GAP = r"(?: no\.? ?|\(value ?= ?|[-‐‑–_ #:(]{0,3})"
_ONE = rf"(?P<series>m?adr|rfc)(?:{_GAP}{_NUMBER}|/{_NUMBER}(?![-_]))(?:/{_NUMBER})*"
_SEVERAL = rf"(?P<plural>adr|rfc)s[ :#]{{1,3}}{_NUMBER}(?:(?:,? and |, | & |/){_NUMBER})*"
NUMBERED = rf"(?i)(?<![^\W_])(?:{_ONE}|{_SEVERAL})"
_WORD = re.compile(r"[\w./-]{2,400}")  # a path, the end of a URL, or an ID
_SUFFIX = re.compile(r"(?i)\.(?:mdx?|markdown|rst|adoc|asciidoc|html?)$")
_CUE = r"(?i)\b(?:kon [a-z]+|debate|decision|adr)[ :`'\"]{1,4}$"
_DOCS_FOLDERS = r"(?i)(?:(?:\.?docs?|[^/]*(?:adr|rfc|decision|architect)[^/]*)/)*[^/]*$"
# A line that names a record matches this POSIX pattern, unless the ID is only plain words.
LIKELY_LINE = r"adr|rfc|debate|decision|kon[ /]|[0-9]{3}[-_][a-z]|(d|dd|dr|dec|ad)-[0-9]"


class References:
    """Recognises a record by its number, its ID, its path or a URL that ends in its name."""

    def __init__(self, entries: Mapping[int, Entry], rows: Mapping[str, int]) -> None:
        """`entries` are by row, and `rows` by ID."""
        self._entries, self._rows = entries, rows
        self._by_name: dict[str, list[int]] = defaultdict(list)
        self._by_number: dict[int, list[int]] = defaultdict(list)
        for row, entry in entries.items():
            if entry.kind == ADR:
                name = split_name(stem := locate(entry.path).stem)
                self._by_name[stem.lower()].append(row)
                if name.number:
                    self._by_number[int(name.number)].append(row)
                if name.number and name.prefix and name.slug:  # `ODH-ADR-4` for `ODH-ADR-4-x`
                    self._by_name[f"{name.prefix}{name.number}".lower()].append(row)

    def in_line(self, line: str, source: str = "") -> list[tuple[int, str]]:
        """The row of each record that a line of the file `source` names, and the words that do."""
        found: dict[int, str] = {}
        rest = line  # less the names, in which a number means nothing more
        for word in _WORD.finditer(line):
            if rows := self._named(word, line):
                written = word[0].strip("./-")
                rest = rest.replace(word[0], "…", 1)
                # Of records that share a file name, those whose folder is written out too.
                fit = [row for row in rows if "/".join(locate(self._entries[row].path)) in written]
                for row in self._nearest(fit or rows, source):
                    found.setdefault(row, written.rpartition("/")[2])
        for match in re.finditer(NUMBERED, rest) if self._by_number else ():
            is_rfc = (match["series"] or match["plural"]).lower() == "rfc"
            for number in re.findall(r"\d+", match[0]):
                rows = self._by_number[int(number)]
                # `RFC 7231` is the IETF's, unless this repository calls its own records RFCs.
                fit = [row for row in rows if ("rfc" in self._entries[row].path.lower()) == is_rfc]
                for row in self._nearest(fit, source):
                    found.setdefault(row, f"{match[0]})" if "(" in match[0] else match[0])
        return list(found.items())

    def _named(self, word: re.Match[str], line: str) -> Sequence[int]:
        """The records whose ID or file name is this word, or a part of it between slashes."""
        text = word[0].strip("./-")
        if text in self._rows and _stands_out(word, line):
            return [self._rows[text]]
        if text.isalpha():  # most words are, and so name no file
            return ()
        for part in reversed(text.split("/")):
            stem = _SUFFIX.sub("", part)
            # A file name of plain words could be anything's, unless it comes with its suffix.
            if stem.lower() in self._by_name and (stem != part or re.search(r"\d", stem)):
                return self._by_name[stem.lower()]
            debate = format.identify(part)
            name = debate[1] if debate else stem.removeprefix("plan-")
            if name in self._rows and name != stem:
                return [self._rows[name]]
        return ()

    def _nearest(self, rows: Sequence[int], source: str) -> list[int]:
        """Of records that share a number or a name, those that belong to the source's package."""
        if len(rows) < 2 or not source:
            return list(rows)
        packages = {row: re.sub(_DOCS_FOLDERS, "", self._entries[row].file) for row in rows}
        nearest = max(filter(source.startswith, packages.values()), key=len, default=None)
        return [row for row in rows if nearest in (None, packages[row])]


def _stands_out(word: re.Match[str], line: str) -> bool:
    """Whether a word that equals an ID is meant as one. An ID can be a word as plain as `cache`."""
    before = line[max(word.start() - 30, 0) : word.start()]
    if re.search(_CUE, before):
        return True
    if "-" not in word[0].strip("-"):
        return False
    is_string = before.endswith(("'", '"')) and not before.endswith(("'''", '"""'))
    return not is_string or re.search(r"\d", word[0]) is not None


# By words, under the rules in `ranking.py`

_REACH = 80
_MOST_NEAR = 3
_NAMED = float("inf")  # the score of a record that the query names


def search(index: Index, text: str, only: Filter, limit: int) -> Results[Hit]:
    """The records that pass a filter and match some keywords or a question, best first."""
    entries, text = passing(index, only), one_line(text)
    matches = find(index, text, entries)
    near = [] if matches else near_misses(index, text, entries)
    best = checked(index, {row: entries[row] for row in list(matches)[: limit or None]})
    snippets = _snippets(index, text, list(best))
    hits = [
        {**best[row].to_json(), **_unmarked(snippets[row]), **weakness(text, matches[row])}
        for row in best
    ]
    return Results(cast(list[Hit], hits), len(matches), index.warnings, near)


def weakness(text: str, match: Match) -> dict[str, bool]:
    """The key `weak`, which only the answer to a question has."""
    return {"weak": match.is_weak} if ranking.is_question(text) else {}


def find(index: Index, text: str, entries: Mapping[int, Entry]) -> dict[int, Match]:
    """How well each of these entries matches, by row. The best is first, and then the newest."""
    successors = {
        row: index.rows[entry.superseded_by]
        for row, entry in index.entries.items()
        if entry.superseded_by
    }
    if ranking.is_question(text):
        strengths = {word: _strengths(index, word) for word in ranking.question_words(text)}
        matches = ranking.rank(strengths, len(index.entries), entries) | _by_name(index, text)
        # What replaced a good match is added with no words. It may well use other ones.
        for row in [row for row, match in matches.items() if not match.is_weak]:
            while row in successors and successors[row] not in matches:
                row = successors[row]
                matches[row] = Match(0, [])
    else:
        scores = index.tables.scores(*_keywords(text)) if text else {}
        matches = {row: Match(score, [text]) for row, score in scores.items()}
        named = _by_name(index, text) if len(text.split()) <= 2 else {}
        matches |= {row: match for row, match in named.items() if text.endswith(match.words[0])}
    rows = sorted((row for row in entries if row in matches), key=lambda row: -matches[row].score)
    return {row: matches[row] for row in ranking.in_force_first(rows, successors)}


def near_misses(index: Index, text: str, entries: Mapping[int, Entry]) -> list[NearMiss]:
    """For keywords that no record holds all of, the records that hold the most."""
    terms = search_terms(text)[: ranking.MOST_WORDS]
    if len(terms) < 2 or ranking.is_question(text):
        return []
    holding = {term: index.tables.scores(*_keywords(term)) for term in terms}
    scores = index.tables.scores(" OR ".join(map(_whole_or_start, terms)))
    lacks = {
        row: [term.strip('"') for term in terms if row not in holding[term]]
        for row in entries
        if row in scores
    }
    nearest = sorted(lacks, key=lambda row: (len(lacks[row]), -scores[row]))
    return [
        {"id": entries[row].id, "title": entries[row].title, "lacks": lacks[row]}
        for row in nearest[:_MOST_NEAR]
        if len(lacks[row]) < len(terms)
    ]


def _strengths(index: Index, word: str) -> dict[int, float]:
    found = index.tables.strengths(_question_term(word), len(index.entries))
    exact = index.tables.scores("", literals) if (literals := _literals(word)) else found
    return {row: found[row] for row in found if row in exact}


def _by_name(index: Index, text: str) -> dict[int, Match]:
    """The records that a query names, as `ADR-20` does."""
    if not re.search(r"[\d./-]", text):
        return {}
    named = References(index.entries, index.rows).in_line(text)
    return {row: Match(_NAMED, [written]) for row, written in named}


def _keywords(text: str) -> tuple[str, list[str]]:
    """The FTS5 expression, and what has to be found letter by letter, such as `C++` or `->`."""
    terms = search_terms(text)[: ranking.MOST_WORDS]
    if not terms:
        return "", [text]
    return " AND ".join(map(_whole_or_start, terms)), _literals(text)


def _literals(text: str) -> list[str]:
    return re.findall(r"\b[a-z](?:\+\+|#)(?!\w)", text.lower())[: ranking.MOST_WORDS]


def _whole_or_start(term: str) -> str:
    """A keyword also matches the start of a longer word, and scores more where it is whole."""
    exact = phrase(term)
    return f"({exact} OR {exact}*)" if re.search(r"[^\W_]{3}\*?$", term) else exact


def _question_term(word: str) -> str:
    return f"{phrase(word)}*" if len(word) >= ranking.SHORTEST_PREFIX else phrase(word)


def _snippets(index: Index, text: str, rows: Sequence[int]) -> dict[int, str]:
    """A few words of each row's body, with `MARK` around those that match."""
    expression, literals = _keywords(text)
    if ranking.is_question(text):
        expression, literals = " OR ".join(map(_question_term, ranking.question_words(text))), []
    marked = index.tables.snippets(expression, rows) if expression and not literals else {}
    return {row: marked.get(row) or _around(literals, index.tables.texts(row).body) for row in rows}


def _around(literals: Sequence[str], body: str) -> str:
    """The part of the body around the first literal, which is marked; or else the body's start."""
    parts = re.split(f"(?i)({re.escape(literals[0])})", body, maxsplit=1) if literals else [body]
    if len(parts) > 1 and len(parts[0]) > _REACH:
        parts[0] = f"…{parts[0][-_REACH:]}"
    return MARK.join([*parts[:-1], parts[-1][:_REACH] + "…" * (len(parts[-1]) > _REACH)])


def _unmarked(marked: str) -> dict[str, object]:
    pieces = marked.split(MARK)
    ends = list(accumulate(map(len, pieces)))
    matches = [ends[n : n + 2] for n in range(0, len(ends) - 1, 2)]
    return {"snippet": "".join(pieces), "matches": matches}


# As precedent: the earlier decisions that a new debate should know of

MOST = 5
_MOST_WORDS = 200
_LONGEST_DECISION = 300
_LONGEST_POINT = 200
_ENDS = (".", "?", "!", "…", "。")
_MOST_POINTS = 4  # of one kind, such as choices


def precedent(index: Index, task: str, paths: Sequence[str], replaced: Sequence[str]) -> list[str]:
    """One line of markdown for each decision on the task's subject or on these files.

    `replaced` holds the paths of the decisions that the new one is to supersede. They come first.
    """
    given = [row for row, entry in index.entries.items() if entry.path in replaced]
    scores = _by_subject(index, task)
    if paths:
        files = files_by_row(index, firm=True)
        scores.update({row: len(files[row].intersection(paths)) for row in files})
    related = (row for row in index.entries if scores[row])
    closest = map(index.original, sorted(related, key=lambda row: -scores[row]))
    known = set(map(index.original, given))
    others = (row for row in dict.fromkeys(closest) if row not in known and _is_decided(index, row))
    rows = [*given, *islice(others, max(MOST - len(given), 0))]
    return [_line(index, row, is_replaced=row in given) for row in rows]


def _is_decided(index: Index, row: int) -> bool:
    """MADR makes the status optional, and a challenge does not undo an approval."""
    status = index.entries[row].status
    if status in ("open", "proposed"):
        return index.tables.outcome(row)["disputed"] is not None
    return status in ("accepted", "rejected", "unknown")


def _by_subject(index: Index, task: str) -> Counter[int]:
    """Score the rows whose title or decision shares enough of the task's words."""
    words = subject_words(task)[:_MOST_WORDS]
    titles, gists = (
        Counter(row for word in words for row in index.tables.scores(f"{columns}: {phrase(word)}"))
        for columns in ("title", "{title gist}")
    )
    scores: Counter[int] = Counter()
    for row, shared in gists.items():
        own = len(subject_words(index.entries[row].title))
        in_title = titles[row] and titles[row] * 3 >= min(own, len(words), 6)
        if in_title or shared >= max(2, len(words) / 2):
            scores[row] = 2 * titles[row] + shared
    return scores


def _line(index: Index, row: int, is_replaced: bool) -> str:
    from kon.text import escape  # it loads the parser, which no query needs

    entry, result = index.entries[row], index.tables.outcome(row)
    status = "no status" if entry.status == "unknown" else entry.status
    challenges = []
    if dispute := result["disputed"]:
        status, result = "approved and disputed", dispute["approved"]
        challenges = [challenge["title"] for challenge in dispute["challenges"]]
    facts = ", ".join(filter(None, [status, entry.date]))
    if is_replaced:
        facts += "; this debate is to replace it"
    sentences = [entry.title, *_what_was_decided(entry, result), _points("Disputed", challenges)]
    text = " ".join(each if each.endswith(_ENDS) else f"{each}." for each in sentences if each)
    return f"{escape.code(entry.id)} ({facts}): {escape.literal(text)}"


def _what_was_decided(entry: Entry, result: ResultReport) -> Iterator[str]:
    decision = result["decision"]
    if entry.status == "rejected":  # its choices bind nobody
        reason = result["rejected_because"] or decision or "no reason is recorded"
        yield shorten(f"Rejected: {reason}", _LONGEST_DECISION)
        return
    if decision.rstrip(".") != entry.title.rstrip("."):
        yield shorten(decision, _LONGEST_DECISION)
    yield _points("Reasons", result["reasons"])
    yield _points("Choices", [f"{each['question']} {each['choice']}" for each in result["choices"]])
    yield _points("Directions", result["directions"][::-1])  # the last word matters most
    yield _points("What lost", result["lost"])
    yield _points("Overruled", [f"{o['title']} ({o['reason']})" for o in result["objections"]])


def _points(label: str, points: Sequence[str]) -> str:
    """Such as "What lost: Redis; a file". Empty if there are no points."""
    shown = [
        shorten(point, _LONGEST_POINT).rstrip(".") for point in first_few(points, _MOST_POINTS)
    ]
    return f"{label}: {'; '.join(shown)}" if shown else ""
