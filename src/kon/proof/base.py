"""What a kind of proof is given, what it must do, and what it returns.

Queries import this package, so nothing in it imports a parser at the top of a module.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple, Self

from kon.proof.pins import Tree
from kon.text.quotes import Place

# The levels at which a proof has failed, each with what a change did to bring that about.
# A proof that has not failed `holds`, or is `touched`, or is `trusted` with no look at the code.
FAILED = {"edited": "changes", "broken": "breaks", "gone": "removes"}

Quoted = tuple[Place, str]  # some lines, and the words that a row quotes from them
Filed = tuple[Any, Any]  # a proof's number, decision and commitment, and the proof as JSON
MayCopy = Callable[[str, str], bool]  # whether a record may hold this text from this file


class Claim(NamedTuple):
    """A row that says `built`. Its texts are markdown."""

    id: str
    words: str  # the commitment's
    evidence: str
    note: str
    prose: str  # the reply around the table
    by_person: bool
    is_evidence: Callable[[str], bool]  # false for a file that only states the decision
    cited: Sequence[Quoted]
    stored: Collection[str] = ()  # the kinds of proof that are on record with it
    # Those that are true at the turn's commit. A claim that is only loaded has none.
    true: Sequence[Quoted] = ()


class Result(NamedTuple):
    """What became of one proof in one tree."""

    proof: "Proof"
    level: str
    says: str  # a sentence with no full stop, and with code in backticks
    place: Place  # where it holds, or where it failed
    code: str = ""  # to show

    @property
    def holds(self) -> bool:
        return self.level not in FAILED


class Change(NamedTuple):
    """The work tree, and what it is compared with."""

    now: Tree
    earlier: Sequence[Tree]  # commits at which the proof may have held, the latest first
    base: Tree | None  # the merge base, if the proof was already in force there
    paths: Collection[str]  # those that a branch changes


class Proof:
    """Something that shows a commitment to be kept. A kind is a frozen dataclass of JSON values.

    It needs `kind`, `files` and `check`, and either `read` or `load`.
    """

    kind: ClassVar[str]  # a verification stores it in a comment, `kon:KINDs`
    # A row replaces the proofs before it, but of other kinds it keeps some:
    joins: ClassVar[bool] = False  # all, if each of its own joins them
    stays: ClassVar[bool] = False  # and always those that stay
    guards: ClassVar[bool] = False  # whether it notices more than a change to one line

    # Reading a row. `tree` is the code at the commit of its turn.

    @classmethod
    def is_enough(cls, claim: Claim, tree: Tree) -> bool:
        """Whether the row offers this kind as evidence that needs no other."""
        return False

    @classmethod
    def refusal(cls, claim: Claim, tree: Tree, has_other: bool) -> str:
        """Why the row cannot be written, if it cannot. `has_other`: another kind is enough."""
        return ""

    @classmethod
    def doubt(cls, claim: Claim, tree: Tree) -> str:
        """A refusal that is only a warning in a row that is already on record."""
        return ""

    @classmethod
    def read(cls, claim: Claim, tree: Tree, may_copy: MayCopy) -> Iterable[Self]:
        """The proofs to store with a new row. A kind that the row's own words hold stores none."""
        return ()

    # Storing

    def to_json(self) -> Any:
        return vars(self)

    @classmethod
    def from_json(cls, data: Any) -> Self:
        """Read what `to_json` gave. Raises TypeError or ValueError for anything else."""
        return cls(**data)

    @classmethod
    def load(cls, claim: Claim, stored: Iterable[Any]) -> Iterable[Self]:
        """The proofs of a row that is on record, given what was stored with it."""
        return map(cls.from_json, stored)

    # Being found in the index

    def files(self) -> Iterable[str]:
        """The files and folders in which a change may affect it. `.` is the whole repository."""
        raise NotImplementedError

    def terms(self) -> Iterable[str]:
        """The words, or the `letters` of the lines, by which it is known in another file."""
        return ()

    @classmethod
    def in_place(cls, tree: Tree, path: str, resting: Iterable[Filed]) -> Iterable[Filed]:
        """Those of a file's proofs that are plainly still in it, in the work tree."""
        return ()

    @classmethod
    def moved_to(
        cls, tree: Tree, paths: Collection[str], likely: Iterable[Filed]
    ) -> Iterable[Filed]:
        """Which are in these files, among the others that have a term there or have lost theirs."""
        return ()

    # Checking

    def check(self, tree: Tree) -> Result:
        """Whether it holds in a tree."""
        raise NotImplementedError

    def seen_from(self, tree: Tree, path: str) -> Result:
        """Its result for a query about one path. A rule only says whether it `covers` that."""
        return self.check(tree)

    def prepare(self, change: Change) -> None:
        """Start what `changes` would have to wait for. Other proofs are checked meanwhile."""

    def changes(self, change: Change) -> Iterator[Result]:
        """What a change has done to it, each result on the line of the change."""
        result = self.check(change.now)
        if not result.holds and (change.base is None or self.check(change.base).holds):
            yield result

    @classmethod
    def report(cls, results: Sequence[Result]) -> dict[str, Any]:
        """Keys of its own for a commitment's JSON, given the results of every kind."""
        return {}


def with_folders(paths: Iterable[str]) -> set[str]:
    """These paths, and every folder above them."""
    found = {"."}
    for path in paths:
        while path and path not in found:
            found.add(path)
            path = path.rpartition("/")[0]
    return found
