"""`kon hook`: tells a coding agent what was decided about the file that it opens."""

import contextlib
import json
import os
import threading
import time
import zlib
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from kon.errors import KonError
from kon.index.builds import pinned_in
from kon.index.entry import ADR, Entry
from kon.index.paths import Past, past_of
from kon.index.store import Index, query
from kon.index.why import rows_about
from kon.record.format import FOLDER
from kon.reports.model import ResultReport
from kon.storage.follow import Follower
from kon.storage.repo import Repo
from kon.storage.sources import GitSources
from kon.text.strings import one_line, shorten

# What has been decided about one file, in a few lines for a coding agent.
#
# Every line is a fact, and a record's own words are always quoted: an agent may take an order that
# arrives with a tool's result for an attack, and a record is not always to be trusted.

LONGEST = 2000  # characters
_MOST_RECORDS = 6
_LONGEST_QUOTE = 180
_UNSTATED = (ADR, "unknown")  # an ADR that states no status counts as accepted
_CUT = "There is more on record, which `kon why` shows for this file."


def briefing(index: Index, path: str, old_names: Sequence[str]) -> str:
    """Pinned commitments, then choices, directions and what was rejected. Empty if none."""
    with GitSources(index.repo) as sources:
        pins = list(_pins(index, Follower(sources), path))
        decided = list(islice(_decided(index, sources, [path, *old_names]), _MOST_RECORDS))
    facts = list(pins)
    for kind in (_choices, _directions, _rejected, _decision):
        facts += chain.from_iterable(kind(entry, result) for entry, result in decided)
    if not facts:
        return ""
    opening = f"Decisions on record in this repository about {_quoted(path)}:"
    return _fitted(opening, list(dict.fromkeys(facts)))


def _pins(index: Index, code: Follower, path: str) -> Iterator[str]:
    """One fact for each commitment that the file holds. Answers to objections come first."""
    lines: dict[tuple[int, str, str, str], list[str]] = {}
    for row, standing, first, _ in pinned_in(index, code, path):
        each = standing.commitment
        lines.setdefault((row, each.id, each.objection, each.text), []).append(str(first))
    for key in sorted(lines, key=lambda key: not key[2]):
        row, name, objection, text = key
        where = f"Line {lines[key][0]} keeps"
        if len(lines[key]) > 1:
            where = f"Lines {shorten(', '.join(lines[key]), 40)} keep"
        fact = f"{where} commitment {name} of {_name(index.entries[row])}: {_quoted(text)}"
        if objection:
            fact += f", which answered the objection {_quoted(objection)}"
        yield f"{fact}."


def _decided(
    index: Index, sources: GitSources, names: Sequence[str]
) -> Iterator[tuple[Entry, ResultReport]]:
    """The decisions about a file that are in force or were rejected, the closest first."""
    for row in rows_about(index, sources, names):
        entry = index.entries[row]
        if entry.status in ("superseded", "deprecated"):
            continue
        result = index.tables.outcome(row)
        if result["disputed"]:
            yield entry._replace(status="accepted"), result["disputed"]["approved"]
        elif entry.status in ("accepted", "rejected") or (entry.kind, entry.status) == _UNSTATED:
            yield entry, result


def _choices(entry: Entry, result: ResultReport) -> Iterator[str]:
    if entry.status == "rejected":
        return
    for each in result["choices"]:
        question, choice = _quoted(each["question"]), _quoted(each["choice"])
        yield f"In {_name(entry)}, the answer to {question} was {choice}."


def _directions(entry: Entry, result: ResultReport) -> Iterator[str]:
    if entry.status != "rejected":
        for direction in result["directions"]:
            yield f"In {_name(entry)}, a person gave the direction {_quoted(direction)}."


def _rejected(entry: Entry, result: ResultReport) -> Iterator[str]:
    if entry.status == "rejected":
        fact = f"{_name(entry)}, {_quoted(entry.title)}, was rejected"
        if result["rejected_because"]:
            fact += f": {_quoted(result['rejected_because'])}"
        yield f"{fact}."
        return
    for option in result["lost"]:
        yield f"In {_name(entry)}, the option {_quoted(option)} was not taken."
    for each in result["objections"]:
        title, reason = _quoted(each["title"]), _quoted(each["reason"])
        yield f"In {_name(entry)}, the objection {title} was rejected: {reason}."


def _decision(entry: Entry, result: ResultReport) -> Iterator[str]:
    if entry.status != "rejected":
        standing = "is in force"
        if entry.status == "unknown":  # it states none, or one such as "Parked"
            standing = "is on record with no clear status"
        fact = f"{_name(entry)}, {_quoted(entry.title)}, {standing}"
        if result["decision"]:
            fact += f": {_quoted(result['decision'])}"
        yield f"{fact}."


def _name(entry: Entry) -> str:
    return f"`{shorten(entry.id, 80).replace('`', '')}`"


def _quoted(text: str) -> str:
    """A record's words on one line, with no quote mark or closing tag to end the quotation."""
    inside = one_line(text).translate(str.maketrans('"“”', "'''")).replace("</", "< /")
    return f'"{shorten(inside, _LONGEST_QUOTE)}"'


