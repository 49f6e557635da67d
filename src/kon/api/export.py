"""`kon show` and `kon export`: a record in full, as an ADR, or in a static site."""

import os
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypedDict, cast

from kon.adr.paths import next_path
from kon.api import audit, lookup
from kon.errors import UsageError
from kon.export.document import Shown, as_transcript, commits, document
from kon.export.madr import date_of, madr, untouched_text
from kon.index.entry import ADR, Entry
from kon.index.quote_checker import QuoteChecker
from kon.index.store import query
from kon.index.why import explain
from kon.record.headings import mentioned
from kon.storage import config, files, records
from kon.storage.repo import Repo
from kon.storage.sources import GitSources
from kon.text.strings import shorten


class AdrExport(TypedDict):
    """What `kon export adr --json` prints."""

    id: str
    path: str
    result: str  # written, updated, unchanged, or `kept` for a file that someone has edited


class SiteExport(TypedDict):
    """What `kon export site --json` prints."""

    index: str  # the path of the page to open
    records: int
    warnings: list[str]


def show(repo: Repo, wanted: str, challenge: str, history: bool) -> Shown:
    """Read a record or an ADR in full, or with `challenge`, only the thread such as C2 or 2."""
    entry = lookup.find(repo, wanted)
    with GitSources(repo) as sources:
        checker = QuoteChecker(sources)
        found = query(repo, lambda index: explain(index, checker, [index.row_at(entry.path)]))
    shown = cast(Shown, {**found.popitem()[1], **document(repo, entry)})
    if history:
        shown["history"] = commits(repo, entry)
    if challenge:
        known = ", ".join(dict.fromkeys(thread["id"] for thread in shown["challenges"]))
        meant = mentioned(known[:1] + challenge if challenge.isdecimal() else challenge)
        shown["challenges"] = [each for each in shown["challenges"] if each["id"] in meant]
        if not shown["challenges"]:
            raise UsageError(f"{entry.id} has no challenge {challenge}. It has {known or 'none'}.")
    shown["markdown"] = as_transcript(shown, only_challenges=bool(challenge))
    return shown


def export_adr(repo: Repo, wanted: str) -> AdrExport:
    """Write a record as a MADR file, and commit nothing."""
    entry = lookup.find(repo, wanted)
    if entry.kind == ADR:
        raise UsageError(f"{entry.id} is an ADR already.")
    if entry.status == "open":
        raise UsageError(f"{entry.id} is still open. `kon status {entry.id}` says what is next.")
    known, outcome = audit.listing(repo), lookup.result(repo, entry.path)
    # An earlier export is written over. Otherwise it is the next in the team's series.
    earlier = [each.path for each in known if each.kind == ADR and each.id == entry.same_as]
    date = date_of(entry, outcome) or f"{datetime.now(UTC):%F}"
    path = earlier[0] if earlier else new_adr_path(repo, known, entry.title, date)
    target = files.writable(repo.root, path)
    replaced = [each for each in known if each.id in entry.supersedes]
    text = madr(path, entry, outcome, records.load(repo, entry.path), replaced)
    old = untouched_text(target)
    if old == text:
        result = "unchanged"
    elif earlier and old is None:
        result = "kept"
    elif not earlier and target.exists():
        raise UsageError(f"{path} is in the way, and is not an ADR. Move it, then export again.")
    else:
        files.write_text(repo.root, path, text)
        result = "updated" if earlier else "written"
    return {"id": entry.id, "path": path, "result": result}


def new_adr_path(repo: Repo, known: list[Entry], title: str, date: str) -> str:
    """Return the next path in the team's series of ADRs."""
    adrs = [each.path for each in known if each.kind == ADR]
    path = next_path(adrs, title, date, config.load_config(repo).adr)
    if {"..", ".git", ".kon"} & set(path.lower().split("/")):
        raise UsageError(f"{path} is no place for an ADR. Correct `adr` in the config.")
    return path


def export_site(repo: Repo, folder: str) -> SiteExport:
    """Write the last commit's site into a folder, which is relative to where the user stands."""
    from kon.export.site import PAGES, build

    if not folder:
        raise UsageError("Name a folder for the site.")
    top = _site_folder(repo, folder)
    with TemporaryDirectory() as scratch:
        committed = _checked_out(repo, repo.commit_id(), Path(scratch, "tree"))
        with GitSources(committed) as sources, GitSources(repo) as live:
            site, count, warnings = query(committed, lambda index: build(index, sources, live))
    targets = {files.writable(str(top), name): text for name, text in site.items()}
    old = {path: untouched_text(path) for path in (*targets, *top.glob(f"{PAGES}/*.html"))}
    for path in targets:
        if path.exists() and old[path] is None:
            raise UsageError(f"{path} is not as kon wrote it. Move it, or name another folder.")
    for path, text in old.items():
        if text and path not in targets:
            path.unlink()
        elif text != targets.get(path):
            files.write_atomically(path, targets[path].encode())
    edited = (line[3:] for line in repo.paths("status", "-z", "-uall", "--no-renames"))
    if left_out := ", ".join(path for path in edited if Path(repo.root, path) not in old):
        warnings.append(f"The site leaves out what is not committed: {shorten(left_out, 200)}")
    return {"index": str(top / "index.html"), "records": count, "warnings": warnings}


def _checked_out(repo: Repo, commit: str, folder: Path) -> Repo:
    """Write a commit's files, and its submodules', into a work tree with an index of its own.

    It shares the repository's history and writes nothing there, which `git worktree` would.
    """
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ".git").write_bytes(os.fsencode(f"gitdir: {repo.git_dir}"))
    copy = Repo(repo.root)
    copy.root, copy.private = os.path.realpath(folder), f"{folder}.kon"
    copy.env = repo.env | {
        "GIT_WORK_TREE": copy.root,
        "GIT_INDEX_FILE": f"{folder}.index",
        "GIT_LFS_SKIP_SMUDGE": "1",
    }
    if commit:
        # A split index would leave its other half in the repository.
        copy.git(
            "-c", "core.splitIndex=false", "read-tree", "-mu", "--no-recurse-submodules", commit
        )
        for path, its_commit in repo.submodules_at(commit).items():
            inner = Path(repo.root, path)
            if (inner / ".git").exists() and Repo(inner).commit_id(its_commit):
                _checked_out(Repo(inner), its_commit, folder / path)
    return copy


def _site_folder(repo: Repo, folder: str) -> Path:
    """Return the folder as an absolute path that is safe to write in.

    A symbolic link that came with a clone could lead anywhere. One outside it is the user's own.
    """
    try:
        given = Path(os.path.normpath(Path(repo.root, repo.prefix, Path(folder).expanduser())))
    except RuntimeError:
        raise UsageError(f"{folder} starts with a home folder that does not exist.") from None
    if not given.is_relative_to(repo.root):
        return files.writable(str(given.parent), given.name)
    inside = given.relative_to(repo.root)
    if ".git" in map(str.lower, inside.parts):
        raise UsageError(f"{folder} belongs to git. Name another folder.")
    return files.writable(repo.root, str(inside))
