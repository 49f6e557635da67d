"""The debate protocol: a panel argues in rounds until it agrees, stalls, or runs out.

Within a round no seat sees another's turn. kon then writes the outcome, and a judge sums up.
Its forms are in `forms/options.py`.
"""

import math
import re
from dataclasses import replace

from kon.errors import UsageError
from kon.protocols.base import (
    BUDGET,
    Ask,
    Conclusion,
    Motion,
    Protocol,
    Schedule,
    Step,
    Wave,
    answers,
    as_sections,
    solo,
)
from kon.protocols.seats import (
    ON_BUDGET,
    Panel,
    Seating,
    Vote,
    distinct_lines,
    nearest,
    normal,
    seat_named,
)
from kon.record.decisions import OpenQuestion
from kon.record.model import Record, Seat, Settings, Turn
from kon.text import escape
from kon.text.markdown import Page, plain, plain_with_code
from kon.text.strings import MAX_SEATS, plural

JUDGE = "Judge"  # the name of a judge that does not also debate
QUORUM = 2  # the fewest seats that make a debate
_SENTENCE = re.compile(r"[.!?。]|(\S+ ){5}")  # tells a sentence from a label such as "Summary"
# A label, which is dropped, or the start of a sentence, which is kept.
_MINORITY = re.compile(
    r"(the )?(minority|dissent)\w*( \w+)?(?:[:.] ?|$)|(?=(the |a )?(minority|dissent))", re.I
)


class DebateProtocol(Protocol):
    """Rounds of arguments, an outcome, and a synthesis."""

    fields = (
        "seats",
        "panel",
        "rounds",
        "options",
        "judge",
        "synthesis",
        "independent_judge",
        "converge",
        "carry_forward",
        "time_budget",
        "on_budget",
        "role",
    )
    judges = (JUDGE,)

    def settings(self, motion: Motion, seating: Seating) -> Settings:
        panel = _chosen_panel(motion, seating)
        rounds, limit = motion.rounds, seating.max_rounds
        if rounds is None:
            rounds = panel.rounds or min(2, limit)
        if not 1 <= rounds <= limit:
            raise UsageError(f"--rounds is from 1 to {limit} (`max_debate_rounds` in the config).")
        converge = motion.converge or panel.converge
        options = distinct_lines(motion.options, "options are")
        if len(options) == 1 or (options and not converge):
            raise UsageError("--option needs --converge, and at least two options.")
        if motion.on_budget and (not motion.time_budget or motion.on_budget not in ON_BUDGET):
            raise UsageError(
                f"--on-budget needs --time-budget, and is one of {', '.join(ON_BUDGET)}."
            )
        # An empty seat would get the default model. As "," it is refused for naming no provider.
        given = [seating.seat_for(spec or ",") for spec in panel.seats]
        seats = [
            replace(seat, name=seat.name or f"Seat {letter}", role=seat.role or motion.role or "")
            for seat, letter in zip(given, "ABCDEFGH", strict=False)
        ]
        if any(seat.name.lower() == JUDGE.lower() for seat in seats):
            raise UsageError(f"The label {JUDGE} is kept for the judge. Choose another.")
        judge = _seat_judge(motion.judge or panel.judge, seats, given, motion, seating)
        if judge not in seats:
            seats.append(judge)
        return Settings(
            "",
            motion.protocol,
            seats=tuple(seats),
            judge=judge.name,
            rounds=rounds,
            options=options,
            synthesis=motion.synthesis,
            converge=converge,
            carry_forward=motion.carry_forward,
            stall_tolerance=seating.stall_tolerance,
            time_budget=float(motion.time_budget or 0),
            on_budget=motion.on_budget or seating.on_budget,
        )

    def step(self, record: Record) -> Step:
        outcome = record.last("outcome")
        if outcome is None:
            return _next_round(record)
        heard = outcome.name != "quorum_lost" and record.of("argument")
        owed = record.settings.synthesis and heard and not record.of("synthesis")
        directed = any(turn.kind == "direction" for turn in record.since("outcome", "synthesis"))
        if owed or directed:
            return solo(record, "synthesis", "synthesis", _judge(record))
        return answers(record, _judge(record))

    def schedule(self, record: Record) -> Schedule:
        rounds = range(1, record.settings.rounds + 1)
        waves = [[(f"round {number}", seat) for seat in _debaters(record)] for number in rounds]
        if record.settings.synthesis:
            waves.append([("synthesis", _judge(record))])
        return waves

    def prompt_values(self, record: Record, ask: Ask) -> dict[str, object]:
        return super().prompt_values(record, ask) | {
            "debated": any(turn.name == ask.seat.name for turn in record.of("argument")),
            "weights": {seat.name: seat.weight for seat in _debaters(record)},
            "minority": Vote(record).minority,
        }

    def questions(self, record: Record) -> list[OpenQuestion]:
        """Ask which verdict stands, if a `parity` seat ended against the leading one."""
        vote = Vote(record)
        dissenters = [name for name in vote.minority if seat_named(record, name).parity]
        if not dissenters or not record.of("outcome"):
            return []
        who = ", ".join(map(escape.literal, dissenters))
        options = tuple(map(escape.literal, vote.weights))
        question = f"The counterweight ({who}) ended against the lead. Which verdict stands?"
        return [OpenQuestion("", question, options)]

    def conclusion(self, record: Record) -> Conclusion:
        outcome = record.last("outcome")
        closing = record.last("synthesis") or outcome
        if closing is None:
            return Conclusion()
        summary = first_sentences(closing.text)
        asked = self.questions(record)
        choices, vote = record.choices(), Vote(record)
        verdict = outcome.verdict if outcome and not asked else ""
        if asked and asked[0].question in choices:
            verdict = plain(choices[asked[0].question])
            parts = [verdict, f"chosen by the approver. The judge wrote: {summary}"]
        elif verdict.casefold() in summary.casefold():
            parts = [summary]
        else:
            parts = [verdict, summary]
        lost = {
            name: held
            for name, held in vote.verdicts.items()
            if verdict and normal(held) != normal(verdict)
        }
        # The last word of each seat that is against the verdict, or with none, against the lead.
        last_words = {turn.name: turn.text for turn in record.of("argument")}
        dissent = tuple(
            f"{name} held “{held}”. {first_sentences(last_words[name])}".rstrip()
            for name, held in (lost if verdict else vote.minority).items()
        )
        return Conclusion(
            ": ".join(filter(None, parts)),
            lost=tuple(f"{held} ({name})" for name, held in lost.items()),
            ending=f"{first_sentences(outcome.text)} {_count(vote)}".rstrip() if outcome else "",
            dissent=dissent if vote.verdicts else _minority_view(closing),
        )

    def can_auto_accept(self, record: Record) -> bool:
        outcome = record.last("outcome")
        return outcome is None or (outcome.name != "quorum_lost" and _heard_out(record))

    def handoff(self, record: Record) -> list[str]:
        closing = {turn.kind: turn for turn in record.of("outcome", "synthesis")}
        turns = [*closing.values(), *record.of("review-responses")]
        if "synthesis" not in closing:  # the seats' last arguments are all there is to build from
            last_arguments = {turn.name: turn for turn in record.of("argument")}
            turns = [*last_arguments.values(), *turns]
        return as_sections(turns)


