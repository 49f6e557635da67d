"""What all models behind an HTTP API share: the client, the tool loop, retries and fallbacks.

The two SDKs share their shape, so one class serves both.
"""

import asyncio
import importlib
import json
import os
import random
import re
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Hashable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, NamedTuple

from kon.errors import ContextOverflow, ModelError
from kon.providers.base import Access, Json, Lease, Reply, Request, Traits
from kon.providers.credentials import api_key, base_url, key_name, login, scrub
from kon.providers.faults import (
    Interrupted,
    Rejected,
    ToolsRefused,
    Transient,
    Unavailable,
    empty_fault,
    status_fault,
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
_CONNECT_SECONDS = 10
_PROBE_SECONDS = 5
# How long a host that sends pings may be silent. At any other, a long thought is silence too, so
# only the turn's timeout ends the wait.
_IDLE_SECONDS = {"api.anthropic.com": 120}
_CACHE_LIFETIME = 300  # seconds for which an entry in the prompt cache outlasts its last use
_CACHE_WAIT = 20  # seconds for the cache; one slow request must not hold up its whole wave


class Sdk(NamedTuple):
    """Which client of which SDK a backend uses."""

    module: str
    client_class: str
    key_argument: str = "api_key"


class Endpoint:
    """The SDK's client for one server and one key."""

    def __init__(self, provider: Provider, access: Access, sdk: Sdk) -> None:
        self._provider, self._access, self._names = provider, access, sdk
        self._starting = asyncio.Lock()
        self.client: Any = None
        self.fault = partial(status_fault, provider, access)
        # For each opening of a prompt: whether the server has cached it, and when it was last used.
        self._openings: dict[Hashable, tuple[asyncio.Event, float]] = {}

    async def start(self) -> None:
        """Import the SDK and make the client, once."""
        async with self._starting:
            if self.client is None:
                # The import takes a second or two, in which other seats can be starting.
                await asyncio.to_thread(self._load)

    def _load(self) -> None:
        provider, access, names = self._provider, self._access, self._names
        sdk = self._sdk = importlib.import_module(names.module)
        key = api_key(provider, access)
        if not (key.isascii() and key.isprintable()):
            raise ModelError(f"{key_name(provider, access)} holds a character that no key has.")
        # None lets the SDK use its own login. With no login, it would send its own vendor's key.
        no_key = None if login(provider, access) else "none"
        options = {names.key_argument: key or no_key, "base_url": _url(provider, access)}
        try:
            # The SDKs' own retries would sleep through a Retry-After of any length.
            self.client = getattr(sdk, names.client_class)(**options, max_retries=0)
        except Exception as error:
            reason = scrub(str(error), access)
            raise ModelError(f"The {provider.name} client could not start: {reason}") from None
        idle = _IDLE_SECONDS.get(self.client.base_url.host)
        self.client.timeout = sdk.Timeout(idle, connect=_CONNECT_SECONDS)
        if provider.name != names.module:
            # An SDK reads its own vendor's account and extra headers, which may hold a key, from
            # the environment. No argument turns that off, and no other vendor may get them.
            self.client._custom_headers = {}
            self.client.organization = self.client.project = None

    @property
    def address(self) -> str:
        """The server's URL, safe to show."""
        return scrub(str(self.client.base_url).rstrip("/"), self._access)

    async def probe(self, path: str) -> Json:
        """A JSON document that only some servers offer; empty if this one does not."""
        with suppress(self._sdk.APIError, ValueError):
            found = await self.client.get(path, cast_to=object, options={"timeout": _PROBE_SECONDS})
            if isinstance(found, dict):
                return found
        return {}

    @asynccontextmanager
    async def turn_at_cache(self, opening: Hashable) -> AsyncIterator[asyncio.Event]:
        """Wait for any request that is caching this opening. Set the result as a reply begins.

        Claude's cache can be read only once the response that writes it has begun. Requests that
        leave together would each pay to write it.
        """
        now = time.monotonic()
        cached, used_at = self._openings.get(opening, (None, now))
        if cached and now - used_at <= _CACHE_LIFETIME:
            self._openings[opening] = cached, now
            with suppress(TimeoutError):
                await asyncio.wait_for(cached.wait(), _CACHE_WAIT)
        else:
            cached = asyncio.Event()
            self._openings[opening] = cached, now
        try:
            yield cached
        finally:
            if not cached.is_set():  # it failed, so the next request is the first again
                self._openings.pop(opening, None)
                cached.set()

    def explain(self, error: Any, model: str) -> ModelError:
        """Turn an exception from the SDK into one of ours, with no key in it."""
        import httpx2

        if isinstance(error, ModelError):
            return error
        sdk = self._sdk
        cause = error.__cause__ if isinstance(error, sdk.APIConnectionError) else error
        if isinstance(cause, httpx2.ReadTimeout | httpx2.WriteTimeout):
            idle = self.client.timeout.read
            return Interrupted(
                f"The reply from {model} stalled: nothing came for {idle} s.", retries=0
            )
        if isinstance(cause, httpx2.RemoteProtocolError | httpx2.ReadError):
            return stop_fault(None, model)
        if isinstance(error, sdk.APIConnectionError | httpx2.TransportError):
            return Unavailable(
                f"Could not connect to {self.address}: {scrub(_root(error), self._access)}."
            )
        if isinstance(error, sdk.APIStatusError):
            asked = error.response.headers.get("retry-after", "")
            wait = float(asked) if re.fullmatch(r"\d+(\.\d+)?", asked) else None
            return self.fault(error.status_code, error.body, model, wait)
        if isinstance(error, sdk.APIError):  # inside a stream
            return self.fault(200, error.body, model)
        # A model's broken JSON is a ValueError, and it may do better at another try.
        kind = Transient if isinstance(error, ValueError) else ModelError
        reason = scrub(f"{type(error).__name__}: {error}", self._access)
        return kind(f"The exchange with {self.address} broke down ({reason:.300}).")

    async def close(self) -> None:
        if self.client is not None:
            await self.client.close()


def _url(provider: Provider, access: Access) -> str | None:
    """The address to give the client. None lets it work out its vendor's own."""
    url = base_url(provider, access)
    if url and not url.startswith(("http://", "https://")):
        raise ModelError(f"The base URL for {provider.name} must start with http:// or https://.")
    if access.apis.get(provider.name) == "anthropic":
        url = url.rstrip("/").removesuffix("/v1")  # each request's path begins with it
    # Anthropic's SDK may have a server in a profile, but takes an empty variable for one too.
    if not url and provider.name == "anthropic" and provider.url_variable not in os.environ:
        return None
    return url or provider.default_url or None


def _root(error: BaseException) -> str:
    """The innermost cause, which is the one that says "refused" or "certificate"."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    if isinstance(error, ConnectionRefusedError):
        return "connection refused"
    return str(error).rstrip(".") or "timed out"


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
                if left < 0:
                    result = _SPENT
                elif not isinstance(arguments, dict):
                    result = "The arguments must be a JSON object."
                elif tool := next((each for each in request.tools if each.name == name), None):
                    result = await asyncio.to_thread(tool.run, arguments) or "(nothing)"
                else:
                    result = f"There is no tool named {name}."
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
                if self.adapt(fault.detail):
                    continue
                for feature, words in self.optional.items():
                    if feature not in self.without and re.search(words, fault.detail, re.I):
                        break
                else:
                    raise
                self.without.add(feature)
                self.access.notify(f"{self.model} does not take {feature}; going on without.")
                if feature == "tools" and upcoming.request.tools:
                    self._traits = replace(upcoming.traits, tools=False)
                    raise ToolsRefused(str(fault)) from None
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
