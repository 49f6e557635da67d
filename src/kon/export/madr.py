"""Writes a debate, or what `kon record` was told, as a Markdown Architectural Decision Record."""

import hashlib
import json
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from kon.export.prose import demoted, without_html
from kon.index.entry import Entry
from kon.record.format import plan_path
from kon.record.plan import read_plan
from kon.record.writer import question
from kon.reports.model import ChallengeReport, ResultReport
from kon.storage import files
from kon.storage.records import RecordFiles
from kon.text import escape
from kon.text.markdown import SHIELD_END, SHIELD_START
from kon.text.strings import decode

# A checksum in each exported file, so that one that a person wrote or edited is never replaced.

BLANK = "kon-export: unsigned"  # where the checksum goes
_SIGNED = re.compile(r"kon-export: sum-[0-9a-f]{12}")
_LARGEST = 500_000_000


def signed(text: str) -> str:
    """Put the text's checksum in place of `BLANK`."""
    digest = hashlib.sha256(text.encode()).hexdigest()[:12]
    return text.replace(BLANK, f"kon-export: sum-{digest}", 1)


def untouched_text(target: Path) -> str | None:
    """Return the file's text if an export wrote it and nobody has changed it since, else None."""
    if target.is_symlink():
        return None
    try:
        text = decode(files.read_bytes(target, _LARGEST) or b"")
    except ValueError:
        return None
    blank, found = _SIGNED.subn(BLANK, text, count=1)
    return text if found and signed(blank) == text else None


# What a debate decided.


def madr(
    path: str, entry: Entry, outcome: ResultReport, stored: RecordFiles, replaced: Sequence[Entry]
) -> str:
    """Return the text of the ADR at `path`. `replaced` are the decisions that it supersedes."""
    record, plan, decided = stored.record, stored.plan_text, outcome["decided"]
    context = "\n\n".join([question(record.task), read_plan(plan).section("Current status")])
    taken = [*outcome["reasons"]]
    settled: list[str] = []  # the disputes that a person answered in their own words
    for choice in outcome["choices"]:
        if not choice.get("takes_side"):
            answers = settled if "takes_side" in choice else taken
            answers.append(f"{choice['question']} {choice['choice']}")
    options: Sequence[str] = ()
    if outcome["lost"]:
        options = record.settings.options
        if plan and not options:
            options = [*taken, *outcome["lost"]]
    more = f"The argument is in {link('the debate record', record.path, path)}."
    if plan:
        more += f" The steps are in {link('the plan', plan_path(record.path), path)}."
    if decided and decided["how"] == "yolo":
        more += " It was accepted automatically by `--yolo`. No person reviewed it."
    sections = {
        "## Context and Problem Statement": demoted(without_html(context), 1)
        or escape.literal(record.title),
        "## Considered Options": _bullets(options),
        "## Decision Outcome": _paragraphs(
            *map(_line, _decision(outcome, record.settings.options)), _bullets(taken + settled)
        ),
        "### Consequences": _bullets(f"Accepted risk: {risk}" for risk in outcome["risks"]),
        "### Objections that were rejected": _bullets(map(_objection, outcome["objections"])),
        "### Objections that were upheld against the answer": _bullets(
            map(_objection, outcome["upheld"])
        ),
        "### Directions": _bullets(outcome["directions"]),
        "### Dissent": _bullets(outcome["dissent"]),
        "### Absent seats": _bullets(outcome["absent"]),
        "## More Information": _paragraphs(more, *_supersedes(replaced, path)),
    }
    front = [f"status: {entry.status}"]
    if date := date_of(entry, outcome):
        front.append(f"date: {date}")
    if decided and decided["by"]:
        names = ", ".join(decided.get("approvers", [decided["by"]]))
        front.append(f"decision-makers: {_quoted(names)}")
    front += [f"kon-debate: {_quoted(record.id)}", BLANK]
    return signed(_page(front, record.title, sections))


def date_of(entry: Entry, outcome: ResultReport) -> str | None:
    """Return the day of the decision, or else the day that the debate began."""
    decided = outcome["decided"]
    return (decided and decided["date"]) or entry.date


