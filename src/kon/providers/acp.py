"""A coding agent as a seat, over the Agent Client Protocol.

Each seat has one process, one throwaway copy of the files and one conversation, which is sent only
what is new. Messages stay plain dicts on the SDK's connection: agents follow many versions of the
protocol, and a field that we never read should not fail a turn.
"""

import asyncio
import logging
import os
import shutil
import sys
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import cache
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from kon.errors import ModelError
from kon.providers.base import Access, Json, Reply, Request, Traits, Workspace
from kon.providers.child import Child
from kon.providers.credentials import BASIC_VARIABLES, scrub, variables_named
from kon.providers.faults import error_message, stop_fault
from kon.providers.table import Provider, agents

START_SECONDS = 90
_HELLO = {
    "protocolVersion": 1,
    "clientCapabilities": {
        "fs": {"readTextFile": False, "writeTextFile": False},
        "terminal": False,
        # Without `notices`, an adapter sends its own warnings as if the model had said them.
        "session": {"tokenUsage": {}, "notices": {}},
    },
}
_AUTH_REQUIRED = -32000
_SHOWN = 400  # characters of an agent's error, warning or stderr
_CONTEXT = 100_000  # the protocol does not say; agents compact their own history
# Agents' names for a mode that asks before it changes anything, best first. "plan" is last
# because it brings instructions of its own.
_CAREFUL_MODES = ("read-only", "default", "ask", "approve", "plan")
_ANSWER_NOW = "Use no more tools: you may only read here. Give your whole answer now."


