"""The loop that every protocol runs on: read the record, ask, validate, append, commit.

The protocol says what comes next. That is a turn that kon writes itself, a wave (turns that seats
take at the same time, blind to each other), or nothing.
"""

import asyncio
import contextlib
import time
from collections.abc import Sequence
from dataclasses import replace

from kon import protocols
from kon.errors import GitError, KonError, ModelError, Refused
from kon.protocols import base, people
from kon.protocols.base import BUDGET, Ask, Wave
from kon.providers.faults import Unavailable
from kon.record.model import Turn
from kon.record.reader import parse
from kon.record.writer import append
from kon.runner.asking import Asker, spool_key, validate_reply
from kon.runner.cost import Meter, require_price
from kon.runner.options import RunOptions
from kon.runner.pool import BackendPool, effective_seat, require_usable
from kon.runner.prompts import Prompts
from kon.storage.debate import DebateStore, marked
from kon.storage.sources import GitSources
from kon.storage.spool import SavedReply

TurnsBySeat = dict[str, Turn]


def prompts_for(debate: DebateStore, sources: GitSources, commit: str) -> Prompts:
    """The builder of this debate's prompts, which quote the code as it is at `commit`."""
    return Prompts(debate.repo, debate.visible(sources, commit), debate.record)


class WaveCaller:
    """Makes one run's calls. Its backends, its spending and its deadline last from wave to wave."""

    def __init__(self, debate: DebateStore, options: RunOptions, sources: GitSources) -> None:
        self._debate = debate
        self._options = options
        self._sources = sources
        self.pool = BackendPool(replace(debate.config, notify=options.listener.line))
        self._meter = options.meter or Meter(options.max_cost)
        self._prompts: Prompts | None = None
        self._deadline: float | None = None
        settings = debate.record.settings
        self._time_budget = options.time_budget or settings.time_budget
        self._on_budget = options.on_budget or settings.on_budget

    async def call(self, wave: Wave, owed: Sequence[Ask], saved: TurnsBySeat) -> TurnsBySeat | None:
        """Ask for the `owed` turns, and return them with those that were `saved` before.

        Where the wave allows it, a seat that fails or runs out of time gets a turn that records its
        absence, unless its server may come back: that raises, and leaves the wave for `kon resume`.
        So does None, which means that the time ran out.
        """
        asker = await self._prepare(owed)
        turns, errors = await _gather(asker, owed, self._seconds_left(wave))
        out_of_time = len(turns) + len(errors) < len(owed)
        turns |= saved
        failures = "\n".join(
            f"{ask.seat.name} ({ask.seat.model}) failed. {errors[ask.seat.name]}"
            for ask in owed
            if ask.seat.name in errors
        )
        if errors and not (wave.on_absence and (turns or self._debate.record.turns)):
            raise ModelError(failures)  # the wave needs every seat, or nobody has spoken yet
        may_pass = any(isinstance(error, Unavailable) for error in errors.values())
        if may_pass and not self._options.skip_unavailable:
            raise ModelError(
                f"{failures}\nIf a server stays down, `{self._debate.resume_command} "
                "--skip-unavailable` records its seats as absent."
            )
        if out_of_time and self._on_budget == "resume":
            self._options.listener.line("The time budget is spent. The replies that came are kept.")
            return None
        for ask in wave.asks:
            name = ask.seat.name
            if wave.on_absence and name not in turns and (out_of_time or name in errors):
                cause = self._debate.scrub(str(errors.get(name, BUDGET)))
                absence = wave.on_absence(ask, cause)
                # Its marker holds the cost of the seat's calls, if it had any.
                if paid := self._debate.spool.paid(spool_key(self._debate.record, ask)):
                    meta = {**absence.meta, **paid.usage(), "id": paid.turn_id}
                    absence = replace(absence, meta=meta)
                turns[name] = marked(absence, "kon")
        return turns

    def _seconds_left(self, wave: Wave) -> float | None:
        """The time that a wave may take. Only one that can do without a seat has a limit."""
        if self._deadline is None:
            self._deadline = time.monotonic() + self._time_budget
        if wave.on_absence is None or not self._time_budget or self._on_budget == "continue":
            return None
        return self._deadline - time.monotonic()

    async def _prepare(self, owed: Sequence[Ask]) -> Asker:
        """Refuse what is sure to fail, and start the backends while the excerpts are chosen."""
        debate = self._debate
        if debate.record.has_plan:
            debate.require_plan_unedited()
        seats = [ask.seat for ask in owed]
        if not debate.record.turns:  # the first call checks the seats of later waves too
            seats = [effective_seat(debate, seat) for seat in debate.record.settings.seats]
        seats = [seat for seat in seats if not (seat.manual or self.pool.has(seat))]
        for seat in seats:
            require_usable(debate, seat)
            if self._options.max_cost is not None:
                require_price(seat.model, debate.config)
        for seat in seats:
            self.pool.warm(seat)
        debate.spool.reserve_space()
        commit = debate.repo.last_code_commit()
        if self._prompts is None or self._prompts.visible.commit != commit:
            self._prompts = await asyncio.to_thread(prompts_for, debate, self._sources, commit)
        if self._time_budget:
            # Loading a model is not the debate's time. A seat that cannot load fails in its turn.
            loading = [self.pool.get(ask.seat) for ask in owed]
            await asyncio.gather(*loading, return_exceptions=True)
        return Asker(debate, self._prompts, self.pool, self._meter, self._options)


