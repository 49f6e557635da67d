"""Providers: messages in, a reply out. No SDK is imported until a backend starts."""

import asyncio
import os
from importlib.util import find_spec
from pkgutil import resolve_name

from kon.errors import MissingExtra, ModelError, UsageError
from kon.providers.base import Access, Backend, Message, Request
from kon.providers.credentials import (
    MissingCredentials,
    base_url,
    has_credentials,
    missing_variables,
)
from kon.providers.faults import no_model_named, timeout_fault
from kon.providers.local_worker import on_disk
from kon.providers.table import (
    EXTRAS,
    PROVIDERS,
    Provider,
    agent_commands,
    agent_row,
    agent_status,
    configured_row,
)


def providers(access: Access) -> dict[str, Provider]:
    """Every provider that a seat may name: the table's, the user's own, and the coding agents."""
    configured = {name: configured_row(name, api) for name, api in access.apis.items()}
    agents = {name: agent_row(name) for name in agent_commands(access)}
    return PROVIDERS | configured | agents


def find(name: str, access: Access) -> Provider:
    """The provider with this name. Raises UsageError if there is none."""
    known = providers(access)
    if name not in known:
        raise UsageError(f"There is no provider '{name}'. Choose from: {', '.join(sorted(known))}.")
    return known[name]


def has_extra(name: str) -> bool:
    """Whether an optional extra is installed."""
    try:
        return all(find_spec(module) for module in EXTRAS.get(name, ()))
    except ModuleNotFoundError:  # the package that would hold the module is missing too
        return False


def require_unix(feature: str) -> None:
    """Raise on Windows, which lacks the process groups that kon needs to end what it starts."""
    if not hasattr(os, "killpg"):
        raise UsageError(f"{feature} does not work on Windows itself. Run kon in WSL.")


def require_ready(name: str, model: str, access: Access) -> None:
    """Raise if a seat on this provider is sure to fail. Uses no network and starts nothing."""
    provider = find(name, access)
    if provider.runs_locally:
        require_unix(f"The {name} provider")
    if not has_extra(provider.extra):
        raise MissingExtra(f"The {name} provider", provider.extra)
    if provider.is_agent:
        agent = agent_status(name, access)
        if not agent.found:
            summary = f"The agent {name} needs `{agent.command[0]}`, which is not on PATH:"
            raise ModelError(f"{summary}\n  {agent.hint}")
    if not has_credentials(provider, access):
        raise MissingCredentials(provider, access)
    if missing := missing_variables(provider, access):
        raise ModelError(f"The {name} provider needs {' and '.join(missing)} to be set.")
    if provider.needs_model and not model and not base_url(provider, access):
        raise UsageError(no_model_named(name))


def open_backend(name: str, model: str, access: Access) -> Backend:
    """Make one seat's backend. It does nothing until `traits` or `ask`, and must be closed."""
    provider = find(name, access)
    backend_class = resolve_name(provider.backend)
    backend: Backend = backend_class(provider, provider.full_name(model), access)
    return backend


# Whether a model answers: one tiny request, in bounded time.

_QUESTION = (Message("user", ("This is a connection test. Reply with the one word: ready",)),)


def would_download(provider: str, model: str) -> bool:
    """Whether asking this model would first have to download it."""
    try:
        return provider == "local" and on_disk(model) is None
    except (ValueError, OSError):
        raise ModelError(f"{model} is neither a folder nor a model's name on the hub.") from None


async def probe(provider: str, model: str, access: Access, seconds: float) -> None:
    """Send a model one short question. Raises ModelError with the cause if it does not answer."""
    is_agent = find(provider, access).is_agent
    backend = open_backend(provider, model, access)

    def on_output(tokens: int) -> None:
        # A model may ramble, so its first words are enough. An agent's may be "please log in".
        if tokens and not is_agent:
            asking.cancel()

    request = Request(
        "", _QUESTION, max_tokens=2000, on_output=on_output, patience=min(5, seconds / 2)
    )
    asking = asyncio.create_task(backend.ask(request))
    try:
        await asyncio.wait([asking], timeout=seconds)
        if not asking.done():
            raise timeout_fault(backend, seconds)
        if not asking.cancelled():
            asking.result()
    finally:
        asking.cancel()
        await asyncio.gather(asking, return_exceptions=True)
        await backend.close()
