"""The commit that is safe in someone else's repository."""

import subprocess

import pytest

from project import Project, turn
from scripted import design
from scripted.design import FORMS
from system.scene import DESIGN, PLAN, RECORD, assert_finished, hook, kinds


def leave_work(shop):
    """Work of the user's in every state. Returns a function that says whether it is untouched."""
    shop.write("src/prices.py", "staged\n")
    shop.write("src/new.py", "new\n")
    shop.git("add", "src")
    shop.write("src/prices.py", "staged, and edited again\n")
    shop.write("src/intended.py", "intended\n")
    shop.git("add", "-N", "src/intended.py")
    shop.git("rm", "-q", "src/checkout.py")
    shop.write("notes.txt", "untracked\n")

    def state():
        commands = (("status", "--porcelain=2"), ("diff",), ("diff", "--cached"))
        return [shop.git(*command, "--", ".", ":!.kon") for command in commands]

    before = state()
    return lambda: state() == before


def plain(shop):
    return shop


def linked_worktree(shop):
    shop.git("worktree", "add", "-q", "../linked")
    return Project(shop.root.parent / "linked")


def sparse_checkout(shop):
    shop.git("sparse-checkout", "set", "src")
    return shop


def submodule(shop):
    outer = Project.shop(shop.root.parent / "outer")
    outer.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", str(shop.root), "inner")
    return Project(outer.root / "inner")


def sha256(shop):
    return Project.shop(shop.root.parent / "sha256", "--object-format=sha256")


def split_index(shop):
    shop.git("update-index", "--index-version=4", "--split-index")
    return shop


def detached_head(shop):
    shop.git("switch", "-q", "--detach")
    return shop


def autocrlf(shop):
    shop.git("config", "core.autocrlf", "true")
    return shop


def odd_folder(shop):
    return Project(shop.root.rename(shop.root.parent / "-é $HOME [a]*'\"\n:x"))


@pytest.mark.parametrize(
    "kind",
    [
        *(plain, linked_worktree, sparse_checkout, submodule, sha256, split_index),
        *(detached_head, autocrlf, odd_folder),
    ],
)
def test_a_debate_commits_its_own_files_and_leaves_the_users_work(shop, model, kind):
    shop = kind(shop)
    untouched = leave_work(shop)
    shop.kon(*DESIGN)
    assert_finished(shop)
    assert shop.git("diff", "--name-only", "HEAD~4", "HEAD").split() == [RECORD, PLAN]
    assert untouched()


def test_with_no_commit_yet(shop, model):
    shop.git("update-ref", "-d", "HEAD")
    shop.kon(*DESIGN)
    assert_finished(shop)
    assert shop.git("status", "--porcelain") == "A  src/checkout.py\nA  src/prices.py"


def test_a_record_that_a_sparse_checkout_has_dropped(shop):
    shop.design(turns=2)
    shop.git("sparse-checkout", "set", "src")
    assert not (shop.root / RECORD).exists()
    shop.submit("cache", turn("challenges"))
    assert "C3" in shop.git("show", f"HEAD:{RECORD}")
    assert shop.git("ls-tree", "--name-only", "HEAD", ".kon/").split() == [RECORD, PLAN]
    assert shop.git("status", "--porcelain") == ""


def test_a_sparse_index_is_not_put_at_risk(shop, model):
    shop.git("sparse-checkout", "set", "--sparse-index", "src")
    if not shop.git("config", "index.sparse", check=False):
        pytest.skip("git 2.34 lacks that option, and its own `git rm` fails on a sparse index")
    untouched = leave_work(shop)
    assert "`git add -N`" in shop.kon(*DESIGN, code=3).err
    assert untouched()
    shop.git("add", "src/intended.py")
    before = shop.git("status", "--porcelain", "src")
    shop.kon("resume")
    assert_finished(shop)
    assert shop.git("status", "--porcelain", "src") == before


def test_a_checkout_with_crlf_gets_a_diff_of_the_turn_alone(shop):
    shop.git("config", "core.autocrlf", "true")
    shop.git("config", "core.safecrlf", "true")
    shop.design(turns=2)
    (shop.root / RECORD).unlink()
    shop.git("checkout", "--", RECORD)
    shop.submit("cache", turn("challenges"))
    data = (shop.root / RECORD).read_bytes()
    assert data.count(b"\n") == data.count(b"\r\n")
    changed = shop.git("show", "--numstat", "--format=").split()
    assert changed[1:] == ["0", RECORD, "1", "1", PLAN]  # the count in the plan's status


def test_odd_names_of_files_and_of_the_debate(shop, model, monkeypatch):
    for name in ("price é.py", "price\nbreak.py", "price\udcff.py", ":(glob)price*", "-price"):
        shop.write(name, "price = 1\n")
    shop.commit()
    monkeypatch.setenv("GIT_GLOB_PATHSPECS", "1")
    Project(shop.root / "src").kon("design", "Cache price lookups", "--id", "цены")
    assert "price é.py" in model.requests[0].text
    assert kinds(shop, ".kon/design-debate-цены.md") == FORMS
    assert shop.git("status", "--porcelain") == ""


@pytest.mark.parametrize("name", ["pre-commit", "commit-msg"])
def test_a_hook_that_fails(shop, model, name):
    untouched = leave_work(shop)
    failing = hook(shop, name, "echo 'poetry.lock is stale' >&2; exit 1")
    error = shop.kon(*DESIGN, code=3).err
    assert all(p in error for p in ("saved, not committed", "lock is stale", "kon resume cache"))
    assert shop.git("status", "--porcelain", ".kon") == "?? .kon/"
    assert shop.status("cache")["uncommitted"]
    failing.unlink()
    shop.kon("resume")
    assert_finished(shop)
    assert model.forms == FORMS
    assert untouched()


