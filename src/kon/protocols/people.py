"""The turns that a person takes: a direction, a review, an approval, a rejection."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from kon import protocols
from kon.errors import UsageError
from kon.protocols.standing import verdict_count
from kon.protocols.verify import READING
from kon.record.approval import Approval
from kon.record.challenges import opening_severity, severity_of
from kon.record.decisions import KEEP, OpenQuestion, option, with_decisions
from kon.record.model import Challenge, Choice, Record, Thread, Turn
from kon.record.plan import current_plan, diff, read_plan, version_number, versions
from kon.text import escape
from kon.text.markdown import Page, plain, plain_with_code
from kon.text.strings import one_line, shorten, tidy
from kon.text.words import takes_up

_UNKNOWN = re.compile(r"\W*(not found|unknown|question)s?\W*:\W*(\w.*)", re.IGNORECASE)
_QUESTION_MARKS = ("?", "？", "؟")
_END_OF_TITLE = re.compile(
    r"\n|(?<=[.?!])(?i:(?<!\b[a-z]\.[a-z]\.)(?<!\bvs\.)(?<!\bcf\.)(?<!\betc\.))\s"
    r"|(?<=etc\.) (?=[A-Z])"
)
_SENTENCE_BREAK = re.compile(r"(?<=[?!؟]) |(?<=\.) (?![a-z\d])|(?<=[。？！]) ?")


def questions_in(exploration: str) -> list[str]:
    """Return the questions that an exploration asks, and what it says it could not find."""
    found = []
    for block in Page(exploration).blocks:
        for token in block.inlines():
            text = plain(token.content)
            if unknown := _UNKNOWN.fullmatch(text):
                found.append(unknown[2])
            elif not block.is_list:
                sentences = _SENTENCE_BREAK.split(text)
                found += [each for each in sentences if each.endswith(_QUESTION_MARKS)]
            elif any(mark in text for mark in _QUESTION_MARKS):
                found.append(text)  # a list item is kept whole
    return found


def open_questions(record: Record) -> list[str]:
    """Return the exploration's questions that no direction takes up, until a seat goes on."""
    exploration = record.last("exploration")
    after = record.since("exploration")
    if exploration is None or any(turn.kind != "direction" for turn in after):
        return []
    asked = questions_in(exploration.text)
    return [each for each in asked if not any(takes_up(turn.text, each) for turn in after)]


def direction(who: str, text: str) -> Turn:
    """Return the turn for an instruction that binds the seats from here on."""
    return Turn("direction", who, text=escape.prose(escape.as_typed(text)))


def review(
    record: Record, who: str, text: str, evidence: Sequence[str], severity: str | None = None
) -> Turn:
    """Return the turn for a reviewer's challenge, titled with its first sentence.

    Each item of `evidence` is markdown.
    """
    stated, text = opening_severity(tidy(text).strip())
    title = shorten(_END_OF_TITLE.split(text)[0], 100)
    parts = [escape.prose(text.removeprefix(title).lstrip("\n "))]
    if severity := severity or stated:
        parts.insert(0, f"Severity: {severity}")
    if evidence:
        parts.append(f"Evidence: {'; '.join(evidence)}")
    title = re.sub(r"(?<=\w)\.$", "", title)
    title = escape.heading(3, escape.inline(title)).removeprefix("### ")
    challenge = Challenge(f"C{record.next_number('C')}", title, escape.prose("\n\n".join(parts)))
    number = max((turn.number for turn in record.of("review")), default=0) + 1
    return Turn("review", who, number, challenges=(challenge,))


def rejection(record: Record, who: str, why: str) -> Turn:
    """Return the Decision turn that rejects a record."""
    opening = f"Rejected by {escape.literal(who)}."
    if record.has_result:
        opening += f" **What was proposed:** {what_is_decided(record)}"
    return Turn("decision", "rejected", text=escape.prose(f"{opening}\n\n{escape.as_typed(why)}"))


