"""`kon init`: the config, prompts, skill, hook and workflow. Nothing is committed."""

import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit
from urllib.request import url2pathname

from kon.api.drafting import seat_from
from kon.errors import KonError, UsageError, notify
from kon.providers.table import PROVIDERS
from kon.runner.cost import price_of
from kon.storage import files
from kon.storage.config import OVERRIDES, REPOSITORY_FILE, SHIPPED, Config
from kon.storage.repo import Repo

# Claude Code reads the first. Codex, Cursor, Copilot and Gemini CLI share the second.
SKILLS = (".claude/skills/kon/SKILL.md", ".agents/skills/kon/SKILL.md")
WORKFLOW = ".github/workflows/kon.yml"
HOOK_SETTINGS = ".claude/settings.json"

_DISTRIBUTION = "kon-debate"
# It goes into a shell line inside YAML, so it holds no quote, space or dollar.
_URL = r"(?:git\+)?https://[\w.-]+(?::\d+)?/[\w./@+%~=#-]+"
# A remote's address, as a URL or as scp writes it. A user name or a token is left behind.
_REMOTE = re.compile(
    r"(?:(?P<scheme>[a-z+]+)://)?(?:.*@)?(?:ssh\.|altssh\.)?(?P<host>[\w-]+(?:\.[\w-]+)+)"
    r"(?(scheme)(?P<port>:\d+)?/|:/?)(?P<path>[^?#]+).*"
)
# A teammate may have no kon, or one too old for the command. Neither may stop a tool call.
_HOOK = {"type": "command", "command": "kon hook 2>/dev/null || true", "timeout": 5}

Result = Literal["written", "replaced", "merged", "unchanged", "kept"]
CHANGED = ("written", "replaced", "merged")


@dataclass
class Placed:
    """One file of `kon init`, and what became of it. `kept` is a user's own, which differs."""

    path: str
    result: Result


@dataclass
class Setup:
    """What `kon init --json` prints."""

    files: list[Placed]
    notes: list[str]


def init(
    repo: Repo,
    templates: bool,
    agent: bool,
    hooks: bool,
    github: bool,
    comment: bool,
    model: str | None,
    requirement: str | None,
    force: bool,
) -> Setup:
    """Write the files that the flags ask for, and the config if there is none."""
    for flag, value in {"requirement": requirement, "comment": comment, "model": model}.items():
        if value not in (None, False) and not github:
            raise UsageError(f"--{flag} is for the workflow, so it needs --github.")
    wanted: dict[str, str] = {}
    if templates:
        prompts = sorted([*SHIPPED.glob("*.j2"), *SHIPPED.glob("roles/*.md")])
        names = (prompt.relative_to(SHIPPED).as_posix() for prompt in prompts)
        wanted |= {f"{OVERRIDES}/{name}": _shipped(name) for name in names}
    if agent:
        wanted |= dict.fromkeys(_skill_paths(repo), _shipped("init/SKILL.md"))
    if hooks:
        wanted[HOOK_SETTINGS] = _settings_with_hook(repo)
    if github:
        source = _installed_from() if requirement is None else _checked(requirement)
        wanted[WORKFLOW] = _workflow(source, comment, model)
    # Forcing a newer skill or workflow must not cost the team its config.
    if not wanted or not os.path.lexists(Path(repo.root, REPOSITORY_FILE)):
        wanted = {REPOSITORY_FILE: _shipped("init/config.yaml")} | wanted
    placed = [Placed(path, _placement(repo, path, text, force)) for path, text in wanted.items()]
    for each in placed:
        if each.result in CHANGED:
            files.write_text(repo.root, each.path, wanted[each.path])
    notes = [
        f"git ignores {path}, so it cannot be committed and your team will not get it. "
        f"To see the rule, run: git check-ignore -v {path}"
        for path in wanted
        if repo.is_ignored(path)
    ]
    return Setup(placed, notes)


def _workflow(requirement: str, comment: bool, model: str | None) -> str:
    text = _shipped("init/workflow.yml").replace("__KON_REQUIREMENT__", requirement)
    if model is not None:
        text = _with_review(text, model)
    if not comment:
        return text
    reads = "  contents: read\n"
    return text.replace(reads, f"{reads}  pull-requests: write\n") + _shipped("init/comment.yml")


def _with_review(workflow: str, spec: str) -> str:
    """Add the Verifier's step. Its runner has a secret, and none of the user's own config."""
    seat = seat_from(spec, Config())
    provider = PROVIDERS.get(seat.provider)
    is_plain = re.fullmatch(r"[\w.:/@,=+-]+", spec)  # it goes into a shell line
    if not (provider and provider.key_variable and is_plain and price_of(seat.model, Config())):
        raise UsageError(
            f"'{spec}' cannot review in a workflow. That needs a hosted model with a key and a "
            "known price, such as --model sonnet."
        )
    key = provider.key_variable
    variables = {key: "secrets"} | {names[0]: "vars" for names in provider.needs_variables}
    notify(f"Set {' and '.join(variables)} in the repository's Actions secrets and variables.")
    env = (f"{name}: ${{{{ {kind}.{name} }}}}" for name, kind in variables.items())
    step = _shipped("init/review.yml").replace("__ENV__", "\n          ".join(env))
    step = step.replace("__KEY__", key).replace("__SEAT__", spec)
    if provider.extra:
        workflow = workflow.replace(f"'{_DISTRIBUTION}", f"'{_DISTRIBUTION}[{provider.extra}]")
    check = "      # Add --require-decided"
    return workflow.replace(check, step + check).replace("minutes: 10", "minutes: 30")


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


