import json
import sys

import pytest

from kon.errors import install_line
from project import Project
from scripted.agent import ScriptedAgent
from scripted.server import KEY, Hang, ScriptedServer, Status

CONFIG = ".kon/config.yaml"


def doctor(project, *flags, code=0):
    return project.kon("doctor", "--json", *flags, code=code).json


def states(found):
    return {each["model"]: each["state"] for each in found["models"]}


def point_at(server, monkeypatch):
    for name, value in server.env.items():
        monkeypatch.setenv(name, value)


def test_it_shows_what_is_in_force_and_why(shop, mine, monkeypatch):
    shop.write(CONFIG, "stall_tolerance: 3\npanels: {pair: [manual, 'manual,role=poet']}")
    shop.write(".kon/templates/roles/poet.md", "Rhyme.")
    mine.write_text("max_debate_rounds: 6")
    monkeypatch.setenv("KON_MODEL", "manual")
    found = doctor(shop)
    settings = found["config"]["settings"]
    assert settings["model"] == {"value": "manual", "origin": "KON_MODEL"}
    assert settings["max_debate_rounds"] == {"value": 6, "origin": str(mine)}
    assert settings["stall_tolerance"] == {"value": 3, "origin": CONFIG}
    assert settings["turn_timeout"]["origin"] == "default"
    assert {"poet", "skeptic"} <= set(found["roles"])
    text = shop.kon("doctor").out
    for said in ("Tester <tester@example.com>", "manual (KON_MODEL)", "pair ", "No problems."):
        assert said in text


def test_each_model_is_asked_once_and_no_key_is_shown(shop, monkeypatch):
    shop.write(CONFIG, "model: openai:a\npanels: {p: [openai:a, openai:gone, 'claude-x']}")
    refusal = Status(401, f"bad key {KEY}")
    with ScriptedServer(lambda body: refusal if body["model"] == "gone" else "ready") as server:
        point_at(server, monkeypatch)
        found = doctor(shop)
        assert len(server.requests) == 3
        assert "checkout" not in server.requests[0].text
        text = shop.kon("doctor", "--offline").out
        assert len(server.requests) == 3
    assert states(found) == {
        "openai:a": "answers",
        "openai:gone": "failed",
        "anthropic:claude-x": "answers",
    }
    assert "from ANTHROPIC_API_KEY" in text
    assert KEY not in json.dumps(found) + text


def test_secrets_in_an_address_or_a_command_are_not_shown(shop, mine):
    mine.write_text(
        "model: manual\nagents: {a: [program, --key, hunter2]}\n"
        "providers: {openai: {base_url: 'https://me:hunter2@llm.example/v1?key=hunter2'}}"
    )
    text = shop.kon("doctor", "--offline").out + json.dumps(doctor(shop, "--offline"))
    assert "llm.example/v1" in text and "hunter2" not in text


def test_the_first_words_are_answer_enough_and_silence_is_bounded(shop, monkeypatch):
    with ScriptedServer([Hang()]) as server:
        point_at(server, monkeypatch)
        assert states(doctor(shop, "--model", "openai:a")) == {"openai:a": "answers"}
    with ScriptedServer(["late"], delay=1) as server:
        point_at(server, monkeypatch)
        found = doctor(shop, "--model", "openai:a", "--timeout", "0.2", code=1)
    assert "no reply within 0.2 s" in found["problems"][0]


def test_an_agent_runs_only_if_the_user_names_it(shop, mine, tmp_path):
    agent = ScriptedAgent(tmp_path, bare=True)
    mine.write_text(
        json.dumps({"agents": {"fake": agent.command}, "panels": {"m": ["manual"] * 2}})
    )
    shop.write(CONFIG, "model: fake\npanels: {p: [fake, 'local:135M']}")
    found = doctor(shop, code=1)
    assert set(states(found).values()) == {"not asked"}
    assert "cannot start a program" in found["problems"][0]
    assert not agent.events("start")
    assert states(doctor(shop, "--model", "fake"))["fake"] == "answers"
    assert agent.events("prompt")[0]["files"] == []


def test_a_logged_out_agent_is_named_with_its_stderr(shop, mine, tmp_path):
    agent = ScriptedAgent(tmp_path, bare=True, logged_out=True, stderr="Run fake login.")
    mine.write_text(json.dumps({"model": "fake", "agents": {"fake": agent.command}}))
    (problem,) = doctor(shop, code=1)["problems"]
    assert "fake is not logged in" in problem and "Run fake login." in problem


def test_a_local_model_is_not_downloaded(shop):
    (model,) = doctor(shop, "--model", "local:nobody/nothing")["models"]
    assert "not downloaded" in model["detail"]
    assert "neither a folder" in doctor(shop, "--model", "local:/no/such", code=1)["problems"][0]


def test_agents_and_missing_adapters_come_with_lines_to_paste(shop, monkeypatch):
    on_path = {"claude": "/bin/claude", "gemini": "/bin/gemini"}
    monkeypatch.setattr("shutil.which", on_path.get)
    text = shop.kon("doctor", code=1).out
    adapter = "npm install -g @agentclientprotocol/claude-agent-acp && export KON_MODEL=claude_code"
    assert f"without its adapter. Run: {adapter}" in text
    assert "/bin/gemini. To use it: export KON_MODEL=gemini" in text
    assert "There are no credentials" in text
    assert adapter in shop.kon("design", "Cache prices", code=3).err


def test_a_missing_extra_comes_with_its_line(shop, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    assert install_line("mcp") in shop.kon("doctor", "--model", "manual").out
    assert install_line("mcp") in shop.kon("mcp", code=2).err


def test_it_works_outside_a_repository(tmp_path):
    text = Project(tmp_path).kon("doctor", "--model", "manual").out
    assert "not a git repository" in text and "skeptic" in text


@pytest.mark.parametrize("whose", ["user", "repository"])
def test_a_broken_config_is_reported_and_no_model_is_asked(shop, mine, monkeypatch, whose):
    (mine if whose == "user" else shop.write(CONFIG, "")).write_text("modle: x")
    with ScriptedServer([]) as server:
        point_at(server, monkeypatch)
        found = doctor(shop, code=1)
        assert "broken" in shop.kon("doctor", code=1).out
    (problem,) = found["problems"]
    assert "Did you mean 'model'?" in problem
    assert not server.requests


def test_what_would_stop_a_debate_is_a_problem(shop):
    shop.write(".gitignore", ".kon/")
    shop.write(CONFIG, "model: manual\npanels: {lone: [manual], odd: [opsu, manual]}")
    ignored, lone, odd = doctor(shop, code=1)["problems"]
    assert "git ignores" in ignored and "Panel lone" in lone and "'opsu' is not a provider" in odd
    shop.git("config", "user.name", "")
    assert "no identity" in doctor(shop, code=1)["problems"][0]
