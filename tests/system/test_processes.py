"""Several processes at once, and a debate in the background."""

import os
import pty
import signal
import subprocess
import threading

from kon.storage import commit
from scripted.agent import ScriptedAgent
from scripted.design import FORMS
from scripted.server import KEY, Status
from system.driver import Driven
from system.scene import (
    DESIGN,
    QUICK,
    assert_finished,
    configure,
    everything_kept,
    hook,
    kinds,
    until,
)


def test_one_process_holds_a_debate_and_takes_a_direction_from_another(shop, model):
    gate = model.hold("plan")
    run = Driven(shop, *DESIGN, "--yolo")
    until(lambda: "plan" in model.forms)
    for command in (("resume",), ("resume", "--background"), ("reject", "cache", "-m", "No.")):
        assert f"process {run.pid}" in shop.kon(*command, code=2).err
    assert shop.status("cache")["running"]
    assert "is running" in shop.kon("steer", "cache", "Prices change hourly.").err
    gate.set()
    assert run.result().code == 0
    assert_finished(shop, (*FORMS[:2], "direction", "plan", *FORMS[2:], "decision"))
    assert all("Prices change hourly." in request.text for request in model.requests[2:])


def test_a_debate_that_waits_for_its_first_reply_is_not_discarded(shop, model):
    gate = model.hold("exploration")
    run = Driven(shop, *DESIGN, "--pause")
    until(lambda: model.requests)
    assert f"process {run.pid}" in shop.kon("cancel", "cache", "--discard", code=2).err
    gate.set()
    assert run.result().code == 0
    assert kinds(shop) == ("exploration",)


def test_a_direction_given_just_before_a_pause_is_written(shop, model):
    gate = model.hold("exploration")
    run = Driven(shop, *DESIGN, "--pause")
    until(lambda: model.requests)
    shop.kon("steer", "cache", "Prices change hourly.")
    gate.set()
    assert run.result().code == 0
    assert kinds(shop) == ("exploration", "direction")


def test_two_debates_at_once(shop, model):
    hook(shop, "pre-commit", "sleep 0.05")  # so that their commits meet
    runs = [Driven(shop, "design", "Cache prices", "--id", name, "--fresh") for name in "ab"]
    assert [run.result().code for run in runs] == [0, 0]
    log = shop.git("log", "-8", "--format=%x00%(trailers:key=Kon-Debate,valueonly)", "--name-only")
    for name, *paths in map(str.split, log.split("\0")[1:]):
        assert paths
        assert all(path.endswith(f"-{name}.md") for path in paths)
    assert len(shop.subjects()) == 9
    assert (shop.git("status", "--porcelain"), shop.errors()) == ("", [])


def test_anothers_index_lock_is_waited_for(shop, model):
    lock = shop.write(".git/index.lock", "")
    threading.Thread(
        target=lambda: (until((shop.root / ".kon").exists), threading.Timer(0.3, lock.unlink).run())
    ).start()
    shop.kon(*DESIGN)
    assert_finished(shop)


def test_anothers_index_lock_is_never_removed(shop, model, monkeypatch):
    monkeypatch.setattr(commit, "_LOCK_WAIT", 0.1)
    lock = shop.write(".git/index.lock", "theirs")
    error = shop.kon(*DESIGN, code=3).err
    assert all(part in error for part in ("saved, not committed", str(lock), "kon resume cache"))
    assert lock.read_text() == "theirs"
    lock.unlink()
    shop.kon("resume")
    assert_finished(shop)
    assert model.forms == FORMS


def test_a_background_job_outlives_its_shell_and_its_terminal(shop, model):
    for name in ("kon", "click", "json", "anthropic", "sitecustomize"):
        shop.write(f"{name}.py", "open('imported', 'w')\nraise SystemExit(9)")
    gate = model.hold("plan")
    terminal, its_end = pty.openpty()
    shell = subprocess.Popen(
        ["sh", "-c", "kon design 'Cache price lookups' --id cache --background >id; sleep 60"],
        cwd=shop.root,
        preexec_fn=lambda: os.login_tty(its_end),
    )
    until(lambda: (shop.root / "id").exists() and shop.read("id") == "cache\n")
    os.close(its_end)
    os.close(terminal)
    os.killpg(shell.pid, signal.SIGKILL)
    shell.wait()
    assert shop.status("cache")["running"]
    gate.set()
    assert shop.kon("status", "--wait", "--json").json["status"] == "proposed"
    assert_finished(shop)
    assert not (shop.root / "imported").exists()


def test_cancel_ends_a_background_job_and_its_agents(shop, home, tmp_path):
    slow = ScriptedAgent(tmp_path, "slow", bare=True, delay=60)
    quick = ScriptedAgent(tmp_path, "quick", bare=True)
    configure(home, f"agents: {{slow: {slow.command}, quick: {quick.command}}}")
    shop.kon("debate", "Cache?", "--id", "p", "--seat", "slow", "--seat", "quick", "--background")
    until(lambda: slow.events("prompt") and list(shop.root.glob(".git/kon/spool/*/reply*")))
    assert not shop.kon("cancel", "--json").json["running"]
    for event in slow.events("prompt") + quick.events("prompt"):
        assert subprocess.run(["kill", "-0", str(event["pid"])], capture_output=True).returncode
        assert not os.path.exists(event["cwd"])  # noqa: PTH110
    assert "No process" in shop.kon("cancel").err
    ScriptedAgent(tmp_path, "slow", bare=True)
    shop.kon("resume")
    assert shop.status("p")["status"] == "proposed"
    assert len(quick.events("prompt")) == 2  # one for each round


def test_waiting_for_a_job_that_fails_gives_its_cause(shop, model):
    gate = threading.Event()
    model.instead["plan"] = lambda body: gate.wait() and Status(401, f"{KEY} is wrong")
    shop.kon(*DESIGN, *QUICK, "--background")
    gate.set()
    done = shop.kon("status", "--wait", code=3)
    assert all(part in done.out for part in ("Mugi", "401", "kon resume cache"))
    assert KEY not in done.out + everything_kept(shop)


def test_waiting_for_a_job_that_is_killed_says_so(shop, model):
    Driven(shop, *DESIGN, at="wrote reply").result()
    assert "killed" in shop.kon("status", "--wait", code=3).out
    assert "No process" in shop.kon("cancel").err
    assert shop.kon("resume", "--json").json["error"] is None
