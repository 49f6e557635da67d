"""The code that a prompt shows: files cut into passages, ranked, and written as numbered lines."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import filterfalse, islice
from typing import NamedTuple

from kon.record.citations import find_citations
from kon.storage.seat_files import SeatFiles
from kon.text import escape
from kon.text.code import SPACE, Definition, find_definitions, without_comments
from kon.text.strings import plural
from kon.text.words import keywords

# Cutting a file into passages that can be read alone: whole functions, classes and sections.

_LONGEST_DEFINITION = 120  # lines; a longer one is cut into its inner definitions, or into pieces
_LONGEST_CLASS = 30  # lines; the methods of a longer one are passages of their own
_LONGEST_PIECE = 30  # lines
_LEADING = re.compile(r"\s*(@|#|//|/\*|\*|--|\[\w.*\]$)")  # a decorator, or a comment
_FUNCTION = re.compile(r"\b(def|fn|func|fun|function)\b")


class Passage(NamedTuple):
    """Some lines of a file, by their indexes."""

    lines: range
    name: str = ""  # of the definition that they are, or are in
    headers: tuple[int, ...] = ()  # the first line of each definition around them


def _split(
    lines: Sequence[str], outer: Passage, definitions: Sequence[Definition]
) -> Iterator[Passage]:
    """Cut a passage into the definitions directly inside it, and the lines between them."""
    position = outer.lines.start
    for each in definitions:
        if each.depth != len(outer.headers) or each.first == each.last:
            continue
        start = each.first - 1
        while start > position and _LEADING.match(lines[start - 1]):
            start -= 1
        yield from _pieces(lines, outer._replace(lines=range(position, start)))
        position = each.last
        whole = Passage(range(start, each.last), each.name, outer.headers)
        inner = [other for other in definitions if each.first < other.first <= each.last]
        is_class = inner and not _FUNCTION.search(lines[each.first - 1])
        if len(whole.lines) <= (_LONGEST_CLASS if is_class else _LONGEST_DEFINITION):
            yield whole
        else:
            yield from _split(
                lines, whole._replace(headers=(*outer.headers, each.first - 1)), inner
            )
    yield from _pieces(lines, outer._replace(lines=range(position, outer.lines.stop)))


def _pieces(lines: Sequence[str], passage: Passage) -> Iterator[Passage]:
    """Cut lines that are no whole definition, at a blank line where there is one."""
    start, stop = passage.lines.start, passage.lines.stop
    while start < stop:
        if not lines[start].strip():
            start += 1
            continue
        end = min(start + _LONGEST_PIECE, stop)
        if end < stop:
            blanks = [index for index in range(start + 10, end) if not lines[index].strip()]
            end = max(blanks, default=end)
        yield passage._replace(lines=range(start, end))
        start = end


# Finding the passages of a repository that a task, or a turn, is most likely to be about.

_MAX_WORDS = 24  # of a task, to search for
_MAX_CANDIDATES = 60  # files that are read and scored
_MAX_CHARACTERS = 1_500_000  # of those files together
_SMALL_PROJECT = 40  # files; all of them are candidates
_SHORT_FILE = 120  # lines; of a longer one that does not match, only the head fills spare room
_FILE_HEAD = 30  # lines
_ELSEWHERE = 0.1  # the worth of a match outside the folder that a debate was started in
_MAX_LINE = 240  # characters that are shown of a line
_MAX_NAMED = 12  # files that are read because a turn names them
_PATH = re.compile(r"[\w@+-]+(?:[./][\w@+-]+)+")
_GUIDES = re.compile(r"(agents|claude|contributing|architecture|readme)(\.\w+)?", re.IGNORECASE)
NOISE = re.compile(
    r"(^|/)(node_modules|vendor|dist|skills/kon)/|[.-]lock(\.|$)|\.(min\.\w+|map|svg|sum)$"
)
# How much a match is worth outside the source. The first pattern that fits a path counts.
_WORTH = (
    (re.compile(r"(?i)(^|/)(change(s|log)|history|news|release.?notes)(\.(md|rst|txt)|/|$)"), 0.05),
    (re.compile(r"(^|/)(docs?|site|examples?|fixtures|benchmarks?)/|\.(mdx?|rst|txt|\d)$"), 0.25),
    (re.compile(r"(^|/)(_*tests?_*|spec)/|(^|/)test_|[._](test|spec)\.|Tests?\.\w+$"), 0.35),
)
_IMPORT = re.compile(r"(?m)^\s*(import|from \S+ import|use|using|#include) .*")
# `Shop.fetch_price`, `fetchPrice` or `price(sku)`, but not a plain word or a file's name.
_SYMBOL = re.compile(r"(?:\w+\.)*((?=\w*(?:[_(]|[a-z][A-Z])|[A-Z][a-z])\w{4,})(?:\(.*)?")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")


@dataclass(frozen=True)
class CodeFile:
    """A file that may be shown."""

    path: str
    lines: Sequence[str]

    @cached_property
    def code(self) -> list[str]:
        """Its lines without their comments."""
        return without_comments(self.path, self.lines)

    @cached_property
    def passages(self) -> list[Passage]:
        """Every line that is not blank is in exactly one."""
        whole = Passage(range(len(self.lines)))
        return list(_split(self.lines, whole, find_definitions(self.path, self.code)))

    def text(self, passage: Passage) -> str:
        return "\n".join(self.lines[passage.lines.start : passage.lines.stop])

    @cached_property
    def numbered(self) -> list[str]:
        """Its lines as a prompt shows them."""
        cut = (f"{line[:_MAX_LINE]}…" if len(line) > _MAX_LINE else line for line in self.lines)
        return [f"{number}| {line}".rstrip() for number, line in enumerate(cut, 1)]

    def size(self, indexes: Collection[int]) -> int:
        """The characters that these lines take, with one mark for what is left out."""
        return sum(len(self.numbered[index]) + 1 for index in indexes) + 8

    def excerpt(self, shown: set[int]) -> str:
        """Write the path and then the lines in a fence, with `…` wherever some are left out."""
        rows = []
        position = 0
        for index in [*sorted(shown), len(self.lines)]:
            if "".join(self.lines[position:index]).strip():
                rows.append("…")
            elif 0 < position < index < len(self.lines):
                rows.append(self.numbered[position])
            rows += self.numbered[index : index + 1]
            position = index + 1
        return f"{self.path}\n" + escape.fence("\n".join(rows), "")


class Scored(NamedTuple):
    """A passage of a file, and how relevant it is."""

    file: CodeFile
    passage: Passage
    score: float
    words: Collection[str] = ()  # those of the task that it holds
    cited: Collection[int] = ()  # the indexes of its lines that a turn cites


def rank(
    visible: SeatFiles, task: str, naming: str = "", most_words: int = _MAX_WORDS, folder: str = ""
) -> list[Scored]:
    """Return the passages that a task is likely to be about, the likeliest first.

    One `git grep` narrows the repository to a few files, and only those are read. The files
    that `naming` names count as if the task named them, and those in `folder` are preferred.
    """
    words = keywords(task)[:most_words]
    text, tracked = f"{task} {naming}", visible.tracked
    # A file is named by its whole path, by its last part, or in a diff.
    names = {*_PATH.findall(text), *re.findall(r"(?m)^(?:--- a|\+\+\+ b)/([^\t\n]+)", text)}
    named = {path for path in tracked if path in names or path.rpartition("/")[2] in names}
    likely = _roughly_ranked(visible, words, folder)
    wanted = [*sorted(named), *(p for p in likely if p not in named and not NOISE.search(p))]
    chosen = list(islice(filter(visible.allows, wanted), _MAX_CANDIDATES))
    # A project's guides fill any spare room, or all the files of a small project.
    guides = tracked if len(tracked) <= _SMALL_PROJECT else filter(_GUIDES.fullmatch, tracked)
    chosen += filterfalse(NOISE.search, guides)
    return _scored(_read(visible, chosen), words, named, folder)


def _read(visible: SeatFiles, paths: Sequence[str]) -> list[CodeFile]:
    """Read files until there is enough to choose from. A copy of a long file is left out."""
    files = []
    seen = set()
    size = 0
    for path in paths:
        blob = visible.tracked.get(path)
        if size < _MAX_CHARACTERS and blob not in seen and (lines := visible.lines(path)):
            if len(lines) > _FILE_HEAD:
                seen.add(blob)
            size += sum(map(len, lines))
            files.append(CodeFile(path, lines))
    return files


def worth(path: str) -> float:
    """How much a match in this file counts: 1 in the source, and less in tests and documents."""
    return next((worth for pattern, worth in _WORTH if pattern.search(path)), 1.0)


def _nearness(path: str, folder: str) -> float:
    return _ELSEWHERE if folder and not path.startswith(f"{folder}/") else 1


def _roughly_ranked(visible: SeatFiles, words: Sequence[str], folder: str) -> list[str]:
    """Order files without reading them: by their count of matches, and the words in their path."""
    scores = {path: math.log1p(count) for path, count in visible.counts(words).items()}
    any_word = re.compile("|".join(map(re.escape, words)) or "$^")
    for path in visible.tracked:
        if found := any_word.findall(path.lower()):
            scores[path] = scores.get(path, 0) + 2 * len(set(found))
    scores = {path: score * _nearness(path, folder) for path, score in scores.items()}
    best = _highest_first(scores)[: 20 * _MAX_CANDIDATES]
    return sorted(best, key=lambda path: -scores[path] * worth(path))


def _highest_first(scores: Mapping[str, float]) -> list[str]:
    return sorted(scores, key=lambda path: (-scores[path], path))


def _counted(text: str, words: Sequence[str]) -> Counter[str]:
    """How often each word starts a word of the text. `fetchPrice` and `fetch_price` are two."""
    lowered = text.lower()
    counts = Counter({word: lowered.count(word) for word in words if word in lowered})
    if counts:
        spaced = " " + " ".join(_WORD.findall(text)).lower()
        for word in counts:
            if word.isascii() and word.isalpha():
                counts[word] = spaced.count(f" {word}")
    return +counts


def _scored(
    files: Sequence[CodeFile], words: Sequence[str], named: set[str], folder: str
) -> list[Scored]:
    """Score each passage by BM25, by its name, and by how well its whole file matches."""
    counts = {
        file.path: [_counted(_IMPORT.sub("", file.text(each)), words) for each in file.passages]
        for file in files
    }
    passages = [each for in_file in counts.values() for each in in_file]
    holding = Counter(word for each in passages for word in each)
    rarity = {word: math.log(1 + len(passages) / (0.5 + holding[word])) for word in words}

    def rarity_in(name: str) -> float:
        return sum(rarity[word] for word in _counted(name, words))

    def bm25(found: Counter[str], length: float) -> float:
        """`length` is the text's, as a share of a usual one."""
        damping = 0.7 + 0.5 * length
        return sum(rarity[word] * count / (count + damping) for word, count in found.items())

    scored = []
    for file in files:
        path, in_file = file.path, counts[file.path]
        shared = 0.5 * bm25(sum(in_file, Counter()), len(file.lines) / 300) + 1.2 * rarity_in(path)
        scores = []
        for passage, found in zip(file.passages, in_file, strict=True):
            own = bm25(found, len(passage.lines) / 25) + 0.3 * rarity_in(passage.name)
            scores.append((shared + own + 0.01) * worth(path) * _nearness(path, folder))
        bonus = 1 + sum(rarity.values()) / 2 if path in named else 0
        for index, passage in enumerate(file.passages):
            in_head = passage.lines.start < _FILE_HEAD
            if not (shared or bonus or in_head) and len(file.lines) > _SHORT_FILE:
                break
            # A change tends to reach the passages beside its own, and the imports and constants.
            near = scores[max(index - 1, 0) : index + 2]
            if in_head and not passage.name and worth(path) == 1:
                near = scores
            score = bonus + max(scores[index], 0.72 * max(near))
            scored.append(Scored(file, passage, score, in_file[index]))
    return sorted(scored, key=lambda each: -each.score)


