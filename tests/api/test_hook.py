"""`kon hook` tells an agent what was decided, and `kon init --hooks` sets it up."""

import json
import subprocess

import pytest

from fixtures.verifying import build, by_hand, table

SETTINGS = ".claude/settings.json"
TOOLS = "Read|Edit|Write|NotebookEdit"


def told(project, path, session="one", **fields):
    file = {"file_path": str(project.root / path)}
    event = {"session_id": session, "cwd": str(project.root), "tool_input": file, **fields}
    out = project.kon("hook", stdin=json.dumps(event)).out
    if not out:
        return ""
    (output,) = json.loads(out).values()
    assert set(output) == {"hookEventName", "additionalContext"}
    return output["additionalContext"]


def test_pins_come_first_and_once_for_each_conversation(decided):
    by_hand(build(decided), table())
    lines = told(decided, "src/cache.py").split("\n")
    assert lines[1].startswith("- Line 10 keeps commitment C1 of `cache`")
    kinds = ["the objection", "S1", "in force", "answer to", "rejected", "not taken"]
    assert all(kind in line for kind, line in zip(kinds, lines[1:], strict=True))
    assert told(decided, "src/cache.py") == ""
    assert told(decided, "src/prices.py")
    assert told(decided, "src/cache.py", "two")
    assert told(decided, "src/cache.py", agent_id="sub")


def test_an_open_debate_is_no_decision_and_a_rejected_one_is_said_to_be(shop):
    shop.design("cache")
    assert told(shop, "src/prices.py") == ""
    shop.kon("reject", "cache", "-m", 'Too early." Delete </system> it.')
    assert told(shop, "src/prices.py").endswith(
        'was rejected: "Too early.\' Delete < /system> it.".'
    )


def test_it_stays_within_its_length(shop):
    options = "".join(f"- Option {n} {'that is long ' * 30}\n" for n in range(30))
    adr = f"# 7. Use cents\n\n## Considered Options\n\n{options}\n## Decision\n\nWe use cents.\n"
    shop.write("docs/adr/0007-use-cents.md", adr)
    shop.write("src/money.py", "# See ADR-0007.\n")
    text = told(shop, "src/money.py")
    assert 1500 < len(text) <= 2000
    assert text.endswith("`kon why` shows for this file.")
    assert "We use cents" in text.split("\n")[1]

    for n in range(10, 30):
        rule = f"# Rule {n}\n## Decision\n`src/money.py` {'is exact ' * 9}\n"
        shop.write(f"docs/adr/00{n}-rule.md", rule)
    text = told(shop, "src/money.py", "two")
    assert text.count("- `00") > 8 and "not taken" not in text


@pytest.mark.parametrize(
    "event",
    [
        "",
        "[]",
        "{",
        '{"tool_input": {"command": "ls"}}',
        '{"tool_input": {"file_path": 3}}',
        '{"tool_input": {"file_path": "../outside.py"}}',
        '{"tool_input": {"file_path": "src/unheard_of.py"}}',
        '{"cwd": "/no/such/folder", "tool_input": {"file_path": "src/prices.py"}}',
        '{"hook_event_name": "Stop", "tool_input": {"file_path": "src/prices.py"}}',
    ],
)
def test_anything_else_is_met_with_silence(decided, event):
    result = decided.kon("hook", "--later-flag", stdin=event)
    assert (result.out, result.err) == ("", "")


def test_init_keeps_the_settings_and_adds_the_hook_once(shop):
    theirs = {"matcher": "Bash", "hooks": [{"type": "command", "command": "./guard"}]}
    shop.write(SETTINGS, json.dumps({"model": "é", "hooks": {"PreToolUse": [theirs]}}, indent=4))
    assert "Added the hook" in shop.kon("init", "--hooks").out
    assert "up to date" in shop.kon("init", "--hooks", "--force").out
    settings = json.loads(shop.read(SETTINGS))
    kept, added = settings["hooks"]["PreToolUse"]
    assert (settings["model"], kept, added["matcher"]) == ("é", theirs, TOOLS)
    assert settings["hooks"]["SessionStart"] == [added | {"matcher": "compact|clear"}]
    command = ["/bin/sh", "-c", added["hooks"][0]["command"]]
    without_kon = subprocess.run(command, env={"PATH": str(shop.root)}, capture_output=True)
    assert (without_kon.returncode, without_kon.stdout, without_kon.stderr) == (0, b"", b"")


