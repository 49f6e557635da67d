"""What is known about a seat before anything starts."""

import os
import subprocess
import sys

import pytest

from kon.errors import MissingExtra, ModelError, UsageError
from kon.providers import providers, require_ready
from kon.providers.base import Access
from kon.providers.credentials import has_credentials, ways_forward
from kon.providers.table import PROVIDERS, agents


@pytest.fixture(autouse=True)
def install(tmp_path, monkeypatch):
    """Start with no credentials and an empty PATH; the result puts a program on it."""
    for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "OPENAI_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    return lambda program: (tmp_path / program).touch(mode=0o755)


@pytest.mark.parametrize(
    ("provider", "model", "start"),
    [
        ("anthropic", "", "claude-opus-"),
        ("anthropic", "Haiku", "claude-haiku-"),
        ("local", "", "HuggingFaceTB/SmolLM2-1.7B"),
        ("local", "360M", "HuggingFaceTB/SmolLM2-360M"),
        ("local", "Some/Model", "Some/Model"),
        ("claude_code", "opus", "opus"),
    ],
)
def test_aliases_belong_to_their_provider(provider, model, start):
    assert providers(Access())[provider].full_name(model).startswith(start)


def test_the_users_agents_are_providers():
    access = Access(agents={"mine": ["my-agent"]})
    assert {"anthropic", "openai", "local", "codex", "mine"} <= providers(access).keys()
    assert providers(access)["mine"].is_agent and not providers(access)["local"].is_agent
    with pytest.raises(UsageError, match="no provider 'mine'"):
        require_ready("mine", "", Access())


def test_without_credentials_the_error_lists_lines_to_paste(install):
    install("gemini")
    install("claude")
    with pytest.raises(ModelError, match="ANTHROPIC_API_KEY is not set") as caught:
        require_ready("anthropic", "", Access())
    lines = [line.strip() for line in str(caught.value).splitlines()[1:]]
    assert lines == ways_forward(Access())
    commands = [line.partition("  #")[0] for line in lines]
    assert {f"export KON_MODEL={name}" for name in ("gemini", "local", "manual")} < set(commands)
    assert commands[1].endswith("claude-agent-acp && export KON_MODEL=claude_code")
    assert "codex" not in str(caught.value)


@pytest.mark.parametrize("name", ["API_KEY", "AUTH_TOKEN", "PROFILE", "BASE_URL"])
def test_credentials_in_the_environment_count_unless_another_key_is_named(monkeypatch, name):
    monkeypatch.setenv(f"ANTHROPIC_{name}", "x")
    assert has_credentials(PROVIDERS["anthropic"], Access())
    assert not has_credentials(PROVIDERS["anthropic"], Access(key_names={"anthropic": "TEAM_KEY"}))
    assert not has_credentials(PROVIDERS["openai"], Access())


def test_a_profile_on_disk_counts(tmp_path):
    configs = tmp_path / ".config/anthropic/configs"
    configs.mkdir(parents=True)
    assert not has_credentials(PROVIDERS["anthropic"], Access())
    (configs / "default.json").write_text("{}")
    assert has_credentials(PROVIDERS["anthropic"], Access())


def test_only_a_server_of_the_users_own_may_choose_the_openai_model(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "x")
    require_ready("openai", "", Access(base_urls={"openai": "http://localhost:1/v1"}))
    with pytest.raises(UsageError, match="openai:MODEL"):
        require_ready("openai", "", Access())


def test_a_missing_agent_comes_with_its_install_line(install):
    with pytest.raises(ModelError, match=r"(?s)agent gemini .*npm install -g @google/gemini-cli"):
        require_ready("gemini", "", Access())
    install("gemini")
    require_ready("gemini", "", Access())
    assert [agent.name for agent in agents(Access()).values() if agent.path] == ["gemini"]


@pytest.mark.parametrize(
    ("provider", "module", "extra"),
    [("openai", "openai", "openai"), ("local", "mistralrs", "local"), ("codex", "acp", "agents")],
)
def test_a_missing_extra_comes_with_its_install_line(monkeypatch, provider, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(MissingExtra, match=f"the '{extra}' extra. Run: .* install ") as caught:
        require_ready(provider, "", Access())
    assert "kon-debate" not in str(caught.value).partition("Run:")[0]


def test_opening_a_backend_imports_no_sdk():
    program = """
import sys
from kon.providers import base, open_backend
from kon.providers.credentials import ways_forward
ways_forward(base.Access())
for provider in ("anthropic", "openai", "local", "codex"):
    open_backend(provider, "", base.Access())
print({"anthropic", "openai", "mistralrs", "acp", "pydantic", "httpx2"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
