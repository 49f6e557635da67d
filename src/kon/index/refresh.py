"""Bringing the index in line with the files, and working out what no single file can say."""

import hashlib
import posixpath
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from kon.adr import supersession
from kon.adr.paths import change_files, file_of, locate, split_name
from kon.adr.vocabulary import Adr
from kon.index.entry import ADR, Entry, Head
from kon.index.tables import Tables, Texts
from kon.record import format
from kon.record.format import verification_path
from kon.storage import files
from kon.storage.repo import Repo
from kon.text.strings import one_line

_BATCH = 500  # searchable texts that are held in memory, to be stored together


def refresh(
    repo: Repo,
    tables: Tables,
    stamps: Mapping[str, object],
    folders: Sequence[str],
    recent: set[str],
) -> None:
    """Read the files that are new or changed, and forget those that are gone.

    `stamps` is what `scan` found in the ADR `folders`, and the `recent` may yet change unseen.
    """
    known = tables.known_files()
    # Each entry of a decision log has a row too, which lasts as long as the log's own.
    log_entries = {path: known.pop(path) for path in list(known) if file_of(path) != path}
    unread = {}
    for path in sorted(stamps):
        if change := change_files(path):
            if path != change[-1] and change[-1] in stamps:
                continue  # a proposal is read together with its design
            paths, setting = change, folders
        elif not path.startswith(f"{format.FOLDER}/"):
            paths, setting = [path], folders
        elif format.identify(path):
            paths, setting = [path, format.plan_path(path)], ()
        elif format.is_verification(path):
            paths, setting = [path], ()
        else:
            continue
        marks = [stamps.get(each) for each in paths]
        stamp = repr((marks, setting))
        old = known.pop(path, None)
        if old and old.stamp == stamp:
            continue
        contents = [_content(repo, *pair) for pair in zip(paths, marks, strict=True)]
        digest = hashlib.sha256(ascii((contents, setting)).encode()).digest()
        if recent.intersection(paths):
            stamp = ""
        if old and old.digest == digest:
            tables.update(old._replace(stamp=stamp))
            continue
        if old:
            tables.forget(old.row)
        unread[path] = stamp, digest
    for gone in known.values():
        tables.forget(gone.row)
    for path, entry in log_entries.items():
        if file_of(path) in unread or file_of(path) in known:
            tables.forget(entry.row)
    _add(repo, tables, unread, folders, series=())

    # Some files are ADRs only beside numbered ones, which may just have come or gone.
    heads = tables.heads()
    adrs = [head for head in heads.values() if "adr" in head and not _needs_peers(head)]
    series = set(map(_series, adrs)) - {None}
    unread = {}
    for path, file in tables.known_files().items():
        head = heads[file.row]
        if _needs_peers(head) and ("kind" in head) != (_series(head) in series):
            tables.forget(file.row)
            unread[path] = file.stamp, file.digest
    _add(repo, tables, unread, folders, series)


def _needs_peers(head: Head) -> bool:
    return "adr" in head and head["adr"]["needs_peers"]


def _series(head: Head) -> str | None:
    """The folder of an ADR whose name starts with a number or a date."""
    folder, stem = locate(head["path"])
    return folder if split_name(stem).slug != stem else None


def _content(repo: Repo, path: str, mark: object) -> object:
    """Something that changes when the file's bytes do, and only then."""
    try:
        data = files.read_bytes(files.inside(repo.root, path))
    except ValueError as error:
        return str(error)
    return mark if data is None else hashlib.sha256(data).hexdigest()


def _add(
    repo: Repo,
    tables: Tables,
    unread: Mapping[str, tuple[str, bytes]],
    folders: Sequence[str],
    series: Collection[str | None],
) -> None:
    """Parse and store files. `unread` has the stamp and the digest of each path."""
    if not unread:
        return
    from kon.index.summary import summarise_all

    texts: dict[int, Texts] = {}
    for path, summarised in zip(unread, summarise_all(repo, list(unread), folders), strict=True):
        for head, summary in summarised:
            head.setdefault("path", path)
            if _needs_peers(head) and _series(head) not in series:
                del head["kind"]
                summary = None
            row = tables.add_file(head, *unread[path])
            if isinstance(summary, dict):
                tables.add_answers(row, summary)
            elif summary:
                tables.add_content(row, summary.result, summary.mentions, summary.commitments)
                texts[row] = summary.texts
        if len(texts) >= _BATCH:
            tables.add_texts(texts)
            texts.clear()
    tables.add_texts(texts)


