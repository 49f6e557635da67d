"""Where the anthropic and openai backends differ, and the servers behind them."""

from dataclasses import replace

import pytest

from kon.errors import ModelError
from kon.providers.base import Message, Request
from kon.providers.faults import ToolsRefused
from providers.seats import QUESTION, READ, SCHEMA, ask, traits, use
from scripted.server import Say, Status


def test_a_small_model_gets_a_schema_that_the_api_accepts_and_the_effort(serve):
    server = serve([{"risks": []}])
    ask("anthropic", replace(QUESTION, schema=SCHEMA, effort="xhigh"), model="small")
    output = server.requests[0].body["output_config"]
    assert output["effort"] == "xhigh"
    assert output["format"]["schema"]["additionalProperties"] is False
    assert "maxItems" not in output["format"]["schema"]["properties"]["risks"]


def test_claude_caches_the_first_part_and_the_last_and_gets_its_thinking_back(serve):
    server = serve([Say(calls=[("read", {"path": "a"})], thinking="Let me see."), "Done."])
    parts = Message("user", ("a", "b", "", "c", "d", "e", "f"))
    ask("anthropic", Request("", [parts], tools=[READ]))

    def cached(request):
        blocks = [block for message in request.body["messages"] for block in message["content"]]
        return [(b.get("text") or b["content"]).strip() for b in blocks if "cache_control" in b]

    assert cached(server.requests[0]) == ["a", "d", "e", "f"]
    assert cached(server.requests[1]) == ["a", "e", "f", "text of a"]
    assert server.requests[1].body["messages"][1]["content"] == [
        {"type": "thinking", "thinking": "Let me see.", "signature": "signed"},
        {"type": "tool_use", "id": "t0", "name": "read", "input": {"path": "a"}},
    ]


def test_another_model_behind_the_anthropic_api_is_probed_and_gets_no_tools(serve):
    serve([], models=[{"id": "small", "meta": {"n_ctx": 2048}}])
    found = traits("anthropic", model="small")
    assert (found.context, found.tools) == (2048, False)
    assert traits("anthropic", model="small", contexts={"small": 1000}).context == 1000


def test_llama_cpp_is_recognised_and_gets_the_schemas_bounds(serve):
    props = {"default_generation_settings": {"n_ctx": 4096}}
    server = serve([{"risks": []}], models=[{"id": "smol", "owned_by": "llamacpp"}], props=props)
    found = traits("openai", model="")
    assert (found.context, found.constrained, found.tools) == (4096, True, False)
    ask("openai", replace(QUESTION, schema=SCHEMA), model="")
    body = server.requests[0].body
    assert (body["model"], body["max_tokens"]) == ("smol", 2048)
    assert body["response_format"]["json_schema"]["schema"]["properties"]["risks"]["maxItems"] == 3


def test_a_server_that_lists_no_model_needs_one_named(serve):
    serve([], models=[])
    with pytest.raises(ModelError, match="--model openai:MODEL"):
        traits("openai", model="")


def test_a_plain_openai_server_is_asked_with_less_until_it_answers(serve):
    complaints = {
        "max_tokens": "'max_tokens' is too large. The maximum context length is 4096 tokens",
        "tools": "this model does not support tools",
        "response_format": "response_format is unknown",
        "stream_options": "stream_options is unknown",
    }

    def fussy(body):
        faults = (Status(400, said) for field, said in complaints.items() if field in body)
        return next(faults, "<think>Hm.</think>\nPlain.")

    server = serve(fussy)

    async def ask_twice(backend):
        request = replace(QUESTION, schema=SCHEMA, tools=[READ])
        with pytest.raises(ToolsRefused):
            await backend.ask(request)
        assert not (await backend.traits()).tools
        return await backend.ask(replace(request, tools=()))

    assert use("openai", ask_twice).text == "Plain."
    assert len(server.requests) == 5


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_an_empty_base_url_means_the_hosted_service(provider, monkeypatch):
    monkeypatch.setenv(f"{provider.upper()}_BASE_URL", "")

    async def host(backend):
        await backend.traits()  # makes no request to a hosted service
        return backend.endpoint.get().client.base_url.host

    assert use(provider, host) == f"api.{provider}.com"
