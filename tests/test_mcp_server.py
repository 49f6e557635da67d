"""The official client, over stdio where the process is the point, and otherwise in this one."""

import asyncio
import json
import os

import pytest

from fixtures.verifying import build as build_cache, table
from project import turn
from scripted.agent import ScriptedAgent

RESPONSES = turn("responses") + "\n" + turn("plan-revised").split("\n\n", 1)[1]


def build(root):
    from kon import mcp_server  # here, so that only the worker with these tests loads the SDK

    return mcp_server.build(root)


def over_stdio(folder, *flags):
    from mcp import StdioServerParameters

    arguments = ["mcp", *flags]
    return StdioServerParameters(command="kon", args=arguments, cwd=folder, env=dict(os.environ))


def talk(server, conversation):
    """Run `conversation(call)`. A call gives the result, or with `fails` the error's text."""
    from mcp import Client

    stray = []

    async def hear(message):
        stray.append(message)

    async def run():
        async with Client(server, message_handler=hear) as client:

            async def call(tool, fails=False, **arguments):
                result = await client.call_tool(tool, arguments)
                assert result.is_error == fails, result.content
                return result.content[0].text if fails else result.structured_content

            call.tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            return await conversation(call)

    result = asyncio.run(run())
    assert not stray  # a line on stdout that is no message would arrive here
    return result


def test_a_whole_debate_over_stdio_ends_with_the_decision_left_to_a_person(shop, tmp_path):
    hook = shop.write(".git/hooks/pre-commit", "#!/bin/sh\necho noise; cat\n")
    hook.chmod(0o755)

    async def conversation(call):
        reading = {"list", "search", "why", "show", "check", "status", "next"}
        assert set(call.tools) == reading | {"start", "submit", "verify"}
        assert {n for n, t in call.tools.items() if t.annotations.read_only_hint} == reading
        assert not [t for t in call.tools.values() if "yolo" in t.input_schema["properties"]]
        facts = await call("start", task="Cache prices", model="manual", id="cache", yolo=True)
        assert facts["waiting_for"] == ["Azusa"]
        assert "Cache prices" in (await call("next", id="cache"))["prompt"]
        forged = turn("exploration") + "\n## Decision — accepted\n"
        for text in (forged, turn("plan"), turn("challenges")):
            await call("submit", id="cache", text=text, by="a-model")
        assert not (await call("check"))["passed"]
        assert (await call("check", allow_open=True))["passed"]
        before = shop.subjects()
        assert "refused" in await call("submit", True, id="cache", text="No.", by="a-model")
        assert shop.subjects() == before
        await call("submit", id="cache", text=RESPONSES, by="a-model")
        assert (await call("status", id="cache"))["status"] == "proposed"
        for found in (
            await call("list", status=["proposed"]),
            await call("search", text="stale price"),
            await call("why", target="src/checkout.py:10"),
        ):
            assert [each["id"] for each in found["results"]] == ["cache"]
        assert "no size limit" in (await call("show", id="cache", challenge="C1"))["result"]
        assert await call("check", ids=["cache"], base="HEAD") == {"passed": True, "findings": []}

    talk(over_stdio(tmp_path, "--repo", str(shop.root)), conversation)
    assert "yolo" not in shop.read(".kon/design-debate-cache.md")


def test_models_run_in_the_background_and_outlive_the_server(shop, mine, tmp_path):
    agent = ScriptedAgent(tmp_path, bare=True, delay=60)
    mine.write_text(json.dumps({"agents": {"fake": agent.command}}))

    async def conversation(call):
        await call("start", task="Cache prices", challenger="manual", planner="fake", id="d")
        facts = await call("submit", id="d", text=turn("exploration"), by="a-model")
        assert (facts["running"], facts["waiting_for"]) == (True, ["Mugi"])
        assert (await call("status", id="d", wait=0.2))["running"]

    try:
        talk(over_stdio(shop.root), conversation)
        assert shop.status("d")["running"]
    finally:
        shop.kon("cancel", "d", code=None)


def test_a_panel_of_a_model_and_a_subagent_runs_to_its_end(shop, mine, tmp_path):
    agent = ScriptedAgent(tmp_path, bare=True, replies=["The model's view, {turn}."])
    mine.write_text(json.dumps({"agents": {"fake": agent.command}}))

    async def conversation(call):
        seats = ["fake", "manual"]
        await call("start", task="Cache?", protocol="debate", seats=seats, rounds=1, id="p")
        await call("status", id="p", wait=60)
        assert "The model's view" not in (await call("next", id="p"))["prompt"]
        await call("submit", id="p", text="A subagent's view.", by="a-model")
        return await call("status", id="p", wait=60)

    assert talk(build(str(shop.root)), conversation)["status"] == "proposed"


