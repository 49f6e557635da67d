"""A coding agent as a seat, over the Agent Client Protocol.

Messages stay plain dicts on the SDK's connection: agents follow many versions of the protocol,
and a field that we never read should not fail a turn.
"""

import asyncio
import contextlib
import logging
import os
import re
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from kon.errors import ModelError
from kon.providers.base import Access, Reply, Request, Traits, Workspace
from kon.providers.child import Child
from kon.providers.credentials import scrub
from kon.providers.faults import error_message, stop_fault
from kon.providers.table import Provider, agent_commands, login_hint

# What an agent is given: a throwaway copy of the files, an environment, and read permission.

# Agents load hooks, plugins and server commands from these, so a clone could run code with them.
_AGENT_SETTINGS = (
    ".claude",
    ".cline",
    ".clinerules/hooks",
    ".codex",
    ".cursor",
    ".gemini",
    ".github/copilot",
    ".github/hooks",
    ".github/mcp.json",
    ".goose",
    ".hermes",
    ".kimi",
    ".kiro",
    ".mcp.json",
    ".opencode",
    ".openhands",
    ".qwen",
    "opencode.json",
    "opencode.jsonc",
)
# CLAUDECODE makes Claude Code refuse to start, as it takes itself to be nested.
_PRIVATE = re.compile(r"GIT_.*|KON_.*|OLDPWD|CLAUDECODE")
_PATH_ARGUMENTS = ("path", "file_path", "filePath", "absolute_path", "dir_path", "directory")


def fill(folder: Path, workspace: Workspace) -> None:
    """Replace the folder's contents. The folder stays, since it is a process's directory."""
    for entry in folder.iterdir():
        _remove(entry)
    workspace.export(folder)
    for name in _AGENT_SETTINGS:
        if (folder / name).parent.resolve().is_relative_to(folder):
            _remove(folder / name)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


def environment(folder: Path) -> dict[str, str]:
    """An agent's environment: kon's own, less whatever leads back to the user's repository."""
    here = Path.cwd()
    root = next((each for each in (here, *here.parents) if (each / ".git").exists()), None)
    if root and Path.home().is_relative_to(root):
        root = None  # a repository of dotfiles: the agent's own settings are inside it
    env = {}
    for name, value in os.environ.items():
        entries = value.split(os.pathsep)
        kept = [entry for entry in entries if not (root and _is_under(entry, root))]
        if kept and not _PRIVATE.fullmatch(name):
            env[name] = os.pathsep.join(kept)
    return env | {"PWD": str(folder), "GIT_CEILING_DIRECTORIES": str(folder.parent)}


def _is_under(text: str, root: Path) -> bool:
    return root.name in text and Path(text).is_relative_to(root)  # the first test is far quicker


def may_run(call: Mapping[str, Any], folder: Path) -> bool:
    """Whether a tool call only reads, and only inside the folder."""
    if call.get("kind") not in ("read", "search"):
        return False
    paths = [location.get("path") for location in call.get("locations") or ()]
    if isinstance(arguments := call.get("rawInput"), dict):
        paths += [arguments[name] for name in _PATH_ARGUMENTS if arguments.get(name)]
    # An agent reads its own folder without asking, so a request that names no path is suspect.
    return bool(paths) and all(_inside(path, folder) for path in paths)


def _inside(path: Any, folder: Path) -> bool:
    try:
        return (folder / Path(path).expanduser()).resolve().is_relative_to(folder)
    except (TypeError, ValueError, OSError, RuntimeError):
        return False


# One agent process and its one session, over the Agent Client Protocol.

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


# A coding agent as a seat: one conversation for the whole debate, sent only what is new.

_CONTEXT = 100_000  # the protocol does not say; agents compact their own history
# Agents' names for a mode that asks before it changes anything, best first. "plan" is last
# because it brings instructions of its own.
_CAREFUL_MODES = ("read-only", "default", "ask", "approve", "plan")
_ANSWER_NOW = "Use no more tools: you may only read here. Give your whole answer now."


