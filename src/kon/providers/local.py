"""An embedded open model, loaded once for all the seats that name it.

It runs in a worker process, because mistral.rs holds the GIL while it loads, logs straight to
the terminal, and cannot be interrupted while it reads a prompt.
"""

import asyncio
import json
import os
import sys
from collections.abc import Callable
from typing import Any

from kon.errors import ModelError
from kon.providers.base import Access, Lease, Reply, Request, Traits, closed
from kon.providers.child import Child
from kon.providers.credentials import scrub
from kon.providers.faults import empty_fault, overflow_fault, stop_fault
from kon.providers.table import Provider

_WORKER = "kon.providers.local_worker"


class LocalBackend:
    """One seat on an embedded model."""

    def __init__(self, provider: Provider, model: str, access: Access) -> None:
        self._model, self._most = model, access.contexts.get(model)
        self._worker = Lease((provider.name, model), lambda: _Worker(model, access))

    async def traits(self) -> Traits:
        worker = self._worker.get()
        if not worker.context:
            await worker.run(None)
        context = min(worker.context, self._most or worker.context)
        return Traits(context, structured=True, constrained=True)

    async def ask(self, request: Request) -> Reply:
        job = {
            "messages": request.as_chat(),
            "schema": closed(request.schema) if request.schema else None,
            "max_tokens": request.max_tokens,
        }
        worker = self._worker.get()
        result = await worker.run(job, request.on_output)
        if result["stop"] == "overflow":
            raise overflow_fault(self._model, worker.context)
        if result["stop"] != "stop":
            raise stop_fault(result["stop"], self._model)
        if not result["text"].strip():
            raise empty_fault(self._model)
        return Reply(result["text"], *result["counts"])

    async def close(self) -> None:
        await self._worker.release()


class _Worker:
    """Our end of `kon.providers.local_worker`. It does one job at a time, which fills a CPU."""

    def __init__(self, model: str, access: Access) -> None:
        self._model = model
        self._access = access
        self._turn = asyncio.Lock()
        self._child: Child | None = None
        self.context = 0  # in tokens, once the model is loaded
        access.notify(f"{model} runs on this machine. It is for trying kon: expect weak arguments.")

    async def run(self, job: Any, on_output: Callable[[int], None] = lambda tokens: None) -> Any:
        """Load the model if it is not loaded, then do the job if there is one."""
        async with self._turn:
            try:
                # -P: the current folder is someone's repository, not a place to import from.
                command = [sys.executable, "-P", "-m", _WORKER, self._model]
                child = self._child = self._child or await Child.spawn(command, os.environ)
                child.stdin.write(json.dumps(job).encode() + b"\n")
                while line := await child.stdout.readline():
                    match json.loads(line):
                        case {"notice": notice}:
                            self._access.notify(notice)
                        case {"context": tokens}:
                            self.context = tokens
                        case {"written": tokens}:
                            on_output(tokens)
                        case {"error": error}:
                            raise ModelError(scrub(error, self._access))
                        case {"result": result}:
                            return result
                end = await child.describe_exit()
                cause = scrub(child.stderr_tail, self._access)[-300:]
                raise ModelError(f"The process running {self._model} {end}. {cause}".strip())
            except BaseException:
                # Ending the process is the only way to stop the work; the next job starts another.
                await self.close()
                raise

    async def close(self) -> None:
        child, self._child = self._child, None
        if child:
            await child.end()
