"""`kon why`: the decisions behind a line, a file or a folder, closest first."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, count, repeat
from typing import NamedTuple, cast

from kon.adr.paths import SUFFIXES, change_files
from kon.index import paths, search
from kon.index.attention import checked
from kon.index.entry import ADR, Explained, Results, WhyHit
from kon.index.paths import CITES, GLOB, NAMES, PLANS, Mention, glob_covers, is_within, real_path
from kon.index.quote_checker import QuoteChecker
from kon.index.search import LIKELY_LINE, References
from kon.index.store import Index
from kon.proof.pins import Tree
from kon.record.format import FOLDER, files_of
from kon.reports.model import build_report
from kon.storage.sources import GitSources
from kon.text.quotes import WORK_TREE, Place, pasted_place
from kon.text.strings import looks_like_file, one_line, plural, quoted

_LONGEST_LINE = 2000
_WEIGHTS = {PLANS: 4, CITES: 2, NAMES: 1}
_COMMIT_WEIGHT = 5
_CODE_WEIGHT = 8
_TOO_SHALLOW = "This clone is too shallow to say which commit {}. Run: git fetch --unshallow"
# Distances that are not counted in lines.
_PINNED, _OWN_FILE, _ON_THE_LINE, _WROTE_THE_LINE, _FAR = -4, -3, -2, -1, 10**9

_Links = dict[int, dict[str, object]]  # by row, the keys of a `WhyHit` that say how it was found


class Tie(NamedTuple):
    """One reason to show a record."""

    row: int
    reason: str
    weight: int
    distance: int = _FAR  # from the line that was asked about
    lines: tuple[int, int] = (0, 0)


def why(index: Index, text: str, limit: int) -> Results[WhyHit]:
    """The records that are tied to a place. Text that names no place is searched for."""
    warnings, words = list(index.warnings), one_line(text)
    with GitSources(index.repo) as sources:
        checker = QuoteChecker(sources)
        place = _place_meant(index, sources, text)
        links = _tied(index, checker, place, warnings) if place else _searched(index, words)
        best = explain(index, checker, list(links)[: limit or None])
    found = [cast(WhyHit, {**best[row], **links[row]}) for row in best]
    near = [] if links or place else search.near_misses(index, words, index.entries)
    return Results(found, len(links), warnings, near)


def _tied(index: Index, checker: QuoteChecker, given: Place, warnings: list[str]) -> _Links:
    """`given` may lead to the place by a symbolic link. Lines that its file lacks are dropped."""
    place = Place(real_path(index.repo, given.path))
    if given.last and checker.code.file(place.path):
        size = len(checker.code.lines(place.path))
        if 1 <= given.first <= size:
            place = Place(place.path, given.first, min(given.last, size))
        else:
            lines = plural(size, "line")
            warnings.append(f"{place.path} has {lines}, so this is about the whole file.")
    past, references = paths.past_of(index.repo, place.path), References(index.entries, index.rows)
    ties = chain(
        _by_commit(index, references, place, past, warnings),
        _by_own_file(index, place.path),
        _by_content(index, checker, references, place, [*past.names, given.path]),
        _by_moved_code(index, checker, place, past.names),
    )
    links: _Links = {}
    for row, own in _closest(index, ties).items():
        links[row] = {"because": _reasons(own)}
        if pinned := {tie.reason for tie in own if tie.distance == _PINNED}:
            links[row]["pinned"] = len(pinned)
    return links


def _searched(index: Index, text: str) -> _Links:
    links: _Links = {}
    for row, match in search.find(index, text, index.entries).items():
        words = ", ".join(map(quoted, match.words))
        held = f"mentions only {words}" if match.is_weak else f"mentions {words}"
        because = [held if words else "replaces a decision that matches"]
        links.setdefault(index.original(row), {"because": because, **search.weakness(text, match)})
    return links


def explain(index: Index, checker: QuoteChecker, rows: Iterable[int]) -> dict[int, Explained]:
    """Some entries, each with what was decided, and whether its evidence and its proofs hold."""
    found = {}
    for row, entry in checked(index, {row: index.entries[row] for row in rows}).items():
        cited = {(it.path, it.first, it.quote): it for _, it in index.tables.mentions(id=row)}
        quotes = (checker.check(each, entry.path) for each in cited.values() if each.quote)
        if entry.build and index.original(row) in index.verifications:
            build = index.tables.get("build", index.original(row))  # as `checked` has left it
        else:
            build = build_report(index.standings(row, checker.code))
        evidence = list(filter(None, quotes))
        found[row] = {**entry.to_json(), **index.tables.outcome(row), "evidence": evidence, **build}
    return cast(dict[int, Explained], found)


def rows_about(index: Index, checker: QuoteChecker, names: Sequence[str]) -> list[int]:
    """The records that are tied to a file, the closest first. git's history is not asked.

    `names` are the file's path, and then those that it had before.
    """
    references = References(index.entries, index.rows)
    ties = _by_content(index, checker, references, Place(names[0]), names)
    return list(_closest(index, ties))


def _by_content(
    index: Index, checker: QuoteChecker, references: References, place: Place, names: Sequence[str]
) -> Iterator[Tie]:
    """The records with a proof in a place, or named in it, or that mention one of its names."""
    yield from _by_proof(index, checker, place)
    own_files = {entry.file for entry in index.entries.values() if entry.kind == ADR}
    code: Iterable[tuple[str, int, str]]
    if os.path.isdir(f"{index.repo.root}/{place.path}"):  # noqa: PTH112
        code = index.repo.grep(LIKELY_LINE, place.path)
    else:
        code = zip(repeat(place.path), count(1), checker.code.lines(place.path))
    for path, number, line in code:
        if path not in own_files and not path.startswith(f"{FOLDER}/"):
            for row, _ in references.in_line(line[:_LONGEST_LINE], path):
                distance = _gap(place, number, number) or _ON_THE_LINE
                yield Tie(row, f"named at {path}", _CODE_WEIGHT, distance, (number, number))
    for name in dict.fromkeys(names):
        for row, mention in _mentions_around(index, checker.sources, name):
            path, how, first, last, _, _ = mention
            weight = 0 if name.startswith(f"{path}/") else _WEIGHTS[how]  # a folder above it
            # Cited lines are measured from wherever in the file they have moved to.
            now = place.first and how == CITES and checker.now(mention, index.entries[row].path)
            distance = _gap(place, first, last) if how == CITES else _FAR
            if now and now.path == place.path and not first <= now.first <= now.last <= last:
                distance = _gap(place, now.first, now.last)
            yield Tie(row, f"{how} {path}", weight, distance, (first, last))


def _by_own_file(index: Index, path: str) -> Iterator[Tie]:
    for row, entry in index.entries.items() if path.lower().endswith(SUFFIXES) else ():
        if entry.path == path:
            yield Tie(row, "is this file", 0, _OWN_FILE)
        elif entry.file == path or path in change_files(entry.path):
            yield Tie(row, "is in this file", 0, _OWN_FILE)
        elif path.startswith(f"{FOLDER}/") and path in files_of(entry.path):
            yield Tie(row, "has this plan", 0, _OWN_FILE)


def _by_proof(index: Index, checker: QuoteChecker, place: Place) -> Iterator[Tie]:
    """The records with a proof in the file, even a failed one. An objection outweighs a step."""
    for row, commitment, result in index.results_in(checker.code, place.path):
        _, first, last = result.place
        if not result.holds:
            yield Tie(
                row, f"its {result.proof.kind} for {commitment.id} here is undone", _CODE_WEIGHT
            )
        elif result.level == "covers":
            yield Tie(row, f"has a rule for {commitment.id}: {result.says}", _WEIGHTS[NAMES])
        elif distance := _gap(place, first, last):
            yield Tie(row, f"pins {place.path}", _CODE_WEIGHT, distance, (first, last))
        else:
            weight = _CODE_WEIGHT + bool(commitment.objection)
            yield Tie(row, f"this line is here because of {commitment.named}", weight, _PINNED)


def _gap(place: Place, first: int, last: int) -> int:
    """How many lines lie between a place and some lines of its file."""
    return max(first - place.last, place.first - last, 0) if place.first else _FAR


def _by_moved_code(
    index: Index, checker: QuoteChecker, place: Place, names: Sequence[str]
) -> Iterator[Tie]:
    """The records that cite code which has come to this file from another."""
    code = "\n".join(checker.code.lines(place.path))
    for cited in index.tables.quotes_in(code):
        is_own = any(f"/{name}".endswith(f"/{cited.path}") for name in names)
        if is_own or not checker.may_have_moved(cited, place.path):
            continue
        for row, mention in index.tables.mentions(**cited._asdict()):
            now = checker.now(mention, index.entries[row].path)
            if now and now.path == place.path:
                reason = f"{CITES} {mention.path}:{mention.first}, which has moved to {now.path}"
                yield Tie(row, reason, _WEIGHTS[CITES], _gap(place, *now[1:]), now[1:])


def _by_commit(
    index: Index, references: References, place: Place, past: paths.Past, warnings: list[str]
) -> Iterator[Tie]:
    """The records that are named by a commit that wrote the lines, or changed the file."""
    messages, did, distance = past.messages, "changed it", _FAR
    if place.first:
        commits = index.repo.blame(*place)
        messages = {it: messages.get(it) or index.repo.message_of(it) for it in commits}
        did, distance = "wrote the line", _WROTE_THE_LINE
    edge = cache(index.repo.shallow_edge)
    for commit, message in messages.items():
        # A message names a record in a `Kon-Debate:` trailer, or in its prose.
        rows = set(map(index.row_named, paths.debates_in(message)))
        for line in message.split("\n"):
            rows.update(dict(references.in_line(line[:_LONGEST_LINE], place.path)))
        for row in filter(None, rows):
            if commit not in edge():
                reason = f"named by commit {commit[:7]}, which {did}"
                yield Tie(row, reason, _COMMIT_WEIGHT, distance)
            elif (warning := _TOO_SHALLOW.format(did)) not in warnings:
                warnings.append(warning)


def _mentions_around(index: Index, sources: GitSources, path: str) -> Iterator[tuple[int, Mention]]:
    """Each row that mentions the path, its contents, its folders or a glob that covers it."""
    tables, parts = index.tables, one_line(path).split("/")
    yield from tables.mentions_inside("/".join(parts))
    for other in tables.paths_named(parts[-1]):
        # It means the path if it leads there by a symbolic link, or is an ending only it has.
        if other == path or os.path.lexists(f"{index.repo.root}/{other}"):
            is_meant = path in (other, real_path(index.repo, other))
        else:
            is_meant = path.endswith(f"/{other}") and set(sources.ending_in(other)) <= {path}
        if is_meant:
            yield from tables.mentions(path=other)
    if globs := tables.paths_named(GLOB):
        files = [path]
        if sources.is_folder(WORK_TREE, path):
            files = [each for each in sources.files(WORK_TREE) if is_within(each, [path])]
        for glob in globs:
            if any(glob_covers(glob, file) for file in files):
                yield from tables.mentions(path=glob)
    # Nearly every record names `src/`, so a folder at the top says nothing about a file in it.
    # An ADR mentions one only by a link, as `kon record --path` writes.
    for end in range(1, len(parts)):
        for row, mention in tables.mentions(path="/".join(parts[:end])):
            if end > 1 or index.entries[row].kind == ADR:
                yield row, mention


def _closest(index: Index, ties: Iterable[Tie]) -> dict[int, list[Tie]]:
    """Each record's ties. The nearest is first, then the most tied, the accepted and the newest."""
    by_row = defaultdict(list)
    for tie in ties:
        by_row[index.original(tie.row)].append(tie)

    def remoteness(row: int) -> tuple[int, int, bool]:
        own = by_row[row]
        weight = sum({tie.weight for tie in own})
        return min(tie.distance for tie in own), -weight, index.entries[row].status != "accepted"

    newest_first = filter(by_row.get, index.entries)
    return {row: by_row[row] for row in sorted(newest_first, key=remoteness)}


