import pytest

from fixtures.typed import PLAN, PLAN_PATH, RECORD, RECORD_PATH


def export(project, name="cache"):
    done = project.kon("export", "adr", name, "--json").json
    return done["result"], done["path"]


def test_an_adr_follows_the_teams_naming_and_is_one_decision_with_its_record(decided, adr):
    adr("doc/arch/adr-007_use_cents.md", "Use cents")
    result, path = export(decided)
    assert (result, path) == ("written", "doc/arch/adr-008_cache_price_lookups.md")
    assert "(../../.kon/design-debate-cache.md)" in decided.read(path)
    entries = {entry["path"]: entry for entry in decided.kon("list", "--json").json}
    assert len(entries) == 3
    assert (entries[path]["status"], entries[path]["same_as"]) == ("accepted", "cache")
    for target in ("src/checkout.py", "stale price", path):
        [told] = decided.kon("why", target, "--json").json
        assert (told["id"], told["same_as"]) == ("cache", entries[path]["id"])
    assert decided.kon("show", "cach", "--json").json["id"] == "cache"


def test_exporting_again(decided):
    _, path = export(decided)
    assert export(decided) == ("unchanged", "docs/decisions/0001-cache-price-lookups.md")
    decided.kon("reject", "cache", "-m", "Abandoned.")
    assert export(decided) == ("updated", path)
    assert "status: rejected" in decided.read(path)
    decided.edit(path, "Abandoned.", "My own words.")
    assert export(decided) == ("kept", path)
    assert "My own words." in decided.read(path)


def test_superseding_either_form_supersedes_both(decided, decide):
    _, path = export(decided)
    decide("where", "Where?", "--supersedes", path)
    decided.kon("approve", "where")
    assert 'Chosen option: "In-process cache"' in decided.read(export(decided, "where")[1])
    old = decided.kon("list", "--status", "superseded", "--json").json
    assert [entry["superseded_by"] for entry in old] == ["where", "where"]


def test_what_cannot_be_exported(shop, adr):
    shop.design("cache", turns=1)
    adr("adr/0001-a.md", "A")
    assert "still open" in shop.kon("export", "adr", "cache", code=2).err
    assert "ADR already" in shop.kon("export", "adr", "0001", code=2).err


def test_an_adr_is_written_nowhere_else(decided, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (decided.root / "docs").symlink_to(outside)
    for folder in ("docs", "../outside", ".git/hooks"):
        decided.write(".kon/config.yaml", f"adr: [{folder}]\n")
        decided.kon("export", "adr", "cache", code=2)
    assert not [*outside.iterdir(), *decided.root.glob(".git/hooks/*.md")]


def test_a_site_replaces_only_its_own_files(shop, adr):
    old = adr("adr/0001-a.md", "A")
    mine = shop.write("site/records/mine.html", "mine")
    shop.commit()
    shop.kon("export", "site", "site")
    old.unlink()
    adr("adr/0002-b.md", "B")
    shop.commit()
    shop.kon("export", "site", "site")
    assert sorted(page.name[:6] for page in mine.parent.iterdir()) == ["0002-b", "mine.h"]
    shop.edit("site/site.css", "1rem", "2rem")
    adr("adr/0003-c.md", "C")
    shop.commit()
    assert "site.css is not as kon wrote it" in shop.kon("export", "site", "site", code=2).err
    assert len(list(mine.parent.iterdir())) == 2


@pytest.mark.parametrize("link", ["site", "site/records", "site/index.html"])
def test_a_site_is_not_written_through_a_link(shop, adr, tmp_path, link):
    adr("adr/0001-a.md", "A")
    shop.commit()
    (outside := tmp_path / "outside").mkdir()
    (shop.root / link).parent.mkdir(exist_ok=True)
    (shop.root / link).symlink_to(outside / "new" if "." in link else outside)
    assert "symbolic link" in shop.kon("export", "site", "site", code=2).err
    assert not list(outside.iterdir())


def test_a_site_needs_a_folder(shop):
    assert "is a file" in shop.kon("export", "site", "src/prices.py", code=2).err
    assert shop.kon("export", "site", "../empty", "--json").json["records"] == 0


def test_a_site_takes_no_template_and_no_hidden_file_from_the_repository(shop):
    shop.write(".kon/templates/site/index.html", "hijacked")
    shop.write(".env", "PLAIN=opensesame\n")
    record = "## Round 1 — A challenges\n\n### C1: Leak\n\n`.env:1` and `src/prices.py:6`\n"
    shop.write(".kon/design-debate-leak.md", record)
    shop.commit()
    shop.kon("export", "site", "site")
    text = "".join(page.read_text() for page in shop.root.glob("site/**/*.*"))
    assert "PRICE_SERVICE" in text
    assert "hijacked" not in text and "opensesame" not in text


def test_the_considered_options_include_the_one_that_won(decided):
    text = decided.read(decided.kon("export", "adr", "cache", "--json").json["path"])
    options = text.partition("## Considered Options")[2].partition("##")[0]
    assert "Yes, for up to ten minutes" in options and "No, fail the checkout" in options


def test_a_typed_plans_script_link_is_exported_as_text(shop):
    shop.write(RECORD_PATH, f"{RECORD}\n## Decision — accepted\n")
    link = "## Current status\n\nSee [the notes](javascript:go()).\n"
    shop.write(PLAN_PATH, PLAN.replace("## Current status\n", link))
    shop.commit()
    assert "[the notes\\](javascript:go())" in shop.read(export(shop, "price-cache")[1])


def test_the_site_names_an_adrs_deciders(shop, adr):
    adr("adr/0001-a.md", "Keep orders", date="2021-06-01\n\nDeciders: Mio, Ritsu")
    shop.commit()
    shop.kon("export", "site", "site")
    assert "Deciders: Mio, Ritsu</span>" in next(shop.root.glob("site/records/*")).read_text()
