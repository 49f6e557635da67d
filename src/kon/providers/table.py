"""The providers and coding agents that kon knows. Config, trust, cost and doctor read them here."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from kon.providers.base import Access

# The table of providers. Config, credentials, trust, cost and `kon doctor` all read it.
#
# To add a provider, write a `Backend` and give it a row in `PROVIDERS`. The names of models change
# often, so they are here and nowhere else.

# Each optional extra in pyproject.toml, and the modules that show it is installed.
EXTRAS = {
    "openai": ("openai",),
    "local": ("mistralrs", "huggingface_hub"),
    "agents": ("acp",),
    "mcp": ("mcp",),
    "bedrock": ("boto3",),
    "vertex": ("google.auth", "requests"),
}

# The APIs that the user's config can name for a provider: each one's backend, and its extra.
APIS = {
    "anthropic": ("kon.providers.anthropic:AnthropicBackend", ""),
    "openai": ("kon.providers.openai:OpenAIBackend", "openai"),
}

_CLAUDE = {"opus": "claude-opus-5-6", "sonnet": "claude-sonnet-5-6", "haiku": "claude-haiku-5-5"}
# For an organisation that does not allow the data retention which newer models require.
CLAUDE_WITHOUT_RETENTION = "claude-opus-5-5"

# For the names above, where genai-prices has none: USD for a million tokens that are read, written,
# read from the cache, and cached. As of 2026-12-25.
CLAUDE_PRICES = {
    "opus": (4.00, 20.00, 0.20, 5.00),
    "sonnet": (2.00, 10.00, 0.10, 2.50),
    "haiku": (0.10, 0.50, 0.01, 0.125),
}


@dataclass(frozen=True, kw_only=True)
class Provider:
    """What can stand before the colon in a seat's `PROVIDER:MODEL`.

    `metered` and `runs_locally` have no default, so that a new row cannot escape `--max-cost` or
    the trust check by leaving them out.
    """

    name: str
    backend: str  # "module:Class", imported on first use and called as Class(row, model, access)
    metered: bool  # each token is paid for, so `--max-cost` refuses a model with no known price
    runs_locally: bool  # it starts a program or downloads a model, which a clone may not choose
    extra: str = ""  # the key of EXTRAS that it needs
    key_variable: str = ""  # the environment variable that holds its key, if it takes one
    other_key_variable: str = ""  # a second name that the vendor's own tools accept
    own_login: str = ""  # what its SDK signs in with when there is no key
    needs_variables: tuple[tuple[str, ...], ...] = ()  # one of each group must be set
    url_variable: str = ""  # the environment variable that points it at another server
    default_url: str = ""
    default_model: str = ""
    needs_model: bool = False  # the server at `default_url` does not choose a model by itself
    aliases: Mapping[str, str] = field(default_factory=dict)  # short names, in lower case
    likely_context: int = 200_000  # in tokens, for an estimate that is made without a call
    price_list: str = ""  # its name in genai-prices, if that is not `name`
    is_agent: bool = False  # a coding agent: it has its own login, and its cost is unknown

    def full_name(self, model: str) -> str:
        """Expand an alias or the default. An empty result leaves the choice to the provider."""
        model = model or self.default_model
        return self.aliases.get(model.lower(), model)


_ROWS = (
    Provider(
        name="anthropic",
        backend="kon.providers.anthropic:AnthropicBackend",
        metered=True,
        runs_locally=False,
        key_variable="ANTHROPIC_API_KEY",
        url_variable="ANTHROPIC_BASE_URL",
        default_url="https://api.anthropic.com",
        default_model="opus",
        aliases=_CLAUDE,
    ),
    Provider(
        name="openai",
        backend="kon.providers.openai:OpenAIBackend",
        metered=True,
        runs_locally=False,
        extra="openai",
        key_variable="OPENAI_API_KEY",
        url_variable="OPENAI_BASE_URL",
        default_url="https://api.openai.com/v1",
        needs_model=True,
    ),
    Provider(
        name="local",
        backend="kon.providers.local:LocalBackend",
        metered=False,
        runs_locally=True,
        extra="local",
        default_model="1.7b",
        aliases={
            "1.7b": "HuggingFaceTB/SmolLM2-1.7B-Instruct",
            "360m": "HuggingFaceTB/SmolLM2-360M-Instruct",
            "135m": "HuggingFaceTB/SmolLM2-135M-Instruct",
        },
        likely_context=8_192,
    ),
    Provider(
        name="ollama",
        backend="kon.providers.openai:OpenAIBackend",
        metered=False,
        runs_locally=False,  # kon only calls a server that the user has started
        extra="openai",
        url_variable="OLLAMA_HOST",
        default_url="http://127.0.0.1:11434/v1",
        likely_context=32_000,
    ),
    Provider(
        name="openrouter",
        backend="kon.providers.openai:OpenAIBackend",
        metered=True,
        runs_locally=False,
        extra="openai",
        key_variable="OPENROUTER_API_KEY",
        default_url="https://openrouter.ai/api/v1",
        needs_model=True,
        likely_context=128_000,
    ),
    Provider(
        name="deepseek",
        backend="kon.providers.openai:OpenAIBackend",
        metered=True,
        runs_locally=False,
        extra="openai",
        key_variable="DEEPSEEK_API_KEY",
        default_url="https://api.deepseek.com",
        needs_model=True,
        likely_context=128_000,
    ),
    Provider(
        name="google",
        backend="kon.providers.openai:OpenAIBackend",
        metered=True,
        runs_locally=False,
        extra="openai",
        key_variable="GEMINI_API_KEY",
        other_key_variable="GOOGLE_API_KEY",
        default_url="https://generativelanguage.googleapis.com/v1beta/openai",
        needs_model=True,
    ),
    Provider(
        name="bedrock",
        backend="kon.providers.anthropic:BedrockBackend",
        metered=True,
        runs_locally=False,
        extra="bedrock",
        key_variable="AWS_BEARER_TOKEN_BEDROCK",
        own_login="the AWS SDK's usual credentials",
        needs_variables=(("AWS_REGION", "AWS_DEFAULT_REGION", "AWS_PROFILE"),),
        url_variable="ANTHROPIC_BEDROCK_BASE_URL",
        default_model="opus",
        aliases={alias: f"global.anthropic.{model}" for alias, model in _CLAUDE.items()},
        price_list="aws",
    ),
    Provider(
        name="vertex",
        backend="kon.providers.anthropic:VertexBackend",
        metered=True,
        runs_locally=False,
        extra="vertex",
        key_variable="CLOUDSDK_AUTH_ACCESS_TOKEN",
        own_login="Google's application default credentials",
        needs_variables=(("CLOUD_ML_REGION",), ("ANTHROPIC_VERTEX_PROJECT_ID",)),
        url_variable="ANTHROPIC_VERTEX_BASE_URL",
        default_model="opus",
        aliases=_CLAUDE,
        price_list="google",
    ),
    Provider(
        name="foundry",
        backend="kon.providers.anthropic:FoundryBackend",
        metered=True,
        runs_locally=False,
        key_variable="ANTHROPIC_FOUNDRY_API_KEY",
        needs_variables=(("ANTHROPIC_FOUNDRY_RESOURCE", "ANTHROPIC_FOUNDRY_BASE_URL"),),
        url_variable="ANTHROPIC_FOUNDRY_BASE_URL",
        default_model="opus",
        aliases=_CLAUDE,
        price_list="azure",
    ),
)

PROVIDERS = {row.name: row for row in _ROWS}


# Names that the user's config cannot give to anything else. It may redefine any other row, so
# that adding a row here breaks no config.
RESERVED = ("manual", "anthropic", "openai", "local", *_CLAUDE)


def configured_row(name: str, api: str) -> Provider:
    """The row of a provider whose `api` the user's config gives. A vendor keeps its usual key."""
    backend, extra = APIS[api]
    row = Provider(name=name, backend=backend, metered=True, runs_locally=False, extra=extra)
    if shipped := PROVIDERS.get(name):
        return replace(
            row,
            metered=shipped.metered,
            key_variable=shipped.key_variable,
            other_key_variable=shipped.other_key_variable,
            price_list=shipped.price_list,
        )
    return row


def key_variables(named: Mapping[str, str]) -> set[str]:
    """Every variable that may hold a provider's key: the rows', and those that a config names."""
    return {row.key_variable for row in PROVIDERS.values()} | set(named.values())


def agent_row(name: str) -> Provider:
    """The row of a coding agent. All agents speak one protocol, so only their names differ."""
    return Provider(
        name=name,
        backend="kon.providers.acp:AgentBackend",
        metered=False,
        runs_locally=True,
        extra="agents",
        is_agent=True,
    )


# The coding agents that kon knows, and whether each is installed.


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
