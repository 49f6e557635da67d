"""Rules and named tests, given by a person or by the Verifier, through the commands."""

import json
import re

import pytest

import kon
from fixtures.verifying import FILE, ROWS, build, by_hand, states, table

RULES = """\
rules:
  - for: C1
    forbid: functools.cache($$$)
    language: python
    in: [src/]
    example: f = functools.cache(g)  # -->
"""
TEST = "tests/test_cache.py::test_evicts"


@pytest.fixture
def built(decided):
    decided.write("src/old.py", "price = functools.cache(lookup)\n")
    decided.write("tests/test_cache.py", "def test_evicts():\n    assert 1\n")
    return build(decided)


def give(project, rules=RULES, code=0):
    return project.kon("verify", "cache", "--rules", "-", stdin=rules, code=code)


def kinds(project):
    [found] = [each for each in project.status("cache")["commitments"] if each["id"] == "C1"]
    return sorted(each["kind"] for each in found["proofs"])


def test_a_rule_keeps_old_matches_and_fails_a_new_one(built):
    assert "src/old.py:1 price = functools.cache(lookup)" in give(built).err
    assert f"```yaml\n{RULES}```" in built.read(FILE)
    assert (states(built)["C1"], built.errors()) == ("built", [])
    built.write("src/new.py", "\nrate = functools.cache(lookup)\n")
    built.commit()
    assert states(built)["C1"] == "undone"
    assert "src/new.py:2" in built.kon("check", "--base", "HEAD~", "--require-built", code=1).out


def test_rules_join_the_pins_and_replace_earlier_rules(built):
    built.kon("verify", "cache", "--pin", "C1=src/cache.py:10", "--pin", f"C1={TEST}")
    give(built)
    give(built, RULES.replace(".cache", ".lru_cache"))
    assert kinds(built) == ["pin", "rule", "test"]
    built.kon("verify", "cache", "--pin", "C1=src/cache.py:11")
    assert "rule" in kinds(built)


def test_a_refused_rule_gives_its_reason_and_records_nothing(built):
    for rules, reason in {
        RULES.replace("C1", "C9"): "no commitment 'C9'",
        RULES.replace("in:", "inn:"): "the key 'inn'",
        RULES.replace("f = functools", "f = other"): "does not match its `example`",
        "": "there are none",
    }.items():
        assert reason in give(built, rules, code=1).err
    assert not (built.root / FILE).exists()


def test_the_verifier_is_told_why_its_rule_or_test_is_refused(built):
    def reply(rules=RULES, test=TEST):
        evidence = f"{ROWS['S1'][1]}; Test: `{test}`"
        rows = table(C1=("built", "", "By a rule."), S1=("built", evidence, ""))
        return f"{rows}\n\n```yaml\n{rules}```"

    built.kon("verify", "cache", "--model", "manual")
    for text, reason in {
        reply(RULES.replace("src/", "lib/")): "covers no committed python file",
        reply(RULES.replace("C1", "D1")): "is not `for` the ID of a built row",
        reply(test=f"{TEST}_all"): "holds no such test",
    }.items():
        refusal = built.submit("cache", text, code=1)
        assert reason in refusal.out + refusal.err
    built.submit("cache", reply())
    assert (kinds(built), states(built)["S1"]) == (["rule"], "built")


def test_a_test_is_followed_to_another_file_and_missed_there(built):
    by_hand(built, table(C1=("built", f"{ROWS['C1'][1]}; Test: `{TEST}`", "")))
    built.git("mv", "tests/test_cache.py", "tests/test_limits.py")
    built.commit()
    assert states(built)["C1"] == "built"
    built.write("tests/test_limits.py", "# def test_evicts():\n")
    built.commit()
    check = built.kon("check", "--base", "HEAD~", "--require-built", code=1).out
    assert "tests/test_limits.py:1" in check


