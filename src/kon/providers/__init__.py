"""Providers: messages in, a reply out. No SDK is imported until a backend starts."""

import os
from pkgutil import resolve_name

from kon.errors import MissingExtra, ModelError, UsageError
from kon.providers.base import Access, Backend
from kon.providers.credentials import (
    base_url,
    credentials_fault,
    has_credentials,
    has_extra,
    missing_variables,
)
from kon.providers.faults import no_model_named
from kon.providers.table import PROVIDERS, Provider, agent_row, agents, configured_row


def providers(access: Access) -> dict[str, Provider]:
    """Every provider that a seat may name: the table's, the user's own, and the coding agents."""
    configured = {name: configured_row(name, api) for name, api in access.apis.items()}
    return PROVIDERS | configured | {name: agent_row(name=name) for name in agents(access)}


def find(name: str, access: Access) -> Provider:
    """The provider with this name. Raises UsageError if there is none."""
    known = providers(access)
    if name not in known:
        raise UsageError(f"There is no provider '{name}'. Choose from: {', '.join(sorted(known))}.")
    return known[name]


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
    if provider.is_agent and not (agent := agents(access)[name]).path:
        raise ModelError(
            f"The agent {name} needs `{agent.command[0]}`, which is not on PATH:\n  {agent.remedy}"
        )
    if not has_credentials(provider, access):
        raise credentials_fault(provider, access)
    if missing := missing_variables(provider, access):
        raise ModelError(f"The {name} provider needs {' and '.join(missing)} to be set.")
    if provider.needs_model and not model and not base_url(provider, access):
        raise UsageError(no_model_named(name))


def open_backend(name: str, model: str, access: Access) -> Backend:
    """Make one seat's backend. It does nothing until `traits` or `ask`, and must be closed."""
    provider = find(name, access)
    backend: Backend = resolve_name(provider.backend)(provider, provider.full_name(model), access)
    return backend
