"""OpenAI's Responses API, and the habits of the servers that copy Chat Completions."""

import json
from dataclasses import replace

import pytest

from kon.errors import ContextOverflow, ModelError
from kon.providers import open_backend
from kon.providers.base import Access, Message, Reply, Request
from kon.providers.table import PROVIDERS
from providers.seats import QUESTION, READ, ask, responses, use
from scripted import design
from scripted.server import KEY, Events, Say, Status, prompt_text

WITH_TOOLS = replace(QUESTION, tools=[READ])
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
CALL = {"type": "function_call", "call_id": "c1", "name": "read", "arguments": '{"path": "a"}'}


def message(text, **fields):
    content = [{"type": "output_text", "text": text}]
    return {"type": "message", "role": "assistant", "content": content, **fields}


def responded(*items, status="completed", **fields):
    usage = {"input_tokens": 100, "output_tokens": 20, "input_tokens_details": {"cached_tokens": 7}}
    done = [{"type": "response.output_item.done", "item": item} for item in items]
    response = {"output": list(items), "usage": usage, **fields}
    return Events([*done, {"type": f"response.{status}", "response": response}])


def chunks(*deltas, **usage):
    events = [{"choices": [{"delta": delta}]} for delta in deltas]
    return Events([*events, {"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": usage}])


@pytest.fixture
def openai_itself(serve, monkeypatch):
    """Start a scripted server in the place of OpenAI's own service."""

    def start(script):
        server = serve(script)
        monkeypatch.delenv("OPENAI_BASE_URL")
        row = replace(PROVIDERS["openai"], default_url=f"{server.url}/v1")
        monkeypatch.setitem(PROVIDERS, "openai", row)
        return server

    return start


def test_openai_itself_gets_tools_effort_and_its_reasoning_back_by_responses(openai_itself):
    aside = message("Let me check.", phase="commentary")
    server = openai_itself([responded(REASONING, CALL), responded(aside, message("Done."))])
    steps = responses("openai", replace(WITH_TOOLS, effort="high"))
    assert steps == [Reply("", 100, 20, 7), Reply("Done.", 100, 20, 7)]
    assert {request.path for request in server.requests} == {"/v1/responses"}
    body = server.requests[1].body
    assert (body["store"], body["include"]) == (False, ["reasoning.encrypted_content"])
    assert (body["instructions"], body["reasoning"]) == ("Be fair.", {"effort": "high"})
    assert body["tools"][0]["name"] == "read"
    result = {"type": "function_call_output", "call_id": "c1", "output": "text of a"}
    assert body["input"][1:] == [REASONING, CALL, result]


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://api.openai.com/v1", True),
        ("https://eu.api.openai.com/v1", True),
        ("https://api.openai.com.example/v1", False),
        ("http://[", False),
    ],
)
def test_openai_is_known_by_its_host(url, expected):
    backend = open_backend("openai", "m", Access(base_urls={"openai": url}))  # never started
    assert bool(backend._is_openai) is expected


def test_a_model_that_does_not_reason_is_asked_without_it(openai_itself):
    def plain(body):
        if "include" in body:
            return Status(400, "Encrypted content is not supported with this model.")
        if "reasoning" in body:
            return Status(400, "Unsupported parameter: 'reasoning.effort'.")
        return responded(message("Done."))

    server = openai_itself(plain)
    assert ask("openai", replace(WITH_TOOLS, effort="high")).text == "Done."
    assert "tools" in server.requests[-1].body


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (
            responded(status="incomplete", incomplete_details={"reason": "max_output_tokens"}),
            "output limit",
        ),
        (responded({"type": "message", "content": [{"type": "refusal"}]}), "refused to answer"),
        (
            responded(status="failed", error={"code": "invalid_prompt", "message": f"No {KEY}"}),
            r"rejected .*: No \[redacted\]",
        ),
        (
            Events([{"type": "error", "code": "context_length_exceeded", "message": "Too long"}]),
            "does not fit",
        ),
    ],
)
def test_a_response_that_is_not_whole_is_an_error(openai_itself, step, cause):
    openai_itself([step])
    with pytest.raises(ModelError, match=cause):
        ask("openai")


@pytest.mark.parametrize(
    "fault",
    [
        responded(status="failed", error={"code": "server_error", "message": "Oops"}),
        Events([{"type": "response.output_text.delta", "delta": "Half"}]),
    ],
)
def test_a_response_that_fails_in_passing_is_asked_for_again(openai_itself, fault):
    openai_itself([fault, responded(message("Done."))])
    assert ask("openai").text == "Done."


