"""A coding agent as a seat: one conversation for the whole debate, sent only what is new."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from kon.errors import ModelError
from kon.providers.acp_session import AgentSession, Json
from kon.providers.agents import agent_commands
from kon.providers.base import Access, Reply, Request, Traits
from kon.providers.faults import stop_fault
from kon.providers.table import Provider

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