def named_in(visible: SeatFiles, text: str, candidates: Sequence[Scored]) -> list[Scored]:
    """Return the passages that a text cites, then the definitions and the files that it names.

    `candidates` is what `rank` gave for the task.
    """
    cited = [(citation.path, citation.first - 1) for citation in find_citations(text)]
    spans = dict.fromkeys(span for *_, span in escape.code_spans(text))
    paths = list(islice(filter(visible.allows, [*dict(cited), *spans]), _MAX_NAMED))
    symbols = [match[1] for span in spans if (match := _SYMBOL.fullmatch(span))]
    defined = {each.passage.name.rpartition(".")[2] for each in candidates}
    holding = visible.counts([name for name in symbols if name not in defined][:_MAX_WORDS])
    sources = (path for path in _highest_first(holding) if worth(path) == 1)
    more = [*paths, *islice(sources, _MAX_NAMED)]
    passages = list(candidates)
    files = {each.file.path: each.file for each in candidates}
    files |= {file.path: file for file in _read(visible, [p for p in more if p not in files])}
    ranked = {(each.file.path, each.passage) for each in candidates}
    for path, file in files.items():
        passages += [Scored(file, each, 0) for each in file.passages if (path, each) not in ranked]
    found = []
    for each in passages:
        file, passage, path = each.file, each.passage, each.file.path
        lines = [index for where, index in cited if where == path and index in passage.lines]
        score = 4 * bool(lines)
        if passage.name.rpartition(".")[2] in symbols and worth(path) == 1:
            score += 2
        # Filler and imports are not shown for no better reason than that their file is named.
        is_filler = not each.words and len(file.lines) > _SHORT_FILE
        if path in paths and (
            passage.name or not (is_filler or _IMPORT.search(file.text(passage)))
        ):
            score += 1
        if score:
            found.append(each._replace(score=score, cited=lines))
    return sorted(found, key=lambda each: -each.score)