def test_a_gateway_that_points_to_responses_is_followed(serve):
    said = "Function tools with reasoning_effort are not supported. Use /v1/responses instead."
    server = serve([Status(400, said), responded(message("Done."))])
    assert ask("openai", replace(WITH_TOOLS, effort="high")).text == "Done."
    last = server.requests[-1]
    assert last.path == "/v1/responses" and last.body["tools"] and last.body["reasoning"]


def test_the_output_limit_is_renamed_when_the_server_says_so(serve):
    said = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    server = serve(lambda body: Status(400, said) if "max_tokens" in body else "Done.")

    async def ask_twice(backend):
        await backend.ask(replace(QUESTION, max_tokens=500))
        await backend.ask(replace(QUESTION, max_tokens=500))

    use("openai", ask_twice)
    limits = [request.body.get("max_completion_tokens") for request in server.requests]
    assert limits == [None, 500, 500]


def test_deepseek_gets_reasoning_content_back_on_every_reply(serve):
    def deepseek(body):
        replies = [each for each in body["messages"] if each["role"] == "assistant"]
        if not all("reasoning_content" in each for each in replies):
            return Status(400, "The `reasoning_content` must be passed back to the API.")
        if len(replies) == 1:
            return Say(calls=[("read", {"path": "a"})], thinking="Let me see.")
        return "Done."

    server = serve(deepseek)
    turns = [
        Message("user", ("One?",)),
        Message("assistant", ("Yes.",)),
        Message("user", ("Two?",)),
    ]
    assert ask("openai", Request("", turns, tools=[READ], effort="high")).text == "Done."
    body = server.requests[-1].body
    assert body["messages"][3]["reasoning_content"] == "Let me see."
    assert body["reasoning_effort"] == "high" and body["tools"]


@pytest.mark.parametrize("index", [{}, {"index": 0}])
def test_geminis_calls_stay_apart_and_get_their_signatures_back(serve, index):
    def call(path, **fields):
        function = {"name": "read", "arguments": json.dumps({"path": path})}
        return {"id": path, "type": "function", "function": function, **fields}

    calls = [call("a", extra_content={"google": {"thought_signature": "signed"}}), call("b")]
    first = chunks(*({"tool_calls": [each | index]} for each in calls))
    last = chunks({"content": "Done."}, prompt_tokens=100, completion_tokens=5, total_tokens=905)
    server = serve([first, last])
    assert ask("openai", WITH_TOOLS) == Reply("Done.", 100, 805)
    *_, sent_back, a, b = server.requests[1].body["messages"]
    assert sent_back["tool_calls"] == calls
    assert (a["content"], b["content"]) == ("text of a", "text of b")


def test_what_a_server_repeats_in_each_chunk_is_taken_once(serve):
    def piece(arguments):
        call = {"index": 1, "id": "c", "function": {"name": "read", "arguments": arguments}}
        return {"role": "assistant", "content": "", "tool_calls": [call]}

    first = chunks(piece('{"path"'), piece(': "a"}'))
    server = serve([Events([{"choices": []}, *first.events, {"choices": [{}]}]), "Done."])
    assert ask("openai", WITH_TOOLS).text == "Done."
    function = {"name": "read", "arguments": '{"path": "a"}'}
    call = {"id": "c", "type": "function", "function": function}
    sent_back = server.requests[1].body["messages"][-2]
    assert sent_back == {"role": "assistant", "content": "", "tool_calls": [call]}


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_a_stream_with_no_event_is_cut(serve, provider):
    serve(lambda body: Events([]))
    with pytest.raises(ModelError, match="cut off"):
        ask(provider)


def test_openrouters_signed_reasoning_goes_back_in_one_piece(serve):
    block = {"type": "reasoning.text", "index": 0}
    sealed = {"type": "reasoning.encrypted", "data": "sealed", "index": 1}
    pieces = [block | {"text": "Let "}, block | {"text": "me."}, block | {"signature": "s"}, sealed]
    call = {"index": 0, "id": "c", "function": {"name": "read", "arguments": '{"path": "a"}'}}
    first = chunks(*({"reasoning_details": [piece]} for piece in pieces), {"tool_calls": [call]})
    server = serve([first, "Done."])
    ask("openai", WITH_TOOLS)
    sent_back = server.requests[1].body["messages"][-2]["reasoning_details"]
    assert sent_back == [block | {"text": "Let me.", "signature": "s"}, sealed]


