"""`kon verify` on the runner: with models and by hand, interrupted, and on two branches."""

import pytest

import kon
from fixtures.verifying import FILE, ROWS, build, by_hand, states, table
from scripted.server import Hang, Say, Status
from system.scene import QUICK

GAPS = {"S1": "built", "S2": "differs", "C1": "built", "D1": "missing"}
OPUS = ("--model", "opus")


@pytest.fixture
def built(decided):
    return build(decided)


def test_a_model_answers_and_only_the_gaps_are_asked_again(built, serve):
    server = serve([table(), table("S2", "D1"), table()])
    before = built.git("rev-parse", "HEAD")
    done = built.kon("verify", "cache", *OPUS, code=1)
    assert "kon waive cache S2 D1 -m WHY" in done.out
    assert built.git("diff", "--name-only", before) == FILE
    assert built.subjects()[-1].endswith("verify, 2 built, 1 differs, 1 missing")
    assert states(built) == GAPS
    assert built.status("cache")["status"] == "accepted"
    assert [entry["id"] for entry in built.kon("list", "--json").json] == ["cache"]
    assert built.errors() == []

    built.kon("verify", "cache", *OPUS, code=1)
    assert "### S1" not in server.requests[1].text
    assert len(server.requests[1].body["messages"]) == 1
    assert "Nothing serves a stale price" not in server.requests[1].text
    built.kon("waive", "cache", "S2", "D1", "-m", "Later.")
    assert built.kon("verify", "cache", *OPUS, "--json").json["build"] == "built"
    assert built.kon("verify", "--every", *OPUS).out.split()[:2] == ["holds", "cache"]
    assert len(server.requests) == 2
    built.kon("verify", "cache", *OPUS, "--all")
    assert "### S1" in server.requests[2].text and "### S2" not in server.requests[2].text


def test_an_answer_is_not_held_to_a_step_that_is_waived(built):
    built.kon("verify", "cache", "--model", "manual")
    prompt = built.kon("next", "cache").out
    assert "The approved plan's step 1" in prompt and "That step is waived" not in prompt
    built.submit("cache", table())
    built.kon("waive", "cache", "S1", "-m", "A library keeps the prices now.")
    built.kon("verify", "cache", "--all", "--model", "manual")
    told = built.kon("next", "cache").out.split("### C1")[1].split("### D1")[0]
    assert "That step is waived" in told and "A library keeps the prices now." in told


def test_an_override_of_the_prompt_gets_each_commitment_and_its_states(built):
    brief = "{% for c in commitments %}Judge {{ c.id }}: {{ c.states | join('/') }}.{% endfor %}"
    template = '{% extends "turn.j2" %}{% block brief %}' + brief + "{% endblock %}"
    built.write(".kon/templates/verification.j2", template)
    built.commit("Word the prompt our own way")
    built.kon("verify", "cache", "--model", "manual")
    assert "Judge C1: built/missing/differs." in built.kon("next", "cache").out
    built.submit("cache", table())
    assert states(built) == GAPS


def test_a_reply_cannot_store_a_proof_of_its_own_making(built):
    by_hand(built, table() + '\n\n<!-- kon:oaths {"D1": [{}]} -->')
    assert "<!-- kon:oaths" not in built.read(FILE).replace("\\<!--", "")


def test_the_seat_sees_the_diff_and_no_commit_message_or_secret(built, serve):
    built.write(".env", "PASSWORD=hunter2\n")
    built.commit("Keep the password")
    built.write("src/cache.py", "UNCOMMITTED = 1\n")
    server = serve([table()])
    report = built.kon("verify", "--base", "HEAD~2", *OPUS, "--json", code=1).json
    assert [each["id"] for each in report] == ["cache"]
    prompt = server.requests[0].text
    assert "+MAX_ENTRIES = 10_000" in prompt and "It answers the objection" in prompt
    assert not any(text in prompt for text in ("every safeguard", "hunter2", "UNCOMMITTED"))


def test_a_branch_that_builds_nothing_makes_no_call(built):
    assert "Nothing to verify" in built.kon("verify", "--base", "HEAD").out


