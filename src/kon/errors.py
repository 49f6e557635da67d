"""Expected failures, and warnings that must reach the user from any depth."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache

# Every expected failure: a sentence for the user, and an exit code.


class KonError(Exception):
    """A failure that the user can act on. The message says how."""

    exit_code = 3
    suggests_resume = False  # the message already tells the user to run `kon resume`


class Refused(KonError):
    """A turn or an approval failed a check. Nothing was changed."""

    exit_code = 1


class UsageError(KonError):
    """Wrong use: a bad argument, a broken config, no repository."""

    exit_code = 2


class NotARepository(UsageError):
    """The folder is not inside a git repository."""

    def __init__(self) -> None:
        super().__init__("This is not a git repository. Go to one, or run `git init`.")


class ModelError(KonError):
    """A seat gave no usable reply."""


class ContextOverflow(ModelError):
    """The prompt did not fit. `limit` is the model's context in tokens, where the server says."""

    def __init__(self, message: str, limit: int | None = None) -> None:
        super().__init__(message)
        self.limit = limit


class GitError(KonError):
    """git failed, or the disk did."""


class WriteFailed(GitError):
    """A file could not be written. `reason` is the system's, such as "No space left on device"."""

    def __init__(self, name: str, reason: str | None) -> None:
        super().__init__(f"{name} could not be written: {reason}.")
        self.reason = reason


class NotCommitted(GitError):
    """git could not make a commit. The message is the cause alone."""


class TurnNotCommitted(NotCommitted):
    """A turn is saved, and `kon resume` will commit it once the cause is put right."""

    suggests_resume = True

    def __init__(self, cause: str, resume_command: str) -> None:
        super().__init__(
            f"The turn is saved, not committed: {cause.rstrip('.')}.\n"
            f"When that is put right, run `{resume_command}`."
        )


class MissingExtra(UsageError):
    """A feature needs an optional dependency."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(f"{feature} needs the '{extra}' extra. Run: {install_line(extra)}")


def install_line(extra: str) -> str:
    """The command that adds an extra to the environment that kon is running in.

    It names the extra's own packages. kon is on no registry, and the wheel, folder or URL that it
    came from may be gone.
    """
    import glob
    import shlex
    import sys
    from importlib.metadata import distribution
    from importlib.util import find_spec

    installed = distribution("kon-debate")
    wanted = []
    for requirement in installed.requires or ():
        package, _, condition = requirement.partition(";")
        if f'"{extra}"' in condition or f"'{extra}'" in condition:
            wanted.append(package.strip())
    if glob.glob(f"{glob.escape(sys.prefix)}/pipx_metadata.json"):  # noqa: PTH207  no pathlib here
        return shlex.join(["pipx", "inject", sys.prefix.rpartition("/")[2], *wanted])
    if (installed.read_text("INSTALLER") or "").strip() == "uv":
        return shlex.join(["uv", "pip", "install", "--python", sys.executable, *wanted])
    python = [sys.executable, "-P", "-m"]  # -P, since it is pasted in a clone that may hold pip.py
    install = shlex.join([*python, "pip", "install", *wanted])
    if find_spec("pip"):
        return install
    return f"{shlex.join([*python, 'ensurepip'])} && {install}"


# Warnings that must reach the user from any depth, through whichever front end is running.

_hear: ContextVar[Callable[[str], object]] = ContextVar("hear")


def notify(text: str) -> None:
    """Tell whoever is `listening`. With nobody, the text goes to the logger `kon`."""
    _hear.get(_log)(text)


@contextmanager
def listening(hear: Callable[[str], None]) -> Iterator[None]:
    """Pass each notice to `hear`, once."""
    token = _hear.set(cache(hear))
    try:
        yield
    finally:
        _hear.reset(token)


def muted() -> AbstractContextManager[None]:
    """Drop the notices, as for code that kon reads and nobody has just typed."""
    return listening(lambda _: None)


def _log(text: str) -> None:
    import logging

    logging.getLogger("kon").warning(text)
