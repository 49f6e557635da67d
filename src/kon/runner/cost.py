"""What calls cost, and what a debate would cost. An unknown price is None, never 0."""

from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from typing import NamedTuple

from kon import protocols
from kon.errors import KonError, UsageError
from kon.providers.base import Reply, Traits
from kon.providers.table import CLAUDE_PRICES, Provider
from kon.record.model import Record, Seat
from kon.runner.pool import provider_of
from kon.runner.prompts import BY_HAND, CHARS_PER_TOKEN, Prompts
from kon.runner.tools import CALL_BYTES, MAX_CALLS, TURN_BYTES
from kon.storage.config import Config, user_file

# The cache's prices, as shares of the input price, for a model that is priced in the config.
_CACHE_WRITE, _CACHE_READ = 1.25, 0.1
_SMALLER_OUTPUT = 32_000  # tokens; the limit where --max-cost does not cover the configured one


class OverBudget(KonError):
    """The next call could pass `--max-cost`."""


class Price(NamedTuple):
    """USD for one token that the model reads, writes, reads from its cache, or caches."""

    read: float
    written: float
    cache_read: float
    cache_write: float

    def of(self, reply: Reply) -> float | None:
        """What a reply cost; None if the model is paid for and did not report its tokens."""
        if reply.tokens_in is None or reply.tokens_out is None:
            if self.written:
                return None
            return 0.0
        fresh = reply.tokens_in - reply.cache_read - reply.cache_write
        cached = reply.cache_read * self.cache_read + reply.cache_write * self.cache_write
        return fresh * self.read + cached + reply.tokens_out * self.written

    def ceiling(self, tokens_in: int, tokens_out: int, tool_calls: int) -> float:
        """The most that a turn can cost. Each tool call sends the conversation again."""
        tokens = tokens_in + min(tool_calls * CALL_BYTES, TURN_BYTES) // 3
        return tokens * (self.cache_write + tool_calls * self.read) + tokens_out * self.written


_FREE = Price(0, 0, 0, 0)


def price_of(model: str, config: Config) -> Price | None:
    """The price of `PROVIDER:MODEL`: from the user's config, or else from a public list."""
    name = model.partition(":")[2]
    if given := config.prices.get(model) or config.prices.get(name):
        read, written = given[0] / 1e6, given[1] / 1e6
        return Price(read, written, read * _CACHE_READ, read * _CACHE_WRITE)
    if model.partition(":")[0] == "manual":
        return _FREE
    provider = provider_of(model, config)
    if provider is None or provider.is_agent:
        return None
    if provider.metered:
        name = provider.full_name(name)
        return _listed(provider.price_list or provider.name, name) or _shipped(provider, name)
    return _FREE


def _shipped(provider: Provider, name: str) -> Price | None:
    """kon's own price for a model that has a short name, which the list may not know yet."""
    for alias, per_million in CLAUDE_PRICES.items():
        if provider.aliases.get(alias) == name:
            return Price(*(usd / 1e6 for usd in per_million))
    return None


@cache
def _listed(provider: str, name: str) -> Price | None:
    """The price in the list that the genai-prices package carries."""
    from genai_prices import Usage, calc_price

    def each(**usage: int) -> float:
        return float(calc_price(Usage(**usage), name, provider_id=provider).total_price) / 1000

    try:
        return Price(
            each(input_tokens=1000),
            each(output_tokens=1000),
            each(input_tokens=1000, cache_read_tokens=1000),
            each(input_tokens=1000, cache_write_tokens=1000),
        )
    except LookupError:
        return None


def require_price(model: str, config: Config) -> None:
    """Raise if a model is paid for by the token and `--max-cost` could not count it."""
    provider = provider_of(model, config)
    if provider and provider.metered and price_of(model, config) is None:
        raise UsageError(
            f"--max-cost needs the price of {model}, which is unknown. Add it to {user_file()}:\n"
            f'  prices: {{"{model}": {{input: USD_PER_MILLION, output: USD_PER_MILLION}}}}'
        )


