import pytest

from project import reused, turn

DECIDE = ("decide", "Where do prices go?", "--model", "manual", "--id", "where")
OPTIONS = ("--option", "In-process cache", "--option", "Redis")
RECORD = ".kon/decide-where.md"


@reused
def argue(shop, *flags):
    shop.kon(*DECIDE, *OPTIONS, *flags)
    shop.submit("where", "A dictionary needs no service.", "--seat", "Advocate")
    shop.submit("where", "One store serves every process.", "--seat", "Counter-Advocate")


def test_advocates_are_blind_and_their_prompts_differ_only_in_the_option(shop):
    shop.kon(*DECIDE, *OPTIONS)
    assert shop.status("where")["waiting_for"] == ["Advocate", "Counter-Advocate"]
    assert "--seat" in shop.submit("where", "Whose?", code=2).err
    first = shop.kon("next", "where", "--seat", "advocate").out
    shop.submit("where", "A dictionary needs no service.", "--seat", "Advocate")
    second = shop.kon("next", "where").out
    assert second == first.replace("option: In-process cache", "option: Redis")


def test_an_overlong_paper_is_refused(shop):
    shop.kon(*DECIDE, *OPTIONS, "--words", "10")
    assert "11 words" in shop.submit("where", "word " * 11, "--seat", "Advocate", code=1).err
    shop.submit("where", "word " * 10, "--seat", "Advocate")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Option: In-process cache", "Option: Both"),
        ("checkout process.", "checkout process. Then see."),
        ("3. It can be removed in one commit.\n", ""),
        ("empty cache.", "empty cache.\n3. A third."),
    ],
)
def test_a_ruling_has_one_option_one_sentence_three_reasons_and_two_risks(shop, old, new):
    argue(shop)
    shop.submit("where", turn("ruling").replace(old, new), code=1)
    shop.submit("where", turn("ruling"))
    shop.kon("approve", "where")
    assert "Decision: Cache prices inside the checkout process." in shop.kon("handoff").out
    assert shop.errors() == []


def test_architects_who_disagree_leave_it_to_the_person(shop):
    argue(shop, "--both-orders", "--yolo")
    shop.submit("where", turn("ruling"), "--seat", "Architect")
    second = shop.kon("next", "where").out
    assert "It needs no new service" not in second
    shop.submit("where", turn("ruling").replace("In-process cache", "redis"))
    assert "disagreed" in shop.read(RECORD)
    assert shop.status("where")["status"] == "proposed"
    shop.kon("approve", "where", code=2)
    shop.kon("approve", "where", "--choose", "D1=2")
    assert shop.status("where")["conclusion"].startswith("Redis")
    assert "Option: In-process" not in shop.kon("handoff").out


def test_a_choice_is_asked_again_after_a_direction(shop):
    argue(shop, "--both-orders")
    for _ in range(2):
        shop.submit("where", turn("ruling"), "--seat", "Architect")
        shop.submit("where", turn("ruling").replace("In-process cache", "Redis"))
        shop.kon("approve", "where", code=2)
        shop.kon("approve", "where", "--choose", "D1=2")
        shop.kon("steer", "where", "Redis is being retired.")


def test_the_second_architect_reads_in_reverse(shop):
    argue(shop, "--both-orders")
    prompts = [
        shop.kon("next", "where", "--seat", s).out for s in ("Architect", "Second Architect")
    ]
    assert {text.index("A dictionary") < text.index("One store") for text in prompts} == {
        True,
        False,
    }


def test_two_papers_for_one_side_are_a_ghost_debate(shop):
    shop.kon(*DECIDE, *OPTIONS)
    shop.submit("where", "On reflection I recommend Redis.", "--seat", "Advocate")
    shop.submit("where", "One store serves every process.")
    assert [f["rule"] for f in shop.kon("check", "--json").json["findings"]] == ["ghost-debate"]


def test_the_architect_answers_a_late_direction(shop):
    argue(shop)
    shop.submit("where", turn("ruling"))
    shop.kon("steer", "where", "We run Redis already.")
    assert shop.status("where")["waiting_for"] == ["Architect"]
    shop.submit("where", turn("ruling").replace("In-process cache", "Redis"))
    assert shop.status("where")["conclusion"].startswith("Redis")


@pytest.mark.parametrize("options", [[], ["A"], ["A", "a"], list("ABCDE"), ["A", " "]])
def test_decide_needs_two_to_four_different_options(shop, options):
    error = shop.kon(*DECIDE, *(f"--option={each}" for each in options), code=2).err
    assert "kon triad" in error or len(options) == 2


def test_a_triad_numbers_its_findings_and_answers_every_one(shop):
    shop.kon("triad", "Design a price feed", "--model", "manual", "--id", "feed")
    first, second = shop.status("feed")["waiting_for"]
    shop.submit("feed", turn("challenges"), "--seat", second)
    assert "no size limit" not in shop.kon("next", "feed", "--seat", first).out
    shop.submit("feed", "### There is one client\n\nEvidence: `src/prices.py:9`")
    rows = turn("responses").replace("| C", "| F")
    plan = turn("plan-revised").replace("C3", "F3")
    assert "F4" in shop.submit("feed", f"{rows}\n{plan}", code=1).err
    shop.submit("feed", f"{rows}| F4 | accepted | So it is. | Step 1 wraps it |\n\n{plan}")
    shop.kon("approve", "feed")
    assert "- F4: Step 1 wraps it." in shop.read(".kon/plan-feed.md")
    assert (shop.status("feed")["status"], shop.errors()) == ("accepted", [])


@pytest.mark.parametrize(
    "lenses", [["A: x"], ["A: x", "B"], ["A: x", "a: y"], ["A: x", "Architect: y"]]
)
def test_wrong_lenses_are_refused(shop, lenses):
    shop.kon("triad", "Feed", "--model", "manual", *(f"--lens={each}" for each in lenses), code=2)
    assert not (shop.root / ".kon").exists()
