"""A model server, reached through its SDK: one client for all seats, and faults as sentences.

The two SDKs share their shape, so one class serves both.
"""

import asyncio
import importlib
import os
import re
import time
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple

from kon.errors import ModelError
from kon.providers.base import Access
from kon.providers.credentials import api_key, base_url, key_name, login, scrub
from kon.providers.faults import (
    Interrupted,
    Transient,
    Unavailable,
    error_message,
    retention_fault,
    status_fault,
    stop_fault,
)
from kon.providers.table import Provider

Json = dict[str, Any]

_CONNECT_SECONDS = 10
_PROBE_SECONDS = 5
# How long a host that sends pings may be silent. At any other, a long thought is silence too, so
# only the turn's timeout ends the wait.
_IDLE_SECONDS = {"api.anthropic.com": 120}
_LIFETIME = 300  # seconds for which an entry in the prompt cache outlasts its last use
_LONGEST_WAIT = 20  # seconds for the cache; one slow request must not hold up its whole wave


class Sdk(NamedTuple):
    """Which client of which SDK a backend uses."""

    module: str
    client_class: str
    key_argument: str = "api_key"


class Endpoint:
    """The SDK's client for one server and one key."""

    def __init__(self, provider: Provider, access: Access, sdk: Sdk) -> None:
        self._names = sdk
        self._provider = provider
        self._access = access
        self._starting = asyncio.Lock()
        self.client: Any = None
        # For each opening of a prompt: whether the server has cached it, and when it was last used.
        self._openings: dict[Hashable, tuple[asyncio.Event, float]] = {}

    async def start(self) -> None:
        """Import the SDK and make the client, once."""
        async with self._starting:
            if self.client is None:
                # The import takes a second or two, in which other seats can be starting.
                await asyncio.to_thread(self._load)

    def _load(self) -> None:
        provider = self._provider
        sdk = self._sdk = importlib.import_module(self._names.module)
        options = {self._names.key_argument: self._key(), "base_url": self._url()}
        try:
            # The SDKs' own retries would sleep through a Retry-After of any length.
            self.client = getattr(sdk, self._names.client_class)(**options, max_retries=0)
        except Exception as error:
            reason = scrub(str(error), self._access)
            raise ModelError(f"The {provider.name} client could not start: {reason}") from None
        idle = _IDLE_SECONDS.get(self.client.base_url.host)
        self.client.timeout = sdk.Timeout(idle, connect=_CONNECT_SECONDS)
        if provider.name != self._names.module:
            # An SDK reads its own vendor's account and extra headers, which may hold a key, from
            # the environment. No argument turns that off, and no other vendor may get them.
            self.client._custom_headers = {}
            self.client.organization = self.client.project = None

    def _key(self) -> str | None:
        """The key to give the client. None lets it use its own login."""
        provider, access = self._provider, self._access
        key = api_key(provider, access)
        if not (key.isascii() and key.isprintable()):
            raise ModelError(f"{key_name(provider, access)} holds a character that no key has.")
        if not key and login(provider, access):
            return None
        return key or "none"  # given nothing, an SDK would send its own vendor's key

    def _url(self) -> str | None:
        """The address to give the client. None lets it work out its vendor's own."""
        provider = self._provider
        url = base_url(provider, self._access)
        if url and not url.startswith(("http://", "https://")):
            raise ModelError(
                f"The base URL for {provider.name} must start with http:// or https://."
            )
        if self._access.apis.get(provider.name) == "anthropic":
            url = url.rstrip("/").removesuffix("/v1")  # each request's path begins with it
        # Anthropic's SDK may have a server in a profile, but takes an empty variable for one too.
        if not url and provider.name == "anthropic" and provider.url_variable not in os.environ:
            return None
        return url or provider.default_url or None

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
        if cached and now - used_at <= _LIFETIME:
            self._openings[opening] = cached, now
            with suppress(TimeoutError):
                await asyncio.wait_for(cached.wait(), _LONGEST_WAIT)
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

    def fault(self, status: int, body: Any, model: str, wait: float | None = None) -> ModelError:
        """The error for a status and its body. `wait` is the pause that the server asked for."""
        provider, access = self._provider, self._access
        detail = scrub(error_message(body), access)
        key = key_name(provider, access) or f"providers.{provider.name}.api_key_env in your config"
        if provider.own_login and not api_key(provider, access):
            key = provider.own_login
        retention = retention_fault(status, detail, provider.name, model)
        return retention or status_fault(status, body, detail, wait, model, key)

    async def close(self) -> None:
        if self.client is not None:
            await self.client.close()


def _root(error: BaseException) -> str:
    """The innermost cause, which is the one that says "refused" or "certificate"."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    if isinstance(error, ConnectionRefusedError):
        return "connection refused"
    return str(error).rstrip(".") or "timed out"
