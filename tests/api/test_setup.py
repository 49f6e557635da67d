import json
import re
from importlib import metadata
from types import SimpleNamespace

import pytest
import yaml

from kon.api.setup import SKILLS, WORKFLOW
from kon.storage.config import Config, load_config
from kon.storage.repo import Repo
from project import Project

CONFIG = ".kon/config.yaml"
COMMIT = "0123456789abcdef0123456789abcdef01234567"


def results(done):
    return {each["path"]: each["result"] for each in done.json["files"]}


def installed_from(monkeypatch, origin):
    found = SimpleNamespace(read_text=lambda name: origin and json.dumps(origin))
    monkeypatch.setattr(metadata, "distribution", lambda name: found)


def from_git(url):
    return {"url": url, "vcs_info": {"vcs": "git", "commit_id": COMMIT}}


def test_the_config_changes_no_setting_and_is_not_committed(shop):
    assert results(Project(shop.root / "src").kon("init", "--json")) == {CONFIG: "written"}
    assert load_config(Repo(shop.root)) == Config()
    assert shop.git("status", "--porcelain") == "?? .kon/"
    assert shop.subjects() == ["Add the shop"]


def test_the_examples_work_when_uncommented(shop):
    shop.kon("init")
    shop.write(CONFIG, re.sub(r"(?m)^# ", "", shop.read(CONFIG)))
    config = load_config(Repo(shop.root))
    assert (config.exclude, config.adr) == (("vendor/", "*.min.js"), ("docs/decisions",))
    assert len(config.origins) == 8
    calls = shop.kon("debate", "Cache?", "--panel", "review", "--dry-run", "--json").json["calls"]
    assert {call["seat"] for call in calls} == {"Operator", "Security", "Skeptic", "Judge"}


def test_a_persons_file_is_kept_unless_it_is_forced(shop):
    shop.write(CONFIG, "broken: [")
    assert "--force would replace it" in shop.kon("init").out
    assert shop.read(CONFIG) == "broken: ["
    assert results(shop.kon("init", "--force", "--json")) == {CONFIG: "replaced"}
    shop.write(CONFIG, shop.read(CONFIG).replace("\n", "\r\n"))
    assert results(shop.kon("init", "--json")) == {CONFIG: "unchanged"}


def test_forcing_the_skill_leaves_the_config(shop):
    shop.write(CONFIG, "model: sonnet\n")
    shop.write(SKILLS[0], "mine")
    assert results(shop.kon("init", "--agent", "--json"))[SKILLS[0]] == "kept"
    shop.kon("init", "--agent", "--force")
    assert shop.read(CONFIG) == "model: sonnet\n"
    assert shop.read(SKILLS[0]) == shop.read(SKILLS[1])


@pytest.mark.parametrize("link", [".kon", CONFIG, ".claude", SKILLS[1]])
def test_nothing_is_written_if_any_path_is_a_link(shop, tmp_path, link):
    (outside := tmp_path / "outside").mkdir()
    (shop.root / link).parent.mkdir(parents=True, exist_ok=True)
    (shop.root / link).symlink_to(outside / "file" if "/" in link else outside)
    before = set(shop.root.rglob("*"))
    flags = [] if link == CONFIG else ["--agent"]
    assert "symbolic link" in shop.kon("init", "--force", *flags, code=2).err
    assert set(shop.root.rglob("*")) == before
    assert not list(outside.iterdir())


def test_skill_folders_that_are_linked_together_get_one_file(shop):
    (shop.root / ".agents/skills").mkdir(parents=True)
    (shop.root / ".claude").mkdir()
    (shop.root / ".claude/skills").symlink_to("../.agents/skills")
    assert list(results(shop.kon("init", "--agent", "--json"))) == [CONFIG, SKILLS[1]]
    assert "name: kon" in shop.read(SKILLS[0])


def test_a_folder_in_the_way_is_named(shop):
    (shop.root / CONFIG).mkdir(parents=True)
    assert "is not a file" in shop.kon("init", "--force", code=2).err


def test_it_needs_a_repository(tmp_path):
    assert "not a git repository" in Project(tmp_path).kon("init", code=2).err


