"""`kon why`: the decisions behind a line, a file or a folder, closest first."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple, cast

from kon.adr.paths import change_files
from kon.index import paths, search
from kon.index.attention import with_build
from kon.index.entry import ADR, Explained, Results, WhyHit
from kon.index.paths import CITES, GLOB, NAMES, PLANS, Mention, glob_covers, real_path
from kon.index.quote_checker import QuoteChecker
from kon.index.ranking import Match, is_question
from kon.index.search import LIKELY_LINE, References
from kon.index.store import Index
from kon.proof.pins import Tree
from kon.record.format import FOLDER, files_of
from kon.reports.model import build_report
from kon.storage import git
from kon.storage.sources import GitSources
from kon.text.quotes import WORK_TREE, Place, pasted_place
from kon.text.strings import looks_like_file, one_line, plural

_LONGEST_LINE = 2000
_WEIGHTS = {PLANS: 4, CITES: 2, NAMES: 1}
_COMMIT_WEIGHT = 5
_CODE_WEIGHT = 8
_DEEPEN = "Run: git fetch --unshallow"
# Distances that are not counted in lines.
_PINNED, _OWN_FILE, _ON_THE_LINE, _WROTE_THE_LINE, _FAR = -4, -3, -2, -1, 10**9


class Tie(NamedTuple):
    """One reason to show a record."""

    row: int
    reason: str
    weight: int
    distance: int = _FAR  # from the line that was asked about
    lines: tuple[int, int] | None = None


def why(index: Index, text: str, limit: int) -> Results[WhyHit]:
    """The records that are tied to a place. Text that names no place is searched for."""
    with GitSources(index.repo) as sources:
        checker = QuoteChecker(sources)
        place = _place_meant(index, sources, text)
        if place is None:
            return _searched(index, checker, one_line(text), limit)
        warnings = list(index.warnings)
        given, real = place.path, real_path(index.repo, place.path)
        place = _in_range(place._replace(path=real), sources, warnings)
        ties = _closest(index, _ties(index, checker, place, given, warnings))
        found = []
        for row in list(ties)[: limit or None]:
            answer = _answer(index, checker, row, _reasons(ties[row]))
            if pinned := {tie.reason for tie in ties[row] if tie.distance == _PINNED}:
                answer["pinned"] = len(pinned)
            found.append(answer)
    return Results(found, len(ties), warnings)


def _searched(index: Index, checker: QuoteChecker, text: str, limit: int) -> Results[WhyHit]:
    """The records that `search` finds, each with its decision."""
    matches: dict[int, Match] = {}
    for row, match in search.find(index, text, index.entries).items():
        matches.setdefault(index.original(row), match)
    found = []
    for row in list(matches)[: limit or None]:
        answer = _answer(index, checker, row, [_words_held(matches[row])])
        if is_question(text):
            answer["weak"] = matches[row].is_weak
        found.append(answer)
    near = [] if matches else search.near_misses(index, text, index.entries)
    return Results(found, len(matches), index.warnings, near)


def _words_held(match: Match) -> str:
    if not match.words:
        return "replaces a decision that matches"
    words = ", ".join(f"“{word}”" for word in match.words)
    return f"mentions only {words}" if match.is_weak else f"mentions {words}"


def _answer(index: Index, checker: QuoteChecker, row: int, because: list[str]) -> WhyHit:
    return cast(WhyHit, {**explained(index, checker, row), "because": because})


def explained(index: Index, checker: QuoteChecker, row: int) -> Explained:
    """An entry, with what was decided and whether its evidence holds."""
    evidence = checker.evidence(index.tables.mentions_by(row), index.entries[row].path)
    standings = index.standings(row, checker.code)
    build, listed = build_report(standings), with_build(index.entries[row], standings).to_json()
    return cast(Explained, {**listed, **index.tables.outcome(row), "evidence": evidence, **build})


def _ties(
    index: Index, checker: QuoteChecker, place: Place, given: str, warnings: list[str]
) -> Iterator[Tie]:
    """`given` is the path that was asked about, which may lead to the place by a symbolic link."""
    past = paths.past_of(index.repo, place.path)
    references = References(index.entries, index.rows)
    yield from _by_commit(index, references, place, past, warnings)
    yield from _by_own_file(index, place.path)
    yield from _by_proof(index, checker, place)
    yield from _by_code(index, references, checker.sources, place)
    yield from _by_moved_code(index, checker, place, past.names)
    yield from _by_mention(index, checker, place, [*past.names, given])


def rows_about(index: Index, sources: GitSources, names: Sequence[str]) -> list[int]:
    """The records that are tied to a file, the closest first. git's history is not asked.

    `names` are the file's path, and then those that it had before.
    """
    checker, place = QuoteChecker(sources), Place(names[0])
    ties = chain(
        _by_proof(index, checker, place),
        _by_code(index, References(index.entries, index.rows), sources, place),
        _by_mention(index, checker, place, names),
    )
    return list(_closest(index, ties))


def _by_mention(
    index: Index, checker: QuoteChecker, place: Place, names: Sequence[str]
) -> Iterator[Tie]:
    """The records that cite, plan or name the path under any of its names."""
    for name in dict.fromkeys(names):
        for row, mention in _mentions_around(index, checker.sources, name):
            is_folder_above = name.startswith(f"{mention.path}/")
            weight = 0 if is_folder_above else _WEIGHTS[mention.how]
            lines = (mention.first, mention.last) if mention.first else None
            distance = _distance(checker, mention, index.entries[row].path, place)
            yield Tie(row, f"{mention.how} {mention.path}", weight, distance, lines)


def _by_own_file(index: Index, path: str) -> Iterator[Tie]:
    may_be_plan = path.startswith(f"{FOLDER}/")
    for row, entry in index.entries.items():
        if entry.path == path:
            yield Tie(row, "is this file", 0, _OWN_FILE)
        elif entry.file == path or path in change_files(entry.path):
            yield Tie(row, "is in this file", 0, _OWN_FILE)
        elif may_be_plan and path in files_of(entry.path):
            yield Tie(row, "has this plan", 0, _OWN_FILE)


def _by_proof(index: Index, checker: QuoteChecker, place: Place) -> Iterator[Tie]:
    """The records with a proof in the file, even a failed one. An objection outweighs a step."""
    for row, commitment, result in index.results_in(checker.code, place.path):
        _, first, last = result.place
        distance = max(first - place.last, place.first - last, 0) if place.first else _FAR
        if not result.holds:
            yield Tie(
                row, f"its {result.proof.kind} for {commitment.id} here is undone", _CODE_WEIGHT
            )
        elif result.level == "covers":
            yield Tie(row, f"has a rule for {commitment.id}: {result.says}", _WEIGHTS[NAMES])
        elif distance:
            yield Tie(row, f"pins {place.path}", _CODE_WEIGHT, distance, (first, last))
        else:
            weight = _CODE_WEIGHT + bool(commitment.objection)
            yield Tie(row, f"this line is here because of {commitment.named}", weight, _PINNED)


def _by_code(
    index: Index, references: References, sources: GitSources, place: Place
) -> Iterator[Tie]:
    """The records that the file, or a file in the folder, names in its text."""
    own_files = {entry.file for entry in index.entries.values()}
    for path, number, line in _lines_at(sources, place.path):
        if path in own_files or path.startswith(f"{FOLDER}/"):
            continue
        distance = _FAR
        if place.first:
            distance = max(number - place.last, place.first - number, 0) or _ON_THE_LINE
        for row, _ in references.in_line(line[:_LONGEST_LINE], path):
            yield Tie(row, f"named at {path}", _CODE_WEIGHT, distance, (number, number))


def _lines_at(sources: GitSources, path: str) -> Iterable[tuple[str, int, str]]:
    """The path, number and text of each line of a file, or of a folder's that may name a record."""
    if os.path.isdir(f"{sources.repo.root}/{path}"):  # noqa: PTH112
        return git.grep(sources.repo, LIKELY_LINE, path)
    lines = sources.lines(WORK_TREE, path) or ()
    return ((path, number, line) for number, line in enumerate(lines, 1))


