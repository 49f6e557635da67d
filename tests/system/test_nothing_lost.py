"""What a person wrote is kept, or they are told that it is not."""

import os
import subprocess

import pytest

from fixtures.reviewing import PLAN, RECORD, TABLE
from project import reused, turn

REJECTED = "| C2 | rejected | It is rare. | none |\n| C3 | rejected | It is cheap. | none |\n"
ACCEPTED = f"{TABLE}| C1 | accepted | True. | Risks says so |\n{REJECTED}"
DEFERRED = f"{TABLE}| C1 | deferred | A product choice. | Moved to D1 |\n{REJECTED}"
QUESTION = (
    "## Decisions needed\n\nAsk finance.\n\n1. May we store card numbers?\n   - No\n   - Yes\n"
)


@pytest.fixture
@reused
def challenged(shop):
    """The planner is to answer, and the plan has one risk and one open question."""
    shop.design(turns=1)
    plan = turn("plan").split("## Risks")[0].split("## Decisions needed")[0]
    shop.submit("cache", f"{plan}\n## Risks\n\n- A price may be old.\n\n{QUESTION}")
    shop.submit("cache", turn("challenges"))
    return shop


def questions(shop):
    return {each["id"]: each["question"] for each in shop.status("cache")["decisions"]}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("- A price may be old.", "- A price may be old.\n- Finance objects."),
        ("- A price may be old.", "None."),
        ("## Goal", "## Risks\n\nTwice.\n\n## Goal"),
        ("- Yes\n", "- Yes\n\n## Debate revisions\n\n- Mine.\n"),
    ],
)
def test_a_reply_that_would_undo_an_edit_of_the_plan_is_refused(challenged, old, new):
    challenged.edit(PLAN, old, new)
    edited = challenged.read(PLAN)
    reply = f"{ACCEPTED}\n## Risks\n\n- A price may be old.\n- Memory grows."
    assert "would lose it" in challenged.submit("cache", reply, code=1).err
    assert challenged.read(PLAN) == edited


def test_edits_that_a_reply_repeats_or_leaves_alone_are_kept(challenged):
    challenged.edit(PLAN, "may be old.", "may be old.\n- Finance objects.")
    challenged.edit(PLAN, "# Plan:", "# Plan: Quickly")
    challenged.edit(PLAN, "## Goal\n", "## Goal\n\nSave money.\n")
    sections = (
        "## Revised plan\n\n### Risks\n\n- A price may be old.\n- Finance objects.\n- Memory."
    )
    challenged.submit("cache", f"## Round 1 — Mugi responses\n\n{ACCEPTED}\n{sections}")
    plan = challenged.git("show", f"HEAD:{PLAN}")
    assert all(each in plan for each in ("Finance", "Quickly", "Save money", "- Memory."))
    assert "Round 1" not in plan and "Revised plan" not in plan


def test_a_deferral_adds_to_the_open_questions(challenged):
    new = "## Decisions needed\n\n1. D1 (C1): Cap the cache?\n   - Yes [**default**]\n   - No"
    challenged.submit("cache", f"{DEFERRED}\n{new}")
    assert questions(challenged) == {"D1": "May we store card numbers?", "D2": "Cap the cache?"}
    assert "Ask finance." in challenged.read(PLAN)


@pytest.mark.parametrize(("why", "left"), [("", ["D1"]), ("D1 is moot: no card is seen.", [])])
def test_a_question_is_dropped_only_by_name(challenged, why, left):
    sections = "## Risks\n\n- Memory grows.\n\n## Decisions needed\n\nNone."
    done = challenged.submit("cache", f"{why}\n\n{ACCEPTED}\n{sections}")
    assert list(questions(challenged)) == left
    assert ("D1 stays in the plan" in done.err) == bool(left)


@pytest.mark.parametrize(("said", "left"), [("Use Redis.", ["D1"]), ("Never store a card.", [])])
def test_a_direction_settles_only_the_question_that_it_is_about(challenged, said, left):
    challenged.submit("cache", f"{ACCEPTED}\n## Risks\n\n- Memory grows.")
    challenged.kon("steer", "cache", said)
    challenged.submit("cache", "## Risks\n\n- None now.\n\n## Decisions needed\n\nNone.")
    assert list(questions(challenged)) == left


def test_a_table_keeps_what_its_four_columns_cannot_hold(challenged):
    challenged.submit(
        "cache",
        "| ID | Owner | Verdict | Response |\n|-|-|-|-|\n"
        "| C1 | Bob | rejected | It is small. |\n| C2 (outage), C3 | | rejected | It is rare. |\n"
        "Agreed with finance.",
    )
    record = challenged.read(RECORD)
    assert "- C1 — Owner: Bob\n- C2 (outage), C3\n- Agreed with finance.\n" in record


def test_each_redaction_is_named_once_and_not_repeated(debated, monkeypatch):
    monkeypatch.setenv("DEPLOY_KEY", "a1B2c3D4" * 2)
    text = f"Use password: Xk29fj3kd8 and {'a1B2c3D4' * 2} and ghp_{'x9' * 15}."
    said = debated.kon("steer", "cache", text).err
    for what in ("the value after `password:`", "the value of $DEPLOY_KEY", "starts with `ghp_`"):
        assert said.count(what) == 1
    assert "Xk29" not in said + debated.read(RECORD)
    assert "password=" in debated.kon("design", "password=Xk29fj3kd8", "--model", "manual").err


def test_an_argument_that_is_not_utf8_is_refused(debated):
    before = debated.read(RECORD)
    latin = os.fsdecode(b"Caf\xe9")
    for args in ([latin], ["Why?", "--by", latin], ["Why?", f"--by={latin}"]):
        assert "not UTF-8" in debated.kon("challenge", "cache", *args, code=2).err
    assert debated.read(RECORD) == before
    debated.write(f"{latin}.py", "x = 1\n")
    assert "not UTF-8" not in debated.kon("why", f"{latin}.py:1", code=None).err


def test_odd_input_gets_a_sentence_and_no_traceback(debated):
    huge = "9" * 5000
    assert "home folder" in debated.kon("export", "site", "~nosuchuser/x", code=2).err
    assert "from 1 to" in debated.kon("approve", "cache", "--choose", f"D1={huge}", code=2).err
    for args in (["diff", "cache", huge], ["show", huge], ["show", "cache", f"C{huge}"]):
        debated.kon(*args, code=2)
    for args in (["why", f"src/prices.py:{huge}"], ["search", f"ADR-{huge}"]):
        assert debated.kon(*args, code=None).code in (0, 1, 2)
    closed = "kon show cache >&- && kon status cache --json >&- && kon list >&- 2>&-"
    assert subprocess.run(["bash", "-c", closed], cwd=debated.root).returncode == 0
