"""One agent process and its one session, over the Agent Client Protocol.

Messages stay plain dicts on the SDK's connection: agents follow many versions of the protocol,
and a field that we never read should not fail a turn.
"""

import asyncio
import contextlib
import logging
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from kon.errors import ModelError
from kon.providers.acp_workspace import environment, fill, may_run
from kon.providers.agents import login_hint
from kon.providers.base import Access, Workspace
from kon.providers.child import Child
from kon.providers.credentials import scrub
from kon.providers.faults import error_message

Json = dict[str, Any]

START_SECONDS = 90
_PROTOCOL_VERSION = 1
_CAPABILITIES = {
    "fs": {"readTextFile": False, "writeTextFile": False},
    "terminal": False,
    "session": {"tokenUsage": {}},
}
_SDK_ALIAS = "_kon_acp"
_AUTH_REQUIRED = -32000
_STDERR_SHOWN = 400

# The SDK logs a traceback for faults that we report in a sentence.
logging.getLogger(_SDK_ALIAS).addHandler(logging.NullHandler())


def _sdk() -> Any:
    """The SDK's connection module, loaded under a package name of our own.

    `import acp` would first build a class for every message of the protocol. That takes a second,
    and we use none of them.
    """
    spec = find_spec("acp")
    assert spec and spec.submodule_search_locations
    package = ModuleType(_SDK_ALIAS)
    package.__path__ = list(spec.submodule_search_locations)
    sys.modules.setdefault(_SDK_ALIAS, package)
    return import_module(f"{_SDK_ALIAS}.connection")


