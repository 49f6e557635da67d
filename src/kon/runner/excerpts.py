"""Writing the code that a prompt shows: the best passages that fit, as numbered lines."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from kon.runner.relevance import CodeFile, Scored
from kon.storage.seat_files import SeatFiles
from kon.text import escape
from kon.text.languages import SPACE
from kon.text.strings import plural

MAX_EVIDENCE = 18  # citations that a small model picks from
_MAX_LINE = 240  # characters
_AROUND = 6  # lines on each side of the best one, where a whole passage is too long
_TRIVIAL = re.compile(r"""(import|from|use|using|package|#|//|/?\*|\"\"\"|''')""")


@dataclass(frozen=True)
class Excerpts:
    """Code as a prompt shows it."""

    text: str = ""
    shown: Mapping[str, set[int]] = field(default_factory=dict)  # each path's lines, by index
    evidence: tuple[str, ...] = ()  # true citations with their quotes, the most relevant first


def select(ranked: Sequence[Scored], budget: int, earlier: Excerpts | None = None) -> Excerpts:
    """Show the best passages that fit in `budget` characters, less those shown `earlier`."""
    files: dict[str, CodeFile] = {}
    shown: dict[str, set[int]] = {}
    citable = []
    room = budget
    for each in ranked:
        if room < 100:
            break
        path = each.file.path
        if earlier and earlier.shown.get(path, set()).issuperset(each.passage.lines):
            citable.append((each, list(each.passage.lines)))
            continue
        lines = [*each.passage.headers, *each.passage.lines]
        if _size(each.file, lines) > budget // 2:
            lines = _around_best_line(each)
        size = _size(each.file, set(lines) - shown.get(path, set()))
        if path not in files:
            size += len(path) + 20
        if size <= room:
            room -= size
            files[path] = each.file
            shown.setdefault(path, set()).update(lines)
            citable.append((each, lines))
    text = "\n\n".join(_write_excerpt(file, shown[path]) for path, file in files.items())
    return Excerpts(text, shown, _evidence(citable[: 2 * MAX_EVIDENCE]))


def _size(file: CodeFile, indexes: Collection[int]) -> int:
    """The characters that these lines take, with one mark for what is left out."""
    return sum(len(_numbered(file, index)) + 1 for index in indexes) + 8


def _weight(each: Scored, index: int) -> int:
    """How much one line of a passage matters: is it cited, and has it the task's words?"""
    line = each.file.lines[index].lower()
    return 1 + 10 * (index in each.cited) + sum(word in line for word in each.words)


def _around_best_line(each: Scored) -> list[int]:
    lines = each.passage.lines
    best = max(lines, key=lambda index: _weight(each, index))
    return [index for index in lines if abs(index - best) <= _AROUND]


def _numbered(file: CodeFile, index: int) -> str:
    line = file.lines[index]
    if len(line) > _MAX_LINE:
        line = f"{line[:_MAX_LINE]}…"
    return f"{index + 1}| {line}".rstrip()


def _write_excerpt(file: CodeFile, shown: set[int]) -> str:
    """Write the path and then the lines in a fence, with `…` wherever some are left out."""
    rows = []
    position = 0
    for index in [*sorted(shown), len(file.lines)]:
        if any(line.strip() for line in file.lines[position:index]):
            rows.append("…")
        elif 0 < position < index < len(file.lines):
            rows.append(_numbered(file, position))
        if index in shown:
            rows.append(_numbered(file, index))
        position = index + 1
    return f"{file.path}\n" + escape.fence("\n".join(rows), "")


def _evidence(passages: Sequence[tuple[Scored, Sequence[int]]]) -> tuple[str, ...]:
    """The quoted citations that a small model may pick from, the most relevant first."""
    weighed = [pair for each, shown in passages for pair in _citable(each, shown)]
    weighed.sort(key=lambda pair: -pair[0])
    return tuple(dict.fromkeys(citation for _, citation in weighed))[:MAX_EVIDENCE]


def _citable(each: Scored, shown: Sequence[int]) -> Iterator[tuple[float, str]]:
    """Yield a weight and a quoted citation for each line of code that is fit to quote."""
    for index in shown:
        line = each.file.code[index].replace(SPACE, " ").strip()
        quotable = 14 <= len(line) <= 110 and "`" not in line and line.isprintable()
        if quotable and line in each.file.lines[index] and not _TRIVIAL.match(line):
            place = escape.code(f"{each.file.path}:{index + 1}")
            yield math.log1p(each.score) * _weight(each, index), f"{place} `{line}`"


def overview(visible: SeatFiles, most: int) -> str:
    """List the files. If there are more than `most`, list the folders and their sizes instead."""
    if len(visible.tracked) <= most:
        return "\n".join(visible.paths())
    folders = Counter(path.rpartition("/")[0] for path in visible.tracked)
    for depth in (4, 3, 2, 1):
        sizes: Counter[str] = Counter()
        for folder, count in folders.items():
            sizes["/".join(folder.split("/")[:depth])] += count
        if len(sizes) <= most:
            break
    rows = []
    for name, count in sizes.most_common(most):
        if name and visible.hides(f"{name}/"):
            continue
        rows.append(f"{name or '.'}/ ({plural(count, 'file')})")
    return "\n".join(sorted(rows))
