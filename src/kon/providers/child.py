"""A child process that talks over its stdin and stdout, and leaves no descendant behind."""

import asyncio
import atexit
import contextlib
import os
import signal
import sys
from asyncio.subprocess import SubprocessStreamProtocol
from collections.abc import Mapping, Sequence
from pathlib import Path

import psutil

_LONGEST_LINE = 64 * 2**20  # an agent reports a whole file that it read as one line
_STDERR_KEPT = 8192
_GRACE_SECONDS = 1


class Child(SubprocessStreamProtocol):
    """A running program. The end of its stderr is kept for error messages."""

    stdin: asyncio.StreamWriter
    stdout: asyncio.StreamReader

    def __init__(self) -> None:
        super().__init__(_LONGEST_LINE, asyncio.get_running_loop())
        self._stderr_tail = b""
        self._exited = asyncio.Event()
        self._stderr_closed = asyncio.Event()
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

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        if fd == 2 and isinstance(data, bytes):
            self._stderr_tail = (self._stderr_tail + data)[-_STDERR_KEPT:]
        else:
            super().pipe_data_received(fd, data)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        super().pipe_connection_lost(fd, exc)
        if fd == 2:
            self._stderr_closed.set()

    def process_exited(self) -> None:
        # What it started may hold its pipes open, and a reader would then wait for ever.
        self._kill()
        atexit.unregister(self._kill)
        asyncio.get_running_loop().call_later(_GRACE_SECONDS / 2, self._process.close)
        self._exited.set()
        super().process_exited()

    @property
    def stderr_tail(self) -> str:
        return self._stderr_tail.decode(errors="replace")

    async def describe_exit(self) -> str:
        """Wait briefly for the exit and the last of stderr, then say how the child ended."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_GRACE_SECONDS):
                await self._exited.wait()
                await self._stderr_closed.wait()
        code = self._process.get_returncode()
        if code is None:
            return "closed its output"
        if code == -9:
            return "was killed, and may have run out of memory"
        if code < 0:
            return f"was killed by signal {-code}"
        return f"exited with code {code}"

    async def end(self) -> None:
        """Ask it to stop, then kill it and all that it started."""
        try:
            if not self._exited.is_set():
                with contextlib.suppress(psutil.Error):
                    process = psutil.Process(self._process.get_pid())
                    self._descendants = process.children(recursive=True)
                self.stdin.close()
                self._signal(signal.SIGTERM)
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._exited.wait(), _GRACE_SECONDS)
        finally:
            if not self._exited.is_set():
                self._kill()
        await self._exited.wait()
        self._process.close()

    def _kill(self) -> None:
        self._signal(getattr(signal, "SIGKILL", signal.SIGTERM))

    def _signal(self, number: int) -> None:
        """Signal the child's process group, and the descendants that may have left it."""
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":  # it has no process groups
                self._process.kill()
            else:
                os.killpg(self._process.get_pid(), number)
        for process in self._descendants:
            with contextlib.suppress(psutil.Error):
                process.send_signal(number)
