"""`kon list --attention`, and the build that every query shows."""

import json
import shlex
import shutil

import pytest

import kon
from fixtures.verifying import CACHE, build, by_hand, table
from kon.index import store
from kon.proof import Commitment, build_of
from project import SAMPLES, reused, turn

GUARD = "if len(_cache) >= MAX_ENTRIES:"
IDS = ("S1", "S2", "C1", "D1")


@pytest.fixture
@reused
def built(decided):
    pins = [f"--pin={each}=src/cache.py:10" for each in IDS]
    build(decided).kon("verify", "cache", *pins)


@pytest.fixture
def no_wait(monkeypatch):
    """Trust a time stamp at once, so that what is kept is used."""
    monkeypatch.setattr(store, "_CLOCK_STEP", -(10**9))


def waiting(project):
    found = project.kon("list", "--attention", "--json").json
    assert found == [each for each in project.kon("list", "--json").json if each["wanted"]]
    return {each["id"]: each for each in found}


def paste(project, command):
    """Run a command, with its reason filled in. It must be printed whole on a line of its own."""
    assert f"    {command}\n" in project.kon("list", "--attention").out
    return project.kon(*shlex.split(command.replace("WHY", "Unneeded."))[1:])


def builds(project):
    """The build, as list, search, why and status each give it."""
    queries = [("list",), ("search", "cache"), ("why", "cache")]
    found = {project.kon(*each, "--json").json[0]["build"] for each in queries}
    return found | {project.status("cache")["build"]}


def test_what_is_built_or_was_never_verified_wants_nothing(built, adr):
    adr("adr/0001-a.md", "A")
    done = built.kon("list", "--attention")
    assert (done.out, waiting(built)) == ("", {})
    assert "Nothing needs attention" in done.err


def test_an_open_debate_says_whose_turn_it_is(shop):
    shop.design(turns=2)
    [entry] = waiting(shop).values()
    assert entry["wanted"] == "Waiting for Azusa."
    assert "Azusa" in paste(shop, *entry["commands"]).out


@pytest.mark.parametrize(("way", "status"), [(0, "accepted"), (1, "rejected")])
def test_a_proposal_gives_its_questions_and_can_be_decided(shop, way, status):
    shop.design()
    shop.kon("export", "adr", "cache")
    [entry] = waiting(shop).values()
    assert "D1: Serve a stale price during an outage?" in entry["wanted"]
    paste(shop, entry["commands"][way])
    assert (shop.status("cache")["status"], waiting(shop)) == (status, {})


def test_a_question_with_no_default_is_answered_by_the_command(shop):
    shop.design(turns=3)
    revised = turn("plan-revised").split("\n\n", 1)[1]
    shop.submit("cache", f"{turn('responses')}\n{revised}".replace(" [**default**]", ""))
    [entry] = waiting(shop).values()
    assert "(1) Yes, for up to ten minutes (2) No" in entry["wanted"]
    paste(shop, entry["commands"][0])
    assert shop.status("cache")["decisions"][0]["chosen"] == "Yes, for up to ten minutes"


def test_what_kon_never_rewrites_is_decided_in_its_file(shop, adr):
    adr("adr/0001-a b.md", "A", status="Proposed")
    shutil.copytree(SAMPLES / "shop/.kon", shop.root / ".kon")
    found = waiting(shop)
    assert set(found) == {"0001-a b", "price-cache"}
    for entry in found.values():
        assert entry["path"] in entry["wanted"]
        paste(shop, *entry["commands"])


def test_gaps_are_named_and_can_be_waived(built):
    by_hand(built, table(), "--all")
    [entry] = kon.attention(repo=built.root)
    assert entry.wanted.startswith("Differs: S2. Missing: D1.")
    paste(built, entry.commands[1])
    assert waiting(built) == {}
    for query in (("list",), ("search", "cache"), ("why", "src/cache.py")):
        assert "built, 2 waived" in built.kon(*query).out
        assert built.kon(*query, "--json").json[0]["waived"] == ["S2", "D1"]


def test_all_waived_is_not_built(built):
    built.kon("waive", "cache", *IDS, "-m", "The service is quick now.")
    assert builds(built) == {"waived"}
    assert "[waived]" in built.kon("list").out
    assert build_of(["waived", "fact"]) == "waived"


def test_status_and_why_say_when_it_was_verified(built):
    date = built.status("cache")["commitments"][0]["date"]
    for command in (("status", "cache"), ("why", "src/cache.py")):
        assert f"4 built; verified {date}\n" in built.kon(*command).out


