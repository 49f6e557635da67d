"""The rules of a verification: each commitment that was asked has an answer, with evidence."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from kon.checks.citations import check_at
from kon.checks.context import RuleContext, Sources, Stricter
from kon.proof import GAPS
from kon.record.citations import Citation, find_citations
from kon.record.finding import Finding
from kon.record.format import FOLDER, WITH_ROWS
from kon.record.model import Record, Row, Turn
from kon.record.verification import asked_of, files_named, without_quote
from kon.text.code import DOCUMENT, SPACE, is_import, language_of, without_comments
from kon.text.markdown import plain
from kon.text.quotes import places

UNANSWERED = "unanswered-commitment"
WITHOUT_EVIDENCE = "built-without-evidence"

# A removal is what the step itself does. "Keep 100 entries, dropping the oldest" is none.
_REMOVES = re.compile(
    r"(?:^|[.:;,—] |\b(?:and|then) )\W*"
    r"(?:remove|delete|retire|uninstall|decommission|eliminate|get rid|rip out|take out)\b"
    r"|(?:^|[.:;—] )\W*(?:drop|strip|stop|removal|deletion)\b"
    r"|\b(?:is|are|be) (?:removed|deleted|retired)\b",
    re.IGNORECASE,
)
_ACCEPTANCE = re.compile(r"\bacceptance\b", re.IGNORECASE)
_IMPORT_IS_THE_WORK = re.compile(r"import only:\W*\w", re.IGNORECASE)
_ONLY_IMPORTS = (
    "{} is marked built, but it quotes only an import. Quote the line that uses it. If the import "
    "is itself the work, start the note with `Import only:` and say why."
)
_NO_NOTE = ("", "none", "n a", "na", "tbd", "todo")


def states_of(commitment_id: str) -> tuple[str, ...]:
    """What a Verifier may say of a commitment. Only a direction can be a mere fact."""
    if commitment_id.startswith("U"):
        return ("built", *GAPS, "fact")
    return ("built", *GAPS)


def commitments_are_answered(record: Record, context: RuleContext) -> Iterator[Finding]:
    """Each ID that a turn was asked has one row, in a state that it can have."""
    for turn in record.of(*WITH_ROWS):
        asked = asked_of(turn)
        counts = Counter(row.id for row in turn.rows)
        for name in asked:
            if counts[name] == 0:
                yield Finding(UNANSWERED, f"{name} has no row. Add one.", turn.line)
            elif counts[name] > 1:
                yield Finding(UNANSWERED, f"{name} has {counts[name]} rows. Keep one.", turn.line)
        for row in turn.rows:
            if problem := _answer_problem(row, turn, asked):
                yield Finding(UNANSWERED, problem, row.line)


def _answer_problem(row: Row, turn: Turn, asked: Collection[str]) -> str:
    if row.id not in asked:
        return f"'{row.id[:40]}' is not a commitment that was asked. Remove its row."
    states = {"pin": ("built",), "waiver": ("waived",)}.get(turn.kind, states_of(row.id))
    if row.state not in states:
        return f"{row.id} cannot be '{row.state[:40]}'. Give one of: {', '.join(states)}."
    note = " ".join(re.findall(r"[^\W_]+", plain(row.note))).lower()
    if row.state in (*GAPS, "waived") and note in _NO_NOTE:
        return f"{row.id} is marked {row.state}, with no note. Say what is wrong, or why."
    return ""


def built_has_evidence(record: Record, context: RuleContext) -> Iterator[Finding]:
    """Each built row has a true quote or a proper `No quote:`, at the commit of its turn."""
    for turn in record.of(*WITH_ROWS):
        for row in turn.rows:
            problem = evidence_problem(row, turn, context.sources, [record.settings.verifies])
            if problem:
                yield Finding(WITHOUT_EVIDENCE, problem, row.line)
            elif _quotes_only_imports(row, turn, context.sources, [record.settings.verifies]):
                yield Stricter(WITHOUT_EVIDENCE, _ONLY_IMPORTS.format(row.id), row.line)


def _quotes_only_imports(row: Row, turn: Turn, sources: Sources, decision: Collection[str]) -> bool:
    """Whether a Verifier's built row rests on imports alone, and its note does not say why."""
    if row.state != "built" or turn.kind == "pin" or _IMPORT_IS_THE_WORK.match(plain(row.note)):
        return False
    quoted = quoted_code(row, turn.commit, sources, decision)
    for each in quoted:
        code = code_lines(each.path, sources.lines(turn.commit, each.path) or ())
        lines = [line for line in code[each.first - 1 : each.last] if line.strip()]
        if not all(is_import(each.path, line) for line in lines):
            return False
    return bool(quoted)