# What no single file can say: each ADR's ID, what supersedes what, and which are one decision

_TELLS_NOTHING = re.compile(
    r"[._]?(docs?|documentation|src|source|packages|content|arch|archived?|superseded|deprecated"
    r"|.*(\bm?adrs?\b|decision|architect|design|records).*)",
    re.IGNORECASE,
)


def adr_id(path: str) -> str:
    """`packages/web/docs/adr/0001-x.md` is `web/0001-x`. No other file's arrival changes it."""
    folder, stem = locate(path)
    parts = [part for part in folder.split("/") if part and not _TELLS_NOTHING.fullmatch(part)]
    return one_line("/".join([*parts, stem]))


def outdated_export(adr: Adr) -> str | None:
    """For the exported ADR of a rejected record, the warning that is due until it says so too."""
    if adr.status not in ("proposed", "accepted", "unknown"):
        return None
    return (
        f"{adr.path} is out of date: {adr.debate} was rejected. "
        f"Run `kon export adr {adr.debate}`, or change its status."
    )


def link(files: Mapping[int, Head]) -> tuple[dict[int, Entry], dict[int, int], list[str]]:
    """Link the files. Return the entries by row, their verifications' rows, and the warnings."""
    warnings = [head["warning"] for head in files.values() if head.get("warning")]
    readable = [row for row, head in files.items() if "kind" in head]
    readable.sort(key=lambda row: (files[row]["created"], files[row]["path"]))
    lineage = _Lineage({row: files[row] for row in readable})
    warnings += lineage.warnings
    return lineage.entries(), lineage.verifications(files), warnings