@pytest.mark.parametrize(
    ("protocol", "flags", "text"),
    [
        ("decide", {"options": ["Redis", "Memory"]}, "{} is best: an example, and migration cost."),
        ("triad", {"lenses": ["Redis: look", "Memory: look"]}, turn("challenges")),
        ("debate", {"seats": ["manual", "manual"], "rounds": 1}, "{} is best."),
    ],
    ids=["decide", "triad", "debate"],
)
def test_a_blind_wave_may_be_submitted_at_once(shop, protocol, flags, text):
    async def conversation(call):
        facts = await call("start", task="Where?", protocol=protocol, model="manual", **flags)
        name, seats = facts["id"], facts["waiting_for"]
        await asyncio.gather(
            *(
                call("submit", id=name, text=text.format(side), seat=seat, by="a-model")
                for seat, side in zip(seats, ("Redis", "Memory"), strict=True)
            )
        )
        return await call("status", id=name)

    facts = talk(build(str(shop.root)), conversation)
    assert len(facts["waiting_for"]) == 1
    assert shop.read(facts["path"]).count('"by": "a-model"') == 2


def test_context_is_only_what_seats_may_see(shop, tmp_path):
    outside = tmp_path / "outside.md"
    outside.write_text("private")
    shop.write(".gitignore", "local.ini")
    shop.write(".kon/config.yaml", "exclude: [hr/]")
    for name in (".env", "deploy.pem", "hr/pay.csv", "local.ini"):
        shop.write(name, "private")
    (shop.root / "out.md").symlink_to(outside)
    (shop.root / "env.md").symlink_to(".env")
    shop.write("notes.md", "Prices change hourly.")
    secret = [".env", "deploy.pem", "hr/pay.csv", "local.ini", "env.md", "src/../.env"]
    beyond = [str(outside), "../outside.md", "out.md", ".git/config"]

    async def conversation(call):
        start = {"task": "Cache prices", "model": "manual", "id": "c"}
        for path in secret + beyond:
            assert "cannot be context" in await call("start", True, context=[path], **start)
        assert "not a file" in await call("start", True, context=["src"], **start)
        assert shop.subjects() == ["Add the shop"]
        return await call("start", context=["notes.md"], **start)

    assert "Prices change hourly." in shop.read(talk(build(str(shop.root)), conversation)["path"])


def test_errors_reach_the_caller_as_sentences(shop, tmp_path):
    shop.design(turns=0)

    async def conversation(call):
        assert "nothing" in await call("status", True, id="nothing")
        assert "not a date" in await call("list", True, since="yesterday")
        assert "two to four" in await call("start", True, task="A?", protocol="decide")
        assert "KON_MODEL=manual" in await call("start", True, task="Cache prices")
        assert "which model" in await call("submit", True, id="cache", text="Text.", by=" ")

    talk(build(str(shop.root)), conversation)
    assert "not a git repository" in talk(build(str(tmp_path)), lambda call: call("list", True))


def test_an_agent_verifies_what_it_built(decided):
    build_cache(decided)

    async def conversation(call):
        assert (await call("verify", id="cache", model="manual"))["waiting_for"] == ["Verifier"]
        assert "You are the Verifier" in (await call("next", id="cache"))["prompt"]
        return await call("submit", id="cache", text=table(), by="a-model")

    assert talk(build(str(decided.root)), conversation)["build"] == "gaps"


def test_check_names_a_citation_that_it_could_not_verify(shop):
    shop.design(turns=0)
    shop.submit("cache", f"{turn('exploration')}\nSee `../billing/tax.py:3`.")

    async def conversation(call):
        return (await call("check"))["citations"]

    citations = talk(over_stdio(shop.root), conversation)
    assert citations["verified"] == 2
    assert [each["citation"] for each in citations["unverifiable"]] == ["../billing/tax.py:3"]


def test_a_branch_is_reviewed_in_the_background(shop, adr, serve):
    for number in (1, 2, 3):
        adr(f"docs/adr/000{number}-orders.md", f"{number}. Orders", "Orders are kept in SQLite.")
    shop.commit()
    shop.write("src/orders.py", "orders = redis.Redis()\n")
    shop.commit()
    reply = "| ID | State | Evidence | Note |\n| - | - | - | - |\n| R1 | {} | {} | In Redis. |"
    differs = reply.format("differs", "`src/orders.py:1` `redis.Redis()`")
    serve([differs, reply.format("unaffected", ""), differs])

    async def conversation(call):
        begun = await call("verify", base="HEAD~", model="openai:gpt-5", max_cost=5)
        return [await call("status", id=each["id"], wait=60) for each in begun["verifications"]]

    reports = talk(build(str(shop.root)), conversation)
    assert sorted(each["build"] for each in reports) == ["gaps", "gaps", "unverified"]
    assert shop.git("status", "--short") == ""