def test_the_hook_and_why_tell_the_rules_of_a_file_that_is_not_there_yet(built):
    give(built)
    rule = "`functools.cache($$$)` is forbidden in src/"
    assert rule in built.kon("why", "src/rates.py").out
    for path, is_told in {"src/api/rates.py": True, "tools/rates.py": False}.items():
        file = {"file_path": str(built.root / path)}
        event = {"session_id": "a", "cwd": str(built.root), "tool_input": file}
        assert (rule in built.kon("hook", stdin=json.dumps(event)).out) == is_told


def test_why_and_the_hook_tell_a_rule_whose_commitment_is_reworded(shop):
    adr = "# One cache\n\nStatus: accepted\n\n## Decision\n\nWe keep one cache, {} is bounded.\n"
    shop.write("docs/adr/0001-one.md", adr.format("wich"))
    shop.commit()
    shop.kon("verify", "0001", "--rules", "-", stdin=RULES.replace("C1", "R1"))
    shop.write("docs/adr/0001-one.md", adr.format("which"))
    event = {"cwd": str(shop.root), "tool_input": {"file_path": "src/rates.py"}}
    assert "is forbidden in src/" in shop.kon("why", "src/rates.py").out
    assert "is forbidden in src/" in shop.kon("hook", stdin=json.dumps(event)).out


def test_a_rule_against_credentials_copies_none(built):
    key = "AKIA" + "IOSFODNN7EXAMPL"
    built.write("src/keys.py", f"KEY = '{key}A'\n")
    built.write("src/logo.png", "\0" * 20 + f"{key}B")
    built.commit()
    said = give(built, f"rules:\n- for: C1\n  forbid: AKIA[A-Z0-9]{{16}}\n  example: {key}E\n").err
    assert "src/keys.py:1" in said and "logo" not in said
    assert key not in said + built.read(FILE) and built.errors() == []
    leaked = f"rules:\n- for: C1\n  forbid: {key}E\n  example: {key}E\n"
    assert "credential" in give(built, leaked, code=1).err


def test_what_has_neither_a_test_nor_a_rule_is_pointed_out(built):
    assert "Write a test for each" in built.kon("handoff", "cache").out
    assert "For S1, C1, only the cited code is watched." in by_hand(built, table()).out
    assert kon.add_rules("cache", RULES, repo=built.root).build == "gaps"
    assert "For S1, only the cited code is watched." in built.kon("status", "cache").out
    assert "only the cited" not in built.kon("verify", "cache", "--pin", f"S1={TEST}", code=1).out


def test_a_rule_outlasts_a_gap_but_not_a_waiver(built):
    give(built, f"```yaml\n{RULES}```\n")
    by_hand(built, table(C1=("differs", "", "It is cached twice.")), "--all")
    by_hand(built, table("S2", "C1", "D1"))
    assert kinds(built) == ["pin", "rule"]
    built.kon("waive", "cache", "C1", "-m", "It may be.")
    built.kon("verify", "cache", "--pin", "C1=src/cache.py:10", code=1)
    assert kinds(built) == ["pin"]


def test_a_model_is_asked_again_with_the_reason(built, serve):
    replies = [RULES.replace("f = functools", "f = other"), RULES]
    server = serve([f"{table()}\n\n```yaml\n{rules}```" for rules in replies])
    built.kon("verify", "cache", "--model", "opus", code=1)
    assert "stopBy: end" in server.requests[0].text
    assert "does not match its `example`" in server.requests[1].text
    assert kinds(built) == ["pin", "rule"]


def test_the_pattern_that_the_verifier_is_shown_catches_a_call_through_a_module(built):
    built.kon("verify", "cache", "--model", "manual")
    [pattern] = re.findall(r"Give both: `(.+)`", built.kon("next", "cache").out)
    give(built, f"rules:\n- for: C1\n  {pattern}\n  language: python\n  example: urlopen(a)\n")
    built.write("src/new.py", "urlopen(a)\nurllib.request.urlopen(a, b)\nmy_urlopen(a)\n")
    found = built.kon("check", "--base", "HEAD", "--json", code=1).json["findings"]
    assert [each["line"] for each in found] == [1, 2]
