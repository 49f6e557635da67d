"""Checks that citations are true, and corrects those of a new text."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Literal, NamedTuple

from kon.checks.context import CheckContext, Stricter, Unverifiable, plan_page
from kon.record.citations import Citation, NearbyQuote, cited_in, find_citations
from kon.record.finding import Finding
from kon.record.format import BY_SEATS, RAISING, plan_path
from kon.record.model import Record, Turn
from kon.record.plan import Version, document_of, versions
from kon.record.writer import context_names
from kon.text import escape
from kon.text.markdown import OverLimit
from kon.text.quotes import WORK_TREE, Sources, places
from kon.text.strings import looks_like_file

# Checking one citation against one commit, and correcting the citations of a new text.

_MAX_NAMESAKES = 50  # files that are read for one short path
_NO_QUOTE = "the quote is not in that file"
# A path that leads out of the repository, or into a dependency that is installed in it.
_ELSEWHERE = (
    r"/|~|\.\./|[a-z\d.-]+\.(?:com|org|net|io|dev|in)/"
    r"|(?:.*/)?(?:node_modules|site-packages|dist-packages|\.?venv|python3[.\d]*)/"
)


class CheckedCitation(NamedTuple):
    """What became of a citation."""

    actual: Citation  # with the full path, and the lines that hold its quote
    state: Literal["verified", "moved", "false", "unverifiable"] = "verified"
    problem: str = ""  # why it is false, or cannot be verified
    is_stricter: bool = False  # it is false in a way that an earlier kon let through

    @property
    def holds(self) -> bool:
        return self.state in ("verified", "moved")

    def message(self, cited: Citation) -> str:
        """What to tell the writer of a false citation."""
        return f"{cited.place} is false: {self.problem}. Correct it or remove it."


def check_at(citation: Citation, commit: str, sources: Sources) -> CheckedCitation | None:
    """Check a citation at a commit. None if it is no citation, like `localhost:8080`."""
    lines = sources.lines(commit, citation.path)
    checked = _by_ending(citation, commit, sources) if lines is None else _in_file(citation, lines)
    if not checked:
        return _without_file(citation, commit, sources)
    if checked.state == "false" and (
        citation.in_words or sources.in_submodule(commit, checked.actual.path)
    ):
        return checked._replace(is_stricter=True)
    return checked


def _unproved(citation: Citation, problem: str) -> CheckedCitation:
    return CheckedCitation(citation, "unverifiable", problem)


def _in_file(cited: Citation, lines: Sequence[str]) -> CheckedCitation:
    """Check a citation's lines and its quote against the file that it means."""
    in_range = 1 <= cited.first <= cited.last <= len(lines)
    if cited.quote:
        if spans := list(places(cited.quote, lines, cited.first if in_range else 0)):
            return _at_quote(cited, spans, in_range)
        return CheckedCitation(cited, "false", _NO_QUOTE)
    if not in_range:
        return CheckedCitation(cited, "false", f"the file has lines 1 to {len(lines)}")
    if cited.nearby:
        return _with_nearby_quote(cited, cited.nearby, lines)
    return CheckedCitation(cited)


def _at_quote(cited: Citation, spans: Sequence[tuple[int, int]], in_range: bool) -> CheckedCitation:
    """Verified if the quote touches the cited lines, and otherwise moved to the nearest place."""
    if in_range and any(first <= cited.last and cited.first <= last for first, last in spans):
        return CheckedCitation(cited)
    first, last = min(spans, key=lambda span: abs(span[0] - cited.first))
    return CheckedCitation(cited._replace(first=first, last=last), "moved")


