"""Commitments, the kinds of proof, and the state that its proofs give a commitment.

To add a kind, write a subclass of `Proof`, list it in `KINDS`, and tell the Verifier of it in
`templates/verification.j2`.
"""

import re
import shlex
import zlib
from collections.abc import Iterable, Mapping, Sequence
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
WAYS = "Mend the code and verify, pin where it holds, waive it, or replace the decision:"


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
    # A `missing` from another branch, which counts in place of this unless the proofs hold.
    otherwise: "Answer | None" = None
    proofs: Sequence[Proof] = ()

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
    commitments: Iterable[Commitment], answers: Mapping[str, Answer], tree: Tree | None
) -> list[Standing]:
    """Where each commitment stands in a tree, or with none, on record. `answers` are by its key."""
    found = []
    for commitment in commitments:
        answer = answers.get(commitment.key, Answer())
        results = [proof.check(tree) for proof in answer.proofs if tree]
        state = answer.state
        if not all(each.holds for each in results):
            state = answer.otherwise.state if answer.otherwise else "undone"
            answer = answer.otherwise or answer
        found.append(Standing(commitment, state, answer, results))
    return found


def build_of(states: Iterable[str]) -> str | None:
    """One word for all of a decision's states: the worst. None if it has no commitments."""
    present = set(states)
    if not present:
        return None
    if "undone" in present:
        return "undone"
    if present.intersection(GAPS):
        return "gaps"
    if "unverified" in present:
        return "unverified"
    return "waived" if present - {"fact"} == {"waived"} else "built"


def ways_to_answer(decision_id: str, ids: Sequence[str]) -> list[str]:
    """The four commands that answer these gaps on the record, as lines to paste under `WAYS`."""
    name = shlex.quote(decision_id)
    pins = " ".join(f"--pin {each}=PATH:LINE" for each in ids)
    return [
        f"kon verify {name}",
        f"kon verify {name} {pins}",
        f"kon waive {name} {' '.join(ids)} -m WHY",
        f"kon design TASK --supersedes {name}",
    ]