class _Lineage:
    """The links between records. Every table is by row, and `heads` is oldest first."""

    def __init__(self, heads: dict[int, Head]) -> None:
        self.heads = heads
        self.status = {row: head["status"] for row, head in heads.items()}
        self.ids: dict[int, str] = {}
        self.rows: dict[str, int] = {}  # by ID and by path
        self.successors: dict[int, list[int]] = {row: [] for row in heads}
        self.twin: dict[int, int] = {}  # a record's exported ADR, and that ADR's record
        self.warnings: list[str] = []
        self._name()
        self._pair_twins()
        self._link_adrs()
        self._link_records()
        self._share_successors()

    def verifications(self, files: Mapping[int, Head]) -> dict[int, int]:
        """The row of each decision's verification.

        If the decision has moved, the name tells, or else an ADR's words do.
        """
        named = {verification_path(name): row for row, name in self.ids.items()}
        found: dict[int, int] = {}
        strays = []
        for own, head in files.items():
            if "verifies" in head:
                row = self.rows.get(head["verifies"], named.get(head["path"]))
                if row is None:
                    strays.append(own)
                else:
                    found.setdefault(row, own)
        for own in strays:
            alike = [
                row
                for row, head in self.heads.items()
                if "adr" in head
                and row not in found
                and set(files[own]["keys"]) & set(head["keys"])
            ]
            if len(alike) == 1:
                found[alike[0]] = own
        return found

    def entries(self) -> dict[int, Entry]:
        """Newest first."""
        replaced = defaultdict(list)
        successors = defaultdict(list)
        for row, newer in self.successors.items():
            for each in dict.fromkeys(newer):
                replaced[each].append(self.ids[row])
                successors[row].append(self.ids[each])
        return {
            row: Entry(
                id=self.ids[row],
                kind=head["kind"],
                title=head["title"],
                status=self.status[row],
                date=head["created"][:10] or None,
                path=head["path"],
                superseded_by=next(iter(successors[row]), None),
                successors=successors[row],
                supersedes=replaced[row],
                same_as=self.ids.get(self.twin.get(row, -1)),
                build="unverified" if self._is_in_force(row) else None,
                wanted=wanted,
                commands=commands,
            )
            for row, head in reversed(self.heads.items())
            for wanted, commands in [self._wanted(row)]
        }

    @cached_property
    def _replaced(self) -> set[int | None]:
        """What each approved record replaces, even while a later challenge has it reopened."""
        return {
            self.rows.get(name)
            for row, head in self.heads.items()
            for name in head.get("supersedes", ())
            if head["keys"] and head["status"] != "accepted" and self.rows.get(name) != row
        }

    def _is_in_force(self, row: int) -> bool:
        if self.heads[row]["kind"] == ADR:
            row = self.twin.get(row, row)
        is_replaced = self.status[row] == "superseded" or row in self._replaced
        return bool(self.heads[row]["keys"]) and not is_replaced

    def _wanted(self, row: int) -> tuple[str | None, list[str]]:
        """An exported ADR wants nothing that its record does not ask for already."""
        head = self.heads[row]
        if self.status[row] not in ("open", "proposed") or ("adr" in head and row in self.twin):
            return None, []
        by_hand = f"Read it, and write the decision in {file_of(head['path'])}."
        return head.get("wanted", (by_hand, [f"kon show {shlex.quote(self.ids[row])}"]))

    def _name(self) -> None:
        """Give each its ID. ADRs that would share one are known by their paths instead."""
        short = {row: head.get("id") or adr_id(head["path"]) for row, head in self.heads.items()}
        taken = Counter(short.values())
        for row, head in self.heads.items():
            is_ambiguous = taken[short[row]] > 1 and "adr" in head
            self.ids[row] = one_line(head["path"]) if is_ambiguous else short[row]
        # Should a namesake arrive, a short ID that a record has stored goes on meaning the older.
        for table in (short, self.ids):
            self.rows |= {name: row for row, name in reversed(table.items())}
        for row, head in self.heads.items():
            self.rows[head["path"]] = row
            # An OpenSpec change is also known by each of its files, as stored records may name it.
            for path in change_files(head["path"]):
                self.rows.setdefault(path, row)
                self.rows.setdefault(f"{short[row]}/{path.rpartition('/')[2][:-3]}", row)

    def _link_adrs(self) -> None:
        adrs = [self._adr(row) for row, head in self.heads.items() if "adr" in head]
        for adr in supersession.link(adrs):
            row = self.rows[adr.path]
            self.status[row] = adr.status
            self.successors[row] = [self.rows[path] for path in adr.successors]
        for adr in adrs:
            if adr.status == "accepted" and not adr.debate:
                self._link_to_records(adr)

    def _link_to_records(self, adr: Adr) -> None:
        """An ADR can supersede a debate too, by a link to its record."""
        for reference in adr.supersedes_refs:
            path = posixpath.normpath(posixpath.join(posixpath.dirname(adr.path), reference))
            if path in self.rows and self.heads[self.rows[path]]["kind"] != ADR:
                self._supersede(self.rows[path], self.rows[adr.path])

    def _adr(self, row: int) -> Adr:
        """An exported ADR has no more force than its record has now, whatever its file says."""
        adr = Adr(**self.heads[row]["adr"])
        if row not in self.twin or self.status[self.twin[row]] == "accepted":
            return adr
        if self.status[self.twin[row]] == "rejected" and (warning := outdated_export(adr)):
            self.warnings.append(warning)
            adr = replace(adr, status="rejected")
        return replace(adr, supersedes_refs=())

    def _link_records(self) -> None:
        """An accepted record supersedes what it was started to replace."""
        for row, head in self.heads.items():
            if head["status"] != "accepted":
                continue
            for name in head.get("supersedes", ()):
                older = self.rows.get(name, row)
                if older != row and older not in self.successors[row]:
                    self._supersede(older, row)

    def _pair_twins(self) -> None:
        for row, head in self.heads.items():
            record = self.rows.get(head.get("adr", {}).get("debate", ""))
            if record is not None and self.heads[record]["kind"] != ADR:
                self.twin[row] = record
                self.twin.setdefault(record, row)

    def _share_successors(self) -> None:
        """A record stands for its exported ADR as a successor, and they are superseded together."""
        records = {row: twin for row, twin in self.twin.items() if self.heads[row]["kind"] == ADR}
        for row, newer in self.successors.items():
            newer[:] = [each if records.get(each, row) == row else records[each] for each in newer]
        for row, other in self.twin.items():
            for each in self.successors[other]:
                if each != row:
                    self._supersede(row, each)

    def _supersede(self, older: int, newer: int) -> None:
        self.successors[older].append(newer)
        self.status[older] = "superseded"
