"""Providers that the user defines, the presets, and Claude on the clouds."""

import json
from dataclasses import replace

import pytest

from kon.errors import ModelError, UsageError
from kon.providers import providers, require_ready
from kon.providers.base import Access
from kon.providers.credentials import base_url, scrub
from kon.providers.table import PROVIDERS
from kon.runner.cost import price_of
from kon.storage.config import load_config
from providers.seats import QUESTION, READ, ask, responses, traits, use
from scripted import design
from scripted.server import KEY, Say, ScriptedServer, Status

CONFIG = ".kon/config.yaml"


@pytest.fixture
def other_keys(monkeypatch):
    """Everything that the two SDKs would send by themselves. Each value holds "other"."""
    for name in ("API_KEY", "AUTH_TOKEN", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"ANTHROPIC_{name}", "other-0123456789")
        monkeypatch.setenv(f"OPENAI_{name}", "other-0123456789")
    for vendor in ("ANTHROPIC", "OPENAI"):
        monkeypatch.setenv(f"{vendor}_CUSTOM_HEADERS", "X-Gate: other\nAuthorization: Bearer other")


def credentials(request):
    """The Authorization header, once no header is seen to hold another vendor's secret."""
    assert "other" not in json.dumps(request.headers)
    return request.headers.get("authorization")


def test_one_debate_seats_two_vendors_each_with_its_own_key(shop, mine, other_keys, monkeypatch):
    monkeypatch.setenv("KEY_A", "first-0123456789")
    monkeypatch.setenv("KEY_B", "second-0123456789")
    with ScriptedServer(lambda body: "Yes.") as a, ScriptedServer(lambda body: "No.") as b:
        own = {
            "a": {"api": "openai", "base_url": f"{a.url}/v1", "api_key_env": "KEY_A"},
            "b": {"api": "anthropic", "base_url": b.url, "api_key_env": "KEY_B"},
        }
        mine.write_text(json.dumps({"providers": own}))
        shop.write(CONFIG, "panels: {pair: ['a:one', 'b:two']}")
        shop.kon("debate", "Cache prices?", "--panel", "pair", "--rounds", "1", "--no-synthesis")
    assert [(credentials(r), r.body["model"]) for r in a.requests + b.requests] == [
        ("Bearer first-0123456789", "one"),
        ("Bearer second-0123456789", "two"),
    ]


@pytest.mark.parametrize(("api", "path"), [("openai", "/v1"), ("anthropic", "")])
def test_a_provider_that_names_no_key_is_sent_none(serve, other_keys, api, path):
    server = serve(["Done."])
    ask("own", model="m", apis={"own": api}, base_urls={"own": server.url + path})
    assert credentials(server.requests[0]) == "Bearer none"
    assert KEY not in json.dumps(server.requests[0].headers)


