"""Rules on challenges and their answers."""

import re
from collections.abc import Iterator

from kon.record.challenges import COUNT, EVIDENCE, stated_count
from kon.record.citations import cited_in
from kon.record.finding import Finding
from kon.record.format import RAISING
from kon.record.model import Exchange, Record
from kon.record.turn import VERDICTS, Challenge, Turn
from kon.rules.context import RuleContext
from kon.text.markdown import plain
from kon.text.strings import plural, shorten

FEWEST, MOST = 3, 7
_GLANCE = 300  # characters: no placeholder is longer, so no more need be parsed

_PLACEHOLDER = re.compile(
    r"[\W_]*+(t\.?b\.?[dac]|to ?do|to be (decided|determined|done)|fixme|n\W?a|none|nil|null|x++"
    r"|placeholder)?[\W_]*+",
    re.IGNORECASE,
)
_NO_CHANGE = re.compile(
    r"\W*+(no\W*+|(none|nothing|n/a|unchanged|not applicable|no (plan )?changes?)"
    r"( (is )?(needed|required|necessary|made|yet|to the plan))?(\W*+|( ?[(:;,.—–]| - ).*))",
    re.IGNORECASE,
)
_ROUTINE = re.compile(r"[*_]*(problem|simpler|resource bounds|verdict\W+the plan cannot)\b", re.I)
_WHY_FEW = re.compile(
    r"\b(only (one|two|1|2)|no (other|further|more)|nothing (else|more|further)|fewer than)\b", re.I
)


def is_placeholder(cell: str) -> bool:
    """Whether a cell says nothing: it is blank, or holds only a word such as TBD."""
    if len(cell) <= _GLANCE and any(char in cell for char in "<[&\n"):
        cell = plain(cell)
    return _PLACEHOLDER.fullmatch(cell) is not None


def names_a_change(cell: str) -> bool:
    """Whether a Plan change cell names one, rather than "None" or a placeholder."""
    return not is_placeholder(cell) and not _NO_CHANGE.fullmatch(plain(cell[:_GLANCE]))


def every_challenge_answered(record: Record, context: RuleContext) -> Iterator[Finding]:
    """Each challenge has exactly one row in its round's table, and each row has a challenge."""
    exchanges = record.exchanges()
    # Reviews queue up, so one that waits does not end the wait of what came before it.
    last = max((i for i, each in enumerate(exchanges) if not _is_review(each)), default=0)
    # Once a record is rejected, nobody will answer, and nothing will be built.
    given_up = record.abandoned and not record.typed
    for index, exchange in enumerate(exchanges):
        answered = {response.id for response in exchange.responses}
        due = any(turn.responses is not None or turn.meta for turn in exchange.answers)
        if not due and (given_up or (context.allow_open and index >= last)):
            continue
        for challenge in exchange.challenges:
            if challenge.id not in answered:
                fix = "Add its row to the table of responses"
                if not exchange.answers and not record.typed:
                    fix = f"Run `kon resume {record.id}`"
                message = f"{_label(challenge)} has no answer. {fix}."
                yield Finding("unanswered-challenge", message, challenge.line)
        raised = {challenge.id for challenge in exchange.challenges}
        seen = set()
        for response in exchange.responses:
            if response.id not in raised:
                message = f"{response.id} was not raised in this round. Correct or remove its row."
                yield Finding("unknown-challenge", message, response.line)
            elif response.id in seen:
                message = f"{response.id} has two rows. Keep one."
                yield Finding("duplicate-response", message, response.line)
            seen.add(response.id)


def _label(challenge: Challenge) -> str:
    """A challenge's ID, with the start of its title if it has one."""
    title = shorten(plain(challenge.title[:_GLANCE]), 60)
    if not title:
        return challenge.id
    return f"{challenge.id} ({title})"


def _is_review(exchange: Exchange) -> bool:
    return (*exchange.raised, *exchange.answers)[0].kind.startswith("review")