def _by_ending(citation: Citation, commit: str, sources: Sources) -> CheckedCitation | None:
    """Check a short path against the commit's files that end in it. None if there are none."""
    today = sources.ending_in(citation.path)
    if not today and not looks_like_file(citation.path):
        return None  # listing a commit's files is too slow to do for each address
    paths = sources.ending_in(citation.path, commit)
    results = [
        _in_file(citation._replace(path=path), lines)
        for path in paths[:_MAX_NAMESAKES]
        if (lines := sources.lines(commit, path)) is not None
    ]
    if not results:
        return None
    if len(results) == 1:
        return results[0] if paths[0] in today else results[0]._replace(is_stricter=True)
    if not citation.quote and not looks_like_file(citation.path):
        return None  # `web:8080`, where several folders have a script called `web`
    verified = [each for each in results if each.state == "verified"]
    possible = verified or [each for each in results if each.state != "false"]
    if len(possible) == 1:
        return possible[0]
    if possible or len(paths) > _MAX_NAMESAKES:
        return _unproved(citation, f"{len(paths)} files have that name")
    problem = f"none of the {len(paths)} files with that name bears it out"
    return CheckedCitation(citation, "false", problem, is_stricter=True)


def _without_file(citation: Citation, commit: str, sources: Sources) -> CheckedCitation | None:
    """Tell a made-up file from one that is out of reach, and from what is no file at all."""
    path = citation.path
    folder, slash, _ = path.partition("/")
    if slash and sources.in_missing_submodule(commit, path):
        return _unproved(citation, "its submodule is not checked out")
    if slash and sources.is_folder(commit, folder) and not citation.in_words:
        return CheckedCitation(citation, "false", "there is no such file")
    if looks_like_file(path, citation.first):
        if citation.has_url or re.match(_ELSEWHERE, path):
            inside = path.lstrip("/").removeprefix("../")  # as a link from the record spells it
            lines = sources.lines(commit, inside)
            if lines is not None and _in_file(citation, lines).state == "verified":
                return CheckedCitation(citation)
            return _unproved(citation, "it is outside the repository")
        if citation.in_log and not citation.quote:
            problem = "no file here has that name, and it seems to come from a log"
            return _unproved(citation, problem)
        return CheckedCitation(citation, "false", "there is no such file", is_stricter=True)
    if slash and citation.quote:
        return _unproved(citation, "no file has that name")
    return None


def is_from_context(citation: Citation, context: Collection[str]) -> bool:
    """Whether a citation means one of the files that were given with `--context`."""
    return any(f"/{name}".endswith(f"/{citation.path}") for name in context)


@lru_cache(maxsize=2)
def _cited_by_document(plan: str) -> set[tuple[str, str]]:
    cited = find_citations(document_of(plan))
    return {(each.place, quote) for each in cited for quote in (each.quote, "")}


def came_with_plan(citation: Citation, record: Record) -> bool:
    """Whether an imported document made this citation. It may be stale, and is no seat's fault."""
    return (citation.place, citation.quote) in _cited_by_document(record.imported)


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
            checked = CheckedCitation(citation, "false", "no file is committed yet")
        spell = str if citation.bare else escape.code
        if checked.holds:
            if checked.actual == citation or citation.in_words:
                continue
            new = spell(checked.actual.place)
        elif strike:
            new = f"{spell(citation.path)} (not verified)"
        else:
            findings.append(Finding("false-citation", checked.message(citation), citation.line + 1))
            continue
        pieces += [text[position : citation.start], new]
        position = citation.end
    return "".join(pieces) + text[position:], findings


# The check that a record's citations are true, each at the commit that it refers to.

MAX_CITATIONS = 20_000  # different ones, in a record with its plan


def false_citations(record: Record, context: CheckContext) -> Iterator[Finding]:
    """Report each false citation of a record and its plan, and count them all."""
    tally = context.tally
    for path, cited, checked in _checked_citations(record, context):
        if checked is None:
            continue
        line = cited.line + 1
        if checked.holds:
            tally.verified += 1
        elif checked.state == "unverifiable":
            tally.unverifiable.append(
                Unverifiable(path=path, line=line, citation=cited.place, reason=checked.problem)
            )
        else:
            tally.false += 1
            kind = Stricter if checked.is_stricter else Finding
            yield kind("false-citation", checked.message(cited), line, path)


