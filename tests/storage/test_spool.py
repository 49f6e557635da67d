"""What version 0.1.0 left in a spool is still read whole."""

import json
import shutil

from kon.storage.repo import Repo
from kon.storage.spool import Attempt, PendingCommit, QueuedDirection, SavedReply, Spool, Takeover
from project import SAMPLES

MARKER = {"by": "Tester", "at": "2026-03-02T10:00:00Z", "id": "0a1b2c3d"}


def test_a_run_that_failed_under_0_1_0_resumes_without_paying_again(shop, serve):
    """The sample holds a draft, one advocate's reply, a takeover by Sonnet and an error."""
    shutil.copytree(SAMPLES / "spool-0.1.0", shop.root / ".git/kon/spool")
    assert "401" in shop.status("where")["error"]
    server = serve(["For example, migrating takes a day."])
    shop.kon("resume", "where", code=3)  # the script has no ruling
    first = server.requests[0]
    assert "this option: Redis" in first.text
    assert "sonnet" in first.body["model"]
    assert "migrating is free" in shop.read(".kon/decide-where.md")
    assert "migrating takes a day" in shop.read(".kon/decide-where.md")


def test_the_other_entries_of_0_1_0(shop):
    entries = {
        "pending": {"summary": "plan v1", "replaces": None},
        "inbox-2": {"marker": MARKER | {"id": "ffffffff"}, "text": "Second."},
        "inbox-1": {"marker": MARKER, "text": "First."},
        "reply-abc": {"marker": MARKER, "attempts": [{"text": "A"}], "by_hand": True, "given": "a"},
        "takeover": {"Mugi": {"model": "openai:gpt-5", "effort": "low"}},
        "trusted": ["claude"],
    }
    for name, value in entries.items():
        shop.write(f".git/kon/spool/decide-x.md/{name}.json", json.dumps(value))
    spool = Spool(Repo(shop.root), ".kon/decide-x.md")
    assert spool.pending() == PendingCommit("plan v1", None)
    assert spool.directions()[0] == QueuedDirection(MARKER, "First.")
    assert spool.reply("abc") == SavedReply(MARKER, [Attempt("A")], by_hand=True, given="a")
    assert spool.takeovers() == {"Mugi": Takeover("openai:gpt-5", "low")}
    assert spool.trusted() == {"claude"}

    spool.drop_written({MARKER["id"]})
    assert spool.replies() == []
    assert [each.text for each in spool.directions()] == ["Second."]
