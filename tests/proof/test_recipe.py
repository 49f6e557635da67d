"""A third kind of proof, added to a copy of the package: one class, one line and its prompt."""

import json

import pytest

from fixtures.verifying import FILE, build, table

MODULE = """
import re
from dataclasses import dataclass

from kon.proof.base import Proof, Result
from kon.text.quotes import Place


def named(claim):
    return re.findall(r"File: `(.+?)`", claim.evidence)


@dataclass(frozen=True)
class Exists(Proof):
    kind = "file"
    path: str

    @classmethod
    def is_enough(cls, claim, tree):
        return bool(named(claim))

    @classmethod
    def refusal(cls, claim, tree, has_other):
        absent = [path for path in named(claim) if not tree.file(path)]
        return f"{claim.id} names {absent[0]}, which is not committed." if absent else ""

    @classmethod
    def read(cls, claim, tree, may_copy):
        return map(cls, named(claim))

    def files(self):
        return [self.path]

    def check(self, tree):
        place = Place(self.path, 1, 1)
        if tree.file(self.path):
            return Result(self, "holds", f"The file {self.path} is there", place, self.path)
        return Result(self, "gone", f"The file {self.path} was deleted", place, self.path)
"""
PROMPT = "Where a file is itself the work, write `File:` and its path."
QUOTE = "`src/cache.py:10` `if len(_cache) >= MAX_ENTRIES:`"


def replace_once(path, old, new):
    source = path.read_text()
    assert source.count(old) == 1
    path.write_text(source.replace(old, new))


@pytest.fixture
def run(package, changed_kon):
    """Run the command of a copy that has the new kind, and return what it prints."""
    (package / "proof/exists.py").write_text(MODULE)
    kinds = package / "proof/__init__.py"
    replace_once(kinds, "from kon.proof import ", "from kon.proof import exists, ")
    replace_once(kinds, "quotes.NoQuote,", "quotes.NoQuote, exists.Exists,")
    anchor = "Outside documents,"
    replace_once(package / "templates/verification.j2", anchor, f"{PROMPT}\n\n{anchor}")

    def run(*args, **options):
        done = changed_kon(*args, **options)
        return done.out + done.err

    return run


def answer(path):
    return table(
        "S1",
        S2=("built", f"File: `{path}`", ""),
        C1=("built", f"{QUOTE}; File: `{path}`", ""),
        D1=("built", QUOTE, ""),
    )


def test_a_new_kind_is_asked_for_refused_stored_and_checked(shop, run, tmp_path):
    shop.design()
    shop.kon("approve", "cache")
    shop.write("limits.toml", "ttl = 60\n")
    build(shop)
    run("verify", "cache", "--model", "manual")
    assert PROMPT in run("next", "cache")
    refusal = run("submit", "cache", "-", stdin=answer("other.toml"), code=1)
    assert "S2 names other.toml, which is not committed." in refusal
    run("submit", "cache", "-", stdin=answer("limits.toml"))
    assert '<!-- kon:files {"S2": [{"path": "limits.toml"}]} -->' in shop.read(FILE)

    status = json.loads(run("status", "cache", "--json"))
    [both] = [each for each in status["commitments"] if each["id"] == "C1"]
    assert status["build"] == "built"
    assert [(each["kind"], each["state"]) for each in both["proofs"]] == [
        ("pin", "holds"),
        ("file", "holds"),
    ]
    assert [pin["now"] for pin in both["pins"]] == ["src/cache.py:10"]
    assert "This line is here because of C1" in run("why", "limits.toml:1")

    shop.git("rm", "-q", "limits.toml")
    shop.commit("Drop the limits")
    undone = "is undone: The file limits.toml was deleted"
    assert undone in run("status", "cache")
    assert undone in run("why", "limits.toml")
    check = run("check", "--base", "HEAD~", "--require-built", code=1)
    assert "limits.toml:1" in check
    assert "commitment-undone" in check
    assert "This removes `limits.toml`, which answered C1" in check
    assert "This removes `limits.toml`, which answered C1" in run("summary", "--base", "HEAD~")
    run("export", "site", str(tmp_path / "pages"))
    pages = [page.read_text() for page in (tmp_path / "pages").rglob("*.html")]
    assert any("The file limits.toml was deleted" in page for page in pages)