class AgentBackend:
    """One seat, played by one agent process."""

    def __init__(self, provider: Provider, model: str, access: Access) -> None:
        self._agent = agents(access)[provider.name]
        self._name = provider.name
        self._model = model
        self._access = access
        self._child: Child | None = None  # kept after it ends, for its stderr
        self._resources = AsyncExitStack()
        self._connection: Any = None
        self._system: str | None = None  # what it has been told; None before its first prompt
        self._heard = _Heard()

    async def traits(self) -> Traits:
        async with self._running():
            context = self._access.contexts.get(self._model or self._name, _CONTEXT)
            return Traits(context, structured=False, workspace=True)

    async def ask(self, request: Request) -> Reply:
        async with self._running():
            await self._show(request.workspace)
            if self._system is None:
                await self._open(request.effort)
            usage: Counter[str] = Counter()
            prompt = self._what_is_new(request)
            for text in (prompt, _ANSWER_NOW):  # many agents end their turn when a tool is refused
                heard = self._heard = _Heard(request.on_output)
                response = await self._prompt(text)
                # Older agents give no updates, and put their sum in the response.
                usage.update(heard.usage or _counts(response.get("usage") or {}))
                said, asides = heard.words()
                if said or heard.failed or not heard.calls:
                    break
            reply, stop = Reply(said), response.get("stopReason")
            # Agents differ on whether inputTokens counts the cache, and agree on the total.
            if (total := usage["totalTokens"]) and "outputTokens" in usage:
                written = usage["outputTokens"]
                cached = usage["cachedReadTokens"], usage["cachedWriteTokens"]
                reply = Reply(said, total - written, written, *cached)
            if stop == "end_turn" and said and not heard.failed:
                self._announce(asides)
                return reply
            if reply.tokens_out:
                request.on_lost(reply)
            if stop != "end_turn":
                raise stop_fault(stop, f"The agent {self._name}")
            if heard.failed or asides:
                raise self._refusal(f"failed: {asides or said}")
            raise self.failure("gave an empty reply")

    def _what_is_new(self, request: Request) -> str:
        """Return what the agent has not seen yet, and note that it now has."""
        *earlier, last = request.messages
        whole = self._system is None or request.resend
        pieces = [request.system] if whole or request.system != self._system else []
        for each in earlier if whole else ():
            is_own = each.role == "assistant"
            pieces.append(f"<your-reply>\n{each.text}\n</your-reply>" if is_own else each.text)
        # A small model's prompt stands alone each turn, and would fill the session with repeats.
        *material, brief = last.parts
        pieces += [part for part in material if whole or part not in self._sent]
        self._system = request.system
        self._sent.update(last.parts)
        return "\n\n".join(filter(None, [*pieces, brief]))

    def failure(self, what: str, advice: str = "") -> ModelError:
        """An error that names the agent, and has the end of its stderr."""
        sentence = f"The agent {self._name} {scrub(what, self._access)[:_SHOWN]}".rstrip(".")
        if self._child and (stderr := scrub(self._child.stderr_tail, self._access)):
            sentence += f"; its stderr ends: {stderr[-_SHOWN:].rstrip('.')}"
        return ModelError(f"{sentence}.{advice}")

    def _refusal(self, what: str) -> ModelError:
        """A failure that may be for want of a variable, which says how to pass one."""
        return self.failure(
            what,
            " It gets only part of your environment. If it lacks a variable, name that under "
            f"`agents: {{{self._name}: {{env: [NAME]}}}}` in your own config.",
        )

    async def close(self) -> None:
        self._connection = None
        with suppress(OSError):
            await self._resources.aclose()

    @asynccontextmanager
    async def _running(self) -> AsyncIterator[None]:
        """Start the agent if need be, and end it if the block fails."""
        try:
            if self._connection is None:
                await self._start()
            yield
        except BaseException:
            # Its conversation no longer matches the record, so any later turn starts afresh.
            await self.close()
            raise

    async def _start(self) -> None:
        """Start a process that has been told nothing, and agree on the protocol."""
        self._session: Json = {}  # its ID, as each request gives it once there is one
        self._exported = ""
        self._system = None
        self._sent: set[str] = set()
        temporary = TemporaryDirectory(prefix="kon-", ignore_cleanup_errors=True)
        self._folder = Path(self._resources.enter_context(temporary)).resolve()
        env = _outside_repository(variables_named(f"{BASIC_VARIABLES} {self._agent.needs()}"))
        env |= variables_named(self._access.agent_variables.get(self._name, ""))
        env |= {"PWD": str(self._folder), "GIT_CEILING_DIRECTORIES": str(self._folder.parent)}
        name, *arguments = self._agent.command
        # Found here, because the agent's own PATH and directory are not ours.
        program = Path(self._agent.path or name).absolute()
        try:
            child = self._child = await Child.spawn([str(program), *arguments], env, self._folder)
        except OSError as error:
            raise self.failure(f"could not start `{name}`: {error.strerror}") from None
        self._connection = _sdk().Connection(self._handle, child.stdin, child.stdout)
        self._resources.push_async_callback(self._connection.close)
        self._resources.push_async_callback(child.end)
        await self._call("initialize", **_HELLO)

    async def _show(self, workspace: Workspace | None) -> None:
        """Bring the agent's copy of the files up to date."""
        if workspace is not None and (key := workspace.key) != self._exported:
            export = asyncio.create_task(asyncio.to_thread(_fill, self._folder, workspace))
            # A thread that is still writing would bring the folder back after its removal.
            self._resources.push_async_callback(asyncio.wait, [export])
            try:
                await asyncio.shield(export)
            except OSError as error:
                raise ModelError(f"Could not copy the files for {self._name}: {error}.") from None
            self._exported = key

    async def _open(self, effort: str | None) -> None:
        """Begin the session, and choose its mode, model and effort."""
        opened = await self._call("session/new", cwd=str(self._folder), mcpServers=[])
        self._session["sessionId"] = opened.get("sessionId", "")
        # The user's own settings may have chosen a mode that edits without asking.
        for mode in _CAREFUL_MODES:
            if await self._choose(opened, "mode", mode):
                break
        if self._model and not await self._choose(opened, "model", self._model):
            names = dict.fromkeys(choice.value for choice in _choices(opened, "model"))
            offered = ", ".join(names) or "no choice of model"
            raise ModelError(
                f"The agent {self._name} has no model '{self._model}'; it offers {offered}."
            )
        if effort and not await self._choose(opened, "thought_level", effort):
            self._access.notify(f"{self._name} does not take effort={effort}; going on without.")

    async def _choose(self, opened: Json, category: str, wanted: str) -> bool:
        """Choose by value or by name, if the agent offers that. What it offers may then change."""
        for value, name, current, method, params in _choices(opened, category):
            if wanted.lower() in (value.lower(), name.lower()):
                if value != current:
                    opened |= await self._call(method, **params)
                return True
        return False

    async def _prompt(self, text: str) -> Json:
        """Send a prompt, and wait for the end of the agent's turn."""
        try:
            return await self._call("session/prompt", prompt=[{"type": "text", "text": text}])
        except asyncio.CancelledError:
            with suppress(OSError):
                cancel = self._connection.send_notification("session/cancel", self._session)
                await asyncio.wait_for(cancel, 1)
            raise

    async def _call(self, method: str, **params: Any) -> Json:
        """Send the agent a request. The runner limits the time of a prompt, and we the rest."""
        assert self._child
        try:
            async with asyncio.timeout(None if method == "session/prompt" else START_SECONDS):
                result = await self._connection.send_request(method, self._session | params)
        except TimeoutError:
            what = f"did not answer `{method}` within {START_SECONDS} s"
        except OSError:
            what = await self._child.describe_exit()
        except _sdk().RequestError as error:
            what = f"failed: {error} {error_message(error.data)}"
            if error.code == _AUTH_REQUIRED:
                what = f"is not logged in: {self._agent.login} ({error})"
        else:
            return result if isinstance(result, dict) else {}
        raise self._refusal(what)

    async def _handle(self, method: str, params: Json, is_notification: bool) -> Json | None:
        """Handle a message that the agent sends to us."""
        if method == "session/request_permission":
            allowed = _may_run(self._heard.track(params["toolCall"]), self._folder)
            offered = {each["kind"]: each["optionId"] for each in reversed(params["options"])}
            # Never "always": the agent would write that into the user's own settings.
            choice = offered.get("reject_once")
            if allowed:
                choice = offered.get("allow_once", choice)
            if choice is None:
                return {"outcome": {"outcome": "cancelled"}}
            return {"outcome": {"outcome": "selected", "optionId": choice}}
        if not is_notification:
            raise _sdk().RequestError.method_not_found(method)
        if method == "session/update":
            update = params["update"]
            if update["sessionUpdate"] == "notice":
                self._announce(f"{update['title']} {update.get('description') or ''}")
            elif params["sessionId"] == self._session.get("sessionId"):
                self._heard.add(update)
        return None

    def _announce(self, text: str) -> None:
        """Show the user what the agent's adapter says for itself."""
        if text:
            self._access.notify(f"{self._name} says: {scrub(text, self._access)[:_SHOWN]}")


