"""Questions about past decisions: kon's records, and the ADRs that a team already has."""

from collections.abc import Sequence

from kon.index.entry import EVERYTHING, Filter, Hit, Listing, Results, WhyHit
from kon.index.search import passing
from kon.index.store import query
from kon.storage.repo import Repo


def listing(repo: Repo, only: Filter = EVERYTHING) -> Listing:
    """The records and ADRs, newest first."""
    only.checked()
    return query(repo, lambda index: Listing(list(passing(index, only).values()), index.warnings))


def search(repo: Repo, text: str, only: Filter = EVERYTHING, limit: int = 20) -> Results[Hit]:
    """The entries that match some keywords or a question, best first. 0 is no limit."""
    from kon.index.search import search

    only.checked()
    return query(repo, lambda index: search(index, text, only, limit))


def why(repo: Repo, target: str, limit: int = 10) -> Results[WhyHit]:
    """The decisions behind `PATH[:LINE]` or a folder. Other text is searched for."""
    from kon.index.why import why

    return query(repo, lambda index: why(index, target, limit))


def status_of(repo: Repo, path: str) -> str:
    """A record's status, `superseded` included. One that cannot be read, or is a draft, is open."""
    return next((entry.status for entry in listing(repo).entries if entry.path == path), "open")


def precedent(
    repo: Repo, task: str, paths: Sequence[str] = (), supersedes: Sequence[str] = ()
) -> list[str]:
    """One line of markdown for each earlier decision on the same subject or files."""
    from kon.api.lookup import find
    from kon.index.search import precedent

    replaced = [find(repo, name).path for name in supersedes]
    return query(repo, lambda index: precedent(index, task, paths, replaced))