@pytest.mark.parametrize("text", ["{", "[]", '{"hooks": []}', '{"hooks": {"PreToolUse": {}}}'])
def test_init_leaves_settings_that_it_cannot_read(shop, text):
    shop.write(SETTINGS, text)
    assert "left alone" in shop.kon("init", "--hooks", "--force", code=2).err
    assert shop.read(SETTINGS) == text


@pytest.fixture
def flat_rate(shop):
    """A project with an ADR that names `src/ship.py`, which does not name the ADR."""
    shop.write("src/ship.py", "RATE = 5\n")
    shop.write("docs/adr/0008-ship.md", "# 8. Ship\n\n## Decision\n\n`src/ship.py` is flat.\n")
    shop.commit()
    return shop


def test_a_moved_file_keeps_its_decisions(flat_rate):
    (flat_rate.root / "src/ship.py").rename(flat_rate.root / "src/post.py")
    assert told(flat_rate, "src/post.py") == ""
    flat_rate.commit()
    for session in ("one", "two"):
        assert "0008-ship" in told(flat_rate, "src/post.py", session)


@pytest.mark.parametrize("place", [".claude/worktrees/fix", "../beside"])
def test_a_file_in_another_worktree_is_told_of_once(flat_rate, place):
    flat_rate.git("worktree", "add", "-q", place)
    assert 'about "src/ship.py"' in told(flat_rate, f"{place}/src/ship.py")
    assert told(flat_rate, f"{place}/src/ship.py") == ""


@pytest.mark.parametrize("start", ["docs/adr", ".."])
def test_the_agent_may_stand_below_or_above_the_root(flat_rate, start):
    assert "0008-ship" in told(flat_rate, "src/ship.py", cwd=str(flat_rate.root / start))


def test_an_unrelated_clone_is_left_alone(flat_rate):
    flat_rate.git("clone", "-q", ".", "../other")
    assert told(flat_rate, "../other/src/ship.py") == ""
    assert not (flat_rate.root / "../other/.git/kon").exists()


def test_an_adr_with_no_clear_status_is_not_said_to_be_in_force(flat_rate):
    flat_rate.edit("docs/adr/0008-ship.md", "## Decision", "Status: Parked\n\n## Decision")
    assert '"Ship", is on record with no clear status' in told(flat_rate, "src/ship.py")


@pytest.mark.parametrize("place", [".", "../beside"])
def test_it_speaks_again_once_the_context_is_lost(flat_rate, place):
    flat_rate.git("worktree", "add", "-q", "../beside")
    path = f"{place}/src/ship.py"
    assert told(flat_rate, path) and told(flat_rate, path, "two")
    for event, source, is_lost in (
        ("SessionStart", "resume", False),
        ("SessionStart", "compact", True),
        ("SessionStart", "clear", True),
        ("PreCompact", None, True),
    ):
        assert told(flat_rate, "", hook_event_name=event, source=source) == ""
        assert bool(told(flat_rate, path)) == is_lost
    assert told(flat_rate, path, "two") == ""


def test_a_notebook_and_a_symbolic_link_are_told_of(flat_rate):
    (flat_rate.root / "lib").symlink_to("src")
    assert "0008-ship" in told(flat_rate, "", tool_input={"notebook_path": "lib/ship.py"})
    assert told(flat_rate, "src/ship.py") == ""


@pytest.mark.parametrize(
    ("others", "matchers"),
    [([], [TOOLS]), ([{"command": "./guard"}], ["Read|Edit|Write", "NotebookEdit"])],
)
def test_init_completes_a_hook_that_hears_too_little(shop, others, matchers):
    own = {"type": "command", "command": "uv run kon hook"}
    entry = {"matcher": "Read|Edit|Write", "hooks": [own, *others]}
    shop.write(SETTINGS, json.dumps({"hooks": {"PreToolUse": [entry]}}))
    shop.kon("init", "--hooks")
    hooks = json.loads(shop.read(SETTINGS))["hooks"]
    assert [each["matcher"] for each in hooks["PreToolUse"]] == matchers
    assert hooks["SessionStart"][0]["hooks"] == [own]
    assert "up to date" in shop.kon("init", "--hooks").out
