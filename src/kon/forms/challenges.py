"""The forms that raise numbered points: `challenges` (C1) and an analyst's `report` (F1)."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from kon.checks.answers import is_placeholder
from kon.forms.base import (
    Form,
    JsonObject,
    Schema,
    as_objects,
    as_text,
    choice,
    evidence_field,
    line,
    paragraph,
    shape,
    without_label,
)
from kon.forms.document_changes import with_list, without_list
from kon.protocols import with_escalations
from kon.record.challenges import (
    BLOCKING,
    COUNT,
    EVIDENCE,
    SEVERITIES,
    read_submitted,
    stated_count,
    unknown_severity,
)
from kon.record.model import Challenge, Turn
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


class Report(Form):
    """A list of points, which kon numbers after those already in the record."""

    progress = "is being studied"
    letter, noun = "F", "finding"  # of their IDs, and what they are called

    def read(self, turn: Turn, reply: str) -> Turn:
        page = without_list(self, reply)
        given = read_submitted(turn, page)
        has_responses = any(holds_responses(page, block) for block in page.blocks)
        if not read_plan(page.text).missing() or (has_responses and not given.challenges):
            self.refuse(f"This reads as a plan or its responses, and the turn is for {self.noun}s.")
        elif not given.challenges:
            self._found_none(page, f"Put each {self.noun} under a `### title` heading")
        points = tuple(self._numbered(given.challenges))
        if stated_count(given.closing) not in (None, len(points)):
            message = f"The count is wrong: {len(points)} could be read, each under `### title`."
            self.warn(message, "count-mismatch")
        closing = escape.prose(re.sub(rf"(?im){COUNT.pattern}[:;,]? *", "", given.closing))
        closing = f"{closing}\n\n{plural(len(points), self.noun)} raised.".strip("\n")
        turn = replace(turn, text=escape.prose(given.text), challenges=points, closing=closing)
        if recorded := current_plan(self.record):
            # A last round with nothing new can still leave a dispute for the plan's decisions.
            plan = read_plan(recorded)
            text = with_list(self, plan, with_escalations(self.record, turn, plan), turn, reply)
            turn = replace(turn, diff=diff(plan.text, text))
        return turn

    def _found_none(self, page: Page, how: str) -> None:
        self.refuse(f"No {self.noun} could be read. {how}.")

    def _numbered(self, given: Sequence[Challenge]) -> Iterator[Challenge]:
        """Give each point the next ID. One that repeats a rejected point says so in its title."""
        threads = self.record.threads()
        rejected = {t.challenge.id: t.challenge for t in threads if t.verdict == "rejected"}
        for number, point in enumerate(given, self.record.next_number(self.letter)):
            title = point.title
            if is_placeholder(title):
                self.refuse(f"The {self.noun} on line {point.line} has no title. Give it one.")
            earlier = rejected.get(point.id)
            if earlier and (title == earlier.title or re.search("(?i)still|disput", title)):
                title += f" (disputes {point.id})"
            title = escape.heading(3, escape.inline(title)).removeprefix("### ")
            yield Challenge(f"{self.letter}{number}", title, escape.prose(point.body))

    def compact_schema(self, citations: Sequence[str]) -> Schema:
        argument, title = line(260), line(80, 12)
        return shape(
            finding_1=shape(**evidence_field(citations, 0, 2), argument=argument, title=title),
            finding_2=shape(**evidence_field(citations, 1, 2), argument=argument, title=title),
        )

    def from_json(self, data: JsonObject) -> Iterator[str]:
        points = as_objects(data.get("challenges") or data.get("findings"), "title")
        for key in (*_COMPACT_OPENINGS, "finding_1", "finding_2"):
            points += as_objects(data.get(key), "title")
        first = self.record.next_number(self.letter)
        # The opening line follows from the severities, so that the two cannot disagree.
        severities = {as_text(point.get("severity")).lower() for point in points}
        if BLOCKING in severities:
            yield "Verdict: the plan cannot go ahead as it stands."
        elif severities and severities <= set(SEVERITIES):
            yield "Verdict: the plan can go ahead."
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


class Challenges(Report):
    """Points against a plan. There may be none, and a line on resource bounds is expected."""

    progress = "is challenging"
    letter, noun = "C", "challenge"
    needs_plan_code = True

    def read(self, turn: Turn, reply: str) -> Turn:
        turn = super().read(turn, reply)
        if "resource bounds" not in reply.lower():
            self.advise("End with the `Resource bounds:` line, which covers all nine.")
        for message in filter(None, map(unknown_severity, turn.challenges)):
            self.warn(message, "severity")
        return turn

    def _found_none(self, page: Page, how: str) -> None:
        if stated_count(page.text) == 0:
            return
        has_list = any(block.is_list for block in page.blocks)
        if EVIDENCE.search(page.text) or (has_list and not _NO_CHALLENGES.search(page.text)):
            super()._found_none(page, how)
        else:
            self.advise(f"{how}, or say why there is none and end `0 challenges raised.`")

    def compact_schema(self, citations: Sequence[str]) -> Schema:
        functions = re.findall(r"\b[A-Za-z_]{4,}(?=\()", " ".join(citations), re.ASCII)
        # A pattern for the name of any function that the citations call.
        call = f"`({'|'.join(dict.fromkeys(functions))})` " if functions else ""
        challenges = {
            name: shape(
                argument=line(300, 40, opening.format(call=call)),
                **evidence_field(citations),
                title=line(80, 12),
                severity=choice(SEVERITIES),
            )
            for name, opening in _COMPACT_OPENINGS.items()
        }
        return shape(
            problem=line(220),
            **challenges,
            what_can_grow=choice(BOUNDS),
            resource_bounds=shape(**dict.fromkeys(BOUNDS, choice([_BOUNDED, _NOT_APPLICABLE]))),
        )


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
