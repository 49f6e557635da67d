"""What the runner asks of a provider, what it gets back, and what all providers share."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Literal, NamedTuple, Protocol, TypeVar

Json = dict[str, Any]


class Message(NamedTuple):
    """One message. Each part ends at a point that later requests may share, and so can cache."""

    role: Literal["user", "assistant"]
    parts: tuple[str, ...]

    @property
    def text(self) -> str:
        return "\n\n".join(self.parts)


class Tool(NamedTuple):
    """A read-only tool. `run` bounds its own output, and reports bad arguments as text."""

    name: str
    description: str
    schema: Mapping[str, Any]
    run: Callable[[Mapping[str, Any]], str]


class Workspace(Protocol):
    """The files that seats may see."""

    @property
    def key(self) -> str:
        """Changes when the files do."""

    def export(self, folder: Path) -> None:
        """Write the files into an empty folder."""


async def _unlimited(tokens_in: int, wanted: int, can_lower: bool) -> tuple[int, bool]:
    return wanted, True


@dataclass(frozen=True)
class Request:
    """A seat's whole conversation. It alternates, and starts and ends with the user."""

    system: str
    messages: Sequence[Message]
    schema: Mapping[str, Any] | None = None  # None asks for markdown
    tools: Sequence[Tool] = ()
    max_tool_calls: int = 20
    max_tokens: int = 64_000
    effort: str | None = None
    workspace: Workspace | None = None
    resend: bool = False  # a live conversation gets all the messages, not only the last
    on_output: Callable[[int], None] = lambda tokens: None  # told the tokens written so far
    # Told of each response that called tools, and of each that failed and may have been billed.
    on_step: Callable[["Reply"], None] = lambda counts: None
    on_lost: Callable[["Reply"], None] = lambda counts: None
    # Awaited before each HTTP request, to keep within --max-cost. `Meter.hold` describes it.
    reserve: Callable[[int, int, bool], Awaitable[tuple[int, bool]]] = _unlimited
    patience: float = 120  # the most seconds to spend on pauses between tries

    def as_chat(self, with_system: bool = True) -> list[Json]:
        """The messages as Chat Completions has them."""
        messages = [{"role": each.role, "content": each.text} for each in self.messages]
        if self.system and with_system:
            messages.insert(0, {"role": "system", "content": self.system})
        return messages

    @property
    def most_tokens_in(self) -> int:
        """The most that the prompt can count: a token for each byte, and room for the tools."""
        return len(str((self.system, self.messages, self.schema)).encode()) + 1_500


@dataclass(frozen=True)
class Reply:
    """A complete, non-empty reply. Counts are of one response; None means not reported."""

    text: str
    tokens_in: int | None = None  # includes the two cache counts
    tokens_out: int | None = None
    cache_read: int = 0
    cache_write: int = 0


@dataclass(frozen=True)
class Traits:
    """What a model can do, which decides the prompt that it gets."""

    context: int  # in tokens
    structured: bool  # is given a JSON schema, if its context is small
    constrained: bool = False  # decodes under the schema, so its bounds and enums always hold
    tools: bool = False
    workspace: bool = False  # reads an export of the files for itself
    model: str = ""  # its name on a server, which chooses when the seat names none


@dataclass(frozen=True)
class Access:
    """How to reach providers. It comes from the user's own config, never from a repository."""

    base_urls: Mapping[str, str] = field(default_factory=dict)  # by provider
    key_names: Mapping[str, str] = field(default_factory=dict)  # environment variable, by provider
    agents: Mapping[str, Sequence[str]] = field(default_factory=dict)  # command, by provider
    contexts: Mapping[str, int] = field(default_factory=dict)  # tokens, by model
    notify: Callable[[str], None] = lambda line: None  # announces a download or a wait
    apis: Mapping[str, str] = field(default_factory=dict)  # of the providers that the user defines
    agent_variables: Mapping[str, str] = field(default_factory=dict)  # more to pass, by agent


class Backend(Protocol):
    """One seat's model. Failures are `ModelError`s that name the cause, and never a key.

    One that has something to add when it times out, such as its program's stderr, also has a method
    `failure`, from what happened to the error.
    """

    async def traits(self) -> Traits: ...

    async def ask(self, request: Request) -> Reply:
        """Cancellable at any point; the runner puts the deadline around it."""

    async def close(self) -> None: ...


# Sharing something costly, such as a client or a loaded model, among the seats of a run.


class Closable(Protocol):
    async def close(self) -> None: ...


T = TypeVar("T", bound=Closable)

_held: dict["Lease[Any]", Any] = {}


@dataclass(eq=False)
class Lease(Generic[T]):
    """One seat's hold on a shared thing. The first to ask makes it; the last to leave closes it."""

    name: Hashable
    make: Callable[[], T]

    def get(self) -> T:
        if self not in _held:
            # Connections and pipes belong to the loop that opened them.
            self._key: Hashable = asyncio.get_running_loop(), self.name
            same = (thing for lease, thing in _held.copy().items() if lease._key == self._key)
            _held[self] = next(same, None) or self.make()
        thing: T = _held[self]
        return thing

    async def release(self) -> None:
        thing = _held.pop(self, None)
        if thing and thing not in _held.copy().values():
            await thing.close()


# Reply schemas, reshaped for what enforces them.

_BOUNDS = ("minLength", "maxLength", "minItems", "maxItems", "minimum", "maximum")


def closed(schema: Mapping[str, Any], *, bounds: bool = True) -> Json:
    """The schema with no room for properties that it does not name, which a decoder would invent.

    Without `bounds`, sizes are left for the caller to check: strict mode rejects some of them.
    """
    result = {key: value for key, value in schema.items() if bounds or key not in _BOUNDS}
    if "properties" in schema:
        properties = schema["properties"].items()
        result["properties"] = {name: closed(inner, bounds=bounds) for name, inner in properties}
        result["additionalProperties"] = False
    if "items" in schema:
        result["items"] = closed(schema["items"], bounds=bounds)
    if "anyOf" in schema:
        result["anyOf"] = [closed(inner, bounds=bounds) for inner in schema["anyOf"]]
    return result
