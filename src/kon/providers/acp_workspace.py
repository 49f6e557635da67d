"""What an agent is given: a throwaway copy of the files, an environment, and read permission."""

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kon.providers.base import Workspace

# Agents load hooks, plugins and server commands from these, so a clone could run code with them.
_AGENT_SETTINGS = (
    ".claude",
    ".cline",
    ".clinerules/hooks",
    ".codex",
    ".cursor",
    ".gemini",
    ".github/copilot",
    ".github/hooks",
    ".github/mcp.json",
    ".goose",
    ".hermes",
    ".kimi",
    ".kiro",
    ".mcp.json",
    ".opencode",
    ".openhands",
    ".qwen",
    "opencode.json",
    "opencode.jsonc",
)
# CLAUDECODE makes Claude Code refuse to start, as it takes itself to be nested.
_PRIVATE = re.compile(r"GIT_.*|KON_.*|OLDPWD|CLAUDECODE")
_PATH_ARGUMENTS = ("path", "file_path", "filePath", "absolute_path", "dir_path", "directory")


def fill(folder: Path, workspace: Workspace) -> None:
    """Replace the folder's contents. The folder stays, since it is a process's directory."""
    for entry in folder.iterdir():
        _remove(entry)
    workspace.export(folder)
    for name in _AGENT_SETTINGS:
        if (folder / name).parent.resolve().is_relative_to(folder):
            _remove(folder / name)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


def environment(folder: Path) -> dict[str, str]:
    """An agent's environment: kon's own, less whatever leads back to the user's repository."""
    here = Path.cwd()
    root = next((each for each in (here, *here.parents) if (each / ".git").exists()), None)
    if root and Path.home().is_relative_to(root):
        root = None  # a repository of dotfiles: the agent's own settings are inside it
    env = {}
    for name, value in os.environ.items():
        entries = value.split(os.pathsep)
        kept = [entry for entry in entries if not (root and _is_under(entry, root))]
        if kept and not _PRIVATE.fullmatch(name):
            env[name] = os.pathsep.join(kept)
    return env | {"PWD": str(folder), "GIT_CEILING_DIRECTORIES": str(folder.parent)}


def _is_under(text: str, root: Path) -> bool:
    return root.name in text and Path(text).is_relative_to(root)  # the first test is far quicker


def may_run(call: Mapping[str, Any], folder: Path) -> bool:
    """Whether a tool call only reads, and only inside the folder."""
    if call.get("kind") not in ("read", "search"):
        return False
    paths = [location.get("path") for location in call.get("locations") or ()]
    if isinstance(arguments := call.get("rawInput"), dict):
        paths += [arguments[name] for name in _PATH_ARGUMENTS if arguments.get(name)]
    # An agent reads its own folder without asking, so a request that names no path is suspect.
    return bool(paths) and all(_inside(path, folder) for path in paths)


def _inside(path: Any, folder: Path) -> bool:
    try:
        return (folder / Path(path).expanduser()).resolve().is_relative_to(folder)
    except (TypeError, ValueError, OSError, RuntimeError):
        return False