class Allowance(NamedTuple):
    """What one call may use, and the USD that are held back for it."""

    tool_calls: int
    tokens_out: int
    usd: float


class Meter:
    """Holds back the most that each running call could cost, so that a wave cannot overspend."""

    def __init__(self, cap: float | None) -> None:
        self.cap = cap
        self.used = 0.0  # what has been spent, and what is held back

    def reserve(
        self, price: Price | None, tokens_in: int, tokens_out: int, tools: bool, share: int
    ) -> Allowance:
        """Hold back the most that a turn can cost.

        `share` is how many seats are asked at once: tool calls and a long reply get only this
        seat's part of what is left. Raises OverBudget if even the least could pass the cap.
        """
        tool_calls = (MAX_CALLS, 8, 3, 0) if tools else (0,)
        if self.cap is None or price is None:
            return Allowance(tool_calls[0], tokens_out, 0.0)
        left = self.cap - self.used
        least = (0, min(tokens_out, _SMALLER_OUTPUT))
        for calls, output in product(tool_calls, (tokens_out, least[1])):
            most = price.ceiling(tokens_in, output, calls)
            room = left if (calls, output) == least else left / share
            if most <= room:
                self.used += most
                return Allowance(calls, output, most)
        raise OverBudget(
            f"Stopped before a call that could cost ${most:.2f}, with ${max(left, 0):.2f} of "
            f"--max-cost {self.cap:g} left."
        )

    def spend(self, cost: float | None) -> bool:
        """Count a cost besides what is held back. False if the two together pass the cap."""
        self.used += cost or 0
        return self.cap is None or self.used <= self.cap

    def settle(self, held: float, cost: float | None) -> None:
        """Replace what was held back by the real cost. If that is unknown, the sum stays held."""
        if cost is not None:
            self.used += cost - held


# The estimate behind `--dry-run`: what a debate would ask, send and cost, made without a call.

# The tokens that a reply tends to take, thinking included. A small model's is compact.
_REPLY_TOKENS = 2_500
_COMPACT_REPLY_TOKENS = 400


@dataclass(frozen=True)
class Call:
    """One call that a debate would make. The field names are keys of `--dry-run --json`."""

    turn: str
    seat: str
    model: str
    tokens_in: int
    tokens_out: int
    usd: float | None  # None if the model has no known price


def estimate(record: Record, prompts: Prompts, config: Config) -> tuple[list[Call], list[str]]:
    """Return a new record's calls, and the files that its excerpts would come from.

    It assumes that no seat is asked again, and that the debate does not end early. Only the first
    prompt can be built yet, so each later one is taken to be that plus the replies before it.
    """
    first = protocols.waiting(record)[0]
    calls: list[Call] = []
    files: list[str] = []
    for wave in protocols.protocol_of(record).schedule(record):
        # About half of a reply is thinking, which later seats are not shown.
        earlier_replies = sum(call.tokens_out for call in calls) // 2
        for turn, seat in wave:
            prompt = prompts.build(record, replace(first, seat=seat), _likely_traits(seat, config))
            files += prompt.files
            tokens_in = len(prompt.text) // CHARS_PER_TOKEN + earlier_replies
            tokens_out = _COMPACT_REPLY_TOKENS if prompt.compact else _REPLY_TOKENS
            usd = None
            if price := price_of(seat.model, config):
                usd = price.of(Reply("", tokens_in, tokens_out))
            calls.append(Call(turn, seat.name, seat.model, tokens_in, tokens_out, usd))
    return calls, list(dict.fromkeys(files))


def _likely_traits(seat: Seat, config: Config) -> Traits:
    """Guess what a seat's model can do from its provider's row, without starting it."""
    provider = provider_of(seat.model, config)
    if provider is None:
        return BY_HAND
    context = config.contexts.get(seat.model_name or seat.provider, provider.likely_context)
    embedded = provider.runs_locally and not provider.is_agent
    return Traits(context, structured=provider.metered or embedded, tools=provider.metered)