def _placement(repo: Repo, path: str, text: str, force: bool) -> Result:
    """Decide what to do with one file. Every file is judged before any is written."""
    target = files.writable(repo.root, path)
    if not target.exists():
        return "written"
    if not target.is_file():
        raise UsageError(f"{path} is not a file, so kon will not write it.")
    with suppress(ValueError):
        if files.read_text(repo.root, path) == text:
            return "unchanged"
    if path == HOOK_SETTINGS:
        return "merged"
    return "replaced" if force else "kept"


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


def _installed_from() -> str:
    """The requirement for the commit that this kon came from. Raises if CI could not fetch it."""
    with suppress(metadata.PackageNotFoundError, ValueError, KeyError, OSError, KonError):
        origin = json.loads(metadata.distribution(_DISTRIBUTION).read_text("direct_url.json") or "")
        url, folder = origin["url"], origin.get("subdirectory")
        commit = origin.get("vcs_info", {}).get("commit_id")
        if url.startswith("file:"):
            checkout = Repo(Path(url2pathname(urlsplit(url).path), folder or ""))
            commit, folder = commit or checkout.commit_id(), checkout.prefix.rstrip("/")
            url = _published_at(checkout, commit)
        remote = _REMOTE.fullmatch(url)
        if remote and commit and not remote["host"].startswith("127."):
            host = re.sub(r"(?<=\.com)-[\w-]+$", "", remote["host"])  # an SSH alias
            port = remote["port"] if remote["scheme"] == "https" else None
            # Always https: the workflow has no secret, and so no SSH key.
            address = f"git+https://{host}{port or ''}/{remote['path'].rstrip('/')}@{commit}"
            return _checked(f"{address}#subdirectory={folder}" if folder else address)
    raise UsageError(
        "Nothing is written. The workflow needs an address to install kon from, and this kon's "
        "source is not pushed to a git host. Add --requirement git+https://HOST/PATH@REF"
    )


def _published_at(checkout: Repo, commit: str) -> str:
    """The URL of a remote that has this commit of kon's source, as far as the checkout knows."""
    if not checkout.exists_at(commit, f"{checkout.prefix}pyproject.toml"):
        return ""  # the source was only unpacked inside some other repository
    for name in sorted(checkout.remotes(), key=lambda name: name != "origin"):
        branches = ("for-each-ref", f"refs/remotes/{name}/")
        if checkout.git(*branches, "--contains", commit) or not checkout.git(*branches):
            return checkout.remote_url(name)
    return ""


def _settings_with_hook(repo: Repo) -> str:
    """The text of the settings, with the hook and all that they held before."""
    try:
        text = files.read_text(repo.root, HOOK_SETTINGS) or "{}"
        settings = json.loads(text.strip() or "{}")
        if not _add_hook(settings.setdefault("hooks", {})):
            return text
    except (ValueError, RecursionError) as error:
        raise UsageError(
            f"{HOOK_SETTINGS} cannot be read as JSON, so it is left alone: {error}."
        ) from None
    except (AttributeError, TypeError):
        problem = "it should be an object, with a list for each event under hooks"
        raise UsageError(f"{HOOK_SETTINGS} is left alone: {problem}.") from None
    indent = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    return json.dumps(settings, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"


def _add_hook(events: dict[str, Any]) -> bool:
    """Have `kon hook` hear of whatever it does not yet. False if nothing was missing."""

    def calls(*names: str) -> list[tuple[str, Any, Any]]:
        return [
            (name, entry, hook)
            for name in names
            for entry in events.get(name, [])
            for hook in entry.get("hooks", [])
            if re.search(r"\bkon hook\b", hook.get("command", ""))
        ]

    before = json.dumps(events)
    if not calls("PreToolUse", "PostToolUse"):
        events.setdefault("PreToolUse", []).append({"matcher": "Read|Edit|Write", "hooks": [_HOOK]})
    on_tools = calls("PreToolUse", "PostToolUse")
    name, entry, hook = on_tools[0]
    tools = "|".join(entry.get("matcher", "") for _, entry, _ in on_tools).split("|")
    if "Edit" in tools and "NotebookEdit" not in tools:
        if len(entry["hooks"]) == 1:
            entry["matcher"] += "|NotebookEdit"
        else:  # the team's other hooks keep their own matcher
            events[name].append({"matcher": "NotebookEdit", "hooks": [hook]})
    if not calls("SessionStart"):
        events.setdefault("SessionStart", []).append({"matcher": "compact|clear", "hooks": [hook]})
    return json.dumps(events) != before
