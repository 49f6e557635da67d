"""What the anthropic and openai backends both promise, through the real SDKs."""

import asyncio
import json
import socket
import traceback
from dataclasses import replace

import pytest

from kon.errors import ContextOverflow, ModelError
from kon.providers import http, open_backend
from kon.providers.base import Access, Reply
from providers.seats import MODELS, QUESTION, READ, ask, closing, responses, use
from scripted.server import KEY, Cut, Hang, Say, Status, StreamError

both = pytest.mark.parametrize("provider", MODELS)


@both
def test_a_reply_comes_with_its_counts_and_progress(serve, provider):
    server = serve([Say("An answer of some length.", thinking="Hm.", cache_read=50)])
    progress = []
    reply = ask(provider, replace(QUESTION, on_output=progress.append))
    assert reply == Reply("An answer of some length.", 150, 20, cache_read=50)
    assert progress == sorted(progress) and progress[-1] > 0
    (request,) = server.requests
    assert request.text == "Be fair.\n\nContext.\n\nQuestion?"
    assert request.headers["authorization"] == f"Bearer {KEY}"


@both
@pytest.mark.parametrize(
    ("fault", "cause", "tries"),
    [
        (Status(401, f"bad key {KEY}"), "HTTP 401.*_API_KEY.*bad key", 1),
        (Status(404), "(claude-opus-5-6|scripted).*--model", 1),
        (Status(400, f"odd\n\x1b[31m{KEY}"), "rejected.*odd", 1),
        (Status(429, retry_after=86400), "rate limit.*86400 s", 1),
        (Status(429), "rate limit", 7),
        (Status(429, "insufficient_quota"), "spend limit, quota or credit", 1),
        (Status(429, "enforced_spend_limit_reached"), "spend limit", 1),
        (Status(429, "GenerateRequestsPerDayPerProjectPerModel"), "spend limit", 1),
        (Status(400, "Your credit balance is too low."), "spend limit.*too low", 1),
        (Status(402, "Insufficient Balance"), "spend limit.*Balance", 1),
        (StreamError("insufficient_quota"), "spend limit", 1),
        (Status(529), "overloaded", 7),
        (Cut(), "cut off", 3),
        (Cut(clean=False), "cut off", 3),
        (StreamError(f"boom {KEY}"), "in the middle.*boom", 7),
        (Say(" \n"), "empty reply", 3),
        (Say("Half", stop="max_tokens"), "max_tokens", 1),
        (Say("", stop="refusal"), "refused", 1),
        (Say("Half", stop="pause_turn"), "pause_turn", 1),
        (Say("{", stop="schema_enforcement_failed"), "schema", 3),
        (Say("Half", stop="model_context_window_exceeded"), "context window", 1),
    ],
)
def test_a_lasting_fault_is_one_line_with_its_cause_and_no_key(
    serve, provider, fault, cause, tries
):
    server = serve(lambda body: fault)
    with pytest.raises(ModelError, match=cause) as caught:
        ask(provider)
    assert len(server.requests) == tries
    assert str(caught.value).isprintable()
    assert KEY not in "".join(traceback.format_exception(caught.value))


@both
def test_a_passing_fault_is_retried_after_the_wait_that_the_server_asks(serve, provider):
    server = serve([Status(429, retry_after=0.2), Cut(), "At last."])
    notices = []
    assert ask(provider, notify=notices.append).text == "At last."
    assert server.requests[1].start - server.requests[0].end >= 0.2
    assert "Trying again" in notices[0]


@both
def test_a_silent_stream_times_out_at_a_host_that_sends_pings(serve, provider, monkeypatch):
    monkeypatch.setitem(http._IDLE_SECONDS, "127.0.0.1", 0.3)
    serve([Hang()])
    with pytest.raises(ModelError, match=r"stalled.*0\.3 s"):
        ask(provider)


@both
def test_a_cancelled_call_leaves_the_seat_usable(serve, provider):
    server = serve([Hang(), "Second."])

    async def cut_then_ask(backend):
        call = asyncio.create_task(backend.ask(QUESTION))
        while not server.requests:
            await asyncio.sleep(0.01)
        call.cancel()
        with pytest.raises(asyncio.CancelledError):
            await call
        return await backend.ask(QUESTION)

    assert use(provider, cut_then_ask).text == "Second."


@both
def test_a_refused_connection_names_the_server_but_not_its_password(serve, provider):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        with pytest.raises(ModelError, match=f"{address}: connection refused") as caught:
            ask(provider, base_urls={provider: f"http://me:hunter2@{address}"})
    assert "hunter2" not in str(caught.value)


@both
@pytest.mark.parametrize(
    "message",
    [
        "prompt is too long: 9000 tokens > 4096 maximum",
        "This model's maximum context length is 4096 tokens. Your messages came to 9000 tokens.",
        "request (9000 tokens) exceeds the available context size (4096 tokens)",
    ],
)
def test_an_overflow_teaches_the_context_size(serve, provider, message):
    serve([Status(400, message)])

    async def overflow(backend):
        with pytest.raises(ContextOverflow) as caught:
            await backend.ask(QUESTION)
        return caught.value.limit, (await backend.traits()).context

    assert use(provider, overflow) == (4096, 4096)


