"""`kon doctor`: what is in force and why, and what would stop a debate."""

import asyncio
import os
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Literal

from kon import __version__, providers
from kon.api import drafting, turns
from kon.errors import KonError, ModelError, NotARepository, UsageError, install_line
from kon.protocols.base import Motion
from kon.providers import faults, local_worker
from kon.providers.base import Message, Request
from kon.providers.credentials import (
    ANY_WAY,
    api_key,
    base_url,
    has_credentials,
    has_extra,
    key_name,
    login,
    missing_variables,
    scrub,
    way_to,
)
from kon.providers.table import EXTRAS, Provider, agents
from kon.record.format import record_path
from kon.record.model import Seat
from kon.runner.pool import require_ready, runs_here
from kon.storage import commit
from kon.storage.config import REPOSITORY_FILE, SETTINGS, Config, load_config, role_names, user_file
from kon.storage.repo import Repo

MOST_ASKED = 12  # a clone's panels could name any number of models, and each call costs a little
_QUESTION = (Message("user", ("This is a connection test. Reply with the one word: ready",)),)

# The report. The fields are the keys of its JSON.


@dataclass
class GitCheck:
    """The repository and who would commit. All but `note` are None outside a repository."""

    root: str | None
    branch: str | None
    identity: str | None
    note: str | None


@dataclass
class ConfigFile:
    """A place where a config is looked for."""

    path: str
    exists: bool


@dataclass
class SettingInForce:
    """A setting's value, and what set it."""

    value: object
    origin: str  # a file, an environment variable, or "default"


@dataclass
class ConfigCheck:
    """The config files, and the settings that they come to."""

    files: dict[str, ConfigFile | None]  # "user" and "repository"
    loaded: bool  # False if a file is broken, and `settings` are those without it
    settings: dict[str, SettingInForce]


@dataclass
class CredentialsCheck:
    """Whether a provider is ready, and where its key and server come from. Never the key."""

    provider: str
    variable: str  # empty if it takes no key
    source: str | None  # None if there is no key
    server: str | None  # None for the provider's own service
    server_origin: str
    ready: bool  # nothing is missing on this machine; only a ModelCheck asks the server
    missing: list[str]  # extras and environment variables


@dataclass
class ModelCheck:
    """A model that the settings name, and whether it answers."""

    model: str
    default: bool
    yours: bool = False  # the user names it, and not only the repository's config
    used_by: list[str] = field(default_factory=list)
    state: Literal["answers", "failed", "not asked"] = "not asked"
    detail: str = ""

    @property
    def summary(self) -> str:
        """The first line of the detail."""
        return self.detail.partition("\n")[0].removesuffix(ANY_WAY)


@dataclass
class AgentCheck:
    """A coding agent. Its command's arguments can hold a key, so only the program is given."""

    name: str
    program: str
    path: str | None  # None if it is not on PATH
    origin: str
    lacks_adapter: bool
    line: str  # the shell line that seats it, or else installs it


@dataclass
class ExtraCheck:
    """Whether an optional extra is installed."""

    name: str
    installed: bool
    install: str  # the shell line that installs it


@dataclass
class PanelCheck:
    """A panel that the config saves, and whether it can run."""

    name: str
    origin: str
    error: str | None  # why it cannot run
    seats: tuple[str, ...]
    judge: str
    rounds: int
    converge: bool


@dataclass
class Diagnosis:
    """Everything that `kon doctor` found. `problems` is empty if a debate can run."""

    version: str
    git: GitCheck
    config: ConfigCheck
    credentials: list[CredentialsCheck]
    models: list[ModelCheck]
    agents: list[AgentCheck]
    extras: list[ExtraCheck]
    roles: list[str]
    panels: list[PanelCheck]
    problems: list[str]


# Making the report.


