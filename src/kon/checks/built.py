"""The checks of a verification: each commitment that was asked has an answer, with evidence."""

import re
from collections import Counter
from collections.abc import Iterator

from kon.checks.citations import check_at
from kon.checks.context import CheckContext, Stricter
from kon.proof import GAPS, KINDS
from kon.proof.base import Claim
from kon.proof.pins import Tree
from kon.record.citations import find_citations
from kon.record.finding import Finding
from kon.record.format import WITH_ROWS
from kon.record.model import Record, Row, Turn
from kon.record.verification import claim_of, states_of
from kon.text.markdown import plain
from kon.text.quotes import Place

UNANSWERED = "unanswered-commitment"
WITHOUT_EVIDENCE = "built-without-evidence"

_NO_NOTE = ("", "none", "n a", "na", "tbd", "todo")


def commitments_are_answered(record: Record, context: CheckContext) -> Iterator[Finding]:
    """Each ID that a turn was asked has one row, in a state that it can have."""
    for turn in record.of(*WITH_ROWS):
        counts = Counter(row.id for row in turn.rows)
        for name in turn.asked:
            if counts[name] == 0:
                yield Finding(UNANSWERED, f"{name} has no row. Add one.", turn.line)
            elif counts[name] > 1:
                yield Finding(UNANSWERED, f"{name} has {counts[name]} rows. Keep one.", turn.line)
        for row in turn.rows:
            states = states_of(record, row.id, turn.kind)
            note = " ".join(re.findall(r"[^\W_]+", plain(row.note))).lower()
            if row.id not in turn.asked:
                problem = f"'{row.id[:40]}' is not a commitment that was asked. Remove its row."
            elif row.state not in states:
                allowed = ", ".join(states)
                problem = f"{row.id} cannot be '{row.state[:40]}'. Give one of: {allowed}."
            elif row.state in (*GAPS, "waived") and note in _NO_NOTE:
                problem = (
                    f"{row.id} is marked {row.state}, with no note. Say what is wrong, or why."
                )
            else:
                continue
            yield Finding(UNANSWERED, problem, row.line)


def built_has_evidence(record: Record, context: CheckContext) -> Iterator[Finding]:
    """No kind of proof refuses a built row, at the commit of its turn."""
    for turn in record.of(*WITH_ROWS):
        tree = Tree(context.sources, turn.commit)
        for row in turn.rows:
            if row.state != "built":
                continue
            claim = checked_claim(record, turn, row, tree)
            enough = {kind for kind in KINDS.values() if kind.is_enough(claim, tree)}
            for kind in KINDS.values():
                if problem := kind.refusal(claim, tree, bool(enough - {kind})):
                    yield Finding(WITHOUT_EVIDENCE, problem, row.line)
                elif problem := kind.doubt(claim, tree):
                    yield Stricter(WITHOUT_EVIDENCE, problem, row.line)


def checked_claim(record: Record, turn: Turn, row: Row, tree: Tree) -> Claim:
    """A built row's claim, with the quotes that are true at the commit of its turn."""
    claim, true = claim_of(record, turn, row), []
    for cited in find_citations(row.evidence):
        if tree.commit and re.search(r"\w", cited.quote):
            checked = check_at(cited, tree.commit, tree.sources)
            if checked and checked.holds and claim.is_evidence(checked.actual.path):
                true.append((Place(*checked.actual[:3]), cited.quote))
    return claim._replace(true=true)
