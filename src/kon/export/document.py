"""A whole record or ADR, as data and as markdown, for `kon show` and the site."""

import re
from collections.abc import Iterator
from typing import NotRequired, TypedDict
from urllib.parse import quote

from kon.adr.outline import as_markdown, split_front_matter
from kon.index.entry import ADR, Entry, Explained
from kon.index.paths import debates_in, past_of
from kon.index.summary import adr_text
from kon.record.approval import Approval
from kon.record.challenges import severity_of
from kon.record.decisions import OpenQuestion
from kon.record.format import files_of
from kon.record.headings import title_of
from kon.record.model import Choice, Thread, Turn
from kon.reports.debate import DebateView
from kon.reports.model import CommitmentReport, tally
from kon.storage import git, records
from kon.storage.repo import Repo
from kon.text import escape
from kon.text.escape import code_spans, literal, without_unsafe_links
from kon.text.markdown import BLOCKS, Page
from kon.text.strings import one_line, printable, tidy

# Markdown without its HTML, which a terminal cannot show and a site must not trust.

_LAYOUT = (
    "a|b|i|p|u|br|em|hr|li|ol|ul|td|th|tr|div|img|kbd|sub|sup|code|span|h[1-6]|table|tbody|thead"
    "|center|strong|details"
)
_TAG = re.compile(
    rf"(?P<escaped>\\.|<https?://[^\s<>]*>|<[\w.+-]+@[\w.-]+>)|(?P<summary></?summary>)"
    rf"|<!--.{{0,20000}}?-->|</?(?P<name>{_LAYOUT})(?:\s[^<>]{{0,1000}})?/?>|(?P<other><(?=[a-z/!?]))",
    re.DOTALL | re.IGNORECASE,
)
_ATTRIBUTE = re.compile(r"""\s(\w+)=("[^"]*"|'[^']*'|[^\s>]+)""")


def without_html(markdown: str) -> str:
    """Comments and layout go, and their text stays. Any other tag is shown as it was typed."""
    lines = tidy(markdown).split("\n")
    if "<" not in markdown:
        return without_unsafe_links("\n".join(lines))
    for token in reversed(BLOCKS.parse("\n".join(lines))):
        if token.map and token.type in ("html_block", "paragraph_open", "heading_open", "tr_open"):
            start, end = token.map
            cleaned = _strip("\n".join(lines[start:end]), token.type != "html_block").split("\n")
            is_top_html = token.type == "html_block" and not token.level
            lines[start:end] = [line.strip() for line in cleaned] if is_top_html else cleaned
    return without_unsafe_links(tidy("\n".join(lines)))


def demoted(markdown: str, by: int) -> str:
    """Without its title, and with the other headings so many levels down."""
    page = Page(markdown)
    headings = [block for block in page.blocks if block.level]
    for block in reversed(headings):
        heading = f"{'#' * min(block.level + by, 6)} {' '.join(block.text.split())}"
        is_title = block is headings[0] and block.level == 1
        page.lines[block.start : block.end] = [] if is_title else [heading]
    return page.between(0, None)


def _strip(text: str, has_code: bool) -> str:
    pieces, position = [], 0
    for start, end, _ in code_spans(text) if has_code else ():
        pieces += [_TAG.sub(_replacement, text[position:start]), text[start:end]]
        position = end
    return "".join(pieces) + _TAG.sub(_replacement, text[position:])


def _replacement(tag: re.Match[str]) -> str:
    if tag["summary"]:
        return "**"
    if (tag["name"] or "").lower() == "img":
        given = {name.lower(): value.strip("\"'") for name, value in _ATTRIBUTE.findall(tag[0])}
        if source := given.get("src"):
            return f"![{literal(given.get('alt', ''))}]({quote(source, safe='/:%?=&;,+#')})"
    if tag["other"]:
        return "\\<"
    return tag["escaped"] or " " * ((tag["name"] or "").lower() in ("br", "td", "th", "li", "p"))


# A whole record or ADR as data, for `kon show` and the site. Its markdown holds no HTML.

_NO_CHANGE = ("", "none", "n/a")


class ChoiceReport(TypedDict):
    """A row of the table in which an approval lists its choices."""

    id: str
    question: str
    choice: str
    how: str  # default or chosen


class TurnReport(TypedDict):
    """One section of a record, without the challenges and responses that it holds."""

    kind: str
    title: str
    by: str | None
    at: str | None
    byline: str  # who, how and when, for a person to read
    commit: str | None  # whose code it cites
    verdict: str | None
    text: str
    choices: list[ChoiceReport]
    closing: str  # the text after its challenges or its table
    version: int | None  # of the plan, if the turn made one
    plan: str | None  # the whole of version 1
    diff: str | None  # against the version before


class Escalation(TypedDict):
    """A question for a person that came of a challenge."""

    id: str
    question: str
    chosen: str | None