def examine(model: str | None, offline: bool, timeout: float) -> Diagnosis:
    """Check git, the config and the models. `model` is asked in place of the default one."""
    problems: list[str] = []
    repo, git_check = _check_git(problems)
    config, loaded = _load_what_loads(repo, problems)
    roles = role_names(repo)
    panels = [_check_panel(name, config, roles) for name in config.panels]
    models = _named_models(config, model, problems)

    # Without the whole config, a key could go to another server than the user meant.
    reason_to_skip = "" if loaded else "the config is broken"
    if offline:
        reason_to_skip = "--offline"
    try:
        asyncio.run(_ask_all(models, config, reason_to_skip, timeout))
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None

    problems += [f"Panel {panel.name}: {panel.error}" for panel in panels if panel.error]
    for check in models:
        # A team's panel may seat what this person lacks, and that stops only the panel.
        if check.state == "failed" and (check.default or check.yours):
            problems.append(f"{check.model}: {check.detail}")
    known = providers.providers(config).values()
    return Diagnosis(
        version=__version__,
        git=git_check,
        config=_check_config(repo, config, loaded),
        credentials=[
            _check_credentials(provider, config) for provider in known if not provider.is_agent
        ],
        models=models,
        agents=[
            AgentCheck(
                name,
                agent.command[0],
                agent.path,
                _origin(config, f"agents.{name}"),
                agent.lacks_adapter,
                way_to(agent),
            )
            for name, agent in agents(config).items()
        ],
        extras=[ExtraCheck(name, has_extra(name), install_line(name)) for name in EXTRAS],
        roles=roles,
        panels=panels,
        problems=problems,
    )


def _check_git(problems: list[str]) -> tuple[Repo | None, GitCheck]:
    try:
        repo = Repo()
    except UsageError as error:
        if not isinstance(error, NotARepository):
            problems.append(str(error))
        return None, GitCheck(None, None, None, str(error))
    try:
        commit.require_committable(repo, [record_path("design", "ID")])
    except UsageError as error:
        problems.append(str(error))
    branch = repo.branch()
    note = None
    if obstacle := commit.obstacle(repo, branch):
        note = f"No turn can be committed while {obstacle}."
    return repo, GitCheck(repo.root, branch or None, repo.identity() or None, note)


def _load_what_loads(repo: Repo | None, problems: list[str]) -> tuple[Config, bool]:
    """The whole config, or else the user's alone, or else the defaults; and whether it is whole."""
    for scope in (repo, None):
        try:
            return load_config(scope), scope is repo
        except UsageError as error:
            if str(error) not in problems:
                problems.append(str(error))
    return Config(), False


def _check_config(repo: Repo | None, config: Config, loaded: bool) -> ConfigCheck:
    paths = {"user": str(user_file()), "repository": repo and f"{repo.root}/{REPOSITORY_FILE}"}
    files = {
        whose: ConfigFile(path, os.path.lexists(path)) if path else None
        for whose, path in paths.items()
    }
    values = {key: getattr(config, key) for key in SETTINGS}
    for table in ("prices", "contexts"):
        values |= {f"{table}.{name}": value for name, value in getattr(config, table).items()}
    settings = {key: SettingInForce(value, _origin(config, key)) for key, value in values.items()}
    return ConfigCheck(files, loaded, settings)


def _origin(config: Config, key: str) -> str:
    return config.origins.get(key, "default")


def _check_credentials(provider: Provider, config: Config) -> CredentialsCheck:
    variable = key_name(provider, config)
    source = variable if api_key(provider, config) else login(provider, config) or None
    url = base_url(provider, config)
    if not url and not provider.metered:
        url = provider.default_url  # a server of the user's own, at its usual address
    server = scrub(url.partition("?")[0], config) or None  # a query can hold a key
    origin = _origin(config, f"base_urls.{provider.name}")
    if os.environ.get(provider.url_variable):
        origin = provider.url_variable
    missing = missing_variables(provider, config)
    if not has_credentials(provider, config):
        missing.insert(0, variable)
    if not has_extra(provider.extra):
        missing.insert(0, f"the {provider.extra} extra")
    return CredentialsCheck(provider.name, variable, source, server, origin, not missing, missing)


