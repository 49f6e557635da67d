"""Where the summary's citations are on the web."""

from collections.abc import Iterable
from functools import cache

from kon.history.digest_types import BuildDigest
from kon.index.mentions import CITES, Mention
from kon.index.quote_checker import Origin, QuoteChecker
from kon.record.citations import Citation, cited_in, find_citations
from kon.record.places import WORK_TREE
from kon.rules.evidence import check_at
from kon.storage import git
from kon.storage.records import RecordFiles
from kon.storage.sources import GitSources
from kon.text.remotes import blob_url


class Linker:
    """Finds the addresses of citations, by their `PATH:LINE`. A false one gets none.

    The remote is the one that `base` names, or else `origin`.
    """

    def __init__(self, sources: GitSources, base: str) -> None:
        self._sources = sources
        self._head = git.commit_id(sources.repo)
        self._checker = QuoteChecker(sources)
        self._on_branch = cache(self._find_on_branch)
        named = base.partition("/")[0]
        remotes = sorted(git.remotes(sources.repo), key=lambda it: (it != named, it != "origin"))
        self._remote = git.remote_url(sources.repo, remotes[0]) if remotes else ""

    def of_file(self, path: str) -> dict[str, str]:
        """The address of a file, if it is committed."""
        url = blob_url(self._remote, self._head, path)
        if url and git.exists_at(self._sources.repo, self._head, path):
            return {path: url}
        return {}

    def of_record(self, stored: RecordFiles) -> dict[str, str]:
        """The addresses of a record, and of what it cites as that was when each turn was taken."""
        record = stored.record
        if not blob_url(self._remote, self._head, record.path):
            return {}
        planned = ["", *(turn.commit for turn in record.turns if turn.changes_plan and turn.commit)]
        links = self._as_written(planned[-1], find_citations(stored.plan_text), record.path)
        for turn in record.turns:
            links |= self._as_written(turn.commit, cited_in(turn.runs), record.path)
        return links | self.of_file(record.path)

    def of_build(self, build: BuildDigest) -> dict[str, str]:
        """The addresses of the lines that a verification quoted, where they are now."""
        links = self.of_file(build["path"]) | self.of_file(build["verification"] or build["path"])
        if links:
            for commitment in build["commitments"]:
                links |= self._at(self._head, find_citations(commitment["evidence"]))
        return links

    def _as_written(self, name: str, cited: Iterable[Citation], record: str) -> dict[str, str]:
        """The addresses of what was cited at a commit, which a rebase or a squash may have lost."""
        if commit := self._on_branch(name):
            return self._at(commit, cited)
        links = {}
        for each in cited:
            mention = Mention(each.path, CITES, each.first, each.last, each.quote, name)
            if found := self._follow(mention, record):
                commit, (path, first, last) = found
                if url := self._url(commit, each._replace(path=path, first=first, last=last)):
                    links[each.place] = url
        return links

    def _follow(self, cited: Mention, record: str) -> Origin | None:
        """The cited lines in a commit of this branch. None if that cannot be told."""
        origin = self._checker.origin(cited, record)
        if origin and (commit := self._on_branch(origin.commit)):
            return Origin(commit, origin.place)
        now = self._checker.now(cited, record)
        lines = self._sources.lines
        if now and lines(WORK_TREE, now.path) == lines(self._head, now.path):
            return Origin(self._head, now)
        return None

    def _find_on_branch(self, name: str) -> str:
        """A commit's whole ID. Nothing if it is not on this branch, as the remote may lack it."""
        commit = name and git.commit_id(self._sources.repo, name)
        if commit and git.merge_base(self._sources.repo, commit) == commit:
            return commit
        return ""

    def _at(self, commit: str, citations: Iterable[Citation]) -> dict[str, str]:
        return {each.place: url for each in citations if (url := self._url(commit, each))}

    def _url(self, commit: str, citation: Citation) -> str | None:
        checked = check_at(citation, commit, self._sources)
        if not (checked and checked.holds):
            return None
        line = checked.actual
        if self._sources.in_submodule(commit, line.path):
            return None
        return blob_url(self._remote, commit, line.path, line.first, line.last)
