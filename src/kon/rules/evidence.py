"""Checking one citation against one commit, and correcting the citations of a new text."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from kon.record.citations import Citation, find_citations
from kon.record.document import document_of
from kon.record.finding import Finding
from kon.record.model import Record
from kon.record.nearby_quotes import NearbyQuote
from kon.record.quotes import places
from kon.rules.context import Sources
from kon.rules.quoting import compare
from kon.text import escape
from kon.text.paths import is_elsewhere, looks_like_file

State = Literal["verified", "moved", "false", "unverifiable"]
_MAX_NAMESAKES = 50  # files that are read for one short path
_NO_QUOTE = "the quote is not in that file"


@dataclass(frozen=True)
class CheckedCitation:
    """A citation and what became of it. `actual` has the full path and the lines that hold it."""

    cited: Citation
    state: State
    actual: Citation
    problem: str = ""  # why it is false, or cannot be verified
    is_stricter: bool = False  # it is false in a way that an earlier kon let through

    @property
    def holds(self) -> bool:
        return self.state in ("verified", "moved")

    @property
    def message(self) -> str:
        """What to tell the writer of a false citation."""
        return f"{self.cited.place} is false: {self.problem}. Correct it or remove it."


def check_at(citation: Citation, commit: str, sources: Sources) -> CheckedCitation | None:
    """Check a citation at a commit. None if it is no citation, like `localhost:8080`."""
    lines = sources.lines(commit, citation.path)
    if lines is not None:
        checked = _in_file(citation, citation, lines)
    elif by_ending := _by_ending(citation, commit, sources):
        checked = by_ending
    else:
        return _without_file(citation, commit, sources)
    if checked.state == "false" and (
        citation.in_words or sources.in_submodule(commit, checked.actual.path)
    ):
        return replace(checked, is_stricter=True)
    return checked


def _in_file(cited: Citation, actual: Citation, lines: Sequence[str]) -> CheckedCitation:
    """Check a citation's lines and its quote against the file that it means."""
    in_range = 1 <= cited.first <= cited.last <= len(lines)
    if cited.quote:
        spans = list(places(cited.quote, lines, cited.first if in_range else 0))
        if not spans:
            return CheckedCitation(cited, "false", actual, _NO_QUOTE)
        return _at_quote(cited, actual, spans, in_range)
    if not in_range:
        return CheckedCitation(cited, "false", actual, f"the file has lines 1 to {len(lines)}")
    if cited.nearby:
        return _with_nearby_quote(cited, actual, cited.nearby, lines)
    return CheckedCitation(cited, "verified", actual)


def _with_nearby_quote(
    cited: Citation, actual: Citation, quote: NearbyQuote, lines: Sequence[str]
) -> CheckedCitation:
    result, spans = compare(quote, lines)
    if result == "absent":
        return CheckedCitation(cited, "false", actual, _NO_QUOTE, is_stricter=True)
    if result == "doubtful":
        return CheckedCitation(
            cited, "unverifiable", actual, "the words beside it are not in that file"
        )
    if result == "found" and quote.is_sure:
        return _at_quote(cited, actual, spans, in_range=True)
    return CheckedCitation(cited, "verified", actual)


def _at_quote(
    cited: Citation, actual: Citation, spans: Sequence[tuple[int, int]], in_range: bool
) -> CheckedCitation:
    """Verified if the quote touches the cited lines, and otherwise moved to the nearest place."""
    if in_range and any(first <= cited.last and cited.first <= last for first, last in spans):
        return CheckedCitation(cited, "verified", actual)
    first, last = min(spans, key=lambda span: abs(span[0] - cited.first))
    return CheckedCitation(cited, "moved", actual._replace(first=first, last=last))


