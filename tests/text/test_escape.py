"""Any text in any field is escaped, never refused, and changes nothing but its own words."""

from functools import cache

import pytest
from hypothesis import example, given, settings, strategies as st

from fixtures.hostile import NOISE, TEXT, Rendered, words
from fixtures.typed import SHOP
from kon import protocols
from kon.checks.context import CheckContext, check_record
from kon.forms.accept import accept, as_markdown
from kon.protocols import people
from kon.record import writer
from kon.record.decisions import decisions_of
from kon.record.model import LAYOUT, Seat, Settings
from kon.record.plan import current_plan, diff, patch, read_plan, to_file
from kon.record.reader import parse
from kon.record.writer import context_names, write_task
from kon.storage.debate import marked
from kon.text import escape
from kon.text.strings import one_line, tidy
from project import turn

MARKER = {"by": "m", "commit": "0123456789ab"}

EXAMPLES = 10  # for each field; raise it to hunt


class DebateStore:
    """A record in memory, moved on through the paths that the commands take."""

    def __init__(self, text):
        self.text = text

    @classmethod
    def begun(cls, protocol, seats=(), title="Cache", task="Cache it.", context=None, **more):
        settings = Settings("a", protocol, seats=tuple(seats), layout=LAYOUT, **more)
        return cls(writer.begin(settings, title, write_task(task, context or {}, [title])))

    @property
    def record(self):
        return parse(self.text)[0]

    def add(self, turn, by="Mio"):
        self.text = writer.append(self.text, [marked(turn, by)])
        return self

    def say(self, reply):
        record, ask = self.record, protocols.waiting(self.record)[0]
        reply = reply if isinstance(reply, str) else as_markdown(record, ask, reply)
        reading = accept(self.text, record, ask, reply, MARKER, SHOP)
        assert reading.turn, reading.findings
        return self.add(reading.turn)

    def shape(self):
        record, damage = parse(self.text)
        plan = current_plan(record)
        found = damage + check_record(
            record, CheckContext(SHOP, to_file(plan) if plan else None, "", True)
        )
        turns = [
            (t.kind, t.number, [c.id for c in t.challenges], [c.id for c in t.choices])
            for t in record.turns
        ]
        return {
            "errors": [each for each in found if each.severity == "error"],
            "turns": turns,
            "verdicts": [thread.verdict for thread in record.threads()],
            "status": protocols.status(record),
            "sections": [section.name for section in read_plan(plan).sections],
            "decisions": [
                (d.id, len(d.options), bool(d.default), bool(d.chosen))
                for d in decisions_of(read_plan(plan))
            ],
            "page": Rendered(self.text).frame,
            "plan's page": Rendered(to_file(plan)).frame,
        }

    def seen(self):
        """The plan counts as rendered, not as the code that the record holds it in."""
        page = Rendered(self.text)
        said = page.text
        for each in self.record.turns:
            said = said.replace(each.plan or each.diff or "\0", "", 1)
        return said + Rendered(current_plan(self.record)).text


def plan(**fields):
    step = {"action": "Do", "files": ["a"], "acceptance": "It is"} | fields.pop("step", {})
    return {"title": "T", "goal": "Go", "current_status": "New", "steps": [step]} | fields


def decision(**fields):
    return {"challenge": "C3", "question": "Stale?", "default": "Y", "alternatives": ["N"]} | fields


def raised(**fields):
    one = {"title": "Unbounded", "argument": "It grows.", "evidence": "Step 1"}
    return {"problem": fields.pop("problem", "Slow"), "challenges": [one | fields, one, one]}


def answered(reason="True", change="Step 1", section="Go on", asked=None):
    verdicts = {"C1": "accepted", "C2": "rejected", "C3": "deferred"}
    rows = {n: {"verdict": v, "response": "So", "plan_change": "D1"} for n, v in verdicts.items()}
    rows["C1"] |= {"response": reason, "plan_change": change}
    sections = [{"name": "Goal", "markdown": section}]
    return {"responses": rows, "sections": sections, "decisions": [decision(**asked or {})]}


