"""`kon init`: the config, prompts, skill, hook and workflow. Nothing is committed."""

import json
import os
import re
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from kon.errors import UsageError, notify
from kon.storage import files
from kon.storage.config import OVERRIDES, REPOSITORY_FILE, SHIPPED
from kon.storage.repo import Repo

# Claude Code reads the first. Codex, Cursor, Copilot and Gemini CLI share the second.
SKILLS = (".claude/skills/kon/SKILL.md", ".agents/skills/kon/SKILL.md")
WORKFLOW = ".github/workflows/kon.yml"

_DISTRIBUTION = "kon-debate"
# A bare name would install whatever a stranger has registered under it; this host cannot exist.
_UNKNOWN_SOURCE = "git+https://EDIT-ME.invalid/kon.git"
# It goes into a shell line inside YAML, so it holds no quote, space or dollar.
_URL = r"(?:git\+)?https://[\w.-]+(?::\d+)?/[\w./@+%~=#-]+"
HOOK_SETTINGS = ".claude/settings.json"
# A teammate may have no kon, or one too old for the command. Neither may stop a tool call.
_HOOK = {"type": "command", "command": "kon hook 2>/dev/null || true", "timeout": 5}
_ENTRY = {"matcher": "Read|Edit|Write", "hooks": [_HOOK]}


@dataclass(frozen=True)
class Placed:
    """One file of `kon init`, and what became of it. `kept` is a user's own, which differs."""

    path: str
    result: Literal["written", "replaced", "merged", "unchanged", "kept"]


@dataclass(frozen=True)
class Setup:
    """What `kon init --json` prints."""

    files: tuple[Placed, ...]
    notes: tuple[str, ...]


def init(
    repo: Repo,
    *,
    templates: bool = False,
    agent: bool = False,
    hooks: bool = False,
    github: bool = False,
    comment: bool = False,
    requirement: str | None = None,
    force: bool = False,
) -> Setup:
    """Write the files that the flags ask for, and the config if there is none."""
    if requirement is not None and not github:
        raise UsageError("--requirement is for the workflow, so it needs --github.")
    if comment and not github:
        raise UsageError("--comment is for the workflow, so it needs --github.")
    wanted: dict[str, str] = {}
    if templates:
        prompts = sorted([*SHIPPED.glob("*.j2"), *SHIPPED.glob("roles/*.md")])
        names = (prompt.relative_to(SHIPPED).as_posix() for prompt in prompts)
        wanted |= {f"{OVERRIDES}/{name}": _shipped(name) for name in names}
    if agent:
        wanted |= dict.fromkeys(_skill_paths(repo), _shipped("init/SKILL.md"))
    if hooks:
        wanted[HOOK_SETTINGS] = settings_with_hook(repo)
    source = _installed_from() if requirement is None else _checked(requirement)
    if github:
        pinned = source or f"{_DISTRIBUTION} @ {_UNKNOWN_SOURCE}"
        wanted[WORKFLOW] = _workflow(pinned, comment)
    # Forcing a newer skill or workflow must not cost the team its config.
    if not wanted or not os.path.lexists(Path(repo.root, REPOSITORY_FILE)):
        wanted = {REPOSITORY_FILE: _shipped("init/config.yaml")} | wanted
    placed = [_placement(repo, path, text, force) for path, text in wanted.items()]
    for each in placed:
        if each.result in ("written", "replaced", "merged"):
            files.write_text(repo.root, each.path, wanted[each.path])
    notes = []
    if github and not source and Placed(WORKFLOW, "kept") not in placed:
        notes.append(
            f"The workflow cannot install kon yet. In {WORKFLOW}, replace {_UNKNOWN_SOURCE} with "
            "kon's git URL, or run: kon init --github --force --requirement git+https://HOST/PATH"
        )
    return Setup(tuple(placed), tuple(notes))


