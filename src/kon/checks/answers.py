"""Checks that each challenge has an answer, and that the answer is a real one."""

import re
from collections.abc import Iterator
from functools import lru_cache

from kon.checks.context import CheckContext, Stricter, plan_page
from kon.record.challenges import COUNT, EVIDENCE, stated_count
from kon.record.citations import cited_in
from kon.record.finding import Finding
from kon.record.model import VERDICTS, Record, Response, Turn
from kon.record.plan import Plan, document_of, plan_of, versions
from kon.record.steps import highest_step, steps_named
from kon.text.markdown import Page, plain, plain_with_code, wording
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


def every_challenge_answered(record: Record, context: CheckContext) -> Iterator[Finding]:
    """Each challenge has exactly one row in its round's table, and each row has a challenge."""
    exchanges = record.exchanges()
    # Reviews queue up, so one that waits does not end the wait of what came before it.
    kinds = [(each.raised or each.answers)[0].kind for each in exchanges]
    last = max((i for i, kind in enumerate(kinds) if "review" not in kind), default=0)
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
                label = challenge.id
                if title := shorten(plain(challenge.title[:_GLANCE]), 60):
                    label += f" ({title})"
                message = f"{label} has no answer. {fix}."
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


def ids_are_unique(record: Record, context: CheckContext) -> Iterator[Finding]:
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


def responses_say_something(record: Record, context: CheckContext) -> Iterator[Finding]:
    """Each row has a known verdict and a reason, and an accepted one names a change."""
    for row in record.responses():
        if row.verdict not in VERDICTS:
            message = f"{row.id}'s verdict is '{shorten(row.verdict, 40)}'."
            fix = "Write accepted, rejected or deferred."
            yield Finding("invalid-verdict", f"{message} {fix}", row.line)
        if is_placeholder(row.reason):
            yield Finding("empty-response", f"{row.id} has no reason. Give one.", row.line)
        if row.verdict == "accepted" and not names_a_change(row.change):
            message = f"{row.id} is accepted with no change named. Name it, or reject {row.id}."
            yield Finding("accepted-without-change", message, row.line)


def rounds_are_capped(record: Record, context: CheckContext) -> Iterator[Finding]:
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


def challenges_have_evidence(record: Record, context: CheckContext) -> Iterator[Finding]:
    """Warn of each challenge that has no citation, no quotation and nothing after "Evidence:"."""
    for turn in record.turns:
        for challenge in turn.challenges:
            body = challenge.body
            if label := EVIDENCE.search(body, body.rfind("\nEvidence: ") + 1):
                lacks = is_placeholder(body[label.start(1) :])
            else:
                cited = cited_in([(0, challenge.title), (0, body)])
                quoted = re.search(r'(?m)^>|"[^"]{12,}"|“[^“”]{12,}”', body)
                lacks = not quoted and not any(re.search("[./]", each.path) for each in cited)
            if lacks:
                message = f"{challenge.id} gives no evidence. Add an `Evidence:` line to it."
                yield Finding("missing-evidence", message, challenge.line, severity="warning")


def challenges_are_counted(record: Record, context: CheckContext) -> Iterator[Finding]:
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
        elif count < FEWEST and not _says_why(turn):
            message = f"The round has {raised}. Say why there are fewer than {FEWEST}."
        else:
            continue
        yield Finding("challenge-count", message, turn.line, severity="warning")


def _says_why(turn: Turn) -> bool:
    """Whether a turn's prose could explain why it raises so few challenges."""
    paragraphs = COUNT.sub("", f"{turn.text}\n\n{turn.closing}").split("\n\n")
    tail = turn.challenges[-1].body.rpartition("\n\n")[2] if turn.challenges else ""
    return bool(_WHY_FEW.search(f"{turn.text}\n{tail}")) or any(
        len(paragraph.split()) > 2 and not _ROUTINE.match(paragraph) for paragraph in paragraphs
    )


# Checks that an answer is a real one: it is not put off, and the change that it names exists.

_LONGEST = 2_000  # characters of a cell that are read

# `TODO: …` and `[TBD] …`, but not "TODO comments are already linted".
_MARKED = re.compile(
    r"[\W_]*(?:to-?do|to do|tb[adc]|fixme|wip|xxx|placeholder)\s*(?:[:(\])!,;.—–]|- )"
    r"|[\W_]*(?-i:TODO|TBD|FIXME) (?:add|answer|ask|check|decide|explain|fill|fix|update|write)\b"
    r"|\W*lorem ipsum",
    re.IGNORECASE,
)
# A cell with only these words, and one of `_PUT_OFF`, promises an answer and gives none.
_PUT_OFF = re.compile(
    r"\b(later|soon|shortly|tomorrow|pending|todo|tb[adc]|fixme|wip|yet|forthcoming|placeholder"
    r"|to (be|come|follow|answer)|goes here|(reason|answer|response|change) here|back to)\b"
)
_FILLER = re.compile(
    r"a|an|the|this|that|it|i|we|ll|will|shall|need|needs|to|be|is|in|on|into|at|out|about|of|one"
    r"|no|not|have|still|you|your|here|goes|get|come|coming|back|follow|do|done|plan|point|challenge"
    r"|answer(ed)?|response|respond|reply|reason|change|update[d]?|fill(ed)?|writ(e|ten)|insert"
    r"|address(ed)?|explain(ed)?|add(ed)?|provided?|look|think|see|details?|[cf]\d+"
)
_SLOT = re.compile(
    r"[<\[{]+(your |the )?(reason|answer|response|(plan )?change|why)( here)?[>\]}]+"
)

