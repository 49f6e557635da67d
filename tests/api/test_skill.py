"""The skill's own command lines are run, so that it cannot drift from the command."""

import re
import shlex

import pytest
import yaml

from kon.api.setup import SKILLS
from kon.storage.config import SHIPPED
from project import turn

SKILL = (SHIPPED / "init/SKILL.md").read_text()
LINES = re.findall(r"(?m)^ *(kon .*)$", SKILL)
STARTS = re.findall(r"(?m)\| `(kon .*)` \|$", SKILL)


def follow(shop, command, code=0, **values):
    line = next(line for line in LINES if line.startswith(f"kon {command} ")).partition(" > ")[0]
    return shop.kon(*(values.get(word, word) for word in shlex.split(line)[1:]), code=code)


def test_it_has_the_form_that_agents_load(shop):
    shop.kon("init", "--agent")
    for path in SKILLS:
        before, front, body = shop.read(path).split("---\n", 2)
        front = yaml.safe_load(front)
        assert (before, list(front)) == ("", ["name", "description"])
        assert front["name"] == path.split("/")[-2]
        assert len(front["description"]) <= 1024
        assert body.count("\n") < 500


@pytest.mark.parametrize("index", range(5))
def test_each_way_to_start_waits_for_a_seat_with_a_prompt(shop, index):
    shop.write("FILE", "# Cache prices\n\nKeep each for a minute.\n")
    started = shop.kon(*shlex.split(STARTS[index])[1:]).json
    assert started["status"] == "open"
    assert (
        "# The task" in follow(shop, "next", ID=started["id"], SEAT=started["waiting_for"][0]).out
    )


def test_following_it_leads_to_an_accepted_record(shop, tmp_path):
    facts = shop.kon(*shlex.split(STARTS[0])[1:]).json
    name, reply = facts["id"], tmp_path / "reply.md"

    def submit(text, code=0):
        reply.write_text(text)
        values = {"FOLDER/reply.md": reply, "SEAT": facts["waiting_for"][0], "MODEL": "a-model"}
        return follow(shop, "submit", code, ID=name, **values).json

    submit(turn("exploration"))
    facts = follow(shop, "steer", ID=name).json
    facts = submit(turn("plan"))
    facts = submit(turn("challenges"))
    assert submit("Fine by me.", code=1)["findings"]
    facts = submit(turn("responses") + "\n" + turn("plan-revised").split("\n\n", 1)[1])
    assert facts["status"] == "proposed"
    follow(shop, "check", ID=name)
    assert "Serve a stale price" in follow(shop, "status", ID=name).out
    facts = follow(shop, "approve", ID=name).json
    assert facts["waiting_for"] == ["Mugi"]
    submit("## Steps\n\n1. Cache prices; fail in an outage.\n   Acceptance: a test shows it.")
    assert shop.kon("approve", name, "--json").json["status"] == "accepted"
    assert f"Kon-Debate: {name}" in follow(shop, "handoff", ID=name).out
    assert name in follow(shop, "why", **{"src/app.py:42": "src/checkout.py:10"}).out
    assert shop.read(facts["path"]).count('"by": "a-model"') == 5


def test_its_review_of_a_branch_waits_for_the_verifier(shop, adr):
    adr("docs/adr/0001-orders.md", "1. Orders", "Orders are kept in SQLite.")
    shop.commit()
    shop.write("src/orders.py", "orders = []\n")
    shop.commit()
    [report] = follow(shop, "verify --base", BRANCH="HEAD~").json
    assert "+orders = []" in follow(shop, "next", ID=report["id"], SEAT="Verifier").out