def _fitted(opening: str, facts: Sequence[str]) -> str:
    """As many whole facts as fit, and a last line if some do not."""
    lines = [opening, *(f"- {fact}" for fact in facts)]
    if len("\n".join(lines)) <= LONGEST:
        return "\n".join(lines)
    text = opening
    for line in lines[1:]:
        if len(f"{text}\n{line}\n{_CUT}") > LONGEST:
            break
        text += f"\n{line}"
    return f"{text}\n{_CUT}"


# `kon hook`: answer a coding agent's hook event with what was decided about its file.

# pathlib is slow to import.
# ruff: noqa: PTH100, PTH103, PTH107, PTH110, PTH116, PTH118, PTH120, PTH123


_EVENTS = ("PreToolUse", "PostToolUse")
_HISTORY_SECONDS = 2  # after which a file is taken never to have moved
_KEEP_SECONDS = 30 * 24 * 3600  # how long it is remembered that a conversation was told


def answer(event_json: bytes) -> str:
    """The JSON to print, or nothing. Raises if the event is not of the expected shape."""
    event = json.loads(event_json)
    name = event.get("hook_event_name", _EVENTS[0])
    given = event["tool_input"]
    file = given.get("file_path") or given.get("notebook_path")
    if name not in _EVENTS or not file:
        return ""
    # A subagent shares its session's ID, but not its conversation.
    conversation = None
    if session := event.get("session_id"):
        conversation = [session, event.get("agent_id")]
    folder = event.get("cwd") or "."
    file = os.path.abspath(os.path.join(folder, file))
    for root in _roots(folder, file):
        if text := _news(Repo(root), file, conversation):
            output = {"hookEventName": name, "additionalContext": text}
            return json.dumps({"hookSpecificOutput": output})
    return ""


def _roots(folder: str, file: str) -> list[str]:
    """The file's own repository, if it is a part of the agent's project, and then the project's.

    The two differ for a file in another worktree, a submodule, or a clone below `folder`.
    """
    own, project = _root_above(os.path.dirname(file)), _root_above(folder)
    if own and own != project:
        if project and own in _worktrees(Repo(project)):
            return [own]
        if own.startswith(os.path.join(project or os.path.realpath(folder), "")):
            return [root for root in (own, project) if root]
    return [project] if project else []


def _root_above(folder: str) -> str:
    """The nearest folder that holds a `.git`, from this one up. Empty if there is none."""
    folder = os.path.realpath(folder)
    while not os.path.lexists(os.path.join(folder, ".git")):
        if folder == os.path.dirname(folder):
            return ""
        folder = os.path.dirname(folder)
    return folder


def _worktrees(repo: Repo) -> list[str]:
    lines = repo.output_or_empty("worktree", "list", "--porcelain").split("\n")
    listed = (line.partition(" ") for line in lines)
    return [os.path.realpath(path) for label, _, path in listed if label == "worktree"]


def _news(repo: Repo, file: str, conversation: object) -> str:
    """The file's briefing, unless this conversation has had it."""
    path = repo.relative(file)
    if path is None or path == "." or path.startswith((f"{FOLDER}/", ".git/")):
        return ""
    mark = _note_about(repo, conversation, path)
    if conversation and os.path.exists(mark):
        return ""
    old_names = _old_names(repo, path)
    text = query(repo, lambda index: briefing(index, path, old_names))
    if text and conversation and not _is_first_to_write(mark):
        return ""
    return text


def _old_names(repo: Repo, path: str) -> list[str]:
    """The names that a file had before it was moved. A long history is slow, so they are kept."""
    try:
        note = _note_about(repo, path, os.stat(f"{repo.root}/{path}").st_ino)
    except OSError:
        return []  # it is about to be written
    with contextlib.suppress(OSError, ValueError), open(note, encoding="utf-8") as kept:
        return list(json.load(kept))
    found: list[Past] = []

    def ask_git() -> None:
        with contextlib.suppress(KonError):
            found.append(past_of(repo, path))

    search = threading.Thread(target=ask_git, daemon=True)
    search.start()
    search.join(_HISTORY_SECONDS)
    past = next(iter(found), None)
    names = past.names[1:] if past else []
    if past is None or past.messages:  # a file with no commit may yet turn out to have moved
        _is_first_to_write(note, json.dumps(names))
    return names


def _note_about(repo: Repo, *subject: object) -> str:
    """The path of a small file in which the hook remembers something."""
    key = json.dumps(subject).encode()
    return os.path.join(repo.private, "told", f"{zlib.crc32(key):08x}{zlib.adler32(key):08x}")


def _is_first_to_write(note: str, text: str = "") -> bool:
    """Write a note, and clear old ones. False if a hook that runs beside this one has made it."""
    folder = os.path.dirname(note)
    try:
        os.makedirs(folder, exist_ok=True)
        with open(note, "x", encoding="utf-8") as file:
            file.write(text)
        if note.endswith("00"):  # now and then is enough
            for each in os.scandir(folder):
                if each.stat().st_mtime < time.time() - _KEEP_SECONDS:
                    os.remove(each)
    except FileExistsError:
        return False
    except OSError:
        pass  # better to tell twice than never
    return True