def _by_moved_code(
    index: Index, checker: QuoteChecker, place: Place, names: Sequence[str]
) -> Iterator[Tie]:
    """The records that cite code which has come to this file from another."""
    code = "\n".join(checker.sources.lines(WORK_TREE, place.path) or ())
    quotes = [q for q in index.tables.quotes_in(code) if checker.may_have_moved(q, place.path)]
    for row, mention in chain.from_iterable(map(index.tables.citations_of, quotes)):
        if any(f"/{name}".endswith(f"/{mention.path}") for name in names):
            continue
        record = index.entries[row].path
        now = checker.now(mention, record)
        if now and now.path == place.path:
            reason = f"{CITES} {mention.path}:{mention.first}, which has moved to {now.path}"
            distance = _distance(checker, mention, record, place)
            yield Tie(row, reason, _WEIGHTS[CITES], distance, (now.first, now.last))


def _distance(checker: QuoteChecker, mention: Mention, record: str, place: Place) -> int:
    """How many lines lie between a place and the cited lines, wherever they have moved."""
    if not place.first or mention.how != CITES:
        return _FAR
    first, last = mention.first, mention.last
    now = checker.now(mention, record)
    if now and now.path == place.path and not first <= now.first <= now.last <= last:
        first, last = now.first, now.last
    return max(first - place.last, place.first - last, 0)


