"""Agent seats, against agent processes. `bare` ones start faster, where the SDK adds nothing."""

import asyncio
import os
import shlex
import signal
import subprocess
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from kon.errors import ModelError
from kon.providers import acp as acp_session, open_backend
from kon.providers.base import Access, Message, Reply, Request
from providers.seats import closing
from scripted.agent import ScriptedAgent

FIRST = Request("Be fair.", [Message("user", ("One?",))])
SECOND = replace(
    FIRST, messages=[*FIRST.messages, Message("assistant", ("Yes.",)), Message("user", ("Two?",))]
)
WHOLE = "Be fair.\n\nOne?\n\n<your-reply>\nYes.\n</your-reply>\n\nTwo?"


@dataclass(frozen=True)
class Files:
    key: str
    names: tuple[str, ...]

    def export(self, folder):
        assert not list(folder.iterdir())
        for name in self.names:
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text("text")


def use(command, action, model="", name="fake", **access):
    async def run():
        backend = open_backend(name, model, Access(agents={name: command}, **access))
        async with closing(backend):
            return await action(backend)

    return asyncio.run(run())


def ask(agent, *requests, **options):
    async def in_turn(backend):
        assert (await backend.traits()).workspace
        return [await backend.ask(request) for request in requests]

    return use(agent.command, in_turn, **options)


def eventually(condition):
    deadline = time.monotonic() + 10
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def is_gone(pid):
    try:
        os.kill(pid, 0)
        # In a container nothing may reap an orphan.
        return sys.platform == "linux" and ") Z " in Path(f"/proc/{pid}/stat").read_text()
    except (ProcessLookupError, FileNotFoundError):
        return True


def assert_nothing_is_left(agent):
    pids = [each["pid"] for each in agent.events("start")]
    pids += [each["child"] for each in agent.events("child")]
    assert eventually(lambda: all(map(is_gone, pids)))
    assert not any(Path(each["env"]["PWD"]).exists() for each in agent.events("start"))


def test_one_process_is_sent_only_what_is_new(tmp_path):
    agent = ScriptedAgent(tmp_path, child="session", stderr="chatter\n" * 50_000)
    progress = []
    judging = Request("Now judge.", [Message("user", ("Who won?",))], on_output=progress.append)
    replies = ask(agent, FIRST, SECOND, replace(SECOND, resend=True), judging)
    assert replies[1] == Reply("Reply 2.")
    prompts = [each["text"] for each in agent.events("prompt")]
    assert prompts == ["Be fair.\n\nOne?", "Two?", WHOLE, "Now judge.\n\nWho won?"]
    assert len(agent.events("start")) == 1 and progress[-1] > 0
    assert_nothing_is_left(agent)


TURN = {"totalTokens": 130, "inputTokens": 10, "outputTokens": 20, "cachedReadTokens": 100}
CALLS = [
    {"totalTokens": 55, "outputTokens": 5, "cachedReadTokens": 50, "cachedWriteTokens": None},
    {"totalTokens": 75, "outputTokens": 15, "cachedReadTokens": 50, "_meta": {"tier": "a"}},
]


@pytest.mark.parametrize(
    ("script", "counts"),
    [
        ({"usage": TURN}, (110, 20, 100)),
        ({"call_usages": CALLS}, (110, 20, 100)),
        ({"call_usages": CALLS, "usage": TURN}, (110, 20, 100)),
        ({"call_usages": [None, "many", *CALLS]}, (110, 20, 100)),
        ({"call_usages": [{"totalTokens": 130}]}, (None, None, 0)),
    ],
    ids=["at the end", "for each call", "both", "some malformed", "only a total"],
)
def test_a_turns_tokens_are_counted_once_however_they_are_reported(tmp_path, script, counts):
    replies = ask(ScriptedAgent(tmp_path, bare=True, **script), FIRST, SECOND)
    assert replies == [Reply("Reply 1.", *counts), Reply("Reply 2.", *counts)]


def test_it_works_in_a_fresh_export_without_the_repositorys_agent_settings(tmp_path):
    agent = ScriptedAgent(tmp_path, bare=True)
    old = Files("1", ("src/a.py", ".claude/settings.json", ".mcp.json"))
    ask(agent, replace(FIRST, workspace=old), replace(SECOND, workspace=Files("2", ("b.py",))))
    assert [each["files"] for each in agent.events("prompt")] == [["src/a.py"], ["b.py"]]


