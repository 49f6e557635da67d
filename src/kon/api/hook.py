"""`kon hook`: tells a coding agent what was decided about the file that it opens.

Every line is a fact, and a record's own words are always quoted: an agent may take an order that
arrives with a tool's result for an attack, and a record is not always to be trusted.
"""

# pathlib is slow to import.
# ruff: noqa: PTH100, PTH103, PTH107, PTH110, PTH116, PTH118, PTH120, PTH123

import contextlib
import json
import os
import re
import threading
import time
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest

from kon.errors import KonError
from kon.index.entry import ADR, Entry
from kon.index.paths import Past, past_of
from kon.index.quote_checker import QuoteChecker
from kon.index.store import Index, query
from kon.index.why import rows_about
from kon.proof.pins import Tree
from kon.record.format import FOLDER
from kon.storage.repo import QueryRepo, Repo
from kon.storage.sources import GitSources
from kon.text.strings import one_line, shorten

LONGEST = 2000  # characters
_UNCLEAR = "is on record with no clear status"
_CUT = "There is more on record, which `kon why` shows for this file."
_TOOL_EVENTS = ("PreToolUse", "PostToolUse")
_HISTORY_SECONDS = 2  # after which a file is taken never to have moved
_KEEP_SECONDS = 30 * 24 * 3600  # how long it is remembered that a conversation was told


