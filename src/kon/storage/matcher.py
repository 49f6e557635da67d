"""Matches a rule's pattern in a process of its own, since a clone's pattern may never end.

The worker is this file run as a script, so that it starts quickly. It imports nothing of kon.
"""

import faulthandler
import json
import re
import sys
import time
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

SECONDS = 5  # that a pattern may take, beyond `_SECONDS_PER_FILE` for each file
_SECONDS_PER_FILE = 0.1
_SECONDS_IN_ALL = 30
_MOST_MATCHES = 1000  # in one file
_LONGEST_MATCH = 5000


class Matcher:
    """Starts the worker when it is first needed."""

    def __init__(self) -> None:
        self._worker: Any = None
        self._spent: dict[str, float] = {}

    def start(self) -> None:
        """Start the worker without waiting for it, if it is not running."""
        from subprocess import DEVNULL, PIPE, Popen

        command = [sys.executable, "-P", __file__]
        self._worker = self._worker or Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)

    def search(self, language: str, pattern: Any, text: str) -> list[tuple[int, str]]:
        """The line and text of each match. Raises ValueError with the cause if it cannot tell."""
        spent, start = self._spent.get(repr(pattern), 0), time.monotonic()
        if spent < SECONDS and sum(self._spent.values()) < _SECONDS_IN_ALL:
            self.start()
            request = json.dumps([SECONDS - spent, language, pattern, text])
            self._worker.stdin.write(f"{request}\n".encode())
            self._worker.stdin.flush()
            reply = self._worker.stdout.readline()
            spent += time.monotonic() - start - _SECONDS_PER_FILE if reply else SECONDS
            self._spent[repr(pattern)] = max(0, spent)
            if reply:
                found = json.loads(reply)
                if isinstance(found, str):
                    raise ValueError(found)
                return list(found)
            self.close()
        raise ValueError(f"it is over the limit of {SECONDS} s, or {_SECONDS_IN_ALL} s for all")

    def close(self) -> None:
        if self._worker:
            self._worker.kill()
            self._worker.communicate()
            self._worker = None


def _matches(language: str, pattern: Any, text: str) -> Iterator[tuple[int, str]]:
    if language:
        rule = {"pattern": pattern} if isinstance(pattern, str) else pattern
        for node in _parsed(text, language).find_all({"rule": rule}):
            yield node.range().start.line + 1, node.text()[:_LONGEST_MATCH]
    else:
        find = re.compile(pattern).finditer
        for number, line in enumerate(text.split("\n"), 1):
            yield from ((number, match[0][:_LONGEST_MATCH]) for match in find(line))


@lru_cache(maxsize=64)
def _parsed(text: str, language: str) -> Any:
    from ast_grep_py import SgRoot

    return SgRoot(text, language).root()


if __name__ == "__main__":
    for asked in sys.stdin:
        seconds, *question = json.loads(asked)
        faulthandler.dump_traceback_later(seconds, exit=True)  # even inside a call to Rust or C
        try:
            answer: object = list(islice(_matches(*question), _MOST_MATCHES))
        except Exception as error:  # ast-grep raises no narrower kind, and its last cause is best
            answer = re.split(r"\n +\d: ", str(error).partition("\n\nStack")[0])[-1]
        faulthandler.cancel_dump_traceback_later()
        print(json.dumps(answer), flush=True)