class ThreadReport(TypedDict):
    """A challenge beside its answer."""

    id: str
    title: str
    body: str
    severity: str | None  # blocking or minor; its line is in the body too
    raised_by: str
    raised_in: int  # an index into `Document.turns`
    verdict: str
    response: str | None
    plan_change: str | None
    answered_by: str | None
    answered_in: int | None  # an index into `Document.turns`
    decisions: list[Escalation]


class Document(TypedDict):
    """All that a record says. An ADR has only `text`."""

    text: str  # a record's task, or an ADR's body
    turns: list[TurnReport]
    challenges: list[ThreadReport]
    plan: str


class CommitReport(TypedDict):
    """A commit in a decision's history."""

    commit: str
    date: str
    author: str
    subject: str


def document(repo: Repo, entry: Entry) -> Document:
    """Read the record or ADR that an entry of the index stands for."""
    if entry.kind == ADR:
        return {"text": _adr_body(repo, entry.path), "turns": [], "challenges": [], "plan": ""}
    stored = records.load(repo, entry.path)
    view = DebateView(stored.record, stored.plan_text)
    turns = []
    version = 0
    for turn in view.record.turns:
        if turn.is_new_version:
            version += 1
        turns.append(_turn(turn, version))
    return {
        "text": without_html(view.record.task),
        "turns": turns,
        "challenges": [_thread(thread, view.decisions) for thread in view.threads],
        "plan": without_html(stored.plan_text),
    }


def commits(repo: Repo, entry: Entry) -> list[CommitReport]:
    """List the commits that changed a decision's files or name it in a trailer, oldest first."""
    own = {commit for path in files_of(entry.file) for commit in past_of(repo, path).messages}
    return [
        {
            "commit": commit.id,
            "date": commit.date,
            "author": one_line(commit.author),
            "subject": one_line(commit.subject),
        }
        for commit in git.all_commits(repo)
        if commit.id in own or entry.id in debates_in(commit.message)
    ]


def _adr_body(repo: Repo, path: str) -> str:
    text, _warning = adr_text(repo, path)
    _front, body = split_front_matter(printable(text))
    return demoted(without_html(as_markdown(path, body)), 0)


def _turn(turn: Turn, version: int) -> TurnReport:
    """`version` is that of the plan as the turn left it."""
    author = Approval(one_line(turn.by), turn.how, one_line(turn.at))
    return {
        "kind": turn.kind,
        "title": one_line(title_of(turn)).rstrip(" —"),
        "by": author.reviewer or None,
        "at": author.at or None,
        "byline": author.byline(),
        "commit": one_line(turn.commit) or None,
        "verdict": one_line(turn.verdict) or None,
        "text": without_html(turn.text),
        "choices": [_choice(choice) for choice in turn.choices],
        "closing": without_html(turn.closing),
        "version": version if turn.is_new_version else None,
        "plan": turn.plan and without_html(turn.plan),
        "diff": printable(turn.diff) if turn.diff and turn.is_new_version else None,
    }


def _choice(row: Choice) -> ChoiceReport:
    question = _line(row.question)
    return {"id": row.id, "question": question, "choice": _line(row.choice), "how": row.how}


def _thread(thread: Thread, decisions: list[OpenQuestion]) -> ThreadReport:
    challenge = thread.challenge
    report: ThreadReport = {
        "id": challenge.id,
        "title": _line(challenge.title),
        "body": without_html(challenge.body),
        "severity": severity_of(challenge),
        "raised_by": one_line(thread.raised.name),
        "raised_in": thread.raised.index,
        "verdict": one_line(thread.verdict),
        "response": None,
        "plan_change": None,
        "answered_by": None,
        "answered_in": None,
        "decisions": [_escalation(each) for each in decisions if challenge.id in each.challenges],
    }
    if thread.response:
        report["response"] = _line(thread.response.reason)
        change = _line(thread.response.change)
        if change.lower().strip(" .-—") not in _NO_CHANGE:
            report["plan_change"] = change
    if thread.answered:
        report["answered_by"] = one_line(thread.answered.name)
        report["answered_in"] = thread.answered.index
    return report


def _escalation(decision: OpenQuestion) -> Escalation:
    chosen = decision.chosen and _line(decision.chosen)
    return {"id": decision.id, "question": _line(decision.question), "chosen": chosen}


def _line(markdown: str) -> str:
    return one_line(without_html(markdown))


# Writes a record or an ADR as markdown for `kon show`: all of it, or one challenge's thread.


class Shown(Explained, Document):
    """What `kon show --json` prints: what `kon why` gives, and the whole document."""

    history: NotRequired[list[CommitReport]]
    markdown: NotRequired[str]  # all of the rest, for a person to read


def transcript_of(shown: Shown) -> str:
    """Write the whole document, turn by turn."""
    return _page(shown, _whole(shown))


