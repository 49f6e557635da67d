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


def run(debate: DebateStore, options: RunOptions, sources: GitSources) -> None:
    """Go on until the debate is over or waits for a person. The caller holds the debate's lock."""
    how_to_resume = f"`{debate.resume_command}` goes on from here."
    debate.spool.drop_error()
    try:
        asyncio.run(_Loop(debate, options, sources).run())
    except (KeyboardInterrupt, asyncio.CancelledError):
        raise KeyboardInterrupt(how_to_resume) from None
    except BrokenPipeError:
        raise
    except (OSError, KonError) as cause:
        error = cause if isinstance(cause, KonError) else GitError(f"{cause.strerror or cause}.")
        message = debate.scrub(str(error))
        may_pass = error.exit_code == KonError.exit_code  # neither a refusal nor wrong use
        if may_pass and not error.suggests_resume:
            message += f"\nNothing is lost: {how_to_resume}"
        error.args = (message,)
        with contextlib.suppress(KonError):
            debate.spool.save_error(message)  # for `kon status`
        raise error from None


class _Loop:
    """One run of one debate. Its backends, its spending and its deadline last from wave to wave.

    Each step writes one commit, and returns whether to go on.
    """

    prompts: Prompts | None = None
    deadline: float | None = None

    def __init__(self, debate: DebateStore, options: RunOptions, sources: GitSources) -> None:
        self.debate = debate
        self.options = options
        self.sources = sources
        self.say = options.listener.line
        self.pool = BackendPool(replace(debate.config, notify=self.say))
        self.meter = options.meter or Meter(options.max_cost)
        settings = debate.record.settings
        self.time_budget = options.time_budget or settings.time_budget
        self.on_budget = options.on_budget or settings.on_budget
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
            await self.pool.close()  # a later call starts the backends again

    async def _take_step(self) -> bool:
        step = protocols.step(self.debate.record)
        if isinstance(step, Turn):
            self._write(step, "kon")
            return True
        if isinstance(step, Wave):
            return await self._take_wave(step)
        return self._write_direction() or self._accept_if_yolo()

    async def _take_wave(self, wave: Wave) -> bool:
        """Write the wave's turns that are in the spool or that models can give."""
        asks = [replace(ask, seat=effective_seat(self.debate, ask.seat)) for ask in wave.asks]
        turns = {ask.seat.name: turn for ask in asks if (turn := self._saved_turn(ask))}
        owed = [ask for ask in asks if ask.seat.name not in turns and not ask.seat.manual]
        if turns and not owed:
            return self._write_wave(wave, asks, turns)
        if self._write_direction():
            return True
        if owed and not self.may_call:
            return False
        if owed and await self._call(wave, owed, turns):
            return self._write_wave(wave, asks, turns)
        self.debate.publish()  # it waits for a person, or for `kon resume`
        return False

    async def _call(self, wave: Wave, owed: Sequence[Ask], turns: TurnsBySeat) -> bool:
        """Ask for the `owed` turns, all at once, and add them to `turns`.

        Where the wave allows it, a seat that fails or runs out of time gets a turn that records its
        absence, unless its server may come back: that raises, and leaves the wave for `kon resume`.
        So does False, which means that the time ran out.
        """
        debate = self.debate
        asker = await self._prepare(owed)
        tasks = [asyncio.create_task(asker.obtain(ask)) for ask in owed]
        results = await _within(self._seconds_left(wave), tasks)
        errors, failures, out_of_time = {}, [], False
        for ask, result in zip(owed, results, strict=True):
            name = ask.seat.name
            if isinstance(result, Turn):
                turns[name] = result
            elif isinstance(result, ModelError):
                errors[name] = result
                failures.append(f"{name} ({ask.seat.model}) failed. {result}")
            elif isinstance(result, asyncio.CancelledError):
                out_of_time = True
            else:
                raise result
        failed = "\n".join(failures)
        if errors and not (wave.on_absence and (turns or debate.record.turns)):
            raise ModelError(failed)  # the wave needs every seat, or nobody has spoken yet
        may_pass = any(isinstance(error, Unavailable) for error in errors.values())
        if may_pass and not self.options.skip_unavailable:
            raise ModelError(
                f"{failed}\nIf a server stays down, `{debate.resume_command} "
                "--skip-unavailable` records its seats as absent."
            )
        if out_of_time and self.on_budget == "resume":
            self.say("The time budget is spent. The replies that came are kept.")
            return False
        for ask in wave.asks:
            name = ask.seat.name
            if wave.on_absence and name not in turns and (out_of_time or name in errors):
                absence = wave.on_absence(ask, debate.scrub(str(errors.get(name, BUDGET))))
                # Its marker holds the cost of the seat's calls, if it had any.
                if paid := debate.spool.paid(spool_key(debate.record, ask)):
                    meta = {**absence.meta, **paid.usage(), "id": paid.turn_id}
                    absence = replace(absence, meta=meta)
                turns[name] = marked(absence, "kon")
        return bool(turns)

    def _seconds_left(self, wave: Wave) -> float | None:
        """The time that a wave may take. Only one that can do without a seat has a limit."""
        self.deadline = self.deadline or time.monotonic() + self.time_budget
        if wave.on_absence and self.time_budget and self.on_budget != "continue":
            return self.deadline - time.monotonic()
        return None

    async def _prepare(self, owed: Sequence[Ask]) -> Asker:
        """Refuse what is sure to fail, and start the backends while the excerpts are chosen."""
        debate, pool, record = self.debate, self.pool, self.debate.record
        if record.has_plan:
            debate.require_plan_unedited()
        seats = [ask.seat for ask in owed]
        if not record.turns:  # the first call checks the seats of later waves too
            seats = [effective_seat(debate, seat) for seat in record.settings.seats]
        seats = [seat for seat in seats if not (seat.manual or seat.name in pool.open)]
        for seat in seats:
            require_usable(debate, seat)
            if self.options.max_cost is not None:
                require_price(seat.model, debate.config)
        for seat in seats:
            pool.warm(seat)
        debate.spool.reserve_space()
        commit = debate.repo.last_code_commit()
        if self.prompts is None or self.prompts.visible.commit != commit:
            self.prompts = await asyncio.to_thread(prompts_for, debate, self.sources, commit)
        if self.time_budget:
            # Loading a model is not the debate's time. A seat that cannot load fails in its turn.
            await asyncio.gather(*(pool.get(ask.seat) for ask in owed), return_exceptions=True)
        return Asker(debate, self.prompts, pool, self.meter, self.options)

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

    def _write(self, turn: Turn, by: str) -> None:
        self._announce(self.debate.add(turn, by))

    def _announce(self, turn: Turn, receipt: str = "") -> None:
        record = self.debate.record
        if any(each.id == turn.id for each in record.turns):  # a Verifier may have nothing to add
            self.say(receipt + base.line(record, turn))

    def _write_direction(self) -> bool:
        """Write the oldest direction that `kon steer` has queued. Return False if there is none."""
        for queued in self.debate.spool.directions():
            by = queued.marker["by"]
            self._write(replace(people.direction(by, queued.text), meta=queued.marker), by)
            return True
        return False

    def _interview(self, turn: Turn) -> None:
        """Put a turn's questions to the person at the terminal. The answers are a direction."""
        debate = self.debate
        if self.options.interview is None or self.options.yolo or debate.record.settings.yolo:
            return
        questions = people.questions_in(turn.text)
        if questions and (answers := debate.scrub(self.options.interview(questions))):
            user = debate.repo.user()
            self._write(people.direction(user, answers), user)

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
            self._write(people.approval(record, "", "yolo", {}), "yolo")
            return True
        self.say("--yolo cannot accept this one: it needs a person.")
        return False


async def _within(
    seconds: float | None, tasks: list[asyncio.Task[Turn]]
) -> list[Turn | BaseException]:
    """Return each task's result or error. One that has not ended in time is cancelled."""
    try:
        if seconds is None or seconds > 0:  # or else they are cancelled before they begin
            await asyncio.wait(tasks, timeout=seconds)
    finally:
        for task in tasks:
            task.cancel()
        results = await asyncio.gather(*tasks, return_exceptions=True)
    return results
