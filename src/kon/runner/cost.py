"""What calls cost, the meter behind `--max-cost`, and the estimate behind `--dry-run`.

An unknown price or cost is None, never 0.
"""

import asyncio
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import TYPE_CHECKING

from kon import protocols
from kon.errors import KonError, UsageError
from kon.providers.base import Reply, Traits
from kon.record.model import Record
from kon.runner.pool import provider_of
from kon.runner.prompts import BY_HAND, CHARS_PER_TOKEN, Prompts
from kon.runner.tools import CALL_BYTES
from kon.storage.config import Config, user_file

if TYPE_CHECKING:
    from genai_prices.types import ModelPrice

_SMALLER_OUTPUT = 32_000  # tokens; the limit where --max-cost does not cover the configured one
# The tokens that a reply tends to take, thinking included. A small model's is compact.
_REPLY_TOKENS = 2_500
_COMPACT_REPLY_TOKENS = 400


class OverBudget(KonError):
    """The next request could pass `--max-cost`."""


def price_of(model: str, config: Config) -> "ModelPrice | None":
    """The price of `PROVIDER:MODEL`: from the user's config, or else from genai-prices' list."""
    from genai_prices import Usage, calc_price
    from genai_prices.types import ModelPrice

    prefix, _, name = model.partition(":")
    if given := config.prices.get(model) or config.prices.get(name):
        read, written = map(Decimal, given)
        return ModelPrice(  # the cache is priced at Anthropic's usual rates
            input_mtok=read,
            output_mtok=written,
            cache_read_mtok=read / 10,
            cache_write_mtok=read * 5 / 4,
        )
    provider = provider_of(model, config)
    if provider is None or provider.is_agent:
        return ModelPrice() if prefix == "manual" else None
    if not provider.metered:
        return ModelPrice()
    try:
        vendor = provider.price_list or provider.name
        return calc_price(Usage(), provider.full_name(name), provider_id=vendor).model_price
    except LookupError:
        return None


def cost_of(counts: Reply, price: "ModelPrice | None") -> float | None:
    """The USD for one request, at the tier of its own prompt. None if a count is not reported."""
    from genai_prices import Usage

    if price is None:
        return None
    if counts.tokens_in is None or counts.tokens_out is None:
        return None if price.output_mtok else 0.0
    usage = Usage(
        input_tokens=max(counts.tokens_in, counts.cache_read + counts.cache_write),
        output_tokens=counts.tokens_out,
        cache_read_tokens=counts.cache_read,
        cache_write_tokens=counts.cache_write,
    )
    return float(price.calc_price(usage)["total_price"])


def require_price(model: str, config: Config) -> None:
    """Raise if a model is paid for by the token and `--max-cost` could not count it."""
    provider = provider_of(model, config)
    if provider and provider.metered and price_of(model, config) is None:
        raise UsageError(
            f"--max-cost needs the price of {model}, which is unknown. Add it to {user_file()}:\n"
            f'  prices: {{"{model}": {{input: USD_PER_MILLION, output: USD_PER_MILLION}}}}'
        )


class Meter:
    """Holds back the most that each running request could cost, so that a run cannot overspend."""

    def __init__(self, cap: float | None) -> None:
        self.cap = cap
        self._spent = 0.0
        self._held: dict[str, float] = {}  # USD, by seat
        self._settled = asyncio.Event()

    async def hold(
        self, seat: str, price: "ModelPrice | None", tokens_in: int, wanted: int, can_lower: bool
    ) -> tuple[int, bool]:
        """Hold back the worst case of a seat's next request, in place of any that it has now.

        Returns the request's output limit, and whether an answer would still fit after an ordinary
        tool call. Waits while other seats hold what it needs, and raises OverBudget if none does.
        """
        self.settle(seat, 0.0)
        if self.cap is None or price is None:
            return wanted, True

        def worst(tokens_in: int, tokens_out: int) -> float:
            # Caching a prompt costs more than reading it at most vendors, and less at some.
            cases = (Reply("", tokens_in, tokens_out, 0, cached) for cached in (0, tokens_in))
            return max(cost_of(case, price) or 0 for case in cases)

        least = min(wanted, _SMALLER_OUTPUT) if can_lower else wanted
        with_call = worst(tokens_in, _REPLY_TOKENS) + worst(tokens_in + CALL_BYTES, least)
        while True:
            left = max(self.cap - self._spent, 0)
            for limit in (wanted, least):
                most = worst(tokens_in, limit)
                if most <= left - sum(self._held.values()):
                    self._held[seat] = most
                    return limit, with_call <= left
            if not self._held:
                raise OverBudget(
                    f"Stopped before a call that could cost ${most:.2f}, with ${left:.2f} of "
                    f"--max-cost {self.cap:g} left."
                )
            self._settled.clear()
            await self._settled.wait()

    def settle(self, seat: str, cost: float | None) -> None:
        """Replace what a seat holds by the real cost. If that is unknown, all of it is spent."""
        held = self._held.pop(seat, 0.0)
        self._spent += held if cost is None else cost
        self._settled.set()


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
            traits = BY_HAND
            if row := provider_of(seat.model, config):  # a guess, since no model is started
                context = config.contexts.get(seat.model_name or seat.provider, row.likely_context)
                embedded = row.runs_locally and not row.is_agent
                traits = Traits(context, structured=row.metered or embedded, tools=row.metered)
            prompt = prompts.build(record, replace(first, seat=seat), traits)
            files += prompt.files
            tokens_in = len(prompt.text) // CHARS_PER_TOKEN + earlier_replies
            tokens_out = _COMPACT_REPLY_TOKENS if prompt.compact else _REPLY_TOKENS
            usd = cost_of(Reply("", tokens_in, tokens_out), price_of(seat.model, config))
            calls.append(Call(turn, seat.name, seat.model, tokens_in, tokens_out, usd))
    return calls, list(dict.fromkeys(files))