def approval(record: Record, who: str, how: str, picks: Mapping[str, str], why: str = "") -> Turn:
    """Return the Decision turn that accepts a record. `picks` are answers, by question ID.

    If an answer departs from the plan, return the Direction that has the plan revised instead.
    """
    why = escape.as_typed(why)
    decisions = protocols.decisions(record)
    known = {decision.id: decision for decision in decisions}
    picked = {name.upper(): _pick(known, name, answer) for name, answer in picks.items()}
    for each in decisions:
        if not (each.answer or each.id in picked):
            raise UsageError(
                f"{each.id} has no default, so it is yours to answer: "
                f'{plain(each.question)} Add --choose {each.id}=1, or ="your own words".'
            )
    departures = [
        replace(known[name], chosen=answer)
        for name, answer in picked.items()
        if record.has_plan and answer != (known[name].answer or KEEP)
    ]
    if departures:
        made = [replace(each, chosen=picked.get(each.id, each.chosen)) for each in decisions]
        text = escape.prose(f"These choices are made. The plan must follow them.\n\n{why}")
        turn = Turn("direction", who, text=text, choices=tuple(map(_row, departures)))
    else:
        made = [replace(each, chosen=picked.get(each.id, each.answer)) for each in decisions]
        text = _approval_text(record, Approval(escape.literal(who), how), why, made)
        rows = tuple(map(_row, made))
        meta = {"how": how, READING: 2} if record.imported else {"how": how}
        turn = Turn("decision", "accepted", meta=meta, text=text, choices=rows)
    if not record.has_plan:
        return turn
    old = current_plan(record)
    turn = replace(turn, diff=diff(old, with_decisions(read_plan(old), made).text))
    if turn.diff and record.is_signposted:
        return replace(turn, meta={**turn.meta, "marks": True})
    return turn


def _pick(known: Mapping[str, OpenQuestion], name: str, answer: str) -> str:
    """Return the option that an answer gives by number or by text, or the answer's own words."""
    decision = known.get(name.upper())
    if not decision:
        others = f"The decisions are {', '.join(known)}" if known else "There is none to make"
        raise UsageError(f"There is no decision {name}. {others}.")
    answer = one_line(answer)
    count = len(decision.options)
    if answer.isdecimal():
        if len(answer) < 10 and 1 <= int(answer) <= count:
            return decision.options[int(answer) - 1]
        if answer in decision.options:
            return option(answer)
    else:
        for text in decision.options:
            if plain(text).casefold() == answer.casefold():
                return text
        if own_words := option(escape.as_typed(answer)):
            return own_words
    by_number = f"a number from 1 to {count}, or " if count else ""
    raise UsageError(f"{decision.id} takes {by_number}an answer in words.")


def _row(decision: OpenQuestion) -> Choice:
    how = "default" if decision.chosen == decision.default else "chosen"
    return Choice(decision.id, decision.question, decision.chosen or "", how)


def unchallenged(record: Record) -> list[int]:
    """Return the plan versions that a direction brought after the last challenge."""
    since = {turn.index for turn in record.since("challenges", "report")}
    return [
        version.number
        for version in versions(record)
        if version.turn.kind == "plan" and version.number > 1 and version.turn.index in since
    ]


# The text of an approval, which says enough to be read without the turns above it.

_DECIDED = "**Decided:**"
_LONGEST = 600


def _approval_text(record: Record, given: Approval, why: str, made: Sequence[OpenQuestion]) -> str:
    """Say who approved and why, what was decided, and what was overruled. The choices follow."""
    parts = [given.recorded(), escape.prose(why), f"{_DECIDED} {what_is_decided(record)}"]
    conclusion = protocols.conclusion(record)
    if record.has_plan:
        parts += _listed("Approach", conclusion.reasons)
    else:
        parts += _listed("Not chosen", conclusion.lost)
    directions = [f"{turn.name}: {plain_with_code(turn.text)}" for turn in record.directions()]
    parts += _listed("Directions", directions)
    threads = record.threads()
    if threads:
        parts.append(f"**Argued:** {verdict_count(record)}")
    upheld = protocols.upheld(threads, made)
    lost = [
        f"{_named(thread)} Answer: {plain_with_code(thread.response.reason)}"
        for thread in protocols.overruled(threads, upheld)
        if thread.response
    ]
    parts += _listed("Overruled", lost)
    parts += _listed("Upheld against the answer", map(_named, upheld))
    return "\n\n".join(filter(None, parts))


def what_is_decided(record: Record) -> str:
    """Return one line of markdown with the plan's version and goal, or with the result."""
    decision = protocols.conclusion(record).decision or record.title
    if number := version_number(record):
        decision = f"Plan v{number}, with this goal: {decision}"
    return _line(decision)


def reason_given(approval: Turn) -> str:
    """Return the markdown of the reason that `kon approve -m` gave, or nothing."""
    return approval.text.rpartition(_DECIDED)[0].partition("\n\n")[2].strip()


def _listed(label: str, items: Iterable[str]) -> list[str]:
    bullets = "\n".join(f"- {escape.item(_line(item))}" for item in items)
    return [f"**{label}:**", bullets] if bullets else []


def _named(thread: Thread) -> str:
    title = plain_with_code(thread.challenge.title).rstrip(".")
    name = thread.challenge.id
    if severity := severity_of(thread.challenge):
        name += f" ({severity})"
    return f"{name}, by {thread.raised.name}: “{title}”."


def _line(text: str) -> str:
    return escape.inline(escape.literal(shorten(text, _LONGEST)))
