"""`kon challenge --comments`: a pull request's review comments, as challenges."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from kon.api.debates import locked
from kon.api.review import require_result
from kon.errors import UsageError
from kon.protocols import people
from kon.record.task import context_names
from kon.record.turn import Turn
from kon.rules.evidence import mend
from kon.storage.debate import DebateStore
from kon.storage.sources import GitSources
from kon.text import escape
from kon.text.strings import MAX_TASK, one_line, shorten, tidy

Comment = dict[str, Any]
MAX_COMMENTS = 50_000_000  # bytes of JSON; each comment carries a hunk of the diff
_EXPECTED = "Give the output of `gh api repos/OWNER/REPO/pulls/N/comments --paginate`"
_NO_TITLE = re.compile(r"\s*(>|```|~~~|<|!\[|\|)")  # a quotation, a suggestion or a picture


def challenge_from(debate: DebateStore, text: str) -> list[Turn]:
    """Commit a challenge for each thread on the record or its plan that has none yet."""
    comments = [each for each in _read(text) if _opens_thread(each, debate.paths)]
    raised = []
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
            raised.append(debate.add(turn, who, commit))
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
