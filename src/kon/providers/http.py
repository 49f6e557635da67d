"""What all models behind an HTTP API share: the bounded tool loop, retries and fallbacks."""

import asyncio
import json
import random
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from kon.errors import ContextOverflow, ModelError
from kon.providers.base import Access, Lease, Reply, Request, Traits
from kon.providers.credentials import api_key, base_url
from kon.providers.endpoint import Endpoint, Json, Sdk
from kon.providers.faults import Rejected, ToolsRefused, Transient, empty_fault
from kon.providers.table import Provider

PAUSES = (1, 2, 4, 8, 15, 30)  # seconds before each retry, give or take a quarter
LONGEST_WAIT = 60  # enough for a per-minute rate limit
UNKNOWN_CONTEXT = 32_000  # until the server's first complaint gives the real size
_CONTEXT_FIELDS = ("n_ctx", "max_model_len", "context_length", "context_window", "max_input_tokens")
_SPENT = "No tool calls are left. Answer now, from what you have read."


@dataclass(frozen=True)
class ToolCall:
    """A model's use of a tool. `arguments` is whatever it wrote, which may not be an object."""

    id: str
    name: str
    arguments: Any


@dataclass(frozen=True)
class ApiResponse:
    """One response in a tool loop."""

    reply: Reply
    calls: Sequence[ToolCall]
    message: Json  # as it goes back to the server


_Step = tuple[ApiResponse, Sequence[str]]  # a response, and the results of its calls


@dataclass(frozen=True)
class ApiRequest:
    """Everything that one HTTP request is built from."""

    request: Request
    earlier: Sequence[_Step]
    must_answer: bool
    without: frozenset[str]  # the optional features to leave out
    on_output: Callable[[int], None]


class HttpBackend(ABC):
    """One seat on an HTTP API. A subclass builds the API's requests and reads its responses."""

    sdk: ClassVar[Sdk]
    # Features that a request can do without, each with how a server's complaint names it.
    optional: ClassVar[Mapping[str, str]]

    def __init__(self, provider: Provider, model: str, access: Access) -> None:
        self.provider = provider
        self.model = model
        self.access = access
        self.url = base_url(provider, access)
        name = (provider.name, self.url, api_key(provider, access))
        self.endpoint = Lease(name, lambda: Endpoint(provider, access, self.sdk))
        self._traits: Traits | None = None
        self._without: frozenset[str] = frozenset()

    @abstractmethod
    async def discover(self) -> Traits:
        """Find out what the model can do."""

    @abstractmethod
    async def send(self, attempt: ApiRequest, traits: Traits) -> ApiResponse:
        """Make one request. A response that did not end properly raises."""

    async def traits(self) -> Traits:
        if self._traits is None:
            await self.endpoint.get().start()
            found = await self.discover()
            context = self.access.contexts.get(self.model, found.context)
            self._traits = replace(found, context=context, model=self.model)
        return self._traits

    async def ask(self, request: Request) -> Reply:
        traits = await self.traits()
        earlier: list[_Step] = []
        try:
            return await self._run_tool_loop(request, traits, earlier)
        except BaseException as error:
            if earlier:
                request.on_lost(_total([response.reply for response, _ in earlier]))
            if isinstance(error, ContextOverflow):
                self._traits = replace(traits, context=error.limit or traits.context)
            raise

    async def close(self) -> None:
        self._traits = None
        await self.endpoint.release()

    async def _run_tool_loop(self, request: Request, traits: Traits, earlier: list[_Step]) -> Reply:
        """Ask, run the tools that the model calls, and ask again. Each step joins `earlier`."""
        left = request.max_tool_calls

        def on_output(tokens: int) -> None:
            request.on_output(
                tokens + sum(response.reply.tokens_out or 0 for response, _ in earlier)
            )

        # The first order to answer is in words alone, since forbidding tools discards the cache.
        orders = 0
        while orders < 2:
            if left <= 0:
                orders += 1
            must_answer = orders == 2 or not request.max_tool_calls
            attempt = ApiRequest(request, earlier, must_answer, self._without, on_output)
            response = await self._send_with_retries(attempt, traits)
            if not response.calls:
                return _total([*(done.reply for done, _ in earlier), response.reply])
            results = []
            for call in response.calls:
                left -= 1
                if left >= 0:
                    results.append(await _run(call, request))
                else:
                    results.append(_SPENT)
            if left == 0:
                results[-1] += f"\n\n{_SPENT}"
            earlier.append((response, results))
        raise ModelError(
            f"{self.model} kept calling tools after its {request.max_tool_calls} calls were spent."
        )

    async def _send_with_retries(self, attempt: ApiRequest, traits: Traits) -> ApiResponse:
        """Send; again after a passing fault, or without a feature that the server rejects."""
        pauses: list[float] = []
        while True:
            try:
                response = await self.send(attempt, traits)
                if not response.calls and not response.reply.text.strip():
                    attempt.request.on_lost(response.reply)
                    raise empty_fault(self.model)
            except Rejected as fault:
                named = [
                    feature
                    for feature, words in self.optional.items()
                    if feature not in attempt.without and re.search(words, fault.detail, re.I)
                ]
                if not named:
                    raise
                attempt = replace(attempt, without=attempt.without | {named[0]})
                if named[0] == "tools" and traits.tools and attempt.request.tools:
                    self._traits = replace(traits, tools=False)
                    self._go_on_without(attempt.without)
                    raise ToolsRefused(str(fault)) from None
            except Transient as fault:
                if len(pauses) >= fault.retries or (fault.wait or 0) > LONGEST_WAIT:
                    raise
                pauses.append(_pause(len(pauses), fault.wait))
                if sum(pauses) > attempt.request.patience:
                    raise
                if pauses[-1]:
                    self.access.notify(f"{fault} Trying again in {pauses[-1]:.0f} s.")
                await asyncio.sleep(pauses[-1])
            else:
                self._go_on_without(attempt.without)
                return response

    def _go_on_without(self, features: frozenset[str]) -> None:
        """Leave these features out of all later requests, and say so once."""
        for feature in sorted(features - self._without):
            self.access.notify(f"{self.model} does not take {feature}; going on without.")
        self._without = features


