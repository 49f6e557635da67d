"""Decision logs, OpenSpec's changes and exported ADRs, through the commands."""

import re

import pytest

from kon.index.paths import glob_covers

LOG = """# Decisions

## D-001 Keep orders in SQLite

Status: Accepted

Decision: One file, opened by `src/checkout.py`.

## D-002 Send mails by queue

Decision: A worker sends them.
"""
CHANGE = "openspec/changes/add-audit-log"


def listed(project):
    found = project.kon("list", "--json").json
    return {each["id"]: (each["status"], each["path"]) for each in found}


def test_a_logs_entries_are_found_shown_and_followed(shop):
    shop.write("DECISIONS.md", LOG)
    shop.write("src/mail.py", "# See D-002.\n")
    shop.commit()
    expected = {"D-001": ("accepted", "DECISIONS.md"), "D-002": ("unknown", "DECISIONS.md")}
    assert listed(shop) == expected
    for command, answer in (
        (("search", "worker"), ["D-002"]),
        (("why", "src/checkout.py"), ["D-001"]),
        (("why", "src/mail.py:1"), ["D-002"]),
        (("why", "DECISIONS.md"), ["D-001", "D-002"]),
    ):
        assert sorted(each["id"] for each in shop.kon(*command, "--json").json) == answer
    for name in ("D-002", "2"):
        shown = shop.kon("show", name, "--history").out
        assert "A worker" in shown and "SQLite" not in shown and "Change" in shown
    assert "D-001" in shop.kon("show", "DECISIONS.md", code=2).err
    assert shop.kon("export", "site", "site", "--json").json["records"] == 2

    shop.write("docs/adr/0001-other.md", "# Other\n")
    assert listed(shop).keys() == {"0001-other", *expected}
    shop.edit("DECISIONS.md", "D-002 Send mails by queue", "D-003 Use Postgres\nSupersedes D-001.")
    assert listed(shop).keys() == {"0001-other", "D-001", "D-003"}
    assert listed(shop)["D-001"][0] == "superseded"
    shop.git("rm", "-qf", "DECISIONS.md")
    assert listed(shop).keys() == {"0001-other"}


def test_a_debate_supersedes_one_entry_of_a_log(shop):
    shop.write("DECISIONS.md", LOG)
    shop.commit()
    shop.design("cache", "--supersedes", "D-001")
    shop.kon("approve", "cache")
    assert [listed(shop)[name][0] for name in ("D-001", "D-002")] == ["superseded", "unknown"]
    assert shop.kon("export", "adr", "cache", "--json").json["path"].startswith("docs/decisions/")


def test_an_openspec_change_is_one_record(shop):
    shop.write(f"{CHANGE}/proposal.md", "## Why\n\nAuditors.\n\n## What Changes\n\nA log.\n")
    shop.write(f"{CHANGE}/tasks.md", "## Decision\n\n- [ ] Do it\n")
    assert listed(shop) == {CHANGE: ("proposed", f"{CHANGE}/proposal.md")}
    shop.write(f"{CHANGE}/design.md", "## Decisions\n\nAppend only.\n")
    assert listed(shop) == {CHANGE: ("proposed", f"{CHANGE}/design.md")}
    shop.edit(f"{CHANGE}/proposal.md", "Auditors", "Regulators")
    assert [each["id"] for each in shop.kon("search", "regulators append", "--json").json] == [
        CHANGE
    ]
    assert shop.kon("show", f"{CHANGE}/proposal.md", "--json").json["decision"] == "Append only."


def test_a_rejected_records_adr_supersedes_nothing_and_is_out_of_date(shop, adr):
    adr("docs/adr/0001-fetch.md", "1. Fetch prices on demand")
    shop.commit()
    shop.design("cache", "--supersedes", "ADR-1")
    shop.kon("approve", "cache")
    path = shop.kon("export", "adr", "cache", "--json").json["path"]
    shop.commit()
    assert listed(shop)["0001-fetch"][0] == "superseded"

    warning = f"{path} is out of date: cache was rejected. Run `kon export adr cache`"
    assert warning in shop.kon("reject", "cache", "-m", "Abandoned").err
    assert warning in shop.kon("check").out and warning in shop.kon("list").err
    statuses = {status for name, (status, _) in listed(shop).items() if name != "0001-fetch"}
    assert (listed(shop)["0001-fetch"][0], statuses) == ("accepted", {"rejected"})

    shop.kon("export", "adr", "cache")
    assert "Supersedes" not in shop.read(path)
    assert "out of date" not in shop.kon("check").out + shop.kon("list").err


