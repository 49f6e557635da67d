"""A model server, reached through its SDK: one client for all seats, and faults as sentences.

The two SDKs share their shape, so one class serves both. Requests and events stay plain dicts:
that skips building the SDKs' typed models on first use, and keeps fields that they do not know.
"""

import asyncio
import contextlib
import importlib
import os
import time
from collections.abc import AsyncIterator, Callable, Hashable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any

from kon.errors import ModelError
from kon.providers.base import Access
from kon.providers.credentials import api_key, base_url, key_name, login, scrub
from kon.providers.faults import (
    Unavailable,
    error_message,
    retention_fault,
    status_fault,
    stop_fault,
)
from kon.providers.table import Provider

# Letting one request write a server's prompt cache before others with the same opening are sent.
#
# Claude's cache can be read only once the response that writes it has begun. Requests that leave
# together would each pay to write it.

_LIFETIME = 300  # seconds for which an entry outlasts its last use
_LONGEST_WAIT = 20  # seconds; one slow request must not hold up its whole wave


class PromptCache:
    """What one server is believed to have cached, or to be caching now."""

    def __init__(self) -> None:
        self._written: dict[Hashable, asyncio.Event] = {}
        self._used_at: dict[Hashable, float] = {}

    @asynccontextmanager
    async def turn(self, opening: Hashable) -> AsyncIterator[Callable[[], None]]:
        """Wait for any request that is writing this opening. Call the result as a reply begins."""
        now = time.monotonic()
        is_first = opening not in self._written or now - self._used_at[opening] > _LIFETIME
        self._used_at[opening] = now
        if is_first:
            self._written[opening] = asyncio.Event()
        written = self._written[opening]
        if not is_first:
            with suppress(TimeoutError):
                await asyncio.wait_for(written.wait(), _LONGEST_WAIT)
        try:
            yield written.set
        finally:
            if not written.is_set():  # it failed, so the next request is the first again
                self._written.pop(opening, None)
                written.set()


# A model server, reached through its SDK: one client for all seats, and faults as sentences.

Json = dict[str, Any]

_CONNECT_SECONDS = 10
_PROBE_SECONDS = 5


@dataclass(frozen=True)
class Sdk:
    """Which client of which SDK a backend uses."""

    module: str
    client_class: str
    key_argument: str = "api_key"


class Endpoint:
    """The SDK's client for one server and one key."""

    def __init__(self, provider: Provider, access: Access, sdk: Sdk) -> None:
        self.cache = PromptCache()
        self._names = sdk
        self._provider = provider
        self._access = access
        self._starting = asyncio.Lock()
        self._sdk: Any = None
        self._client: Any = None

    async def start(self) -> None:
        """Import the SDK and make the client, once."""
        async with self._starting:
            if self._client is None:
                # The import takes a second or two, in which other seats can be starting.
                await asyncio.to_thread(self._load)

    def _load(self) -> None:
        provider = self._provider
        self._sdk = importlib.import_module(self._names.module)
        options = {self._names.key_argument: self._key(), "base_url": self._url()}
        try:
            # The SDKs' own retries would sleep through a Retry-After of any length.
            self._client = getattr(self._sdk, self._names.client_class)(**options, max_retries=0)
        except Exception as error:
            reason = scrub(str(error), self._access)
            raise ModelError(f"The {provider.name} client could not start: {reason}") from None
        if provider.name != self._names.module:
            # An SDK reads its own vendor's account and extra headers, which may hold a key, from
            # the environment. No argument turns that off, and no other vendor may get them.
            self._client._custom_headers = {}
            self._client.organization = None
            self._client.project = None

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
        return scrub(str(self._client.base_url).rstrip("/"), self._access)

    async def probe(self, path: str) -> Json:
        """A JSON document that only some servers offer; empty if this one does not."""
        with contextlib.suppress(self._sdk.APIError, ValueError):
            found = await self._client.get(
                path, cast_to=object, options={"timeout": _PROBE_SECONDS}
            )
            if isinstance(found, dict):
                return found
        return {}

    async def stream(
        self, path: str, body: Json, idle: float, on_event: Callable[[Json], None]
    ) -> None:
        """Post a request, and hand over each event of the reply."""
        sdk = self._sdk
        model = body["model"]
        try:
            events = await self._client.post(
                path,
                body=body,
                cast_to=object,
                stream=True,
                stream_cls=sdk.AsyncStream[object],
                options={"timeout": sdk.Timeout(idle, connect=_CONNECT_SECONDS)},
            )
            async with events:
                async for event in events:
                    on_event(event)
        except Exception as error:
            # The original is dropped, since it holds the request and whatever the server echoed.
            raise self._explain(error, model, idle) from None

    def _explain(self, error: Exception, model: str, idle: float) -> ModelError:
        """Turn an exception from the SDK into one of ours, with no key in it."""
        import httpx2

        sdk, access = self._sdk, self._access
        server = self.address
        cause: BaseException | None = error
        if isinstance(error, sdk.APIConnectionError):
            cause = error.__cause__
        if isinstance(cause, httpx2.ReadTimeout | httpx2.WriteTimeout):
            stalled = f"The reply from {model} stalled: nothing came for {idle:g} s."
            return Unavailable(stalled, retries=0)
        if isinstance(cause, httpx2.RemoteProtocolError | httpx2.ReadError):
            return stop_fault(None, model)
        if isinstance(error, sdk.APIConnectionError | httpx2.TransportError):
            return Unavailable(f"Could not connect to {server}: {scrub(_root(error), access)}.")
        if isinstance(error, sdk.APIError):
            status, headers = 200, {}  # an error inside a stream has no response of its own
            if response := getattr(error, "response", None):
                status, headers = response.status_code, response.headers
            return self.fault(status, error.body, model, _retry_after(headers))
        reason = scrub(f"{type(error).__name__}: {error}", access)
        return ModelError(f"The exchange with {server} broke down ({reason}).")

    def fault(self, status: int, body: Any, model: str, wait: float | None = None) -> ModelError:
        """The error for a status and its body. `wait` is the pause that the server asked for."""
        provider, access = self._provider, self._access
        detail = scrub(error_message(body), access)
        if fault := retention_fault(status, detail, provider.name, model):
            return fault
        key = key_name(provider, access) or f"providers.{provider.name}.api_key_env in your config"
        if provider.own_login and not api_key(provider, access):
            key = provider.own_login
        return status_fault(status, body, detail, wait, model, key)

    async def close(self) -> None:
        if self._client is not None:
            await self._client.close()


def _root(error: BaseException) -> str:
    """The innermost cause, which is the one that says "refused" or "certificate"."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    if isinstance(error, ConnectionRefusedError):
        return "connection refused"
    return str(error).rstrip(".") or "timed out"


def _retry_after(headers: Mapping[str, str]) -> float | None:
    try:
        return max(0.0, float(headers.get("retry-after", "")))
    except ValueError:
        return None
