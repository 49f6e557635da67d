"""kon record."""

import re

import pytest

PATH = "docs/decisions/0001-keep-prices-in-redis.md"
RECORD = ("record", "Keep prices in Redis", "-m", "Every worker needs the same price.")


def test_a_decision_is_committed_alone_and_found_by_its_paths(shop):
    shop.write("staged.txt", "mine")
    shop.git("add", "staged.txt")
    flags = ("--over", "A dictionary", "--path", "src/prices.py", "--by", "Ann", "--json")
    assert shop.kon(*RECORD, *flags).json["path"] == PATH
    assert shop.git("show", "--name-only", "--format=") == PATH
    why = shop.kon("why", "src/prices.py").out
    for said in ("accepted", "Ann", "Every worker needs the same price", "A dictionary"):
        assert said in why
    assert "Redis" not in shop.kon("why", "src/checkout.py", code=None).out


@pytest.mark.parametrize("path", ["src", "Makefile", "LICENSE", "a b/c.d.ts"])
def test_any_path_is_found(shop, path):
    if path != "src":
        shop.write(path, "text")
    shop.kon(*RECORD, "--path", path)
    assert "Keep prices in Redis" in shop.kon("why", path).out


def test_a_folder_at_the_top_covers_its_files(shop):
    shop.kon(*RECORD, "--path", "src")
    assert "Keep prices in Redis" in shop.kon("why", "src/prices.py").out


def test_it_follows_the_teams_series_and_supersedes_an_adr_or_a_debate(debated):
    debated.kon("approve", "cache")
    debated.write("doc/adr/007-use-files.md", "# 7. Use files\n\n## Status\n\nAccepted\n")
    made = debated.kon(*RECORD, "--supersedes", "7", "--supersedes", "cache", "--json").json
    assert made["path"] == "doc/adr/008-keep-prices-in-redis.md"
    listed = {each["id"]: each["superseded_by"] for each in debated.kon("list", "--json").json}
    assert listed == {made["id"]: None, "007-use-files": made["id"], "cache": made["id"]}


def test_its_words_cannot_change_its_status(shop):
    shop.kon("record", "<b>Drop</b> it", "-m", "So.\n\n## Status\n\nRejected\n\n<!--")
    assert shop.kon("list", "--json").json[0]["status"] == "accepted"


@pytest.mark.parametrize(
    "flags", [("-m", " "), ("--path", "../x"), ("--path", "src/*.py"), ("--supersedes", "nothing")]
)
def test_wrong_use_writes_nothing(shop, flags):
    shop.kon(*RECORD, *flags, code=2)
    assert shop.git("status", "--porcelain") == ""


def test_an_adr_cannot_be_challenged_and_the_way_that_is_offered_works(shop):
    shop.kon(*RECORD)
    said = shop.kon("challenge", "1", "Too slow.", code=2).err
    assert "is an ADR" in said
    command = said.split("`")[1].split()[1:]
    shop.kon(*command, "--model", "manual", "--id", "again")
    assert shop.status("again")["waiting_for"] == ["Azusa"]


@pytest.mark.parametrize("first", [(), ("--no-commit",)])
def test_run_again_it_commits_the_same_adr_and_writes_no_other(shop, first):
    shop.kon(*RECORD, *first)  # with --no-commit, it leaves what a kill before the commit does
    assert shop.kon(*RECORD, "--json").json["path"] == PATH
    assert shop.git("ls-files", "docs") == PATH
    assert (shop.git("status", "--porcelain"), len(shop.subjects())) == ("", 2)


def test_run_again_on_a_later_day_it_writes_no_other(shop):
    shop.kon(*RECORD, "--no-commit")
    shop.write(PATH, re.sub(r"date: .*", "date: 2020-01-02", shop.read(PATH)))
    assert shop.kon(*RECORD, "--json").json["path"] == PATH


def test_another_reason_or_a_return_to_a_superseded_choice_is_a_new_adr(shop):
    shop.kon(*RECORD)
    assert shop.kon(*RECORD[:3], "Another.", "--supersedes", "1", "--json").json["id"] > "0002"
    assert shop.kon(*RECORD, "--json").json["id"] > "0003"
