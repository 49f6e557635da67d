"""Asking the models of one wave at the same time, and dealing with those that fail or run late."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from kon.errors import ModelError
from kon.protocols.steps import BUDGET, Ask, Wave
from kon.providers.faults import Unavailable
from kon.record.turn import Turn
from kon.runner.asking import Asker, spool_key
from kon.runner.cost import Meter, require_price
from kon.runner.options import RunOptions
from kon.runner.pool import BackendPool, access_for, effective_seat, require_usable
from kon.runner.prompts import Prompts
from kon.storage.debate import DebateStore, marked
from kon.storage.sources import GitSources

TurnsBySeat = dict[str, Turn]


def prompts_for(debate: DebateStore, sources: GitSources, commit: str) -> Prompts:
    """The builder of this debate's prompts, which quote the code as it is at `commit`."""
    return Prompts(debate.repo, debate.visible(sources, commit), debate.record)


@dataclass
class _WaveResult:
    """What came back from the models, by seat name. A seat that ran out of time is in neither."""

    turns: TurnsBySeat = field(default_factory=dict)
    errors: dict[str, ModelError] = field(default_factory=dict)


class WaveCaller:
    """Makes one run's calls. Its backends, its spending and its deadline last from wave to wave."""

    def __init__(self, debate: DebateStore, options: RunOptions, sources: GitSources) -> None:
        self._debate = debate
        self._options = options
        self._sources = sources
        self._pool = BackendPool(access_for(debate.config, options.listener.line))
        self._meter = options.meter or Meter(options.max_cost)
        self._prompts: Prompts | None = None
        self._deadline: float | None = None

    async def close(self) -> None:
        """Stop the backends. A later call starts them again."""
        await self._pool.close()

    async def call(self, wave: Wave, owed: Sequence[Ask], saved: TurnsBySeat) -> TurnsBySeat | None:
        """Ask for the `owed` turns, and return them with those that were `saved` before.

        Where the wave allows it, a seat that fails or runs out of time gets a turn that records its
        absence, unless its server may come back: that raises, and leaves the wave for `kon resume`.
        So does None, which means that the time ran out.
        """
        asker = await self._prepare(owed)
        answers = await _gather(asker, owed, self._seconds_left(wave))
        turns = saved | answers.turns
        anyone_spoke = bool(turns or self._debate.record.turns)
        if answers.errors and not (wave.on_absence and anyone_spoke):
            raise ModelError(_failures(owed, answers.errors))
        may_pass = any(isinstance(error, Unavailable) for error in answers.errors.values())
        if may_pass and not self._options.skip_unavailable:
            skip = f"{self._debate.resume_command} --skip-unavailable"
            advice = f"If a server stays down, `{skip}` records its seats as absent."
            raise ModelError(f"{_failures(owed, answers.errors)}\n{advice}")
        out_of_time = len(answers.turns) + len(answers.errors) < len(owed)
        if out_of_time and self._on_budget == "resume":
            self._options.listener.line("The time budget is spent. The replies that came are kept.")
            return None
        if wave.on_absence is None:
            return turns
        for ask in wave.asks:
            name = ask.seat.name
            if name in answers.errors:
                cause = self._debate.scrub(str(answers.errors[name]))
                turns[name] = self._marked(ask, wave.on_absence(ask, cause))
            elif out_of_time and name not in turns:
                turns[name] = self._marked(ask, wave.on_absence(ask, BUDGET))
        return turns

    def _marked(self, ask: Ask, absence: Turn) -> Turn:
        """An absence with its marker, which holds the cost of the seat's calls if it had any."""
        if paid := self._debate.spool.paid(spool_key(self._debate.record, ask)):
            meta = {**absence.meta, **paid.usage(), "id": paid.turn_id}
            absence = replace(absence, meta=meta)
        return marked(absence, "kon")

    @property
    def _time_budget(self) -> float:
        return self._options.time_budget or self._debate.record.settings.time_budget

    @property
    def _on_budget(self) -> str:
        return self._options.on_budget or self._debate.record.settings.on_budget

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
        seats = [seat for seat in seats if not (seat.manual or self._pool.has(seat))]
        for seat in seats:
            require_usable(debate, seat)
            if self._options.max_cost is not None:
                require_price(seat.model, debate.config)
        for seat in seats:
            self._pool.warm(seat)
        debate.spool.reserve_space()
        commit = debate.repo.last_code_commit()
        if self._prompts is None or self._prompts.visible.commit != commit:
            self._prompts = await asyncio.to_thread(prompts_for, debate, self._sources, commit)
        if self._time_budget:
            # Loading a model is not the debate's time. A seat that cannot load fails in its turn.
            loading = [self._pool.get(ask.seat) for ask in owed]
            await asyncio.gather(*loading, return_exceptions=True)
        return Asker(debate, self._prompts, self._pool, self._meter, self._options, len(owed))


async def _gather(asker: Asker, asks: Sequence[Ask], seconds: float | None) -> _WaveResult:
    """Ask every seat at once, and cancel those that have not answered in time."""
    answers = _WaveResult()
    if seconds is not None and seconds <= 0:
        return answers
    tasks = [asyncio.create_task(asker.obtain(ask)) for ask in asks]
    try:
        await asyncio.wait(tasks, timeout=seconds)
    finally:
        for task in tasks:
            task.cancel()
        results = await asyncio.gather(*tasks, return_exceptions=True)
    for ask, result in zip(asks, results, strict=True):
        if isinstance(result, Turn):
            answers.turns[ask.seat.name] = result
        elif isinstance(result, ModelError):
            answers.errors[ask.seat.name] = result
        elif not isinstance(result, asyncio.CancelledError):
            raise result
    return answers


def _failures(asks: Sequence[Ask], errors: dict[str, ModelError]) -> str:
    """A line for each seat that failed, which says why."""
    seats = [ask.seat for ask in asks if ask.seat.name in errors]
    lines = [f"{seat.name} ({seat.model}) failed. {errors[seat.name]}" for seat in seats]
    return "\n".join(lines)
