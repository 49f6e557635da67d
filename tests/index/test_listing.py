import os
import shutil

import pytest

from kon.index.search import files_by_row
from kon.index.store import query
from kon.storage.repo import Repo
from project import SAMPLES


def listed(project, *flags):
    return {entry["id"]: entry for entry in project.kon("list", "--json", *flags).json}


def test_an_empty_repository_lists_nothing(shop):
    assert shop.kon("list", "--json").json == []
    assert shop.kon("list").out == ""


def test_records_and_untracked_adrs_are_listed_newest_first(decided, adr):
    adr("doc/adr/0001-use-cents.md", "1. Use cents")
    decided.write("doc/adr/README.md", "# Decisions\n")
    shutil.copytree(SAMPLES / "shop/.kon", decided.root / ".kon", dirs_exist_ok=True)
    entries = listed(decided)
    assert [(e["id"], e["kind"], e["status"]) for e in entries.values()] == [
        ("cache", "design", "accepted"),
        ("0001-use-cents", "adr", "accepted"),
        ("price-cache", "design", "proposed"),
    ]
    assert entries["0001-use-cents"]["date"] == "2021-05-02"
    assert entries["price-cache"]["date"] is None
    assert "Use cents" in decided.kon("list").out


def test_filters(shop, adr):
    adr("adr/0001-a.md", "A", date="2020-01-31")
    adr("adr/0002-b.md", "B", date="2021-06-01", status="Rejected")
    adr("adr/0003-c.md", "C", date="")
    assert list(listed(shop, "--status", "Rejected")) == ["0002-b"]
    assert list(listed(shop, "--since", "2020-02")) == ["0002-b"]
    assert list(listed(shop, "--until", "2020")) == ["0001-a"]
    assert list(listed(shop, "--since", "2020-01-31", "--until", "2020-01-31")) == ["0001-a"]
    assert list(listed(shop, "--kind", "design", "--kind", "triad")) == []
    assert "not a date" in shop.kon("list", "--since", "yesterday", code=2).err


def test_an_adrs_id_does_not_change_when_another_folder_gets_its_name(shop, adr):
    adr("docs/adr/0001-start.md", "Start")
    adr("packages/web/docs/adr/0001-start.md", "Start")
    assert set(listed(shop)) == {"0001-start", "web/0001-start"}
    adr("doc/decisions/0001-start.md", "Start")
    assert len(listed(shop)) == 3
    assert "matches 3 records" in shop.kon("show", "ADR-1", code=2).err


def test_only_an_accepted_record_supersedes(decided, decide, adr):
    adr("adr/0007-on-demand.md", "Fetch on demand")
    decide("where", "Where?", "--supersedes", "cache", "--supersedes", "ADR-7")
    assert listed(decided, "--status", "superseded") == {}
    decided.kon("approve", "where")
    entries = listed(decided)
    assert entries["where"]["supersedes"] == ["0007-on-demand", "cache"]
    assert {entries[name]["superseded_by"] for name in ("cache", "0007-on-demand")} == {"where"}
    assert decided.status("cache")["status"] == "superseded"
    decided.kon("reject", "where", "-m", "Abandoned.")
    assert listed(decided, "--status", "superseded") == {}


@pytest.mark.parametrize(
    ("path", "content"),
    [
        (".kon/decide-bad.md", b"\0\1\2"),
        (".kon/decide-bad.md", b"---\nkon: 99\n---\n"),
        ("adr/0002-bad.md", b"x" * 5_000_001),
        ("adr/0002-bad.md", b"---\na: &a [1]\nb: *a\n---\n# Bad\n"),
    ],
    ids=["binary", "newer", "huge", "alias"],
)
def test_a_bad_file_is_a_warning_every_time(shop, adr, path, content):
    adr("adr/0001-good.md", "Good")
    shop.write(path, content)
    for command in (["list"], ["list"], ["search", "good"], ["why", "good"]):
        done = shop.kon(*command, "--json")
        assert [entry["id"] for entry in done.json] == ["0001-good"]
        assert path in done.err
    assert "cannot be read" in shop.kon("show", path, code=2).err