_NEW_STEP = re.compile(
    r"\b(?:new|extra|additional|(?:add(?:s|ed)?|insert(?:s|ed)?)(?: an?)?) steps?\b"
    r"(?! \d+(?:['’]s| acceptance))|\bstep \d+ (?:is |was )?(?:new|added)\W*$",
    re.IGNORECASE,
)
_NEW_SECTION = re.compile(
    r"\b(?:new|add(?:s|ed)?(?: an?| the)?(?: new)?) (?:((?:[^\s,;.]+ ){1,3}?)section\b"
    r"|section:? [\"“`]([^\"”`]{1,60})|`?## (\w+))",
    re.IGNORECASE,
)
# Before "section", these do not name one: "added a note to that section".
_NO_NAME = ("to", "in", "a", "the", "that", "this", "new", "short", "separate", "dedicated")
_REMOVAL = re.compile(r"\b(remov|drop|delet|merg|fold|renumber|gone\b|cut\b)", re.IGNORECASE)


def answers_are_not_put_off(record: Record, context: CheckContext) -> Iterator[Finding]:
    """No reason, and no accepted change, is only a promise to write one."""
    for row in record.responses():
        if _puts_off(row.reason, row.verdict):
            message = f"{row.id}'s reason, '{_shown(row.reason)}', is no answer. Give one."
            yield Stricter("empty-response", message, row.line)
        if accepts(row) and _puts_off(row.change, row.verdict):
            message = (
                f"{row.id}'s change, '{_shown(row.change)}', names none. "
                f"Say what changed, or reject {row.id}."
            )
            yield Stricter("accepted-without-change", message, row.line)


def accepts(row: Response) -> bool:
    """Whether a row accepts its challenge, and names a change."""
    return row.verdict == "accepted" and names_a_change(row.change)


def _shown(cell: str) -> str:
    return shorten(cell.replace("\\", ""), 40)


def _puts_off(cell: str, verdict: str) -> bool:
    """Whether a cell is a note to answer later. A bare placeholder has a check of its own."""
    text = cell[:_LONGEST].replace("\\", "")
    lowered = text.lower()
    marked = _MARKED.match(text) or _SLOT.fullmatch(lowered)
    if not (marked or _PUT_OFF.search(lowered)) or is_placeholder(cell):
        return False
    words = re.findall(r"[^\W_]+", lowered)
    content = [w for w in words if not _FILLER.fullmatch(w) and not _PUT_OFF.fullmatch(w)]
    if verdict == "deferred":  # a deferral may say "Later", or "TBD: the owner must choose"
        return len(content) < 3 if marked else not content and len(words) > 2
    return bool(marked) or not content


def claimed_changes_exist(record: Record, context: CheckContext) -> Iterator[Finding]:
    """The steps and sections that an accepted challenge names are in the plan that follows it."""
    for row, before, after in _accepted_rows(record, context):
        if problem := _false_claim(row, before, after):
            message = f"{row.id} {problem}. Make that change, or correct the row."
            yield Stricter("accepted-without-change", message, row.line)


def _accepted_rows(record: Record, context: CheckContext) -> Iterator[tuple[Response, str, str]]:
    """Each accepted row, with the plan's text before its turn, if that is known, and after it."""
    before = ""
    recorded = versions(record)
    for version in recorded:
        for row in filter(accepts, version.turn.responses or ()):
            yield row, before, version.text
        before = version.text
    page = plan_page(record, context)
    if recorded or not page:
        return
    # A typed record has only its last plan, which may have lost a step that was once there.
    for row in filter(accepts, reversed(record.responses())):
        if _REMOVAL.search(row.change):
            return
        yield row, "", page.text


@lru_cache(maxsize=2)
def _plan(text: str) -> Plan:
    """A plan's sections, under the looser names that a typed one may use."""
    return plan_of(Page(text), typed=True)


def _false_claim(row: Response, before: str, after: str) -> str:
    """Say what a row claims that the plan's text does not bear out, if anything."""
    change = plain_with_code(row.change[:_LONGEST])

    # A step that the plan does not have, and did not just lose.
    named = steps_named(change)
    for claim in re.findall(r"(?i)\bnew step \d+", row.reason[:_LONGEST]):
        named += steps_named(claim)
    number = max(named, default=0)
    # The usual layout shows without parsing, which would slow `kon check` by a third.
    usual = after.partition("\n## Steps\n")[2].partition("\n## ")[0]
    if number and f"\n{number}. " not in usual and _plan(after).section("Steps"):
        highest = highest_step(_plan(after))
        was_removed = _REMOVAL.search(change) and number <= highest_step(_plan(before))
        # An imported document may number its steps anywhere, and in any way.
        if number > highest and not was_removed and not document_of(after):
            return f"names step {number}, and the plan's steps end at {highest}"

    if before and _NEW_STEP.search(change) and not document_of(after):
        old, new = (wording(_plan(text).section("Steps")) for text in (before, after))
        if old == new:
            return "claims a new step, and the plan's steps did not change"

    # A new section whose name is nowhere in the plan's body.
    for groups in _NEW_SECTION.findall(change):
        name = "".join(groups).strip(' "“”`#')
        words = re.findall(r"[^\W_]+", name.lower())
        if words and words[-1] not in _NO_NAME and words[-1][:5] not in _plan(after).body.lower():
            return f"claims a section '{name}', and the plan has none"
    return ""