def ruling(**fields):
    lists = {"reasons": ["a", "b", "c"], "accepted_risks": ["d", "e"]}
    return {"option": "A", "decision": "Take it."} | lists | fields


@cache
def _design(turns):
    if not turns:
        return DebateStore.begun("design").text
    return design(turns - 1).say(["It is slow.", plan(), raised(), answered()][turns - 1]).text


def design(turns):
    return DebateStore(_design(turns))


def decide():
    seats = [Seat(f"For {option}", "manual", option=option) for option in "AB"]
    return DebateStore.begun("decide", seats, options=("A", "B"))


def panel(label="One", **more):
    return DebateStore.begun("debate", [Seat(label, "manual"), Seat("Two", "manual")], **more)


def approved(who="Mio", **picks):
    return design(4).add(people.approval(design(4).record, who, "script", picks))


def _subheadings_escaped(text):
    """A section that a model revises may have subheadings of its own."""
    return text.replace("###", "")


FIELDS = {
    "task": lambda t: DebateStore.begun("design", task=t),
    "title": lambda t: DebateStore.begun("design", title=t),
    "context": lambda t: DebateStore.begun("design", context={t: t}),
    "seat": lambda t: panel(one_line(t)).say("Yes."),
    "by": lambda t: design(0).add(people.direction(one_line(t), "Go."), by=t),
    "approver": lambda t: approved(one_line(t)),
    "direction": lambda t: design(0).add(people.direction("Mio", t)),
    "exploration": lambda t: design(0).say(f"So.\n\n{t}"),
    "plan title": lambda t: design(1).say(plan(title=t)),
    "goal": lambda t: design(1).say(plan(goal=t)),
    "status": lambda t: design(1).say(plan(current_status=t, evidence=t)),
    "risks": lambda t: design(1).say(plan(risks=[t], approaches=[t], resource_bounds=t)),
    "diagram": lambda t: design(1).say(plan(diagram=t)),
    "step": lambda t: design(1).say(plan(step={"action": t, "acceptance": t, "milestone": t})),
    "files": lambda t: design(1).say(plan(step={"files": [t, t]})),
    "problem": lambda t: design(2).say(raised(problem=t)),
    "challenge title": lambda t: design(2).say(raised(title=t)),
    "challenge": lambda t: design(2).say(raised(argument=t, evidence=t)),
    "response": lambda t: design(3).say(answered(reason=t, change=f"Step {t}")),
    "section": lambda t: design(3).say(answered(section=_subheadings_escaped(t))),
    "question": lambda t: design(3).say(answered(asked={"question": t})),
    "options": lambda t: design(3).say(answered(asked={"default": t, "alternatives": [f"{t}!"]})),
    "choice": lambda t: approved(D1=t),
    "review": lambda t: design(4).add(people.review(design(4).record, "Mio", t, [])),
    "rejection": lambda t: design(4).add(people.rejection(design(4).record, "Mio", t)),
    "approval": lambda t: design(4).add(people.approval(design(4).record, "Mio", "script", {}, t)),
    "position": lambda t: decide().say(f"So.\n\n{t}"),
    "ruling": lambda t: decide().say("A").say("B").say(ruling(reasons=[t, "b", t])),
    "argument": lambda t: panel(converge=True).say({"argument": f"So.\n\n{t}", "verdict": "yes"}),
    "verdict": lambda t: panel(converge=True, options=(one_line(t), "no")).say(
        f"So.\n\nVerdict: {escape.literal(t)}"
    ),
}


@cache
def harmless(field):
    return FIELDS[field]("word0x").shape()


@pytest.mark.parametrize("field", FIELDS)
@settings(max_examples=EXAMPLES)
@given(text=TEXT)
def test_any_text_in_a_field(field, text):
    debate = FIELDS[field](text)
    assert debate.shape() == harmless(field)
    assert set(words(debate.seen())) == set(words(text))


