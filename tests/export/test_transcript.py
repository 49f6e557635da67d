import os
import pty
import shutil

from kon.export.prose import without_html
from project import SAMPLES


def at_a_terminal(project, *args):
    screen, terminal = pty.openpty()
    with project.spawn(*args, stdout=terminal, env={"TERM": "xterm", "NO_COLOR": ""}) as process:
        os.close(terminal)
        shown = b""
        try:
            while chunk := os.read(screen, 65536):
                shown += chunk
        except OSError:  # how Linux says that the other end has closed
            pass
    os.close(screen)
    assert process.returncode == 0
    return shown.decode()


def test_a_whole_record_has_no_markers(decided):
    text = decided.kon("show", "cach").out
    for part in ("accepted", "how often prices change", "no size limit", "Plan v1 → v2", "Steps"):
        assert part in text
    assert "<" not in text


def test_one_thread(decided):
    text = decided.kon("show", "cache", "c3").out
    assert "product choice" in text and "Chosen: **Yes" in text and "size limit" not in text
    [thread] = decided.kon("show", "cache", "2", "--json").json["challenges"]
    assert (thread["id"], thread["verdict"], thread["plan_change"]) == ("C2", "rejected", None)
    assert "It has C1, C2, C3" in decided.kon("show", "cache", "C9", code=2).err


def test_history_has_its_own_commits_and_those_that_name_it(decided):
    for message in ("Build it\n\nKon-Debate: cache", "Other\n\nKon-Debate: cache-two"):
        decided.git("commit", "--allow-empty", "-m", message)
    history = decided.kon("show", "cache", "--history", "--json").json["history"]
    assert [commit["subject"] for commit in history] == decided.subjects()[1:-1]


def test_a_typed_record_by_its_plans_path_and_an_adr_by_its_number(shop, adr):
    shutil.copytree(SAMPLES / "shop/.kon", shop.root / ".kon")
    adr("adr/0012-cents.md", "12. Use cents", "Whole<br>numbers. <!-- ask Mio -->")
    assert "dropping the oldest" in shop.kon("show", ".kon/plan-price-cache.md").out
    assert shop.kon("show", "12").out.endswith("Whole numbers.\n")
    assert "No record matches" in shop.kon("show", "nothing", code=2).err


def test_html_goes_and_code_stays():
    inside = "`<b>` is a Vec<T>\n\n```\n<!-- x -->\n```"
    source = f"<details><summary>More</summary>\n\n{inside}\n\n</details>"
    assert without_html(source) == "**More**\n\n`<b>` is a Vec\\<T>\n\n```\n<!-- x -->\n```"


def test_escape_sequences_do_not_reach_the_terminal(shop, adr):
    hostile = "Bad \x1b]0;title\x07 \x1b[2J \x9b2J &#27;[2J &#x202e; \u202e end"
    adr("adr/0001-\x1b[2J.md", hostile, f"{hostile} in `src/prices.py`")
    for command in (["list"], ["search", "bad"], ["why", "src/prices.py"], ["show", "1"]):
        shown = at_a_terminal(shop, *command)
        assert "Bad" in shown and "\x1b[" in shown
        assert not [s for s in ("\x1b]", "\x1b[2J", "\x9b", "\x07", "\u202e") if s in shown]
