"""Finding and signalling the processes that a child of kon's has started."""

import asyncio
import contextlib
from collections import defaultdict
from functools import cache

import psutil


class Descendants:
    """What a child has started so far, at any depth, even outside its process group."""

    def __init__(self, pid: int) -> None:
        children = _children_by_parent(asyncio.get_running_loop())
        self._processes = list(children[pid])
        for process in self._processes:  # the list grows as it is read
            self._processes += children[process.pid]

    def signal(self, number: int) -> None:
        for process in self._processes:
            with contextlib.suppress(psutil.Error):
                process.send_signal(number)


@cache
def _children_by_parent(loop: asyncio.AbstractEventLoop) -> defaultdict[int, list[psutil.Process]]:
    """All of kon's descendants. The children that a loop ends together share one search."""
    loop.call_soon(_children_by_parent.cache_clear)
    children = defaultdict(list)
    with contextlib.suppress(psutil.Error):
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                children[process.ppid()].append(process)
    return children