@pytest.mark.parametrize(
    ("name", "variable"),
    [
        ("openrouter", "OPENROUTER_API_KEY"),
        ("deepseek", "DEEPSEEK_API_KEY"),
        ("google", "GEMINI_API_KEY"),
        ("google", "GOOGLE_API_KEY"),
    ],
)
def test_a_preset_needs_only_its_vendors_variable(serve, other_keys, monkeypatch, name, variable):
    server = serve(["Done."], models=[])
    monkeypatch.setitem(PROVIDERS, name, replace(PROVIDERS[name], default_url=f"{server.url}/v1"))
    with pytest.raises(ModelError, match=f"Run: export {PROVIDERS[name].key_variable}=...$"):
        require_ready(name, "m", Access())
    monkeypatch.setenv(variable, "vendor-0123456789")
    require_ready(name, "m", Access())
    with pytest.raises(UsageError, match=f"--model {name}:MODEL"):
        require_ready(name, "", Access())
    assert traits(name, model="m").context >= 128_000
    assert ask(name, model="m").text == "Done."
    assert server.requests[0].path == "/v1/chat/completions"
    assert credentials(server.requests[0]) == "Bearer vendor-0123456789"


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("0.0.0.0", "http://127.0.0.1:11434/v1"),
        (":9000", "http://127.0.0.1:9000/v1"),
        ("box", "http://box:11434/v1"),
        ("[::1]", "http://[::1]:11434/v1"),
        ("http://0.0.0.0:9000/", "http://127.0.0.1:9000/v1"),
        ("https://llm.example/v1", "https://llm.example/v1"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert base_url(PROVIDERS["ollama"], Access()) == url


def test_ollama_needs_no_key_and_costs_nothing(shop, serve, monkeypatch):
    server = serve(design.reply)
    monkeypatch.setenv("OLLAMA_HOST", server.url.removeprefix("http://"))
    shop.kon("design", "Cache prices", "--model", "ollama", "--max-cost", "0.01")
    assert {(r.body["model"], credentials(r)) for r in server.requests} == {
        ("scripted", "Bearer none")
    }


def test_max_cost_covers_a_provider_of_the_users_own(shop, mine):
    mine.write_text("providers: {own: {api: openai, base_url: 'http://127.0.0.1:1/v1'}}")
    refused = shop.kon("design", "Cache prices", "--model", "own:m", "--max-cost", "1", code=2)
    assert "--max-cost needs the price of own:m" in refused.err


@pytest.mark.parametrize(
    "model",
    ["bedrock:global.anthropic.claude-opus-5", "vertex:claude-opus-5", "deepseek:deepseek-chat"],
)
def test_a_vendors_price_is_found_under_its_own_name(model):
    assert price_of(model, load_config(None)).output_mtok > 0


def test_a_repository_cannot_define_or_redirect_a_provider(shop):
    for entry in ("own: {api: openai, base_url: 'http://x'}", "deepseek: {base_url: 'http://x'}"):
        shop.write(CONFIG, f"providers: {{{entry}}}")
        assert "only in your own config" in shop.kon("design", "Cache prices", code=2).err


def test_the_users_agent_keeps_a_name_that_a_preset_has_and_is_not_trusted_for_it(shop, mine):
    mine.write_text("agents: {ollama: my-agent}")
    assert providers(load_config(None))["ollama"].is_agent
    shop.write(CONFIG, "model: ollama")
    assert "cannot start a program" in shop.kon("design", "Cache prices", code=2).err


def test_the_users_provider_may_take_a_known_agents_name(mine):
    mine.write_text("providers: {kimi: {api: anthropic, base_url: 'https://kimi.example'}}")
    row = providers(load_config(None))["kimi"]
    assert (row.is_agent, row.metered, row.runs_locally) == (False, True, False)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("providers: {own: {base_url: x}}", "needs `api` and `base_url`"),
        ("providers: {own: {api: openai}}", "needs a `base_url`"),
        ("providers: {own: {api: gemini, base_url: x}}", "`api` must be anthropic or openai"),
        ("providers: {local: {api: openai, base_url: x}}", "a plain name"),
        ("providers: {openai: {api: anthropic, base_url: x}}", "a plain name"),
        ("providers: {'a:b': {api: openai, base_url: x}}", "a plain name"),
        ("providers: {own: {api: openai, base_url: x}}\nagents: {own: x}", "in both"),
    ],
)
def test_a_faulty_provider_is_explained(mine, text, cause):
    mine.write_text(text)
    with pytest.raises(UsageError, match=cause):
        load_config(None)


CLOUDS = {
    "bedrock": (
        {"AWS_REGION": "us-east-1", "AWS_BEARER_TOKEN_BEDROCK": "cloud-0123456789"},
        "/model/global.anthropic.claude-opus-5-6/invoke-with-response-stream",
    ),
    "vertex": (
        {
            "CLOUD_ML_REGION": "global",
            "ANTHROPIC_VERTEX_PROJECT_ID": "p",
            "CLOUDSDK_AUTH_ACCESS_TOKEN": "cloud-0123456789",
        },
        "/projects/p/locations/global/publishers/anthropic/models/claude-opus-5-6:streamRawPredict",
    ),
    "foundry": ({"ANTHROPIC_FOUNDRY_API_KEY": "cloud-0123456789"}, "/v1/messages"),
}


def on_cloud(name, server, monkeypatch):
    monkeypatch.setenv(PROVIDERS[name].url_variable, server.url)
    for variable, value in CLOUDS[name][0].items():
        monkeypatch.setenv(variable, value)


