"""Two kinds of proof: a quoted line, which is pinned, and the reason why there is none to quote."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

from kon.proof.base import Change, Claim, Filed, MayCopy, Proof, Result, with_folders
from kon.proof.edits import edits_of, site_of_change
from kon.proof.pins import Pin, Tree, fingerprint, letters, longest_words, words_in
from kon.text.blocks import names_in
from kon.text.code import DOCUMENT, SPACE, language_of, without_comments
from kon.text.quotes import WORK_TREE, Place, places
from kon.text.strings import code_span, one_line, shorten

LONGEST_QUOTE = 200  # of the copy that a pin keeps of its line

_LAYOUT = str.maketrans("", "", " \t\"',;")
_WITH_IMPORTS = ("python", "javascript", "go", "c")
_IMPORT = r"(?:import|from \S+ import|#include) [^;]*;?"
_IMPORT_IS_THE_WORK = r"(?i)\W*import only\W*:\W*\w"
_NO_QUOTE = re.compile(r"(?i)[*_]*no quote[*_]*:[*_]*")
_PATH = r"(?<![\w./@+-])\.?[\w@+-]+(?:[./][\w@+-]+)+|\b[A-Z][a-z]+file\b"
_CRITERIA = r"(?is)\bacceptance\b.*"
# A removal is what the step itself does. "Keep 100 entries, dropping the oldest" is none.
_REMOVES = (
    r"(?i)(?:^|[.:;,—] |\b(?:and|then) )\W*"
    r"(?:remove|delete|retire|uninstall|decommission|eliminate|get rid|rip out|take out)\b"
    r"|(?:^|[.:;—] )\W*(?:drop|strip|stop|removal|deletion)\b"
    r"|\b(?:is|are|be) (?:removed|deleted|retired)\b"
)


@dataclass(frozen=True)
class Quote(Proof):
    """A line that does the work. It is followed through the code, and fails if it changes."""

    kind = "pin"
    pin: Pin

    @classmethod
    def is_enough(cls, claim: Claim, tree: Tree) -> bool:
        if tree.is_lost:
            return any(quote and claim.is_evidence(place.path) for place, quote in claim.cited)
        return any(_quoted_code(claim, tree))

    @classmethod
    def refusal(cls, claim: Claim, tree: Tree, has_other: bool) -> str:
        if has_other or cls.is_enough(claim, tree):
            return ""
        paths = [place.path for place, quote in claim.cited if quote]
        if not paths:
            cause = "it quotes no line"
        elif not any(map(claim.is_evidence, paths)):
            cause = "it quotes only the decision itself"
        else:
            cause = "what it quotes is only in a comment, or is not in the committed file"
        return (
            f"{claim.id} is marked built, but {cause}. Give `path:line` and then the exact code "
            "that does it in a second code span, or else mark it missing."
        )

    @classmethod
    def doubt(cls, claim: Claim, tree: Tree) -> str:
        imports = [
            language_of(path).name in _WITH_IMPORTS and re.fullmatch(_IMPORT, line.strip())
            for path, first, last in _quoted_code(claim, tree)
            for line in code_lines(path, tree.lines(path))[first - 1 : last]
            if line.strip()
        ]
        is_only_import = imports and all(imports)
        if claim.by_person or not is_only_import or re.match(_IMPORT_IS_THE_WORK, claim.note):
            return ""
        return (
            f"{claim.id} is marked built, but it quotes only an import. Quote the line that uses "
            "it. If the import is itself the work, start the note with `Import only:` and say why."
        )

    @classmethod
    def read(cls, claim: Claim, tree: Tree, may_copy: MayCopy) -> Iterator[Self]:
        for place in _quoted_code(claim, tree):
            yield from cls.of_lines(place, tree, may_copy)

    @classmethod
    def of_lines(cls, place: Place, tree: Tree, may_copy: MayCopy) -> Iterator[Self]:
        """Pin some lines. One with a credential is left out, since a pin copies it."""
        file = tree.file(place.path)
        for pin in file.pins(place.first, place.last):
            line = file.lines[pin.line - 1]
            if may_copy(pin.path, line):
                own = Place(pin.path, pin.line, pin.line)
                names = tree.block_at(own).depends_on(own)
                uses = " ".join(sorted(map(fingerprint, names - names_in(pin.code))))
                quote = shorten(line, LONGEST_QUOTE)
                yield cls(tree.with_copies(pin)._replace(uses=uses, quote=quote))

    def to_json(self) -> Any:
        return {name: value for name, value in self.pin._asdict().items() if value}

    @classmethod
    def from_json(cls, data: Any) -> Self:
        return cls(Pin.from_json(data))

    @classmethod
    def load(cls, claim: Claim, stored: Iterable[Any]) -> Iterator[Self]:
        """A pin is shown in the row's words, if the row quotes its line alone."""
        for pin in map(Pin.from_json, stored):
            quote = (
                dict(claim.cited).get(Place(pin.path, pin.line, pin.line)) or pin.quote or pin.code
            )
            yield cls(pin._replace(quote=one_line(quote)))

    def files(self) -> list[str]:
        return [self.pin.path]

    def terms(self) -> list[str]:
        """Its definition's name or its longest word, and its line in case that is renamed.

        The rest are those that `Edits.terms` has if a change in another file may touch it.
        """
        pin = self.pin
        name = pin.around.definition.rpartition(".")[2] or pin.code
        return [
            *longest_words(name)[:1],
            letters(pin.code),
            *map(fingerprint, names_in(pin.code)),
            *pin.uses.split(),
            *(f"in {each}" for each in pin.around.definition.split(".")),
        ]

    @classmethod
    def in_place(cls, tree: Tree, path: str, resting: Iterable[Filed]) -> Iterator[Filed]:
        """A search of the file's bare text finds most, far sooner than following them."""
        lines = tree.sources.lines(WORK_TREE, path) or ()
        text = "\n\n".join(["", *lines, ""]).translate(_LAYOUT)
        for row, data in resting:
            if text.count(f"\n{data['code']}\n".translate(_LAYOUT)) > len(data.get("twins", ())):
                yield row, data

    @classmethod
    def moved_to(
        cls, tree: Tree, paths: Collection[str], likely: Iterable[Filed]
    ) -> Iterator[Filed]:
        words = cache(lambda file: words_in(file.lines))
        names = {path.rpartition("/")[2] for path in paths}
        for row, data in likely:
            if (path := data["path"]) not in paths:
                pin = Pin.from_json(data)
                needed = words_in([pin.code])
                if (path.rpartition("/")[2] in names and not tree.file(path)) or any(
                    needed <= words(it) and it.find_anywhere(pin) for it in map(tree.file, paths)
                ):
                    yield row, data

    def check(self, tree: Tree) -> Result:
        path, line = self.pin[:2]
        place = tree.find(self.pin)
        if not place:
            return self._undone("gone", Place(path, line))
        where = "in place" if place[:2] == (path, line) else f"now at {place.start}"
        return Result(self, "holds", f"`{path}:{line}` is {where}", place, self.pin.quote)

    def _undone(self, level: str, site: Place) -> Result:
        says = f"{self.pin.path} no longer has {code_span(shorten(self.pin.quote, 80))}"
        return Result(self, level, says, site, self.pin.quote)

    def changes(self, change: Change) -> Iterator[Result]:
        pin, now, base = self.pin, change.now, change.base
        if base and edits_of(change).spares(pin):
            return
        was, place = base and base.find(pin), now.find(pin)
        if base and not was:
            return
        if not place or (was and edits_of(change).is_stand_in(was, place)):
            yield self._undone(*site_of_change(pin, change))
        elif was:
            for site, says in edits_of(change).touches(was, place):
                yield Result(self, "touched", says, site, pin.quote)

    @classmethod
    def report(cls, results: Sequence[Result]) -> dict[str, Any]:
        pins = [
            {
                "path": each.proof.pin.path,
                "line": each.proof.pin.line,
                "quote": each.code,
                "now": each.place.start if each.holds else None,
            }
            for each in results
            if isinstance(each.proof, cls)
        ]
        return {"pins": pins}