def thread_as_markdown(shown: Shown) -> str:
    """Write only the challenges, each beside its answer."""
    return _page(
        shown, (part for each in shown["challenges"] for part in _thread_text(shown, each))
    )


def _page(shown: Shown, body: Iterator[str]) -> str:
    """Put the title and the status above the body's paragraphs, and any history below them."""
    facts = [shown["kind"], f"**{shown['status']}**", shown["date"], escape.code(shown["path"])]
    parts = [escape.heading(1, escape.literal(shown["title"])), " · ".join(filter(None, facts))]
    if shown["superseded_by"]:
        parts.append(f"Superseded by {escape.code(shown['superseded_by'])}.")
    if shown["supersedes"]:
        parts.append(f"Supersedes {', '.join(map(escape.code, shown['supersedes']))}.")
    if shown["same_as"]:
        parts.append(f"The same decision as {escape.code(shown['same_as'])}.")
    parts += body
    if "history" in shown:
        commits = "\n".join(map(_commit, shown["history"]))
        parts += ["## History", commits or "It has not been committed."]
    return "\n\n".join(filter(None, parts))


def _commit(commit: CommitReport) -> str:
    said = escape.literal(f"{commit['author']}: {commit['subject']}")
    return f"- `{commit['commit'][:7]}` {commit['date']} {said}"


def _whole(shown: Shown) -> Iterator[str]:
    if shown["text"] and shown["kind"] != ADR:
        yield "## Task"
    yield shown["text"]
    for index, turn in enumerate(shown["turns"]):
        raised = [each for each in shown["challenges"] if each["raised_in"] == index]
        answered = [each for each in shown["challenges"] if each["answered_in"] == index]
        yield from _turn_text(turn, raised, answered)
    if shown["plan"]:
        yield "## The plan"
        yield demoted(shown["plan"], 1)
    if shown["commitments"]:
        yield "## Commitments"
        yield f"{tally(shown['commitments'])}."
        yield "\n".join(map(_commitment, shown["commitments"]))


def _commitment(commitment: CommitmentReport) -> str:
    lines = [
        f"- **{commitment['id']} {commitment['state']}.** {escape.literal(commitment['text'])}"
    ]
    if by := commitment["by"]:
        said = " ".join(filter(None, [commitment["evidence"], commitment["note"]]))
        lines.append(f"  - {escape.item(escape.literal(f'{said} ({by})'))}")
    return "\n".join(lines)


def _turn_text(
    turn: TurnReport, raised: list[ThreadReport], answered: list[ThreadReport]
) -> Iterator[str]:
    yield escape.heading(2, escape.literal(turn["title"]))
    yield _byline(turn["byline"])
    yield turn["text"]
    for challenge in raised:
        yield f"### {challenge['id']}: {challenge['title']}"
        yield challenge["body"]
    yield "\n".join(f"- {_answer(challenge)}" for challenge in answered)
    yield "\n".join(
        f"- **{row['id']}** {row['question']} **{row['choice']}** ({row['how']})"
        for row in turn["choices"]
    )
    yield turn["closing"]
    if turn["verdict"] and turn["kind"] == "argument" and "Verdict:" not in turn["text"]:
        yield f"Verdict: {escape.literal(turn['verdict'])}"
    if turn["plan"]:
        yield "The plan, as it stands now, is at the end."
    yield from _diff(turn)


def _thread_text(shown: Shown, challenge: ThreadReport) -> Iterator[str]:
    raised = shown["turns"][challenge["raised_in"]]
    yield f"## {challenge['id']}: {challenge['title']}"
    yield _byline(raised["title"], raised["byline"])
    yield challenge["body"]
    if challenge["answered_in"] is None:
        yield "It has no answer yet."
        return
    answered = shown["turns"][challenge["answered_in"]]
    yield "## Answer"
    yield _byline(answered["title"], answered["byline"])
    yield _answer(challenge)
    for decision in challenge["decisions"]:
        state = f"Chosen: **{decision['chosen']}**" if decision["chosen"] else "Not yet decided."
        yield f"**{decision['id']}** {decision['question']} {state}"
    if challenge["verdict"] == "accepted":
        yield from _diff(answered)


def _answer(challenge: ThreadReport) -> str:
    text = f"**{challenge['id']} {escape.literal(challenge['verdict'])}.** {challenge['response']}"
    if challenge["plan_change"]:
        text += f" *Plan change:* {challenge['plan_change']}"
    return text


def _byline(*facts: str) -> str:
    text = " · ".join(filter(None, facts))
    return f"*{escape.literal(text)}*" if text else ""


def _diff(turn: TurnReport) -> Iterator[str]:
    if turn["diff"] and turn["version"]:
        yield f"Plan v{turn['version'] - 1} → v{turn['version']}:"
        yield escape.fence(turn["diff"], "diff")
