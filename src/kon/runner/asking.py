"""Getting one turn from a model: ask, save the reply, validate it, and ask again if it fails."""

import asyncio
import hashlib
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from kon.errors import ContextOverflow, ModelError
from kon.forms.accept import Reading, accept, as_markdown, extract_json, finished
from kon.forms.base import fault
from kon.protocols.base import Ask
from kon.providers.base import Message, Reply, Request, Traits
from kon.providers.faults import ToolsRefused, timeout_fault
from kon.record.finding import Finding
from kon.record.model import Record, Seat, Turn
from kon.runner.cost import Meter, OverBudget, Price, price_of
from kon.runner.options import RunOptions
from kon.runner.pool import BackendPool
from kon.runner.prompts import CHARS_PER_TOKEN, Prompt, Prompts
from kon.runner.tools import tools_for
from kon.storage.debate import DebateStore, now, provenance
from kon.storage.seat_files import SeatFiles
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
    sources = visible.screened()
    reading = accept(
        text, record, ask, reply, marker, sources, last_chance=last_chance, quick=quick
    )
    if reading.findings and not last_chance:
        return Reading(None, reading.findings)
    return reading


def _scrub_reply(reply: str, scrub: Callable[[str], str]) -> str:
    """Remove credentials. JSON goes string by string, since `\\nsk-…` would hide a key."""

    def scrub_string(string: re.Match[str]) -> str:
        try:
            value = json.loads(string[0], strict=False)
        except ValueError:
            return string[0]
        clean = scrub(value)
        if clean == value:
            return string[0]
        return json.dumps(clean)

    reply = _JSON_STRING.sub(scrub_string, reply)
    try:
        json.loads(reply, strict=False)
    except (ValueError, RecursionError):
        return scrub(reply)
    return reply  # a second pass could match across two strings, and break them


