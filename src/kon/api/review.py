"""What people do to a decision: compare, challenge, amend, approve, reject or record it."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict

from kon import protocols
from kon.api import audit, check, export, lookup
from kon.api.turns import locked, mark_superseded, own_words, require_readable
from kon.checks.citations import check_at, mend
from kon.errors import GitError, NotCommitted, Refused, UsageError, notify
from kon.export.madr import Minutes, write_minutes
from kon.history import amendment, checks, edits
from kon.history.plan_diff import PlanDiff, plan_diff
from kon.index.entry import ADR, Entry
from kon.index.summary import adr_text
from kon.protocols import base, people
from kon.record import challenges, citations, reader, writer
from kon.record.model import Record
from kon.record.plan import current_plan, to_file
from kon.reports.debate import DebateView
from kon.runner.loop import run
from kon.runner.options import RunOptions
from kon.storage import commit, files, records
from kon.storage.config import load_config
from kon.storage.debate import DebateStore, marked, now, scrub
from kon.storage.repo import Repo
from kon.storage.sources import GitSources
from kon.text import escape, markdown, quotes
from kon.text.strings import MAX_TASK, one_line, shorten, size_in_words, task_title, tidy


class DiffReport(PlanDiff):
    """What `kon diff --json` prints."""

    edited: bool  # whether the plan's file has edits that are in no version


def diff(debate: DebateStore, first: str | None, last: str | None) -> DiffReport:
    """Compare two versions of a plan: by default the first and the last."""
    require_readable(debate)
    return {**plan_diff(debate.record, first, last), "edited": debate.plan_is_edited()}


def challenge(
    debate: DebateStore, text: str, evidence: Sequence[str], by: str | None, severity: str | None
) -> str:
    """Commit a reviewer's challenge, and return its ID. `kon resume` gets the answer."""
    text = own_words(debate, text, "A challenge")
    who = debate.author(by)
    with locked(debate) as sources:
        record = debate.record
        commit = debate.repo.last_code_commit()
        _require_result(record)
        cited = [_evidence(place, commit, sources) for place in evidence]
        context = writer.context_names(record.task)
        text, false_citations = mend(text, commit, sources, context, record=record)
        if false_citations:
            raise Refused(f"The challenge is refused: {false_citations[0].message}")
        stated, text = challenges.opening_severity(text)
        turn = people.review(record, who, escape.as_typed(text), cited, severity or stated)
        turn = debate.add(turn, who, commit)
    if unknown := challenges.unknown_severity(turn.challenges[0]):
        notify(f"Warning: {unknown}")
    return turn.challenges[0].id


def _require_result(record: Record) -> None:
    """Refuse a record that has nothing to challenge."""
    if not record.has_result:
        raise UsageError(
            f"{record.id} has no plan or result to challenge yet. "
            f'To have a say now, use `kon steer {record.id} "…"`.'
        )


def _evidence(place: str, commit: str, sources: GitSources) -> str:
    """Check that `PATH:LINE` exists at a commit, and return it as a citation in markdown."""
    lines = quotes.pasted_place(place.strip(), exact=True)
    if lines is None:
        raise UsageError(f"--evidence takes PATH:LINE or PATH:FIRST-LAST, not '{place}'.")
    problem = "no committed file has that path"
    for path in filter(None, (sources.repo.relative(lines.path), lines.path)):
        checked = check_at(
            citations.Citation(path, lines.first, lines.last, "", 0, 0, 0), commit, sources
        )
        if checked and checked.holds:
            return escape.code(checked.actual.place)
        if checked and sources.lines(commit, checked.actual.path) is not None:
            problem = checked.problem
    raise Refused(f"The evidence {place} is false: {problem}.")


def amend(debate: DebateStore, why: str, by: str | None) -> None:
    """Commit the edits of the plan and of the record, with a turn that names each one."""
    why = escape.as_typed(own_words(debate, why, "The reason"))
    who = debate.author(by)
    with locked(debate, amending=True) as sources:
        stored, path = debate.stored, debate.path
        if stored.plan_problem:
            raise Refused(f"The plan cannot be read: {stored.plan_problem}.")
        edited = edits.Snapshot(stored.text, path)
        if stored.record.typed:  # it was drafted in place, so its old commits are full of edits
            earlier = edits.committed_on_branch(sources, path)
        else:
            earlier = edits.committed(sources, path)
        text, turn = amendment.amend(edited, stored.plan, earlier, who, why, debate.scrub)
        turn = marked(turn, who, debate.repo.last_code_commit())
        text = writer.append(text, [turn], path)
        findings = checks.check_since(
            as_saved(text, path, stored.plan), sources, "HEAD", allow_open=True
        )
        check.refuse_errors(findings, "The edit would leave errors, so nothing was recorded.")
        debate.save(text, base.subject([turn]), take_plan=True)
    _why, changes = amendment.read_amendment(turn)
    notify("\n  ".join(["Amended:", *changes]))
    if turn.edits:
        notify("Earlier commits still hold the old text. If it was a secret, revoke it.")


