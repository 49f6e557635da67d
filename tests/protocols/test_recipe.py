"""The recipes of docs/architecture.md, followed on a copy of the package."""

import json

import pytest

ROW = """
    "memo": ProtocolFormat("memo", "Memo", "Exploration — Author"),"""

MODULE = """
from kon.protocols.base import Conclusion, Protocol, answers, solo
from kon.protocols.seats import seat_named
from kon.record.model import Settings, Turn


class MemoProtocol(Protocol):
    def settings(self, motion, seating):
        return Settings("", motion.protocol, seats=(seating.named("Author"),))

    def step(self, record):
        author = seat_named(record, "Author")
        if not record.of(KIND):
            return solo(record, KIND, KIND, author)
        if not record.has_result:
            return Turn("outcome", "written", text="The memo is written.")
        return answers(record, author)

    def conclusion(self, record):
        return Conclusion(" ".join(turn.text for turn in record.of(KIND)))


PROTOCOL = MemoProtocol()
"""

COMMAND = '''

@command()
@_question
@start_flags
def memo(**given):
    """Have one seat write a memo."""
    start_command("memo", **given)
'''

KIND_ROW = """
    "opinion": TurnKind("Opinion — {name}", "seat", is_result=True),"""

FORM = """
from kon.forms.base import Exploration


class Opinion(Exploration):
    progress = "is thinking"
"""

TEMPLATE = """\
{% extends "turn.j2" %}
{% block brief %}Give your opinion, {{ name }}.{% endblock %}
"""

RESPONSES = """\
| ID | Verdict | Reason | Change |
| --- | --- | --- | --- |
| C1 | accepted | Prices do change. | Entries expire after a minute. |
"""


def insert_after(path, anchor, text):
    source = path.read_text()
    assert source.count(anchor) == 1
    path.write_text(source.replace(anchor, anchor + text))


def add_protocol(package, kind):
    insert_after(package / "record/format.py", "dict[str, ProtocolFormat] = {", ROW)
    (package / "protocols/memo.py").write_text(f"KIND = {kind!r}\n{MODULE}")
    commands = package / "cli/debate.py"
    commands.write_text(commands.read_text() + COMMAND)


def add_turn_kind(package):
    insert_after(package / "record/format.py", "dict[Kind, TurnKind] = {", KIND_ROW)
    (package / "forms/opinion.py").write_text(FORM)
    forms = package / "forms/__init__.py"
    insert_after(forms, "from kon.forms.base import Form\n", "from kon.forms import opinion\n")
    insert_after(forms, "base.Exploration,", ' "opinion": opinion.Opinion,')
    (package / "templates/opinion.j2").write_text(TEMPLATE)


@pytest.fixture
def run(changed_kon):
    """Run the copy's command in the shop, and return what it prints."""
    return lambda *args, **options: changed_kon(*args, **options).out


def test_a_new_protocol_is_started_listed_filtered_challenged_and_checked(shop, package, run):
    shop.design(turns=1)
    add_protocol(package, "exploration")
    start = ("memo", "Should prices be cached?", "--model", "manual", "--id", "prices")
    [call] = json.loads(run(*start, "--dry-run", "--json"))["calls"]
    assert call["seat"] == "Author"
    run(*start)
    run("submit", "prices", "-", stdin="Cache them in memory.")
    assert "# Memo: Should prices be cached?" in shop.read(".kon/memo-prices.md")

    assert {row["id"] for row in json.loads(run("list", "--json"))} == {"cache", "prices"}
    [row] = json.loads(run("list", "--kind", "memo", "--json"))
    assert (row["id"], row["kind"], row["status"]) == ("prices", "memo", "proposed")

    run("challenge", "prices", "Prices go stale.")
    assert json.loads(run("status", "prices", "--json"))["waiting_for"] == ["Author"]
    run("submit", "prices", "-", stdin=RESPONSES)
    run("approve", "prices")
    assert "Entries expire after a minute." in run("handoff", "prices")
    run("check", "prices")

    shop.edit(".kon/memo-prices.md", RESPONSES.splitlines()[-1], "")
    assert "unanswered-challenge" in run("check", "prices", code=1)


def test_a_new_turn_kind_is_asked_for_written_and_read_back(shop, package, run):
    add_protocol(package, "opinion")
    add_turn_kind(package)
    run("memo", "Should prices be cached?", "--model", "manual", "--id", "prices")
    assert "Give your opinion, Author." in run("next", "prices")
    run("submit", "prices", "-", stdin="Cache them in memory.")
    assert "\n## Opinion — Author\n" in shop.read(".kon/memo-prices.md")
    run("approve", "prices")
    assert "## Opinion — Author\n\nCache them in memory." in run("handoff", "prices")
    run("check")
