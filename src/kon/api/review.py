"""A reviewer's operations: a plan's changes, a challenge, and an amendment."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from kon.api.check import refuse_errors
from kon.api.turns import locked, own_words, require_readable
from kon.checks.citations import check_at, mend
from kon.errors import Refused, UsageError, notify
from kon.history import amendment
from kon.history.checks import check_since
from kon.history.edits import Snapshot, committed, committed_on_branch
from kon.history.plan_diff import PlanDiff, plan_diff
from kon.protocols import people
from kon.protocols.base import subject
from kon.record.challenges import opening_severity, unknown_severity
from kon.record.citations import Citation
from kon.record.finding import Finding
from kon.record.model import Record
from kon.record.plan import current_plan, to_file
from kon.record.reader import parse
from kon.record.writer import append, context_names
from kon.storage import records
from kon.storage.debate import DebateStore, marked
from kon.storage.sources import GitSources
from kon.text import escape
from kon.text.markdown import plain_with_code
from kon.text.quotes import exact_place
from kon.text.strings import MAX_TASK, one_line, shorten, tidy


class DiffReport(PlanDiff):
    """What `kon diff --json` prints."""

    edited: bool  # whether the plan's file has edits that are in no version


def diff(debate: DebateStore, first: str | None = None, last: str | None = None) -> DiffReport:
    """Compare two versions of a plan: by default the first and the last."""
    require_readable(debate)
    return {**plan_diff(debate.record, first, last), "edited": debate.plan_is_edited()}


def challenge(
    debate: DebateStore,
    text: str,
    evidence: Sequence[str] = (),
    by: str | None = None,
    severity: str | None = None,
) -> str:
    """Commit a reviewer's challenge, and return its ID. `kon resume` gets the answer."""
    text = own_words(debate, text, "A challenge")
    who = debate.author(by)
    with locked(debate), GitSources(debate.repo) as sources:
        record = debate.record
        commit = debate.repo.last_code_commit()
        require_result(record)
        cited = [_evidence(place, commit, sources) for place in evidence]
        context = context_names(record.task)
        text, false_citations = mend(text, commit, sources, context, record=record)
        if false_citations:
            raise Refused(f"The challenge is refused: {false_citations[0].message}")
        stated, text = opening_severity(text)
        turn = people.review(record, who, escape.as_typed(text), cited, severity or stated)
        turn = debate.add(turn, who, commit)
    if unknown := unknown_severity(turn.challenges[0]):
        notify(f"Warning: {unknown}")
    return turn.challenges[0].id


def require_result(record: Record) -> None:
    """Refuse a record that has nothing to challenge."""
    if not record.has_result:
        raise UsageError(
            f"{record.id} has no plan or result to challenge yet. "
            f'To have a say now, use `kon steer {record.id} "…"`.'
        )


def _evidence(place: str, commit: str, sources: GitSources) -> str:
    """Check that `PATH:LINE` exists at a commit, and return it as a citation in markdown."""
    lines = exact_place(place.strip())
    if lines is None:
        raise UsageError(f"--evidence takes PATH:LINE or PATH:FIRST-LAST, not '{place}'.")
    problem = "no committed file has that path"
    for path in filter(None, (sources.repo.relative(lines.path), lines.path)):
        checked = check_at(Citation(path, lines.first, lines.last, "", 0, 0, 0), commit, sources)
        if checked and checked.holds:
            return escape.code(checked.actual.place)
        if checked and sources.lines(commit, checked.actual.path) is not None:
            problem = checked.problem
    raise Refused(f"The evidence {place} is false: {problem}.")


def amend(debate: DebateStore, why: str, by: str | None = None) -> None:
    """Commit the edits of the plan and of the record, with a turn that names each one."""
    why = escape.as_typed(own_words(debate, why, "The reason"))
    who = debate.author(by)
    with locked(debate, amending=True), GitSources(debate.repo) as sources:
        stored, path = debate.stored, debate.path
        if stored.plan_problem:
            raise Refused(f"The plan cannot be read: {stored.plan_problem}.")
        edited = Snapshot(stored.text, path)
        if stored.record.typed:  # it was drafted in place, so its old commits are full of edits
            earlier = committed_on_branch(sources, path)
        else:
            earlier = committed(sources, path)
        text, turn = amendment.amend(edited, stored.plan, earlier, who, why, debate.scrub)
        turn = marked(turn, who, debate.repo.last_code_commit())
        text = append(text, [turn], path)
        findings = errors_in(text, path, sources, since="HEAD", plan=stored.plan)
        refuse_errors(findings, "The edit would leave errors, so nothing was recorded.")
        debate.save(text, subject([turn]), take_plan=True)
    _why, changes = amendment.read_amendment(turn)
    notify("\n  ".join(["Amended:", *changes]))
    if turn.edits:
        notify("Earlier commits still hold the old text. If it was a secret, revoke it.")


