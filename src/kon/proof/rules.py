"""A rule: the kind of proof that holds a commitment against code that is added, anywhere."""

import json
import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from posixpath import basename
from typing import Any, NamedTuple, Self

from kon.errors import Refused
from kon.proof.base import Change, Claim, MayCopy, Proof, Result
from kon.proof.pins import Tree, words_in
from kon.text.code import tokenize, without_comments
from kon.text.quotes import Place
from kon.text.strings import code_span, one_line, shorten

MOST_OLD = 200  # matches that a new rule may leave standing

_VERBS = {
    "forbid": "forbidden in",
    "require": "required in",
    "require-each": "required in each file of",
}
_OF_RULES = r"(?im)^[ \t{\"-]*(rules?|forbid|require|require-each)\"? *:"
# Of a regular expression that has no alternatives.
_LEADING_WORD = r"(?s)\A(?!.*\|)(?:\^|\\b|\\s[*+])*(\w+)(?![?*{])"
# The keys of a rule, of an ast-grep rule, and of those of its keys that take other ones.
_KEYS = "for forbid require require-each language in except example"
_AST_KEYS = "pattern kind regex nthChild inside has precedes follows all any not stopBy field"
_INNER_KEYS = {
    "pattern": "context selector strictness",
    "nthChild": "position ofRule",
    "rules": _KEYS,
}
# ast-grep's name for each language, and the other endings of its files.
_LANGUAGES = (
    "bash sh,c h,cpp cc cxx h hh hpp,csharp cs,css,dart,elixir ex exs,go,haskell hs,hcl tf,"
    "html htm,java,javascript js jsx mjs cjs,json,kotlin kt kts,lua,markdown md,nix,php,"
    "python py pyi,ruby rb rake,rust rs,scala,solidity sol,swift,tsx,typescript ts mts cts tsx,"
    "yaml yml,zig"
)
_ENDINGS = {each.split()[0]: each.split() for each in _LANGUAGES.split(",")}


class Fault(NamedTuple):
    """Where a rule is not kept. The more of its first three fields agree, the surer its match."""

    key: int  # a hash of its tokens, since the text may be a credential
    path: str
    around: int = 0  # a hash of the lines there
    line: int = 1
    text: str = ""


