"""The commands that set kon up: init, doctor and mcp."""

import sys
from collections.abc import Iterator
from dataclasses import asdict
from importlib.util import find_spec
from textwrap import indent
from typing import Any

import click

from kon.api import open_repo, setup
from kon.api.doctor import (
    AgentCheck,
    ConfigCheck,
    CredentialsCheck,
    Diagnosis,
    ExtraCheck,
    GitCheck,
    ModelCheck,
    PanelCheck,
    examine,
)
from kon.cli.output import answer, command, note, option, say, say_json, switch, wants_json
from kon.cli.session import amount
from kon.errors import MissingExtra
from kon.text.strings import one_line, plural

_PLACED = {
    "written": "Wrote {}",
    "replaced": "Replaced {}",
    "merged": "Added the hook to {}",
    "unchanged": "{} is up to date.",
    "kept": "Kept your {}. --force would replace it.",
}


@command()
@switch("--templates", "Copy the prompts and roles, to edit them.")
@switch("--agent", "Add a skill with which coding agents use kon.")
@switch("--hooks", "Have `kon hook` tell Claude Code what was decided.")
@switch("--github", "Add a workflow that checks pull requests.")
@switch("--comment", "Have it keep the summary in one comment.")
@option("--model", "SEAT", "Have this Verifier review each pull request.")
@option("--requirement", "URL", "Where the workflow installs kon from.")
@switch("--force", "Replace files that differ from kon's own.")
def init(**wanted: Any) -> None:
    """Write a commented config; also prompts, a skill or a workflow.

    kon works without any of them. Nothing is committed. With another flag, --force replaces only
    that flag's files, and leaves the config alone.
    """
    done = setup.init(open_repo(), **wanted)
    if wants_json():
        say_json(asdict(done))
        return
    for each in done.files:
        say(_PLACED[each.result].format(each.path))
    if any(each.result in setup.CHANGED for each in done.files):
        say("Nothing is committed: that is left to you.")
    for line in done.notes:
        note(line)


@command()
@option("--model", "SEAT", "Try this in place of the default model.")
@switch("--offline", "Ask no model, and start no agent.")
@option("--timeout", "S", "The wait for a model; 60 by default.", type=amount, default=60)
def doctor(**given: Any) -> None:
    """Show what is in force and why, and whether the models answer.

    Each configured model is sent one short line, and nothing of the repository. It exits 1 if it
    finds a problem.
    """
    found = examine(**given)
    answer(asdict(found), "\n".join(_report(found)))
    if found.problems:
        sys.exit(1)


@click.command()
@option(
    "--repo",
    "DIR",
    "The repository, if the client starts kon elsewhere.",
    "folder",
    type=click.Path(exists=True, file_okay=False, resolve_path=True),
    default=".",
)
def mcp(folder: str) -> None:
    """Serve kon to a coding agent, as MCP tools over stdio.

    The tools are list, search, why, show, check, start, status, next, submit and verify. Approval
    is not one of them.
    """
    if not find_spec("mcp"):
        raise MissingExtra("`kon mcp`", "mcp")
    from kon.mcp_server import build

    build(folder).run("stdio")


# What `kon doctor` found, for a person to read.

_Row = tuple[str, str]  # a label, and the text beside it


def _report(found: Diagnosis) -> Iterator[str]:
    """The report, line by line."""
    yield f"kon {found.version}"
    sections = {
        "Git": _git(found.git),
        "Config": _config(found.config),
        "Providers": map(_credentials, found.credentials),
        "Models": map(_model, found.models),
        "Agents": _agents(found.agents),
        "Extras": map(_extra, found.extras),
        "Panels": map(_panel, found.panels),
    }
    for title, section in sections.items():
        rows = list(section)
        width = max((len(label) for label, _ in rows), default=0)
        yield f"\n{title}"
        yield from [f"  {label:<{width}}  {text}" for label, text in rows] or ["  none"]
    yield f"\nRoles\n  {', '.join(found.roles)}\n"
    yield plural(len(found.problems), "problem") if found.problems else "No problems."
    for problem in found.problems:
        yield indent(problem, "  ")


def _git(git: GitCheck) -> Iterator[_Row]:
    if git.root:
        yield "repository", f"{git.root}, on {git.branch or 'a detached HEAD'}"
        yield "identity", git.identity or "none"
    if git.note:
        yield "note", git.note


def _config(config: ConfigCheck) -> Iterator[_Row]:
    for whose, file in config.files.items():
        if file:
            yield f"{whose} file", file.path if file.exists else f"{file.path} (absent)"
    if not config.loaded:
        yield "broken", "see the problems below; these are the settings without that part"
    for key, setting in config.settings.items():
        shown = one_line(_value(setting.value)) or "none"
        yield key, f"{shown} ({setting.origin})"


def _value(value: object) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(_value, value))
    if isinstance(value, float):
        return f"{value:g}"
    return str(value)


def _credentials(check: CredentialsCheck) -> _Row:
    if not check.ready:
        text = f"needs {' and '.join(check.missing)}"
    elif check.source:
        text = f"ready, with credentials from {check.source}"
    elif check.server:
        text = "ready if it is running and wants no key"
    else:
        text = "ready"
    if check.server:
        text += f"; server {check.server} ({check.server_origin})"
    return check.provider, text


def _model(check: ModelCheck) -> _Row:
    state = check.state if check.state == "answers" else f"{check.state}:"
    return check.model, f"({', '.join(check.used_by)}) {state} {check.summary}"


def _agents(agents: list[AgentCheck]) -> Iterator[_Row]:
    absent = []
    for agent in agents:
        if agent.path:
            yield agent.name, f"{agent.path}. To use it: {agent.line}"
        elif agent.lacks_adapter:
            yield agent.name, f"installed, without its adapter. Run: {agent.line}"
        elif agent.origin != "default":
            yield agent.name, f"{agent.program} is not on PATH: {agent.line}"
        else:
            absent.append(agent.name)
    if absent:
        yield "not on PATH", ", ".join(absent)


def _extra(extra: ExtraCheck) -> _Row:
    return extra.name, "installed" if extra.installed else f"missing. Run: {extra.install}"


def _panel(panel: PanelCheck) -> _Row:
    text = f"{'; '.join(panel.seats)} ({panel.origin})"
    return panel.name, f"{text}; cannot run" if panel.error else text
