import pytest

from kon.adr.reader import read_adr
from kon.adr.vocabulary import Adr

PATH = "docs/adr/0007-queue-jobs.md"
BODY = "\n\n## Context\n\nJobs get lost.\n\n## Decision\n\nWe will queue them.\n"


def read(text: str, path: str = PATH) -> Adr:
    adr = read_adr(path, text)
    assert adr is not None
    return adr


def with_head(head: str) -> Adr:
    return read(f"# Queue jobs\n\n{head}{BODY}")


def test_a_madr_record_is_read_whole() -> None:
    text = """---
status: accepted
date: 2024-05-06
decision-makers: [Ana, "Bo Li"]
kon-debate: 2024-05-01-queue-k3f9
---
# Queue jobs

## Context and Problem Statement

`src/jobs/run.py:12` drops work; see [the worker](../../src/worker.py) on 10.0.0.0/8.

## Considered Options

* Cron
* A queue
* A queue per tenant

## Decision Outcome

Chosen option: "A queue", because it survives
a restart.

### Consequences

* Good, because nothing is lost
* Bad, because there is a broker to run

## Pros and Cons of the Options

### Cron

#### Cons

* It is coarse
"""
    assert read(text) == Adr(
        path=PATH,
        number=7,
        title="Queue jobs",
        status="accepted",
        date="2024-05-06",
        deciders=("Ana", "Bo Li"),
        decision='"A queue", because it survives a restart.',
        alternatives=("Cron", "A queue per tenant"),
        risks=("there is a broker to run",),
        mentions=("src/worker.py", "src/jobs/run.py"),
        debate="2024-05-01-queue-k3f9",
    )


def test_options_as_headings_and_sorted_consequences() -> None:
    adr = read(
        "# Queue\n## Options\n### Option 1: Cron\nCons:\n- coarse\n### Option 2: Broker\n"
        "## Decision\nWe take option 2.\n## Consequences\n**Positive**\n- safe\n\n"
        "**Negative**\n- one more service\n"
    )
    assert (adr.alternatives, adr.risks) == (("Option 1: Cron",), ("one more service",))


@pytest.mark.parametrize(
    "head",
    [
        "Date: 2021-03-14\n\n## Status\n\nAccepted",
        "* Status: accepted <!-- proposed | rejected -->\n* Date: 14/03/2021",
        "**Status:** ✅ Approved  \n**Date:** March 14th, 2021",
        "**Date** 2021-03-14\n\n**Status** Accepted",
        "**Status**\n\nAdopted\n\n**Date**\n\n14 Mar 2021",
        "> Status: accepted · Date: 2021/3/14",
        "Status: accepted\nDate: 2021-03-14\n---",
        "| | |\n|-|-|\n| Date | 14-March-2021 |\n| Status: | Accepted |\n| Superseded by | N/A |",
        "| Status | Accepted |\n|-|-|\n| Date | 2021-03-14 |",
        "| Status | Date |\n|-|-|\n| Accepted | 2021-03-14 |",
        "| Author | Status | Date |\n|-|-|-|\n| Ana | Accepted | 2021-03-14 |",
        "<table><tr><td>Status</td><td>Accepted</td></tr>\n"
        "<tr><td>Date</td><td>2021-03-14</td></tr></table>",
        "![](https://img.shields.io/badge/status-accepted-green)\n\n*14 March 2021*",
        "## Status: Accepted\n\n## Date\n\n2021-03-14",
        "Status\n------\n\nAccepted (2021-03-14)",
        "##Status\nAccepted on 2021-03-14",
        "## Status\n\n- 2021-02-01 Proposed\n- 2021-03-14 Accepted",
        "## Status\n\n| Date | Status |\n|-|-|\n| 2021-02-01 | Draft |\n| 2021-03-14 | Accepted |",
        "## Changelog\n\n- 2021-04-02: typo\n- 2021-03-14: written\n\n## Status\n\nImplemented",
        "Accepted, 14 March 2021",
        "- Status:\n  - accepted\n- Date: 2021-03-14",
        "- Statut : accepté\n- Date : 14 mars 2021",
        "Datum: 14.03.2021\n\n## Status\n\nAngenommen",
        "Fecha: 14 de marzo de 2021\n\n## Estado\n\nAceptada",
        "日付：2021年3月14日\n\n## ステータス\n\n承認済み",
        "Дата: 14 марта 2021\n\n## Статус\n\nПринято",
    ],
)
def test_status_and_date_in_every_layout(head: str) -> None:
    adr = with_head(head)
    assert (adr.title, adr.status, adr.date) == ("Queue jobs", "accepted", "2021-03-14")


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (PATH, "\ufeff# Queue jobs\r\n\r\nStatus: accepted\r\n"),
        (PATH, "---\ntitle: ADR 7: Queue jobs\nstatus: accepted\n---\nText."),
        (PATH, '+++\ntitle = "Queue jobs"\nstatus = "accepted"\n+++\nText.'),
        (PATH, f"# Queue jobs{BODY}\n---\n\n**Status**: accepted"),
        (PATH, f"# Queue jobs{BODY}\n### Status\n\nAccepted"),
        ("adr/7-q.rst", "=====\nQueue jobs\n=====\n\nStatus\n******\n\nAccepted\n"),
        ("adr/7-q.adoc", "= 7. Queue jobs\n\n== Status\n\nAccepted\n"),
        ("adr/2021-03-14-q/README.md", "# Queue jobs\n\nStatus: accepted"),
    ],
)
def test_other_kinds_of_file(path: str, text: str) -> None:
    adr = read(text, path)
    assert (adr.title, adr.status) == ("Queue jobs", "accepted")


