"""A kill, an interrupt or a full disk at any step: no turn is lost, doubled or paid for twice."""

import os
import signal
import time

import pytest

from kon.storage.repo import Repo
from project import SAMPLES
from scripted import design
from scripted.design import FORMS
from scripted.server import Hang
from system.driver import Driven
from system.scene import DESIGN, PLAN, RECORD, assert_finished, hook, kinds, until

KILLED = -signal.SIGKILL


@pytest.mark.parametrize(
    ("step", "nth"),
    [
        ("wrote reply", 1),
        ("wrote record", 1),  # the draft is still in the spool
        ("wrote record", 2),  # there is no plan file yet
        ("wrote reply", 4),
        ("writing record", 4),
        ("wrote record", 4),  # the plan's file is a version behind
        ("writing plan", 2),
        ("wrote plan", 2),
        ("git add", 4),
        ("git commit", 4),
        ("dropping reply", 4),
    ],
)
def test_a_kill_after_each_step(shop, model, step, nth):
    assert Driven(shop, *DESIGN, at=step, nth=nth).result().code == KILLED
    assert "kon resume cache" in shop.kon("status", "cache").out or step == "dropping reply"
    shop.kon("resume")
    assert_finished(shop)
    assert model.forms == FORMS


def test_a_kill_that_takes_git_too_leaves_no_lock_in_the_way(shop, model):
    fatal = hook(shop, "pre-commit", f"test ! -e {PLAN} || kill -9 0")
    assert Driven(shop, *DESIGN).result().code == KILLED
    assert (shop.root / ".git/index.lock").exists()
    fatal.unlink()
    shop.kon("resume")
    assert_finished(shop)
    assert model.forms == FORMS
    assert not list(shop.root.glob(".git/*.lock"))


def test_git_takes_no_lock_before_a_slow_kon_has_noted_its_process(shop, monkeypatch):
    def start(repo, *args, real=Repo.start, **options):
        running = real(repo, *args, **options)
        time.sleep(0.1 * (args[0] == "commit"))
        return running

    shop.design(turns=1)
    monkeypatch.setattr(Repo, "start", start)
    hook(shop, "pre-commit", 'test "$(cat .git/kon/locks/committer)" = $PPID')
    shop.kon("steer", "cache", "Prices change hourly.")
    assert shop.git("status", "--porcelain") == ""


def test_a_kill_during_a_re_ask_keeps_the_refused_reply(shop, model):
    replies = iter(['{"title": '])
    model.instead["plan"] = lambda body: next(replies, None) or design.reply(body)
    assert Driven(shop, *DESIGN, at="wrote reply", nth=2).result().code == KILLED
    shop.kon("resume")
    assert_finished(shop)
    assert "was not accepted" in model.requests[2].text
    assert shop.status("cache")["calls"] == len(model.requests) == 5


def test_a_kill_in_a_wave_keeps_the_replies_that_came(shop, model):
    model.instead["exploration"] = lambda body: Hang() if "sonnet" in body["model"] else "Cache."
    panel = ("debate", "Cache?", "--id", "p", "--seat", "opus", "--seat", "sonnet", "--rounds", 1)
    assert Driven(shop, *panel, "--no-synthesis", at="wrote reply").result().code == KILLED
    model.instead["exploration"] = "Do not."
    shop.kon("resume")
    assert kinds(shop, ".kon/debate-p.md") == ("argument", "argument", "outcome")
    assert sum("opus" in request.body["model"] for request in model.requests) == 1


@pytest.mark.parametrize("step", ["wrote reply", "wrote record"])
def test_steer_after_a_kill_comes_after_the_turn_that_was_paid_for(shop, model, step):
    Driven(shop, *DESIGN, at=step, nth=4).result()
    shop.kon("steer", "cache", "Prices change hourly.")
    assert_finished(shop, (*FORMS, "direction", "plan"))
    assert model.forms == (*FORMS, "revision")


def test_approve_after_a_kill_finishes_the_turn_first(shop, model):
    Driven(shop, *DESIGN, at="wrote record", nth=4).result()
    shop.kon("approve", "cache")
    assert_finished(shop, (*FORMS, "decision"))


@pytest.mark.parametrize("step", ["writing record", "git add"])
@pytest.mark.parametrize(
    ("command", "turns", "added"),
    [
        (("submit", "cache", SAMPLES / "turns/challenges.md"), 2, ("challenges",)),
        (("steer", "cache", "Prices change hourly."), 1, ("direction",)),
        (("approve", "cache"), 4, ("decision",)),
    ],
)
def test_a_killed_command_can_be_given_again(shop, step, command, turns, added):
    shop.design(turns=turns)
    assert Driven(shop, *command, at=step).result().code == KILLED
    shop.kon(*command)
    assert kinds(shop) == (*FORMS[:turns], *added)
    assert shop.git("status", "--porcelain") == ""


@pytest.mark.parametrize("step", ["wrote reply", "wrote record", "git add"])
def test_ctrl_c_in_the_middle_of_a_turn(shop, model, step):
    done = Driven(shop, *DESIGN, at=step, nth=2, fault="interrupt").result()
    assert (done.code, "kon resume cache" in done.err) == (130, True)
    shop.kon("resume")
    assert_finished(shop)
    assert model.forms == FORMS


def test_ctrl_c_in_a_hook(shop, model):
    fatal = hook(shop, "pre-commit", "kill -INT 0")
    assert Driven(shop, *DESIGN).result().code == 130
    fatal.unlink()
    shop.kon("resume")
    assert_finished(shop)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_a_signal_while_the_model_writes(shop, model, number):
    model.instead["plan"] = Hang()
    run = Driven(shop, *DESIGN)
    until(lambda: "plan" in model.forms)
    os.killpg(run.pid, number)
    assert run.result().code == 130
    assert kinds(shop) == FORMS[:1]
    assert shop.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    "step", ["writing .*room", "writing pending", "writing record", "writing plan"]
)
def test_a_full_disk(shop, model, step):
    done = Driven(shop, *DESIGN, at=step, fault="full").result()
    assert done.code == 3
    assert "No space left on device" in done.err
    assert "kon resume cache" in done.err
    assert not list(shop.root.glob(".kon/*.tmp"))
    shop.kon("resume", "cache")
    assert_finished(shop)
    assert model.forms == FORMS


def test_a_disk_that_fills_during_a_call_still_takes_the_reply(shop, model, monkeypatch):
    real = os.fsync

    def full_but_for_the_room_that_was_kept(descriptor):
        if model.requests and list(shop.root.glob(".git/kon/locks/*.room")):
            raise OSError(28, "No space left on device")
        real(descriptor)

    monkeypatch.setattr(os, "fsync", full_but_for_the_room_that_was_kept)
    shop.kon(*DESIGN, "--pause")
    assert model.forms == kinds(shop, RECORD) == FORMS[:1]