def _by_commit(
    index: Index, references: References, place: Place, past: paths.Past, warnings: list[str]
) -> Iterator[Tie]:
    """The records that are named by a commit that wrote the lines, or changed the file."""
    messages, did, distance = past.messages, "changed it", _FAR
    if place.first:
        messages = paths.authors_of(index.repo, *place, past)
        did, distance = "wrote the line", _WROTE_THE_LINE
    named = {}
    for commit, message in messages.items():
        if rows := _named_in_message(index, references, message, place.path):
            named[commit] = rows
    if named and (edge := named.keys() & git.shallow_edge(index.repo)):
        named = {commit: rows for commit, rows in named.items() if commit not in edge}
        warnings.append(f"This clone is too shallow to say which commit {did}. {_DEEPEN}")
    for commit, rows in named.items():
        for row in rows:
            yield Tie(row, f"named by commit {commit[:7]}, which {did}", _COMMIT_WEIGHT, distance)


def _named_in_message(index: Index, references: References, message: str, path: str) -> set[int]:
    """The records that a commit message names, in a `Kon-Debate:` trailer or in its prose."""
    rows = {index.row_named(name) for name in paths.debates_in(message)}
    for line in message.split("\n"):
        rows.update(row for row, _ in references.in_line(line[:_LONGEST_LINE], path))
    return {row for row in rows if row is not None}


def _mentions_around(index: Index, sources: GitSources, path: str) -> Iterator[tuple[int, Mention]]:
    """Each row that mentions the path, its contents, its folders or a glob that covers it."""
    tables, parts = index.tables, one_line(path).split("/")
    yield from tables.mentions_inside("/".join(parts))
    for other in tables.paths_named(parts[-1]):
        if _means(sources, other, path):
            yield from tables.mentions_of(other)
    if globs := tables.paths_named(GLOB):
        files = [path]
        if sources.is_folder(WORK_TREE, path):
            files = [
                each for each in git.work_tree_files(index.repo) if each.startswith(f"{path}/")
            ]
        for glob in globs:
            if any(glob_covers(glob, file) for file in files):
                yield from tables.mentions_of(glob)
    # Nearly every record names `src/`, so a folder at the top says nothing about a file in it.
    # An ADR mentions one only by a link, as `kon record --path` writes.
    for row, mention in tables.mentions_of(parts[0]):
        if parts[1:] and index.entries[row].kind == ADR:
            yield row, mention
    for end in range(2, len(parts)):
        yield from tables.mentions_of("/".join(parts[:end]))


