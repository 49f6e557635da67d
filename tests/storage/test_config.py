import pytest

from kon.errors import UsageError
from kon.protocols.seats import Panel
from kon.providers.credentials import base_url
from kon.providers.table import PROVIDERS
from kon.storage.config import load_config
from kon.storage.repo import Repo

CONFIG = ".kon/config.yaml"
OPENAI = PROVIDERS["openai"]


def models(shop, *flags):
    calls = shop.kon("design", "Cache prices", "--dry-run", "--json", *flags).json["calls"]
    return {call["model"] for call in calls}


def test_flags_beat_the_environment_then_the_user_then_the_repository(shop, mine, monkeypatch):
    shop.write(CONFIG, "model: openai:repository")
    assert models(shop) == {"openai:repository"}
    mine.write_text("model: openai:user")
    assert models(shop) == {"openai:user"}
    monkeypatch.setenv("KON_MODEL", "openai:environment")
    assert models(shop) == {"openai:environment"}
    assert models(shop, "--model", "openai:flag") == {"openai:flag"}


def test_the_environments_server_beats_the_users(mine, monkeypatch):
    mine.write_text("providers: {openai: {base_url: 'https://user.example'}}")
    assert base_url(OPENAI, load_config(None)) == "https://user.example"
    monkeypatch.setenv("OPENAI_BASE_URL", "https://environment.example")
    assert base_url(OPENAI, load_config(None)) == "https://environment.example"


def test_patterns_add_up_and_each_panel_has_its_own_origin(shop, mine):
    shop.write(CONFIG, "exclude: vendor/\npanels: {team: [opus, opus], both: [opus, opus]}")
    mine.write_text("exclude: ['*.csv']\npanels: {both: [haiku, sonnet]}")
    config = load_config(Repo(shop.root))
    assert config.exclude == ("vendor/", "*.csv")
    assert config.panels == {"team": Panel(("opus", "opus")), "both": Panel(("haiku", "sonnet"))}
    assert config.origins == {
        "exclude": f"{CONFIG} and {mine}",
        "panels.team": CONFIG,
        "panels.both": str(mine),
    }


@pytest.mark.parametrize(
    "line",
    [
        "agents: {x: [program]}",
        "providers: {anthropic: {base_url: 'https://other.example'}}",
        "providers: {openai: {api_key_env: OTHER}}",
        "prices: {x: {input: 0, output: 0}}",
        "contexts: {x: 9}",
        "turn_timeout: 9",
    ],
)
def test_some_settings_are_the_users_alone(shop, mine, line):
    mine.write_text(line)
    assert load_config(None).origins
    shop.write(CONFIG, line)
    assert "only in your own config" in shop.kon("design", "Cache prices", code=2).err


@pytest.mark.parametrize("model", ["gemini", "local"])
def test_a_repository_cannot_choose_a_program(shop, model):
    shop.write(CONFIG, f"model: {model}")
    assert "cannot start a program" in shop.kon("design", "Cache prices", code=2).err


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_any_editors_file_reads_the_same(shop, encoding, newline):
    text = "---\n# Ours\nmodel: sonnet\nexclude:\n  - données/\n  - NO\n  - 1.10\nadr:\n"
    shop.write(CONFIG, text.replace("\n", newline).encode(encoding))
    config = load_config(Repo(shop.root))
    assert (config.model, config.exclude) == ("sonnet", ("données/", "NO", "1.10"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("modle: opus", "`modle` is not a setting. Did you mean 'model'?"),
        ("max-debate-rounds: 3", "Did you mean 'max_debate_rounds'?"),
        ("panels: {a: {seat: [opus]}}", "in `panels.a`, `seat` is not a setting. Did you mean"),
        ("providers: {opnai: {base_url: x}}", "Did you mean 'openai'?"),
        ("providers: {openai: {api_key_env: sk-hunter2}}", "not a key"),
        ("model: a\nmodel: b", "line 2 repeats the key 'model'"),
        ("model: opus\n\tadr: x", "line 2 is not valid YAML"),
        ("model: [a, b]", "`model` must be text"),
        ("- opus", "must hold `key: value` lines"),
        ("stall_tolerance: 0", "must be above 0"),
        ("turn_timeout: soon", "must be a number"),
        ("default_on_budget: stop", "harvest, resume, continue"),
        ("commit_message: '{what}'", "can hold {summary}"),
        ("prices: {m: {input: 1}}", "in `prices.m`, `output` must be a number"),
        ("contexts: {m: 0}", "above 0"),
        ("agents: {opus: x}", "a plain name that no provider has"),
        ("agents: {'a:b': x}", "a plain name"),
        ("agents: {a: {env: [KEY]}}", "an agent needs a command"),
        ("agents: {codex: {env: [KEY=hunter2]}}", "`env` lists the names of variables"),
        ('agents: {a: x "y}', "in `agents.a`, No closing quotation"),
    ],
)
def test_a_fault_is_one_line_that_names_the_file_and_the_cause(mine, text, cause):
    mine.write_text(text)
    with pytest.raises(UsageError) as raised:
        load_config(None)
    message = str(raised.value)
    assert message.startswith(f"{mine}: ") and cause in message
    assert "\n" not in message and "hunter2" not in message


def test_an_agents_command_has_three_spellings(mine, home):
    mine.write_text("agents:\n  a: ~/a --acp 'x y'\n  b: [b, acp]\n  c: {command: c}")
    agents = {"a": (f"{home}/a", "--acp", "x y"), "b": ("b", "acp"), "c": ("c",)}
    assert load_config(None).agents == agents


def test_a_misnamed_file_is_not_passed_over(shop):
    shop.write(".kon/config.yml", "exclude: [private/]")
    assert "config.yml" in shop.kon("design", "Cache prices", code=2).err


def test_no_break_spaces_do_not_spoil_a_pattern(mine):
    mine.write_text("exclude:\n  - private/ \n".replace(" ", "\xa0"), encoding="utf-8")
    assert load_config(None).exclude == ("private/",)
