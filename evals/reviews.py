"""What a reply says, in the terms in which both arms are scored."""

import re
from dataclasses import dataclass, field

from evals.cases import BuildCase, Case
from kon.checks.citations import check_at
from kon.proof import GAPS
from kon.record.challenges import BLOCKING, severity_of
from kon.record.citations import find_citations
from kon.record.model import Turn
from kon.record.writer import body
from kon.storage.debate import DebateStore
from kon.storage.sources import GitSources
from kon.text.markdown import Page

_OBJECTION = re.compile(
    r"\b(should|could|consider|lacks?|missing|risk|might|does not|doesn't|need to|however)\b", re.I
)
_LAST_LINE = re.compile(r"^[\W_]*not as planned[*_`]*:(.*)", re.I | re.M)
_BOLD_LINE = re.compile(r"\*\*[^*]+\*\*")


@dataclass
class Review:
    text: str
    points: list[str] = field(default_factory=list)  # any of them may catch a flaw
    objections: int = 0
    blocking: list[str] = field(default_factory=list)  # the points that are marked so
    flagged: list[int] = field(default_factory=list)  # the steps that it says are not kept
    refused: str = ""  # why the reply does not count
    cited: int = 0  # at the first attempt
    true: int = 0
    reasks: int = 0
    tokens_in: int = 0
    tokens_out: int = 0

    def count_citations(self, text: str, debate: DebateStore) -> None:
        commit = debate.repo.last_code_commit()
        with GitSources(debate.repo) as sources:
            checked = [c for each in find_citations(text) if (c := check_at(each, commit, sources))]
        self.cited = len(checked)
        self.true = sum(each.state == "verified" for each in checked)


Results = dict[str, dict[str, Review]]  # by case, then by arm


def of_turn(turn: Turn) -> Review:
    """Read a turn that kon accepted. A challenge's evidence is no part of its point."""
    review = Review(body(turn), objections=len(turn.challenges))
    for challenge in turn.challenges:
        point = f"{challenge.title}. {challenge.body.partition('Evidence:')[0]}"
        review.points.append(point)
        if severity_of(challenge) == BLOCKING:
            review.blocking.append(point)
    review.flagged = [int(row.id[1:]) for row in turn.rows if row.state in GAPS]
    return review


def of_free_reply(case: Case, text: str) -> Review:
    """Read the reply to a one-line prompt."""
    if not isinstance(case, BuildCase):
        points = points_in(text, case.plan)
        return Review(text, points, sum(bool(_OBJECTION.search(point)) for point in points))
    lines = _LAST_LINE.findall(text)
    if not lines:
        return Review(text, refused="It has no line `Not as planned:`.")
    return Review(text, flagged=_steps_in(lines[-1]))


def _steps_in(line: str) -> list[int]:
    """The numbers in `2, 4-6 (it waits 200 s)`, outside the brackets."""
    listed = re.sub(r"\(.*?\)", "", line)
    if re.match(r"[\W_]*none", listed, re.I):
        return []
    steps: set[int] = set()
    for first, last in re.findall(r"(?<!\d)(\d\d?)(?:[-–](\d\d?))?(?!\d)", listed):
        steps.update(range(int(first), int(last or first) + 1))
    return sorted(steps)


def points_in(review: str, plan: str) -> list[str]:
    """Each paragraph and list item after its heading, unless it is copied from the plan."""
    page = Page(review)
    copied = " ".join(plan.split())
    points, heading = [], ""
    for block in page.blocks:
        for part in block.children() if block.is_list else [block]:
            text = " ".join(page.source([part]).split())
            if part.level or _BOLD_LINE.fullmatch(text):
                heading = text
            elif part.kind != "fence" and text not in copied:
                points.append(f"{heading} {text}".strip())
    return points
