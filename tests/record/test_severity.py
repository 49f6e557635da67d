"""A challenge says how much it matters."""

import json

import pytest

from fixtures.replies import RECORD
from kon.forms import FORMS
from kon.forms.accept import as_markdown
from kon.protocols.base import Ask
from kon.record.challenges import severity_of
from kon.record.model import Challenge, Record, Seat, Settings
from project import turn


@pytest.mark.parametrize(
    ("body", "severity"),
    [
        ("Severity: blocking\n\nIt grows.", "blocking"),
        ("It grows.\n**Severity:** Minor.\nEvidence: the plan", "minor"),
        ("- **Severity**: `blocking`\n- Evidence: the plan", "blocking"),
        ("It grows. Severity: minor, as SKUs are few.", "minor"),
        ("#### Severity: blocking\n\nIt grows.", "blocking"),
        ("It grows.", None),
        ("Severity: high", None),
        ("Severity: non-blocking", None),
        ("```yaml\nseverity: minor\n```", None),
        ("> Severity: blocking\n\n`severity: minor` is the log's field.", None),
    ],
)
def test_the_line_is_read_however_it_is_typed(body, severity):
    assert severity_of(Challenge("C1", "No limit", body)) == severity


def rated(shop, *severities):
    """C1 is accepted, C2 rejected and C3 deferred."""
    shop.git("branch", "base")
    shop.design(turns=2)
    parts = turn("challenges").split("\nEvidence:")
    lines = [f"\nSeverity: {each}\n\nEvidence:" for each in severities]
    body = "".join(part + line for part, line in zip(parts, [*lines, ""], strict=True))
    shop.submit("cache", f"## Verdict: the plan cannot go ahead\n\n{body}")
    revised = turn("plan-revised").split("\n\n", 1)[1]
    shop.submit("cache", f"{turn('responses')}\n{revised}")


def test_the_summary_leads_with_a_blocking_challenge_that_was_rejected(shop):
    rated(shop, "blocking", "blocking", "minor")
    summary = shop.kon("summary", "--base", "base").out
    lead = summary.partition("**Blocking, and rejected:**")[2].partition("**Decision:**")[0]
    assert "- C2: " in lead and "C1" not in lead and "C3" not in lead
    assert "*Minor:* " in summary


def test_a_severity_that_is_changed_by_hand_is_an_edit(shop):
    rated(shop, "minor", "blocking", "minor")
    shop.git("branch", "argued")
    shop.edit(RECORD, "Severity: blocking", "Severity: minor")
    shop.commit()
    assert shop.errors("--base", "argued") == ["history-rewritten"]
    assert "C2 was blocking, and is now minor" in shop.kon("summary", "--base", "base").out
    assert "C2 was blocking, and is now minor" in shop.kon("amend", "cache", "-m", "Agreed").err
    assert shop.errors("--base", "argued") == []


def test_a_reviewer_gives_it_by_flag_or_in_words(shop):
    shop.git("branch", "base")
    shop.design()
    shop.kon("challenge", "cache", "Two workers share it.", "--severity", "blocking")
    shop.kon("challenge", "cache", "Severity: minor\nThe name is vague. Rename it.")
    summary = json.loads(shop.kon("summary", "--base", "base", "--json").out)
    first, second, *others = summary["debates"][0]["challenges"]
    assert (first["title"], first["severity"]) == ("Two workers share it", "blocking")
    assert (second["title"], second["severity"]) == ("The name is vague", "minor")
    assert [each["severity"] for each in others] == [None] * 3


@pytest.mark.parametrize(("last", "verdict"), [("minor", "can"), ("blocking", "cannot")])
def test_a_small_models_verdict_follows_from_its_severities(last, verdict):
    record, form = Record(Settings("cache", "design"), "Cache"), FORMS["challenges"]
    ask = Ask("challenges", "challenges", Seat("Azusa", "local"), ())
    fields = form(record, ask).compact_schema([])["properties"]["failure"]["properties"]
    assert fields["severity"]["enum"] == ["blocking", "minor"]
    data = {
        "failure": {"title": "It fails", "argument": "Always.", "severity": "minor"},
        "no_limit": {"title": "It grows", "argument": "For ever.", "severity": last},
    }
    reply = as_markdown(record, ask, data)
    assert reply.startswith(f"Verdict: the plan {verdict} go ahead")
    assert f"### C2: It grows\n\nSeverity: {last}\n\nFor ever." in reply


def test_a_severity_that_kon_does_not_know_is_kept_and_named(shop):
    shop.design(turns=2)
    reply = turn("challenges").replace("\nEvidence:", "\n**Severity:** High\n\nEvidence:", 1)
    said = shop.submit("cache", reply).err
    assert "C1 counts as unrated: a severity is blocking or minor, not 'high'." in said
    assert "C2 counts" not in said
    shop.submit("cache", f"{turn('responses')}\n{turn('plan-revised')}")
    said = shop.kon("challenge", "cache", "Severity: P1\nThe name is vague.").err
    assert "C4 counts as unrated" in said
    assert "### C4: The name is vague\n\nSeverity: p1" in shop.read(RECORD)