@pytest.mark.parametrize(
    ("written", "status"),
    [
        ("DRAFT, not implemented", "proposed"),
        ("In review", "proposed"),
        ("Pending (accepted by the web team)", "proposed"),
        ("~~Accepted~~ Reverted", "deprecated"),
        ("Proposed → Rejected", "rejected"),
        ("- [ ] Proposed\n- [x] Accepted\n- [ ] Rejected", "accepted"),
        ("Accepted\n\nRejected options are listed below.", "accepted"),
        ("Accepted\n\nSupersedes [2. Cron](0002-cron.md)", "accepted"),
        ("Accepted\n\nSuperceded by [9. Bus](0009-bus.md)", "superseded"),
        ("Accepted; partly superseded by ADR-9", "accepted"),
        ("Partially superseded", "unknown"),
        ("Not yet accepted", "unknown"),
        ("Parked", "unknown"),
        ("Extends [2. Open the API](0002-api.md)", "unknown"),
        ("Supersedes ADR-2, the draft API\n\nAccepted", "accepted"),
        ("- 2020-01-02: Accepted\n- 2021-01-02: Superseded by [9](0009-bus.md)", "superseded"),
        ("Proposed | Accepted | Rejected", "unknown"),
        ("<!-- Accepted -->", "unknown"),
        ("```\nAccepted\n```", "unknown"),
    ],
)
def test_status_words(written: str, status: str) -> None:
    assert with_head(f"## Status\n\n{written}").status == status


def test_fields_inside_the_argument_are_not_the_records() -> None:
    adr = read(f"# Queue jobs{BODY}\nStatus: rejected\nDate: 2020-01-01\n")
    assert (adr.status, adr.date) == ("unknown", None)


@pytest.mark.parametrize(
    ("written", "date"),
    [
        ("03/04/2021", None),
        ("04/04/2021", "2021-04-04"),
        ("03.04.2021", "2021-04-03"),
        ("12/25/2021", "2021-12-25"),
        ("Sept. 2021", "2021-09"),
        ("2021-09", "2021-09"),
        ("2021-09-01T10:00:00Z", "2021-09-01"),
        ("2021-09-01, revised 3 May 2022", "2021-09-01"),
        ("2021-02-30", None),
        ("2021", None),
        ("YYYY-MM-DD", None),
    ],
)
def test_dates(written: str, date: str | None) -> None:
    assert with_head(f"Date: {written}").date == date