def _checked_citations(
    record: Record, context: CheckContext
) -> Iterator[tuple[str, Citation, CheckedCitation | None]]:
    """Each citation, with the file that it stands in and its result."""
    checker = _Checker(record, context.sources)
    for turn in record.of(*BY_SEATS, *RAISING):  # those that argue
        for cited in cited_in(turn.runs, turn.source, turn.line - 1):
            yield record.path, cited, checker.in_turn(cited, turn)
    if page := plan_page(record, context):
        recorded = versions(record)
        for cited in cited_in(page.runs(page.blocks), page.text):
            yield plan_path(record.path), cited, checker.in_plan(cited, recorded)


class _Checker:
    """Finds the commit that each of a record's citations refers to, and checks it there once."""

    def __init__(self, record: Record, sources: Sources) -> None:
        self._record, self._sources = record, sources
        self._known: dict[tuple[object, ...], CheckedCitation | None] = {}

    def in_turn(self, citation: Citation, turn: Turn | None = None) -> CheckedCitation | None:
        """Check a citation of a turn or, with no turn, of a typed plan."""
        written = turn and (bool(turn.meta), turn.commit)
        spelling = (citation.in_words, citation.has_url, citation.in_log)
        key = (citation.place, citation.quote, citation.nearby, spelling, written)
        if key not in self._known:
            if len(self._known) >= MAX_CITATIONS:
                raise OverLimit(f"it is over the limit of {MAX_CITATIONS:,} citations")
            self._known[key] = self._check(citation, turn)
        return self._known[key]

    def in_plan(self, citation: Citation, recorded: Sequence[Version]) -> CheckedCitation | None:
        """Check a citation of the plan. It is true if it was true for a version that holds it."""
        if not recorded:
            return self.in_turn(citation)
        # An approval only marks the choices, so its version refers to no commit of its own.
        authored = [each for each in recorded if each.turn.kind != "decision"] or recorded
        latest = self.in_turn(citation, authored[-1].turn)
        if latest is None or latest.holds:
            return latest
        holders = _versions_with(citation, authored)
        if not holders and _versions_with(citation, recorded):
            return _unproved(citation, "it is in a person's choice")
        results = [self.in_turn(citation, each.turn) for each in holders]
        results = results or [self.in_turn(citation)]
        if better := [each for each in results if each and each.state != "false"]:
            return max(better, key=lambda each: each.holds)
        # An earlier kon checked no plan once an approval had made a version of it.
        was_passed = len(authored) < len(recorded) or any(
            each is None or each.is_stricter for each in results
        )
        return latest._replace(is_stricter=latest.is_stricter or was_passed)

    def _check(self, citation: Citation, turn: Turn | None) -> CheckedCitation | None:
        is_pinned = turn and self._sources.has_commit(turn.commit)
        commit = turn.commit if turn and is_pinned else WORK_TREE
        checked = check_at(citation, commit, self._sources)
        if checked is None or checked.holds:
            return checked
        if not (turn and turn.meta):
            checked = self._in_history(citation, checked, turn)
        elif not is_pinned and checked.state == "false":
            problem = "its commit is not in this clone, and today's files don't bear it out"
            checked = _unproved(citation, problem)
        if not checked.holds and is_from_context(citation, context_names(self._record.task)):
            return _unproved(citation, "it cites a context file")
        if checked.state == "false" and came_with_plan(citation, self._record):
            return _unproved(citation, f"it came with the imported plan, and {checked.problem}")
        return checked

    def _in_history(
        self, citation: Citation, best: CheckedCitation, turn: Turn | None
    ) -> CheckedCitation:
        """A typed citation names no commit, so try each one around the edits of its own file.

        `best` is its result in the work tree, which stands unless a commit gives a better one.
        """
        paths = [self._record.path]
        if turn is None:
            paths.append(plan_path(self._record.path))
        for path in paths:
            commits, is_complete = self._sources.history(path)
            for commit in commits:
                then = check_at(citation, commit, self._sources)
                if then and then.holds:
                    return then
                if then and then.state == "unverifiable":
                    best = then
            if best.state == "false" and not is_complete:
                best = _unproved(citation, "this clone is shallow")
        # A squash merge leaves one commit for the record and the code, and drops the one between.
        cited = best.actual.path
        if best.state == "false" and any(self._sources.changed_together(p, cited) for p in paths):
            problem = f"{best.problem}, at any commit that a squash or rebase has left"
            return best._replace(problem=problem, is_stricter=True)
        return best