PROTOCOL = DebateProtocol()


# Filling the seats, from the flags and the config.


def _chosen_panel(motion: Motion, seating: Seating) -> Panel:
    """Return the saved panel that `--panel` names, or one made of the `--seat` flags."""
    if not motion.panel:
        panel = Panel(tuple(motion.seats))
    elif motion.seats:
        raise UsageError("Give --panel or --seat, not both.")
    elif motion.panel in seating.panels:
        panel = seating.panels[motion.panel]
    else:
        advice = nearest(motion.panel, seating.panels)
        raise UsageError(f"There is no panel '{motion.panel}'. {advice}")
    if not QUORUM <= len(panel.seats) <= MAX_SEATS:
        raise UsageError(
            f"A debate has 2 to {MAX_SEATS} seats. Give each as --seat, or use --panel."
        )
    return panel


def _seat_judge(
    spec: str, debaters: list[Seat], given: list[Seat], motion: Motion, seating: Seating
) -> Seat:
    """Return the seat that sums up: the debater that `spec` names, or a new seat.

    `given` holds the debaters as they were written, before they got their default labels.
    """
    if not motion.synthesis and (motion.judge or motion.independent_judge):
        raise UsageError("With --no-synthesis there is no judge to choose.")
    if not spec and not motion.independent_judge:
        return debaters[0]
    # A debater is named by its label, or by its label and model.
    named = [seat for seat in debaters if seat.name.casefold() == spec.casefold()]
    judge = named[0] if named else seating.seat_for(spec)
    debater = next((s for s in debaters if (s.name, s.model) == (judge.name, judge.model)), None)
    twins = [seat for seat in given if seat.model == judge.model]
    if judge.manual and spec:  # people are told apart by their labels
        twins = [seat for seat in twins if seat.name == judge.name]
    if motion.independent_judge and (debater or twins):
        who = debater.name if debater else judge.model
        raise UsageError(f"The judge, {who}, also debates. Name another with --judge.")
    return debater or seating.named(JUDGE, spec)


# Running the rounds, and saying how they ended.


def _debaters(record: Record) -> list[Seat]:
    """Return the seats that argue."""
    return [seat for seat in record.settings.seats if seat.name != JUDGE]


def _absence(ask: Ask, cause: str) -> Turn:
    """Return the turn that says a seat missed a round. `cause` is an error's text, or `BUDGET`."""
    text = f"No turn in round {ask.number}: {escape.inline(cause)}"
    meta = {"round": ask.number, "cause": BUDGET if cause == BUDGET else "error"}
    return Turn("absent", ask.seat.name, meta=meta, text=text)