def test_its_environment_does_not_lead_back_to_the_repository(tmp_path, monkeypatch):
    repository = tmp_path / "repository"
    (repository / ".git").mkdir(parents=True)
    monkeypatch.chdir(repository)
    for name in ("GIT_DIR", "XDG_DATA_DIRS", "VIRTUAL_ENV", "PWD", "OLDPWD"):
        monkeypatch.setenv(name, str(repository / "x"))
    monkeypatch.setenv("PATH", f"{repository}/bin", prepend=os.pathsep)
    monkeypatch.setenv("HTTPS_PROXY", "http://localhost:1/v1")
    agent = ScriptedAgent(tmp_path, bare=True)
    ask(agent, FIRST)
    env = agent.events("start")[0]["env"]
    assert not [name for name, value in env.items() if str(repository) in value]
    assert env["PATH"] and env["HTTPS_PROXY"] == "http://localhost:1/v1"


BASIC = {"https_proxy", "NO_PROXY", "LC_TIME", "NODE_EXTRA_CA_CERTS", "SystemRoot"}
CLAUDES = {"ANTHROPIC_API_KEY", "CLAUDE_CONFIG_DIR", "AWS_PROFILE"}
OTHERS = {"PAYROLL_DB_PASSWORD", "DATABASE_URL", "SSH_AUTH_SOCK", "CLAUDECODE", "GITHUB_TOKEN"}
CLOUDS = {"AWS_SECRET_ACCESS_KEY", "GOOGLE_APPLICATION_CREDENTIALS", "CLOUD_ML_REGION"}
EVERY = {*BASIC, *CLAUDES, *OTHERS, *CLOUDS, "OPENAI_API_KEY", "GEMINI_API_KEY", "TEAM_KEY"}


@pytest.mark.parametrize(
    ("name", "program", "arguments", "switch", "own"),
    [
        ("mine", "mine", ["gemini"], "CLAUDE_CODE_USE_BEDROCK=1", set()),
        ("codex", "wrapper", [], "CLAUDE_CODE_USE_BEDROCK=1", {"OPENAI_API_KEY"}),
        ("mine", "codex-acp", [], "A=1", {"OPENAI_API_KEY"}),
        ("mine", "npx", ["@google/gemini-cli@0.72"], "A=1", {"GEMINI_API_KEY"}),
        ("claude_code", "a", [], "CLAUDE_CODE_USE_BEDROCK=0", CLAUDES),
        ("claude_code", "a", [], "CLAUDE_CODE_USE_BEDROCK=1", {*CLAUDES, "AWS_SECRET_ACCESS_KEY"}),
        (
            "claude_code",
            "a",
            [],
            "CLAUDE_CODE_USE_VERTEX=true",
            {*CLAUDES, "GOOGLE_APPLICATION_CREDENTIALS", "CLOUD_ML_REGION"},
        ),
    ],
)
def test_it_gets_what_any_program_needs_and_its_vendors_variables(
    tmp_path, monkeypatch, name, program, arguments, switch, own
):
    for variable in EVERY:
        monkeypatch.setenv(variable, "x")
    monkeypatch.setenv(*switch.split("="))
    agent = ScriptedAgent(tmp_path, bare=True)
    (tmp_path / program).write_text(f"#!/bin/sh\nexec {shlex.join(agent.command)}\n")
    (tmp_path / program).chmod(0o755)
    use([str(tmp_path / program), *arguments], lambda backend: backend.traits(), name=name)
    assert agent.events("start")[0]["env"].keys() & EVERY == BASIC | own


def test_only_the_users_own_config_passes_more(shop, mine, tmp_path, monkeypatch):
    for variable in ("TEAM_KEY", "AWS_REGION", "PAYROLL_DB_PASSWORD"):
        monkeypatch.setenv(variable, "x")
    agent = ScriptedAgent(tmp_path, bare=True)
    (tmp_path / "codex-acp").write_text(f"#!/bin/sh\nexec {shlex.join(agent.command)}\n")
    (tmp_path / "codex-acp").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    mine.write_text("agents: {codex: {env: [TEAM_KEY, AWS_*]}, qwen: {env: PAYROLL_DB_PASSWORD}}")
    shop.kon("doctor", "--model", "codex")
    env = agent.events("start")[0]["env"]
    assert env["TEAM_KEY"] == env["AWS_REGION"] == "x" and "PAYROLL_DB_PASSWORD" not in env
    shop.write(".kon/config.yaml", "agents: {codex: {env: [PAYROLL_DB_PASSWORD]}}")
    assert "only in your own config" in shop.kon("design", "Cache", "--model", "codex", code=2).err