def test_a_change_is_superseded_under_the_id_that_it_used_to_have(shop):
    shop.write(f"{CHANGE}/design.md", "## Decisions\n\nAppend only.\n")
    shop.commit()
    shop.design("cache", "--supersedes", CHANGE)
    path = ".kon/design-debate-cache.md"
    stored = re.search(rf"{CHANGE}[\w./]*", shop.read(path))[0]
    shop.write(path, shop.read(path).replace(stored, f"{CHANGE}/design", 1))
    shop.commit()
    shop.kon("approve", "cache")
    assert listed(shop)[CHANGE][0] == "superseded"
    assert shop.errors() == []


def test_an_unreadable_adr_is_explained_whatever_its_suffix(shop):
    for path in ("docs/adr/0001-queue.rst", "docs/adr/0002-cache.md"):
        shop.write(path, "a" * 6_000_000)
        shown = shop.kon("show", path, code=2)
        assert f"{path} cannot be read: it is over the limit of 5 MB." in shown.err


def test_a_numbered_page_with_a_status_is_an_adr_while_others_stand_beside_it(shop):
    shop.write("dev/0002-time.md", "# Time\n\nStatus: accepted\n\nUTC in `src/prices.py`.\n")
    for has_peer in (False, True, False):
        decision = "## Decision\nx" if has_peer else ""
        shop.write("dev/0001-queue.md", f"# Queue\n\nStatus: accepted\n## Context\nx\n{decision}")
        assert ("dev/0002-time" in listed(shop)) == has_peer
        for query in (("search", "Is it UTC?"), ("why", "src/prices.py")):
            assert len(shop.kon(*query, "--json").json) == has_peer


def test_a_log_with_no_entries_to_tell_apart_is_named(shop):
    shop.write("DECISIONS.md", "# Decisions\n\n- Postgres, for transactions.\n- SQS.\n")
    assert "DECISIONS.md looks like a decision log" in shop.kon("list").err
    shop.write("DECISIONS.md", "# Decisions\n\nThey are in docs.\n\n- [One](docs/one.md)\n")
    assert "DECISIONS.md" not in shop.kon("list").err


def ids(project, *command):
    return [each["id"] for each in project.kon(*command, "--json").json]


@pytest.mark.parametrize(
    "front",
    [
        'files: ["src/prices.py"]',
        "files:\n  - ./src/",
        "paths: docs/**, src/**/p*.{py,pyi}",
        "applies-to: '*.py'",
    ],
)
def test_an_adr_concerns_the_files_in_its_front_matter(shop, front):
    shop.write("adr/0001-quiet.md", f"---\n{front}\n---\n# Never print\n")
    shop.write("notes.txt", "")
    for command in (["why", "src/prices.py"], ["why", "src"], ["list", "--path", "src"]):
        assert ids(shop, *command) == ["0001-quiet"]
    assert ids(shop, "why", "notes.txt") == []


@pytest.mark.parametrize(
    ("glob", "path", "covers"),
    [
        ("src/*.ts", "src/a/b.ts", False),
        ("src/**/*.ts", "src/b.ts", True),
        ("src/**/*.ts", "web/src/b.ts", False),
        ("packages/*", "packages/a/b.ts", True),
        ("app/[id]/*.{ts,tsx}", "app/[id]/page.tsx", True),
    ],
)
def test_what_a_glob_covers(glob, path, covers):
    assert glob_covers(glob, path) == covers


def test_a_symbolic_link_hides_no_decision(shop, adr):
    (shop.root / "lib").symlink_to("src")
    (shop.root / "main.py").symlink_to("src/prices.py")
    adr("adr/0001-real.md", "Real", "See `src/prices.py`.")
    adr("adr/0002-linked.md", "Linked", "See `lib/prices.py`.")
    for path in ("src/prices.py", "lib/prices.py:1", "main.py"):
        assert sorted(ids(shop, "why", path)) == ["0001-real", "0002-linked"]


def test_every_successor_is_given(shop, adr):
    shop.write("adr/0001-old.md", "# Old\n\nStatus: superseded by ADR-2\n")
    adr("adr/0002-new.md", "New")
    shop.commit()
    shop.design("cache", "--supersedes", "ADR-1")
    shop.kon("approve", "cache")
    entries = {each["id"]: each for each in shop.kon("list", "--json").json}
    old = entries["0001-old"]
    assert (old["superseded_by"], old["successors"]) == ("0002-new", ["0002-new", "cache"])
    assert entries["cache"]["supersedes"] == entries["0002-new"]["supersedes"] == ["0001-old"]
    assert "→ 0002-new, cache" in shop.kon("list").out
    assert "by 0002-new, cache" in shop.kon("why", "adr/0001-old.md").out
