"""What all models behind an HTTP API share: the bounded tool loop, retries and fallbacks."""

import asyncio
import json
import random
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from kon.errors import ContextOverflow, ModelError
from kon.providers.base import Access, Lease, Reply, Request, Traits
from kon.providers.credentials import api_key, base_url, scrub
from kon.providers.endpoint import Endpoint, Json, Sdk
from kon.providers.faults import (
    Interrupted,
    Rejected,
    ToolsRefused,
    Transient,
    empty_fault,
    stop_fault,
)
from kon.providers.table import Provider

PAUSES = (1, 2, 4, 8, 15, 30)  # seconds before each retry, give or take a quarter
LONGEST_WAIT = 60  # enough for a per-minute rate limit
UNKNOWN_CONTEXT = 32_000  # until the server's first complaint gives the real size
_CONTEXT_FIELDS = ("n_ctx", "max_model_len", "context_length", "context_window", "max_input_tokens")
_FINISHED = ("end_turn", "stop_sequence", "tool_use", "stop", "eos", "tool_calls", "completed")
_SPENT = "No tool calls are left. Answer now, from what you have read."
_RESULT_FRAME = 100  # the most tokens that a server puts around a tool's result


# A model's use of a tool: an ID, the tool's name, and arguments, which may not be an object.
_Call = tuple[str, str, Any]
# A finished round of a tool loop: the response as it goes back, and each call's ID and result.
_Step = tuple[list[Json], list[tuple[str, str]]]


