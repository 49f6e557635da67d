"""Panels on a scripted server. A seat's model name says what it will answer."""

import json

import pytest

from kon.protocols.seats import normal
from scripted.server import Say, ScriptedServer, Status

RECORD = ".kon/debate-q.md"


@pytest.fixture
def panel(shop, monkeypatch):
    """Run a debate whose seats follow scripts: a verdict, `crash`, `empty` or `slow` per round."""

    def answer(body):
        prompt = json.dumps(body["messages"][-1])
        if "You are now the judge" in json.dumps(body):
            return "They mostly agreed."
        number = int(prompt.partition("This is round ")[2][0])
        script = body["model"].removeprefix("m-").split("/")
        word = script[min(number, len(script)) - 1]
        name = prompt.rpartition("You are Seat ")[2][0]
        text = f"Argument {name}{number}.\n\nVerdict: {word}"
        special = {
            "crash": Status(401, "key revoked"),
            "empty": Say(""),
            "slow": Say(text, delay=4),
        }
        return special.get(word, Say(text, delay=0.3 * ("wait" in script)))

    with ScriptedServer(answer) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)

        def run(*scripts, flags=("--converge",), code=0):
            seats = [f"--seat=anthropic:m-{script}" for script in scripts]
            done = shop.kon("debate", "Cache?", "--id", "q", *seats, *flags, code=code)
            return shop.status("q") if code == 0 else done

        run.server = server
        yield run


@pytest.mark.parametrize(
    ("scripts", "rounds", "outcome", "played"),
    [
        (["yes", "Yes.", "**YES**"], 4, "converged", 1),
        (["no/yes", "yes"], 4, "converged", 2),
        (["yes", "no"], 4, "stalled", 3),
        (["yes", "yes", "no"], 4, "stalled", 3),
        (["yes", "no"], 2, "unresolved", 2),
        (["C++", "C#"], 1, "unresolved", 1),
        (["yes", "yes", "no/crash"], 2, "unresolved", 2),
        (["yes", "yes", "crash,stance=against"], 2, "unresolved", 2),
        (["yes", "no/crash"], 4, "quorum_lost", 2),
        (["yes", "crash"], 4, "quorum_lost", 1),
    ],
)
def test_outcomes(shop, panel, scripts, rounds, outcome, played):
    status = panel(*scripts, flags=("--converge", "--rounds", rounds))
    assert (status["status"], status["outcome"]) == ("proposed", outcome)
    assert shop.read(RECORD).count(" — Seat A\n") - ("quorum" not in outcome) == played
    assert shop.errors() == []


@pytest.mark.parametrize(
    "spelling", ["yes", "Yes.", '"yes"', "**Yes**.", "*yes.*", "`YES`", "“yes”"]
)
def test_verdicts_are_compared_without_case_quotes_emphasis_or_stop(spelling):
    assert normal(spelling) == "yes"


def test_an_absence_gives_its_cause_and_an_empty_reply_is_no_turn(shop, panel):
    status = panel("yes", "yes", "crash", "empty")
    assert "key revoked" in status["absent"]["Seat C"]
    assert "empty" in status["absent"]["Seat D"]
    assert "Round 1 — Seat D" not in shop.read(RECORD)


@pytest.mark.parametrize("scripts", [["yes", "crash"], ["yes", "yes", "crash,parity"]])
def test_yolo_accepts_no_panel_that_was_not_heard_out(panel, scripts):
    assert panel(*scripts, flags=("--yolo",))["status"] == "proposed"


def test_convergence_says_how_many_were_heard(shop, panel):
    assert panel("yes", "yes", "crash")["outcome"] == "converged"
    assert "The 2 of 3 seats that were heard agree on `yes`" in shop.read(RECORD)


def test_a_panel_that_never_replies_leaves_the_repository_alone(shop, panel):
    assert "Seat B" in panel("crash", "crash", code=3).err
    assert not (shop.root / ".kon").exists()


def test_a_judge_who_dropped_out_is_replaced(shop, panel):
    panel("no/crash", "yes", "yes")
    assert "## Synthesis — Seat B" in shop.read(RECORD)


def test_weight_decides_the_lead(panel):
    status = panel("yes", "yes", "no,weight=3", flags=("--converge", "--rounds", "4"))
    assert (status["outcome"], status["verdict"]) == ("stalled", "no")


def test_a_counterweight_against_the_lead_leaves_no_default(panel):
    status = panel("yes", "yes", "no,parity", flags=("--converge", "--yolo"))
    assert status["status"] == "proposed"
    assert [(d["options"], d["default"]) for d in status["decisions"]] == [(["yes", "no"], None)]


def test_the_synthesis_cannot_drop_the_minority(shop, panel):
    panel("yes", "yes", "no")
    assert "Name the minority view" in panel.server.requests[-1].text
    assert "Seat C held `no`" in shop.read(RECORD).partition("## Synthesis")[2]


def test_a_wave_overlaps_in_time_is_blind_and_is_one_commit(shop, panel):
    panel("a/a/wait", "b/b/wait", "c/c/wait", flags=("--no-synthesis",))
    requests = panel.server.requests
    for number, wave in enumerate((requests[:3], requests[3:]), 1):
        assert max(each.start for each in wave) < min(each.end for each in wave)
        assert not any(f"Argument {s}{number}" in each.text for each in wave for s in "ABC")
    assert all(f"Argument {s}1" in each.text for each in requests[3:] for s in "ABC")
    assert [m["role"] for m in requests[-1].body["messages"]] == ["user", "assistant", "user"]
    assert shop.subjects()[1] == "docs(kon): round 1, Seat A, Seat B, Seat C"


