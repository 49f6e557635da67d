"""The decide protocol: each option has an advocate, and an Architect rules on their papers.

No advocate sees another's paper. With `--both-orders` a second Architect reads them in reverse.
Its forms are in `forms/options.py`.
"""

import hashlib
from dataclasses import replace

from kon.errors import UsageError
from kon.protocols.base import (
    Ask,
    Conclusion,
    Motion,
    Protocol,
    Schedule,
    Step,
    Wave,
    answers,
    blind,
)
from kon.protocols.seats import Seating, distinct_lines, seat_named
from kon.record.decisions import OpenQuestion
from kon.record.model import Record, Seat, Settings, Turn
from kon.record.ruling import Ruling, read_ruling, write_ruling
from kon.text import escape
from kon.text.markdown import plain, plain_with_code

ADVOCATES = ("Advocate", "Counter-Advocate", "Third Advocate", "Fourth Advocate")
ARCHITECT = "Architect"
SECOND_ARCHITECT = "Second Architect"
TOPICS = ("a concrete example", "the cost of migrating")  # what a paper covers, by default
SPLIT = "The Architects disagreed. Which option is it to be?"
_DISAGREED = "The Architects read the papers in opposite orders, and disagreed."
_YOU_CHOOSE = "The Architects read the papers in opposite orders and disagreed, so you choose."


class DecideProtocol(Protocol):
    """Position papers, then a ruling. Where two rulings differ, a person chooses."""

    fields = ("options", "require", "words", "judge", "both_orders")
    judges = (ARCHITECT, SECOND_ARCHITECT)

    def settings(self, motion: Motion, seating: Seating) -> Settings:
        options = distinct_lines(motion.options, "options are")
        if not 2 <= len(options) <= len(ADVOCATES):
            raise UsageError(
                "`kon decide` takes two to four options, as --option A --option B. "
                "To design something with no options yet, use `kon triad`."
            )
        if motion.words < 1:
            raise UsageError("--words must be above 0.")
        topics = distinct_lines(motion.require, "topics are") or TOPICS
        seats = [
            replace(seating.named(name), option=option)
            for name, option in zip(ADVOCATES, options, strict=False)
        ]
        seats.append(seating.named(ARCHITECT, motion.judge))
        if motion.both_orders:
            seats.append(seating.named(SECOND_ARCHITECT, motion.judge))
        return Settings(
            "",
            motion.protocol,
            seats=tuple(seats),
            options=options,
            require=topics,
            words=motion.words,
        )

    def step(self, record: Record) -> Step:
        if papers := blind(record, "position", _advocates(record)):
            return papers
        # A person's direction calls for new rulings, and for a new outcome if they differ.
        fresh = record.since("direction")
        ruled = {turn.name for turn in fresh if turn.kind == "ruling"}
        if owing := [seat for seat in _architects(record) if seat.name not in ruled]:
            return Wave(tuple(Ask("ruling", "ruling", s, _shown_to(record, s)) for s in owing))
        if all(turn.kind != "outcome" for turn in fresh) and _is_split(record):
            lines = [f"- {name} ruled for {it.option}." for name, it in _rulings(record).items()]
            return Turn("outcome", "split", text="\n".join([_YOU_CHOOSE, "", *lines]))
        return answers(record, seat_named(record, ARCHITECT))

    def schedule(self, record: Record) -> Schedule:
        papers = [("position", seat) for seat in _advocates(record)]
        return [papers, [("ruling", seat) for seat in _architects(record)]]

    def questions(self, record: Record) -> list[OpenQuestion]:
        if not _is_split(record):
            return []
        options = record.settings.options or dict.fromkeys(
            r.option for r in _rulings(record).values()
        )
        return [OpenQuestion("", SPLIT, tuple(map(escape.literal, options)))]

    def conclusion(self, record: Record) -> Conclusion:
        ruling = _effective_ruling(record)
        option = plain_with_code(ruling.option)
        dissent = tuple(
            plain_with_code(f"{name} ruled for “{other.option}”. {other.decision}")
            for name, other in _rulings(record).items()
            if plain_with_code(other.option) != option
        )
        return Conclusion(
            decision=": ".join(filter(None, [option, plain_with_code(ruling.decision)])),
            reasons=tuple(map(plain_with_code, ruling.reasons)),
            lost=tuple(other for other in record.settings.options if option and other != option),
            risks=tuple(map(plain_with_code, ruling.risks)),
            ending=_DISAGREED if _is_split(record) else "",
            dissent=dissent,
        )

    def handoff(self, record: Record) -> list[str]:
        return ["## The ruling", write_ruling(_effective_ruling(record))]


PROTOCOL = DecideProtocol()


def _effective_ruling(record: Record) -> Ruling:
    """Return the ruling that holds. If the Architects disagreed, it is the one a person chose."""
    rulings = _rulings(record).values()
    if not _is_split(record):
        return next(iter(rulings), Ruling("", ""))
    choice = record.choices().get(SPLIT)
    if not choice:
        return Ruling("", "The Architects disagreed, and nobody has chosen yet.")
    for ruling in rulings:
        if plain(ruling.option) == plain(choice):
            return ruling
    return Ruling(choice, "The approver chose this over both rulings.")


def _advocates(record: Record) -> list[Seat]:
    return [seat for seat in record.settings.seats if seat.option]


def _architects(record: Record) -> list[Seat]:
    return list(filter(None, [seat_named(record, ARCHITECT), record.seat(SECOND_ARCHITECT)]))


def _shown_to(record: Record, architect: Seat) -> tuple[Turn, ...]:
    """Return what an Architect reads: the papers first, and never the other's ruling."""
    # Judges favour a paper by its place, so the order is drawn from the record's ID.
    shown = sorted(
        record.of("position"),
        key=lambda turn: hashlib.sha256(f"{record.id} {turn.name}".encode()).digest(),
        reverse=architect.name != ARCHITECT,
    )
    for turn in record.turns:
        anothers_ruling = turn.kind == "ruling" and turn.name != architect.name
        if turn.kind not in ("position", "outcome") and not anothers_ruling:
            shown.append(turn)
    return tuple(shown)


def _rulings(record: Record) -> dict[str, Ruling]:
    """Return each Architect's latest ruling. An answer to a reviewer may end with a new one."""
    found = {}
    for turn in record.of("ruling", "review-responses"):
        if turn.kind == "ruling":
            found[turn.name] = read_ruling(turn.text)
        elif (restated := read_ruling(turn.closing)).option:
            found[turn.name] = restated
    return found


def _is_split(record: Record) -> bool:
    return len({ruling.option for ruling in _rulings(record).values()}) > 1