def test_the_build_follows_edits_and_checkouts(built, no_wait):
    assert builds(built) == {"built"}
    built.git("checkout", "-qb", "change")
    built.edit("src/cache.py", GUARD, "if False:")
    assert builds(built) == {"undone"}
    assert waiting(built)["cache"]["wanted"].startswith("Undone: S1, S2, C1, D1.")
    built.commit()
    built.git("checkout", "-q", "main")
    assert builds(built) == {"built"}
    built.git("merge", "-q", "change")
    assert builds(built) == {"undone"}
    built.kon("waive", "cache", *IDS, "-m", "No limit is needed.")
    assert builds(built) == {"waived"}


def test_the_build_follows_code_to_a_file_that_no_proof_names(built, no_wait):
    (built.root / "src/cache.py").unlink()
    assert builds(built) == {"undone"}
    built.write("lib/cache.py", CACHE)
    assert builds(built) == {"built"}
    built.edit("lib/cache.py", GUARD, "if False:")
    assert builds(built) == {"undone"}


def test_proofs_are_checked_again_only_when_their_files_change(built, no_wait, monkeypatch):
    built.kon("list")
    built.write("src/other.py", "x = 1\n")
    built.design("another", turns=0)
    monkeypatch.setattr(store.Index, "standings", None)
    assert "[built]" in built.kon("list").out


def test_a_broken_rule_and_a_test_that_is_gone_are_undone(built, no_wait):
    built.write("tests/test_cache.py", "def test_bound():\n    assert True\n")
    built.commit()
    evidence = f"`src/cache.py:10` `{GUARD}` Test: `tests/test_cache.py::test_bound`"
    by_hand(built, table(**dict.fromkeys(IDS, ("built", evidence, ""))), "--all")
    rules = "rules: [{for: S1, forbid: import redis, in: [src/], example: import redis}]"
    built.kon("verify", "cache", "--rules", "-", stdin=rules)
    assert builds(built) == {"built"}
    added = built.write("src/new/store.py", "import redis\n")
    assert builds(built) == {"undone"}
    added.unlink()
    assert builds(built) == {"built"}
    built.edit("tests/test_cache.py", "def test_bound():", "if True:")
    assert builds(built) == {"undone"}


def test_the_notes_that_count_are_searched(built):
    def found(words):
        by_search, by_why = (built.kon(each, words, "--json").json for each in ("search", "why"))
        assert [each["id"] for each in by_search] == [each["id"] for each in by_why]
        return "".join(each["snippet"] for each in by_search)

    by_hand(built, table(S2=("missing", "", "The sundial never sets.")), "--all")
    assert "The sundial never sets" in found("sundial checkout")
    built.kon("waive", "cache", "S2", "-m", "A clepsydra will do, 水时计.")
    assert "A clepsydra will do, 水时计." in found("clepsydra")
    assert found("时计")
    assert not found("sundial")
    built.edit(".kon/plan-cache.md", "## Goal", "## Goal\n")
    assert found("clepsydra")
    (built.root / ".kon/verify-cache.md").unlink()
    assert not found("clepsydra")


def test_the_hook_tells_of_a_waiver(built):
    built.kon("waive", "cache", "S2", "-m", "An hour is fine.")
    event = json.dumps({"cwd": str(built.root), "tool_input": {"file_path": "src/cache.py"}})
    assert r"S2 is waived: \"An hour is fine.\"" in built.kon("hook", stdin=event).out


def test_no_table_pipes_or_doubled_quotes_are_printed(shop, adr):
    rows = "| Store | Why |\n|:--|---:|\n| Redis | a \\| b is shared |\n\nRun `ls | wc`."
    adr("adr/0001-a.md", "A", rows)
    snippet = shop.kon("search", "redis", "--json").json[0]["snippet"]
    assert "Store Why Redis a | b is shared Run ls | wc." in snippet
    assert 'mentions "is shared"\n' in shop.kon("why", '"is shared"').out
    assert Commitment("C1", "", '"Stale" is vague').named == 'C1, "Stale" is vague'


def test_the_mcp_tool_gives_the_same_entries(shop, adr):
    from kon.mcp_server import _Tools

    adr("adr/0001-a.md", "A")
    adr("adr/0002-b.md", "B", status="Proposed")
    results = _Tools(str(shop.root)).list(attention=True)["results"]
    assert json.loads(json.dumps(results)) == [waiting(shop)["0002-b"]]


def test_a_verification_that_waits_needs_attention_and_a_fact_is_not_built(shop, adr):
    adr("adr/0001-a.md", "A")
    shop.commit()
    shop.kon("verify", "--every", "--model", "manual")
    [entry] = waiting(shop).values()
    assert entry["wanted"] == "Its verification is unfinished."
    assert "kon next 0001-a" in paste(shop, *entry["commands"]).out
    shop.submit("0001-a", table("S1", S1=("fact", "", "It is about people.")).replace("S1", "R1"))
    assert waiting(shop) == {}
    assert shop.kon("list", "--json").json[0]["build"] == "built"
    for query in (["list"], ["search", "A"]):
        said = shop.kon(*query).out
        assert "not about code" in said and "built" not in said
