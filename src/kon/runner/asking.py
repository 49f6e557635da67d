"""Getting one turn from a model: ask, save the reply, validate it, and ask again if it fails."""

import asyncio
import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from kon.errors import ContextOverflow, ModelError
from kon.forms.accept import Reading, accept, as_markdown, extract_json, finished
from kon.forms.base import fault
from kon.protocols.base import Ask
from kon.providers.base import Backend, Message, Reply, Request
from kon.providers.faults import OutputLimit, ToolsRefused, timeout_fault
from kon.providers.http import HttpBackend, parse_json
from kon.record.model import Record, Turn
from kon.runner.cost import Meter, OverBudget, cost_of, price_of
from kon.runner.options import RunOptions
from kon.runner.pool import BackendPool
from kon.runner.prompts import CHARS_PER_TOKEN, Prompts
from kon.runner.tools import MAX_CALLS, tools_for
from kon.storage.debate import DebateStore, now, provenance
from kon.storage.seat_files import ScreenedSources, SeatFiles
from kon.storage.spool import Attempt, SavedReply
from kon.text.strings import MAX_FILE, one_line, plural, size_in_words

REASKS = 2
COMPACT_MAX_TOKENS = 1_600
_TOKENS_PER_ROW = 120  # of a small model's verification
_SQUEEZES = (1, 2, 6)  # how many times smaller each try makes a prompt that does not fit
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?', re.DOTALL)


def spool_key(record: Record, ask: Ask) -> str:
    """Name the reply to an ask in the spool.

    The name is the same before and after a crash, and different once the turn is in the record.
    """
    own_turns = sum(turn.name == ask.seat.name for turn in record.turns)
    plan_version = sum(turn.changes_plan for turn in record.turns)
    facts = (record.settings.created, ask.kind, ask.number, ask.seat.name, own_turns, plan_version)
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def validate_reply(
    text: str, record: Record, ask: Ask, saved: SavedReply, visible: SeatFiles, quick: bool = False
) -> Reading:
    """Validate the last attempt as the next turn of `record`, whose markdown is `text`.

    While a model has re-asks left, a warning is enough to refuse its reply.
    """
    reply = saved.attempts[-1].text
    if saved.by_hand:
        return accept(text, record, ask, reply, saved.marker, visible.sources)
    try:
        if saved.schema and (data := extract_json(reply, saved.schema)) is not None:
            reply = as_markdown(record, ask, finished(data, saved.schema))
    except ValueError as error:
        return Reading(None, (fault(f"The reply is not valid JSON: {error}."),))
    last_chance = len(saved.attempts) > REASKS
    marker = saved.marker | saved.usage()
    sources = ScreenedSources(visible)
    reading = accept(
        text, record, ask, reply, marker, sources, last_chance=last_chance, quick=quick
    )
    if reading.findings and not last_chance:
        return Reading(None, reading.findings)
    return reading


def _scrub_reply(reply: str, scrub: Callable[[str], str]) -> str:
    """Remove credentials. JSON goes string by string, since `\\nsk-…` would hide a key."""

    def scrub_string(string: re.Match[str]) -> str:
        value = parse_json(string[0])
        if value is None or (clean := scrub(value)) == value:
            return string[0]
        return json.dumps(clean)

    reply = _JSON_STRING.sub(scrub_string, reply)
    # In JSON, a second pass could match across two strings, and break them.
    return scrub(reply) if parse_json(reply) is None else reply