def test_a_submit_whose_commit_failed_is_not_taken_as_the_next_turn(shop):
    shop.kon("debate", "Cache?", "--id", "p", "--seat", "manual", "--seat", "manual")
    shop.submit("p", "Yes.", "--seat", "Seat A")
    failing = hook(shop, "pre-commit", "exit 1")
    shop.submit("p", "No.", "--seat", "Seat B", code=3)
    failing.unlink()
    shop.submit("p", "No.", "--seat", "Seat B")
    assert kinds(shop, ".kon/debate-p.md") == ("argument", "argument")
    shop.submit("p", "No.", "--seat", "Seat B")
    assert len(kinds(shop, ".kon/debate-p.md")) == 3


@pytest.mark.parametrize("then", ["exit 1", "git add .kon"])
def test_a_hook_that_reformats(shop, model, then):
    script = f"grep -qs '^- ' {PLAN} || exit 0\nperl -pi -e 's/^- /* /' {PLAN}\n{then}"
    hook(shop, "pre-commit", script)
    shop.kon(*DESIGN)
    assert_finished(shop)
    assert "\n* " in shop.git("show", f"HEAD~2:{PLAN}")


def test_a_hook_has_the_users_locale(shop, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    hook(shop, "pre-commit", 'test "$LC_ALL" = C.UTF-8')
    shop.design(turns=0)
    assert len(shop.subjects()) == 2


def test_commits_are_signed_or_not_made(shop, home):
    for key, value in (("commit.gpgsign", "true"), ("gpg.format", "ssh")):
        shop.git("config", key, value)
    shop.git("config", "user.signingkey", str(home / "key"))
    assert "saved, not committed" in shop.kon(*DESIGN, "--model", "manual", code=3).err
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", home / "key"], check=True)
    shop.kon("resume")
    assert "SSH SIGNATURE" in shop.git("cat-file", "commit", "HEAD")


@pytest.mark.parametrize("operation", ["merge", "rebase", "cherry-pick"])
def test_nothing_is_committed_during(shop, model, operation):
    for switch, text in ((("-c", "other"), "theirs"), (("main",), "ours")):
        shop.git("switch", "-q", *switch)
        shop.write("clash", text)
        shop.commit(text)
    shop.git(operation, "other", check=False)
    before = shop.git("rev-parse", "HEAD"), shop.git("ls-files", "--stage")
    assert f"a {operation} is under way" in shop.kon(*DESIGN, code=3).err
    assert (shop.git("rev-parse", "HEAD"), shop.git("ls-files", "--stage")) == before
    shop.git(operation, "--abort")
    shop.kon("resume")
    assert_finished(shop)
    assert model.forms == FORMS


@pytest.mark.parametrize("start", ["HEAD", "HEAD~1"])  # with the record, and without
def test_a_branch_switched_mid_run_gets_no_commit(shop, model, start):
    model.instead["plan"] = lambda body: shop.git("switch", "-qc", "b", start) or design.reply(body)
    error = shop.kon(*DESIGN, code=3).err
    assert all(part in error for part in ("no longer main", "kon resume cache"))
    assert shop.git("rev-parse", "b") == shop.git("rev-parse", start.replace("HEAD", "main"))
    shop.git("switch", "-q", "main")
    shop.kon("resume")
    assert_finished(shop)
    assert model.forms == FORMS


def test_inside_a_hook_nothing_is_committed_or_switched(shop):
    inside = hook(shop, "pre-commit", "kon design Cache --id cache --model manual --branch; true")
    shop.write("mine", "mine")
    shop.commit("Mine")
    assert shop.git("show", "--name-only", "--format=%D") == "HEAD -> main\n\nmine"
    inside.unlink()
    shop.kon("resume")
    assert shop.git("show", "--name-only", "--format=%D") == f"HEAD -> kon/cache\n\n{RECORD}"


def test_branch_and_ref(shop, model):
    untouched = leave_work(shop)
    shop.kon(*DESIGN, "--branch", "--ref", "PROJ-123")
    assert shop.git("branch", "--show-current") == "kon/cache"
    assert shop.git("rev-list", "--count", "main") == "1"
    assert all(subject.endswith("(PROJ-123)") for subject in shop.subjects()[1:])
    assert_finished(shop)
    assert untouched()


def test_no_commit_needs_no_identity_and_may_be_ignored(shop, model, home):
    (home / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    shop.write(".git/info/exclude", ".kon/\n")
    shop.kon(*DESIGN, "--no-commit")
    shop.kon("approve", "cache")
    assert kinds(shop) == (*FORMS, "decision")
    assert (len(shop.subjects()), shop.git("ls-files", ".kon")) == (1, "")


@pytest.mark.parametrize(
    ("path", "text", "said"),
    [
        (".git/info/exclude", ".kon/", "git ignores .kon/design-debate-cache.md"),
        (".git/info/exclude", "plan-*", "git ignores .kon/plan-cache.md"),
        (".git/config", "[user]\nname =\nemail =\n", "no identity"),
        (".kon", "a file", "needs it to be a folder"),
    ],
)
def test_what_would_stop_every_commit_is_refused_before_a_call(shop, model, path, text, said):
    with (shop.root / path).open("a") as opened:
        opened.write(text)
    assert said in shop.kon(*DESIGN, "--branch", code=2).err
    assert (model.requests, shop.git("branch")) == ([], "* main")
    assert not (shop.root / ".kon").is_dir()