def _check_panel(name: str, config: Config, roles: list[str]) -> PanelCheck:
    fault = None
    try:
        drafting.settings_for(Motion("", "debate", panel=name), config, roles)
    except UsageError as error:
        fault = str(error)
    origin = _origin(config, f"panels.{name}")
    return PanelCheck(name, origin, fault, **asdict(config.panels[name]))


def _named_models(config: Config, model: str | None, problems: list[str]) -> list[ModelCheck]:
    """One check, not yet made, for the default model and for each model on a panel."""
    checks: dict[str, ModelCheck] = {}

    def add(seat: Seat, use: str, setting: str, default: bool = False) -> None:
        check = checks.setdefault(seat.model, ModelCheck(seat.model, default))
        check.yours |= _origin(config, setting) != REPOSITORY_FILE
        if use not in check.used_by:
            check.used_by.append(use)

    if model:
        add(drafting.seat_from(model, config), "--model", "--model", default=True)
    else:
        try:
            add(drafting.default_seat(config), "model", "model", default=True)
        except UsageError as error:
            problems.append(f"The default model: {error}")
    for name, panel in config.panels.items():
        for spec in filter(None, (*panel.seats, panel.judge)):
            # A judge may be given by label, and the panel's own line reports any fault.
            with suppress(UsageError):
                add(drafting.seat_from(spec, config), f"panel {name}", f"panels.{name}")
    return list(checks.values())


# Asking the models.


async def _ask_all(
    checks: list[ModelCheck], config: Config, reason_to_skip: str, timeout: float
) -> None:
    """Make all the checks at once, and fill in their results."""
    too_many = reason_to_skip or f"only {MOST_ASKED} models are asked; try this one with --model"
    with turns.cancel_on_signals():  # or an agent would outlive us
        async with asyncio.TaskGroup() as tasks:
            for number, check in enumerate(checks):
                reason = reason_to_skip if number < MOST_ASKED else too_many
                tasks.create_task(_ask(check, config, reason, timeout))


async def _ask(check: ModelCheck, config: Config, reason_to_skip: str, timeout: float) -> None:
    seat = Seat("", check.model)
    try:
        require_ready(seat, config)
        if seat.manual:
            check.detail = "its turns come through `kon next` and `kon submit`"
        elif runs_here(seat, config) and not check.yours:
            check.detail = (
                f"only the repository names it; try it with `kon doctor --model {seat.model}`"
            )
        elif reason_to_skip:
            check.detail = reason_to_skip
        elif _would_download(seat):
            check.detail = "it is not downloaded; its first debate does that"
        else:
            began = time.monotonic()
            await _probe(seat, config, timeout)
            check.state = "answers"
            check.detail = f"in {time.monotonic() - began:.1f} s"
    except KonError as error:
        check.state = "failed"
        check.detail = str(error)


def _would_download(seat: Seat) -> bool:
    try:
        return seat.provider == "local" and local_worker.on_disk(seat.model_name) is None
    except (ValueError, OSError):
        raise ModelError(
            f"{seat.model_name} is neither a folder nor a model's name on the hub."
        ) from None


async def _probe(seat: Seat, config: Config, seconds: float) -> None:
    """Send a model one short question. Raises ModelError with the cause if it does not answer."""
    backend = providers.open_backend(seat.provider, seat.model_name, config)
    answered = False

    def on_output(tokens: int) -> None:
        nonlocal answered
        # A model may ramble, so its first words are enough. An agent's may be "please log in".
        if tokens and not limit.expired() and seat.provider not in agents(config):
            answered = True
            limit.reschedule(0)

    request = Request(
        "", _QUESTION, max_tokens=2000, on_output=on_output, patience=min(5, seconds / 2)
    )
    try:
        async with asyncio.timeout(seconds) as limit:
            await backend.ask(request)
    except TimeoutError:
        if not answered:
            raise faults.timeout_fault(backend, seconds) from None
    finally:
        await backend.close()