async def _gather(
    asker: Asker, asks: Sequence[Ask], seconds: float | None
) -> tuple[TurnsBySeat, dict[str, ModelError]]:
    """Ask every seat at once. One that has not answered in time has neither a turn nor an error."""
    tasks = [asyncio.create_task(asker.obtain(ask)) for ask in asks]
    try:
        if seconds is None or seconds > 0:  # or else they are cancelled before they begin
            await asyncio.wait(tasks, timeout=seconds)
    finally:
        for task in tasks:
            task.cancel()
        results = await asyncio.gather(*tasks, return_exceptions=True)
    turns, errors = {}, {}
    for ask, result in zip(asks, results, strict=True):
        if isinstance(result, Turn):
            turns[ask.seat.name] = result
        elif isinstance(result, ModelError):
            errors[ask.seat.name] = result
        elif not isinstance(result, asyncio.CancelledError):
            raise result
    return turns, errors


def run(debate: DebateStore, options: RunOptions) -> None:
    """Go on until the debate is over or waits for a person. The caller holds the debate's lock."""
    how_to_resume = f"`{debate.resume_command}` goes on from here."
    debate.spool.drop_error()
    try:
        with GitSources(debate.repo) as sources:
            asyncio.run(_Loop(debate, options, sources).run())
    except (KeyboardInterrupt, asyncio.CancelledError):
        raise KeyboardInterrupt(how_to_resume) from None
    except BrokenPipeError:
        raise
    except OSError as error:
        raise _recorded(debate, GitError(f"{error.strerror or error}."), how_to_resume) from None
    except KonError as error:
        raise _recorded(debate, error, how_to_resume) from None


def _recorded(debate: DebateStore, error: KonError, how_to_resume: str) -> KonError:
    """Make the error's message fit to show, and keep it in the spool for `kon status`."""
    message = debate.scrub(str(error))
    may_pass = error.exit_code == KonError.exit_code  # neither a refusal nor wrong use
    if may_pass and not error.suggests_resume:
        message += f"\nNothing is lost: {how_to_resume}"
    error.args = (message,)
    with contextlib.suppress(KonError):
        debate.spool.save_error(message)
    return error