def as_saved(text: str, path: str, plan: str | None = None) -> records.RecordFiles:
    """A record's files, were this text saved. `plan` is the plan's file, if the text holds none."""
    record, damage = reader.parse(text, path)
    if recorded := current_plan(record):
        plan = to_file(recorded)
    return records.RecordFiles(text, record, damage, plan)


# Concluding a debate.


def approve(
    debate: DebateStore,
    options: RunOptions,
    picks: Mapping[str, str],
    how: str = "script",
    by: str | None = None,
    why: str = "",
) -> None:
    """Accept a debate's result. `picks` holds the person's answers, by the decision's ID.

    If an answer departs from the plan, the plan is revised and must be approved again.
    An approval of an accepted debate is recorded if it brings a new name or a reason.
    """
    with locked(debate) as sources:
        record = debate.record
        check.refuse_errors(
            debate.stored.check(sources), "A record with errors cannot be approved."
        )
        status = protocols.status(record)
        if status == "open" or debate.spool.directions():
            raise Refused(f"{record.id} has turns left. Finish them with `kon resume {record.id}`.")
        if status == "rejected":
            raise UsageError(f"{record.id} was rejected. `kon steer` would reopen it.")
        who, why = debate.author(by), debate.scrub(tidy(why).strip())
        if status == "accepted" and not picks:
            shown = audit.status_of(debate.repo, debate.path)
            repeats = who.casefold() in map(str.casefold, DebateView(record).approvers)
            if shown == "superseded" or (repeats and not why):
                options.listener.line(f"{record.id} is {shown} already, so nothing is recorded.")
                return
        scrubbed = {name: debate.scrub(answer) for name, answer in picks.items()}
        turn = debate.add(people.approval(record, who, how, scrubbed, why), who)
        options.listener.line(base.line(debate.record, turn))
        if turn.kind == "direction":
            run(debate, options, sources)
        elif not record.has_plan and DebateView(debate.record).upheld:
            advice = f'To have the result itself changed, run `kon steer {record.id} "…"`.'
            options.listener.line(f"The upheld challenge goes into the handoff. {advice}")


def reject(debate: DebateStore, why: str, by: str | None = None) -> None:
    """Reject a debate's result, or abandon work that was accepted."""
    if not tidy(why).strip():
        raise UsageError("Say why, with -m: the reason is what a later reader comes for.")
    with locked(debate):
        if debate.record.abandoned:
            raise UsageError(f"{debate.record.id} is rejected already.")
        who = debate.author(by)
        debate.add(people.rejection(debate.record, who, debate.scrub(why)), who)
    for finding in check.outdated_exports(debate.repo, [debate.record.id]):
        notify(f"Warning: {finding.message}")


def latest_accepted(repo: Repo) -> str:
    """The path of the debate that was accepted last, of those that are in force."""
    accepted = [each for each in audit.listing(repo) if each.kind != ADR and each.build]
    if not accepted:
        raise UsageError("No debate has been accepted yet. `kon list` shows where each stands.")
    recent = sorted(accepted, key=lambda entry: entry.date or "")[-20:]
    return max(recent, key=lambda entry: _approval_order(repo, entry.path)).path


def _approval_order(repo: Repo, path: str) -> tuple[str, int]:
    """A key that sorts records by when they were approved, and within a second by commit."""
    approval = DebateView(records.load(repo, path).record).approval
    commits_since = repo.commits_since(repo.last_commit(path) or "HEAD")
    return approval.at if approval else "", -commits_since


# `kon record`: write a decision that people have made as an accepted ADR, and commit it.


class Recorded(TypedDict):
    """What `kon record --json` prints."""

    id: str
    path: str
    status: str
    committed: bool


