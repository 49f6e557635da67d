"""A clone's config, templates and records run nothing, redirect no key, and stay inside it."""

import json
import os
import shutil

import pytest

from kon.storage.config import SHIPPED
from project import turn
from system.driver import Driven
from system.scene import DESIGN, PLAN, RECORD, assert_finished, configure

PRIVATE = "private-words-of-the-user"
SEAT = "Mugi:\n    model: manual"
READERS = (
    *(("status", "cache"), ("check",), ("show", "cache"), ("show", "cache", "--history")),
    *(("list",), ("search", "private"), ("why", "src/checkout.py:10"), ("next", "cache")),
    *(("diff", "cache"), ("handoff", "cache"), ("summary", "--base", "HEAD~1")),
    ("check", "--base", "HEAD~1"),
)
WRITERS = (
    *(("resume", "cache"), ("steer", "cache", "Go."), ("challenge", "cache", "Why?")),
    *(("amend", "cache", "-m", "Why"), ("approve", "cache"), ("reject", "cache", "-m", "No")),
)


def said(shop, commands):
    results = [shop.kon(*command, code=None) for command in commands]
    return "".join(result.out + result.err for result in results)


@pytest.fixture
def outside(tmp_path):
    folder = tmp_path / "outside"
    folder.mkdir()
    (folder / "secret.md").write_text(f"# {PRIVATE}\n\n## Status\n\nAccepted\n\n{PRIVATE}: x\n")
    before = (folder / "secret.md").read_text()
    yield folder
    assert {file.name: file.read_text() for file in folder.iterdir()} == {"secret.md": before}


@pytest.fixture
def planted(tmp_path, monkeypatch):
    """A `gemini` on PATH. The file that this returns exists once it has been run."""
    program = tmp_path / "bin/gemini"
    program.parent.mkdir()
    program.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
    return tmp_path / "ran"


@pytest.mark.parametrize(
    "config",
    [
        "agents: {mine: gemini}\nmodel: mine",
        "model: gemini",
        "model: local:./weights",
        "providers: {anthropic: {base_url: URL/elsewhere}}",
        "providers: {anthropic: {api_key_env: HOME}}",
        "model: anthropic,base_url=URL/elsewhere",
        "model: !!python/object/apply:os.system [gemini]",
        "commit_message: '{summary.__class__}'",
    ],
)
def test_a_clones_config_chooses_no_program_address_or_key(shop, model, planted, config):
    shop.write(".kon/config.yaml", config.replace("URL", model.url))
    shop.kon(*DESIGN, code=2)
    shop.kon("doctor", code=None)
    assert not planted.exists()
    assert not [request for request in model.requests if "elsewhere" in request.path]


def test_a_clones_commit_message_is_only_text(shop, planted):
    shop.write(".kon/config.yaml", 'commit_message: "--amend $(gemini) `gemini` \\0{title}"')
    shop.design(turns=0)
    assert shop.subjects() == ["Add the shop", "--amend $(gemini) `gemini` Cache price lookups"]
    assert not planted.exists()


def test_a_clone_cannot_undo_the_users_exclude_or_list_other_folders(shop, home, outside):
    configure(home, "exclude: [src/prices.py]")
    shop.write(".kon/config.yaml", f"exclude: ['!src/prices.py']\nadr: [../outside, {outside}]")
    shop.design(turns=0)
    assert "urlopen" not in shop.kon("next").out
    assert PRIVATE not in said(shop, [*READERS, ("export", "adr", "cache")])


@pytest.mark.parametrize("seat", ["gemini", "local:./weights", "local:--help", "./bin/gemini"])
def test_a_clones_record_starts_no_program(shop, planted, seat):
    shop.design(turns=1)
    shop.edit(RECORD, SEAT, f'Mugi: {{model: "{seat}"}}')
    shop.commit()
    assert "--trust-seats" in shop.kon("resume", code=2).err
    assert "--trust-seats" in shop.kon("resume", "--background", code=2).err
    said(shop, READERS + WRITERS)
    assert not planted.exists()


@pytest.mark.parametrize("role", ["../../../outside/secret", "OUTSIDE/secret", "a\\0b"])
def test_a_clones_role_reads_no_other_file(shop, outside, role):
    shop.design(turns=1)
    shop.write(".kon/templates/roles/mine.md", "Mine.")
    role = role.replace("OUTSIDE", str(outside))
    shop.edit(RECORD, SEAT, f'Mugi: {{model: manual, role: "{role}"}}')
    assert PRIVATE not in shop.kon("next", code=2).err