def test_copied_prompts_override_and_are_not_taken_for_records(shop):
    written = results(shop.kon("init", "--templates", "--agent", "--json"))
    assert ".kon/templates/roles/skeptic.md" in written
    assert not [path for path in written if "/site/" in path or "/init/" in path]
    assert shop.kon("list", "--json").json == []
    assert shop.errors() == []
    shop.write(".kon/templates/exploration.j2", "Look under every stone.")
    shop.design(turns=0)
    assert "Look under every stone." in shop.kon("next", "cache").out


@pytest.mark.parametrize(
    "url",
    [
        "https://git.example/team/kon.git",
        "https://me:hunter2@git.example/team/kon.git?token=hunter2",
        "ssh://git@git.example:2222/team/kon.git",
    ],
)
def test_the_workflow_installs_the_commit_that_this_kon_came_from(shop, monkeypatch, url):
    installed_from(monkeypatch, from_git(url))
    assert shop.kon("init", "--github", "--json").json["notes"] == []
    text = shop.read(WORKFLOW)
    assert f"kon-debate @ git+https://git.example/team/kon.git@{COMMIT}" in text
    assert "hunter2" not in text
    assert yaml.safe_load(text)["jobs"]


@pytest.mark.parametrize(
    "origin", [None, {"url": "file:///home/me/kon", "dir_info": {}}, from_git("file:///home/me/k")]
)
def test_with_no_source_it_writes_nothing_and_asks_for_one(shop, monkeypatch, origin):
    installed_from(monkeypatch, origin)
    said = shop.kon("init", "--github", "--agent", code=2).err
    assert "needs an address to install kon from" in said and "--requirement" in said
    assert shop.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    "url", ["git@github.com-work:team/kon.git", "https://me:hun/t#er2@github.com/team/kon.git/"]
)
def test_a_checkout_gives_its_remote_and_commit(shop, monkeypatch, url):
    installed_from(monkeypatch, {"url": (shop.root / "src").as_uri(), "dir_info": {}})
    shop.git("remote", "add", "origin", url)
    shop.kon("init", "--github", code=2)  # the folder is no part of that repository
    shop.git("update-ref", "refs/remotes/origin/main", "HEAD")
    shop.write("src/pyproject.toml", "")
    shop.commit()
    assert "pushed" in shop.kon("init", "--github", code=2).err
    shop.git("update-ref", "refs/remotes/origin/main", "HEAD")
    shop.kon("init", "--github")
    pinned = f"git+https://github.com/team/kon.git@{shop.git('rev-parse', 'HEAD')}"
    assert f"'kon-debate @ {pinned}#subdirectory=src'" in shop.read(WORKFLOW)


def test_each_file_that_git_ignores_is_named(shop):
    shop.write(".gitignore", ".claude/\n*.yaml\n")
    notes = shop.kon("init", "--agent", "--hooks", "--json").json["notes"]
    named = [re.match(r"git ignores (\S+),", note)[1] for note in notes]
    assert named == [CONFIG, SKILLS[0], ".claude/settings.json"]


@pytest.mark.parametrize(
    ("given", "written"),
    [
        ("https://git.example/kon", "kon-debate @ git+https://git.example/kon"),
        (
            "kon-debate@git+https://git.example/kon@v1",
            "kon-debate @ git+https://git.example/kon@v1",
        ),
        ("https://files.example/kon.whl", "kon-debate @ https://files.example/kon.whl"),
        ("kon-debate==0.1.0", "kon-debate==0.1.0"),
    ],
)
def test_a_flag_gives_the_requirement(shop, given, written):
    shop.kon("init", "--github", "--requirement", given)
    assert written in shop.read(WORKFLOW)
    assert "__KON" not in shop.read(WORKFLOW)


@pytest.mark.parametrize(
    "given",
    [
        "",
        "/home/me/kon",
        "git+https://me:hunter2@git.example/kon",
        "https://a.example/'b'",
    ],
)
def test_a_requirement_that_cannot_be_committed_is_refused(shop, given):
    assert "hunter2" not in shop.kon("init", "--github", "--requirement", given, code=2).err
    assert shop.git("status", "--porcelain") == ""