class AgentSession:
    """An agent's process, its throwaway folder, and its conversation."""

    def __init__(self, name: str, access: Access) -> None:
        self._name = name
        self._access = access
        # The object is kept for its finalizer, which removes the folder even if `close` is skipped.
        self._temporary = tempfile.TemporaryDirectory(prefix="kon-", ignore_cleanup_errors=True)
        self._folder = Path(self._temporary.name).resolve()
        self._exported: str | None = None
        self._export: asyncio.Future[None] | None = None
        self._child: Child | None = None
        self._rpc: Any = None
        self._connection: Any = None
        self._id = ""
        self._calls: dict[str, Json] = {}
        self._said = ""
        self._written = 0
        self._usage: Counter[str] = Counter()
        self._on_output: Callable[[int], None] = lambda tokens: None

    async def start(self, command: Sequence[str]) -> None:
        """Start the agent's process, and agree on the protocol."""
        # Found first, because the agent's own PATH and directory are not ours.
        program = Path(shutil.which(command[0]) or command[0]).absolute()
        sdk = asyncio.get_running_loop().run_in_executor(None, _sdk)  # loads while agents start
        try:
            self._child = await Child.spawn(
                [str(program), *command[1:]], environment(self._folder), self._folder
            )
        except OSError as error:
            raise ModelError(
                f"The agent {self._name} could not start `{command[0]}`: {error.strerror}."
            ) from None
        self._rpc = await sdk
        self._connection = self._rpc.Connection(self._handle, self._child.stdin, self._child.stdout)
        hello = {"protocolVersion": _PROTOCOL_VERSION, "clientCapabilities": _CAPABILITIES}
        await self._call("initialize", hello, START_SECONDS)

    async def show(self, workspace: Workspace | None) -> None:
        """Bring the agent's copy of the files up to date."""
        if workspace is not None and (key := workspace.key) != self._exported:
            self._export = asyncio.ensure_future(asyncio.to_thread(fill, self._folder, workspace))
            try:
                await asyncio.shield(self._export)
            except OSError as error:
                raise ModelError(f"Could not copy the files for {self._name}: {error}.") from None
            self._exported = key

    async def open(self) -> Json:
        """Begin the session. The result lists its modes and options."""
        params = {"cwd": str(self._folder), "mcpServers": []}
        opened = await self._call("session/new", params, START_SECONDS)
        self._id = opened.get("sessionId", "")
        return opened

    async def set(self, method: str, **params: str) -> Json:
        """Change one of the session's settings, as with `set_mode`."""
        return await self._call(
            f"session/{method}", {"sessionId": self._id, **params}, START_SECONDS
        )

    async def prompt(self, text: str, on_output: Callable[[int], None]) -> tuple[str, bool, Json]:
        """What the agent said after its last tool call, whether it made any, and its response."""
        self._calls, self._said, self._written, self._on_output = {}, "", 0, on_output
        self._usage.clear()
        params = {"sessionId": self._id, "prompt": [{"type": "text", "text": text}]}
        try:
            response = await self._call("session/prompt", params, None)
        except asyncio.CancelledError:
            with contextlib.suppress(OSError, TimeoutError):
                cancel = self._connection.send_notification(
                    "session/cancel", {"sessionId": self._id}
                )
                await asyncio.wait_for(cancel, 1)
            raise
        if self._usage:  # older agents give no updates, and put their sum in the response
            response["usage"] = dict(self._usage)
        return self._said.strip(), bool(self._calls), response

    def failure(self, what: str) -> ModelError:
        """An error that names the agent and ends with the end of its stderr."""
        sentence = f"The agent {self._name} {scrub(what, self._access).rstrip('.')}"
        if self._child and (stderr := scrub(self._child.stderr_tail, self._access)):
            return ModelError(f"{sentence}; its stderr ends: {stderr[-_STDERR_SHOWN:]}")
        return ModelError(f"{sentence}.")

    async def close(self) -> None:
        try:
            if self._child:
                await self._child.end()
            if self._connection:
                with contextlib.suppress(OSError):
                    await self._connection.close()
            if self._export:
                await asyncio.wait([self._export])  # a thread still writing would bring files back
        finally:
            self._temporary.cleanup()

    async def _call(self, method: str, params: Json, seconds: float | None) -> Json:
        """Send the agent a request, and wait at most `seconds` for its result."""
        assert self._child
        try:
            async with asyncio.timeout(seconds):
                result = await self._connection.send_request(method, params)
        except TimeoutError:
            raise self.failure(f"did not answer `{method}` within {seconds} s") from None
        except OSError:
            raise self.failure(await self._child.describe_exit()) from None
        except self._rpc.RequestError as error:
            if error.code == _AUTH_REQUIRED:
                hint = login_hint(self._name)
                raise self.failure(f"is not logged in: {hint} ({error})") from None
            said = scrub(f"{error} {error_message(error.data)}", self._access)
            raise self.failure(f"failed: {said[:_STDERR_SHOWN]}") from None
        return result if isinstance(result, dict) else {}

    async def _handle(self, method: str, params: Any, is_notification: bool) -> Json | None:
        """Handle a message that the agent sends to us."""
        if method == "session/request_permission":
            return {"outcome": self._decide(params)}
        if not is_notification:
            raise self._rpc.RequestError.method_not_found(method)
        if method == "session/update" and params.get("sessionId") == self._id:
            self._note(params["update"])
        return None

    def _note(self, update: Json) -> None:
        """Take in one piece of the agent's progress: some text, a tool call, or token counts."""
        kind = update.get("sessionUpdate")
        if kind in ("tool_call", "tool_call_update"):
            self._track(update)
        elif kind in ("agent_message_chunk", "agent_thought_chunk"):
            text = update["content"].get("text", "")
            if kind == "agent_message_chunk":
                self._said += text
            self._written += len(text)
            self._on_output(self._written // 4)
        elif kind == "token_usage":
            counts = update["usage"].items()
            self._usage.update({name: count for name, count in counts if isinstance(count, int)})

    def _track(self, update: Json) -> Json:
        """All that is known of a tool call, since each message gives only what has changed."""
        if update["toolCallId"] not in self._calls:
            self._said = ""  # that was commentary on the way to the answer
        call = self._calls.setdefault(update["toolCallId"], {})
        call |= {key: update[key] for key in ("kind", "locations", "rawInput") if update.get(key)}
        return call

    def _decide(self, params: Json) -> Json:
        """Answer the agent's request for permission to use a tool."""
        allowed = may_run(self._track(params["toolCall"]), self._folder)
        offered = {option["kind"]: option["optionId"] for option in reversed(params["options"])}
        # Never "always": the agent would write that into the user's own settings.
        kind = "reject_once"
        if allowed and "allow_once" in offered:
            kind = "allow_once"
        if kind not in offered:
            return {"outcome": "cancelled"}
        return {"outcome": "selected", "optionId": offered[kind]}