def test_a_date_in_the_file_name_is_not_a_number() -> None:
    adr = read("# Queue jobs", "adr/20210314-queue.md")
    assert (adr.number, adr.date) == (None, "2021-03-14")


@pytest.mark.parametrize(
    "top",
    [
        "# 7. Queue jobs",
        "# 0007 - Queue jobs",
        "# 7 Queue jobs",
        "# ADR-0007: Queue `jobs`",
        "# ADR007 — Queue jobs",
        "# [ADR 7] Queue jobs",
        "# ADR: Queue jobs",
        "# 7. ADR-7: Queue jobs",
        "# Shop - SH-ADR-0007 - Queue jobs",
        "# Decision 7: Queue jobs",
        "# Architecture Decision Record: Queue jobs",
        "# RFD-007: Queue jobs",
        "# ADR 7: [deprecated] Queue jobs",
        "# ADR 7\n\n## Title\n\nQueue jobs",
        "# ADR 7\n\n## Queue jobs",
        "Queue jobs\n==========",
        "<!-- # Not this -->\n## Queue jobs",
        "---\ntitle: 'ADR007: Queue jobs'\n---",
    ],
)
def test_titles(top: str) -> None:
    assert read(top + BODY, "adr/0007-x.md").title == "Queue jobs"


@pytest.mark.parametrize(
    "title",
    ["12 factor apps", "3.11 is the floor", "ADR tooling", "Decision tables", "Open: ports"],
)
def test_a_title_keeps_words_that_only_look_like_a_prefix(title: str) -> None:
    assert read(f"# {title}{BODY}").title == title


def test_topics_that_read_like_labels() -> None:
    adr = read(f"# State: use Redis{BODY}## State\nOpen\n## Data\n2020-01-02\n## Status\nAccepted")
    assert (adr.title, adr.status, adr.date) == ("State: use Redis", "accepted", None)


def test_options_in_a_table() -> None:
    adr = read("# Q\n## Options\n| Option | Verdict |\n|-|-|\n| Cron | Slow |\n| Bus | Chosen |")
    assert adr.alternatives == ("Cron",)


def test_the_file_name_stands_in_for_a_missing_title() -> None:
    assert read(BODY).title == "queue jobs"


def test_deciders() -> None:
    assert with_head("* Deciders: Ana (web, ops), Bo and Cy").deciders == (
        "Ana (web, ops)",
        "Bo",
        "Cy",
    )
    assert with_head("* Deciders: [who was there, by name]").deciders == ()


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (PATH, ""),
        ("adr/0001-x.md", f"# {{title}}\n\nStatus: proposed | accepted | rejected{BODY}"),
        ("adr/blank.md", f"# ADR-NNN: [Name]{BODY}"),
        ("adr/000-log.md", "# Architecture Decision Records\n\n- [One](001-one.md)"),
        ("adr/process.md", "# How we write records\n\n## Status\n\nEach record has one."),
        ("docs/adr/how-to.md", f"# How to write an ADR{BODY}"),
        (
            "docs/adr-schema.md",
            "# Schema\n## An ADR's parts\n### Status\nAccepted\n### Decision\nx",
        ),
        ("guide/02-adrs.md", "# ADRs\n## Parts\n### Context\n### Decision\n### Consequences"),
        ("docs/architecture/overview.md", "# Overview\n\n## Context\n\nText."),
    ],
)
def test_what_is_not_a_record(path: str, text: str) -> None:
    assert read_adr(path, text) is None


def test_a_numbered_page_with_only_a_status_needs_peers() -> None:
    assert read_adr("guide/01-install.md", "# Install\n\nStatus: draft\n").needs_peers


def test_a_decision_may_be_about_adrs() -> None:
    assert read_adr("docs/adr/0001-adrs.md", f"# Use ADRs{BODY}")
    assert read_adr("docs/adr/adrs.md", f"# Use ADRs\n\nStatus: accepted{BODY}")