def _pause(retries: int, asked: float | None) -> float:
    """The seconds before the next try. Jitter keeps a wave's seats from coming back together."""
    if asked == 0:
        return 0
    return max(asked or 0, PAUSES[retries] * random.uniform(0.75, 1.25))


@contextmanager
def counting_loss(attempt: ApiRequest, counts: Callable[[], Reply]) -> Iterator[None]:
    """Report what a response had cost so far, if the block fails or is cancelled."""
    try:
        yield
    except BaseException:
        paid = counts()
        if paid.tokens_in or paid.tokens_out:
            attempt.request.on_lost(paid)
        raise


async def _run(call: ToolCall, request: Request) -> str:
    """Run one tool call. A call that makes no sense is answered with the reason."""
    tool = next((tool for tool in request.tools if tool.name == call.name), None)
    if tool is None:
        return f"There is no tool named {call.name}."
    if not isinstance(call.arguments, dict):
        return "The arguments must be a JSON object."
    return await asyncio.to_thread(tool.run, call.arguments) or "(nothing)"


def _total(replies: Sequence[Reply]) -> Reply:
    """The last reply, with the counts of them all."""
    return Reply(
        replies[-1].text,
        _sum_reported([reply.tokens_in for reply in replies]),
        _sum_reported([reply.tokens_out for reply in replies]),
        sum(reply.cache_read for reply in replies),
        sum(reply.cache_write for reply in replies),
    )


def _sum_reported(counts: Sequence[int | None]) -> int | None:
    reported = [count for count in counts if count is not None]
    if not reported:
        return None
    return sum(reported)


def find_listed(listing: Json, model: str) -> Json:
    """A model's entry in a server's list of models. A server of one model answers to any name."""
    data = listing.get("data")
    if not isinstance(data, list):
        return {}
    entries = [entry for entry in data if isinstance(entry, dict)]
    for entry in entries:
        if len(entries) == 1 or model in ("", entry.get("id")):
            return entry
    return {}


def listed_context(entry: Json, usual: int = UNKNOWN_CONTEXT) -> int:
    """The context size in such an entry. Each kind of server has its own name for the field."""
    fields = dict(entry)
    if isinstance(entry.get("meta"), dict):
        fields |= entry["meta"]
    for name in _CONTEXT_FIELDS:
        size = fields.get(name)
        if isinstance(size, int) and size > 0:
            return size
    return usual


def parse_arguments(text: str) -> Any:
    """A tool call's arguments; None if they are not JSON."""
    try:
        return json.loads(text or "{}")
    except ValueError:
        return None


# Reasoning that a server leaves in the text of a reply.

_THINK_END = "</think>"


def without_reasoning(text: str) -> str:
    """Drop the reasoning that some servers leave at the start of a reply.

    A chat template may write `<think>` into the prompt, so that the reply holds only the end tag.
    A tag in code or in a JSON reply is being quoted, and stays.
    """
    before, tag, after = text.partition(_THINK_END)
    if text.lstrip().startswith("<think>"):
        return after.lstrip()
    if not tag or "<think>" in before or _is_json(text):
        return text
    in_fence = before.count("```") % 2
    in_span = before.rpartition("\n")[2].count("`") % 2
    if in_fence or in_span:
        return text
    return after.lstrip()


def _is_json(text: str) -> bool:
    try:
        json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return False
    return True


# Noticing a server that cuts a long prompt and answers anyway, as Ollama does by default.

_WORD = re.compile(r"[^\W_]+")
_FEWEST_KEPT = 1024  # half of the smallest context in use; a lower count means something else
_SMALLEST_USUAL_CONTEXT = 4096

ADVICE = (
    "Raise the server's context: for Ollama, restart it with OLLAMA_CONTEXT_LENGTH=32768 or more."
)


def was_truncated(messages: Sequence[Json], reply: Reply) -> bool:
    """Whether the server counted fewer tokens than were sent. A word is one token at least."""
    if reply.tokens_in is None or reply.tokens_in < _FEWEST_KEPT:
        return False
    words = sum(len(_WORD.findall(message["content"])) for message in messages)
    return reply.tokens_in < words


async def real_context(endpoint: Endpoint, root_url: str, model: str, tokens_read: int) -> int:
    """The context of a server that has cut a prompt. Ollama lists it for each loaded model."""
    loaded = await endpoint.probe(f"{root_url}/api/ps")
    for entry in loaded.get("models") or ():
        if entry.get("name") in (model, f"{model}:latest") and entry.get("context_length"):
            return int(entry["context_length"])
    return max(tokens_read, _SMALLEST_USUAL_CONTEXT)