def record(
    repo: Repo,
    decision: str,
    why: str,
    over: Sequence[str],
    paths: Sequence[str],
    supersedes: Sequence[str],
    by: str | None,
    commits: bool,
) -> Recorded:
    """Write the ADR. `over` are the options that lost, and `paths` the code that it concerns."""
    config = load_config(repo)
    decision, why = scrub(one_line(decision), config), scrub(tidy(why).strip(), config)
    if not task_title(decision) or not why:
        raise UsageError("Say what was decided, and with -m why: a later reader comes for that.")
    if len(" ".join([decision, why, *over]).encode()) > MAX_TASK:
        raise UsageError(f"The decision is over the limit of {size_in_words(MAX_TASK)}.")
    minutes = Minutes(
        title=task_title(decision),
        decision=decision,
        why=escape.as_typed(why),
        over=[scrub(one_line(option), config) for option in over if one_line(option)],
        paths=[_concerned(repo, path) for path in paths],
        replaced=[lookup.find(repo, name) for name in dict.fromkeys(supersedes)],
        by=scrub(one_line(by or ""), config) or repo.user(),
        date=now()[:10],
    )
    known = audit.listing(repo)
    path = _recorded_already(repo, known, minutes)
    if path is None:
        path = export.new_adr_path(repo, known, minutes.title, minutes.date)
        if files.writable(repo.root, path).exists():
            raise UsageError(f"{path} is in the way, and is not an ADR. Move it, then try again.")
        if commits:
            commit.require_committable(repo, [path])
        files.write_text(repo.root, path, write_minutes(path, minutes))
        repo.remembered.clear()  # it has one more document
    if commits:
        try:
            commit.commit(repo, [path], f"Record: {shorten(minutes.title, 200)}", repo.branch())
        except NotCommitted as error:
            cause = scrub(str(error), config).rstrip(".")
            raise GitError(f"{path} is written, but not committed: {cause}. Commit it.") from None
    mark_superseded(repo, [each.id for each in minutes.replaced], commits)
    listed = (entry.id for entry in audit.listing(repo) if entry.path == path)
    name = next(listed, Path(path).stem)  # an ADR that git ignores is not listed
    return {"id": name, "path": path, "status": "accepted", "committed": commits}


def _recorded_already(repo: Repo, known: Sequence[Entry], minutes: Minutes) -> str | None:
    """The path of the ADR in force that the same command wrote, as when it was then killed."""
    for entry in known:
        if entry.kind == ADR and entry.build and entry.path == entry.file:  # not part of a log
            text = adr_text(repo, entry.path)
            then = replace(minutes, date=entry.date or "")
            if escape.literal(then.title) in text and markdown.same_text(
                text, write_minutes(entry.path, then)
            ):
                return entry.path
    return None


def _concerned(repo: Repo, path: str) -> str:
    """A path from the root, with a slash at its end if it is a folder. It need not exist yet."""
    inside = repo.relative(path)
    if inside is None or inside == ".":
        raise UsageError(f"--path {path} is not a file or folder inside this repository.")
    target = Path(repo.root, inside)
    if not target.exists():
        if "*" in path:
            raise UsageError(f"--path takes a file or a folder, not a pattern such as {path}.")
        notify(f"Warning: {inside} does not exist. `kon why` finds the decision once it does.")
    return f"{inside}/" if target.is_dir() or path.endswith("/") else inside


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
    with locked(debate) as sources:
        _require_result(debate.record)
        commit = debate.repo.last_code_commit()
        for comment in sorted(comments, key=lambda each: each["id"]):
            record = debate.record
            if any(turn.comment_id == comment["id"] for turn in record.turns):
                continue
            who = debate.scrub(_login(comment))
            said = debate.scrub(_as_challenge(comment))
            # Its author is not here to correct a false citation, so it is marked as not verified.
            context = writer.context_names(record.task)
            said, _ = mend(said, commit, sources, context, strike=True, record=record)
            turn = replace(people.review(record, who, said, []), meta={"comment": comment["id"]})
            [new] = debate.add(turn, who, commit).challenges
            raised[new.id] = f"{who}: {markdown.plain_with_code(new.title)}"
    return raised


def _read(text: str) -> list[Comment]:
    """The comments in one array, in an array for each page, or in an array of pages."""
    values: list[Any] = []
    try:
        while (text := text.strip()) or not values:
            value, end = json.JSONDecoder().raw_decode(text)
            values.append(value)
            text = text[end:]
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