@dataclass
class Exchange:
    """One HTTP request, and as much of its response as has come."""

    request: Request
    traits: Traits
    earlier: list[_Step]
    tokens_in: int  # the most that it can count
    max_tokens: int = 0
    must_answer: bool = False

    # A backend's `send` fills these in.
    text: str = ""
    counts: Reply = Reply("")  # noqa: RUF009
    stop: str | None = None  # why it ended, in the server's words; None if it was cut
    refusal: str = ""
    said: list[Json] = field(default_factory=list)  # the response, as it goes back
    calls: list[_Call] = field(default_factory=list)
    written: str = ""  # all output so far, reasoning included

    def wrote(self, piece: str) -> None:
        self.written += piece
        self.request.on_output(len(self.written) // 4)


class HttpBackend(ABC):
    """One seat on an HTTP API. A subclass builds the API's requests and reads its responses."""

    sdk: ClassVar[Sdk]
    # Features that a request can do without, each with how a server's complaint names it.
    optional: ClassVar[Mapping[str, str]]
    most_output = 0  # the model's own limit in tokens; 0 allows half of its context

    def __init__(self, provider: Provider, model: str, access: Access) -> None:
        self.provider = provider
        self.model = model
        self.access = access
        self.url = base_url(provider, access)
        name = (provider.name, self.url, api_key(provider, access))
        self.endpoint = Lease(name, lambda: Endpoint(provider, access, self.sdk))
        self.without: set[str] = set()  # the optional features that the server has rejected
        self._traits: Traits | None = None

    @abstractmethod
    async def discover(self) -> Traits:
        """Find out what the model can do."""

    @abstractmethod
    async def send(self, exchange: Exchange) -> None:
        """Make one request, and fill in the response as it comes."""

    @abstractmethod
    def adapt(self, complaint: str) -> bool:
        """Change later requests as a server's complaint says to. False if it says nothing new."""

    async def traits(self) -> Traits:
        if self._traits is None:
            await self.endpoint.get().start()
            found = await self.discover()
            context = self.access.contexts.get(self.model, found.context)
            self._traits = replace(found, context=context, model=self.model)
        return self._traits

    async def close(self) -> None:
        await self.endpoint.release()

    async def ask(self, request: Request) -> Reply:
        """Ask, run the tools that the model calls, and ask again."""
        upcoming = Exchange(request, await self.traits(), [], request.most_tokens_in)
        left = request.max_tool_calls
        while (done := await self._send_with_retries(upcoming)).calls:
            request.on_step(done.counts)
            if upcoming.must_answer:
                raise ModelError(
                    f"{self.model} kept calling tools after its {request.max_tool_calls} calls "
                    "were spent."
                )
            # The first order to answer is in words alone: forbidding tools discards the cache.
            upcoming.must_answer = left <= 0
            # The response goes back as input, hidden thinking and all.
            upcoming.tokens_in = done.counts.tokens_in or done.tokens_in
            upcoming.tokens_in += done.counts.tokens_out or done.max_tokens
            results = []
            for call_id, name, arguments in done.calls:
                left -= 1
                result = await _run(request, name, arguments) if left >= 0 else _SPENT
                if left == 0:
                    result += f"\n\n{_SPENT}"
                results.append((call_id, result))
                upcoming.tokens_in += len(result.encode(errors="replace")) + _RESULT_FRAME
            upcoming.earlier.append((done.said, results))
        return replace(done.counts, text=done.text)

    async def _send_with_retries(self, upcoming: Exchange) -> Exchange:
        """Send; again after a passing fault, or without a feature that the server rejects."""
        pauses: list[float] = []
        while True:
            try:
                return await self._send_once(replace(upcoming, said=[], calls=[]))
            except ContextOverflow as fault:
                if fault.limit:
                    self._traits = replace(upcoming.traits, context=fault.limit)
                raise
            except Rejected as fault:
                if not self.adapt(fault.detail):
                    self._drop_feature(fault, upcoming)
            except Transient as fault:
                if len(pauses) >= fault.retries or (fault.wait or 0) > LONGEST_WAIT:
                    raise
                # Jitter keeps a wave's seats from coming back together.
                usual = 0 if fault.wait == 0 else PAUSES[len(pauses)] * random.uniform(0.75, 1.25)
                pauses.append(max(fault.wait or 0, usual))
                if sum(pauses) > upcoming.request.patience:
                    raise
                self.access.notify(f"{fault} Trying again in {pauses[-1]:.0f} s.")
                await asyncio.sleep(pauses[-1])

    def _drop_feature(self, fault: Rejected, exchange: Exchange) -> None:
        """Do without the feature that a rejection names. Raise if it names none."""
        for feature, words in self.optional.items():
            if feature not in self.without and re.search(words, fault.detail, re.IGNORECASE):
                self.without.add(feature)
                self.access.notify(f"{self.model} does not take {feature}; going on without.")
                if feature == "tools" and exchange.request.tools:
                    self._traits = replace(exchange.traits, tools=False)
                    raise ToolsRefused(str(fault))
                return
        raise fault

    async def _send_once(self, exchange: Exchange) -> Exchange:
        """Make one request that fits the budget. If it fails, report what it may have cost."""
        request, context = exchange.request, exchange.traits.context
        limit = min(request.max_tokens, self.most_output or context // 2)
        obeys_limit = "an output limit" not in self.without
        if not obeys_limit:
            limit = max(request.max_tokens, context)
        exchange.max_tokens, may_read = await request.reserve(
            exchange.tokens_in, limit, obeys_limit
        )
        exchange.must_answer |= not may_read
        try:
            try:
                await self.send(exchange)
            except Exception as error:
                # The original is dropped, since it holds the request and what the server echoed.
                raise self.endpoint.get().explain(error, self.model) from None
            if exchange.stop not in _FINISHED:
                raise stop_fault(exchange.stop, self.model, scrub(exchange.refusal, self.access))
            if not exchange.calls and not exchange.text.strip():
                raise empty_fault(self.model)
        except BaseException as error:
            counts = replace(exchange.counts, text=exchange.written)
            if not exchange.stop:  # a count before the end leaves out what was still to come
                counts = replace(counts, tokens_out=None)
            if exchange.stop or counts != Reply("") or isinstance(error, Interrupted):
                request.on_lost(counts)
            raise
        return exchange


async def _run(request: Request, name: str, arguments: Any) -> str:
    """Run one tool call. A call that makes no sense is answered with the reason."""
    if not isinstance(arguments, dict):
        return "The arguments must be a JSON object."
    for tool in request.tools:
        if tool.name == name:
            return await asyncio.to_thread(tool.run, arguments) or "(nothing)"
    return f"There is no tool named {name}."


def find_listed(listing: Json, model: str) -> Json:
    """A model's entry in a server's list of models. A server of one model answers to any name."""
    match listing.get("data"):
        case [dict(only)]:
            return only
        case list(entries):
            for entry in entries:
                if isinstance(entry, dict) and model in ("", entry.get("id")):
                    return entry
    return {}


def listed_context(entry: Json, usual: int = UNKNOWN_CONTEXT) -> int:
    """The context size in such an entry. Each kind of server has its own name for the field."""
    if isinstance(entry.get("meta"), dict):
        entry = entry | entry["meta"]
    sizes = map(entry.get, _CONTEXT_FIELDS)
    return next((size for size in sizes if isinstance(size, int) and size > 0), usual)


def parse_json(text: str) -> Any:
    """What a model wrote as JSON; None if it is not JSON."""
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None


def without_reasoning(text: str) -> str:
    """Drop the reasoning that some servers leave at the start of a reply.

    A chat template may write `<think>` into the prompt, so that the reply holds only the end tag.
    A tag in code or in a JSON reply is being quoted, and stays.
    """
    before, tag, after = text.partition("</think>")
    if text.lstrip().startswith("<think>"):
        return after.lstrip()
    in_fence = before.count("```") % 2
    in_span = before.rpartition("\n")[2].count("`") % 2
    if not tag or "<think>" in before or in_fence or in_span or parse_json(text):
        return text
    return after.lstrip()
