"""`--max-cost` is never passed, and each request is priced at its own tier."""

import json

import pytest

from kon.providers.base import Reply
from kon.runner.cost import cost_of, price_of
from kon.storage.config import load_config
from kon.text import markdown
from scripted import design
from scripted.server import Cut, Say, Status
from system.scene import DESIGN, configure

LOOK = [("list", {"path": ""})]
PANEL = ("debate", "Cache?", "--id", "q", "--rounds", 1, "--no-synthesis")
PRICES = "prices: {claude-opus-5-6: {input: 4, output: 20}}\ncontexts: {claude-opus-5-6: 200000}"
seats = pytest.mark.parametrize("seat", ["opus", "openai:claude-opus-5-6"])


@seats
@pytest.mark.parametrize("cap", [1, 3])
@pytest.mark.parametrize(
    "step",
    [
        lambda limit: Say(calls=LOOK, tokens_out=limit),  # hidden thinking, in a tool loop
        lambda limit: Say(" ", tokens_out=limit),  # retries
        lambda limit: Cut(),  # retries of what is billed and never counted
    ],
)
def test_no_request_is_sent_whose_worst_case_does_not_fit(shop, serve, home, seat, cap, step):
    configure(home, PRICES)
    server = serve(lambda body: step(body["max_tokens"]))
    assert "--max-cost" in shop.kon(*DESIGN, "--model", seat, "--max-cost", cap, code=3).err
    assert 0 < sum(each.body["max_tokens"] for each in server.requests) * 20e-6 <= cap


def test_reasks_count(shop, model):
    model.instead["plan"] = Say("This is no plan.", tokens_out=30_000)
    assert "--max-cost" in shop.kon(*DESIGN, "--max-cost", 1.5, code=3).err
    assert model.forms.count("plan") == 2


def test_a_request_that_is_turned_away_costs_nothing(shop, model):
    busy = iter([Status(529)] * 5)
    model.instead["exploration"] = lambda body: next(busy, None) or design.reply(body)
    assert shop.kon(*DESIGN, "--max-cost", 1, "--json").json["status"] == "proposed"


def test_seats_wait_for_what_others_hold_and_the_wait_is_not_their_time(shop, serve):
    server = serve(lambda body: "Cache.", delay=0.4)
    flags = ("--max-cost", 1, "--timeout", 1.5, "--json")
    assert shop.kon(*PANEL, *["--seat", "opus"] * 5, *flags).json["absent"] == {}
    first, second, *_ = server.requests
    assert first.end <= second.start


def test_a_reply_that_the_cap_cut_short_leaves_its_seat_for_resume(shop, serve):
    serve(lambda body: Say("Half", stop="max_tokens") if body["max_tokens"] < 64_000 else "Cache.")
    panel = (*PANEL, "--seat", "opus", "--seat", "haiku")
    assert "than --max-cost allows" in shop.kon(*panel, "--max-cost", 1, code=3).err
    assert shop.kon("resume", "--json").json["absent"] == {}


def test_a_server_that_takes_no_output_limit_may_fill_its_context(shop, serve, home):
    configure(home, PRICES)
    server = serve(lambda body: Status(400, "max_tokens is unknown"))
    seat = ("--model", "openai:claude-opus-5-6")
    assert "could cost $4." in shop.kon(*DESIGN, *seat, "--max-cost", 3, code=3).err
    assert len(server.requests) == 1


def test_a_spent_account_leaves_its_seat_for_resume(shop, serve):
    spent = Status(429, "You have reached your API usage limits.")
    server = serve(lambda body: spent if "opus" in body["model"] else "Cache.")
    said = shop.kon(*PANEL, "--seat", "opus", "--seat", "haiku", code=3).err
    assert "spend limit" in said and len(server.requests) == 2
    assert shop.status("q")["absent"] == {}


@pytest.mark.parametrize(
    ("prompts", "usd"), [([120_000], 0.085), ([60_000] * 2, 0.022), ([60_000, 120_000], 0.096)]
)
def test_each_request_has_its_own_tier(shop, serve, prompts, usd):
    *steps, last = prompts
    script = [Say(calls=LOOK, tokens_in=tokens, tokens_out=10_000) for tokens in steps]
    serve([*script, Say("Looked.", tokens_in=last, tokens_out=10_000)])
    facts = shop.kon(*DESIGN, "--model", "haiku", "--pause", "--json").json
    assert (facts["cost"], facts["tokens"]["in"]) == (pytest.approx(usd), sum(prompts))
    assert '"reasks": 0' in shop.read(".kon/design-debate-cache.md")


def test_the_cap_holds_back_the_dearer_tier(shop, serve):
    server = serve(lambda body: Say(calls=LOOK, tokens_in=120_000))
    said = shop.kon(*DESIGN, "--model", "haiku", "--max-cost", 0.2, code=3).err
    assert "could cost $0.16" in said and len(server.requests) == 1


def test_the_estimate_has_tiers(shop):
    shop.write("big.md", "Prices change once a day.\n" * 12_500)
    panel = ("debate", "Cache?", *["--seat", "haiku"] * 2, "--rounds", 1, "--context", "big.md")
    last = shop.kon(*panel, "--dry-run", "--json").json["calls"][-1]
    assert last["tokens_in"] > 100_000
    assert last["usd"] == pytest.approx((last["tokens_in"] + 5 * last["tokens_out"]) * 0.5e-6)


@pytest.mark.parametrize("provider", ["anthropic", "bedrock", "vertex", "foundry"])
@pytest.mark.parametrize("name", ["opus", "sonnet", "haiku"])
def test_every_short_name_has_a_price(provider, name):
    assert cost_of(Reply("", 1, 1), price_of(f"{provider}:{name}", load_config(None))) > 0


def test_replies_that_fit_alone_and_not_together_go_in_one_at_a_time(shop, serve, monkeypatch):
    monkeypatch.setattr(markdown, "MAX_TOKENS", markdown.MAX_TOKENS // 50)
    long = "See.\n\n" + ("|a" * 20 + "|\n" + "|-" * 20 + "|\n" + "|x|\n" * 30 + "\nSo.\n\n") * 3
    server = serve([long, long, "Brief."])
    facts = shop.kon(*PANEL, "--seat", "opus", "--seat", "haiku", "--json").json
    assert (facts["status"], facts["absent"]) == ("proposed", {})
    assert "See." in json.dumps(server.requests[2].body)  # it is shown the reply that did not fit
    assert "Brief." in shop.read(".kon/debate-q.md")