@dataclass(frozen=True)
class Rule(Proof):
    """A pattern that no new code may match, or that some file or each file must."""

    kind = "rule"
    joins = stays = guards = True
    given: dict[str, Any]  # as it was written
    own: Sequence[str] = ()  # the names of the decision's own files, which it never covers
    old: Sequence[Any] = ()  # the faults when it was recorded

    def __post_init__(self) -> None:
        """Raise ValueError unless it has the shape of a rule."""
        _require_keys(self.given, _KEYS)
        if len(self.given.keys() & _VERBS) != 1:
            raise ValueError("a rule needs just one of forbid, require and require-each")
        if self.language and self.language not in _ENDINGS:
            raise ValueError(f"the language '{self.language}' is not one of {', '.join(_ENDINGS)}")
        if not (self.pattern and isinstance(self.pattern, (str, dict) if self.language else str)):
            raise ValueError(f"`{self.verb}` needs a pattern in quotes, or else a `language`")
        if any(len(re.findall(r"\*+", each)) > 4 for each in self._all("in") + self._all("except")):
            raise ValueError("a pattern of files is over the limit of 4 wildcards")
        hash((*self.own, *(Fault(*each) for each in self.old)))

    def _all(self, key: str) -> list[str]:
        return list(map(str, _listed(self.given.get(key))))

    @property
    def ids(self) -> list[str]:
        return [name.upper() for name in self._all("for")]

    @cached_property
    def verb(self) -> str:
        return min(self.given.keys() & _VERBS)

    @cached_property
    def pattern(self) -> Any:
        value = self.given[self.verb]
        return value.strip("\n") if isinstance(value, str) else value

    @cached_property
    def language(self) -> str:
        return str(self.given.get("language", "")).lower()

    @property
    def shown(self) -> str:
        text = self.pattern if isinstance(self.pattern, str) else json.dumps(self.pattern)
        return shorten(one_line(text), 200)

    # Being recorded

    @classmethod
    def is_enough(cls, claim: Claim, tree: Tree) -> bool:
        return cls.kind in claim.stored or bool(_rules_of(claim))

    @classmethod
    def refusal(cls, claim: Claim, tree: Tree, has_other: bool) -> str:
        """A rule that is on record is not tried again."""
        problems = ""
        for rule in () if cls.kind in claim.stored else _rules_of(claim):
            try:
                rule._tried(claim, tree)
            except (ValueError, Refused) as error:
                cause = one_line(" in ".join(error.args)).rstrip(".")
                problems += f"The rule `{rule.shown}` for {claim.id} is refused: {cause}. "
        return problems.strip()

    def _tried(self, claim: Claim, tree: Tree) -> Self:
        """The rule with its old faults. Raises ValueError unless it is shown to fire."""
        example, hint = "\n".join(self._all("example")), ""
        if self.language in ("go", "c", "cpp"):  # where a bare call is read as something else
            example = re.sub(r"\)\s*\Z", ");", example)
            hint = ". A call may need a `pattern` with a `context` and `selector: call_expression`"
        if not (example and tree.sources.search(self.language, self.pattern, example)):
            raise ValueError(f"it does not match its `example`, or has none{hint}")
        _spec(*self._all("in"), *self._all("except"))  # it refuses a bad pattern
        paths = tree.sources.files(tree.commit) if tree.commit else []
        rule = replace(self, own=[basename(path) for path in paths if not claim.is_evidence(path)])
        if not any(map(rule.covers, paths)):
            raise ValueError(f"`in` covers no committed {self.language} file")
        old = rule._faults(tree, paths)
        if old and self.verb != "forbid":
            raise ValueError(f"it does not hold today: nothing matches in {old[0].path}")
        if len(old) > MOST_OLD:
            raise ValueError(f"it has more than {MOST_OLD} old matches")
        return replace(rule, old=old)

    @classmethod
    def read(cls, claim: Claim, tree: Tree, may_copy: MayCopy) -> Iterator["Rule"]:
        for given in _rules_of(claim):
            rule = given._tried(claim, tree)
            yield Rule({**rule.given, "example": ""}, rule.own, [each[:4] for each in rule.old])

    def receipt(self, name: str, tree: Tree, may_copy: MayCopy) -> Iterator[str]:
        """What to say once it is recorded for a commitment."""
        yield f"Saved the rule {code_span(self.shown)} for {name}."
        for _, path, _, line in self.old:
            text = tree.lines(path)[line - 1]
            quote = shorten(one_line(text), 80) * may_copy(path, text)
            yield f"Kept as an old match for {name}: {path}:{line} {quote}"

    def to_json(self) -> Any:
        return {"given": self.given, "own": self.own, "old": self.old}

    # Being checked

    def files(self) -> list[str]:
        return ["."]

    def covers(self, path: str) -> bool:
        """Whether it applies to a file, which need not exist."""
        within, ending = self._all("in"), path.rpartition(".")[2]
        return (
            (ending in _ENDINGS.get(self.language, [ending]) or path in within)
            and basename(path) not in self.own
            and (not within or _is_among(path, within))
            and not _is_among(path, self._all("except"))
        )

    def seen_from(self, tree: Tree, path: str) -> Result:
        return self._result("covers", Place(path if self.covers(path) else ""))

    def check(self, tree: Tree) -> Result:
        if idle := self._idle(tree, ""):
            return idle
        for broken in self._broken(tree):
            return broken._replace(says=f"{broken.says} (see {broken.place.start})")
        kept = f" (old matches: {len(self.old)})" * bool(self.old)
        return self._result("holds", Place(""), kept)

    def _must_search(self, change: Change) -> bool:
        return self.verb != "forbid" or self._may_match(_joined(change.now, *change.paths))

    def prepare(self, change: Change) -> None:
        if self._must_search(change):
            change.now.sources.expect_search()

    def changes(self, change: Change) -> Iterator[Result]:
        now, base, paths = change.now, change.base, change.paths
        if not base:
            yield from self._broken(now)
        elif self._must_search(change):
            yield from self._broken(now, paths, base)
        gone = filter(self.covers, _gone(now, *paths))
        if (path := next(gone, "")) and (idle := self._idle(now, path)):
            yield idle

    def _idle(self, tree: Tree, last: str) -> Result | None:
        """A warning if every file has left it, as when a folder is renamed."""
        if any(self.covers(path) and tree.file(path) for path in tree.sources.files(tree.commit)):
            return None
        return self._result("edited", Place(last, 1), ", which now covers no file")

    def _result(self, level: str, place: Place, remark: str = "", match: str = "") -> Result:
        """It states the rule, with the code that matches in place of the pattern if it is given."""
        scope = ", ".join(self._all("in")) or "the repository"
        if outside := self._all("except"):
            scope += f" except {', '.join(outside)}"
        says = f"{code_span(match or self.shown)} is {_VERBS[self.verb]} {scope}{remark}"
        return Result(self, level, says, place, self.shown)

    def _broken(
        self, tree: Tree, paths: Collection[str] = (), base: Tree | None = None
    ) -> Iterator[Result]:
        """Each fault in these files that the base lacks. With no base, all that are not `old`."""
        old, paths = list(self.old), paths if base else tree.sources.files(tree.commit)
        try:
            if base and self.verb == "require":  # the fault is where its last match was
                covered = filter(self.covers, paths if self._faults(tree, paths) else ())
                new = [each for path in covered for each in self._matches(base, path) or ()][:1]
                if new and not self._faults(tree, [*paths, *tree.sources.files(tree.commit)]):
                    return
            elif (new := self._faults(tree, paths)) and base:
                old = self._faults(base, paths)
        except ValueError as error:
            cause, path = error.args
            yield self._result("broken", Place(path, 1), f", and cannot be evaluated: {cause}")
            return
        for size in (3, 2, 1):
            new, old = _without(new, old, size), _without(old, new, size)
        for _, path, _, line, text in new:
            from kon.text.redact import redact

            place = Place(path, min(line, len(tree.lines(path)) or 1))
            source = " ".join([*tree.lines(path)[line - 1 : line], text])
            if self.verb == "forbid":  # a log may be public, so it quotes no credential
                yield self._result("broken", place, match=text if redact(source) == source else "")
            else:
                yield self._result("broken", place, ", and is missing")

    def _faults(self, tree: Tree, paths: Iterable[str]) -> list[Fault]:
        """The matches of a `forbid`, or else the files that lack a match."""
        faults: list[Fault] = []
        for path in filter(self.covers, paths):
            found = self._matches(tree, path)
            if self.verb == "forbid":
                faults += found or ()
            elif found and self.verb == "require":
                return []
            elif found == []:
                faults.append(Fault(_hash([basename(path)]), path))
        return (faults or [Fault(0, ".")])[:1] if self.verb == "require" else faults

    def _matches(self, tree: Tree, path: str) -> list[Fault] | None:
        """The matches in a file. None if it is not there, is binary, or is an exported ADR."""
        try:
            text = tree.sources.text(tree.commit, path)
            if text is None or (path.endswith(".md") and "\nkon-export: " in text):
                return None
            if not self._may_match(text):
                return []
            is_tsx = self.language and path.endswith(".tsx")
            found = tree.sources.search("tsx" if is_tsx else self.language, self.pattern, text)
            if len(found) > MOST_OLD and self.verb == "forbid":
                raise ValueError(f"it has more than {MOST_OLD} matches")
        except ValueError as error:
            raise ValueError(one_line(str(error)), path) from None
        return [
            Fault(
                _hash(without_comments(path, code.split("\n")) if self.language else [code]),
                path,
                _hash([each[:200] for each in tree.lines(path)[max(line - 2, 0) : line + 1]]),
                line,
                shorten(one_line(code), 80),
            )
            for line, code in found
        ]

    def _may_match(self, text: str | None) -> bool:
        """False if a text lacks a word of the pattern, which is far quicker than to parse it."""
        return text is None or all(word in text for word in self._words)

    @cached_property
    def _words(self) -> list[str]:
        """Words that any match holds."""
        if isinstance(self.pattern, dict):
            return re.findall(_LEADING_WORD, str(self.pattern.get("regex", "")))
        return re.findall(r"(?<![$\w])\w+" if self.language else _LEADING_WORD, self.pattern)