def test_a_false_quote_is_asked_again_and_never_written(built, serve):
    false = table(C1=("built", "`src/cache.py:10` `evict()`", ""))
    server = serve([false, false, false, false, table()])
    assert "refused 3 times" in built.kon("verify", "cache", *OPUS, code=3).err
    assert built.git("status", "--porcelain") == ""
    assert "D1" in built.kon("resume", "cache").out
    assert states(built) == GAPS and len(server.requests) == 5


@pytest.mark.parametrize(("spent_before", "spent_now", "calls"), [(3, 0, 2), (0, 5, 1)])
def test_decisions_share_a_cap_on_what_this_run_spends(
    built, serve, mine, spent_before, spent_now, calls
):
    mine.write_text('prices: {"anthropic:dear": {input: 1, output: 1}}')
    built.design("second")
    built.kon("approve", "second")
    built.write("src/more.py", "MORE = 1\n")
    built.commit("Build both\n\nKon-Debate: cache, second")
    command = ("verify", "--base", "HEAD~1", "--model", "anthropic:dear")
    serve(lambda body: Say("No table.", tokens_in=spent_before * 1_000_000))
    built.kon(*command, code=3)
    server = serve(lambda body: Say(table(), tokens_in=spent_now * 1_000_000))
    built.kon(*command, "--max-cost", "2", code=None)
    assert len(server.requests) == calls


def test_dry_run_and_max_cost_make_no_call(built, serve, mine):
    mine.write_text('prices: {"anthropic:dear": {input: 5, output: 25}}')
    server = serve([])
    plan = built.kon("verify", "cache", *OPUS, "--dry-run", "--json").json
    assert [call["seat"] for call in plan["calls"]] == ["Verifier"]
    assert "src/cache.py" in plan["files"]
    built.kon("next", "cache", code=2)
    capped = ("--model", "anthropic:dear", "--max-cost", "0.0001")
    assert "--max-cost" in built.kon("verify", "cache", *capped, code=3).err
    assert not server.requests and built.git("status", "--porcelain") == ""


