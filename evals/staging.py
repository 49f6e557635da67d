"""A case as a scratch repository that awaits its turn, and as a one-line prompt."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evals.cases import BuildCase, Case
from kon.api import review, turns, verify
from kon.api.drafting import Draft
from kon.protocols.base import Motion
from kon.runner.options import RunOptions
from kon.storage.debate import DebateStore
from kon.storage.repo import Repo

NO_CALLS = RunOptions(calls=False)
REVIEW = "Review this plan."
COMPARE = "Does this code do what the plan says?"
# A free answer mentions the steps that are kept too, so it cannot be scored without this line.
LAST_LINE = "End with a line `Not as planned:` and the numbers of those steps, or `none`."

_NO_CHALLENGES = "Verdict: the plan can go ahead.\n\nIt is sound.\n\n0 challenges raised."


def one_line_prompt(case: Case) -> str:
    """The task, the numbered code and the plan, with no role."""
    question = REVIEW
    if isinstance(case, BuildCase):
        question = f"{COMPARE}\n\n{LAST_LINE}"
    code = [f"{path}\n```\n{_numbered(text)}\n```" for path, text in case.files.items()]
    parts = ["# The task", case.task, "# The repository", *code, case.plan.strip(), "---", question]
    return "\n\n".join(parts)


def _numbered(text: str) -> str:
    lines = enumerate(text.splitlines(), 1)
    return "\n".join(f"{number}| {line}".rstrip() for number, line in lines)


@contextmanager
def staged(case: Case, model: str = "manual") -> Iterator[DebateStore]:
    """Yield a record that awaits the challenger or the Verifier, whose seat `model` holds."""
    with tempfile.TemporaryDirectory() as scratch:
        repo = _repository(case, Path(scratch))
        if not isinstance(case, BuildCase):
            yield _planned(repo, case, model)
            return
        debate = _planned(repo, case, "manual")
        turns.submit(debate, _NO_CHALLENGES, NO_CALLS)
        review.approve(debate, NO_CALLS, {})
        scope = verify.Scope(model=model)
        [store], _ = verify.verify(
            repo, verify.choose(repo, debate.record.id, scope), scope, NO_CALLS
        )
        yield store


def _repository(case: Case, folder: Path) -> Repo:
    for path, text in case.files.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(text)
    for args in (
        ["init"],
        ["config", "user.name", "eval"],
        ["config", "user.email", "eval@example.com"],
        ["add", "."],
        ["commit", "--no-gpg-sign", "--no-verify", "-m", "Add the code"],
    ):
        subprocess.run(["git", *args], cwd=folder, check=True, capture_output=True)
    return Repo(folder)


def _planned(repo: Repo, case: Case, challenger: str) -> DebateStore:
    motion = Motion(case.task, challenger=challenger, planner="manual", commit=False)
    debate = Draft(repo, motion).open(NO_CALLS)
    turns.resume(debate, NO_CALLS)
    for turn in ("The code is in the excerpts.", case.plan):
        turns.submit(debate, turn, NO_CALLS)
    return debate
