"""The facts that `DebateView` reads from a record."""

from dataclasses import replace

from kon.record.model import Turn
from kon.record.reader import parse
from kon.reports.debate import DebateView, result_report, status_report
from kon.reports.model import build_report
from project import SAMPLES


def sample(name, *later_turns):
    record, _ = parse((SAMPLES / "format-1" / name).read_text(), f".kon/{name}")
    return replace(record, turns=(*record.turns, *later_turns))


def call(**marker):
    return Turn("argument", "Optimist", 1, {"reasks": 0, **marker})


def test_a_split_is_over_once_the_architects_rule_again_and_agree():
    record = sample("decide-where.md")
    assert DebateView(record).report()["outcome"] == "split"
    ruling = record.of("ruling")[0]
    again = [Turn("direction", "Ann"), ruling, replace(ruling, name="Second Architect")]
    view = DebateView(sample("decide-where.md", *again))
    assert (view.status, view.outcome) == ("proposed", None)


def test_a_superseded_debate_keeps_its_approval():
    view = DebateView(sample("design-debate-cache.md"), superseded=True)
    assert (view.status, view.own_status, view.approval_stands) == ("superseded", "accepted", True)
    assert result_report(view)["decided"]["by"] == "sample"


def test_a_reopened_debate_has_an_approval_that_does_not_stand():
    view = DebateView(sample("design-debate-cache.md", Turn("direction", "Ann", text="No TTL.")))
    assert (view.status, view.approval.verdict, view.approval_stands) == ("open", "accepted", False)
    assert result_report(view)["decided"] is None
    assert result_report(view)["directions"][-1] == "No TTL."


def test_the_last_error_is_dropped_once_the_debate_is_past_it():
    def error(view, uncommitted):
        state = {"has_plan_file": False, "running": False, "error": "Timed out."}
        return status_report(view, build_report([]), uncommitted=uncommitted, **state)["error"]

    accepted = sample("decide-where.md")
    assert error(DebateView(accepted), uncommitted=False) is None
    assert error(DebateView(accepted), uncommitted=True) == "Timed out."
    reopened = sample("decide-where.md", Turn("direction", "Ann"))
    assert error(DebateView(reopened, superseded=True), uncommitted=False) == "Timed out."


def test_usage_is_unknown_if_any_call_did_not_report_it():
    known = call(reasks=1, usd=0.25, out=5, **{"in": 10})
    assert DebateView(sample("decide-where.md", known, known)).usage == {
        "calls": 4,
        "tokens": {"in": 20, "out": 10, "cached": 0},
        "cost": 0.5,
    }
    usage = DebateView(sample("decide-where.md", known, call())).usage
    assert usage == {"calls": 3, "tokens": None, "cost": None}


def test_every_report_tells_a_challenge_alike(branch):
    branch.kon("approve", "cache")
    [why] = branch.kon("why", "src/prices.py", "--json").json
    [debate] = branch.kon("summary", "--base", "main", "--json").json["debates"]
    [cause] = branch.kon("diff", "cache", "1", "2", "--json").json["causes"]
    shown = {each["id"]: each for each in branch.kon("show", "cache", "--json").json["challenges"]}
    told = [*why["objections"], *cause["challenges"], *debate["challenges"]]
    assert [each["id"] for each in told] == ["C2", "C1", "C3", "C2", "C3", "C1"]
    for each in told:
        assert each.items() <= shown[each["id"]].items()
    assert "body" not in why["objections"][0]  # the index stays small