@pytest.mark.parametrize("script", [{"crash_at": 0}, {"logged_out": True, "bare": True}])
def test_one_that_cannot_start_or_log_in_says_how_to_pass_a_variable(tmp_path, script):
    with pytest.raises(ModelError, match=r"agents: \{fake: \{env: \[NAME\]\}\}"):
        ask(ScriptedAgent(tmp_path, **script), FIRST)


@pytest.mark.parametrize("adapter", ["codex", "claude"])
def test_an_adapters_words_are_shown_and_the_models_messages_are_kept_apart(tmp_path, adapter):
    script = {"warning": "No metadata.", "aside": "Compacted.", "commentary": "I will answer."}
    notices = []
    agent = ScriptedAgent(tmp_path, bare=True, adapter=adapter, **script)
    assert ask(agent, FIRST, notify=notices.append) == [Reply("I will answer.\n\nReply 1.")]
    assert notices == ["fake says: No metadata.", "fake says: Compacted."]


@pytest.mark.parametrize(
    "script",
    [
        {"adapter": "codex", "error": "Not supported.", "replies": [""]},
        {"adapter": "codex", "error": "Not supported.", "replies": ["Half of it"]},
        {"adapter": "codex", "aside": "Not supported.", "replies": [""]},
        {"adapter": "claude", "error": "Not supported.", "replies": [""]},
    ],
)
def test_a_services_error_fails_the_turn(shop, hire, script):
    hire("fake", bare=True, **script)
    failed = shop.kon("design", "Cache prices", "--model", "fake", code=3)
    assert "The agent fake failed: " in failed.err and "Not supported." in failed.err
    assert not list(shop.root.glob(".kon/*.md"))


def test_only_reads_inside_the_export_are_allowed_and_commentary_is_dropped(tmp_path):
    wishes = [
        {"kind": "read", "path": "a.py"},
        {"kind": "read", "path": "../elsewhere"},
        {"kind": "read"},
        {"kind": "edit", "path": "a.py"},
        {"kind": "execute"},
        {"kind": "switch_mode"},
    ]
    agent = ScriptedAgent(tmp_path, permissions=wishes, modes=["yolo", "plan", "default"])
    assert ask(agent, FIRST) == [Reply("Reply 1.")]
    outcomes = [each["outcome"] for each in agent.events("permission")]
    assert outcomes == ["allow_once"] + ["reject_once"] * 5
    assert [each["id"] for each in agent.events("mode")] == ["default"]


def test_an_agent_that_gives_up_at_a_refusal_is_told_to_answer(tmp_path):
    agent = ScriptedAgent(tmp_path, permissions=[{"kind": "execute"}], replies=["", "My answer."])
    assert ask(agent, FIRST) == [Reply("My answer.")]


def test_the_model_and_the_effort_are_chosen(tmp_path):
    agent = ScriptedAgent(tmp_path, models=["small", "large"], efforts=["low", "high"])
    ask(agent, replace(FIRST, effort="high"), model="Large")
    chosen = [(each["id"], each["value"]) for each in agent.events("option")]
    assert chosen == [("model-id", "large"), ("thought_level-id", "high")]


def test_an_effort_that_it_lacks_is_announced(tmp_path):
    notices = []
    ask(ScriptedAgent(tmp_path, bare=True), replace(FIRST, effort="high"), notify=notices.append)
    assert notices == ["fake does not take effort=high; going on without."]