@settings(max_examples=EXAMPLES * 20)
@given(TEXT)
@example("[a](`) word1x &#x202e;\n````md\n")
def test_escaped_text_is_seen_whole_and_ends_where_it_ends(text):
    table = "| a | b |\n|-|-|\n| {} | c |"
    for markdown in (
        escape.prose(text),
        escape.prose(escape.prose(text, outline=True)),
        f"- {escape.item(text)}",
        f"A {escape.literal(text)}",
        table.format(escape.cell(text).replace("|", "\\|")),
    ):
        page = Rendered(f"{markdown}\n\n# End")
        assert (page.frame, words(page.text)) == ((["h1"], []), words(text))
        assert "\u202e" not in page.text


@settings(max_examples=EXAMPLES * 5)
@given(NOISE)
def test_code_stays_code(noise):
    code = tidy(f"a {noise} b")
    text = f"See <b> {escape.code(code)}:\n\n{escape.fence(code)}"
    assert Rendered(design(0).say(text).text).code == [one_line(code), f"{code}\n"]


@pytest.mark.parametrize("field", ["status", "challenge", "response", "options", "choice"])
def test_code_stays_code_in_any_field(field):
    debate = FIELDS[field]("```\nx<y> | get(default)\n```")
    page = Rendered(f"{debate.text}\n{current_plan(debate.record)}")
    assert "x<y> | get(default)" in [code.strip() for code in page.code]


@settings(max_examples=EXAMPLES * 6)
@given(TEXT, st.integers(0, 400), st.sampled_from([1, 2, 3]))
def test_a_turn_by_hand_is_sound_or_is_refused(text, place, turns):
    """In markdown a heading or a row is meant as one, so the turn itself may differ."""
    revised = turn("plan-revised").partition("\n\n")[2]
    reply = [turn("plan"), turn("challenges"), f"{turn('responses')}\n{revised}"][turns - 1]
    debate = design(turns)
    record, reply = debate.record, reply[:place] + text + reply[place:]
    reading = accept(debate.text, record, protocols.waiting(record)[0], reply, MARKER, SHOP)
    assert "read back" not in str(reading.findings)
    if reading.turn:
        shape = debate.add(reading.turn).shape()
        assert (shape["errors"], len(shape["turns"])) == ([], turns + 1)
        assert shape["plan's page"][1] == ["<!--"] * 3


def test_a_heading_by_hand_may_have_any_kind_of_space():
    debate = design(2).say(turn("challenges").replace("### The", "###\xa0The"))
    assert len(debate.record.threads()) == 3


def test_prose_stays_as_typed():
    text = "A *real* `a < b` list:\n\n- x_y & z, 2 < 3, <https://a.b>\n- [link](a.md)\n\n> Quoted"
    assert escape.prose(text) == text


def test_a_pipe_in_code_does_not_cost_a_table_its_last_cell():
    assert Rendered(escape.prose("| a | b |\n|-|-|\n| `x | y` | z |")).code == ["x | y"]


@given(TEXT | st.text().filter(one_line))
@settings(max_examples=EXAMPLES)
def test_settings_and_context_names_read_back(text):
    line = one_line(text)
    debate = DebateStore.begun(
        "debate", [Seat(line, line)], context={line: "a"}, options=(line, "NO")
    )
    assert debate.record.settings.seats == (Seat(line, line),)
    assert "<" not in debate.text.partition("\n---\n")[0]
    assert context_names(debate.record.task) == [line]


LINES = st.lists(st.sampled_from(["", "a", "-", "+", "--- a", "@@ -1 +1 @@", " a", "\\"]) | NOISE)


@given(LINES, LINES, st.integers(0, 3))
def test_a_diff_rebuilds_the_plan_even_without_trailing_spaces(before, after, context):
    old, new = tidy("\n".join(before)), tidy("\n".join(before[:2] + after + before[4:]))
    hunks = diff(old, new, context)
    assert (hunks is None) == (old == new)
    assert not hunks or patch(old, tidy(hunks)) == patch(old, hunks) == (new, True)
