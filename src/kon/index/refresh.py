"""Bringing the index in line with the files, and working out what no single file can say."""

import hashlib
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from posixpath import dirname, join, normpath

from kon.adr import supersession
from kon.adr.paths import change_files, file_of, locate, split_name
from kon.adr.vocabulary import Adr
from kon.index.entry import ADR, Entry, Head
from kon.index.tables import Tables, Texts
from kon.proof import standings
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
    """Read the files that are new or changed, forget those that are gone, and link them all.

    `stamps` is what `scan` found in the ADR `folders`, and the `recent` may yet change unseen.
    """
    known, kept, unread = tables.known_files(), set(), {}
    for path in sorted(stamps):
        paths, is_own = change_files(path) or [path], path.startswith(f"{format.FOLDER}/")
        if path != paths[-1] and paths[-1] in stamps:
            continue  # a proposal is read together with its design
        if is_own and format.identify(path):
            paths = [path, format.plan_path(path)]
        elif is_own and not format.is_verification(path):
            continue
        marks, setting = [stamps.get(each) for each in paths], () if is_own else folders
        row, old_stamp, old_digest = known.get(path, (0, None, None))
        if (stamp := repr((marks, setting))) != old_stamp:
            contents = [_content(repo, *pair) for pair in zip(paths, marks, strict=True)]
            digest = hashlib.sha256(ascii((contents, setting)).encode()).digest()
            if recent.intersection(paths):
                stamp = ""
            if digest != old_digest:
                unread[path] = stamp, digest
                continue
            tables.restamp(row, stamp)
        kept.add(path)
    # Each entry of a decision log has a row too, which lasts as long as the log's own.
    stale = [row for path, (row, _, _) in known.items() if file_of(path) not in kept]
    if known and not (stale or unread):
        return
    for row in stale:
        tables.forget(row)
    _add(repo, tables, unread, folders, series=())

    # Some files are ADRs only beside numbered ones, which may just have come or gone.
    heads = tables.heads()
    adrs = [head for head in heads.values() if "adr" in head and not _needs_peers(head)]
    series = set(map(_series, adrs)) - {None}
    unread = {}
    for path, (row, stamp, digest) in tables.known_files().items():
        if _needs_peers(head := heads[row]) and ("kind" in head) != (_series(head) in series):
            tables.forget(row)
            unread[path] = stamp, digest
    _add(repo, tables, unread, folders, series)
    _store_listing(tables)


def _store_listing(tables: Tables) -> None:
    """The entries are stored by column, which is quickest to load."""
    heads = tables.heads()
    entries, verifications, warnings = link(heads)
    # Each decision is found by the notes and the proofs of its verification too.
    for row in dict(verifications.items() ^ dict(tables.get("noted") or ()).items()):
        answers = tables.answers(verifications[row]) if row in verifications else {}
        notes = filter(None, (each.note for each in answers.values()))
        tables.set_notes(row, " ".join(notes).replace("`", ""))
        tables.set_proofs(row, standings(tables.commitments(row), answers, None) if answers else ())
    tables.put("noted", list(verifications.items()))
    columns = [[entry[n] for entry in entries.values()] for n in range(len(Entry._fields))]
    verified = [(row, (own, heads[own]["path"])) for row, own in verifications.items()]
    damaged = {head["path"]: head["warning"] for head in heads.values() if head.get("warning")}
    tables.put("listing", [list(entries), columns, verified, damaged, warnings])


def _needs_peers(head: Head) -> bool:
    return "adr" in head and head["adr"]["needs_peers"]


def _series(head: Head) -> str | None:
    """The folder of an ADR whose name starts with a number or a date."""
    folder, stem = locate(head["path"])
    return folder if split_name(stem).slug != stem else None


def _unnumbered(path: str) -> tuple[str, str]:
    folder, stem = locate(path)
    return folder, split_name(stem).slug or stem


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
                tables.put("outcome", summary.result, row)
                tables.put("commitments", summary.commitments, row)
                tables.add_mentions(row, summary.mentions)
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
    lineage = _Lineage(files)
    return lineage.entries(), lineage.verifications(files), lineage.warnings