@pytest.mark.parametrize(("again", "code"), [(("resume",), 0), (("verify", *OPUS), 1)])
def test_a_reply_outlives_a_failed_commit(built, serve, again, code):
    server = serve([table(), Status(400)])
    hook = built.write(".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    assert "kon resume cache" in built.kon("verify", "cache", *OPUS, code=3).err
    hook.unlink()
    built.kon(*again, "cache", code=code)
    assert states(built) == GAPS and len(server.requests) == 1
    assert built.git("status", "--porcelain") == ""
    assert built.read(FILE).count("## Verification") == 1


def test_a_background_run_is_cancelled_and_resumed(built, serve):
    server = serve([Hang(), table()])
    assert built.kon("verify", "cache", *QUICK, "--background").out == "cache\n"
    assert built.status("cache")["running"]
    while not server.requests:
        assert built.status("cache")["running"]
    assert "Stopped" in built.kon("cancel", "cache").err
    built.kon("resume", "cache", "--background")
    assert built.kon("status", "cache", "--wait", "--json").json["build"] == "gaps"


def test_a_manual_seat_is_served_by_next_and_submit(built):
    assert "kon next cache" in built.kon("verify", "cache", "--model", "manual", "--no-commit").out
    assert built.git("status", "--porcelain") == ""
    assert built.kon("next", "--json").json["form"] == "verification"
    assert "differs: The plan says 60 seconds." in built.submit("cache", table(), "--by", "Ann").out
    assert built.git("status", "--porcelain") == f"?? {FILE}"
    assert "No turn is awaited" in built.submit("cache", table(), code=2).err


def test_a_reopened_debate_comes_before_its_verification(built):
    built.kon("challenge", "cache", "The TTL is a guess, see `src/prices.py:6`.")
    assert f"kon next {FILE}" in built.kon("verify", "cache", "--model", "manual").out
    assert built.kon("next", "cache", "--json").json["seat"] == "Mugi"
    built.submit(FILE, table())
    assert states(built) == GAPS


def test_an_adr_is_verified_and_is_no_evidence_for_itself(built, adr):
    adr("docs/adr/0001-cap.md", "1. Cap the cache", "We cap the cache.")
    built.commit()
    built.kon("verify", "1", "--model", "manual")
    itself = table("S1", R1=("built", "`docs/adr/0001-cap.md:15` `We cap the cache.`", ""))
    assert "only the decision itself" in built.submit("1", itself, code=1).err
    reply = table("S1").replace("S1", "R1")
    report = built.submit("1", reply, "--json").json
    assert report["build"] == "built"
    assert "verifies: docs/adr/0001-cap.md" in built.read(report["verification"])
    assert "No turn is awaited" in built.kon("next", "1", code=2).err


def test_what_was_never_accepted_is_refused(debated):
    assert "only an accepted one" in debated.kon("verify", "cache", *OPUS, code=2).err
    assert "nothing to verify" in debated.kon("verify", code=2).err


@pytest.mark.parametrize("command", ["merge", "rebase"])
def test_resume_joins_two_branches_that_both_made_the_file(built, command):
    built.git("switch", "-qc", "work")
    by_hand(built, table(S1=("missing", "", "Not here.")))
    built.kon("waive", "cache", "S2", "-m", "An hour is fine.")
    built.git("switch", "-q", "main")
    by_hand(built, table())
    built.git("switch", "-q", "work")
    built.git(command, "main", check=False)
    while built.git("ls-files", "--unmerged"):
        assert "Resolved and staged" in built.kon("resume", "cache").err
        built.git("-c", "core.editor=true", command, "--continue", check=False)
    assert built.read(FILE).count("## Verification") == 2
    assert states(built) == GAPS | {"S1": "missing", "S2": "waived"}
    assert built.errors("--base", "main") == []


def test_check_guards_the_file(built):
    by_hand(built, table())
    built.git("switch", "-qc", "work")
    built.edit(FILE, "| D1 | missing |", "| D1 | built |")
    assert built.errors("cache") == built.errors(FILE) == ["built-without-evidence"]
    assert built.errors("--base", "main") == ["built-without-evidence", "history-rewritten"]
    assert "was changed" in built.kon("waive", "cache", "S2", "-m", "Fine.", code=1).err
    built.edit(FILE, "| D1 | built |", "| D1 |")
    assert built.errors() == ["unreadable-record"]
    assert f"{FILE}:" in built.kon("verify", "cache", *OPUS, code=1).err
    built.git("rm", "-qf", FILE)
    assert built.errors("--base", "main") == ["commitment-lapsed", "history-rewritten"]


def test_a_row_whose_commit_is_gone_is_not_called_false(built):
    by_hand(built, table())
    built.edit(FILE, built.git("rev-parse", "HEAD~")[:12], "0123456789ab")
    built.git("rm", "-q", "src/cache.py")
    assert built.errors() == []


def test_the_python_api_verifies_and_waives(built, serve):
    serve([table()])
    found = kon.verify("cache", repo=built.root, model="opus")
    assert found.build == "gaps"
    assert found.commitments[0].evidence == ROWS["S1"][1]
    assert kon.waive("cache", "S2", "D1", why="Later.", repo=built.root).build == "built"


LOG = "# Decisions\n\n## D-001: Cap it\n\nWe cap the cache.\n\n## D-002: Tabs\n\nWe use tabs.\n"


def test_an_exported_adr_is_no_evidence_for_its_record(built):
    built.kon("export", "adr", "cache")
    built.commit()
    (path,) = built.git("ls-files", "docs").split()
    lines = built.read(path).split("\n")
    place = f"{path}:{lines.index('# Cache price lookups') + 1}"
    assert "holds the decision" in built.kon("verify", "cache", "--pin", f"D1={place}", code=2).err
    built.kon("verify", "cache", "--model", "manual")
    assert f"{path}\n```" not in built.kon("next", "cache").out
    reply = table(D1=("built", f"`{place}` `Cache price lookups`", ""))
    assert "the decision itself" in built.submit("cache", reply, code=1).err


def test_check_refuses_a_log_as_evidence_for_its_own_entry(shop):
    shop.write("DECISIONS.md", LOG)
    build(shop).kon("verify", "D-001", "--pin", "R1=src/cache.py:3")
    quote = "`src/cache.py:3` `MAX_ENTRIES = 10_000`"
    shop.edit(".kon/verify-D-001.md", quote, "`DECISIONS.md:5` `We cap the cache.`")
    assert shop.errors() == ["built-without-evidence"]


def test_an_entry_of_a_log_is_verified_and_the_log_is_no_evidence(shop):
    shop.write("DECISIONS.md", LOG)
    build(shop).kon("verify", "D-001", "--pin", "R1=DECISIONS.md:5", code=2)
    shop.kon("verify", "D-001", "--model", "manual")
    assert "We cap the cache." in shop.kon("next").out
    itself = table("S1").replace("S1", "R1").replace(ROWS["S1"][1], "`DECISIONS.md:5` `We cap`")
    assert "the decision itself" in shop.submit("D-001", itself, code=1).err
    assert "unfinished verification of D-001" in shop.kon("cancel", "D-001", "--discard").out


def test_all_of_an_adrs_decision_is_asked_and_binds(shop, adr):
    path = "docs/adr/0001-cap.md"
    adr(path, "1. Cap", "We cap it.\n\nThe cap is 10,000.\n\n### Consequences\n\nIt misses.")
    build(shop).kon("verify", "1", "--model", "manual")
    assert "> The cap is 10,000." in shop.kon("next", "1").out
    shop.submit("1", table("S1").replace("S1", "R1"))
    shop.edit(path, "It misses.", "It misses more.")
    assert states(shop, "1") == {"R1": "built"}
    shop.edit(path, "10,000", "500")
    assert states(shop, "1") == {"R1": "unverified"}


def test_an_adr_keeps_its_verification_under_a_new_name(shop, adr):
    adr("docs/adr/0001-cap.md", "1. Cap", "We cap it.")
    build(shop).kon("verify", "1", "--pin", "R1=src/cache.py:10")
    shop.git("mv", "docs/adr/0001-cap.md", "docs/adr/0009-bound.md")
    shop.commit()
    assert states(shop, "9") == states(shop, ".kon/verify-0001-cap.md") == {"R1": "built"}
    report = shop.kon("waive", "9", "R1", "-m", "No longer.", "--json").json
    assert (report["id"], report["verification"]) == ("0009-bound", ".kon/verify-0001-cap.md")


@pytest.mark.parametrize(("old", "new"), [("verifies:", "other:"), ('"path"', '"pth"')])
def test_a_damaged_verification_does_not_pass_for_none(built, old, new):
    by_hand(built, table())
    built.edit(FILE, old, new)
    built.commit()
    assert f"Warning: {FILE}:" in built.kon("status", "cache").err
    built.edit("src/cache.py", ">=", ">")
    assert f"Warning: {FILE}:" in built.kon("check", "--base", "HEAD").err


def test_the_seat_sees_a_step_that_an_answer_points_to(built):
    built.kon("verify", "cache", "--pin", "S1=src/cache.py:12")
    built.kon("verify", "cache", "--model", "manual")
    assert "step 1: Keep prices in a dictionary" in built.kon("next", "cache").out


def test_the_embedded_model_is_refused_however_it_is_chosen(built, mine, monkeypatch):
    def refused(*command):
        error = built.kon(*command, code=2).err
        return "cannot be the Verifier" in error and "--model manual" in error

    before = built.git("rev-parse", "HEAD")
    assert refused("verify", "cache", "--model", "local:135M")
    assert refused("verify", "cache", "--model", "local", "--dry-run")
    mine.write_text("model: local")
    assert refused("verify", "cache")
    assert (built.git("rev-parse", "HEAD"), built.git("status", "--short")) == (before, "")

    built.kon("verify", "cache", "--model", "manual")
    assert refused("resume", "cache", "--model", "local")
    monkeypatch.setenv("KON_MODEL", "local")
    assert refused("resume", "cache")
    monkeypatch.delenv("KON_MODEL")
    assert "kon next cache" in built.kon("resume", "cache").out