# Writing the code that a prompt shows: the best passages that fit, as numbered lines.

MAX_EVIDENCE = 18  # citations that a small model picks from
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
        file, own, path = each.file, each.passage.lines, each.file.path
        if earlier and earlier.shown.get(path, set()).issuperset(own):
            citable.append((each, list(own)))
            continue
        lines = [*each.passage.headers, *own]
        if file.size(lines) > budget // 2:
            best = max(own, key=partial(_weight, each))
            lines = [index for index in own if abs(index - best) <= _AROUND]
        size = file.size(set(lines) - shown.get(path, set()))
        if path not in files:
            size += len(path) + 20
        if size <= room:
            room -= size
            files[path] = file
            shown.setdefault(path, set()).update(lines)
            citable.append((each, lines))
    text = "\n\n".join(file.excerpt(shown[path]) for path, file in files.items())
    return Excerpts(text, shown, _evidence(citable[: 2 * MAX_EVIDENCE]))


def _weight(each: Scored, index: int) -> int:
    """How much one line of a passage matters: is it cited, and has it the task's words?"""
    line = each.file.lines[index].lower()
    return 1 + 10 * (index in each.cited) + sum(word in line for word in each.words)


def _evidence(passages: Sequence[tuple[Scored, Sequence[int]]]) -> tuple[str, ...]:
    """The quoted citations that a small model may pick from, the most relevant first."""
    weighed = []
    for each, shown in passages:
        file = each.file
        for index in shown:
            line = file.code[index].replace(SPACE, " ").strip()
            quotable = 14 <= len(line) <= 110 and "`" not in line and line.isprintable()
            if quotable and line in file.lines[index] and not _TRIVIAL.match(line):
                place = escape.code(f"{file.path}:{index + 1}")
                weighed.append((math.log1p(each.score) * _weight(each, index), f"{place} `{line}`"))
    weighed.sort(key=lambda pair: -pair[0])
    return tuple(dict.fromkeys(citation for _, citation in weighed))[:MAX_EVIDENCE]


def overview(visible: SeatFiles, most: int) -> str:
    """List the files. If there are more than `most`, list the folders and their sizes instead."""
    if len(visible.tracked) <= most:
        return "\n".join(visible.paths())
    folders = [path.split("/")[:-1] for path in visible.tracked]
    for depth in (4, 3, 2, 1):
        sizes = Counter("/".join(folder[:depth]) for folder in folders)
        if len(sizes) <= most:
            break
    rows = (
        f"{name or '.'}/ ({plural(count, 'file')})"
        for name, count in sizes.most_common(most)
        if not (name and visible.hides(f"{name}/"))
    )
    return "\n".join(sorted(rows))