class _Lineage:
    """The links between records. Every table is by row, and `heads` is oldest first."""

    def __init__(self, files: Mapping[int, Head]) -> None:
        readable = [row for row, head in files.items() if "kind" in head]
        readable.sort(key=lambda row: (files[row]["created"], files[row]["path"]))
        self.heads = {row: files[row] for row in readable}
        self.status = {row: files[row]["status"] for row in readable}
        self.ids: dict[int, str] = {}
        self.rows: dict[str, int] = {}  # by ID and by path
        self.successors: dict[int, list[int]] = defaultdict(list)
        self.replaced: set[int] = set()  # by an approved record that a challenge has reopened
        self.record_of: dict[int, int] = {}  # each exported ADR
        self.twin: dict[int, int] = {}  # the same, and each record's exported ADR
        self.warnings = [head["warning"] for head in files.values() if head.get("warning")]
        self._name()
        self._pair_twins()
        self._link_adrs()
        self._link_records()
        self._share_successors()

    def verifications(self, files: Mapping[int, Head]) -> dict[int, int]:
        """The row of each decision's verification.

        If the decision has moved, the name tells, or else an ADR's words do, or it
        was only renumbered.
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
                and (
                    set(files[own]["keys"]) & set(head["keys"])
                    or _unnumbered(files[own]["verifies"]) == _unnumbered(head["path"])
                )
            ]
            if len(alike) == 1:
                found[alike[0]] = own
        return found

    def entries(self) -> dict[int, Entry]:
        """Newest first."""
        entries, older, newer = {}, defaultdict(list), defaultdict(list)
        for row in self.heads:
            for each in dict.fromkeys(self.successors[row]):
                older[each].append(self.ids[row])
                newer[row].append(self.ids[each])
        for row, head in reversed(self.heads.items()):
            own = self.record_of.get(row, row)
            is_replaced = self.status[own] == "superseded" or own in self.replaced
            wanted, commands = None, list[str]()
            # An exported ADR wants nothing that its record does not ask for already.
            if self.status[row] in ("open", "proposed") and row == own:
                by_hand = f"Decide it by editing {file_of(head['path'])}."
                show = f"kon show {shlex.quote(self.ids[row])}"
                wanted, commands = head.get("wanted", (by_hand, [show]))
            entries[row] = Entry(
                self.ids[row],
                head["kind"],
                head["title"],
                self.status[row],
                head["created"][:10] or None,
                head["path"],
                next(iter(newer[row]), None),
                successors=newer[row],
                supersedes=older[row],
                same_as=self.ids[self.twin[row]] if row in self.twin else None,
                build="unverified" if self.heads[own]["keys"] and not is_replaced else None,
                wanted=wanted,
                commands=commands,
            )
        return entries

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
        # An ADR can supersede a debate too, by a link to its record.
        for adr in adrs:
            for link in adr.supersedes_refs if adr.status == "accepted" and not adr.debate else ():
                older = self.rows.get(normpath(join(dirname(adr.path), link)))
                if older is not None and self.heads[older]["kind"] != ADR:
                    self._supersede(older, self.rows[adr.path])

    def _adr(self, row: int) -> Adr:
        """An exported ADR has no more force than its record has now, whatever its file says."""
        adr = Adr(**self.heads[row]["adr"])
        status = self.status[self.twin[row]] if row in self.twin else "accepted"
        if status == "accepted":
            return adr
        if status == "rejected" and (warning := outdated_export(adr)):
            self.warnings.append(warning)
            adr = replace(adr, status="rejected")
        return replace(adr, supersedes_refs=())

    def _link_records(self) -> None:
        """An accepted record supersedes what it was started to replace."""
        for row, head in self.heads.items():
            for name in head.get("supersedes", ()):
                if (older := self.rows.get(name, row)) == row:
                    continue
                if head["status"] == "accepted":
                    if older not in self.successors[row]:
                        self._supersede(older, row)
                elif head["keys"]:
                    self.replaced.add(older)

    def _pair_twins(self) -> None:
        for row, head in self.heads.items():
            record = self.rows.get(head.get("adr", {}).get("debate", ""))
            if record is not None and self.heads[record]["kind"] != ADR:
                self.twin[row] = self.record_of[row] = record
                self.twin.setdefault(record, row)

    def _share_successors(self) -> None:
        """A record stands for its exported ADR as a successor, and they are superseded together."""
        for row, newer in self.successors.items():
            newer[:] = [
                each if self.record_of.get(each) == row else self.record_of.get(each, each)
                for each in newer
            ]
        for row, other in self.twin.items():
            for each in self.successors[other]:
                if each != row:
                    self._supersede(row, each)

    def _supersede(self, older: int, newer: int) -> None:
        self.successors[older].append(newer)
        self.status[older] = "superseded"