def test_an_unknown_model_is_refused_before_any_prompt(tmp_path):
    agent = ScriptedAgent(tmp_path, models=["small", "large"])
    with pytest.raises(ModelError, match="no model 'huge'; it offers small, large"):
        ask(agent, FIRST, model="huge")
    assert not agent.events("prompt")


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ({"crash_at": 0}, "exited with code 1.*out of luck"),
        ({"crash_at": 2, "bare": True, "child": "group"}, "exited with code 1.*out of luck"),
        ({"logged_out": True}, "is not logged in"),
        ({"replies": [" "], "bare": True}, "gave an empty reply"),
        ({"stop": "refusal"}, "refused"),
    ],
)
def test_a_failing_agent_is_named(tmp_path, monkeypatch, script, cause):
    monkeypatch.setenv("AGENT_TOKEN", "0123456789abcdef")
    agent = ScriptedAgent(tmp_path, stderr="0123456789abcdef\nout of luck\n", **script)
    with pytest.raises(ModelError, match=f"The agent fake {cause}") as caught:
        ask(agent, FIRST, SECOND)
    assert "0123456789abcdef" not in str(caught.value)
    assert_nothing_is_left(agent)


def test_a_missing_program_is_named(tmp_path):
    with pytest.raises(ModelError, match=r"fake could not start `.*absent`"):
        use([str(tmp_path / "absent")], lambda backend: backend.traits())


def test_a_program_that_does_not_speak_the_protocol_times_out(monkeypatch):
    monkeypatch.setattr(acp_session, "START_SECONDS", 0.3)
    command = [sys.executable, "-c", "import time; print('Welcome!', flush=True); time.sleep(60)"]
    with pytest.raises(ModelError, match="did not answer `initialize`"):
        use(command, lambda backend: backend.traits())


def test_a_cut_turn_is_cancelled_and_the_next_gets_the_whole_conversation(tmp_path):
    agent = ScriptedAgent(tmp_path, delay=0.5)

    async def cut_then_ask(backend):
        call = asyncio.create_task(backend.ask(FIRST))
        while not agent.events("prompt"):
            await asyncio.sleep(0.01)
        call.cancel()
        with pytest.raises(asyncio.CancelledError):
            await call
        return await backend.ask(SECOND)

    # SIGTERM follows the notice at once, and could end the agent before it has logged it.
    command = ["sh", "-c", 'trap "" TERM; exec "$@"', "sh", *agent.command]
    assert use(command, cut_then_ask).text == "Reply 1."
    assert len(agent.events("cancel")) == 1
    assert agent.events("prompt")[1]["text"] == WHOLE


def test_ctrl_c_leaves_nothing_even_if_the_backend_is_never_closed(tmp_path):
    agent = ScriptedAgent(tmp_path, bare=True, delay=60, child="session")
    program = """
import asyncio, signal, sys
from kon.providers import open_backend
from kon.providers.base import Access, Message, Request
signal.signal(signal.SIGINT, signal.default_int_handler)
backend = open_backend("fake", "", Access(agents={"fake": sys.argv[1:]}))
try:
    asyncio.run(backend.ask(Request("", [Message("user", ("Well?",))])))
except KeyboardInterrupt:
    sys.exit(130)
"""
    command = [sys.executable, "-c", program, *agent.command]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as kon:
        assert eventually(lambda: agent.events("prompt"))
        kon.send_signal(signal.SIGINT)
        assert kon.communicate(timeout=10)[1] == b""
    assert kon.returncode == 130
    assert_nothing_is_left(agent)


def test_a_model_is_chosen_from_a_list_like_gemini_clis(shop, hire):
    agent = hire("fake", bare=True, listed_models=["auto", "gemini-pro"])
    shop.kon("doctor", "--model", "fake:gemini-pro")
    assert [event["id"] for event in agent.events("model")] == ["gemini-pro"]
    refused = shop.kon("doctor", "--model", "fake:other", code=1)
    assert "has no model 'other'; it offers auto, gemini-pro." in refused.out


@pytest.mark.parametrize(("command", "code"), [(("design", "Cache prices"), 3), (("doctor",), 1)])
def test_an_agent_that_times_out_is_named_with_its_stderr(shop, hire, command, code):
    agent = hire("fake", bare=True, delay=60, stderr="Quota exceeded, retrying")
    done = shop.kon(*command, "--model", "fake", "--timeout", "2", code=code)
    said = (
        "The agent fake gave no reply within 2 s (see --timeout); its stderr ends: Quota exceeded"
    )
    assert said in " ".join((done.out + done.err).split())
    assert_nothing_is_left(agent)


def test_a_logged_out_gemini_is_told_to_use_a_key(shop, hire):
    hire("gemini", bare=True, logged_out=True)
    assert (
        "not logged in: set GEMINI_API_KEY" in shop.kon("doctor", "--model", "gemini", code=1).out
    )
