"""The providers and coding agents that kon knows. Config, trust, cost and doctor read them here.

To add a provider, write a `Backend` and give it a row in `PROVIDERS`. The names of models change
often, so they are here and nowhere else.
"""

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from kon.providers.base import Access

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
    can_verify: bool = True  # False if its models call missing work built
    is_agent: bool = False  # a coding agent: it has its own login, and its cost is unknown

    def full_name(self, model: str) -> str:
        """Expand an alias or the default. An empty result leaves the choice to the provider."""
        model = model or self.default_model
        return self.aliases.get(model.lower(), model)


# What the rows of one API have in common.
_hosted = partial(Provider, metered=True, runs_locally=False)
_claude = partial(_hosted, default_model="opus", aliases=_CLAUDE)
_compatible = partial(
    _hosted, backend="kon.providers.openai:OpenAIBackend", extra="openai", needs_model=True
)

_ROWS = (
    _claude(
        name="anthropic",
        backend="kon.providers.anthropic:AnthropicBackend",
        key_variable="ANTHROPIC_API_KEY",
        url_variable="ANTHROPIC_BASE_URL",
        default_url="https://api.anthropic.com",
    ),
    _compatible(
        name="openai",
        key_variable="OPENAI_API_KEY",
        url_variable="OPENAI_BASE_URL",
        default_url="https://api.openai.com/v1",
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
        can_verify=False,
    ),
    _compatible(  # kon starts nothing, and only calls a server that the user has started
        name="ollama",
        metered=False,
        needs_model=False,
        url_variable="OLLAMA_HOST",
        default_url="http://127.0.0.1:11434/v1",
        likely_context=32_000,
    ),
    _compatible(
        name="openrouter",
        key_variable="OPENROUTER_API_KEY",
        default_url="https://openrouter.ai/api/v1",
        likely_context=128_000,
    ),
    _compatible(
        name="deepseek",
        key_variable="DEEPSEEK_API_KEY",
        default_url="https://api.deepseek.com",
        likely_context=128_000,
    ),
    _compatible(
        name="google",
        key_variable="GEMINI_API_KEY",
        other_key_variable="GOOGLE_API_KEY",
        default_url="https://generativelanguage.googleapis.com/v1beta/openai",
    ),
    _claude(
        name="bedrock",
        backend="kon.providers.anthropic:BedrockBackend",
        extra="bedrock",
        key_variable="AWS_BEARER_TOKEN_BEDROCK",
        own_login="the AWS SDK's usual credentials",
        needs_variables=(("AWS_REGION", "AWS_DEFAULT_REGION", "AWS_PROFILE"),),
        url_variable="ANTHROPIC_BEDROCK_BASE_URL",
        aliases={alias: f"global.anthropic.{model}" for alias, model in _CLAUDE.items()},
        price_list="aws",
    ),
    _claude(
        name="vertex",
        backend="kon.providers.anthropic:VertexBackend",
        extra="vertex",
        key_variable="CLOUDSDK_AUTH_ACCESS_TOKEN",
        own_login="Google's application default credentials",
        needs_variables=(("CLOUD_ML_REGION",), ("ANTHROPIC_VERTEX_PROJECT_ID",)),
        url_variable="ANTHROPIC_VERTEX_BASE_URL",
        price_list="google",
    ),
    _claude(
        name="foundry",
        backend="kon.providers.anthropic:FoundryBackend",
        key_variable="ANTHROPIC_FOUNDRY_API_KEY",
        needs_variables=(("ANTHROPIC_FOUNDRY_RESOURCE", "ANTHROPIC_FOUNDRY_BASE_URL"),),
        url_variable="ANTHROPIC_FOUNDRY_BASE_URL",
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
    shipped = PROVIDERS.get(name) or _hosted(name=name, backend=backend)
    return _hosted(
        name=name,
        backend=backend,
        extra=extra,
        metered=shipped.metered,
        key_variable=shipped.key_variable,
        other_key_variable=shipped.other_key_variable,
        price_list=shipped.price_list,
    )


def key_variables(named: Mapping[str, str]) -> set[str]:
    """Every variable that may hold a provider's key: the rows', and those that a config names."""
    return {row.key_variable for row in PROVIDERS.values()} | set(named.values())


# The coding agents.

# The row of an agent. All speak one protocol, so only their names differ.
agent_row = partial(
    Provider,
    backend="kon.providers.acp:AgentBackend",
    metered=False,
    runs_locally=True,
    extra="agents",
    is_agent=True,
)


class Agent(NamedTuple):
    """A coding agent: how it is started and installed, and the variables that it is given."""

    name: str
    line: str  # its command
    variables: str = ""  # its vendor's, with spaces between; `*` stands for any letters
    package: str = ""  # on npm
    adapts: str = ""  # the program that the command is an adapter for
    login: str = "run it once to log in"
    is_configured: bool = False  # the user's own config gives the command

    @property
    def command(self) -> list[str]:
        return shlex.split(self.line)

    @property
    def path(self) -> str | None:
        """Where its program is; None if that is not on PATH."""
        return shutil.which(self.command[0])

    @property
    def lacks_adapter(self) -> bool:
        """Whether the agent itself is on PATH, and its ACP adapter is not."""
        return bool(not self.path and self.adapts and shutil.which(self.adapts))

    @property
    def remedy(self) -> str:
        """What to do if its program is not on PATH."""
        if self.is_configured:
            return f"correct agents.{self.name} in your own config"
        if self.package:
            return f"npm install -g {self.package}"
        return f"install {self.command[0]}"

    def needs(self) -> str:
        """Its vendor's variables, and those of a cloud that the user has switched it to."""
        clouds = [
            variables
            for (vendor, switch), variables in _CLOUDS.items()
            if vendor in self.variables
            and os.environ.get(switch, "").lower() in ("1", "true", "yes", "on")
        ]
        return " ".join([self.variables, *clouds])


_GOOGLE_CLOUD = "GOOGLE_APPLICATION_CREDENTIALS GOOGLE_CLOUD_* GCLOUD_PROJECT CLOUDSDK_*"
# A cloud's variables, by the vendor whose agent can run there and the switch that sends it.
_CLOUDS = {
    ("CLAUDE_*", "CLAUDE_CODE_USE_BEDROCK"): "AWS_*",
    ("CLAUDE_*", "CLAUDE_CODE_USE_VERTEX"): f"{_GOOGLE_CLOUD} CLOUD_ML_REGION VERTEX_REGION_*",
    ("CLAUDE_*", "CLAUDE_CODE_USE_FOUNDRY"): "AZURE_CLIENT_* AZURE_TENANT_ID AZURE_CONFIG_DIR",
    ("GEMINI_*", "GOOGLE_GENAI_USE_VERTEXAI"): _GOOGLE_CLOUD,
}
_AGENTS = (
    Agent(
        "claude_code",
        "claude-agent-acp",
        # Its own settings may choose Bedrock, where no profile would mean the wrong account.
        "CLAUDE_* ANTHROPIC_* MAX_THINKING_TOKENS API_TIMEOUT_MS AWS_PROFILE AWS_REGION",
        "@agentclientprotocol/claude-agent-acp",
        adapts="claude",
    ),
    Agent(
        "codex",
        "codex-acp",
        "CODEX_* OPENAI_* MODEL_PROVIDER DEFAULT_AUTH_REQUEST",
        "@agentclientprotocol/codex-acp",
        adapts="codex",
    ),
    Agent(
        "gemini",
        "gemini --acp",
        "GEMINI_* GOOGLE_API_KEY GOOGLE_GEMINI_* GOOGLE_GENAI_* GOOGLE_CLOUD_PROJECT*",
        "@google/gemini-cli",
        login="set GEMINI_API_KEY",
    ),
    Agent("qwen", "qwen --acp", "QWEN_* DASHSCOPE_*", "@qwen-code/qwen-code"),
    Agent("copilot", "copilot --acp", "COPILOT_* GH_HOST GH_TOKEN GITHUB_TOKEN", "@github/copilot"),
    Agent("cline", "cline --acp", "CLINE_*", "cline"),
    Agent("opencode", "opencode acp", "OPENCODE_*", "opencode-ai"),
    Agent("goose", "goose acp", "GOOSE_*"),
    Agent("kimi", "kimi acp", "KIMI_* MOONSHOT_*"),
    Agent("openhands", "openhands acp", "OPENHANDS_*"),
    Agent("hermes", "hermes acp", "HERMES_*"),
    Agent("cursor", "cursor-agent acp", "CURSOR_*"),
    Agent("kiro", "kiro-cli acp", "KIRO_*"),
)
AGENTS = {agent.name: agent for agent in _AGENTS}


def agents(access: Access) -> dict[str, Agent]:
    """Each agent, by name. The user's own agent or provider replaces a known agent."""
    known = {name: agent for name, agent in AGENTS.items() if name not in access.apis}
    for name, command in access.agents.items():
        # It is like the agent of its name, or the one that it runs, directly or as with `npx`.
        program = Path(command[0]).name
        packages = {re.sub(r"\b@.*", "", word) for word in command} - {""}
        run = (each for each in _AGENTS if program == each.command[0] or each.package in packages)
        like = AGENTS.get(name) or next(run, Agent("", ""))
        line = shlex.join(command)
        known[name] = like._replace(name=name, line=line, adapts="", is_configured=True)
    return known
