"""The forms that raise numbered points: `challenges` (C1) and an analyst's `report` (F1)."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from kon.checks.answers import is_placeholder
from kon.forms.base import (
    Form,
    JsonObject,
    Schema,
    advice,
    as_objects,
    as_text,
    choice,
    evidence_field,
    fault,
    line,
    paragraph,
    shape,
    without_label,
)
from kon.forms.document_changes import with_list, without_list
from kon.protocols.base import Ask
from kon.protocols.planning import with_escalations
from kon.record.challenges import (
    BLOCKING,
    COUNT,
    EVIDENCE,
    SEVERITIES,
    read_submitted,
    stated_count,
    unknown_severity,
)
from kon.record.finding import Finding
from kon.record.model import Challenge, Record, Turn
from kon.record.plan import current_plan, diff, read_plan
from kon.record.tables import holds_responses
from kon.text import escape
from kon.text.markdown import Page
from kon.text.strings import plural

# The resources whose limits a challenger reports on.
BOUNDS = (
    "memory",
    "requests and concurrency",
    "loops and recursion",
    "file descriptors",
    "network connections",
    "threads and tasks",
    "timers",
    "disk",
    "retry amplification",
)
_BOUNDED, _NOT_APPLICABLE, _NOT_REPORTED = "bounded", "not applicable", "not reported"
_NO_CHALLENGES = re.compile(r"(?im)^\W*(I (have|raise|found) )?no challenges\b")

# A small model repeats itself in an array, and a field's first words steer it more than a prompt
# does. So each of its challenges has a name, and an opening, that ask for something else.
_COMPACT_OPENINGS = {
    "failure": "If {call}",
    "no_limit": "Nothing limits how (large|many|long) ",
    "not_tested": "No step tests what happens when ",
}


class _Points(NamedTuple):
    """Reads and writes a list of points, which kon numbers after those already in the record."""

    letter: str  # of their IDs
    noun: str
    are_challenges: bool  # then there may be none, and a line on resource bounds is expected

    def read(self, record: Record, ask: Ask, turn: Turn, reply: str, faults: list[Finding]) -> Turn:
        page = Page(without_list(record, reply))
        given = read_submitted(turn, page)
        faults += self._layout_faults(page, found_any=bool(given.challenges))
        points = self._numbered(record, given.challenges, faults)
        if self.are_challenges:
            for message in filter(None, map(unknown_severity, points)):
                faults.append(Finding("severity", message, severity="warning"))
        if stated_count(given.closing) not in (None, len(points)):
            message = f"The count is wrong: {len(points)} could be read, each under `### title`."
            faults.append(Finding("count-mismatch", message, severity="warning"))
        closing = escape.prose(re.sub(rf"(?im){COUNT.pattern}[:;,]? *", "", given.closing))
        closing = f"{closing}\n\n{plural(len(points), self.noun)} raised.".strip("\n")
        turn = replace(turn, text=escape.prose(given.text), challenges=points, closing=closing)
        if recorded := current_plan(record):
            # A last round with nothing new can still leave a dispute for the plan's decisions.
            plan = read_plan(recorded)
            text = with_list(plan, with_escalations(record, turn, plan), turn, reply, faults)
            turn = replace(turn, diff=diff(plan.text, text))
        return turn

    def _layout_faults(self, page: Page, found_any: bool) -> Iterator[Finding]:
        reply = page.text
        is_plan = not read_plan(reply).missing()
        is_responses = not found_any and any(holds_responses(page, block) for block in page.blocks)
        if is_plan or is_responses:
            yield fault(f"This reads as a plan or its responses, and the turn is for {self.noun}s.")
        elif not found_any:
            how = f"Put each {self.noun} under a `### title` heading"
            says_zero = stated_count(reply) == 0
            if not self.are_challenges or (_seems_to_list_points(reply, page) and not says_zero):
                yield fault(f"No {self.noun} could be read. {how}.")
            elif not says_zero:
                yield advice(f"{how}, or say why there is none and end `0 challenges raised.`")
        if self.are_challenges and "resource bounds" not in reply.lower():
            yield advice("End with the `Resource bounds:` line, which covers all nine.")

    def _numbered(
        self, record: Record, given: Sequence[Challenge], faults: list[Finding]
    ) -> tuple[Challenge, ...]:
        """Give each point the next ID. One that repeats a rejected point says so in its title."""
        rejected = {
            t.challenge.id: t.challenge for t in record.threads() if t.verdict == "rejected"
        }
        points = []
        for number, point in enumerate(given, record.next_number(self.letter)):
            title = point.title
            if is_placeholder(title):
                message = f"The {self.noun} on line {point.line} has no title. Give it one."
                faults.append(fault(message))
            earlier = rejected.get(point.id)
            if earlier and (title == earlier.title or re.search("(?i)still|disput", title)):
                title += f" (disputes {point.id})"
            title = escape.heading(3, escape.inline(title))[len("### ") :]
            points.append(Challenge(f"{self.letter}{number}", title, escape.prose(point.body)))
        return tuple(points)

    def from_json(self, record: Record, ask: Ask, data: JsonObject) -> Iterator[str]:
        points = as_objects(data.get("challenges") or data.get("findings"), "title")
        for key in (*_COMPACT_OPENINGS, "finding_1", "finding_2"):
            points += as_objects(data.get(key), "title")
        first = record.next_number(self.letter)
        yield _verdict([as_text(point.get("severity")).lower() for point in points])
        yield paragraph(data.get("summary"))
        yield paragraph(data.get("problem"), "Problem: ")
        yield paragraph(data.get("simpler"), "Simpler: ")
        if len(points) < 3:
            yield paragraph(data.get("why_few"), "Why so few: ")
        for number, point in enumerate(points, first):
            name = f"{self.letter}{number}"
            title = without_label(point.get("title"), f"{name}[:.]")  # another ID is a reference
            yield escape.heading(3, f"{name}: {escape.inline(title)}")
            yield paragraph(point.get("severity"), "Severity: ")
            yield paragraph(point.get("argument"))
            yield paragraph(point.get("evidence"), "Evidence: ")
        if isinstance(data.get("resource_bounds"), dict):
            yield _bounds_line(data, first, len(points))
        if points or "challenges" in data:
            yield f"{len(points)} {self.noun}s raised."


def _verdict(severities: Sequence[str]) -> str:
    """Write the opening line that follows from the severities, so that the two cannot disagree."""
    if BLOCKING in severities:
        return "Verdict: the plan cannot go ahead as it stands."
    if severities and set(severities) <= set(SEVERITIES):
        return "Verdict: the plan can go ahead."
    return ""


def _seems_to_list_points(reply: str, page: Page) -> bool:
    if EVIDENCE.search(reply):
        return True
    return any(block.is_list for block in page.blocks) and not _NO_CHALLENGES.search(reply)


def _bounds_line(data: JsonObject, first: int, count: int) -> str:
    """Write the `Resource bounds:` line, for `count` challenges that are numbered from `first`."""
    states = dict(data["resource_bounds"])
    # A small model names the resource that its `no_limit` challenge is about in a field of its own.
    no_limit = list(_COMPACT_OPENINGS).index("no_limit") + 1
    states[as_text(data.get("what_can_grow"))] = f"challenge {no_limit}"
    ids = {f"challenge {n + 1}": f"C{first + n}" for n in range(count)}
    challenged = []
    others: dict[str, list[str]] = {_BOUNDED: [], _NOT_APPLICABLE: [], _NOT_REPORTED: []}
    for name in BOUNDS:
        state = as_text(states.get(name)).lower()
        if state in ids:
            challenged.append(f"{name} ({ids[state]})")
        else:
            others.get(state, others[_NOT_REPORTED]).append(name)
    groups = [", ".join(challenged)]
    groups += [f"{state}: {', '.join(names)}" for state, names in others.items() if names]
    return f"Resource bounds: {'; '.join(filter(None, groups))}."


def _compact_challenges_schema(record: Record, ask: Ask, citations: Sequence[str]) -> Schema:
    functions = re.findall(r"\b[A-Za-z_]{4,}(?=\()", " ".join(citations), re.ASCII)
    call = ""  # a pattern for the name of any function that the citations call
    if functions:
        call = f"`({'|'.join(dict.fromkeys(functions))})` "
    challenges = {}
    for name, opening in _COMPACT_OPENINGS.items():
        argument = line(300, 40, opening.format(call=call))
        challenges[name] = shape(
            argument=argument,
            **evidence_field(citations),
            title=line(80, 12),
            severity=choice(SEVERITIES),
        )
    return shape(
        problem=line(220),
        **challenges,
        what_can_grow=choice(BOUNDS),
        resource_bounds=shape(**dict.fromkeys(BOUNDS, choice([_BOUNDED, _NOT_APPLICABLE]))),
    )


def _compact_report_schema(record: Record, ask: Ask, citations: Sequence[str]) -> Schema:
    argument, title = line(260), line(80, 12)
    return shape(
        finding_1=shape(**evidence_field(citations, 0, 2), argument=argument, title=title),
        finding_2=shape(**evidence_field(citations, 1, 2), argument=argument, title=title),
    )


_CHALLENGES = _Points("C", "challenge", are_challenges=True)
_FINDINGS = _Points("F", "finding", are_challenges=False)

CHALLENGES = Form(
    name="challenges",
    progress="is challenging",
    read=_CHALLENGES.read,
    compact_schema=_compact_challenges_schema,
    from_json=_CHALLENGES.from_json,
    needs_plan_code=True,
)
REPORT = Form(
    name="report",
    progress="is being studied",
    read=_FINDINGS.read,
    compact_schema=_compact_report_schema,
    from_json=_FINDINGS.from_json,
)
