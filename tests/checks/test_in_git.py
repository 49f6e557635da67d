"""`kon check` in real repositories: written records, folders, and citations through history."""

import re

import pytest

from fixtures.typed import C2_ROW, PLAN, PLAN_PATH, RECORD, RECORD_PATH
from project import Project

WRITTEN, ITS_PLAN = ".kon/design-debate-cache.md", ".kon/plan-cache.md"


@pytest.fixture
def typed(shop):
    shop.write(RECORD_PATH, RECORD)
    shop.write(PLAN_PATH, PLAN)
    shop.commit("Add a debate")
    return shop


def shallow(project, folder):
    project.git("clone", "-q", "--depth=1", project.root.as_uri(), str(folder))
    return Project(folder)


@pytest.mark.parametrize("folder", [".kon", ".kon/cache", ".kon/2026/prix é"])
def test_a_record_beside_its_plan_in_a_folder(shop, folder):
    shop.write(f"{folder}/design-debate.md", RECORD.encode("utf-16"))
    assert shop.errors() == ["missing-plan"]
    shop.write(f"{folder}/plan.md", PLAN)
    assert shop.errors() == []
    shop.write(f"{folder}/design-debate.md", RECORD.replace(C2_ROW, ""))
    assert shop.errors() == shop.errors(f"{folder}/plan.md") == ["unanswered-challenge"]


def test_a_typed_citation_outlives_the_code(typed):
    typed.write("src/checkout.py", "pass\n")
    typed.git("rm", "-q", "src/prices.py")
    typed.commit()
    assert typed.errors() == []
    typed.edit(RECORD_PATH, "prices.py:9", "prices.py:90")
    assert typed.errors() == ["false-citation"]


def test_a_typed_record_may_be_committed_with_the_change_that_it_plans(shop):
    shop.write(RECORD_PATH, RECORD)
    shop.write(PLAN_PATH, PLAN)
    shop.write("src/checkout.py", "pass\n")
    assert shop.errors() == []
    shop.commit()
    assert shop.errors() == []


def test_a_typed_plan_has_a_history_of_its_own(typed):
    typed.write("src/cache.py", "SIZE = 1\n")
    typed.edit(PLAN_PATH, "Performance work.", "See `src/cache.py:1`.")
    typed.commit()
    typed.git("rm", "-q", "src/cache.py")
    typed.commit()
    assert typed.errors() == []


def test_behind_a_shallow_edge_a_citation_is_unverifiable(typed, tmp_path):
    typed.edit(RECORD_PATH, "prices.py:9", "prices.py:90")
    typed.commit()
    assert typed.errors() == ["false-citation"]
    assert shallow(typed, tmp_path / "clone").errors() == []


def test_only_a_unique_suffix_is_a_citation(typed):
    typed.edit(RECORD_PATH, "src/prices.py:9", "prices.py:90")
    assert typed.errors() == ["false-citation"]
    typed.write("old/prices.py", "pass\n")
    typed.git("add", "old")
    assert typed.errors() == []


def test_a_written_citation_is_checked_at_its_commit(shop, tmp_path):
    shop.design()
    shop.write("src/prices.py", "pass\n" * 100)
    shop.write("src/checkout.py", "pass\n")
    shop.commit()
    assert shop.errors() == []
    assert shallow(shop, tmp_path / "clone").errors() == []
    shop.edit(WRITTEN, "prices.py:9`", "prices.py:90`")
    assert shop.errors() == ["false-citation"]


def test_a_moved_citation_is_corrected_as_it_is_written(shop):
    shop.design(turns=0)
    shop.submit("cache", "See prices.py:1`def fetch_price` and `checkout.py:2` `cents = 0`.")
    assert "src/prices.py:9`def fetch_price` and `src/checkout.py:8` `cents" in shop.read(WRITTEN)


def test_edits_to_a_written_record(shop):
    shop.design()
    text, plan = shop.read(WRITTEN), shop.read(ITS_PLAN)

    def errors(record=text, its_plan=plan, *flags):
        shop.write(WRITTEN, record)
        shop.write(ITS_PLAN, its_plan)
        return " ".join(shop.errors(*flags))

    assert errors() == ""
    assert errors(text, plan, "--require-decided") == "undecided"
    assert errors(text.replace("\n", "\r\n"), plan.replace("\n2. ", "\n1. ")) == ""
    assert errors(text.replace("kon: 1", "kon: 1\nlater: [a]")) == ""
    assert errors(text, plan.replace("60 seconds", "90 seconds")) == "plan-edited"
    assert errors(text.replace(C2_ROW, "")) == "unanswered-challenge"
    assert errors(text.replace("kon: 1", "<<<<<<< a\nkon: 1\n>>>>>>> b")) == "conflict-marker"
    again = text[text.index("## Round 1 — Azusa") : text.index("## Round 1 — Mugi")]
    assert "duplicate-challenge" in errors(text + again.replace("Round 1", "Round 2"))
    for destroyed in (
        text.split("---\n", 2)[2],
        text.replace("---\n", "", 1),
        text.replace("kon: 1\n", ""),
        text.replace("kon: 1", "kon: [1"),
        text.replace("rounds: 1", "rounds: &a 1\nwords: *a"),
        text.replace('kon:turn {"by"', "kon:turn {by", 1),
        text.replace("## Round 1 — Azusa challenges\n", ""),
    ):
        assert errors(destroyed) == "unreadable-record"


