"""Commitments, the kinds of proof, and the state that its proofs give a commitment.

To add a kind, write a subclass of `Proof`, list it in `KINDS`, and tell the Verifier of it in
`templates/verification.j2`.
"""

import re
import zlib
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from kon.proof import named_tests, quotes, rules
from kon.proof.base import Proof, Result
from kon.proof.pins import Tree
from kon.text.strings import quoted, shorten

KINDS: dict[str, type[Proof]] = {
    each.kind: each
    for each in (
        quotes.Quote,
        quotes.NoQuote,
        rules.Rule,
        named_tests.NamedTest,
    )
}

GAPS = ("missing", "differs")


class Commitment(NamedTuple):
    """A step (S), an answered objection (C, F), a choice (D), a direction (U) or a ruling (R).

    `text` and `objection` are plain text on one line, with code in backticks.
    """

    id: str
    text: str
    objection: str = ""  # the title of the challenge or finding that it answers
    detail: str = ""  # markdown: the objection's body, or for R1 all that `text` sums up
    repeat: int = 0  # how many earlier ones of its letter have the same words

    @property
    def named(self) -> str:
        """Its ID and its objection or first words, as in `C1, "The cache has no size limit"`."""
        words = self.objection or re.split(r" (?:Files|Acceptance):", self.text)[0]
        return f"{self.id}, " + quoted(shorten(words, 120).rstrip("."), '""')

    @property
    def key(self) -> str:
        """A hash of its words, which stays the same if it is only renumbered or reformatted.

        Verifications store it, so it is part of the format.
        """
        words = f"{self.id[0]} {self.repeat} {self.text}"
        if self.id[0] == "R":
            words += f" {self.detail}"
        tokens = re.findall(r"\d+(?:\.\d+)+|[^\W_]+|!=|[<>=+%/]|-(?=\d)", words.casefold())
        return f"{zlib.crc32(' '.join(tokens).encode(errors='replace')):08x}"


class Answer(NamedTuple):
    """The row that counts for a commitment. Its texts are plain, with code in backticks."""

    state: str = "unverified"  # or built, missing, differs, fact or waived
    evidence: str = ""
    note: str = ""  # in a waiver, the reason
    by: str = ""  # the model or person
    at: str = ""
    commit: str = ""
    line: int = 1  # in the verification's file
    id: str = ""  # of its commitment, as are the words, when it was given
    words: str = ""
    since: int = 0  # the number of the first turn that answered for those words
    is_contested: bool = False  # a gap, and another branch says otherwise
    # A `missing` that gave way to this answer, and counts in its place unless the proofs hold.
    otherwise: "Answer | None" = None
    proofs: Sequence[Proof] = ()

    @property
    def given(self) -> tuple[object, ...]:
        """What tells it from another answer, wherever a merge has put it in the file."""
        return self.state, self.note, self.at, self.commit, list(self.proofs)

    def to_json(self) -> list[Any]:
        return [*self[:-1], [(each.kind, each.to_json()) for each in self.proofs]]

    @classmethod
    def from_json(cls, data: Sequence[Any]) -> "Answer":
        *fields, otherwise, stored = data
        proofs = [KINDS[kind].from_json(each) for kind, each in stored]
        return cls(*fields)._replace(otherwise=otherwise and cls(*otherwise), proofs=proofs)


class Standing(NamedTuple):
    """A commitment with its state, its answer, and what became of each of its proofs."""

    commitment: Commitment
    state: str  # that of its answer, or `undone`
    answer: Answer
    results: Sequence[Result]


def standings(
    commitments: Sequence[Commitment], answers: Mapping[str, Answer], tree: Tree | None
) -> list[Standing]:
    """Where each commitment stands in a tree, or with none, on record. `answers` are by its key.

    One that was reworded keeps the proofs of its earlier words, and is unverified.
    """
    keys = {each.key: each for each in commitments}
    inherited: dict[Commitment | None, Answer] = {}
    for old in sorted((answers[key] for key in answers.keys() - keys), key=attrgetter("line")):
        later = [keys[key] for key in keys if key not in answers or answers[key].since > old.since]
        heir = heir_of(old.id, old.words, later)
        inherited[heir] = following(inherited.get(heir), old)
    found = []
    for key, commitment in keys.items():
        answer, earlier = answers.get(key, Answer()), inherited.get(commitment)
        if key in answers:
            answer = following(earlier, answer)
        elif earlier and earlier.proofs:
            answer = earlier._replace(state="unverified")
        results = [proof.check(tree) for proof in answer.proofs if tree]
        state = answer.state
        if state not in GAPS and not all(each.holds for each in results):
            state = answer.otherwise.state if answer.otherwise else "undone"
            answer = answer.otherwise or answer
        found.append(Standing(commitment, state, answer, results))
    return found


def heir_of(name: str, words: str, commitments: Iterable[Commitment]) -> Commitment | None:
    """The commitment that an earlier one has become: it has the ID, or half of the words."""
    old = set(re.findall(r"[^\W_]+", words.casefold()))

    def likeness(each: Commitment) -> float:
        new = set(re.findall(r"[^\W_]+", each.text.casefold()))
        return 2 * len(old & new) / (len(old) + len(new) or 1) + (each.id == name) / 4

    kin = (each for each in commitments if each.id[0] == name[:1])
    alike = (each for each in kin if each.id == name or likeness(each) >= 0.5)
    return max(alike, key=likeness, default=None)


def following(earlier: Answer | None, answer: Answer) -> Answer:
    """An answer with the proofs that it keeps of the one before. Only a waiver drops them all."""
    if earlier is None or answer.state == "waived":
        return answer
    given = {each.kind for each in answer.proofs}
    only_joins = {each.joins for each in answer.proofs} == {True}
    kept = [old for old in earlier.proofs if old.kind not in given and (old.stays or only_joins)]
    return answer._replace(proofs=[*answer.proofs, *kept])


def dropped(old: Standing, new: Standing) -> list[Result]:
    """The results of the old proofs that no new one stands for. Both are from the same tree."""
    places = {(each.proof.kind, each.place) for each in new.results if not each.proof.stays}
    return [
        each
        for each in old.results
        if each.proof not in new.answer.proofs
        and not (each.level == "holds" and (each.proof.kind, each.place) in places)
    ]


def build_of(states: Iterable[str]) -> str | None:
    """One word for all of a decision's states: the worst. None if it has no commitments."""
    present = {"gaps" if state in GAPS else state for state in states}
    for build in ("undone", "gaps", "unverified", "built", "waived"):
        if build in present:
            return build
    return "built" if present else None  # all are facts
