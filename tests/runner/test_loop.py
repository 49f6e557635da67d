"""Whole debates on models: scripted ones through the real SDK, and a real small one."""

import json

import pytest

from kon.forms import base, challenges, plan
from kon.forms.challenges import BOUNDS
from project import turn

RECORD, PLAN = ".kon/design-debate-cache.md", ".kon/plan-cache.md"
DESIGN = ("design", "Cache price lookups", "--id", "cache")
QUOTE = "`src/checkout.py:10` `cents += fetch_price(sku) * quantity`"

DRAFT = {
    "title": "Cache prices",
    "goal": "Fewer requests.",
    "current_status": f"One request a line: {QUOTE}",
    "approaches": ["A dictionary. Chosen.", "Redis: one more service."],
    "diagram": "graph LR\n  checkout --> cache",
    "steps": [{"action": "Cache.", "files": ["src/prices.py"], "acceptance": "One request."}],
    "decisions": [{"question": "How long?", "default": "A minute", "alternatives": ["An hour"]}],
}
CHALLENGES = {
    "problem": "Repeated requests.",
    "simpler": "Nothing is.",
    "challenges": [{"title": f"Fault {n}", "argument": "Bad.", "evidence": QUOTE} for n in "abc"],
    "resource_bounds": dict.fromkeys(BOUNDS, "not applicable")
    | {"memory": "Challenge 1", "timers": "bounded"},
}
RESPONSES = {
    "responses": {
        "C1": {"verdict": "Accepted", "response": "True | so\nit is.", "plan_change": "A cap"},
        "C2": {"verdict": "rejected", "response": "Covered.", "plan_change": "none"},
        "C3": {"verdict": "deferred", "response": "Yours.", "plan_change": "none"},
    },
    "sections": [{"name": "Steps", "markdown": "1. Cache 100.\n   Acceptance: 101 evicts."}],
    "decisions": [
        {"challenge": "C3", "question": "Stale?", "default": "No", "alternatives": ["Yes"]}
    ],
}
RAISED = turn("challenges") + "\nResource bounds: memory (C1); the rest are not applicable."
ANSWERS = turn("responses") + "\n" + turn("plan-revised").split("\n\n", 1)[1]


@pytest.fixture
def serve(serve):
    return lambda *script: serve(script)


@pytest.mark.parametrize("model", ["anthropic:small", "openai:small"])
def test_a_design_debate_in_json(shop, serve, mine, model):
    mine.write_text("contexts: {small: 16000}")
    server = serve(turn("exploration"), DRAFT, f"```json\n{json.dumps(CHALLENGES)}\n```", RESPONSES)
    done = shop.kon(*DESIGN, "--model", model, "--yolo")
    assert "Plan v2: 1/3 accepted, 1 rejected, 1 deferred" in done.err
    assert "4 calls, 400 tokens in, 80 out" in done.out
    assert len(shop.subjects()) == 1 + 5
    assert shop.kon("check", "--require-decided", "--json").json == {"findings": []}
    assert "Resource bounds: memory (C1); bounded: timers; not applicable: req" in shop.read(RECORD)
    assert "| C1 | accepted | True \\| so<br>it is. | A cap |" in shop.read(RECORD)
    assert "1. D1: How long?" in shop.read(PLAN)
    assert "2. D2 (C3): Stale?" in shop.read(PLAN)
    assert "You are Mugi" not in server.requests[2].text


def test_an_unanswered_challenge_is_asked_for_again(shop, serve, mine):
    mine.write_text("{model: 'openai:small', contexts: {small: 16000}}")
    partial = RESPONSES | {
        "responses": {k: v for k, v in RESPONSES["responses"].items() if k != "C2"}
    }
    server = serve(turn("exploration"), DRAFT, CHALLENGES, partial, RESPONSES)
    shop.kon(*DESIGN)
    assert "C2 (Fault b) has no answer" in server.requests[-1].text
    assert '"reasks": 1' in shop.read(RECORD)


def test_a_citation_that_stays_false_is_written_as_not_verified(shop, serve):
    server = serve(*["It retries: `src/prices.py:11` `retry(3)`"] * 3)
    shop.kon(*DESIGN, "--pause")
    assert "It retries: `src/prices.py` (not verified) `retry(3)`" in shop.read(RECORD)
    assert (len(server.requests), shop.errors()) == (3, [])


def test_a_pause_takes_directions_that_bind_every_later_turn(shop, serve):
    server = serve("Little to see.\n\n- How many SKUs are there?", turn("plan"), RAISED, ANSWERS)
    assert "How many SKUs are there?" in shop.kon(*DESIGN, "--pause").out
    shop.kon("steer", "cache", "There are 300 SKUs.")
    assert len(server.requests) == 1
    shop.kon("resume")
    assert all("300 SKUs" in json.dumps(r.body["messages"][-1]) for r in server.requests[1:])


def test_another_model_takes_over_on_resume(shop, serve):
    shop.design(turns=3)
    serve(ANSWERS)
    shop.kon("resume", "cache", "--model", "sonnet")
    assert '"by": "anthropic:claude-sonnet' in shop.read(RECORD)
    assert shop.status("cache")["status"] == "proposed"


def test_a_repository_overrides_a_prompt(shop):
    shop.write(".kon/templates/exploration.j2", "Look for {{ question }} only.")
    shop.design(turns=0)
    assert shop.kon("next").out.endswith("Look for Cache price lookups only.\n")


def test_an_advocate_who_skips_a_topic_or_changes_sides_is_asked_again(shop, serve):
    good = "For example, one call. Migrating costs a day."
    serve("Just trust me.", "I concede. For example, migrating is dear.", good)
    shop.kon("decide", "Where?", "--option=A", "--option=B", "--model=manual", "--id=w")
    shop.submit("w", "It is simple.", "--seat", "Advocate")
    shop.kon("resume", "w", "--model", "opus", code=3)  # the script has no ruling
    assert good in shop.read(".kon/decide-w.md")
    assert "concede" not in shop.read(".kon/decide-w.md")


@pytest.mark.model
def test_a_whole_debate_on_a_real_small_model(shop, monkeypatch):
    def brief(most, *rest, line=base.line, **named):  # each character takes the model 10 ms
        return line(min(most, 45), *rest, **named)

    for form in (base, challenges, plan):
        monkeypatch.setattr(form, "line", brief)
    step = base.shape(action=brief(45), acceptance=brief(45, opening="Test that "))
    monkeypatch.setattr(plan, "_STEP", step)
    # Unpacked to 16-bit floats, the weights read a prompt in under half the time on plain AVX2.
    monkeypatch.setenv("CANDLE_DEQUANTIZE_ALL_F16", "1")
    shop.kon(*DESIGN, "--model", "local:135M", "--yolo")
    status = shop.status("cache")
    assert (status["status"], sum(status["challenges"].values())) == ("accepted", 3)
    assert status["tokens"]["out"] > 200
    assert shop.errors("--require-decided") == []


def test_a_pause_holds_after_an_exploration_by_hand(shop, serve):
    server = serve(turn("plan"))
    shop.kon(*DESIGN, "--pause", "--challenger", "manual")
    assert "kon resume cache" in shop.submit("cache", turn("exploration")).out
    assert not server.requests
    assert shop.kon("resume", "--json").json["waiting_for"] == ["Azusa"]


def test_a_pause_holds_after_a_resume(shop, serve):
    shop.kon(*DESIGN, "--pause", "--model", "manual")
    server = serve("Little to see.", turn("plan"))
    assert shop.kon("resume", "--model", "opus", "--json").json["waiting_for"] == ["Mugi"]
    assert len(server.requests) == 1
