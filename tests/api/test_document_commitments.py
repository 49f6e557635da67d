"""A seat lists what an imported document commits to, and a person sees and corrects the list."""

from fixtures.replies import HEADER, PLAN
from fixtures.reviewing import RECORD
from kon.history.merge import replay
from kon.record.listing import WHOLE_DESIGN, listed
from kon.record.plan import END
from project import reused

RFC = "# Cache\n\n## Expiry\n\nIt lasts 60 seconds.\n\n## Size\n\nIt holds 500 prices.\n"
LIST = """\
| Commitment | Quote |
| --- | --- |
| An entry expires in a minute. | lasts 60 seconds |
| The cache is capped. | holds 500 prices |
"""
RAISE = "### Too small\n\nEvidence: the plan\n\nResource bounds: memory (C1).\n\n"
SOUND = "It is sound.\n\nResource bounds: none.\n\n0 challenges raised.\n\n"
GROW = f"{HEADER}| C1 | accepted | It is true. | More room |\n\n## Size\n\nIt holds 900 prices.\n\n"
BOTH = {"S1": "An entry expires in a minute.", "S2": "The cache is capped."}
WHOLE = {"R1": f"{WHOLE_DESIGN}: Cache"}
START = ("design", "--plan", "rfc.md", "--id", "cache", "--model")


def proposed(project):
    return {each["id"]: each["text"] for each in project.status("cache")["proposed_commitments"]}


@reused
def debate(shop, *replies):
    shop.write("rfc.md", RFC)
    shop.commit()
    shop.kon(*START, "manual")
    for reply in replies:
        shop.submit("cache", reply)


def test_the_list_is_shown_before_approval_and_is_what_is_approved(shop):
    debate(shop, f"{SOUND}### Commitments\n\n{LIST}")
    assert proposed(shop) == BOTH
    first = shop.git("rev-list", "--max-parents=0", "HEAD")
    for command in (("status", "cache"), ("summary", "--base", first), ("approve", "cache")):
        assert BOTH["S2"] in shop.kon(*command).out
    assert {c["id"]: c["text"] for c in shop.status("cache")["commitments"]} == BOTH
    assert (proposed(shop), shop.errors()) == ({}, [])


def test_a_false_quote_is_refused_with_the_reason(shop):
    refused = debate(shop).submit("cache", SOUND + LIST.replace("500", "50"), code=1)
    assert "quotes 'holds 50 prices', which is no passage of the document" in refused.err


def test_a_model_is_asked_again_and_then_only_loses_the_row(shop, serve):
    server = serve(lambda _: SOUND + LIST.replace("500", "50"))
    shop.write("rfc.md", RFC)
    shop.commit()
    shop.kon(*START, "sonnet")
    assert "| Commitment | Quote |" in server.requests[0].text
    assert "no passage of the document" in server.requests[1].text
    assert proposed(shop) == {"S1": BOTH["S1"]} | WHOLE


def test_the_planner_brings_the_list_up_to_date(shop):
    debate(shop, RAISE + LIST)
    assert "holds 500 prices" in shop.submit("cache", GROW + LIST, code=1).err
    shop.submit("cache", GROW + LIST.replace("500", "900"))
    assert (proposed(shop), shop.errors()) == (BOTH | {"C1": "More room"}, [])


def test_a_change_with_no_new_list_leaves_nothing_false_and_nothing_out(shop):
    debate(shop, RAISE + LIST, GROW)
    assert (proposed(shop), shop.errors()) == ({"S1": BOTH["S1"], "C1": "More room"} | WHOLE, [])


def test_a_direction_can_be_answered_with_a_list_alone(shop):
    debate(shop, SOUND).kon("steer", "cache", "List them.")
    shop.submit("cache", LIST)
    assert proposed(shop) == BOTH | {"U1": "List them."}


def test_an_edit_of_the_list_joins_the_planners_turn(shop):
    debate(shop, RAISE + LIST).edit(PLAN, "is capped", "is bounded")
    shop.submit("cache", f"{HEADER}| C1 | rejected | The shop has 80 prices. | none |")
    assert proposed(shop)["S2"] == "The cache is bounded."


def test_check_sees_a_false_quote_even_with_no_history(shop):
    debate(shop, SOUND + LIST).edit(PLAN, "| holds 500", "| holds 5")
    assert shop.errors() == ["false-citation", "plan-edited"]
    shop.edit(RECORD, "| holds 500", "| holds 5")
    shop.git("switch", "-q", "--detach")
    shop.git("checkout", "-q", "--orphan", "squashed")
    shop.commit()
    assert shop.errors() == ["false-citation"]


def test_a_person_adds_a_list_and_corrects_it(shop):
    debate(shop, SOUND)
    assert proposed(shop) == WHOLE
    shop.kon("approve", "cache")
    shop.edit(PLAN, END, f"{END}\n\n## What it commits to\n\n- A cap")
    assert "must be a table" in shop.kon("amend", "cache", "-m", "A list.", code=1).err
    shop.edit(PLAN, "- A cap", LIST.replace("60", "6"))
    assert "no passage" in shop.kon("amend", "cache", "-m", "A list.", code=1).err
    shop.edit(PLAN, "lasts 6 ", "lasts 60 ")
    shop.kon("amend", "cache", "-m", "A list.")
    assert (proposed(shop), shop.errors()) == (BOTH, [])


def test_the_list_follows_an_amendment_of_the_document(shop):
    debate(shop, SOUND + LIST).edit(PLAN, "It lasts 60", "It lasts 90")
    shop.kon("amend", "cache", "-m", "Longer.")
    assert (proposed(shop), shop.errors()) == ({"S1": BOTH["S2"]} | WHOLE, [])


def test_a_list_follows_the_other_clones_change():
    before = f"{RFC}\n{END}"
    after = f"{before}\n\n## What it commits to\n\n{LIST}".strip()
    joined, _ = replay(before, after, before.replace("500", "900"))
    assert [sentence for sentence, _ in listed(joined)] == [BOTH["S1"], WHOLE_DESIGN]
