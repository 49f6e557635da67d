"""However a run with agents ends, it says why and leaves nothing behind."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from system.scene import until

DESIGN = ("design", "Cache price lookups", "--id", "d", "--model")
PANEL = ("debate", "Cache?", "--id", "d", "--seat", "slow", "--seat", "slow")


def alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
    return state.strip()[:1] not in (b"", b"Z")


def assert_nothing_is_left(shop, agent):
    pids = [event["pid"] for event in agent.events("start")]
    pids += [event["child"] for event in agent.events("child")]
    until(lambda: not any(map(alive, pids)))
    assert not [event for event in agent.events("start") if Path(event["env"]["PWD"]).exists()]
    assert shop.git("status", "--porcelain") == ""


def test_ctrl_c(shop, hire):
    agent = hire("slow", delay=60, child="session", bare=True)
    with shop.spawn(*PANEL, start_new_session=True) as process:
        until(lambda: len(agent.events("prompt")) == 2)
        os.killpg(process.pid, signal.SIGINT)
        error = process.communicate()[1]
    assert process.returncode == 130
    assert "kon resume d" in error and "Traceback" not in error
    assert_nothing_is_left(shop, agent)


def test_cancel(shop, hire):
    agent = hire("slow", delay=60, child="session", bare=True)
    shop.kon(*PANEL, "--background")
    until(lambda: len(agent.events("prompt")) == 2)
    assert shop.kon("cancel", "d", "--json").json["running"] is False
    assert_nothing_is_left(shop, agent)


def test_doctor_that_is_terminated(shop, hire):
    agent = hire("slow", delay=60, child="session", bare=True)
    with shop.spawn("doctor", "--model", "slow") as process:
        until(lambda: agent.events("prompt"))
        process.terminate()
    assert_nothing_is_left(shop, agent)


def test_a_timeout(shop, hire):
    agent = hire("slow", delay=60, child="group", bare=True, stderr="waiting for quota")
    error = shop.kon(*DESIGN, "slow", "--timeout", "2", code=3).err
    assert "Azusa (slow) failed. The agent slow gave no reply within 2 s" in error
    assert "its stderr ends: waiting for quota" in error
    assert_nothing_is_left(shop, agent)


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ({"logged_out": True, "bare": True}, "is not logged in"),
        ({"crash_at": 0}, "exited with code 1"),
        ({"replies": [""], "bare": True}, "gave an empty reply"),
    ],
)
def test_a_failing_agent_is_named_with_its_stderr(shop, hire, script, cause):
    agent = hire("fake", stderr="Some noise.\nRun `fake login`.\n", **script)
    error = shop.kon("design", "Cache", "--challenger", "fake", "--planner", "manual", code=3).err
    assert f"The agent fake {cause}" in error and "Run `fake login`." in error
    assert shop.subjects() == ["Add the shop"]
    assert_nothing_is_left(shop, agent)


def test_a_missing_agent_stops_the_run_before_any_other_starts(shop, hire, monkeypatch):
    agent = hire("fake", bare=True)
    monkeypatch.setattr("shutil.which", lambda name: None if name == "codex-acp" else name)
    error = shop.kon(*DESIGN, "fake", "--planner", "codex", code=3).err
    assert "The agent codex needs `codex-acp`" in error and "npm install -g" in error
    assert not agent.events("start")