def ids_are_unique(record: Record, context: RuleContext) -> Iterator[Finding]:
    """No ID is raised twice. In a hand-typed record, each round may start again at C1."""
    seen: set[str] = set()
    for exchange in record.exchanges():
        if record.typed:
            seen = set()
        for challenge in exchange.challenges:
            if challenge.id in seen:
                message = f"{challenge.id} is raised twice. Give this one an ID of its own."
                yield Finding("duplicate-challenge", message, challenge.line)
            seen.add(challenge.id)


def responses_say_something(record: Record, context: RuleContext) -> Iterator[Finding]:
    """Each row has a known verdict and a reason, and an accepted one names a change."""
    for row in (row for turn in record.turns for row in turn.responses or ()):
        if row.verdict not in VERDICTS:
            message = f"{row.id}'s verdict is '{shorten(row.verdict, 40)}'."
            fix = "Write accepted, rejected or deferred."
            yield Finding("invalid-verdict", f"{message} {fix}", row.line)
        if is_placeholder(row.reason):
            yield Finding("empty-response", f"{row.id} has no reason. Give one.", row.line)
        if row.verdict == "accepted" and not names_a_change(row.change):
            message = f"{row.id} is accepted with no change named. Name it, or reject {row.id}."
            yield Finding("accepted-without-change", message, row.line)


def rounds_are_capped(record: Record, context: RuleContext) -> Iterator[Finding]:
    """A design debate has no more rounds than its format allows."""
    most = record.format.max_rounds
    if most is None:
        return
    numbers: set[int] = set()
    for turn in record.of("challenges", "responses"):
        numbers.add(turn.number)
        if turn.number > most or len(numbers) > most:
            message = "A design debate has two rounds at most. Make what is left a decision."
            yield Finding("round-cap", message, turn.line)
            return


def has_evidence(challenge: Challenge) -> bool:
    """Whether a challenge has a citation, a quotation, or anything after "Evidence:"."""
    usual = challenge.body.rfind("\nEvidence: ") + 1
    if label := EVIDENCE.search(challenge.body, usual):
        return not is_placeholder(challenge.body[label.start(1) :])
    cited = cited_in([(0, challenge.title), (0, challenge.body)])
    quoted = re.search(r'^>|"[^"]{12,}"|“[^“”]{12,}”', challenge.body, re.MULTILINE)
    return bool(quoted) or any("." in each.path or "/" in each.path for each in cited)


def challenges_have_evidence(record: Record, context: RuleContext) -> Iterator[Finding]:
    """Warn of each challenge that gives no evidence."""
    for turn in record.of(*RAISING):
        for challenge in turn.challenges:
            if not has_evidence(challenge):
                message = f"{challenge.id} gives no evidence. Add an `Evidence:` line to it."
                yield Finding("missing-evidence", message, challenge.line, severity="warning")


def challenges_are_counted(record: Record, context: RuleContext) -> Iterator[Finding]:
    """Warn of a round with a wrong count, too many challenges, or too few and no reason why."""
    for turn in record.of("challenges"):
        count = len(turn.challenges)
        raised = plural(count, "challenge")
        stated = stated_count(f"{turn.text}\n{turn.closing}")
        if stated is not None and stated != count:
            message = f"The round says {stated} raised, and has {raised}. Correct the count."
            yield Finding("count-mismatch", message, turn.line, severity="warning")
        if count > MOST:
            message = f"The round has {raised}. Keep the {MOST} that matter most."
            yield Finding("challenge-count", message, turn.line, severity="warning")
        elif count < FEWEST and not _says_why(turn):
            message = f"The round has {raised}. Say why there are fewer than {FEWEST}."
            yield Finding("challenge-count", message, turn.line, severity="warning")


def _says_why(turn: Turn) -> bool:
    """Whether a turn's prose could explain why it raises so few challenges."""
    paragraphs = COUNT.sub("", f"{turn.text}\n\n{turn.closing}").split("\n\n")
    tail = turn.challenges[-1].body.rpartition("\n\n")[2] if turn.challenges else ""
    return bool(_WHY_FEW.search(f"{turn.text}\n{tail}")) or any(
        len(paragraph.split()) > 2 and not _ROUTINE.match(paragraph) for paragraph in paragraphs
    )