def _versions_with(citation: Citation, recorded: Sequence[Version]) -> list[Version]:
    """The versions of the plan whose text has this citation."""
    name = re.escape(citation.path.rpartition("/")[2]).replace("_", r"\\?_")
    number = rf"0*{citation.first}(?!\d)"
    pattern = rf"{name}:L?{number}"
    if citation.in_words:
        pattern = rf"{name}\D{{1,12}}{number}|(?<!\d){number}\S{{0,12}} (of|in) \S{{0,400}}{name}"
    return [version for version in recorded if re.search(pattern, version.text)]


# Comparing a cited file with a quote that stands near its citation, not straight after it.

_MAX_PLACES = 1000  # of one line of a quote
_STATEMENT = re.compile(
    r"^(?!-).*[^\s=]\s*[=!<>:+-]?=|[;{]$|=>|->"
    r"|^(def|class|return|raise|throw|import|await|yield|func|fn|function|const|let|var) \S+$"
    r"|^(def|class|return|raise|throw|if|for|while|with|await|func|fn|function) .*[(\[:]"
    r"|^from \S+ import |^(SELECT|INSERT|UPDATE|DELETE|CREATE) ",
    re.DOTALL,
)
_CALL = re.compile(r"([A-Za-z_][\w.]{2,})[(\[][^)\]]")
_LINE_NUMBER = re.compile(r"^\s*\d{1,6}(?:\s*[:|│]|\s{2}|\t)")
_REMARK = re.compile(r"(?:^|\s)(?:#|//|--|/\*|<-+|←)\s.*")


def _with_nearby_quote(
    cited: Citation, quote: NearbyQuote, lines: Sequence[str]
) -> CheckedCitation:
    """Look for a quote in a file. If it is absent, it is false only if surely meant as a quote.

    A name or a phrase that the file has says nothing of the line that is meant.
    """
    text = quote.text
    is_block = "\n" in text.strip()
    if not quote.is_code:
        text = re.sub(r"\\([^\w\s])", r"\1", text)  # markdown's escapes
    is_statement = _STATEMENT.search(text.strip()[:300])
    if spans := _places_of(text, lines):
        if quote.is_sure and (is_statement or is_block):
            return _at_quote(cited, spans, in_range=True)
        return CheckedCitation(cited)

    source = _words("\n".join(lines))
    if is_statement or (is_block and quote.is_code):
        is_quote = True
    elif call := _CALL.match(text.strip()):
        is_quote = not (quote.is_code and set(_words(call[1])).issubset(source))
    elif quote.is_code:
        # `Cache.get` and `get()` are spelled otherwise where they are defined.
        if set(_words(text)).issubset(source):
            return CheckedCitation(cited)
        is_quote = False
    else:
        # A sentence may be quoted from a comment, over its line breaks and with a new full stop.
        prose = " ".join(source)
        if all(" ".join(_words(piece)) in prose for piece in re.split(r"\.\.\.|…", text)):
            return CheckedCitation(cited)
        is_quote = quote.is_direct
    if is_quote and quote.is_sure:
        return CheckedCitation(cited, "false", _NO_QUOTE, is_stricter=True)
    return _unproved(cited, "the words beside it are not in that file")


def _places_of(text: str, lines: Sequence[str]) -> list[tuple[int, int]]:
    """Where the file has each line of a quote. Nothing if it lacks any.

    The writer may have numbered the lines, left some out, or added remarks as comments.
    """
    found: list[tuple[int, int]] = []
    for line in text.split("\n"):
        bare = _REMARK.sub("", _LINE_NUMBER.sub("", line)).strip().rstrip(".,")
        if not re.search(r"\w", bare):
            continue
        for spelling in (line.strip(), bare, bare.replace("'", '"')):
            if spans := list(islice(places(spelling, lines), _MAX_PLACES)):
                found += spans
                break
        else:
            return []
    return found


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())
