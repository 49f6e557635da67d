"""git's failures, its settings and its ignore rules, as commands meet them."""

import json
import os
import shutil
import subprocess
import sys

import pytest

import kon
from kon.errors import GitError, UsageError
from kon.runner.tools import tools_for
from kon.storage.repo import QueryRepo, Repo
from kon.storage.seat_files import SeatFiles
from kon.storage.sources import GitSources
from project import turn

START = ("design", "Pricing", "--id", "pricing", "--model", "manual")
READS = {
    "ls-files": Repo.work_tree_files,
    "ls-tree": lambda repo: repo.exists_at("HEAD", "src"),
    "grep": lambda repo: repo.files_with_words(["price"], ""),
    "log": Repo.all_commits,
    "rev-list": Repo.last_code_commit,
    "merge-base": lambda repo: repo.merge_base("main"),
    "blame": lambda repo: repo.blame("src/prices.py", 1, 1),
    "status": Repo.has_uncommitted_code,
    "check-ignore": lambda repo: repo.is_ignored("src"),
    "diff-index": Repo.staged_renames,
}


@pytest.fixture
def failing(shop, monkeypatch):
    """Make one of git's commands fail."""

    def fail(command):
        refuse = f'case " $* " in *" {command} "*) echo "fatal: broken" >&2; exit 128;; esac'
        script = shop.write("../bin/git", f'#!/bin/sh\n{refuse}\nexec {shutil.which("git")} "$@"')
        script.chmod(0o755)
        monkeypatch.setenv("PATH", f"{script.parent}:{os.environ['PATH']}")

    return fail


def grep(shop, pattern):
    repo = Repo(shop.root)
    with GitSources(repo) as sources:
        tools = tools_for(SeatFiles(sources, repo.last_code_commit(), (), (), str))
        return tools[-1].run({"pattern": pattern})


@pytest.mark.parametrize("command", READS)
def test_a_failure_is_no_empty_answer(shop, failing, command):
    failing(command)
    for kind in (Repo, QueryRepo):
        with pytest.raises(GitError, match=f"git {command} failed: fatal: broken"):
            READS[command](kind(shop.root))


def test_there_is_no_history_before_the_first_commit(shop):
    shop.git("switch", "-q", "--orphan", "new")
    for command in ("log", "rev-list", "merge-base", "blame", "diff-index"):
        assert not READS[command](Repo(shop.root))


def test_lines_that_no_commit_wrote_have_no_blame(shop):
    shop.write("new.py", "x = 1\n")
    shop.git("config", "blame.ignoreRevsFile", "missing")
    repo = Repo(shop.root)
    assert repo.blame("src/prices.py", 1, 1) == [shop.git("rev-parse", "HEAD")]
    for path, line in [("new.py", 1), ("gone.py", 1), ("src/prices.py", 999), ("src", 1)]:
        assert repo.blame(path, line, line) == []


def test_a_model_hears_that_its_search_failed(shop, failing):
    assert grep(shop, "walrus") == "Nothing was found."
    assert grep(shop, "price(").startswith("This failed")
    failing("grep")
    assert "fatal: broken" in grep(shop, "price")


def test_a_model_gets_twenty_matches_of_each_file(shop):
    shop.write("a.txt", "Walrus\n" * 30)
    shop.write("b.txt", "walrus\n")
    shop.commit()
    assert grep(shop, "walrus").split("\n")[19:] == ["a.txt:20| Walrus", "b.txt:1| walrus"]


