"""What the tests of faults set up, and what they expect to find afterwards."""

import time

from kon.record.reader import parse
from scripted.design import FORMS

DESIGN = ("design", "Cache price lookups", "--id", "cache")
QUICK = ("--model", "openai:gpt-5")  # a new process loads this SDK in under half the time
RECORD, PLAN = ".kon/design-debate-cache.md", ".kon/plan-cache.md"


def kinds(project, path=RECORD):
    return tuple(turn.kind for turn in parse(project.read(path), path)[0].turns)


def assert_finished(project, turns=FORMS):
    """Each turn is there once, with a commit of its own, and nothing is left over."""
    assert kinds(project) == tuple(turns)
    subjects = project.git("log", "--format=%s", "--", RECORD).split("\n")
    assert len([subject for subject in subjects if "open design" not in subject]) == len(turns)
    assert project.git("status", "--porcelain", "--ignored", "--", ".kon") == ""
    assert project.errors() == []
    assert not project.status("cache")["uncommitted"]
    assert not list(project.root.glob(".git/kon/spool/*/[rip]*.json"))


def hook(project, name, script):
    path = project.root / project.git("rev-parse", "--git-path", f"hooks/{name}")
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def configure(home, text):
    """Write the user's own config."""
    path = home / ".config/kon/config.yaml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def everything_kept(project):
    """The text of the records, the spool, the logs and the history."""
    folders = (project.root / ".kon", project.root / ".git/kon")
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    texts = [path.read_text(errors="replace") for path in files]
    return "\n".join([*texts, project.git("log", "--all", "-p")])