def rules_in(prose: str) -> list[Rule]:
    """The rules in a text's fenced YAML. Raises ValueError if one is not well formed."""
    from kon.text import yaml
    from kon.text.markdown import Page

    rules: list[Rule] = []
    for block in Page(prose).blocks:
        if block.kind == "fence" and re.search(_OF_RULES, block.text):
            data = yaml.load(block.text)
            _require_keys(data, "rules")
            rules += map(Rule, _listed(data.get("rules")))
    if not all(rule.ids for rule in rules):
        raise ValueError("a rule needs the ID of its commitment, as in `for: R1`")
    return rules


def _rules_of(claim: Claim) -> list[Rule]:
    try:
        return [rule for rule in rules_in(claim.prose) if claim.id in rule.ids]
    except ValueError:  # a new turn is refused for it, and in an old one it is prose
        return []


def _require_keys(data: Any, keys: str) -> None:
    """ast-grep ignores a misspelt key in some places, and the rule then means something else."""
    if not isinstance(data, dict):
        raise ValueError(f"a mapping is expected, with keys among: {keys}")
    for key, value in data.items():
        if key not in keys.split():
            raise ValueError(f"the key '{key}' is not one of: {keys}")
        for inner in _listed(value):
            if isinstance(inner, dict):
                _require_keys(inner, _INNER_KEYS.get(key, _AST_KEYS))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