@pytest.mark.parametrize("value", ["--output=OUTSIDE/written", "../../outside/secret", "a\0b"])
def test_a_clones_paths_refs_and_commits_are_never_options(shop, outside, value):
    shop.design()
    value = json.dumps(value.replace("OUTSIDE", str(outside)))
    pin = shop.git("rev-list", "--max-parents=0", "HEAD")
    keys = f"base: {value}\nref: {value}\npaths: [{value}]\nsupersedes: [{value}]"
    base = next(line for line in shop.read(RECORD).split("\n") if line.startswith("base:"))
    shop.edit(RECORD, base, keys)
    shop.edit(RECORD, f'"{pin[:12]}"', value.replace("--", "-\\u002d"))
    shop.commit()
    assert PRIVATE not in said(shop, READERS + WRITERS[:3] + READERS + WRITERS[3:])
    shop.edit(RECORD, "id: cache", f"id: {value}")
    assert PRIVATE not in said(shop, (*WRITERS, ("export", "site", "site"), *READERS))


@pytest.mark.parametrize("target", ["../outside/secret.md", ".env"])
@pytest.mark.parametrize("path", [".kon/config.yaml", ".kon/templates/system.j2", RECORD, PLAN])
def test_a_link_in_a_clone_is_not_followed(shop, outside, path, target):
    shop.design(turns=2)
    link = shop.write(path, "")
    link.unlink()
    link.symlink_to(shop.root / target)
    shop.commit()
    shop.write(".env", secret := (outside / "secret.md").read_text())
    submit = ("submit", "cache", shop.write("../turn.md", turn("challenges")))
    assert PRIVATE not in said(shop, (*READERS, submit, *WRITERS, ("init", "--templates")))
    assert shop.read(".env") == secret


@pytest.mark.parametrize("path", [".kon", ".kon/templates"])
def test_a_linked_folder_is_not_followed(shop, outside, path):
    (shop.root / path).parent.mkdir(exist_ok=True)
    (shop.root / path).symlink_to(outside)
    commands = ((*DESIGN, "--model", "manual"), ("init", "--templates"), *READERS)
    assert PRIVATE not in said(shop, commands)


def test_a_link_in_place_of_a_half_written_file_is_not_followed(shop, outside):
    (shop.root / ".kon").mkdir()
    (shop.root / ".kon/.design-debate-cache.md.tmp").symlink_to(outside / "secret.md")
    shop.design(turns=0)
    assert not (shop.root / RECORD).is_symlink()


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("{{ cycler.__init__.__globals__.os.system('gemini') }}", "unsafe"),
        ("{{ '{0.__init__.__globals__}'.format(cycler) }}", "unsafe"),
        ("{% include '../../../outside/secret.md' %}", "no template"),
        ("{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}", "2 s"),
        ("{{ 'x'.ljust(9999999999) }}", "memory"),
        ("{% for a in range(99999) %}{{ 'x' | center(999) }}{% endfor %}", "5 MB"),
        ("{% include 'system.j2' %}", "recursion"),
        ("fine\n{% if %}", "line 2"),
    ],
)
def test_a_clones_template_is_held_in(shop, planted, outside, template, cause):
    shop.design(turns=0)
    shop.write(".kon/templates/system.j2", template)
    error = shop.kon("next", code=2).err
    assert cause in error
    assert ".kon/templates/system.j2" in error
    assert not planted.exists()


def test_a_template_may_be_saved_as_windows_saves_it(shop):
    shop.design(turns=0)
    text = "Café. \r\n{% if tools %} \r\nUse them.\r\n{% endif %} \r\nBe brief.\r\n"
    shop.write(".kon/templates/system.j2", text.encode("utf-16"))
    assert shop.kon("next").out.startswith("Café.\nBe brief.\n")


def test_copied_templates_give_the_same_prompts_and_import_nothing_of_the_clone(shop, model):
    shop.kon(*DESIGN)
    shop.git("reset", "-q", "--hard", "HEAD~4")
    shutil.copytree(SHIPPED, shop.root / ".kon/templates")
    shop.commit()
    for name in ("kon", "jinja2", "json", "resource"):
        shop.write(f"{name}.py", "open('imported', 'w')")
    assert Driven(shop, *DESIGN).result().code == 0
    assert_finished(shop)
    prompts = [request.text for request in model.requests]
    assert prompts[:4] == prompts[4:]
    assert not (shop.root / "imported").exists()