class AgentBackend:
    """One seat, played by one agent process."""

    def __init__(self, provider: Provider, model: str, access: Access) -> None:
        self._name = provider.name
        self._model = model
        self._access = access
        self._session: AgentSession | None = None
        self._last_session: AgentSession | None = None  # kept after it ends, for its stderr
        self._system: str | None = None  # what the session was told; None before its first prompt
        self._sent: set[str] = set()

    async def traits(self) -> Traits:
        async with self._running():
            context = self._access.contexts.get(self._model or self._name, _CONTEXT)
            return Traits(context, structured=False, workspace=True)

    async def ask(self, request: Request) -> Reply:
        async with self._running() as session:
            await session.show(request.workspace)
            if self._system is None:
                await self._configure(session, request.effort)
            prompt = _prompt(request, self._system, self._sent)
            self._system = request.system
            self._sent.update(request.messages[-1].parts)
            text, used_tools, response = await session.prompt(prompt, request.on_output)
            responses = [response]
            if not text and used_tools:  # many agents end their turn when a tool is refused
                text, _, response = await session.prompt(_ANSWER_NOW, request.on_output)
                responses.append(response)
            reply, stop = _reply(text, responses), response.get("stopReason")
            if reply.tokens_out and (stop != "end_turn" or not text):
                request.on_lost(reply)
            if stop != "end_turn":
                raise stop_fault(stop, f"The agent {self._name}")
            if not text:
                raise session.failure("gave an empty reply")
            return reply

    def failure(self, what: str) -> ModelError:
        """An error that names the agent, and ends with the end of its stderr."""
        if self._last_session is None:
            return ModelError(f"The agent {self._name} {what}.")
        return self._last_session.failure(what)

    async def close(self) -> None:
        session, self._session, self._system = self._session, None, None
        self._sent.clear()
        if session:
            await session.close()

    @asynccontextmanager
    async def _running(self) -> AsyncIterator[AgentSession]:
        """The agent's session, started if need be, and ended if the block fails."""
        try:
            if self._session is None:
                self._session = AgentSession(self._name, self._access)
                self._last_session = self._session
                await self._session.start(agent_commands(self._access)[self._name])
            yield self._session
        except BaseException:
            # Its conversation no longer matches the record, so any later turn starts afresh.
            await self.close()
            raise

    async def _configure(self, session: AgentSession, effort: str | None) -> None:
        """Open the session, and choose its mode, model and effort."""
        opened = await session.open()
        await _make_careful(session, opened)
        if self._model:
            opened |= await self._choose_model(session, opened)  # its levels of effort may differ
        if effort and await _choose(session, opened, "thought_level", effort) is None:
            self._access.notify(f"{self._name} does not take effort={effort}; going on without.")

    async def _choose_model(self, session: AgentSession, opened: Json) -> Json:
        """Set the model, as a config option or, as Gemini CLI has it, with `session/set_model`."""
        chosen = await _choose(session, opened, "model", self._model)
        if chosen is not None:
            return chosen
        listed = (opened.get("models") or {}).get("availableModels") or ()
        for model in listed:
            if self._model.lower() in (model["modelId"].lower(), model.get("name", "").lower()):
                return await session.set("set_model", modelId=model["modelId"])
        names = [*_choices(_option(opened, "model")), *(model["modelId"] for model in listed)]
        offered = ", ".join(dict.fromkeys(names)) or "no choice of model"
        raise ModelError(
            f"The agent {self._name} has no model '{self._model}'; it offers {offered}."
        )


async def _make_careful(session: AgentSession, opened: Json) -> None:
    """Leave a mode that edits without asking, which the user's own settings may have chosen."""
    modes = opened.get("modes") or {}
    listed = [mode["id"] for mode in modes.get("availableModes", ())]
    for mode in _CAREFUL_MODES:
        if await _choose(session, opened, "mode", mode) is not None:
            return
        if mode in listed:
            if mode != modes.get("currentModeId"):
                await session.set("set_mode", modeId=mode)
            return


async def _choose(session: AgentSession, opened: Json, category: str, wanted: str) -> Json | None:
    """Set an option by its value or its name. None if the agent does not offer that."""
    option = _option(opened, category)
    for value, name in _choices(option).items():
        if wanted.lower() in (value.lower(), name.lower()):
            if value == option.get("currentValue"):
                return {}
            return await session.set("set_config_option", configId=option["id"], value=value)
    return None


def _option(opened: Json, category: str) -> Json:
    """The session's option in this category, such as "model"; empty if it has none."""
    options = opened.get("configOptions") or ()
    return next((each for each in options if category in (each.get("category"), each["id"])), {})


def _choices(option: Json) -> dict[str, str]:
    """Each value's name. The choices may come in groups."""
    entries = (
        each for group in option.get("options", ()) for each in group.get("options", [group])
    )
    return {entry["value"]: entry.get("name", "") for entry in entries}


def _prompt(request: Request, told: str | None, sent: set[str]) -> str:
    """What the agent has not seen yet. `told` is its system prompt, and `sent` the parts it has."""
    *earlier, last = request.messages
    whole = told is None or request.resend
    pieces = []
    if whole or request.system != told:
        pieces.append(request.system)
    if whole:
        for message in earlier:
            if message.role == "user":
                pieces.append(message.text)
            else:
                pieces.append(f"<your-reply>\n{message.text}\n</your-reply>")
    # A small model's prompt stands alone each turn, and would fill this conversation with repeats.
    *material, brief = last.parts
    pieces += [part for part in material if whole or part not in sent]
    return "\n\n".join(piece for piece in (*pieces, brief) if piece)


def _reply(text: str, responses: list[Json]) -> Reply:
    """The reply, with the token counts of all the prompts that it took."""
    usages = [response["usage"] for response in responses if response.get("usage")]

    def total(name: str) -> int:
        return sum(usage.get(name) or 0 for usage in usages)

    is_split = any(usage.get("outputTokens") is not None for usage in usages)
    if not (total("totalTokens") and is_split):
        return Reply(text)
    # Agents differ on whether inputTokens counts the cache, and agree on the total.
    written = total("outputTokens")
    read, write = total("cachedReadTokens"), total("cachedWriteTokens")
    return Reply(text, total("totalTokens") - written, written, read, write)
