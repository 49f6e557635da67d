"""Regular expressions that are compiled when they are first used.

kon has some three hundred, and a command uses few of them. Compiling them all on import would take
a fifth of its start-up.
"""

import re
from functools import cached_property
from typing import Any, cast


class _Lazy:
    """Stands in for a compiled pattern, and keeps each of its methods once that is asked for."""

    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern = pattern
        self._flags = flags

    @cached_property
    def compiled(self) -> re.Pattern[str]:
        return re.compile(self.pattern, self._flags)

    def __reduce__(self) -> tuple[Any, ...]:
        return re.compile, (self.pattern, self._flags)

    def __getattr__(self, name: str) -> Any:
        value = getattr(self.compiled, name)
        setattr(self, name, value)
        return value


_all: list[_Lazy] = []


def lazy_regex(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """`re.compile` for a module's constant. Call its methods: `re.sub(it, …)` does not take it."""
    lazy = _Lazy(pattern, flags)
    _all.append(lazy)
    return cast(re.Pattern[str], lazy)


def preload() -> None:
    """Compile the patterns of every module that is loaded, where the time is not felt."""
    for lazy in _all:
        _ = lazy.compiled
