"""Agents as seats, through the command. `bare` ones skip the SDK's second of start-up."""

from pathlib import Path

from project import turn

RESPONSES = turn("responses") + "\n" + turn("plan-revised").split("\n\n", 1)[1]
BOUNDS = "\nResource bounds: memory (C1), connections (C3); the other seven do not apply.\n"
CHALLENGES = turn("challenges") + BOUNDS
TASK = "Cache price lookups"
SHOP = ["src/checkout.py", "src/prices.py"]
PANEL = ("debate", TASK, "--seat", "a", "--seat", "b", "--id", "p", "--json")


def texts(agent):
    return [event["text"] for event in agent.events("prompt")]


def views(hire, **script):
    return (hire(n, replies=[f"View {n.upper()}{{turn}}."], bare=True, **script) for n in "ab")


def test_design_keeps_one_conversation_a_seat_in_a_clean_export(shop, hire):
    shop.write(".env", "TOKEN=1")
    shop.write("hr/pay.csv", "1")
    shop.write(".kon/config.yaml", "exclude: [hr/]")
    shop.commit()
    shop.write("untracked.txt", "1")
    wishes = [{"kind": "edit", "path": SHOP[0]}, {"kind": "execute"}]
    wishes += [{"kind": "read", "path": path} for path in (SHOP[0], str(shop.root / ".env"))]
    azusa = hire("azusa", replies=[turn("exploration"), CHALLENGES], permissions=wishes)
    mugi = hire("mugi", replies=[turn("plan"), RESPONSES], models=["small", "large"])
    seats = ("--challenger", "azusa", "--planner", "mugi:large")
    facts = shop.kon("design", TASK, *seats, "--json").json
    assert (facts["status"], facts["calls"], shop.errors()) == ("proposed", 4, [])
    assert [event["value"] for event in mugi.events("option")] == ["large"]
    outcomes = [event["outcome"] for event in azusa.events("permission")]
    assert outcomes == ["reject_once", "reject_once", "allow_once", "reject_once"]
    assert "Let me have a look" not in shop.read(facts["path"])
    for agent in (azusa, mugi):
        first, second = agent.events("prompt")
        assert len(agent.events("start")) == 1
        assert first["files"] == second["files"] == SHOP
        assert not Path(first["cwd"]).exists()
        assert "# The task" in first["text"] and "# The task" not in second["text"]
        assert "how often prices change" not in second["text"]
    assert "Expire an entry after 60 seconds" in texts(azusa)[1]
    assert "The cache has no size limit" in texts(mugi)[1]


def test_decide_has_blind_advocates_and_a_cold_judge(shop, hire):
    paper = "PAPER: this one is best. A concrete example is checkout; the cost of migrating is low."
    advocate = hire("adv", replies=[paper], bare=True)
    judge = hire("judge", replies=[turn("ruling")], bare=True)
    options = ("--option", "In-process cache", "--option", "Redis")
    facts = shop.kon("decide", TASK, *options, "--model", "adv", "--judge", "judge", "--json").json
    assert (facts["status"], shop.errors()) == ("proposed", [])
    prompts = advocate.events("prompt")
    assert len({event["pid"] for event in prompts}) == len({event["cwd"] for event in prompts}) == 2
    assert all(event["files"] == SHOP for event in prompts + judge.events("prompt"))
    assert texts(judge)[0].count("PAPER") == 2


def test_triad_numbers_the_findings_of_both_analysts(shop, hire):
    finding = turn("challenges").split("\n\n###")[0]
    analyst = hire("analyst", replies=[finding], bare=True)
    rows = "".join(f"| F{n} | accepted | True enough. | Step 1 caps it |\n" for n in (1, 2))
    table = f"| ID | Verdict | Response | Plan change |\n|-|-|-|-|\n{rows}"
    judge = hire("judge", replies=[f"{table}\n{turn('plan')}"], bare=True)
    facts = shop.kon("triad", TASK, "--model", "analyst", "--judge", "judge", "--json").json
    assert (facts["status"], facts["challenges"], shop.errors()) == (
        "proposed",
        {"accepted": 2},
        [],
    )
    assert not [text for text in texts(analyst) if "no size limit" in text]
    assert "F2" in texts(judge)[0]