@dataclass(frozen=True)
class Asker:
    """Asks models for the turns of one wave, which is a set of turns that are asked at once."""

    debate: DebateStore
    prompts: Prompts
    pool: BackendPool
    meter: Meter
    options: RunOptions
    width: int  # how many calls share what is left of --max-cost

    async def obtain(self, ask: Ask) -> Turn:
        """Return a valid turn, or raise ModelError. A reply in the spool is not paid for again."""
        debate = self.debate
        visible = self.prompts.visible
        marker = provenance(ask.seat.model, visible.commit)
        saved = debate.spool.paid(spool_key(debate.record, ask)) or SavedReply(marker)
        is_new = not saved.attempts  # an older reply is checked in full, in case its write failed
        if is_new:
            saved.marker = marker  # the code may have changed since an earlier run failed
        self.options.listener.began(ask)
        try:
            if is_new:
                await self._add_attempt(ask, saved, findings=())
            while True:
                text, record = debate.stored.text, debate.record
                reading = validate_reply(text, record, ask, saved, visible, quick=is_new)
                if reading.turn:
                    return reading.turn
                await self._ask_again(ask, saved, reading.findings)
        finally:
            self.options.listener.ended(ask)

    async def _ask_again(self, ask: Ask, saved: SavedReply, findings: Sequence[Finding]) -> None:
        if len(saved.attempts) > REASKS:
            saved.lost += [replace(attempt, text="") for attempt in saved.attempts]
            saved.attempts = []
            self._save(ask, saved)
            errors = " ".join(each.message for each in findings if each.severity == "error")
            raise ModelError(f"Its reply was refused {REASKS + 1} times. {errors[:600]}")
        faults = plural(len(findings), "fault")
        self.options.listener.line(
            f"Asking {ask.seat.name} again, for {faults}: {findings[0].message}"
        )
        await self._add_attempt(ask, saved, findings)

    async def _add_attempt(self, ask: Ask, saved: SavedReply, findings: Sequence[Finding]) -> None:
        """Get one reply and save it. A prompt that does not fit is tried with less in it."""
        backend = await self.pool.get(ask.seat)
        correction = self._correction(saved, findings)
        squeezes = list(_SQUEEZES)
        while True:
            traits = await backend.traits()
            prompt = self.prompts.build(self.debate.record, ask, traits, squeeze=squeezes[0])
            request, reserved = self._request(ask, prompt, correction, traits)
            try:
                reply = await self._call(ask, saved, request, reserved)
            except ToolsRefused:
                continue  # with a prompt that offers no tools, and has more code in their place
            except ContextOverflow:
                del squeezes[0]
                if not squeezes:
                    raise
                continue
            # Nothing is awaited from here on, so an interrupt cannot lose what has been paid for.
            attempt = self._attempt(ask.seat, reply)
            self.meter.settle(reserved, attempt.usd)
            saved.marker |= {"by": self._author(ask.seat, traits), "at": now()}
            saved.schema = prompt.schema or saved.schema  # shown its JSON, it may write more
            saved.attempts.append(attempt)
            self._save(ask, saved)
            return

    def _save(self, ask: Ask, saved: SavedReply) -> None:
        self.debate.spool.save_reply(spool_key(self.debate.record, ask), saved)

    def _correction(self, saved: SavedReply, findings: Sequence[Finding]) -> list[Message]:
        """The messages that show a model its refused reply, and what was wrong with it."""
        if not findings:
            return []
        reask = self.prompts.render("reask.j2", findings=[each.message for each in findings])
        return [Message("assistant", (saved.attempts[-1].text,)), Message("user", (reask,))]

    def _request(
        self, ask: Ask, prompt: Prompt, correction: Sequence[Message], traits: Traits
    ) -> tuple[Request, float]:
        """Build a request that fits within --max-cost. Also return the USD reserved for it."""
        seat = ask.seat
        messages = [*prompt.messages, *correction]
        max_tokens = self.debate.config.max_output_tokens
        if prompt.compact:
            max_tokens = max(COMPACT_MAX_TOKENS, _TOKENS_PER_ROW * len(ask.commitments))
        wants_tools = traits.tools and not prompt.compact
        allowed = self.meter.reserve(
            self._price_under_cap(seat), _tokens_in(messages), max_tokens, wants_tools, self.width
        )
        # The tools are offered even if no call is allowed, since the cache depends on them.
        tools = tools_for(self.prompts.visible) if wants_tools else ()
        request = Request(
            prompt.system,
            messages,
            prompt.schema,
            tools,
            allowed.tool_calls,
            allowed.tokens_out,
            seat.effort or None,
            self.prompts.visible,
            resend=self.debate.record.settings.carry_forward and not correction,
        )
        return request, allowed.usd

    def _price_under_cap(self, seat: Seat) -> Price | None:
        """The seat's price, if the run has a --max-cost. Otherwise none is looked up yet."""
        if self.meter.cap is None:
            return None
        return price_of(seat.model, self.debate.config)

    async def _call(self, ask: Ask, saved: SavedReply, request: Request, reserved: float) -> Reply:
        """Make one call, within its time and within the output that was reserved for it."""
        backend = await self.pool.get(ask.seat)
        config = self.debate.config
        seconds = self.options.timeout or config.turn_timeout
        # Each step of a tool loop may write `max_tokens` anew, so the total is watched here.
        watched = bool(request.tools) and self._price_under_cap(ask.seat) is not None
        overrun = False

        def stop() -> None:
            nonlocal overrun
            if not limit.expired():
                overrun = True
                limit.reschedule(0)

        def on_output(tokens: int) -> None:
            self.options.listener.wrote(ask, tokens)
            if watched and tokens > request.max_tokens:
                stop()

        def on_lost(counts: Reply) -> None:
            if not self._count_lost(ask, saved, request, counts):
                stop()  # before the backend tries again

        # Pauses end well before the timeout, so that an overload is reported as one.
        patience = min(request.patience, seconds * 0.75)
        request = replace(request, on_output=on_output, on_lost=on_lost, patience=patience)
        try:
            async with asyncio.timeout(seconds) as limit:
                reply = await backend.ask(request)
        except ModelError:
            self.meter.settle(reserved, 0.0)  # `on_lost` has counted what it cost
            raise
        except TimeoutError:
            if overrun:
                raise OverBudget(f"Stopped {ask.seat.name} before it passed --max-cost.") from None
            raise timeout_fault(backend, seconds) from None
        if len(reply.text) > MAX_FILE:
            raise ModelError(f"Its reply is over the limit of {size_in_words(MAX_FILE)}.")
        return reply

    def _count_lost(self, ask: Ask, saved: SavedReply, request: Request, counts: Reply) -> bool:
        """Keep the cost of a failed response. False if another try could pass --max-cost."""
        tokens_in = counts.tokens_in or _tokens_in(request.messages)
        counts = replace(counts, text="", tokens_in=tokens_in, tokens_out=counts.tokens_out or 0)
        saved.lost.append(self._attempt(ask.seat, counts))
        self._save(ask, saved)
        return self.meter.spend(saved.lost[-1].usd)

    def _attempt(self, seat: Seat, reply: Reply) -> Attempt:
        """A reply as it is saved: without credentials, and with its cost."""
        price = price_of(seat.model, self.debate.config)
        return Attempt(
            _scrub_reply(reply.text, self.debate.scrub),
            reply.tokens_in,
            reply.tokens_out,
            reply.cache_read,
            reply.cache_write,
            usd=price.of(reply) if price else None,
        )

    def _author(self, seat: Seat, traits: Traits) -> str:
        """The model's full name. Where the seat names only a provider, the server gives it."""
        if traits.model and not seat.model_name:
            return f"{seat.model}:{self.debate.scrub(one_line(traits.model))}"
        return seat.model


def _tokens_in(messages: Sequence[Message]) -> int:
    """An estimate, for where the server has not counted."""
    return sum(len(message.text) for message in messages) // CHARS_PER_TOKEN
