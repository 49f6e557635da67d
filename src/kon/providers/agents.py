"""The coding agents that kon knows, and whether each is installed."""

import shutil
from dataclasses import dataclass
from typing import NamedTuple

from kon.providers.base import Access


class _Known(NamedTuple):
    """How an agent is started and installed."""

    command: str
    package: str = ""  # on npm
    adapts: str = ""  # the program that the command is an adapter for
    login: str = "run it once to log in"


_KNOWN = {
    "claude_code": _Known("claude-agent-acp", "@agentclientprotocol/claude-agent-acp", "claude"),
    "codex": _Known("codex-acp", "@agentclientprotocol/codex-acp", "codex"),
    "gemini": _Known("gemini --acp", "@google/gemini-cli", login="set GEMINI_API_KEY"),
    "qwen": _Known("qwen --acp", "@qwen-code/qwen-code"),
    "copilot": _Known("copilot --acp", "@github/copilot"),
    "cline": _Known("cline --acp", "cline"),
    "opencode": _Known("opencode acp", "opencode-ai"),
    "goose": _Known("goose acp"),
    "kimi": _Known("kimi acp"),
    "openhands": _Known("openhands acp"),
    "hermes": _Known("hermes acp"),
    "cursor": _Known("cursor-agent acp"),
    "kiro": _Known("kiro-cli acp"),
}


@dataclass(frozen=True)
class AgentStatus:
    """Whether an agent is on PATH, and what the user can do next."""

    name: str
    command: tuple[str, ...]
    found: bool
    hint: str  # how to use it if it was found, else how to install it
    lacks_adapter: bool = False  # the agent itself is on PATH, and its ACP adapter is not


def agent_commands(access: Access) -> dict[str, tuple[str, ...]]:
    """Each agent's command. The user's own agent or provider replaces a known agent."""
    known = {
        name: tuple(agent.command.split())
        for name, agent in _KNOWN.items()
        if name not in access.apis
    }
    return known | {name: tuple(command) for name, command in access.agents.items() if command}


def login_hint(name: str) -> str:
    """What to do about an agent that is not logged in."""
    return _KNOWN.get(name, _Known(name)).login


def agent_status(name: str, access: Access) -> AgentStatus:
    """Look for an agent's command on PATH."""
    command = agent_commands(access)[name]
    if shutil.which(command[0]):
        return AgentStatus(name, command, True, f"export KON_MODEL={name}")
    if access.agents.get(name):
        return AgentStatus(name, command, False, f"correct agents.{name} in your own config")
    known = _KNOWN[name]
    hint = f"install {command[0]}"
    if known.package:
        hint = f"npm install -g {known.package}"
    lacks_adapter = bool(known.adapts and shutil.which(known.adapts))
    return AgentStatus(name, command, False, hint, lacks_adapter)


def find_agents(access: Access) -> list[AgentStatus]:
    """The status of each agent that kon or the config knows."""
    return [agent_status(name, access) for name in agent_commands(access)]