def _reasons(ties: Sequence[Tie]) -> list[str]:
    """Such as "cites src/prices.py:9, 11-12". That a record names what it cites goes unsaid."""
    lines = defaultdict(set)
    for tie in sorted(ties, key=lambda tie: (tie.distance, -tie.weight, tie.reason)):
        lines[tie.reason].add(tie.lines)
    reasons = []
    for reason, spans in lines.items():
        how, _, path = reason.partition(" ")
        if how == NAMES and (f"{CITES} {path}" in lines or f"{PLANS} {path}" in lines):
            continue
        numbers = ", ".join(f"{a}" if a == b else f"{a}-{b}" for a, b in sorted(spans) if a)
        reasons.append(f"{reason}:{numbers}" if numbers else reason)
    return reasons


# Which file, folder or lines a user means

_LONGEST_PATH = 4096


def _place_meant(index: Index, sources: GitSources, text: str) -> Place | None:
    """None if the text names nothing that is, was, or is planned to be in the repository."""
    repo = index.repo
    if not text.strip() or "\0" in text or len(text) > _LONGEST_PATH:
        return None
    given = pasted_place(text) or Place(text)
    for reading in Place(text), Place(given.path, *sorted(given[1:])):
        for path in _spellings(index, reading.path):
            if os.path.lexists(f"{repo.root}/{path}"):
                return reading._replace(path=path)
    for path in _spellings(index, reading.path):
        if re.search(r"[./]", reading.path) and (ending := sources.ending_in(path)):
            return reading._replace(path=ending[0]) if len(ending) == 1 else None
        if name := paths.last_name(repo, path):
            return reading._replace(path=name)
        mentions = index.tables.mentions(path=one_line(path))
        is_planned = any(mention.how == PLANS for _, mention in mentions)
        is_ruled = looks_like_file(path) and index.results_in(Tree(sources), path)
        if ("/" in path and is_planned) or is_ruled:
            return reading._replace(path=path)
    return None


def _spellings(index: Index, path: str) -> list[str]:
    """The path read from the user's folder, and then from the root, as records write it."""
    repo, path = index.repo, path.replace("\\", "/")
    found = (repo.relative(path), repo.relative(os.path.join(repo.root, path)))  # noqa: PTH118
    return list(dict.fromkeys(filter(None, found)))