def _workflow(requirement: str, comment: bool) -> str:
    text = _shipped("init/workflow.yml").replace("__KON_REQUIREMENT__", requirement)
    if not comment:
        return text
    reads = "  contents: read\n"
    return text.replace(reads, f"{reads}  pull-requests: write\n") + _shipped("init/comment.yml")


def _shipped(name: str) -> str:
    return (SHIPPED / name).read_text(encoding="utf-8")


def _skill_paths(repo: Repo) -> list[str]:
    """Teams often link one skills folder to the other, and then one file serves both."""
    root = Path(os.path.realpath(repo.root))
    real = {Path(os.path.realpath(root / path)) for path in SKILLS}
    for path in SKILLS:
        if real == {root / path}:
            return [path]
    return list(SKILLS)


def _placement(repo: Repo, path: str, text: str, force: bool) -> Placed:
    """Decide what to do with one file. Every file is judged before any is written."""
    target = files.writable(repo.root, path)
    if not target.exists():
        return Placed(path, "written")
    if not target.is_file():
        raise UsageError(f"{path} is not a file, so kon will not write it.")
    try:
        same = files.read_text(repo.root, path) == text
    except ValueError:
        same = False
    if same:
        return Placed(path, "unchanged")
    if path == HOOK_SETTINGS:
        return Placed(path, "merged")
    if force:
        return Placed(path, "replaced")
    return Placed(path, "kept")


def _checked(requirement: str) -> str:
    """Validate --requirement, and return it in the form that pip takes."""
    if re.fullmatch(rf"{_DISTRIBUTION}==[\w.+]+", requirement):  # for a team's own index
        notify("kon is on no public registry. Unless CI uses your own index, give a git URL.")
        return requirement
    url = re.sub(rf"^{_DISTRIBUTION}\s*@\s*", "", requirement.strip())
    if not re.fullmatch(_URL, url):
        raise UsageError(
            "--requirement is git+https://HOST/PATH[@REF] or the https URL of a wheel, since kon "
            "is on no registry. It is committed, so it holds no credentials or local path."
        )
    if not url.startswith("git+") and not url.endswith((".whl", ".tar.gz", ".zip")):
        url = f"git+{url}"
    return f"{_DISTRIBUTION} @ {url}"


def _installed_from() -> str | None:
    """The git commit that this kon was installed from, if another machine could fetch it."""
    try:
        origin = json.loads(metadata.distribution(_DISTRIBUTION).read_text("direct_url.json") or "")
        url, vcs = urlsplit(origin["url"]), origin["vcs_info"]
        if vcs["vcs"] != "git" or url.hostname in (None, "localhost", "127.0.0.1"):
            return None
        host = url.hostname
        if url.port and url.scheme == "https":
            host = f"{host}:{url.port}"
        # Always https: the workflow has no secret, and so no SSH key.
        requirement = f"git+https://{host}{url.path}@{vcs['commit_id']}"
        if "subdirectory" in origin:
            requirement += f"#subdirectory={origin['subdirectory']}"
        return _checked(requirement)
    except (metadata.PackageNotFoundError, ValueError, KeyError, UsageError):
        return None


def settings_with_hook(repo: Repo) -> str:
    """The text of the settings, with the hook and all that they held before."""
    try:
        text = files.read_text(repo.root, HOOK_SETTINGS) or ""
        settings = json.loads(text.strip() or "{}")
        entries = settings.setdefault("hooks", {}).setdefault("PreToolUse", [])
        if re.search(r"\bkon hook\b", json.dumps(settings["hooks"])):
            return text
        entries.append(_ENTRY)
    except (ValueError, RecursionError) as error:
        raise UsageError(
            f"{HOOK_SETTINGS} cannot be read as JSON, so it is left alone: {error}."
        ) from None
    except AttributeError:
        problem = "it should be an object, with a list at hooks.PreToolUse"
        raise UsageError(f"{HOOK_SETTINGS} is left alone: {problem}.") from None
    indent = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    return json.dumps(settings, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"