@lru_cache(2)
def _joined(tree: Tree, *paths: str) -> str | None:
    """The distinct words of some files, or None if one cannot be read."""
    try:
        return " ".join(words_in(tree.sources.text(tree.commit, path) or "" for path in paths))
    except ValueError:
        return None


@lru_cache(2)
def _gone(tree: Tree, *paths: str) -> list[str]:
    return [path for path in paths if not tree.file(path)]


def _is_among(path: str, patterns: Sequence[str]) -> bool:
    """To compile patterns is slow, so it waits until the path holds the words of one."""
    for each in patterns:
        if all(word in path for word in re.findall(r"\w+", each.partition("[")[0])):
            return bool(_spec(*patterns).match_file(path))
    return False


@cache
def _spec(*patterns: str) -> Any:
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(re.sub(r"^\./(?=.)", "/", each) for each in patterns)
    except (ValueError, re.error):
        raise Refused(f"a rule's files are no gitignore patterns: {', '.join(patterns)}") from None


def _without(faults: Iterable[Any], others: Iterable[Any], size: int) -> list[Any]:
    """The faults that are left once each of the others cancels one with its first fields."""
    left = Counter(tuple(each[:size]) for each in others)
    kept = []
    for each in faults:
        left[key := tuple(each[:size])] -= 1
        if left[key] < 0:
            kept.append(each)
    return kept


def _hash(lines: Sequence[str]) -> int:
    """A hash of some code that its layout does not change."""
    return zlib.crc32(ascii(tokenize(lines).texts).encode())
