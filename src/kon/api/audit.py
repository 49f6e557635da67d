"""Questions about past decisions: kon's records, and the ADRs that a team already has."""

from collections.abc import Sequence

from kon.index import search as finding
from kon.index.attention import checked
from kon.index.entry import EVERYTHING, Entry, Filter, Hit, Listing, Results, WhyHit
from kon.index.store import Index, query
from kon.storage.repo import Repo


def listing(repo: Repo) -> list[Entry]:
    """The records and ADRs, newest first, with no look at the code."""
    return query(repo, lambda index: list(index.entries.values()))


def overview(repo: Repo, only: Filter = EVERYTHING, *, attention: bool = False) -> Listing:
    """Those that pass a filter, each with its build. `attention` keeps those that want a person."""

    def ask(index: Index) -> Listing:
        entries = checked(index, finding.passing(index, only)).values()
        return Listing([each for each in entries if each.wanted or not attention], index.warnings)

    return query(repo, ask)


def search(repo: Repo, text: str, only: Filter = EVERYTHING, limit: int = 20) -> Results[Hit]:
    """The entries that match some keywords or a question, best first. 0 is no limit."""
    return query(repo, lambda index: finding.search(index, text, only, limit))


def why(repo: Repo, target: str, limit: int = 10) -> Results[WhyHit]:
    """The decisions behind `PATH[:LINE]` or a folder. Other text is searched for."""
    from kon.index.why import why

    return query(repo, lambda index: why(index, target, limit))


def status_of(repo: Repo, path: str) -> str:
    """A record's status, `superseded` included. One that cannot be read, or is a draft, is open."""
    return next((entry.status for entry in listing(repo) if entry.path == path), "open")


def precedent(
    repo: Repo, task: str, paths: Sequence[str] = (), supersedes: Sequence[str] = ()
) -> list[str]:
    """One line of markdown for each earlier decision on the same subject or files."""
    from kon.api.lookup import find

    replaced = [find(repo, name).path for name in supersedes]
    return query(repo, lambda index: finding.precedent(index, task, paths, replaced))