def test_outside_an_adr_folder_the_text_must_show_a_decision() -> None:
    assert read_adr("notes/003-queue.md", f"# Queue\n\nStatus: accepted{BODY}")
    assert not read_adr("notes/003-queue.md", "# Queue\n\nText.")
    assert read_adr("notes/003-queue.md", "# Queue\n\nText.", folders=["notes"])


@pytest.mark.parametrize(
    "head",
    [
        "Date proposed: 2021-01-02\nDate accepted: 2021-03-14",
        "Status: Superseded by ADR-9 (2022-05-06). Accepted 2021-03-14.",
        "Status: Superseded on 2022-05-06. Originally accepted on 14 March 2021.",
        "Status: Accepted 14. March 2021",
        "Status: Accepted by the whole of the platform team, 2021-03-14",
        "Status: Accepted by the whole of the data team on 2021-03-14",
        "Status: Accepted by the whole of the web team on 2021-03-14",
    ],
)
def test_of_several_dates_the_acceptance_counts(head: str) -> None:
    assert with_head(head).date == "2021-03-14"


def test_an_rst_title_with_no_underline() -> None:
    adr = read("7. Queue jobs\n\nStatus\n------\nDraft\n", "adr/0007-x.rst")
    assert (adr.title, adr.status) == ("Queue jobs", "proposed")


def test_code_keeps_its_backticks_in_what_a_person_reads() -> None:
    adr = read(
        "# Use `rq`\n\nStatus: `accepted`\n\n## Options\n\n| Option | Cost |\n|-|-|\n"
        "| `rq` | low |\n| `__cron__` | none |\n\n"
        '## Decision\n\nChosen option: "`rq`", because `src/jobs.py:4` `retry(*args)` exists.\n\n'
        "## Consequences\n\n- Bad, because `List<Job>` grows.\n"
    )
    assert (adr.title, adr.status) == ("Use rq", "accepted")
    assert adr.decision == '"`rq`", because `src/jobs.py:4` `retry(*args)` exists.'
    assert (adr.alternatives, adr.risks) == (("`__cron__`",), ("`List<Job>` grows.",))
    assert adr.mentions == ("src/jobs.py",)


@pytest.mark.parametrize(
    ("written", "decision"),
    [
        ("As drawn: ![flow](flow.svg).", "As drawn: (picture: flow)."),
        (
            "See <img src='a.png' alt='the flow'> and ![](b).",
            "See (picture: the flow) and (picture).",
        ),
        ("![flow](flow.svg)\n\nWe queue them.", "We queue them."),
    ],
)
def test_a_picture_leaves_no_hole_in_a_sentence(written: str, decision: str) -> None:
    adr = read(f"# Queue ![logo](a.png)\n\nDeciders: Ana ![face](b)\n\n## Decision\n\n{written}")
    assert (adr.title, adr.deciders, adr.decision) == ("Queue", ("Ana",), decision)


@pytest.mark.parametrize(
    ("said", "status"),
    [("Tentative", "proposed"), ("Awaiting approval", "proposed"), ("Won't do", "rejected")],
)
def test_a_record_that_is_not_in_force_is_not_left_without_a_status(said: str, status: str) -> None:
    assert with_head(f"Status: {said}").status == status


@pytest.mark.parametrize(
    ("changes", "date"),
    [
        ("| Date | Change |\n|-|-|\n| 03.10.2020 | Draft |\n| 22.01.2021 | More |", "2020-10-03"),
        ("- 7/24/21: First draft", "2021-07-24"),
        ("- 7/4/21: First draft", None),
    ],
)
def test_a_changelog_may_be_a_table_or_have_short_years(changes: str, date: str | None) -> None:
    assert with_head(f"## Changelog\n\n{changes}").date == date


def test_a_title_may_follow_a_status_heading_of_its_own_level() -> None:
    adr = read("# Status\nAccepted\n\n# Use a queue\n\n# Context\nx\n# Decision\ny\n")
    assert (adr.title, adr.status) == ("Use a queue", "accepted")