def test_accepting_must_change_the_plans_body(shop):
    shop.design(turns=3)
    rows = "".join(f"| C{n} | accepted | True. | Step 1 |\n" for n in (1, 2, 3))
    table = f"| ID | Verdict | Response | Plan change |\n|-|-|-|-|\n{rows}"
    rewrapped = "## Goal\n\nCheckout should not ask the price service\nfor a price that it"
    for reply in (table, f"{table}\n{rewrapped} fetched a moment ago.\n"):
        assert "accepted-without-change" in shop.submit("cache", reply, code=1).err
    shop.submit("cache", f"{table}\n{rewrapped} fetched 60 s ago.\n")


@pytest.mark.parametrize("version", ["kon: 2", '"kon": "10"', "kon : 1.5"])
def test_a_higher_version_is_never_rewritten(shop, version):
    shop.design(turns=1)
    shop.edit(WRITTEN, "kon: 1", version)
    before = shop.read(WRITTEN)
    assert "upgrade kon" in shop.kon("check", code=1).out
    assert "upgrade kon" in shop.kon("steer", "cache", "Go on.", code=1).err
    assert shop.read(WRITTEN) == before


def test_one_bad_file_hides_nothing(typed):
    typed.edit(RECORD_PATH, C2_ROW, "")
    bad = {
        "5 MB": "a" * 5_000_001,
        "64 KB": f"---\nkon: 1\nx: {'a' * 64_000}\n---\n",
        "8 seats": "---\nkon: 1\nseats:\n"
        + "".join(f"  s{n}: {{model: manual}}\n" for n in range(9))
        + "---\n",
        "UTF-8": "はい。".encode("sjis"),
        "binary": b"a" * 300 + b"\0",
    }
    for number, content in enumerate(bad.values()):
        typed.write(f".kon/debate-{number}.md", content)
    *causes, last = typed.kon("check", "--json", code=1).json["findings"]
    assert [word in each["message"] for word, each in zip(bad, causes, strict=True)] == [True] * 5
    assert last["rule"] == "unanswered-challenge"


def test_a_short_path_means_a_file_of_its_own_commit(shop):
    shop.write("cart/models.py", "pass\n" * 50)
    shop.write("user/models.py", "pass\n" * 5)
    shop.commit()
    shop.design(turns=0)
    assert "none of the 2 files" in shop.submit("cache", "See `models.py:60`.", code=1).err
    shop.submit("cache", "See `models.py:40` and `models.py:2`.")
    assert "`cart/models.py:40` and `models.py:2`" in shop.read(WRITTEN)
    shop.edit(WRITTEN, "cart/models.py", "models.py")  # as an earlier kon left it
    shop.git("mv", "cart/models.py", "cart/orm.py")
    shop.commit()
    out = shop.kon("check").out
    assert "models.py:2 could not be verified: 2 files have that name" in out
    assert "Citations: 1 verified, 1 unverifiable.\n1 record checked: no findings." in out


def test_a_citation_into_a_submodule(shop, tmp_path):
    library = shallow(shop, tmp_path / "library")
    shop.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.root), "lib")
    shop.commit()
    shop.design(turns=0)
    for false in ("`lib/src/prices.py:90`", "`lib/src/gone.py:1`", "`lib/src/prices.py:9` `nope`"):
        assert "false-citation" in shop.submit("cache", f"See {false}.", code=1).err
    shop.submit("cache", "See `lib/src/prices.py:9` `def fetch_price`.")
    assert "Citations: 1 verified." in shop.kon("check").out
    report = shallow(shop, tmp_path / "clone").kon("check", "--json").json
    assert report["findings"] == []
    (unverifiable,) = report["citations"]["unverifiable"]
    assert unverifiable["reason"] == "its submodule is not checked out"


def test_an_approved_plan_is_still_checked(shop):
    shop.design()
    shop.kon("approve", "cache")
    shop.git("tag", "approved")
    shop.edit(WRITTEN, "`src/checkout.py:10`)", "`src/nowhere.py:10`)")
    assert "src/nowhere.py:10 is false" in shop.kon("amend", "cache", "-m", "Fix", code=1).err


def test_a_citation_whose_commit_is_gone_is_named_in_the_summary(shop):
    shop.git("tag", "start")
    shop.design()
    text = re.sub(r'"commit": "\w+"', '"commit": "0000000aaaaa"', shop.read(WRITTEN))
    shop.write(WRITTEN, text.replace("prices.py:9`", "nowhere.py:9`"))
    for command in ("check", "summary"):
        out = shop.kon(command, "--base", "start").out
        assert re.search(r"nowhere.py:9`? could not be verified: its commit is not in", out)
        assert re.search(r"Citations:\W* \d+ verified, \d+ unverifiable", out)


def test_a_typed_citation_that_a_squash_left_behind_fails_only_where_it_is_new(shop):
    shop.git("tag", "start")
    shop.write(RECORD_PATH, RECORD.replace("`src/prices.py:9`", "`src/cache.py:1` `CACHE = {}`"))
    shop.write(PLAN_PATH, PLAN)
    shop.write("src/cache.py", "CACHE = LRU(10000)\n")
    shop.commit()
    assert shop.errors() == []
    assert shop.errors("--base", "start") == ["false-citation"]