def evidence_problem(row: Row, turn: Turn, sources: Sources, decision: Collection[str]) -> str:
    """Why a built row's evidence is not enough, if it is not. `decision` has the ADR's paths."""
    if row.state != "built":
        return ""
    quoted = [each for each in find_citations(row.evidence) if each.quote]
    outside = [each for each in quoted if may_be_evidence(each.path, decision)]
    is_gone = bool(turn.commit) and not sources.has_commit(turn.commit)
    if (outside and is_gone) or quoted_code(row, turn.commit, sources, decision):
        return ""
    if without_quote(row) is not None:
        return _no_quote_problem(row, turn.commit, is_gone, sources, decision)
    if not quoted:
        cause = "it quotes no line"
    elif not outside:
        cause = "it quotes only the decision itself"
    else:
        cause = "what it quotes is only in a comment, or is not in the committed file"
    return (
        f"{row.id} is marked built, but {cause}. Give `path:line` and then the exact code that "
        "does it in a second code span, or else mark it missing."
    )


def _no_quote_problem(
    row: Row, commit: str, is_gone: bool, sources: Sources, decision: Collection[str]
) -> str:
    if row.id.startswith("S") and not _REMOVES.search(_ACCEPTANCE.split(row.words)[0]):
        return f"{row.id} is a step that removes nothing, so it needs a quote of its code."
    named = [path for path in files_named(row) if may_be_evidence(path, decision)]
    if not any(is_gone or _is_or_was_there(path, commit, sources) for path in named):
        return f"{row.id} has `No quote:`, and names no committed file. Name those that you read."
    reason = without_quote(row) or ""
    for path in named:
        reason = reason.replace(path, "")
    if not re.search(r"[^\W\d_]{2}", reason + row.note):
        return f"{row.id} has `No quote:`, and no reason. Say what those files show."
    return ""


def _is_or_was_there(path: str, commit: str, sources: Sources) -> bool:
    """Whether a commit has a file or a folder, or lacks a file that an earlier one had."""
    if not commit:
        return False
    if sources.lines(commit, path) is not None or sources.is_folder(commit, path):
        return True
    commits, is_complete = sources.history(path)
    return not is_complete or any(sources.lines(each, path) is not None for each in commits)


def may_be_evidence(path: str, decision: Collection[str]) -> bool:
    """Whether a file is something other than the decision's own words."""
    # An entry of a decision log is named `FILE#ENTRY`.
    states_it = any(each == path or each.startswith(f"{path}#") for each in decision)
    return path.lower().partition("/")[0] != FOLDER and not states_it


def quoted_code(
    row: Row, commit: str, sources: Sources, decision: Collection[str]
) -> list[Citation]:
    """The true quotes of code in a row's evidence, each narrowed to the lines that hold it."""
    found = []
    for citation in find_citations(row.evidence):
        if not commit or not re.search(r"\w", citation.quote):
            continue
        checked = check_at(citation, commit, sources)
        if checked and checked.holds and may_be_evidence(checked.actual.path, decision):
            lines = sources.lines(commit, checked.actual.path) or ()
            found += _in_code(checked.actual, lines)[:1]
    return found


def code_lines(path: str, lines: Sequence[str]) -> Sequence[str]:
    """A file's lines without what is no evidence: its comments, unless it is a document."""
    if language_of(path) is DOCUMENT:
        return lines
    return [line.replace(SPACE, " ") for line in without_comments(path, lines)]


def _in_code(cited: Citation, lines: Sequence[str]) -> list[Citation]:
    """The places among the cited lines where the quote is code. It may have a comment too."""
    code = code_lines(cited.path, lines)
    bare = code_lines(cited.path, [cited.quote])[0].strip()
    spans = list(places(cited.quote, code, cited.first))
    if not spans and re.search(r"\w", bare):
        spans = list(places(bare, code, cited.first))
    return [
        Citation(cited.path, first, last, cited.quote, cited.start, cited.end, cited.line)
        for first, last in spans
        if first <= cited.last and cited.first <= last
    ]