@cache
def _sdk() -> Any:
    """The SDK's connection module, loaded under a package name of our own.

    `import acp` would first build a class for every message of the protocol. That takes a second,
    and we use none of them.
    """
    spec = find_spec("acp")
    assert spec
    sys.modules["_kon_acp"] = module_from_spec(spec)
    # The SDK logs a traceback for faults that we report in a sentence.
    logging.getLogger("_kon_acp").addHandler(logging.NullHandler())
    return import_module("_kon_acp.connection")


# What an agent says.


class _Heard:
    """What an agent has sent in answer to one prompt."""

    def __init__(self, on_output: Callable[[int], None] = lambda tokens: None) -> None:
        self.calls: dict[str, Json] = {}
        self.usage: Counter[str] = Counter()
        self.failed = False
        self._on_output = on_output
        self._written = 0
        self._messages: dict[str | None, str] = {}  # since its last tool call, by their IDs
        self._is_codex = False

    def add(self, update: Json) -> None:
        """Take in one piece of its progress: some text, a tool call, token counts or a state."""
        match update:
            case {"sessionUpdate": "tool_call" | "tool_call_update"}:
                self.track(update)
            case {"sessionUpdate": "agent_message_chunk" | "agent_thought_chunk" as kind}:
                text, key = update["content"].get("text", ""), update.get("messageId")
                if kind == "agent_message_chunk":
                    self._messages[key] = self._messages.get(key, "") + text
                self._written += len(text)
                self._on_output(self._written // 4)
            case {"sessionUpdate": "token_usage"}:
                self.usage.update(_counts(update["usage"]))
            # Codex gives a service's error as text, and ends the turn as if all were well.
            case {"_meta": {"codex": {"threadStatus": {"type": state}}}}:
                self._is_codex = True
                self.failed |= state == "systemError"

    def track(self, update: Json) -> Json:
        """All that is known of a tool call, since each message gives only what has changed."""
        if update["toolCallId"] not in self.calls:
            self._messages.clear()  # they were commentary on the way to the answer
        call = self.calls.setdefault(update["toolCallId"], {})
        call |= {key: value for key, value in update.items() if value}
        return call

    def words(self) -> tuple[str, str]:
        """What the model said, and what its adapter did.

        An adapter that gives the model's messages IDs gives none to its own.
        """
        messages = {key: text.strip() for key, text in self._messages.items() if text.strip()}
        asides = messages.pop(None, "") if self._is_codex or any(messages) else ""
        return "\n\n".join(messages.values()), asides


def _counts(usage: Json) -> dict[str, int]:
    return {name: count for name, count in usage.items() if isinstance(count, int)}


class _Choice(NamedTuple):
    """A mode, a model or an effort that an agent offers, and the request that chooses it."""

    value: str
    name: str
    current: str | None  # the value in force
    method: str
    params: Json


def _choices(opened: Json, category: str) -> Iterator[_Choice]:
    """A session's choices: its config options, then the lists that Gemini CLI has instead."""
    for option in opened.get("configOptions") or ():
        if category in (option.get("category"), option["id"]):
            for group in option.get("options", ()):
                for each in group.get("options", [group]):
                    params = {"configId": option["id"], "value": each["value"]}
                    current, method = option.get("currentValue"), "session/set_config_option"
                    yield _Choice(each["value"], each.get("name", ""), current, method, params)
    listed = opened.get(f"{category}s") or {}
    for each in listed.get(f"available{category.title()}s") or ():
        value = each.get("modelId") or each["id"]
        current, method = listed.get(f"current{category.title()}Id"), f"session/set_{category}"
        yield _Choice(value, each.get("name", ""), current, method, {f"{category}Id": value})


# What an agent can reach: a throwaway copy of the files, and permission to read it.

# Agents load hooks, plugins and server commands from these, so a clone could run code with them.
_AGENT_SETTINGS = """
    .claude .cline .clinerules/hooks .codex .cursor .gemini .github/copilot .github/hooks
    .github/mcp.json .goose .hermes .kimi .kiro .mcp.json .opencode .openhands .qwen
    opencode.json opencode.jsonc
"""
_PATH_ARGUMENTS = ("path", "file_path", "filePath", "absolute_path", "dir_path", "directory")


def _fill(folder: Path, workspace: Workspace) -> None:
    """Replace the folder's contents. The folder stays, since it is a process's directory."""
    for entry in folder.iterdir():
        _remove(entry)
    workspace.export(folder)
    for name in _AGENT_SETTINGS.split():
        if (folder / name).parent.resolve().is_relative_to(folder):
            _remove(folder / name)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


def _outside_repository(env: dict[str, str]) -> dict[str, str]:
    """The variables, less the paths in them that lead back to the user's repository."""
    here = Path.cwd()
    root = next((each for each in (here, *here.parents) if (each / ".git").exists()), None)
    # In a repository of dotfiles, the agent's own settings are inside.
    if root is None or Path.home().is_relative_to(root):
        return env
    return {
        name: os.pathsep.join(kept)
        for name, value in env.items()
        if (kept := [p for p in value.split(os.pathsep) if not Path(p).is_relative_to(root)])
    }


def _may_run(call: Json, folder: Path) -> bool:
    """Whether a tool call only reads, and only inside the folder."""
    if call.get("kind") not in ("read", "search"):
        return False
    paths = [location.get("path") for location in call.get("locations") or ()]
    if isinstance(arguments := call.get("rawInput"), dict):
        paths += [arguments[name] for name in _PATH_ARGUMENTS if arguments.get(name)]
    try:
        found = [(folder / Path(path).expanduser()).resolve() for path in paths]
    except (TypeError, ValueError, OSError, RuntimeError):
        return False
    # An agent reads its own folder without asking, so a request that names no path is suspect.
    return bool(found) and all(path.is_relative_to(folder) for path in found)
