import pytest

from kon.adr.reader import read_adr
from kon.adr.supersession import link

OLD, NEW = "adr/0002-cron.md", "adr/0009-bus.md"


def linked(files: dict[str, str]) -> dict[str, tuple[str, str | None]]:
    adrs = [read_adr(path, f"# Jobs\n\n{text}") for path, text in files.items()]
    return {
        adr.path: (adr.status, " ".join(adr.successors) or None) for adr in link(filter(None, adrs))
    }


@pytest.mark.parametrize(
    "text",
    [
        "## Status\n\nSuperseded by [9. Bus](0009-bus.md)",
        "Status: superseded by ADR-0009",
        "Status: Superseded by 9",
        "Status: Superseded by [it](/site/0009-bus.html)",
        "## Status\n\nSupersedes [1. Open](0001-a.md)\nSuperseded by [9. Bus](0009-bus.md)",
        "Status: superseded (2022-01-05) by `0009-bus.md`",
        "Status: superseded by [it][new]\n\n[new]: ./0009-bus.md#decision",
        "Status: superseded by [it](https://example.com/o/r/blob/main/adr/0009-bus.md)",
        "Status: superseded by [ADR 9](https://example.com/o/r/pull/2)",
        "Status: superseded by [it](0009-since-renamed.md)",
        "Status: accepted\nSuperseded by: ADR 9",
        "| | |\n|-|-|\n| Superseded by | [Bus](0009-bus.md) |",
        "> **Note:** This ADR has been superseded by\n> [ADR #9](0009-bus.md).",
        "![](https://img.shields.io/badge/status-superseded_by_ADR_0009-red)",
        "Status: Superseded by ADR 9's message bus.",
        "Statut : remplacé par l'ADR-9",
    ],
)
def test_stated_on_the_old_record(text: str) -> None:
    assert linked({OLD: text, NEW: ""}) == {OLD: ("superseded", NEW), NEW: ("unknown", None)}


@pytest.mark.parametrize(
    "text",
    [
        "## Status\n\nAccepted\n\nSupersedes [2. Cron](0002-cron.md)",
        "Status: accepted, supersedes ADR-1 and ADR-2",
        "- Replaces: 0002-cron",
        "Supersedes: ADR-2 (cron), while ADR-3 stays",
        "- 取代：ADR-2",
        "Cron ist zu langsam. Diese Entscheidung ersetzt ADR-2.",
        "Нужна очередь. Это заменяет ADR-2.",
        "## Context\n\nCron failed. This decision supersedes ADR 2.",
        "## Context\n\nText.\n\n## Links\n\n- Supersedes [cron](0002-cron.md)",
    ],
)
def test_stated_on_the_new_record(text: str) -> None:
    assert linked({OLD: "Status: accepted", NEW: text})[OLD] == ("superseded", NEW)


@pytest.mark.parametrize(
    "text",
    [
        "Status: proposed\nSupersedes: ADR-2",
        "Status: accepted, partially supersedes ADR-2",
        "This ADR supersedes ADR-2 only for nightly jobs.",
        "This ADR supersedes ADR-2's retry rule.",
        "This ADR supersedes parts of [cron](0002-cron.md).",
        "ADR-5 supersedes ADR-2.",
        "Supersedes: none (see ADR-2)",
        "Supersedes: #2",
        "Supersedes: ADR-2 D1 to D3",
        "Supersedes: ADR-2 (decision 4, on retries)",
        'Supersedes: ADR-2, "Limits", second bullet',
        "Supersedes: ADR-2 schedules, while keeping its retries",
        "Amends [cron](0002-cron.md)",
        "## Decision\n\n- Replaces 2 servers",
    ],
)
def test_what_does_not_supersede(text: str) -> None:
    assert linked({OLD: "Status: accepted", NEW: text})[OLD] == ("accepted", None)


def test_front_matter_names_the_older_records() -> None:
    adr = read_adr(NEW, "---\nsupersedes: [0002, ADR-3]\n---\n# Bus")
    assert adr is not None
    assert adr.supersedes_refs == ("0002", "3")


def test_a_number_means_the_same_folder() -> None:
    old, elsewhere = "Status: superseded by ADR-9", "web/docs/adr/0009-css.md"
    assert linked({OLD: old, NEW: "", elsewhere: ""})[OLD] == ("superseded", NEW)
    assert linked({OLD: old, elsewhere: ""})[OLD] == ("superseded", None)


def test_a_number_reaches_out_of_an_archive() -> None:
    archived = "adr/archive/0002-cron.md"
    assert linked({archived: "Status: superseded by ADR-9", NEW: ""})[archived][1] == NEW


def test_a_number_that_two_records_share_names_neither() -> None:
    files = {OLD: "Status: superseded by ADR-9", NEW: "", "adr/0009-css.md": ""}
    assert linked(files)[OLD] == ("superseded", None)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Status: superseded by ADR-9 and ADR-10", ""),
        ("Status: superseded by ADR-9 (the bus) and ADR-10 (mail)", ""),
        ("Status: superseded by [Bus](0009-bus.md), [Mail](0010-mail.md)", ""),
        ("## Status\n\nSuperseded by ADR-9\n\nSuperseded by ADR-10", ""),
        ("Status: superseded by ADR-9", "Supersedes: ADR-2"),
        ("", "Supersedes: ADR-2"),
    ],
)
def test_every_successor_is_given(old: str, new: str) -> None:
    other = "adr/0010-mail.md"
    assert linked({OLD: old, NEW: new, other: new})[OLD] == ("superseded", f"{NEW} {other}")
