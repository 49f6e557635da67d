"""Which model fills each seat in this clone, whether it may, and the backends that are open."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace

from kon import providers
from kon.errors import UsageError
from kon.providers.base import Access, Backend, Traits
from kon.providers.table import Provider
from kon.record.model import Seat
from kon.storage.config import Config
from kon.storage.debate import DebateStore


def provider_of(model: str, config: Config) -> Provider | None:
    """The provider of `PROVIDER[:MODEL]`; None for `manual`, or a name that this user lacks."""
    return providers.providers(config).get(model.partition(":")[0])


def runs_here(seat: Seat, config: Config) -> bool:
    """Whether a seat starts a program or downloads a model, which a clone must not choose."""
    provider = provider_of(seat.model, config)
    return provider.runs_locally if provider else not seat.manual


def effective_seat(debate: DebateStore, seat: Seat) -> Seat:
    """The seat, with the model that has taken it over in this clone, if one has."""
    if takeover := debate.spool.takeovers().get(seat.name):
        return replace(seat, model=takeover.model, effort=takeover.effort or seat.effort)
    return seat


def trust(debate: DebateStore, seats: Iterable[Seat]) -> None:
    """Remember that the user, not a file in the repository, named these seats."""
    known = debate.spool.trusted()
    named = {seat.model for seat in seats if runs_here(seat, debate.config)}
    if named - known:
        debate.spool.save_trusted(known | named)


def require_usable(debate: DebateStore, seat: Seat) -> None:
    """Raise if a record's seat is unfit for it, not trusted in this clone, or sure to fail."""
    if debate.record.settings.verifies:
        require_verifier(seat, debate.config)
    if runs_here(seat, debate.config) and seat.model not in debate.spool.trusted():
        raise UsageError(
            f"The record seats {seat.model} as {seat.name}, and that would run on this machine. "
            f"Allow it with `{debate.resume_command} --trust-seats`, "
            "or name your own with --model."
        )
    require_ready(seat, debate.config)


def require_verifier(seat: Seat, config: Config) -> None:
    """Raise if a seat's model cannot be trusted to say what is built."""
    provider = provider_of(seat.model, config)
    if provider and not provider.can_verify:
        raise UsageError(
            f"{seat.model} cannot be the Verifier, since it calls missing work built. Use a hosted "
            "model or a coding agent, such as --model sonnet or --model codex, or answer yourself "
            "with --model manual."
        )


def require_ready(seat: Seat, config: Config) -> None:
    """Raise if a seat is sure to fail, as it is with no key. Uses no network."""
    if not seat.manual:
        providers.require_ready(seat.provider, seat.model_name, config)


class BackendPool:
    """One backend for each seat, opened once and kept for the whole run."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self.open: dict[str, tuple[Backend, asyncio.Task[Traits]]] = {}

    def warm(self, seat: Seat) -> None:
        """Begin to start a seat's backend, without waiting for it."""
        if seat.name not in self.open:
            backend = providers.open_backend(seat.provider, seat.model_name, self._access)
            self.open[seat.name] = backend, asyncio.create_task(backend.traits())

    async def get(self, seat: Seat) -> Backend:
        """A seat's backend, once it has started."""
        self.warm(seat)
        backend, started = self.open[seat.name]
        await asyncio.shield(started)
        return backend

    async def close(self) -> None:
        opened, self.open = self.open.values(), {}
        for _, started in opened:
            started.cancel()
        await asyncio.gather(*(started for _, started in opened), return_exceptions=True)
        await asyncio.gather(*(backend.close() for backend, _ in opened), return_exceptions=True)