def test_stance_role_effort_and_model_reach_only_their_own_seat(panel):
    panel("own,stance=against,role=operator,effort=low", "other", "crash", flags=())
    for request in panel.server.requests:
        own = request.body["model"] == "m-own"
        assert ("Your stance is against" in request.text) == own
        assert ("on call" in request.text) == own
        assert (request.body.get("output_config", {}).get("effort") == "low") == own
        assert "m-" not in json.dumps(request.body["messages"])


def test_carry_forward_sends_the_whole_transcript(panel):
    panel("a", "b", flags=("--carry-forward", "--rounds", "3", "--no-synthesis"))
    last = json.dumps(panel.server.requests[-1].body["messages"][-1])
    assert all(f"Argument {turn}" in last for turn in ("A1", "B1", "A2", "B2"))


def test_harvest_keeps_what_came_and_closes(panel):
    status = panel("a", "b", "slow", flags=("--time-budget", "2"))
    assert (status["outcome"], status["absent"]) == ("budget", {"Seat C": "budget"})


def test_resume_leaves_the_debate_open_and_pays_once(shop, panel):
    flags = ("--time-budget", "2", "--on-budget", "resume", "--rounds", "1", "--no-synthesis")
    status = panel("a", "slow", flags=flags)
    assert (status["status"], status["outcome"], status["absent"]) == ("open", None, {})
    shop.kon("resume", "q", "--on-budget", "continue")
    assert shop.status("q")["outcome"] == "unresolved"
    assert [each.body["model"] for each in panel.server.requests].count("m-a") == 1


def test_a_model_and_a_person_share_a_wave(shop, panel):
    status = panel("yes", flags=("--seat", "manual,label=Me", "--converge"))
    assert status["waiting_for"] == ["Me"]
    assert "Argument A1" not in shop.kon("next", "q").out
    shop.submit("q", "Fine.\n\nVerdict: yes and no", code=1)
    shop.submit("q", "Fine.\n\n**Verdict: Yes.**")
    assert shop.status("q")["outcome"] == "converged"


def test_a_saved_panel(shop, panel):
    shop.write(".kon/config.yaml", "panels:\n  duo: [anthropic:m-yes, anthropic:m-yes]\n")
    assert panel(flags=("--panel", "duo", "--converge"))["outcome"] == "converged"


@pytest.mark.parametrize(
    ("scripts", "flags"),
    [
        (["a"], []),
        (list("abcdefghi"), []),
        (["a", "b"], ["--rounds", "5"]),
        (["a", "b"], ["--rounds", "0"]),
        (["a,label=X", "b,label=x"], []),
        (["a,weight=0", "b"], []),
        (["a,stance=maybe", "b"], []),
        (["a,wieght=2", "b"], []),
        (["a,role=jester", "b"], []),
        (["a", "b"], ["--independent-judge", "--judge", "anthropic:m-a"]),
        (["a", "b"], ["--independent-judge", "--judge", "Seat B"]),
        (["a", "b"], ["--independent-judge", "--model", "anthropic:m-b"]),
        (["a", "b"], ["--judge", "opus", "--no-synthesis"]),
        (["a", "b"], ["--panel", "duo"]),
        (["a", "b"], ["--time-budget", "-1"]),
    ],
)
def test_a_wrong_roster_is_refused_before_any_call(shop, panel, scripts, flags):
    panel(*scripts, flags=flags, code=2)
    assert (panel.server.requests, (shop.root / ".kon").exists()) == ([], False)


def test_a_dry_run_shows_calls_files_and_cost_and_does_nothing(shop):
    seats = ("--seat", "opus", "--seat", "haiku")
    done = shop.kon("debate", "Cache prices?", *seats, "--dry-run", "--json")
    assert [call["turn"] for call in done.json["calls"]] == [
        *("round 1", "round 1", "round 2", "round 2", "synthesis")
    ]
    assert "src/prices.py" in done.json["files"]
    assert "light model" in done.err
    assert not (shop.root / ".kon").exists()


@pytest.mark.parametrize(("stated", "limit"), [(50, 4), (3, 3)])
def test_a_repository_can_only_lower_the_limit_on_rounds(shop, stated, limit):
    shop.write(".kon/config.yaml", f"max_debate_rounds: {stated}")
    seats = ("--seat", "manual", "--seat", "manual")
    assert f"1 to {limit}" in shop.kon("debate", "Why?", *seats, "--rounds", 5, code=2).err


def test_with_no_synthesis_the_handoff_has_the_last_positions(shop):
    seats = ("--seat", "manual,label=Ann", "--seat", "manual,label=Bo")
    shop.kon("debate", "Why?", "--id", "why", *seats, "--rounds", 1, "--no-synthesis", "--yolo")
    shop.submit("why", "Keep it.", "--seat", "Ann")
    shop.submit("why", "Drop it.")
    assert "Keep it.\n\n## Round 1 — Bo\n\nDrop it." in shop.kon("handoff").out


def test_a_judge_is_named_by_its_label_in_any_case(shop):
    seats = ("--seat", "manual,label=Ann", "--seat", "manual,label=Bo")
    calls = shop.kon("debate", "Why?", *seats, "--judge", "bo", "--dry-run", "--json").json["calls"]
    assert calls[-1]["seat"] == "Bo"