@pytest.mark.parametrize(
    "text",
    [
        "<think>Hm.</think>\nDone.",
        "Hm, `a` is `b`.\n</think>\n\nDone.",
        "Hm.</think>Done.",
        "An odd ` here.\n</think>\nDone.",
    ],
)
def test_reasoning_left_in_a_reply_is_dropped(serve, text):
    serve([text])
    assert ask("openai").text == "Done."


@pytest.mark.parametrize(
    "say",
    [
        Say("Strip the `</think>` tag."),
        Say("See:\n```\n</think>\n```\nThat tag."),
        Say('{"risk": "A lone </think> is kept."}'),
        Say("Both <think> and </think> are tags."),
        Say("A lone </think> is kept.", thinking="The server has taken its reasoning out."),
    ],
)
def test_a_tag_that_a_reply_quotes_stays(serve, say):
    serve([say])
    assert ask("openai").text == say.text


@pytest.mark.parametrize(
    "endless", [Say(thinking="Hm, hm.", stop="max_tokens"), Say("<think>Hm", stop="max_tokens")]
)
def test_reasoning_is_turned_off_when_it_leaves_no_room_for_the_reply(serve, endless):
    notices = []
    server = serve([endless, "Done."])
    assert ask("openai", notify=notices.append).text == "Done."
    first, second = (request.body for request in server.requests)
    assert "reasoning_effort" not in first and second["reasoning_effort"] == "none"
    assert second["chat_template_kwargs"] == {"enable_thinking": False}
    assert "reasoning off" in notices[0]


def test_a_model_that_cannot_stop_reasoning_fails_at_its_second_try(serve):
    server = serve(lambda body: Say(thinking="Hm, hm.", stop="max_tokens"))
    with pytest.raises(ModelError, match="output limit"):
        ask("openai")
    assert len(server.requests) == 2


def test_a_404_keeps_what_the_server_said(serve):
    serve([Status(404, 'model "scripted" not found, try pulling it first')])
    with pytest.raises(ModelError, match=r"--model\. It said: .*try pulling it first"):
        ask("openai")


def test_once_tools_are_refused_no_prompt_offers_them(shop, serve):
    def without_tools(body):
        if "tools" in body:
            return Status(400, "scripted does not support tools")
        return design.reply(body)

    server = serve(without_tools)
    done = shop.kon("design", "Cache prices", "--model", "openai")
    offers = [("tools" in each.body, "grep tools" in each.text) for each in server.requests]
    assert offers[0] == (True, True) and set(offers) == {(True, True), (False, False)}
    assert "does not take tools" in done.err


LONG = Request("", [Message("user", ("some word " * 3000,))])


@pytest.mark.parametrize(("loaded", "context"), [([], 4096), ([{"context_length": 4100}], 4100)])
def test_a_prompt_that_is_cut_in_silence_is_noticed(serve, loaded, context):
    server = serve([Say("Made up.", tokens_in=2050)])
    server.documents["/api/ps"] = {"models": [{"name": "scripted:latest", **m} for m in loaded]}

    async def overflow(backend):
        with pytest.raises(ContextOverflow, match=r"to 2050 tokens .* OLLAMA_CONTEXT_LENGTH="):
            await backend.ask(LONG)
        return (await backend.traits()).context

    assert use("openai", overflow) == context


@pytest.mark.parametrize(
    ("text", "tokens"), [("some word " * 3000, 6000), (("word" + " " * 60 + "\n") * 1000, 2000)]
)
def test_a_prompt_that_is_read_whole_is_not_taken_for_cut(serve, text, tokens):
    serve([Say("Done.", tokens_in=tokens)])
    assert ask("openai", Request("", [Message("user", (text,))])).text == "Done."


def test_a_debate_keeps_no_reply_to_a_cut_prompt_and_says_how_to_raise_the_context(shop, serve):
    def ollama(body):
        tokens = len(prompt_text(body)) // 4
        if tokens > 4096:
            return Say("Made up.", tokens_in=2050)
        return Say("Yes, from all of it.", tokens_in=tokens)

    serve(ollama)
    for number in range(8):
        shop.write(f"src/cache{number}.py", "cache = prices.get(sku)  # cache prices\n" * 200)
    shop.git("add", ".")
    shop.git("commit", "-m", "More code")
    shop.write(".kon/config.yaml", "panels: {pair: [openai, openai]}")
    flags = ("--panel", "pair", "--rounds", "1", "--no-synthesis")
    done = shop.kon("debate", "Cache prices? " + "Think of the load. " * 500, *flags)
    assert "OLLAMA_CONTEXT_LENGTH=32768" in done.err
    (record,) = (shop.root / ".kon").glob("debate*.md")
    assert "from all of it" in record.read_text() and "Made up" not in record.read_text()