def _heard_out(record: Record) -> bool:
    """Return whether two seats spoke, and so did each that was seated to take a side.

    Such a seat cannot be taken to agree because it never spoke.
    """
    spoke = {turn.name for turn in record.of("argument")}
    sided = {s.name for s in _debaters(record) if s.parity or s.stance in ("for", "against")}
    return len(spoke) >= QUORUM and sided <= spoke


def _judge(record: Record) -> Seat:
    """Return the named judge, or if it has dropped out, the first seat that has not."""
    names = list(filter(None, [record.settings.judge, *(s.name for s in _debaters(record))]))
    left = [name for name in names if name not in _dropped_out(record)]
    return seat_named(record, (left or names or [JUDGE])[0])


def _dropped_out(record: Record, by_round: float = math.inf) -> set[str]:
    """Return the seats that failed with an error. They are not asked again."""
    return {t.name for t in record.of("absent") if t.round <= by_round and t.cause != BUDGET}


def _next_round(record: Record) -> Step:
    """Ask the seats that the first unfinished round lacks, or write the outcome."""
    number = 0
    while True:
        number += 1
        this_round = [turn for turn in record.of("argument", "absent") if turn.round == number]
        done = _dropped_out(record, number) | {turn.name for turn in this_round}
        if owing := [seat for seat in _debaters(record) if seat.name not in done]:
            shown = tuple(turn for turn in record.turns if turn not in this_round)
            asks = tuple(Ask("argument", "argument", seat, shown, number) for seat in owing)
            return Wave(asks, on_absence=_absence)
        if name := _outcome_name(record, number, this_round):
            return _outcome_turn(record, name, number)


def _outcome_name(record: Record, number: int, this_round: list[Turn]) -> str | None:
    """Return why the debate ends with this finished round, or None if it goes on."""
    settings = record.settings
    if len(_debaters(record)) - len(_dropped_out(record, number)) < QUORUM:
        return "quorum_lost"
    if any(turn.cause == BUDGET for turn in this_round):
        return BUDGET
    if settings.converge:
        if len(Vote(record, number).weights) == 1 and _heard_out(record):
            return "converged"
        recent = range(number - settings.stall_tolerance, number + 1)
        if recent[0] >= 1 and len({frozenset(Vote(record, n).leaders) for n in recent}) == 1:
            return "stalled"
    return "unresolved" if number >= settings.rounds else None


def _outcome_turn(record: Record, name: str, number: int) -> Turn:
    """Return the outcome: why the debate ended in this round, and where each seat stood."""
    vote = Vote(record)
    leading = vote.leaders
    held = " and ".join(map(escape.code, leading))
    if len(leading) > 1:
        held = f"a tie between {held}"
    rounds = plural(number, "round")
    heard = f"{len(vote.verdicts)} of {len(_debaters(record))}"
    summary = {
        "converged": f"The {heard} seats that were heard agree on {held}, after {rounds}.",
        "stalled": f"The lead has not moved in {rounds}. The held verdict is {held}.",
        "unresolved": f"The debate ended after {rounds}, as set.",
        BUDGET: f"The time ran out in round {number}.",
        "quorum_lost": f"Fewer than two seats were left in round {number}. This is no consensus.",
    }[name]
    lines = []
    for verdict, weight in Vote(record, number).weights.items():
        holders = [escape.literal(seat) for seat, own in vote.verdicts.items() if own == verdict]
        lines.append(f"- {escape.code(verdict)}, weight {weight:g}: {', '.join(holders)}")
    for turn in record.of("absent"):
        why = "out of time" if turn.cause == BUDGET else "its error is above"
        lines.append(f"- Absent from round {turn.round}: {escape.literal(turn.name)} ({why})")
    meta = {"verdict": leading[0]} if len(leading) == 1 and name != "quorum_lost" else {}
    return Turn("outcome", name, meta=meta, text=f"{summary}\n\n" + "\n".join(lines))


def _count(vote: Vote) -> str:
    """Say how the vote stood, unless the seats agreed."""
    votes = ", ".join(f"“{held}” {weight:g}" for held, weight in vote.weights.items())
    if len(vote.leaders) > 1:
        return f"The vote is tied: {votes}."
    if len(vote.weights) > 1:
        return f"The vote is {votes}."
    return "" if votes else "No vote was taken."


def _minority_view(closing: Turn) -> tuple[str, ...]:
    """Return what the judge wrote of the minority. With no vote, nothing else names it."""
    page = Page(closing.text if closing.kind == "synthesis" else "")
    for block in page.blocks:
        text = plain_with_code(block.text)
        if label := _MINORITY.match(text):
            view = text[label.end() :] or first_sentences(page.between(block.end, None))
            return (view,) if view else ()
    return ()


def first_sentences(markdown: str) -> str:
    """Return the first paragraph that is more than a label, as plain text."""
    for block in Page(markdown).blocks:
        if block.kind == "paragraph" and _SENTENCE.search(text := plain_with_code(block.text)):
            return text
    return ""
