"""The embedded model, for real."""

import asyncio
import json
import os
import time

import pytest

from kon.errors import ContextOverflow, ModelError
from kon.providers import open_backend
from kon.providers.base import Access, Message, Reply, Request
from providers.seats import closing

SCHEMA = {
    "type": "object",
    "properties": {
        "verdict": {"type": "string", "enum": ["keep", "drop"]},
        "reason": {"type": "string", "maxLength": 60},
    },
    "required": ["verdict", "reason"],
}


def request(text, **options):
    return Request("Be brief.", [Message("user", (text,))], **options)


@pytest.mark.model
def test_two_seats_share_one_quiet_model_that_keeps_to_the_schema(capfd):
    notices, progress = [], []
    access = Access(notify=notices.append)
    question = request("Keep the cache? Answer in JSON.", schema=SCHEMA, on_output=progress.append)

    async def run():
        async with (
            closing(open_backend("local", "135M", access)) as first,
            closing(open_backend("local", "135m", access)) as second,
        ):
            traits, _ = await asyncio.gather(first.traits(), second.traits())
            assert traits.constrained and traits.context == 8192
            replies = await asyncio.gather(first.ask(question), second.ask(question))
            with pytest.raises(ContextOverflow) as caught:
                await first.ask(request("cat dog " * 5000))
            assert caught.value.limit == 8192
            start = time.monotonic()
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(first.ask(request("cat dog " * 3500)), 0.2)
            assert time.monotonic() - start < 5
            return [*replies, await second.ask(question)]

    for reply in asyncio.run(run()):
        answer = json.loads(reply.text)
        assert answer.keys() == {"verdict", "reason"}
        assert answer["verdict"] in ("keep", "drop") and len(answer["reason"]) <= 60
        assert reply.tokens_in > 10 and reply.tokens_out > 5
    assert progress
    assert sum("for trying kon" in notice for notice in notices) == 1
    assert capfd.readouterr() == ("", "")


def traits_error(model, notices):
    async def run():
        async with closing(open_backend("local", model, Access(notify=notices.append))) as backend:
            await backend.traits()

    with pytest.raises(ModelError) as caught:
        asyncio.run(run())
    return str(caught.value)


def test_a_folder_that_holds_no_model_is_named(tmp_path):
    assert traits_error(str(tmp_path), []).startswith(f"Could not load the model {tmp_path}")


def test_a_download_is_announced_and_its_failure_named(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    notices = []
    assert traits_error("135M", notices).startswith("Could not fetch the model HuggingFaceTB/")
    assert notices[-1].startswith("Downloading HuggingFaceTB/SmolLM2-135M-Instruct")


STAND_IN = """
from types import SimpleNamespace as Object
Which, ChatCompletionRequest = Object(Plain=dict), dict

class Runner:
    def __init__(self, *_, **__): pass
    def max_sequence_length(self): return 4096
    def send_chat_completion_request(self, request):
        for message in request["messages"]:
            choice = Object(delta=Object(content=message["content"]), finish_reason="stop")
            yield Object(choices=[choice], usage=Object(prompt_tokens=7, completion_tokens=2))
"""


def test_the_worker_reports_its_context_its_progress_and_each_reply(tmp_path, monkeypatch):
    (tmp_path / "mistralrs.py").write_text(STAND_IN)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    progress = []

    async def run():
        async with closing(open_backend("local", str(tmp_path), Access())) as backend:
            assert (await backend.traits()).context == 4096
            return [await backend.ask(request(text, on_output=progress.append)) for text in "AB"]

    assert asyncio.run(run()) == [Reply("Be brief.A", 7, 2), Reply("Be brief.B", 7, 2)]
    assert progress == [1, 2, 1, 2]