@dataclass(frozen=True)
class Asker:
    """Asks models for the turns of one wave, which is a set of turns that are asked at once."""

    debate: DebateStore
    prompts: Prompts
    pool: BackendPool
    meter: Meter
    options: RunOptions

    async def obtain(self, ask: Ask) -> Turn:
        """Return a valid turn, or raise ModelError. A reply in the spool is not paid for again."""
        debate, visible, listener = self.debate, self.prompts.visible, self.options.listener
        marker = provenance(ask.seat.model, visible.commit)
        saved = debate.spool.paid(spool_key(debate.record, ask)) or SavedReply(marker)
        is_new = not saved.attempts  # an older reply is checked in full, in case its write failed
        listener.began(ask)
        try:
            if is_new:
                saved.marker = marker  # the code may have changed since an earlier run failed
                await self._add_attempt(ask, saved, [])
            while True:
                text, record = debate.stored.text, debate.record
                reading = validate_reply(text, record, ask, saved, visible, quick=is_new)
                if reading.turn:
                    return reading.turn
                findings = reading.findings
                if len(saved.attempts) > REASKS:
                    saved.lost += [replace(attempt, text="") for attempt in saved.attempts]
                    saved.attempts = []
                    self._save(ask, saved)
                    errors = " ".join(each.message for each in findings if each.severity == "error")
                    raise ModelError(f"Its reply was refused {REASKS + 1} times. {errors[:600]}")
                listener.line(
                    f"Asking {ask.seat.name} again, for {plural(len(findings), 'fault')}: "
                    f"{findings[0].message}"
                )
                await self._add_attempt(ask, saved, [each.message for each in findings])
        finally:
            listener.ended(ask)

    async def _add_attempt(self, ask: Ask, saved: SavedReply, faults: list[str]) -> None:
        """Get one reply and save it. A prompt that does not fit is tried with less in it."""
        debate, prompts, seat = self.debate, self.prompts, ask.seat
        backend = await self.pool.get(seat)
        correction = []
        if faults:
            reask = prompts.render("reask.j2", findings=faults)
            correction = [
                Message("assistant", (saved.attempts[-1].text,)),
                Message("user", (reask,)),
            ]
        squeezes = list(_SQUEEZES)
        while True:
            traits = await backend.traits()
            prompt = prompts.build(debate.record, ask, traits, squeeze=squeezes[0])
            max_tokens = debate.config.max_output_tokens
            if prompt.compact:
                max_tokens = max(COMPACT_MAX_TOKENS, _TOKENS_PER_ROW * len(ask.commitments))
            request = Request(
                prompt.system,
                [*prompt.messages, *correction],
                prompt.schema,
                tools_for(prompts.visible) if traits.tools and not prompt.compact else (),
                MAX_CALLS,
                max_tokens,
                seat.effort or None,
                prompts.visible,
                resend=debate.record.settings.carry_forward and not correction,
            )
            try:
                attempt = await self._call(backend, ask, saved, request)
                break
            except ToolsRefused:
                continue  # with a prompt that offers no tools, and has more code in their place
            except ContextOverflow:
                del squeezes[0]
                if not squeezes:
                    raise
        # Nothing is awaited from here on, so an interrupt cannot lose what has been paid for.
        author = seat.model
        if traits.model and not seat.model_name:  # the server chose the model
            author += f":{debate.scrub(one_line(traits.model))}"
        saved.marker |= {"by": author, "at": now()}
        saved.schema = prompt.schema or saved.schema  # shown its JSON, it may write more
        saved.attempts.append(attempt)
        self._save(ask, saved)

    def _save(self, ask: Ask, saved: SavedReply) -> None:
        self.debate.spool.save_reply(spool_key(self.debate.record, ask), saved)

    async def _call(
        self, backend: Backend, ask: Ask, saved: SavedReply, request: Request
    ) -> Attempt:
        """Make one call, within its time and --max-cost. Each of its requests is priced apart."""
        name, meter = ask.seat.name, self.meter
        price = price_of(ask.seat.model, self.debate.config)
        seconds = self.options.timeout or self.debate.config.turn_timeout
        lowered = False  # whether the cap has cut the latest request's output limit
        written = 0  # tokens, in the requests before the latest

        async def reserve(tokens_in: int, wanted: int, can_lower: bool) -> tuple[int, bool]:
            nonlocal lowered
            # A wait for the money that other seats hold is not the turn's time.
            clock = asyncio.get_running_loop().time
            remaining = (deadline.when() or 0) - clock()
            deadline.reschedule(None)
            limit, may_read = await meter.hold(name, price, tokens_in, wanted, can_lower)
            deadline.reschedule(clock() + remaining)
            lowered = limit < wanted
            return limit, may_read

        def count(counts: Reply, is_step: bool = False) -> None:
            """Keep the cost of a response that is not the reply.

            Where the server gave no count, the cap takes the worst case and the record a guess.
            """
            nonlocal written
            meter.settle(name, cost_of(counts, price))
            tokens_in = counts.tokens_in or request.most_tokens_in // CHARS_PER_TOKEN
            tokens_out = counts.tokens_out or len(counts.text) // CHARS_PER_TOKEN
            written += tokens_out
            guess = replace(counts, text="", tokens_in=tokens_in, tokens_out=tokens_out)
            saved.lost.append(Attempt(**vars(guess), usd=cost_of(guess, price), is_step=is_step))
            self._save(ask, saved)

        request = replace(
            request,
            reserve=reserve,
            on_output=lambda tokens: self.options.listener.wrote(ask, written + tokens),
            on_step=lambda counts: count(counts, is_step=True),
            on_lost=count,
            # Pauses end well before the timeout, so that an overload is reported as one.
            patience=min(request.patience, seconds * 0.75),
        )
        cost = None  # a request that is abandoned may be billed in full
        try:
            async with asyncio.timeout(seconds) as deadline:
                if not isinstance(backend, HttpBackend):  # which reserves for each of its requests
                    limit, _ = await reserve(request.most_tokens_in, request.max_tokens, True)
                    request = replace(request, max_tokens=limit)
                reply = await backend.ask(request)
            cost = cost_of(reply, price)
        except ModelError as error:
            cost = 0.0  # `count` has heard of whatever was billed
            if lowered and isinstance(error, OutputLimit):
                raise OverBudget(f"{name} needs a longer reply than --max-cost allows.") from None
            raise
        except TimeoutError:
            raise timeout_fault(backend, seconds) from None
        finally:
            meter.settle(name, cost)
        if len(reply.text) > MAX_FILE:
            raise ModelError(f"Its reply is over the limit of {size_in_words(MAX_FILE)}.")
        reply = replace(reply, text=_scrub_reply(reply.text, self.debate.scrub))
        return Attempt(**vars(reply), usd=cost)
