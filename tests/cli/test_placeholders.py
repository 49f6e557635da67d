"""A placeholder in a printed command is refused when the command is pasted as it is."""

import shlex

import pytest

from fixtures.replies import HEADER, RECORD


def test_the_commands_that_status_prints_record_no_placeholder(shop):
    shop.design()
    shop.kon("challenge", "cache", "The cache hides outages.")
    shop.submit("cache", f"{HEADER}| C4 | rejected | The client logs each outage. | none |")
    before = shop.read(RECORD)
    printed = shop.kon("status", "cache").out
    commands = [line.partition(": kon ")[2] for line in printed.splitlines() if ": kon " in line]
    assert commands == ["approve cache --choose D2=N", "reject cache -m WHY"]
    for command in commands:
        assert "is a placeholder" in shop.kon(*shlex.split(command), code=2).err
    assert shop.read(RECORD) == before
    shop.kon("approve", "cache", "--choose", "D2=No")
    assert shop.status("cache")["decisions"][1]["chosen"] == "No"


@pytest.mark.parametrize(
    "command",
    [
        "approve cache --choose D1=ANSWER",
        'approve cache --choose D1="your own words"',
        "approve cache -m WHY",
        "amend cache -m WHY",
        "waive cache S1 -m WHY",
        'steer cache "…"',
        'challenge cache "…"',
        'record "DECISION" -m "It is faster."',
    ],
)
def test_each_printed_placeholder_is_refused(shop, command):
    shop.design(turns=0)
    assert "is a placeholder" in shop.kon(*shlex.split(command), code=2).err
