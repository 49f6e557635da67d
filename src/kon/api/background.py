"""A debate's process: running one that outlives the shell, and stopping one cleanly."""

import asyncio
import math
import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from kon import protocols
from kon.errors import KonError, UsageError
from kon.providers import require_unix
from kon.runner.options import Listener, RunOptions
from kon.runner.pool import effective_seat, require_usable
from kon.storage.debate import DebateStore
from kon.storage.spool import Busy

_POLL = 0.05
_STOP_WAIT = 15


def detach(debate: DebateStore, options: RunOptions) -> None:
    """Run `kon resume` in a new process, or raise the error with which it fails at once.

    This returns when that process holds the debate's lock, so that `status` and `cancel` find it.
    """
    require_unix("A run in the background")
    if holder := debate.spool.holder():
        raise Busy(f"Another kon (process {holder}) is running this debate already.")
    for ask in protocols.waiting(debate.record):  # refused here, where the user will see it
        seat = effective_seat(debate, ask.seat)
        if not seat.manual:
            require_usable(debate, seat)
    # -P keeps the repository off the import path, where its files could stand in for kon's.
    command = [sys.executable, "-P", "-m", "kon", "resume", debate.path, *_flags(options)]
    command.append("--commit" if debate.commits else "--no-commit")
    debate.spool.log.parent.mkdir(parents=True, exist_ok=True)
    with debate.spool.log.open("wb") as log:
        process = subprocess.Popen(
            command,
            cwd=debate.repo.root,
            env={name: value for name, value in os.environ.items() if name != "KON_MODEL"},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    while process.poll() is None and debate.spool.holder() != process.pid:
        time.sleep(_POLL)
    if process.returncode:
        output = debate.spool.log.read_text(errors="replace")
        message = re.split("(?m)^Error: ", output, maxsplit=1)[
            -1
        ].strip()  # a crash has no such line
        raise (UsageError if process.returncode == UsageError.exit_code else KonError)(message)
    threading.Thread(target=process.wait, daemon=True).start()  # a server must leave no zombie


def _flags(options: RunOptions) -> list[str]:
    """The flags that give `kon resume` these options."""
    flags = []
    switches = ("yolo", "pause", "skip_unavailable")
    for name in (*switches, "max_cost", "timeout", "time_budget", "on_budget"):
        flag = "--" + name.replace("_", "-")
        value = getattr(options, name)
        if value is True:
            flags.append(flag)
        elif value:
            flags += [flag, str(value)]
    return flags


def wait(debate: DebateStore, seconds: float = math.inf) -> None:
    """Wait until no process is running the debate, or the time is up. Then read it again."""
    deadline = time.monotonic() + seconds
    while debate.spool.holder() and time.monotonic() < deadline:
        time.sleep(_POLL * 2)
    debate.reload()


def cancel(debate: DebateStore) -> bool:
    """Stop the process that holds the debate. False if there is none."""
    pid = debate.spool.holder()
    if not pid:
        return False
    deadline = time.monotonic() + _STOP_WAIT
    with suppress(ProcessLookupError):  # it may just have ended by itself
        os.kill(pid, signal.SIGTERM)
        while debate.spool.holder() == pid:
            if time.monotonic() > deadline:
                os.kill(pid, signal.SIGKILL)  # safe too: every step of a turn survives it
            time.sleep(_POLL)
    debate.reload()
    return True


def in_own_process(progress: Listener | Callable[[str], None] | None, **given: Any) -> RunOptions:
    """The options of a front end that owns its process, and so lets `kon cancel` stop its run.

    The runner touches no signal itself. `progress` hears of each turn and warning.
    """
    listener = progress if isinstance(progress, Listener) else Listener(progress)
    return RunOptions(listener=listener, interruptible=cancel_on_signals, **given)


@contextmanager
def cancel_on_signals() -> Iterator[None]:
    """Have SIGTERM and SIGHUP cancel the current asyncio task, as Ctrl-C does.

    The task then stops its agents and unlocks its debate. The program's own handlers are put back
    afterwards. Only the main thread can handle signals, so in any other this does nothing, as it
    does on Windows.
    """
    task = asyncio.current_task()
    loop = asyncio.get_running_loop()
    replaced = {}
    in_main_thread = threading.current_thread() is threading.main_thread()
    if task and in_main_thread and hasattr(signal, "SIGHUP"):
        for number in (signal.SIGTERM, signal.SIGHUP):
            handler = signal.getsignal(number)
            if handler != signal.SIG_IGN:  # nohup ignores SIGHUP, and that stands
                replaced[number] = handler
                loop.add_signal_handler(number, task.cancel)
    try:
        yield
    finally:
        for number, handler in replaced.items():
            loop.remove_signal_handler(number)
            if handler is not None:  # None is a handler that was not installed from Python
                signal.signal(number, handler)
