"""What a person at a terminal is asked."""

import os
import pty
import select

from scripted import design
from scripted.server import ScriptedServer
from system.scene import QUICK


def converse(shop, args, exchanges, env=None):
    """Run kon on a terminal, and type each answer once its prompt has appeared."""
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = shop.spawn(*args, env={"TERM": "xterm", **(env or {})}, **streams)
    os.close(theirs)
    screen, seen = b"", 0
    while select.select([ours], [], [], 60)[0]:
        try:
            screen += os.read(ours, 4096)
        except OSError:
            break
        if exchanges and exchanges[0][0].encode() in screen[seen:]:
            os.write(ours, exchanges.pop(0)[1].encode() + b"\n")
            seen = len(screen)
    os.close(ours)
    assert (process.wait(10), exchanges) == (0, []), screen.decode()
    return screen.decode()


def test_a_branch_is_offered_the_questions_are_asked_and_go_accepts(shop):
    def answer(body):
        asking = design.form_of(body) == "exploration"
        return "- How many SKUs?\n- How often?" if asking else design.reply(body)

    shop.git("update-ref", "refs/remotes/origin/main", "HEAD")
    shop.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main")
    talk = [("Commit on kon/c?", "y"), ("SKUs?", "About 300"), ("often?", ""), ("`go`", "go")]
    with ScriptedServer(answer) as server:
        screen = converse(shop, ("design", "Cache prices", "--id", "c", *QUICK), talk, server.env)
    record = shop.read(".kon/design-debate-c.md")
    assert "Azusa is exploring" in screen
    assert "How many SKUs?\n**Answer:** About 300\n\n<!--" in record
    assert "Approved at a terminal by Tester." in record
    assert shop.git("branch", "--show-current") == "kon/c"


def test_a_plan_is_reused_and_its_decisions_are_answered_one_by_one(shop):
    shop.design()
    talk = [("Reuse this plan?", "y"), ("`go`", "each"), ("own words", "7")]
    talk += [("`go`", "each"), ("own words", "2")]
    screen = converse(shop, ("design", "Cache price lookups", "--model", "manual"), talk)
    assert "a number from 1 to 2" in screen
    assert "No, fail the checkout [**chosen**]" in shop.read(".kon/plan-cache.md")