def answer(event_json: bytes) -> str:
    """The JSON to print, or nothing. Raises if the event is not of the expected shape."""
    event = json.loads(event_json)
    name = event.get("hook_event_name", _TOOL_EVENTS[0])
    folder, session = event.get("cwd") or ".", event.get("session_id")
    if name in ("PreCompact", "PostCompact") or event.get("source") in ("compact", "clear"):
        _forget(folder, session)
    if name not in _TOOL_EVENTS:
        return ""
    given = event["tool_input"]
    file = os.path.abspath(os.path.join(folder, given.get("file_path") or given["notebook_path"]))
    repos = [QueryRepo(root) for root in _roots(folder, file)]
    if not repos:
        return ""
    # A subagent shares its session's ID, but not its conversation.
    told = _note_about(repos[-1], session, event.get("agent_id"), os.path.realpath(file))
    if session and os.path.exists(told):
        return ""
    text = next(filter(None, (_news(repo, file) for repo in repos)), "")
    if not text or (session and not _is_first_to_write(told)):
        return ""
    return json.dumps({"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}})


def _forget(folder: str, session: object) -> None:
    """Drop the notes of what a session was told, since its context has lost that."""
    project = _root_above(folder)
    roots = _worktrees(project) if project else [clone.path for clone in os.scandir(folder)]
    for root in roots:
        if os.path.exists(f"{root}/.git"):
            with contextlib.suppress(OSError, KonError):
                for note in os.scandir(f"{QueryRepo(root).private}/told"):
                    if note.name.startswith(_hashed(session)):
                        os.remove(note)


def _roots(folder: str, file: str) -> list[str]:
    """The file's own repository, if it is a part of the agent's project, and then the project's.

    The two differ for a file in another worktree, a submodule, or a clone below `folder`.
    """
    own, project = _root_above(os.path.dirname(file)), _root_above(folder)
    if own and own != project:
        if project and own in _worktrees(project):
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


def _worktrees(root: str) -> list[str]:
    listed = QueryRepo(root).git("worktree", "list", "--porcelain")
    return list(map(os.path.realpath, re.findall(r"(?m)^worktree (.*)", listed)))


def _news(repo: Repo, file: str) -> str:
    path = repo.relative(os.path.realpath(file)) or repo.relative(file)
    if path is None or path == "." or path.startswith((f"{FOLDER}/", ".git/")):
        return ""
    other_names = [*_old_names(repo, path), repo.relative(file) or path]
    return query(repo, lambda index: briefing(index, path, other_names))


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
    names = found[0].names[1:] if found else []
    if not found or found[0].messages:  # a file with no commit may yet turn out to have moved
        _is_first_to_write(note, json.dumps(names))
    return names


def _note_about(repo: Repo, subject: object, *details: object) -> str:
    """The path of a small file in which the hook remembers something."""
    return f"{repo.private}/told/{_hashed(subject)}{_hashed(details)}"


def _hashed(value: object) -> str:
    key = json.dumps(value).encode()
    return f"{zlib.crc32(key):08x}{zlib.adler32(key):08x}"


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


# The briefing on one file


def briefing(index: Index, path: str, other_names: Sequence[str]) -> str:
    """What was decided about a file and, if there is room, what was not. Empty if nothing."""
    with GitSources(index.repo) as sources:
        checker = QuoteChecker(sources)
        pins = _pins(index, checker.code, path)
        rows = dict.fromkeys([*pins, *rows_about(index, checker, [path, *other_names])])
    opening = f"Decisions on record in this repository about {_quoted(path)}:"
    room, facts = LONGEST - len(f"{opening}\n{_CUT}"), []
    for fact in _facts(index, rows, pins):
        if fact not in facts:
            room -= len(f"\n- {fact}")
            if room < 0:
                break
            facts.append(fact)
    pinned = set(chain(*pins.values()))
    lines = [f"- {fact}" for fact in sorted(facts, key=lambda fact: fact not in pinned)]
    return "\n".join([opening, *lines, *[_CUT] * (room < 0)]) if facts else ""


def _facts(index: Index, rows: Iterable[int], pins: dict[int, list[str]]) -> Iterator[str]:
    """Each fact about these records, the one that matters most first.

    The decisions in force take turns, so that one with many pins does not crowd out another.
    """
    later, turned_down, lost = [], [], []
    for row in rows:
        entry, result = index.entries[row], index.tables.outcome(row)
        own, name, status = pins.get(row, []), _name(entry), entry.status
        if result["disputed"] and status != "superseded":
            status, result = "accepted", result["disputed"]["approved"]
        # An ADR that states no status, or one such as "Parked", counts as accepted.
        if status == "accepted" or (entry.kind, status) == (ADR, "unknown"):
            standing = "is in force" if status == "accepted" else _UNCLEAR
            decision = _standing(entry, standing, result["decision"])
            own = [*own[:1], decision, *_waivers(index, row), *own[1:]]
            for choice in result["choices"]:
                question, chosen = _quoted(choice["question"]), _quoted(choice["choice"])
                own.append(f"In {name}, the answer to {question} was {chosen}.")
            for direction in result["directions"]:
                own.append(f"In {name}, a person gave the direction {_quoted(direction)}.")
            for objection in result["objections"]:
                title, reason = _quoted(objection["title"]), _quoted(objection["reason"])
                turned_down.append(f"In {name}, the objection {title} was rejected: {reason}.")
            lost += [f"In {name}, the option {_quoted(it)} was not taken." for it in result["lost"]]
        elif status == "rejected":
            turned_down.append(_standing(entry, "was rejected", result["rejected_because"]))
        yield from own[:1]
        later.append(own[1:])
    yield from filter(None, chain(*zip_longest(*later)))
    yield from turned_down + lost


def _pins(index: Index, code: Tree, path: str) -> dict[int, list[str]]:
    """By row, the rules that cover the file, and the commitments that it keeps, answers first."""
    lines, facts = defaultdict(list), defaultdict(list)
    for row, each, result in index.results_in(code, path):
        if result.level == "covers":
            rule = f"A rule for commitment {each.id} of {_name(index.entries[row])} covers it"
            facts[row].append(f"{rule}: {_quoted(result.says, 400)}.")
        elif result.holds:
            lines[row, each].append(str(result.place.first))
    for row, each in sorted(lines, key=lambda key: not key[1].objection):
        numbers = shorten(", ".join(lines[row, each]), 40)
        where = f"Lines {numbers} keep" if "," in numbers else f"Line {numbers} keeps"
        fact = f"{where} commitment {each.id} of {_name(index.entries[row])}: {_quoted(each.text)}"
        if each.objection:
            fact += f", which answered the objection {_quoted(each.objection)}"
        facts[row].append(f"{fact}.")
    return facts


def _standing(entry: Entry, standing: str, detail: str) -> str:
    fact = f"{_name(entry)}, {_quoted(entry.title)}, {standing}"
    return f"{fact}: {_quoted(detail)}." if detail else f"{fact}."


def _waivers(index: Index, row: int) -> Iterator[str]:
    for each, state, answer, _ in index.standings(row, None):
        if state == "waived":
            yield f"In {_name(index.entries[row])}, {each.id} is waived: {_quoted(answer.note)}."


def _name(entry: Entry) -> str:
    return f"`{shorten(entry.id, 80).replace('`', '')}`"


def _quoted(text: str, width: int = 180) -> str:
    """A record's words on one line, with no quote mark or closing tag to end the quotation."""
    inside = one_line(text).translate(str.maketrans('"“”', "'''")).replace("</", "< /")
    return f'"{shorten(inside, width)}"'