def _by_ending(citation: Citation, commit: str, sources: Sources) -> CheckedCitation | None:
    """Check a short path against the commit's files that end in it. None if there are none."""
    today = sources.ending_in(citation.path)
    if not today and not looks_like_file(citation.path):
        return None  # listing a commit's files is too slow to do for each address
    results = []
    paths = sources.ending_in(citation.path, commit)
    for path in paths[:_MAX_NAMESAKES]:
        if (lines := sources.lines(commit, path)) is not None:
            results.append(_in_file(citation, citation._replace(path=path), lines))
    if not results:
        return None
    if len(results) == 1:
        return replace(results[0], is_stricter=results[0].is_stricter or paths[0] not in today)
    if not citation.quote and not looks_like_file(citation.path):
        return None  # `web:8080`, where several folders have a script called `web`
    verified = [each for each in results if each.state == "verified"]
    possible = verified or [each for each in results if each.state != "false"]
    if len(possible) == 1:
        return possible[0]
    if possible or len(paths) > _MAX_NAMESAKES:
        problem = f"{len(paths)} files have that name"
        return CheckedCitation(citation, "unverifiable", citation, problem)
    problem = f"none of the {len(paths)} files with that name bears it out"
    return CheckedCitation(citation, "false", citation, problem, is_stricter=True)


def _without_file(citation: Citation, commit: str, sources: Sources) -> CheckedCitation | None:
    """Tell a made-up file from one that is out of reach, and from what is no file at all."""
    path = citation.path
    folder, slash, _ = path.partition("/")
    if slash and sources.in_missing_submodule(commit, path):
        return CheckedCitation(
            citation, "unverifiable", citation, "its submodule is not checked out"
        )
    if slash and sources.is_folder(commit, folder) and not citation.in_words:
        return CheckedCitation(citation, "false", citation, "there is no such file")
    is_file = looks_like_file(path, citation.first)
    if is_file and (citation.has_url or is_elsewhere(path)):
        inside = path.lstrip("/").removeprefix("../")  # as a link from the record spells it
        lines = sources.lines(commit, inside)
        if lines is not None and _in_file(citation, citation, lines).state == "verified":
            return CheckedCitation(citation, "verified", citation)
        return CheckedCitation(citation, "unverifiable", citation, "it is outside the repository")
    if is_file and citation.in_log and not citation.quote:
        problem = "no file here has that name, and it seems to come from a log"
        return CheckedCitation(citation, "unverifiable", citation, problem)
    if is_file:
        return CheckedCitation(
            citation, "false", citation, "there is no such file", is_stricter=True
        )
    if slash and citation.quote:
        return CheckedCitation(citation, "unverifiable", citation, "no file has that name")
    return None


def is_from_context(citation: Citation, context: Collection[str]) -> bool:
    """Whether a citation means one of the files that were given with `--context`."""
    return any(f"/{name}".endswith(f"/{citation.path}") for name in context)


def came_with_plan(citation: Citation, record: Record) -> bool:
    """Whether an imported document made this citation. It may be stale, and is no seat's fault."""
    return (citation.place, citation.quote) in _cited_by_document(record.imported)


@lru_cache(maxsize=2)
def _cited_by_document(plan: str) -> set[tuple[str, str]]:
    cited = find_citations(document_of(plan))
    return {(each.place, quote) for each in cited for quote in (each.quote, "")}


def mend(
    text: str,
    commit: str,
    sources: Sources,
    context: Collection[str],
    *,
    strike: bool = False,
    record: Record | None = None,
) -> tuple[str, list[Finding]]:
    """Correct the moved citations of a new text, and return a finding for each false one.

    With `strike`, a false one is written as "not verified" and is no finding.
    Those that came with the imported plan of `record` are left as they are.
    """
    pieces, position = [], 0
    findings: list[Finding] = []
    for citation in find_citations(text):
        checked = check_at(citation, commit, sources)
        if not checked or checked.state == "unverifiable" or is_from_context(citation, context):
            continue
        if record and came_with_plan(citation, record):
            continue
        if not commit:  # only the work tree could bear it out, and no seat sees that
            checked = replace(checked, state="false", problem="no file is committed yet")
        spell = str if citation.bare else escape.code
        if checked.holds and (checked.actual == citation or citation.in_words):
            continue
        if checked.holds:
            new = spell(checked.actual.place)
        elif strike:
            new = f"{spell(citation.path)} (not verified)"
        else:
            findings.append(Finding("false-citation", checked.message, citation.line + 1))
            continue
        pieces += [text[position : citation.start], new]
        position = citation.end
    return "".join(pieces) + text[position:], findings
