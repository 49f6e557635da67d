"""Settings and templates: the user's, the repository's, and those that ship with kon.

A setting comes from the environment, then the user's config, then the repository's, then defaults.
"""

import os
import re
import shlex
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from platformdirs import user_config_path

from kon.errors import UsageError, notify
from kon.protocols.seats import ON_BUDGET, Panel, nearest
from kon.providers.base import Access
from kon.providers.table import AGENTS, APIS, PROVIDERS, RESERVED
from kon.record.format import REPOSITORY_FILE as REPOSITORY_FILE
from kon.storage import files
from kon.storage.repo import Repo
from kon.text import yaml
from kon.text.strings import MAX_FRONT_MATTER, MAX_TASK, decode, tidy

SETTINGS: dict[str, type] = {
    "model": str,
    "exclude": tuple,
    "adr": tuple,
    "commit_message": str,
    "max_debate_rounds": int,
    "stall_tolerance": int,
    "default_on_budget": str,
    "turn_timeout": float,
    "max_output_tokens": int,
}
_PANEL: dict[str, type] = {"seats": tuple, "judge": str, "rounds": int, "converge": bool}
# The repository's file arrives with a clone. These could run a command, redirect a key, or spend.
_USER_ONLY = ("agents", "providers", "prices", "contexts", "turn_timeout", "max_output_tokens")

_Values = dict[str, Any]  # by the names of Config's fields, or by the keys of a file

_PLAIN_NAME = re.compile(r"[\w.-]+")
_ENVIRONMENT = {"KON_MODEL": "model", "KON_TURN_TIMEOUT": "turn_timeout"}


@dataclass(frozen=True)
class Config(Access):
    """The settings in force. `Access` has those that providers read."""

    model: str = "anthropic"
    exclude: tuple[str, ...] = ()
    adr: tuple[str, ...] = ()
    commit_message: str = "docs(kon): {summary}"
    max_debate_rounds: int = 4
    stall_tolerance: int = 2
    default_on_budget: str = "harvest"
    turn_timeout: float = 900.0
    max_output_tokens: int = 64_000
    panels: Mapping[str, Panel] = field(default_factory=dict)
    prices: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # USD per million
    origins: Mapping[str, str] = field(default_factory=dict)  # by `key`, or `table.name`


def user_file() -> Path:
    """Where the user's own config is, whether or not it exists."""
    return user_config_path("kon") / "config.yaml"


def load_config(repo: Repo | None) -> Config:
    """Read and merge the settings. Raises UsageError, naming the file, if one is wrong."""
    layers = {}  # by their origins, the weakest first
    if repo:
        layers[REPOSITORY_FILE] = _read(REPOSITORY_FILE, repo)
        for folder in Path(repo.prefix, REPOSITORY_FILE).parent.parents[:-1]:  # up to the root
            if os.path.lexists(Path(repo.root, folder, REPOSITORY_FILE)):
                notify(
                    f"Warning: {folder.as_posix()}/{REPOSITORY_FILE} is ignored. "
                    f"kon reads only the {REPOSITORY_FILE} at the repository's root."
                )
    own = str(user_file())
    layers[own] = _read(own, None)
    for name, key in _ENVIRONMENT.items():
        if value := os.environ.get(name, "").strip():
            try:
                layers[name] = _values({key: value})
            except ValueError as error:
                raise UsageError(f"{name} is wrong: {error}.") from None
    merged: _Values = {}
    origins: dict[str, str] = {}
    for origin, values in layers.items():
        for key, value in values.items():
            if isinstance(value, dict):
                merged[key] = merged.get(key, {}) | value
                origins |= {f"{key}.{name}": origin for name in value}
            elif key in ("exclude", "adr") and key in merged:
                merged[key] += value
                origins[key] += f" and {origin}"
            else:
                merged[key], origins[key] = value, origin
    return Config(**merged, origins=origins)


def _read(name: str, repo: Repo | None) -> _Values:
    """One file's values, by the names of Config's fields. `repo` is None for the user's own."""
    try:
        target = files.inside(repo.root, name) if repo else Path(name)
        raw = files.read_bytes(target, MAX_FRONT_MATTER)
        if raw is None and os.path.lexists(target.with_suffix(".yml")):
            raise ValueError("it is missing, and kon does not read config.yml: rename that")
        # Text pasted from a web page has no-break spaces, which YAML would take into a value.
        data = yaml.load(decode(raw or b"").replace("\xa0", " "))
        data = _mapping(data, "the file", (*SETTINGS, *_TABLES))
        for key in _USER_ONLY:
            if repo and key in data:
                raise ValueError(f"`{key}` can be set only in your own config, {user_file()}")
        values = _values(data)
        if repo and values.get("max_debate_rounds", 0) > Config.max_debate_rounds:
            del values["max_debate_rounds"]  # rounds cost money, so a repository may only lower it
        return values
    except ValueError as error:
        stop = "" if str(error).endswith((".", "?")) else "."
        raise UsageError(f"{name}: {error}{stop}") from None


def _mapping(value: Any, what: str, known: Collection[str] = ()) -> _Values:
    """A YAML mapping, less its empty values. If `known` is given, no other key is allowed."""
    value = value or {}
    if not isinstance(value, dict):
        raise ValueError(f"{what} must hold `key: value` lines")
    for key in value:
        if known and key not in known:
            raise ValueError(f"`{key}` is not a setting. {nearest(key, known)}")
    return {key: inner for key, inner in value.items() if inner != ""}