def test_a_link_out_of_the_repository_is_not_read(shop, adr, tmp_path):
    outside = adr("adr/0001-secret.md", "Secret").rename(tmp_path / "secret.md")
    (shop.root / "adr/0001-secret.md").symlink_to(outside)
    done = shop.kon("list")
    assert (done.out, "outside the repository" in done.err) == ("", True)


def test_an_adr_in_a_legacy_encoding_is_listed(shop):
    text = "# Café\n\nStatus: accepted\n\n## Decision\n\nOui.\n"
    shop.write(os.fsdecode(b"adr/0001-caf\xe9.md"), text.encode("cp1252"))
    done = shop.kon("list", "--json")
    assert [entry["status"] for entry in done.json] == ["accepted"]
    assert (done.json[0]["title"], done.err) == ("Café", "")


def test_configured_folders_and_a_broken_config(shop, adr):
    adr("notes/queue.md", "Use a queue")
    assert listed(shop) == {}
    shop.write(".kon/config.yaml", "adr: [notes]\n")
    assert list(listed(shop)) == ["notes/queue"]
    shop.write(".kon/config.yaml", "adrs: [notes]\n")
    assert "config.yaml" in shop.kon("list").err


def test_a_sparse_checkout_hides_nothing(decided, adr):
    adr("docs/adr/0001-a.md", "A")
    decided.commit()
    before = listed(decided)
    decided.git("sparse-checkout", "set", "src")
    assert not (decided.root / ".kon").exists()
    assert listed(decided) == before
    assert "no size limit" in decided.kon("show", "cache").out


def test_entries_hold_real_files_only(decided, adr):
    adr("adr/0001-a.md", "A", "We call `json.loads` in `prices.py`, and not in Node.js.")

    def ask(index):
        return {index.entries[row].id: sorted(own) for row, own in files_by_row(index).items()}

    files = query(Repo(decided.root), ask)
    assert files == {"cache": ["src/checkout.py", "src/prices.py"], "0001-a": ["src/prices.py"]}


def test_a_no_break_space_does_not_hide_an_adrs_title(shop):
    shop.write("adr/0001-x.md", "#\u00a0Use cents\n\n##\u00a0Status\n\nAccepted\n")
    assert [(e["title"], e["status"]) for e in listed(shop).values()] == [("Use cents", "accepted")]


@pytest.fixture
def monorepo(shop, adr):
    shop.write("packages/web/src/app.ts", "")
    shop.write("packages/webhooks/main.py", "")
    adr("packages/web/docs/adr/0001-hooks.md", "Use hooks")
    adr("docs/adr/0001-bundle.md", "Use one bundle", "It starts at `src/app.ts`.")
    adr("docs/adr/0002-signing.md", "Use signatures", "All of `packages/webhooks/` signs.")
    return shop


def titles(project, *command):
    return sorted(each["title"] for each in project.kon(*command, "--json").json)


@pytest.mark.parametrize("command", [["list"], ["search", "use"]])
def test_path_keeps_what_is_in_a_folder_or_concerns_it(monorepo, command):
    assert titles(monorepo, *command, "--path", "packages/web/") == ["Use hooks", "Use one bundle"]
    assert titles(monorepo, *command, "--path", "packages/webhooks/main.py") == ["Use signatures"]
    assert titles(monorepo, *command, "--path", "nowhere") == []
    both = ["--path", "packages/web", "--path", "packages/webhooks"]
    assert len(titles(monorepo, *command, *both)) == 3


def test_a_path_outside_the_repository_is_refused(monorepo):
    done = monorepo.kon("list", "--path", "..", code=2)
    assert "outside this repository" in done.err