def code_lines(path: str, lines: Sequence[str]) -> Sequence[str]:
    """A file's lines without what is no evidence: its comments, unless it is a document."""
    if language_of(path) is DOCUMENT:
        return lines
    return [line.replace(SPACE, " ") for line in without_comments(path, lines)]


def _quoted_code(claim: Claim, tree: Tree) -> Iterator[Place]:
    """The lines that hold each true quote as code. A quote may have a comment too."""
    for (path, first, last), quote in claim.true:
        code = code_lines(path, tree.lines(path))
        bare = code_lines(path, [quote])[0].strip()
        spans = list(places(quote, code, first))
        if not spans and letters(bare):
            spans += places(bare, code, first)
        yield from [Place(path, a, b) for a, b in spans if a <= last and first <= b][:1]


@dataclass(frozen=True)
class NoQuote(Proof):
    """`No quote:` and a reason, for a prohibition or a removal. Nothing in the code is followed."""

    kind = "no-quote"
    names: list[str]  # what the reason names that may be a file or a folder

    @classmethod
    def is_enough(cls, claim: Claim, tree: Tree) -> bool:
        return bool(_NO_QUOTE.match(claim.evidence))

    @classmethod
    def refusal(cls, claim: Claim, tree: Tree, has_other: bool) -> str:
        if has_other or not cls.is_enough(claim, tree):
            return ""
        if claim.id.startswith("S") and not re.search(_REMOVES, re.sub(_CRITERIA, "", claim.words)):
            return f"{claim.id} is a step that removes nothing, so it needs a quote of its code."
        named = list(filter(claim.is_evidence, _names_in(claim.evidence)))
        if not any(tree.is_lost or _is_or_was_there(path, tree) for path in named):
            return (
                f"{claim.id} has `No quote:`, and names no committed file. "
                "Name those that you read."
            )
        reason = _NO_QUOTE.sub("", claim.evidence)
        for path in named:
            reason = reason.replace(path, "")
        if not re.search(r"[^\W\d_]{2}", reason + claim.note):
            return f"{claim.id} has `No quote:`, and no reason. Say what those files show."
        return ""

    @classmethod
    def load(cls, claim: Claim, stored: Iterable[Any]) -> Iterator[Self]:
        for reason in _NO_QUOTE.split(claim.evidence, maxsplit=1)[1:]:
            yield cls(_names_in(reason))

    def files(self) -> list[str]:
        return self.names

    def check(self, tree: Tree) -> Result:
        return Result(self, "trusted", "No quote follows it in the code", Place(""))

    def changes(self, change: Change) -> Iterator[Result]:
        for edit in edits_of(change).edits if change.base else ():
            if with_folders([edit.new.path]).intersection(self.names) - {"."}:
                says = f"This changes {edit.old.path}, on which a `No quote:` rests"
                yield Result(self, "touched", says, Place(edit.new.path, edit.line))
                return


def _names_in(evidence: str) -> list[str]:
    from kon.text.escape import code_spans

    found = [content for _, _, content in code_spans(evidence)] + re.findall(_PATH, evidence)
    return list(dict.fromkeys(re.sub(r"^\./|:\d+(-\d+)?$|/$", "", name) for name in found))


def _is_or_was_there(path: str, tree: Tree) -> bool:
    """Whether a commit has a file or a folder, or lacks a file that an earlier one had."""
    if not tree.commit:
        return False
    if tree.file(path) or tree.sources.is_folder(tree.commit, path):
        return True
    commits, is_complete = tree.sources.history(path)
    return not is_complete or any(tree.sources.lines(each, path) is not None for each in commits)