def _values(data: _Values) -> _Values:
    """Convert the text that YAML gave to typed values, and check them."""
    values = {key: yaml.convert(key, data[key], SETTINGS[key]) for key in data if key in SETTINGS}
    for key in ("max_debate_rounds", "stall_tolerance", "turn_timeout", "max_output_tokens"):
        if values.get(key) == 0:
            raise ValueError(f"`{key}` must be above 0")
    if values.get("default_on_budget", ON_BUDGET[0]) not in ON_BUDGET:
        raise ValueError(f"`default_on_budget` must be one of {', '.join(ON_BUDGET)}")
    for name in re.findall(r"\{(.*?)\}", values.get("commit_message", "")):
        if name not in ("summary", "id", "title", "ref"):
            raise ValueError("`commit_message` can hold {summary}, {id}, {title} and {ref}")
    for table, read in _TABLES.items():
        for name, entry in _mapping(data.get(table), f"`{table}`").items():
            try:
                row = read(name, entry)
            except ValueError as error:
                raise ValueError(f"in `{table}.{name}`, {error}") from None
            for key, value in row.items():
                values.setdefault(key, {})[name] = value
    for name in values.get("agents", ()):
        if name in values.get("apis", ()):
            raise ValueError(f"`{name}` is in both `agents` and `providers`")
    return values


def _panel(name: str, entry: Any) -> _Values:
    if isinstance(entry, list):
        entry = {"seats": entry}
    given = _mapping(entry, "the entry", _PANEL)
    return {"panels": Panel(**{key: yaml.convert(key, given[key], _PANEL[key]) for key in given})}


def _agent(name: str, entry: Any) -> _Values:
    row: _Values = {}
    if isinstance(entry, dict):
        given = _mapping(entry, "the entry", ("command", "env"))
        entry = given.get("command")
        if "env" in given:
            names = " ".join(yaml.convert("env", given["env"], tuple)).replace(",", " ")
            if not re.fullmatch(r"[\w* ]*", names):
                raise ValueError("`env` lists the names of variables, such as MY_KEY, not values")
            row["agent_variables"] = names
            if not entry and name in AGENTS:
                return row
    if isinstance(entry, str):
        entry = shlex.split(entry)
    if not entry or name in RESERVED or not _PLAIN_NAME.fullmatch(name):
        raise ValueError("an agent needs a command, and a plain name that no provider has")
    program, *arguments = yaml.convert("command", entry, tuple)
    return row | {"agents": (os.path.expanduser(program), *arguments)}  # noqa: PTH111


def _provider(name: str, entry: Any) -> _Values:
    fields = {"api": "apis", "base_url": "base_urls", "api_key_env": "key_names"}
    given = _mapping(entry, "the entry", fields)
    given = {key: yaml.convert(key, value, str) for key, value in given.items()}
    # A key that was pasted here would be printed as the variable's name.
    if not re.fullmatch(r"[A-Z0-9_]*|[a-z_]*", given.get("api_key_env", "")):
        raise ValueError("`api_key_env` is the name of a variable, such as MY_KEY, not a key")
    shipped = {row.name: row.backend for row in PROVIDERS.values() if not row.runs_locally}
    api = given.get("api")
    if api is None:
        if name not in shipped:
            raise ValueError(f"a new provider needs `api` and `base_url`. {nearest(name, shipped)}")
    elif api not in APIS:
        raise ValueError(f"`api` must be {' or '.join(APIS)}")
    elif shipped.get(name) == APIS[api][0]:
        del given["api"]  # it speaks that already, and keeps its own address
    elif name in RESERVED or name.startswith("claude-") or not _PLAIN_NAME.fullmatch(name):
        raise ValueError("a new provider needs a plain name that no provider or model has")
    elif "base_url" not in given:
        raise ValueError("a new provider needs a `base_url`")
    return {fields[key]: value for key, value in given.items()}


def _price(name: str, entry: Any) -> _Values:
    keys = ("input", "output")
    given = _mapping(entry, "the entry", keys)
    return {"prices": tuple(yaml.convert(key, given.get(key), float) for key in keys)}


def _context(name: str, entry: Any) -> _Values:
    tokens = yaml.convert(name, entry, int)
    if not tokens:
        raise ValueError("a context must be above 0")
    return {"contexts": tokens}


# Each table of the file, and the function that reads one of its entries into Config's fields.
_TABLES = {
    "panels": _panel,
    "agents": _agent,
    "providers": _provider,
    "prices": _price,
    "contexts": _context,
}


# The templates that ship with kon, and a repository's overrides of them.

OVERRIDES = ".kon/templates"

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel has them inside the package; an editable install has them at the top of the checkout.
SHIPPED = _PACKAGE / "templates"
if not SHIPPED.is_dir():
    SHIPPED = _PACKAGE.parents[1] / "templates"


def read_template(repo: Repo | None, name: str) -> str | None:
    """A template by its path under `templates/`, the repository's own first."""
    if ".." in name.split("/") or name.startswith("/"):
        return None
    try:
        override = files.read_text(repo.root, f"{OVERRIDES}/{name}", MAX_TASK) if repo else None
        if override is None:
            return files.read_text(str(SHIPPED), name)
        # A space that an editor leaves after a tag would become a blank line in the prompt.
        return f"{tidy(override)}\n"
    except ValueError as error:
        raise UsageError(f"{OVERRIDES}/{name} cannot be read: {error}.") from None


def role_names(repo: Repo | None) -> list[str]:
    """The names of the personas: those that ship with kon, and the repository's own."""
    folders = [SHIPPED, Path(repo.root, OVERRIDES)] if repo else [SHIPPED]
    return sorted({file.stem for folder in folders for file in folder.glob("roles/*.md")})