def _decision(outcome: ResultReport, options: Sequence[str]) -> Iterator[str]:
    """Yield the decision in MADR's own wording, and the reason if it was then rejected."""
    decision = outcome["decision"] or "The record states none."
    for option in options:
        if decision.startswith(f"{option}: "):
            decision = f'Chosen option: "{option}". {decision.removeprefix(f"{option}: ")}'
            break
    yield decision
    if ending := outcome["ending"]:
        yield f"Outcome: {ending}"
    if reason := outcome["rejected_because"]:
        yield f"It was rejected: {reason}"
    if (decided := outcome["decided"]) and "why" in decided:
        yield f"Why it was approved: {decided['why']}"


def _objection(objection: ChallengeReport) -> str:
    title = objection["title"].rstrip(".")
    if objection["severity"]:
        title += f" ({objection['severity']})"
    return f"{title}. Answer: {objection['reason']}"


# A decision that was made with no debate.


@dataclass(frozen=True)
class Minutes:
    """What `kon record` was told. `why` is markdown, and the other texts are plain."""

    title: str
    decision: str
    why: str
    over: Sequence[str]  # the options that lost
    paths: Sequence[str]
    replaced: Sequence[Entry]
    by: str
    date: str


def write_minutes(path: str, minutes: Minutes) -> str:
    """Return the text of the ADR at `path`."""
    chosen = minutes.decision.rstrip(".")
    outcome = f'Chosen option: "{escape.literal(chosen)}".'
    more = _supersedes(minutes.replaced, path)
    if minutes.paths:
        links = (link(escape.code(each), each, path) for each in minutes.paths)
        more.append(f"It concerns {', '.join(links)}.")
    sections = {
        "## Considered Options": _bullets([chosen, *minutes.over]) if minutes.over else "",
        "## Decision Outcome": escape.prose(f"{outcome} {minutes.why}"),
        "## More Information": _paragraphs(*more),
    }
    front = [f"status: accepted\ndate: {minutes.date}\ndecision-makers: {_quoted(minutes.by)}"]
    return _page(front, minutes.title, sections)


# The markdown of both, written so that prettier leaves it as it is.

_PLAIN_LINE = (
    r"(?!\d+[.)]\s)(?=[\w`])"
    r"""(?:[^\W_]|[,.:;?'"“”’…()/%#-]| (?=\S)|`[^`\n]+`|\[[\w ]+\](?=\())++"""
)
_PLAIN_BLOCK = re.compile(rf"{_PLAIN_LINE}|(?:- {_PLAIN_LINE}\n?)+")


def _page(front: Sequence[str], title: str, sections: Mapping[str, str]) -> str:
    """Write the file, less its empty sections. All but plain sentences and bullets is shielded."""
    parts = ["\n".join(["---", *front, "---"]), escape.heading(1, escape.literal(title))]
    for heading, body in sections.items():
        if all(map(_PLAIN_BLOCK.fullmatch, body.split("\n\n"))):
            parts += [heading, body]
        elif body:
            parts += [heading, SHIELD_START, body, SHIELD_END]
    return _paragraphs(*parts) + "\n"


def _paragraphs(*blocks: str) -> str:
    return "\n\n".join(filter(None, blocks))


def _supersedes(replaced: Sequence[Entry], path: str) -> list[str]:
    return [f"Supersedes {link(older.title, older.path, path)}." for older in replaced]


def _quoted(text: str) -> str:
    """A YAML string, in the quotes that prettier would choose."""
    if '"' in text and text.isprintable():
        return "'" + text.replace("'", "''") + "'"
    return json.dumps(text, ensure_ascii=False)


def link(label: str, target: str, source: str) -> str:
    """Return a markdown link from the file `source` to the file `target`."""
    address = posixpath.relpath(f"/{target}", posixpath.dirname(f"/{source}"))
    return f"[{escape.literal(label)}]({quote(address)})"


def _line(text: str) -> str:
    return escape.item(escape.literal(text))


def _bullets(texts: Iterable[str]) -> str:
    """Write plain texts as a list, escaped."""
    return "\n".join(f"- {_line(text)}" for text in texts)