def errors_in(
    text: str, path: str, sources: GitSources, since: str = "", plan: str | None = None
) -> list[Finding]:
    """The errors that `kon check --allow-open` would find, were this text saved with its plan.

    Given a commit as `since`, what the text adds to it must meet the stricter checks too.
    `plan` is the plan's file, for a record that holds none.
    """
    record, damage = parse(text, path)
    if recorded := current_plan(record):
        plan = to_file(recorded)
    stored = records.RecordFiles(text, record, damage, plan)
    if since:
        findings = check_since(stored, sources, since, allow_open=True)
    else:
        findings = stored.check(sources, allow_open=True)
    return [each for each in findings if each.severity == "error"]


# `kon challenge --comments`: a pull request's review comments, as challenges.

Comment = dict[str, Any]
MAX_COMMENTS = 50_000_000  # bytes of JSON; each comment carries a hunk of the diff
_EXPECTED = "Give the output of `gh api repos/OWNER/REPO/pulls/N/comments --paginate`"
_NO_TITLE = re.compile(r"\s*(>|```|~~~|<|!\[|\|)")  # a quotation, a suggestion or a picture


def challenge_from(debate: DebateStore, text: str) -> dict[str, str]:
    """Commit a challenge for each thread on the record or its plan that has none yet.

    Return the author and the title of each, by its ID.
    """
    comments = [each for each in _read(text) if _opens_thread(each, debate.paths)]
    raised = {}
    with locked(debate), GitSources(debate.repo) as sources:
        require_result(debate.record)
        commit = debate.repo.last_code_commit()
        for comment in sorted(comments, key=lambda each: each["id"]):
            record = debate.record
            if any(turn.comment_id == comment["id"] for turn in record.turns):
                continue
            who = debate.scrub(_login(comment))
            said = debate.scrub(_as_challenge(comment))
            # Its author is not here to correct a false citation, so it is marked as not verified.
            context = context_names(record.task)
            said, _ = mend(said, commit, sources, context, strike=True, record=record)
            turn = replace(people.review(record, who, said, []), meta={"comment": comment["id"]})
            [new] = debate.add(turn, who, commit).challenges
            raised[new.id] = f"{who}: {plain_with_code(new.title)}"
    return raised


def _read(text: str) -> list[Comment]:
    """The comments in one array, in an array for each page, or in an array of pages."""
    values: list[Any] = []
    position = 0
    text = text.strip()
    try:
        while position < len(text) or not values:
            value, end = json.JSONDecoder().raw_decode(text, position)
            values.append(value)
            position = len(text) - len(text[end:].lstrip())
        comments = list(_flattened(values))
    except (ValueError, RecursionError):
        raise UsageError(f"The comments are not JSON. {_EXPECTED}.") from None
    for each in comments:
        if not (isinstance(each, dict) and isinstance(each.get("id"), int) and "path" in each):
            raise UsageError(f"This JSON does not hold review comments. {_EXPECTED}.")
    return comments


def _flattened(value: Any) -> Iterator[Any]:
    if isinstance(value, list):
        for each in value:
            yield from _flattened(each)
    else:
        yield value


def _opens_thread(comment: Comment, paths: list[str]) -> bool:
    """Whether a person began a thread with this comment, on one of these files."""
    is_bot = _user(comment).get("type") == "Bot" or _login(comment).endswith("[bot]")
    is_first = not comment.get("in_reply_to_id")
    return is_first and not is_bot and comment["path"] in paths and bool(_text(comment, "body"))


def _user(comment: Comment) -> Comment:
    user = comment.get("user")
    return user if isinstance(user, dict) else {}


def _login(comment: Comment) -> str:
    """The author's name. GitHub shows a deleted account as `ghost`."""
    return shorten(_text(_user(comment), "login"), 100) or "ghost"


def _text(data: Comment, key: str) -> str:
    value = data.get(key)
    return tidy(value).strip() if isinstance(value, str) else ""


def _as_challenge(comment: Comment) -> str:
    """The comment's words, and the line that it is about, which the one who answers cannot see."""
    said = _text(comment, "body")[:MAX_TASK]
    where = "the plan" if "/plan-" in comment["path"] else "the record"
    if _NO_TITLE.match(said):
        prose = re.sub(r"(?s)(```|~~~).*?(\1|\Z)", "", said).split("\n")
        title = next((line for line in prose if line and not _NO_TITLE.match(line)), "")
        said = f"{shorten(title, 100) or f'A comment on {where}'}\n\n{said}"
    source = "Evidence: a comment"
    if re.fullmatch(r"https://[\w./#-]+", _text(comment, "html_url")):
        source = f"Evidence: [a comment]({_text(comment, 'html_url')})"
    hunk = _text(comment, "diff_hunk").split("\n")  # it ends with the line that was commented on
    line = one_line(hunk[-1][1:])
    if len(hunk) < 2 or not line or comment.get("subject_type") == "file":
        return f"{said}\n\n{source} on {where}."
    return f"{said}\n\n{source} on this line of {where}:\n\n{escape.fence(shorten(line, 500))}"
