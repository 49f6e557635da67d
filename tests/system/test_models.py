"""A model that fails, and what calls cost."""

import pytest

from scripted import design
from scripted.design import FORMS
from scripted.server import KEY, Cut, Hang, Say, Status, StreamError
from system.scene import DESIGN, assert_finished, configure, everything_kept, kinds

PRICES = "prices: {claude-opus-5-6: {input: 10, output: 50}}"


@pytest.mark.parametrize("seat", ["anthropic:claude-opus-5-6", "openai:gpt-5"])
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (Status(401, f"The key {KEY} is wrong"), "HTTP 401"),
        (Status(404), "--model"),
        (Status(429, retry_after=86_400), "86400 s"),
        (Status(529, retry_after=0), "overloaded"),
        (Hang(), "no reply within"),
        (Cut(), "cut off"),
        (Cut(clean=False), "cut off"),
        (StreamError(f"Overloaded for {KEY}"), "in the middle"),
        (Say(" "), "empty reply"),
        (Say('{"title": "Half', stop="max_tokens"), "max_tokens"),
        (Say("No.", stop="refusal"), "refused to answer"),
        (Status(400, "prompt is too long: 250000 tokens > 200000 maximum"), "context window"),
        (Say("# Plan: Half"), "refused 3 times"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_lasting_fault_stops_the_run_and_leaves_no_partial_turn(shop, model, seat, fault, cause):
    shop.once(lambda: shop.kon(*DESIGN, "--model", seat, "--pause"), seat)
    before = shop.git("rev-parse", "HEAD")
    model.instead["plan"] = fault
    error = shop.kon("resume", *(("--timeout", 0.3) if fault == Hang() else ()), code=3).err
    assert all(part in error for part in (f"Mugi ({seat})", cause, "kon resume cache")), error
    assert (shop.git("rev-parse", "HEAD"), shop.git("status", "--porcelain")) == (before, "")
    assert model.forms.count("plan") <= (7 if cause in ("overloaded", "in the middle") else 3)
    assert cause in shop.status("cache")["error"]
    assert KEY not in error + everything_kept(shop)


@pytest.mark.parametrize("fault", [Status(401), Say('{"title": "Half", ')])
def test_resume_goes_on_once_the_fault_has_passed(shop, model, fault):
    model.instead["plan"] = fault
    shop.kon(*DESIGN, code=3)
    model.instead.clear()
    shop.kon("resume")
    assert_finished(shop)
    assert model.forms.count("exploration") == 1


@pytest.mark.parametrize(
    "fault", [Status(529, retry_after=0), Cut(), Status(400, "prompt is too long")]
)
def test_a_passing_fault_is_ridden_out(shop, model, fault):
    faults = iter([fault])
    model.instead["plan"] = lambda body: next(faults, None) or design.reply(body)
    shop.kon(*DESIGN)
    assert_finished(shop)


def test_a_failure_before_the_first_reply_leaves_the_repository_as_it_was(shop, model):
    model.instead["exploration"] = Status(401)
    shop.kon(*DESIGN, "--branch", code=3)
    assert (shop.git("branch"), len(shop.subjects())) == ("* main", 1)
    assert not (shop.root / ".kon").exists()
    model.instead.clear()
    shop.kon(*DESIGN)
    assert_finished(shop)


def test_cost_counts_the_cache_the_tool_loop_and_re_asks(shop, model, home):
    configure(home, PRICES)
    usage = {"tokens_in": 1_000, "tokens_out": 100, "cache_read": 10_000, "cache_write": 2_000}
    steps = [Say(calls=[("list", {"path": ""})], **usage), Say("`src/none.py:1`", **usage)]
    steps.append(Say("Nothing is cached.", **usage))
    model.instead["exploration"] = lambda body: steps.pop(0)
    facts = shop.kon(*DESIGN, "--pause", "--json").json
    assert facts["tokens"] == {"in": 39_000, "out": 300, "cached": 30_000}
    assert facts["cost"] == pytest.approx(3 * (0.01 + 0.005 + 0.01 + 0.025))
    assert "$0.15" in shop.kon("status").out


def test_a_listed_price_is_used_and_an_unknown_one_is_not_zero(shop, model):
    known = shop.kon(*DESIGN, "--pause", "--json", "--model", "claude-opus-4-5").json
    assert known["cost"] == pytest.approx(100 * 5e-6 + 20 * 25e-6)
    unlisted = ("design", "Other", "--model", "claude-unlisted", "--pause")
    assert "prices:" in shop.kon(*unlisted, "--max-cost", 5, code=2).err
    assert len(model.requests) == 1
    assert "cost unknown" in shop.kon(*unlisted).out


def test_max_cost_stops_before_a_call_that_could_pass_it(shop, model, home):
    configure(home, PRICES)
    model.instead = dict.fromkeys(FORMS, lambda body: Say(design.reply(body), tokens_out=30_000))
    assert "--max-cost" in shop.kon(*DESIGN, "--max-cost", 0.01, code=3).err
    assert model.requests == []
    assert "kon resume cache" in shop.kon("resume", "--max-cost", 4, code=3).err
    assert kinds(shop) == model.forms == FORMS[:2]
    assert shop.status("cache")["cost"] <= 4
    shop.kon("resume", "--max-cost", 4)
    assert_finished(shop)
    assert model.forms == FORMS


def test_max_cost_holds_across_a_wave(shop, model, home):
    configure(home, PRICES)
    model.instead["exploration"] = Say("Cache.", tokens_out=30_000)
    shop.kon("debate", "Cache?", *["--seat", "opus"] * 3, "--rounds", 1, "--max-cost", 4, code=3)
    assert len(model.requests) == 2
    shop.kon("resume")
    assert len(model.requests) == 4
    assert shop.kon("status", "--json").json["absent"] == {}


def test_max_cost_holds_in_a_tool_loop(shop, model, home):
    configure(home, PRICES)
    model.instead["exploration"] = Say("Hm.", calls=[("list", {"path": ""})], tokens_out=30_000)
    assert "--max-cost" in shop.kon(*DESIGN, "--max-cost", 20, code=3).err
    assert len(model.requests) * 1.5 < 20


def test_the_record_names_the_model_that_a_server_chose(shop, model):
    shop.kon(*DESIGN, "--model", "openai")
    assert shop.read(".kon/design-debate-cache.md").count('"by": "openai:scripted"') == len(FORMS)
