"""A whole record or ADR for `kon show` and the site: as data, and as markdown with no HTML."""

from collections.abc import Iterator
from typing import NotRequired, TypedDict

from kon.adr.outline import as_markdown, split_front_matter
from kon.export.prose import demoted, without_html
from kon.index.entry import ADR, Entry, Explained
from kon.index.paths import debates_in, past_of
from kon.index.summary import adr_text
from kon.record.format import files_of
from kon.reports.debate import DebateView
from kon.reports.model import CommitmentReport, ThreadReport, TurnReport, tally
from kon.storage import records
from kon.storage.repo import Repo
from kon.text import escape
from kon.text.strings import one_line, printable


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


class Shown(Explained, Document):
    """What `kon show --json` prints: what `kon why` gives, and the whole document."""

    history: NotRequired[list[CommitReport]]
    markdown: NotRequired[str]  # all of the rest, for a person to read


def document(repo: Repo, entry: Entry) -> Document:
    """Read the record or ADR that an entry of the index stands for."""
    if entry.kind == ADR:
        _, body = split_front_matter(printable(adr_text(repo, entry.path)))
        text = demoted(without_html(as_markdown(entry.path, body)), 0)
        return {"text": text, "turns": [], "challenges": [], "plan": ""}
    stored = records.load(repo, entry.path)
    view = DebateView(stored.record, stored.plan_text, line=_line, prose=without_html)
    return {
        "text": without_html(stored.record.task),
        "turns": list(view.turns()),
        "challenges": list(map(view.thread, view.threads)),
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
        for commit in repo.all_commits()
        if commit.id in own or entry.id in debates_in(commit.message)
    ]


def _line(markdown: str) -> str:
    return one_line(without_html(markdown))


# The markdown of `kon show`.


def as_transcript(shown: Shown, only_challenges: bool) -> str:
    """Write the whole document turn by turn, or only its challenges, each beside its answer."""
    facts = [shown["kind"], f"**{shown['status']}**", shown["date"], escape.code(shown["path"])]
    parts = [escape.heading(1, escape.literal(shown["title"])), " · ".join(filter(None, facts))]
    if shown["superseded_by"]:
        parts.append(f"Superseded by {', '.join(map(escape.code, shown['successors']))}.")
    if shown["supersedes"]:
        parts.append(f"Supersedes {', '.join(map(escape.code, shown['supersedes']))}.")
    if shown["same_as"]:
        parts.append(f"The same decision as {escape.code(shown['same_as'])}.")
    parts += _threads(shown) if only_challenges else _whole(shown)
    if "history" in shown:
        commits = "\n".join(
            f"- `{each['commit'][:7]}` {each['date']} "
            + escape.literal(f"{each['author']}: {each['subject']}")
            for each in shown["history"]
        )
        parts += ["## History", commits or "It has not been committed."]
    return "\n\n".join(filter(None, parts))


def _whole(shown: Shown) -> Iterator[str]:
    if shown["text"] and shown["kind"] != ADR:
        yield "## Task"
    yield shown["text"]
    threads = shown["challenges"]
    for index, turn in enumerate(shown["turns"]):
        yield escape.heading(2, escape.literal(turn["title"]))
        yield _byline(turn["byline"])
        yield turn["text"]
        for each in threads:
            if each["raised_in"] == index:
                yield f"### {each['id']}: {each['title']}"
                yield each["body"]
        yield "\n".join(f"- {_answer(each)}" for each in threads if each["answered_in"] == index)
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
    if shown["plan"]:
        yield "## The plan"
        yield demoted(shown["plan"], 1)
    if shown["commitments"]:
        yield "## Commitments"
        yield f"{tally(shown['commitments'])}."
        yield "\n".join(map(_commitment, shown["commitments"]))


def _commitment(commitment: CommitmentReport) -> str:
    text = f"- **{commitment['id']} {commitment['state']}.** {escape.literal(commitment['text'])}"
    if by := commitment["by"]:
        said = " ".join(filter(None, [commitment["evidence"], commitment["note"]]))
        text += f"\n  - {escape.item(escape.literal(f'{said} ({by})'))}"
    return text


def _threads(shown: Shown) -> Iterator[str]:
    for challenge in shown["challenges"]:
        raised = shown["turns"][challenge["raised_in"]]
        yield f"## {challenge['id']}: {challenge['title']}"
        yield _byline(raised["title"], raised["byline"])
        yield challenge["body"]
        if challenge["answered_in"] is None:
            yield "It has no answer yet."
            continue
        answered = shown["turns"][challenge["answered_in"]]
        yield "## Answer"
        yield _byline(answered["title"], answered["byline"])
        yield _answer(challenge)
        for decision in challenge["decisions"]:
            chosen = decision["chosen"]
            state = f"Chosen: **{chosen}**" if chosen else "Not yet decided."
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