def test_a_panel_seat_is_sent_only_what_is_new(shop, hire):
    a, b = views(hire)
    assert shop.kon(*PANEL, "--rounds", "3").json["status"] == "proposed"
    first, second, third, synthesis = texts(a)
    assert "View" not in first
    assert "View B1" in second and "View B2" not in second and "View A1" not in second
    assert "View B2" in third and "View B1" not in third and "# The task" not in third
    assert "View B3" in synthesis and "View B1" not in synthesis
    assert all(event["files"] == SHOP for event in a.events("prompt") + b.events("prompt"))
    assert len(a.events("start")) == len(b.events("start")) == 1


def test_carry_forward_sends_everything_each_round(shop, hire):
    a, _ = views(hire)
    shop.kon(*PANEL, "--rounds", "3", "--carry-forward", "--no-synthesis")
    for said in ("# The task", "View A1", "View B1", "View A2", "View B2"):
        assert texts(a)[2].count(said) == 1
    assert len(a.events("start")) == 1


def test_a_small_context_is_not_filled_with_repeats(shop, hire, home):
    a, _ = views(hire)
    config = home / ".config/kon/config.yaml"
    config.write_text(config.read_text()[:-1] + ', "contexts": {"a": 4000}}')
    shop.kon(*PANEL, "--no-synthesis")
    _, second = texts(a)
    assert "# The task" not in second and "View B1" in second


def test_after_a_crash_a_resume_sends_the_whole_conversation(shop, hire):
    hire("azusa", replies=[turn("exploration")], crash_at=2, stderr="out of cheese", bare=True)
    hire("mugi", replies=[turn("plan")], bare=True)
    error = shop.kon("design", TASK, "--challenger", "azusa", "--planner", "mugi", code=3).err
    for said in ("Azusa (azusa) failed", "exited with code 1", "out of cheese", "kon resume"):
        assert said in error
    azusa = hire("azusa", replies=[CHALLENGES], bare=True)
    mugi = hire("mugi", replies=[RESPONSES], bare=True)
    assert shop.kon("resume", "--json").json["status"] == "proposed"
    for text in (texts(azusa)[-1], texts(mugi)[-1]):
        for said in ("You hold one seat", "# The task", "how often prices change", "Expire an"):
            assert said in text


def test_a_refused_reply_is_asked_again_in_the_same_conversation(shop, hire):
    false = "Checkout is slow (`src/checkout.py:999`)."
    azusa = hire("azusa", replies=[false, turn("exploration")], bare=True)
    shop.kon("design", TASK, "--challenger", "azusa", "--planner", "manual")
    _, again = texts(azusa)
    assert "999" in again and "# The task" not in again


def test_a_crash_of_the_dissenting_agent_is_not_convergence(shop, hire):
    hire("a", replies=["For it.\n\nVerdict: yes"], bare=True)
    hire("b", replies=["Against it.\n\nVerdict: no"], crash_at=2, stderr="out of cheese", bare=True)
    facts = shop.kon(*PANEL, "--seat", "a", "--converge").json
    assert facts["outcome"] == "unresolved"
    assert list(facts["absent"]) == ["Seat B"] and "out of cheese" in facts["absent"]["Seat B"]


def test_one_surviving_agent_is_no_consensus(shop, hire):
    hire("a", replies=["For it.\n\nVerdict: yes"], bare=True)
    hire("b", crash_at=0, stderr="out of cheese", bare=True)
    facts = shop.kon(*PANEL, "--converge", "--yolo").json
    assert (facts["outcome"], facts["status"]) == ("quorum_lost", "proposed")