@pytest.mark.parametrize("name", CLOUDS)
def test_claude_uses_tools_on_each_cloud(serve, other_keys, monkeypatch, name):
    server = serve([Say(calls=[("read", {"path": "a"})], thinking="Hm."), "Done."])
    on_cloud(name, server, monkeypatch)
    require_ready(name, "", Access())
    steps = responses(name, replace(QUESTION, tools=[READ]), model="")
    assert [(step.text, step.tokens_in) for step in steps] == [("", 100), ("Done.", 100)]
    last = server.requests[-1]
    assert last.path == CLOUDS[name][1] and "text of a" in last.text
    assert (credentials(last) or last.headers["api-key"]).endswith("cloud-0123456789")
    assert KEY not in json.dumps(last.headers)
    assert scrub("bad cloud-0123456789", Access()) == "bad [redacted]"


@pytest.mark.parametrize(("name", "idle"), [("anthropic", 120), *((name, None) for name in CLOUDS)])
def test_only_anthropics_own_silence_ends_a_turn_before_its_timeout(serve, monkeypatch, name, idle):
    server = serve([])
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    if name in CLOUDS:
        on_cloud(name, server, monkeypatch)

    async def timeout(backend):
        await backend.traits()  # makes no request
        return backend.endpoint.get().client.timeout

    found = use(name, timeout, model="")
    assert (found.read, found.connect) == (idle, 10)


@pytest.mark.parametrize(
    ("model", "said", "cause"),
    [
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "Malformed input", "4.7 and later"),
        ("anthropic.claude-sonnet-4-20250514-v1:0", "Malformed input", "4.7 and later"),
        ("team-profile", "Invalid API version: 2026-01-01", "4.7 and later"),
        ("global.anthropic.claude-opus-4-7", "Malformed input", "rejected the request"),
    ],
)
def test_a_claude_that_is_too_old_for_bedrock_is_named(serve, monkeypatch, model, said, cause):
    on_cloud("bedrock", serve([Status(400, said)]), monkeypatch)
    with pytest.raises(ModelError, match=f"{cause}.*{said}"):
        ask("bedrock", model=model)


def test_bedrock_signs_with_aws_keys_and_takes_any_name_for_claude(serve, monkeypatch):
    server = serve([Status(403, "Not entitled.")])
    on_cloud("bedrock", server, monkeypatch)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy-id")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy-secret")
    monkeypatch.delenv("AWS_BEARER_TOKEN_BEDROCK")
    assert traits("bedrock", model="team-profile").tools
    with pytest.raises(ModelError, match=r"the AWS SDK's usual credentials\): Not entitled"):
        ask("bedrock", model="team-profile")
    assert credentials(server.requests[0]).startswith("AWS4-HMAC-SHA256 Credential=dummy-id/")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("bedrock", "needs AWS_REGION to be set"),
        ("vertex", "needs CLOUD_ML_REGION and ANTHROPIC_VERTEX_PROJECT_ID to be set"),
        ("foundry", "ANTHROPIC_FOUNDRY_API_KEY is not set"),
    ],
)
def test_a_cloud_that_is_not_set_up_is_refused_before_any_call(name, cause):
    with pytest.raises(ModelError, match=cause):
        require_ready(name, "", Access())


def test_doctor_shows_what_each_provider_lacks(shop, mine, monkeypatch):
    mine.write_text("providers: {own: {api: openai, base_url: 'http://x/v1', api_key_env: OWN}}")
    monkeypatch.setenv("DEEPSEEK_API_KEY", "vendor-0123456789")
    doctor = ("doctor", "--offline", "--model", "manual")
    found = {each["provider"]: each for each in shop.kon(*doctor, "--json").json["credentials"]}
    assert {name for name in found if found[name]["ready"]} == {"deepseek", "ollama", "local"}
    assert found["foundry"]["missing"] == [
        "ANTHROPIC_FOUNDRY_API_KEY",
        "ANTHROPIC_FOUNDRY_RESOURCE",
    ]
    text = " ".join(shop.kon(*doctor).out.split())
    assert "deepseek ready, with credentials from DEEPSEEK_API_KEY" in text
    assert "own needs OWN; server http://x/v1" in text
    assert "vendor-0123456789" not in text


@pytest.mark.parametrize("ending", ["", "/", "/v1", "/v1/"])
def test_an_anthropic_like_server_may_be_given_with_its_version(serve, ending):
    server = serve(["Done."])
    ask("own", model="m", apis={"own": "anthropic"}, base_urls={"own": server.url + ending})
    assert server.requests[0].path == "/v1/messages"