def test_the_users_settings_change_no_answer(shop):
    shop.write("src/café.py", "price = 1\n")
    shop.commit("Add the café — 日本")

    def answers():
        repo = Repo(shop.root)
        return [
            repo.all_commits(),
            list(repo.changes_to(["src"], ["HEAD"])),
            list(repo.code_commits("HEAD")),
            repo.first_author("src/prices.py"),
            repo.files_with_words(["price"], "HEAD"),
            list(repo.grep("price", "src")),
            repo.changed_since("HEAD~"),
            grep(shop, "price"),
        ]

    plain = answers()
    assert all(plain)
    settings = """
        [i18n]\nlogOutputEncoding = UTF-16
        [color]\nui = always\ngrep = always\ndiff = always
        [core]\nquotePath = true
        [log]\nshowRoot = false\nshowSignature = true\nfollow = true\ndecorate = full
        [diff]\nnoprefix = true\nautoRefreshIndex = false\nrenames = copies
        [grep]\nlineNumber = true\ncolumn = true\npatternType = fixed
        [submodule]\nrecurse = true
    """
    shop.write(".git/config", shop.read(".git/config") + settings)
    os.utime(shop.root / "src/prices.py", (1, 1))
    assert answers() == plain


def test_a_commit_keeps_its_letters_and_lines(shop):
    shop.git("config", "i18n.commitEncoding", "ISO-8859-1")
    shop.git("config", "commit.cleanup", "strip")
    shop.write(".kon/config.yaml", "commit_message: '#7 café'")
    shop.kon(*START)
    assert Repo(shop.root).all_commits()[-1].subject == "#7 café"


@pytest.mark.parametrize("operation", ["revert", "cherry-pick"])
def test_no_turn_is_committed_while_git_waits(shop, operation):
    for text in "abc":
        shop.write("f", text)
        shop.commit(text)
    second = shop.git("rev-parse", "HEAD~")
    shop.design(turns=0)
    shop.git(operation, second, check=False)
    shop.write("f", "resolved")
    shop.git("add", "f")
    assert f"a {operation} is under way" in shop.submit("cache", turn("exploration"), code=3).err
    shop.git("-c", "core.editor=true", operation, "--continue")


@pytest.mark.parametrize("flag", ["--context", "--plan"])
def test_an_ignored_file_is_not_copied_into_a_record(shop, flag):
    deal = "# Deal\n\nAcme pays 1.2M.\n"
    shop.write(".gitignore", "notes/\nmine\n")
    for path in ("notes/deal.md", "notes/clone/deal.md", "clone/deal.md", "../out/deal.md", ".env"):
        shop.write(path, deal)
    shop.write("clone/.gitignore", "deal.md\n")
    for clone in ("notes/clone", "clone"):
        shop.git("init", "-q", clone)
    for link, target in {"link.md": "notes/deal.md", "mine": "../out", "env.md": ".env"}.items():
        (shop.root / link).symlink_to(target)
    for path in (
        "notes/deal.md",
        "notes/clone/deal.md",
        "clone/deal.md",
        "link.md",
        "mine/deal.md",
    ):
        said = shop.kon(*START, flag, path, code=2).err
        assert "is ignored by git" in said and "on purpose" in said
    assert "file of secrets" in shop.kon(*START, flag, "env.md", code=2).err
    assert not (shop.root / ".kon").exists()
    shop.kon(*START, flag, "../out/deal.md")
    assert "Acme" in shop.git("show", "HEAD")


def test_python_refuses_ignored_context(shop):
    shop.write(".gitignore", "deal.md\n")
    deal = shop.write("deal.md", "Acme pays 1.2M.\n")
    with pytest.raises(UsageError, match="ignored by git"):
        kon.run(kon.Motion("Pricing", model="opus", context=(str(deal),)), repo=shop.root)


def test_a_hook_and_a_check_of_a_branch_do_not_load_gitpython(shop):
    shop.design()
    script = """
import sys
from kon.cli import cli
for command in (["hook"], ["check", "--base", "HEAD"]):
    try:
        cli(command)
    except SystemExit as end:
        assert not end.code
sys.exit("git" in sys.modules)
"""
    event = {"hook_event_name": "PreToolUse", "tool_input": {"file_path": "src/prices.py"}}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=shop.root, input=json.dumps(event).encode()
    )
    assert done.returncode == 0
