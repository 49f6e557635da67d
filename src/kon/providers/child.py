"""A child process that talks over its stdin and stdout, and leaves no descendant behind.

It needs process groups, so what uses it is refused on Windows.
"""

import asyncio
import atexit
import os
import signal
from asyncio.subprocess import SubprocessStreamProtocol
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

_LONGEST_LINE = 64 * 2**20  # an agent reports a whole file that it read as one line
_STDERR_KEPT = 8192
_GRACE_SECONDS = 1


class Child(SubprocessStreamProtocol):
    """A running program. The end of its stderr is kept for error messages."""

    stdin: asyncio.StreamWriter
    stdout: asyncio.StreamReader
    stderr: asyncio.StreamReader

    def __init__(self) -> None:
        super().__init__(_LONGEST_LINE, asyncio.get_running_loop())
        self.stderr_tail = ""
        self._exited = asyncio.Event()
        self._descendants: list[psutil.Process] = []

    @classmethod
    async def spawn(
        cls, command: Sequence[str], env: Mapping[str, str], cwd: Path | None = None
    ) -> "Child":
        # Its own session makes it a process group to end, and keeps Ctrl-C for us to handle.
        _, child = await asyncio.get_running_loop().subprocess_exec(
            cls, *command, env=env, cwd=cwd, start_new_session=True
        )
        return child

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        assert isinstance(transport, asyncio.SubprocessTransport)
        self._process = transport
        atexit.register(self._kill)  # a second Ctrl-C can skip `end`
        self._draining = asyncio.create_task(self._drain())

    async def _drain(self) -> None:
        """Read stderr to its end, or the child would block when the pipe is full."""
        tail = b""
        while data := await self.stderr.read(_STDERR_KEPT):
            tail = (tail + data)[-_STDERR_KEPT:]
            self.stderr_tail = tail.decode(errors="replace")

    def process_exited(self) -> None:
        # What it started may hold its pipes open, and a reader would then wait for ever.
        self._kill()
        atexit.unregister(self._kill)
        asyncio.get_running_loop().call_later(_GRACE_SECONDS / 2, self._process.close)
        self._exited.set()
        super().process_exited()

    async def describe_exit(self) -> str:
        """Wait briefly for the exit and the last of stderr, then say how the child ended."""
        with suppress(TimeoutError):
            ended = asyncio.gather(self._exited.wait(), asyncio.shield(self._draining))
            await asyncio.wait_for(ended, _GRACE_SECONDS)
        code = self._process.get_returncode()
        if code is None:
            return "closed its output"
        if code == -signal.SIGKILL:
            return "was killed, and may have run out of memory"
        if code < 0:
            return f"was killed by signal {-code}"
        return f"exited with code {code}"

    async def end(self) -> None:
        """Ask it to stop, then kill it and all that it started."""
        if not self._exited.is_set():
            with suppress(psutil.Error):
                self._descendants = psutil.Process(self._process.get_pid()).children(recursive=True)
            self.stdin.close()
            self._kill(signal.SIGTERM)
            try:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._exited.wait(), _GRACE_SECONDS)
            finally:
                if not self._exited.is_set():
                    self._kill()
        await self._exited.wait()
        self._process.close()

    def _kill(self, number: int = signal.SIGKILL) -> None:
        """Signal the child's process group, and the descendants that may have left it."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.get_pid(), number)
        for process in self._descendants:
            with suppress(psutil.Error):
                process.send_signal(number)