class _Loop:
    """One run of one debate. Each step writes one commit, and returns whether to go on."""

    def __init__(self, debate: DebateStore, options: RunOptions, sources: GitSources) -> None:
        self.debate = debate
        self.options = options
        self.sources = sources
        self.caller = WaveCaller(debate, options, sources)
        self.may_call = options.calls

    async def run(self) -> None:
        with self.options.interruptible():
            try:
                self.debate.settle()
                await self._take_steps()
                # A direction may have come during the last turn before a pause, or while closing.
                while self.debate.spool.directions():
                    if protocols.waiting(self.debate.record):
                        self.may_call = False  # the run had stopped early, and stays stopped
                    self._write_direction()
                    await self._take_steps()
            except KonError:
                await asyncio.sleep(0.001)  # Ctrl-C also ends git, and is then the cause to report
                raise

    async def _take_steps(self) -> None:
        try:
            while await self._take_step():
                await asyncio.sleep(0)  # lets an interrupt in between two turns
        finally:
            await self.caller.pool.close()  # a later call starts the backends again

    async def _take_step(self) -> bool:
        step = protocols.step(self.debate.record)
        if isinstance(step, Turn):
            self._write(marked(step, "kon"))
            return True
        if isinstance(step, Wave):
            return await self._take_wave(step)
        return self._write_direction() or self._accept_if_yolo()

    async def _take_wave(self, wave: Wave) -> bool:
        """Write the wave's turns that are in the spool or that models can give."""
        asks = [replace(ask, seat=effective_seat(self.debate, ask.seat)) for ask in wave.asks]
        saved = {ask.seat.name: turn for ask in asks if (turn := self._saved_turn(ask))}
        owed = [ask for ask in asks if ask.seat.name not in saved and not ask.seat.manual]
        if saved and not owed:
            return self._write_wave(wave, asks, saved)
        if self._write_direction():
            return True
        if owed and not self.may_call:
            return False
        if owed and (turns := await self.caller.call(wave, owed, saved)):
            return self._write_wave(wave, asks, turns)
        self.debate.publish()  # it waits for a person, or for `kon resume`
        return False

    def _saved_reply(self, ask: Ask) -> SavedReply | None:
        return self.debate.spool.reply(spool_key(self.debate.record, ask))

    def _saved_turn(self, ask: Ask, after: Sequence[Turn] = ()) -> Turn | None:
        """The seat's reply in the spool, if it is valid, read as the turn that follows `after`."""
        debate = self.debate
        reply = self._saved_reply(ask)
        if reply is None:
            return None
        text, record = debate.stored.text, debate.record
        if after:
            text = append(text, after, debate.path)
            record, _ = parse(text, debate.path)
        return validate_reply(text, record, ask, reply, debate.visible(self.sources)).turn

    def _write_wave(self, wave: Wave, asks: Sequence[Ask], turns: TurnsBySeat) -> bool:
        """Commit the turns together, in seat order. Return False if the run pauses here."""
        debate = self.debate
        answered = [ask for ask in asks if ask.seat.name in turns]
        submitted = [reply for reply in map(self._saved_reply, answered) if reply and reply.by_hand]
        edits_taken = any(each.edited_plan == (debate.stored.plan or "") for each in submitted)
        ordered: list[Turn] = []
        try:
            for ask in answered:
                turn = turns[ask.seat.name]
                if ordered and turn.challenges:  # read again, so that its IDs follow the others'
                    turn = self._saved_turn(ask, after=ordered) or turn
                ordered.append(turn)
            debate.write(ordered, edits_taken=edits_taken)
        except Refused:
            # Turns that do not fit together go in one at a time. The next step checks the others
            # against the longer record, and a seat whose reply then fails is asked again.
            first, *others = answered
            if others:
                return self._write_wave(wave, [first], turns)
            if self._saved_reply(first) and not self._saved_turn(first):
                return True
            raise
        by_hand = len(submitted) == len(ordered)
        receipt = "Committed: " if debate.commits else "Written: "
        for turn in ordered:
            self._announce(turn, receipt if by_hand else "")
        if not wave.pause_after:
            return True
        if not by_hand:
            self._interview(ordered[0])
        return not (self.options.pause or debate.record.settings.pause)

    def _write(self, turn: Turn) -> None:
        self.debate.write([turn])
        self._announce(turn)

    def _announce(self, turn: Turn, receipt: str = "") -> None:
        record = self.debate.record
        if any(each.id == turn.id for each in record.turns):  # a Verifier may have nothing to add
            self.options.listener.line(receipt + base.line(record, turn))

    def _write_direction(self) -> bool:
        """Write the oldest direction that `kon steer` has queued. Return False if there is none."""
        queued = self.debate.spool.directions()
        if not queued:
            return False
        oldest = queued[0]
        self._write(replace(people.direction(oldest.by, oldest.text), meta=oldest.marker))
        return True

    def _interview(self, turn: Turn) -> None:
        """Put a turn's questions to the person at the terminal. The answers are a direction."""
        debate = self.debate
        if self.options.interview is None or self.options.yolo or debate.record.settings.yolo:
            return
        questions = people.questions_in(turn.text)
        if questions and (answers := debate.scrub(self.options.interview(questions))):
            user = debate.repo.user()
            self._write(marked(people.direction(user, answers), user))

    def _accept_if_yolo(self) -> bool:
        """Approve a proposed record, if `--yolo` was given and nothing in it needs a person."""
        record = self.debate.record
        # The record's own --yolo is spent once a person has had a say.
        started_yolo = record.settings.yolo and not record.of("decision", "review", "amendment")
        if not (self.options.yolo or started_yolo) or protocols.status(record) != "proposed":
            return False
        if (
            protocols.protocol_of(record).can_auto_accept(record)
            and all(question.answer for question in protocols.decisions(record))
            and all(each.severity != "error" for each in self.debate.stored.check(self.sources))
        ):
            self._write(marked(people.approval(record, "", "yolo", {}), "yolo"))
            return True
        self.options.listener.line("--yolo cannot accept this one: it needs a person.")
        return False
