"""Opening a seat for the length of a test, and the requests that tests send it."""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import replace

from kon.providers import open_backend
from kon.providers.base import Access, Message, Request, Tool

MODELS = {"anthropic": "claude-opus-5-6", "openai": "scripted"}
QUESTION = Request("Be fair.", [Message("user", ("Context.", "Question?"))])
SCHEMA = {
    "type": "object",
    "properties": {"risks": {"type": "array", "maxItems": 3, "items": {"type": "string"}}},
    "required": ["risks"],
}
READ = Tool("read", "Read a file.", {"type": "object"}, lambda given: f"text of {given['path']}")


@asynccontextmanager
async def closing(backend):
    try:
        yield backend
    finally:
        await backend.close()


def use(provider, action, model=None, **access):
    async def run():
        name = MODELS[provider] if model is None else model
        async with closing(open_backend(provider, name, Access(**access))) as backend:
            return await action(backend)

    return asyncio.run(run())


def ask(provider, request=QUESTION, **options):
    return use(provider, lambda backend: backend.ask(request), **options)


def responses(provider, request, **options):
    """Each response of a tool loop. The last is the reply."""
    steps = []
    reply = ask(provider, replace(request, on_step=steps.append), **options)
    return [*steps, reply]


def traits(provider, **options):
    return use(provider, lambda backend: backend.traits(), **options)
