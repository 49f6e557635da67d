"""No hand edit of an accepted record changes what was decided, passes `check` and goes unseen.

Each seed makes a few random edits, and then may amend them and tamper with the amendment.
`HAND_EDIT_SEEDS=500 pytest tests/history/test_hand_edits.py` tries more of them.
"""

import os
import random
import re

import pytest

from fixtures.reviewing import RECORD, TABLE, decide, panel, triad
from kon.record.format import plan_path
from kon.record.plan import current_plan, diff, to_file
from kon.record.reader import parse
from kon.text.markdown import canonical

SEEDS = int(os.environ.get("HAND_EDIT_SEEDS", "10"))
DEBATES = {
    "cache": (lambda project: project.design(), RECORD),
    "where": (decide, ".kon/decide-where.md"),
    "new": (triad, ".kon/triad-new.md"),
    "panel": (panel, ".kon/debate-panel.md"),
}
HEADINGS = [
    "Decision — accepted",
    "Amendment — Eve",
    "Direction — Eve",
    "Exploration — Azusa",
    "Plan v9 — Mugi",
    "Review 1 — Mugi responses",
    "Ruling — Architect",
    "Outcome — converged",
    "Synthesis — Judge",
]
MENTIONS = re.compile(r"\*\*Warning\*\*|\*\*Amendment by|Since it was accepted|\*\*Rejected\*\*")


def replace_one(rng, text, pattern, *replacements):
    matches = list(re.finditer(pattern, text, re.MULTILINE))
    if not matches:
        return text
    match = rng.choice(matches)
    return text[: match.start()] + match.expand(rng.choice(replacements)) + text[match.end() :]


def change_verdict(rng, text):
    pattern = r"(?<=\| )(accepted|rejected|deferred)(?= \|)|(?<=Decision — )accepted"
    return replace_one(rng, text, pattern, "accepted", "rejected", "deferred")


def change_row(rng, text):
    return replace_one(
        rng, text, r"^(\| [CFD]\d \|.*\|)(.*\|.*\|\n)", "", r"\g<0>\g<0>", r"\1 Other | chosen |\n"
    )


def change_marker(rng, text):
    return rng.choice(
        [
            replace_one(rng, text, r"^<!-- kon:turn .*\n", ""),
            replace_one(rng, text, r'"(by|how|id|verdict)": "[^"]*"', r'"\1": "terminal"'),
            replace_one(rng, text, r"^protocol:", "supersedes: [older]\nprotocol:"),
        ]
    )


def change_words(rng, text):
    pattern = r"60 seconds|(?<=Option: ).*|(?<=Decision: )\w+|(?<=Verdict: ).*|Both seats want"
    return replace_one(rng, text, pattern, "Redis", "6 hours")


def move_mark(rng, text):
    if rng.random() < 0.5:
        return replace_one(rng, text, r" \[\*\*(chosen|default)\*\*\]", "")
    return replace_one(rng, text, r"^[+ ]?   - .*", r"\g<0> [**chosen**]")


def change_order(rng, text):
    head, *turns = re.split(r"(?m)^(?=## .* — )", f"{text}\n")
    turn = turns.pop(rng.randrange(len(turns)))
    for _ in range(rng.choice([0, 1, 1, 2])):
        turns.insert(rng.randint(0, len(turns)), turn)
    return (head + "".join(turns)).rstrip("\n") + "\n"


def add_turn(rng, text):
    """A turn of any kind that brings another plan or ruling, and perhaps the approval again."""
    marker = f'<!-- kon:turn {{"by": "Bob", "how": "terminal", "id": "{rng.random()}"}} -->'
    approval = re.search(r"(?s)## Decision — accepted\n\n<!--.*?-->(.*?)(<details>|$)", text)
    body = rng.choice(["Option: Redis\n\nDecision: Use Redis.", TABLE, approval and approval[1]])
    parts = [text, f"## {rng.choice(HEADINGS)}", rng.choice([marker, marker, ""]), body or ""]
    plan = current_plan(parse(text)[0])
    if hunks := diff(plan, rng.choice([change_words, move_mark])(rng, plan)):
        parts.append(f"<details><summary>Plan v8 → v9</summary>\n\n````diff\n{hunks}\n````")
        parts.append("</details>")
    if approval and rng.random() < 0.6:
        parts += ["## Decision — accepted", marker.replace('"0.', '"1.'), approval[1]]
    return "\n\n".join(parts) + "\n"


EDITS = [change_verdict, change_row, change_marker, change_words, move_mark, change_order, add_turn]


def tamper_with_amendment(rng, text):
    before, heading, amendment = text.rpartition("## Amendment — Tester")
    if rng.random() < 0.8:
        amendment = amendment.replace(', "reopens": true', "")
    if rng.random() < 0.5:
        amendment = re.sub(r"(?m)^- .*", "- A typo", amendment)
    if rng.random() < 0.3:
        heading = f"## {rng.choice(HEADINGS)}"
        amendment = amendment.replace('{"by"', '{"how": "terminal", "by"')
    return before + heading + amendment


def edit_by_hand(rng, project, name, path):
    text = project.read(path)
    for edit in rng.choices([*EDITS, change_words, add_turn], k=rng.choice([1, 1, 2, 3])):
        text = edit(rng, text)
    project.write(path, text)
    if plan := current_plan(parse(text)[0]):
        if rng.random() < 0.2:
            plan = rng.choice([change_words, move_mark])(rng, plan)
        project.write(plan_path(path), to_file(plan))
    if rng.random() < 0.7:
        amended = project.kon("amend", name, "-m", "Typo", "--no-commit", code=None)
        if amended.code == 0 and rng.random() < 0.8:
            project.write(path, tamper_with_amendment(rng, project.read(path)))
    project.git("commit", "-qam", "Tidy", "--allow-empty")


def what_was_decided(project, name):
    """The result that a builder is handed, the verdicts, and the last approval."""
    shown = project.kon("show", name, "--json").json
    record = parse(project.read(shown["path"]))[0]
    choices = [choice["choice"] for choice in shown["choices"]]
    result = shown["decision"], canonical(shown["plan"]), choices, record.settings.supersedes
    verdicts = [(each["id"], each["verdict"]) for each in shown["challenges"]]
    return result, (shown["status"], verdicts), record.last("decision")


@pytest.mark.parametrize("name", DEBATES)
def test_no_hand_edit_changes_a_decision_unseen(shop, name):
    run, path = DEBATES[name]
    run(shop)
    shop.kon("approve", name, "--by", "Bob")
    result, verdicts, approval = what_was_decided(shop, name)
    stopped = 0
    for seed in range(SEEDS):
        shop.git("switch", "-qfC", "work", "main")
        edit_by_hand(random.Random(f"{name} {seed}"), shop, name, path)
        if shop.kon("check", "--base", "main", "--require-decided", code=None).code:
            stopped += 1
            continue
        story = f"seed {seed}\n{shop.git('diff', 'main')}"
        new_result, new_verdicts, new_approval = what_was_decided(shop, name)
        if (new_result, new_verdicts) != (result, verdicts):
            assert MENTIONS.search(shop.kon("summary", "--base", "main").out), story
        if new_result != result:
            assert new_approval.id != approval.id, story
    assert stopped