def _means(sources: GitSources, other: str, path: str) -> bool:
    """Whether a mention is the path, a way to it by a symbolic link, or an ending only it has."""
    if other == path or os.path.lexists(f"{sources.repo.root}/{other}"):
        return path in (other, real_path(sources.repo, other))
    return path.endswith(f"/{other}") and set(sources.ending_in(other)) <= {path}


def _closest(index: Index, ties: Iterable[Tie]) -> dict[int, list[Tie]]:
    """Each record's ties. The nearest is first, then the most tied, the accepted and the newest."""
    by_row = defaultdict(list)
    for tie in ties:
        by_row[index.original(tie.row)].append(tie)

    def remoteness(row: int) -> tuple[int, int, bool]:
        own = by_row[row]
        weight = sum({tie.weight for tie in own})
        return min(tie.distance for tie in own), -weight, index.entries[row].status != "accepted"

    newest_first = [row for row in index.entries if row in by_row]
    return {row: by_row[row] for row in sorted(newest_first, key=remoteness)}


def _reasons(ties: Sequence[Tie]) -> list[str]:
    """Such as "cites src/prices.py:9, 11-12". That a record names what it cites goes unsaid."""
    lines: dict[str, set[tuple[int, int]]] = {}
    for tie in sorted(ties, key=lambda tie: (tie.distance, -tie.weight, tie.reason)):
        spans = lines.setdefault(tie.reason, set())
        if tie.lines:
            spans.add(tie.lines)
    reasons = []
    for reason, spans in lines.items():
        how, _, path = reason.partition(" ")
        if how == NAMES and (f"{CITES} {path}" in lines or f"{PLANS} {path}" in lines):
            continue
        numbers = ", ".join(_span(first, last) for first, last in sorted(spans))
        reasons.append(f"{reason}:{numbers}" if numbers else reason)
    return reasons


def _span(first: int, last: int) -> str:
    return f"{first}" if first == last else f"{first}-{last}"


# Which file, folder or lines a user means

_LONGEST_PATH = 4096


def _place_meant(index: Index, sources: GitSources, text: str) -> Place | None:
    """None if the text names nothing that is, was, or is planned to be in the repository."""
    repo = index.repo
    if not text.strip() or "\0" in text or len(text) > _LONGEST_PATH:
        return None
    readings = [Place(text)]
    if place := pasted_place(text):
        readings.append(Place(place.path, *sorted((place.first, place.last))))
    for reading in readings:
        for path in _spellings(index, reading.path):
            if os.path.lexists(f"{repo.root}/{path}"):
                return reading._replace(path=path)
    reading = readings[-1]
    for path in _spellings(index, reading.path):
        if re.search(r"[./]", reading.path) and (ending := sources.ending_in(path)):
            return reading._replace(path=ending[0]) if len(ending) == 1 else None
        if name := paths.last_name(repo, path):
            return reading._replace(path=name)
        mentions = index.tables.mentions_of(one_line(path))
        is_planned = any(mention.how == PLANS for _, mention in mentions)
        is_ruled = looks_like_file(path) and index.results_in(Tree(sources), path)
        if "/" in path and (is_planned or is_ruled):
            return reading._replace(path=path)
    return None


def _spellings(index: Index, path: str) -> list[str]:
    """The path read from the user's folder, and then from the root, as records write it."""
    repo, path = index.repo, path.replace("\\", "/")
    found = (repo.relative(path), repo.relative(os.path.join(repo.root, path)))  # noqa: PTH118
    return list(dict.fromkeys(filter(None, found)))


def _in_range(place: Place, sources: GitSources, warnings: list[str]) -> Place:
    """The place less any lines that its file lacks."""
    lines = sources.lines(WORK_TREE, place.path) if place.last else None
    if lines is None:
        return Place(place.path)
    if 1 <= place.first <= len(lines):
        return place._replace(last=min(place.last, len(lines)))
    size = plural(len(lines), "line")
    warnings.append(f"{place.path} has {size}, so this is about the whole file.")
    return Place(place.path)
