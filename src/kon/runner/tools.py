"""The `list`, `read` and `grep` tools, with which a model looks at the files that it may see."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

from kon.adr.paths import normalise_folder
from kon.errors import GitError, UsageError
from kon.forms.base import Schema
from kon.providers.base import Tool
from kon.storage.seat_files import SeatFiles
from kon.text.strings import REDACTED

MAX_CALLS = 20  # in one turn
CALL_BYTES = 12_000  # of output, from one call
TURN_BYTES = 120_000  # of output, from all of a turn's calls
_CALL_LINES = 400
_FILE_MATCHES = 20

_Lookup = Callable[..., Iterable[str]]  # from the files and a tool's arguments to lines of output


def tools_for(visible: SeatFiles) -> list[Tool]:
    """Return one turn's tools, which share one allowance of output."""
    left = TURN_BYTES

    def run(lookup: _Lookup, arguments: Mapping[str, Any]) -> str:
        """Run a call, and cut its output to what the turn has left."""
        nonlocal left
        if left <= 0:
            return "This turn's reading is used up. Answer with what you have."
        try:
            result = "\n".join(islice(lookup(visible, **arguments), _CALL_LINES))
        except (TypeError, ValueError, OverflowError, OSError, UsageError):
            return "Those arguments do not fit this tool."
        except GitError as error:  # as with a pattern that is malformed, or takes too long
            return f"This failed, so nothing was searched or read: {str(error)[:500]}"
        room = min(CALL_BYTES, left)
        left -= min(len(result), room)
        if len(result) > room or result.count("\n") + 1 == _CALL_LINES:
            return result[:room] + "\n… (cut: ask for less, or go on from here)"
        return result or "Nothing was found."

    def tool(name: str, about: str, lookup: _Lookup, **fields: Schema) -> Tool:
        """Only the first field is required."""
        schema = {"type": "object", "properties": fields, "required": list(fields)[:1]}
        return Tool(name, about, schema, partial(run, lookup))

    text = {"type": "string"}
    folder = text | {"description": "from the repository's root; empty for all of it"}
    pattern = text | {"description": "POSIX ERE"}
    line = {"type": "integer"}
    return [
        tool("list", "List the files under a folder.", _list, path=folder),
        tool("read", "Read a file as numbered lines.", _read, path=text, first=line, last=line),
        tool("grep", "Search, ignoring case.", _grep, pattern=pattern, path=folder),
    ]


def _list(visible: SeatFiles, path: str = "") -> Iterable[str]:
    return visible.paths(normalise_folder(str(path)))


def _read(visible: SeatFiles, path: str, first: int = 1, last: int | None = None) -> Iterable[str]:
    lines = visible.lines(normalise_folder(str(path)))
    if lines is None:
        return ["There is no such text file among those that you may see."]
    start = max(int(first), 1)
    shown = lines[start - 1 : None if last is None else int(last)]
    return (f"{number}| {line[:500]}" for number, line in enumerate(shown, start))


def _grep(visible: SeatFiles, pattern: str, path: str = "") -> Iterable[str]:
    """Lines come from the redacted file, so that a search shows no more than a read would."""
    if not isinstance(pattern, str):
        raise TypeError
    folder = normalise_folder(str(path))
    if ".." in folder.split("/"):  # git's refusal would say where the repository is
        return
    for name, matches in groupby(visible.grep(pattern, folder), itemgetter(0)):
        lines = visible.lines(name) or ()
        for _, number in islice(matches, _FILE_MATCHES):
            line = "".join(lines[number - 1 : number])
            if line and REDACTED not in line:  # a match there would confirm a guess at the secret
                yield f"{name}:{number}| {line[:240]}"