@both
def test_tools_run_and_the_counts_come_for_each_step(serve, provider):
    calls = [("read", {"path": "a.py"}), ("write", {}), ("read", "[1]")]
    server = serve([Say("Looking.", calls), "Done."])
    steps = responses(provider, replace(QUESTION, tools=[READ]))
    assert steps == [Reply("", 100, 20), Reply("Done.", 100, 20)]
    for result in ("text of a.py", "no tool named write", "must be a JSON object"):
        assert result in server.requests[1].text


@both
def test_a_call_in_broken_json_does_not_fail_the_turn(serve, provider):
    server = serve([Say(calls=[("read", "{broken")]), "Done."])
    assert ask(provider, replace(QUESTION, tools=[READ])).text == "Done."
    # Anthropic's SDK gives up on the stream, so that request is sent again as it was.
    assert ("must be a JSON object" in server.requests[1].text) == (provider == "openai")


@both
def test_the_model_must_answer_once_its_calls_are_spent(serve, provider):
    calls = [("read", {"path": name}) for name in "abc"]
    server = serve(lambda body: "Done." if "tool_choice" in body else Say(calls=calls))
    assert ask(provider, replace(QUESTION, tools=[READ], max_tool_calls=4)).text == "Done."
    assert server.requests[-1].text.count("text of") == 4
    assert server.requests[-1].text.endswith("Answer now, from what you have read.")


@both
def test_a_model_that_never_stops_calling_tools_fails(serve, provider):
    server = serve(lambda body: Say(calls=[("read", {"path": "a"})]))
    with pytest.raises(ModelError, match="kept calling tools"):
        ask(provider, replace(QUESTION, tools=[READ], max_tool_calls=2))
    assert len(server.requests) == 4


@both
def test_seats_overlap_and_share_their_connections(serve, provider):
    server = serve(lambda body: "Yes.", delay=0.2)

    async def three_seats(first):
        second, third = (open_backend(provider, MODELS[provider], Access()) for _ in range(2))
        await asyncio.gather(first.traits(), second.traits(), third.traits())
        await asyncio.gather(first.ask(QUESTION), second.ask(QUESTION))
        await second.close()
        async with closing(third):
            await third.ask(QUESTION)

    use(provider, three_seats)
    one, two, three = server.requests
    assert two.start < one.end
    assert three.port in (one.port, two.port)


@both
def test_the_users_config_names_the_key_and_a_server_that_the_environment_overrides(
    serve, provider, monkeypatch
):
    mine, variable = serve(["Mine."]), f"{provider.upper()}_BASE_URL"
    serve(["The environment's."])
    monkeypatch.setenv("TEAM_PASS", " team-key-0123456789\n")
    config = {"base_urls": {provider: mine.env[variable]}, "key_names": {provider: "TEAM_PASS"}}
    assert ask(provider, **config).text == "The environment's."
    monkeypatch.delenv(variable)
    assert ask(provider, **config).text == "Mine."
    assert mine.requests[0].headers["authorization"] == "Bearer team-key-0123456789"
    assert KEY not in json.dumps(mine.requests[0].headers)


@both
@pytest.mark.parametrize(
    ("suffix", "value", "cause"),
    [("API_KEY", "two\nlines", "no key has"), ("BASE_URL", "127.0.0.1", "http://")],
)
def test_a_malformed_setting_is_named(serve, provider, monkeypatch, suffix, value, cause):
    serve([])
    monkeypatch.setenv(f"{provider.upper()}_{suffix}", value)
    with pytest.raises(ModelError, match=cause):
        ask(provider)


@both
def test_a_rejected_option_is_dropped_and_announced_once(serve, provider):
    unknown = Status(400, "reasoning_effort is not supported")
    server = serve(lambda body: unknown if "effort" in json.dumps(body) else "Fine.")
    notices = []

    async def twice(backend):
        return [(await backend.ask(replace(QUESTION, effort="high"))).text for _ in range(2)]

    assert use(provider, twice, notify=notices.append) == ["Fine.", "Fine."]
    assert len(server.requests) == 3
    assert len(notices) == 1 and "effort" in notices[0]


@pytest.mark.parametrize("status", [400, 403])
def test_a_data_retention_error_names_the_model_that_needs_none(serve, status):
    server = serve(lambda body: Status(status, "This effort needs 30-day data retention."))
    with pytest.raises(ModelError, match=r"--model anthropic:claude-opus-5-5\. .*30-day"):
        ask("anthropic", replace(QUESTION, effort="max"))
    assert len(server.requests) == 1


@both
def test_a_refusal_says_why(serve, provider):
    serve([Say(stop="refusal", refusal=f"It could do harm with {KEY}.")])
    with pytest.raises(ModelError, match=r"refused to answer.*It could do harm") as caught:
        ask(provider)
    assert KEY not in str(caught.value)
    assert ("cyber" in str(caught.value)) == (provider == "anthropic")


@both
def test_reasoning_before_a_lone_end_tag_is_dropped(serve, provider):
    serve(["Let me see.\n</think>\n\nDone."])
    assert ask(provider, model="qwen").text == "Done."
