"""The operations that the command, the MCP server and the Python API share."""

import os

from kon.errors import UsageError
from kon.record.format import PROTOCOL_FORMATS
from kon.storage.repo import QueryRepo, Repo

PROTOCOLS = tuple(PROTOCOL_FORMATS)


def open_repo(folder: str | os.PathLike[str] = ".", *, quick: bool = False) -> Repo:
    """The repository that holds a folder. `quick` is for a query, which must start at once."""
    if not os.path.isdir(folder):  # noqa: PTH112  pathlib is slow to import
        raise UsageError(f"There is no folder {os.fspath(folder)}.")
    return QueryRepo(folder) if quick else Repo(folder)
