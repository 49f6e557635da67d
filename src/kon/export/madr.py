"""Writes a decision as a MADR file (Markdown Architectural Decision Record)."""

import hashlib
import json
import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from kon.export.document import demoted, without_html
from kon.index.entry import Entry
from kon.record.format import plan_path
from kon.record.plan import read_plan
from kon.record.writer import question
from kon.reports.model import Objection, ResultReport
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
    if found and signed(blank) == text:
        return text
    return None


# Writes what a debate decided as a MADR file (Markdown Architectural Decision Record).

_PLAIN_LINE = (
    r"(?!\d+[.)]\s)(?=[\w`])"
    r"""(?:[^\W_]|[,.:;?'"“”’…()/%#-]| (?=\S)|`[^`\n]+`|\[[\w ]+\](?=\())++"""
)
_PLAIN_BLOCK = re.compile(rf"{_PLAIN_LINE}|(?:- {_PLAIN_LINE}\n?)+")


def madr(
    path: str, entry: Entry, outcome: ResultReport, stored: RecordFiles, replaced: Sequence[Entry]
) -> str:
    """Return the text of the ADR at `path`. `replaced` are the decisions that it supersedes."""
    record, plan = stored.record, stored.plan_text
    context = "\n\n".join([question(record.task), read_plan(plan).section("Current status")])
    taken = [*outcome["reasons"]]
    settled = []
    for choice in outcome["choices"]:
        if "takes_side" not in choice:
            taken.append(f"{choice['question']} {choice['choice']}")
        elif not choice["takes_side"]:
            settled.append(f"{choice['question']} {choice['choice']}")
    chosen = [*taken, *settled]
    options: Sequence[str] = ()
    if outcome["lost"]:
        options = record.settings.options
        if plan and not options:
            options = [*taken, *outcome["lost"]]
    sections = {
        "## Context and Problem Statement": [
            demoted(without_html(context), 1) or escape.literal(record.title)
        ],
        "## Considered Options": [bullets(options)],
        "## Decision Outcome": [*_decision(outcome, record.settings.options), bullets(chosen)],
        "### Consequences": [bullets(f"Accepted risk: {risk}" for risk in outcome["risks"])],
        "### Objections that were rejected": [bullets(map(_objection, outcome["objections"]))],
        "### Objections that were upheld against the answer": [
            bullets(map(_objection, outcome["upheld"]))
        ],
        "### Directions": [bullets(outcome["directions"])],
        "### Dissent": [bullets(outcome["dissent"])],
        "### Absent seats": [bullets(outcome["absent"])],
        "## More Information": [
            _where_to_read_on(path, stored, outcome),
            *(f"Supersedes {link(older.title, older.path, path)}." for older in replaced),
        ],
    }
    parts = [
        _front_matter(entry, outcome, record.id),
        escape.heading(1, escape.literal(record.title)),
    ]
    for heading, body in sections.items():
        if any(body):
            parts += [heading, safe_from_prettier("\n\n".join(filter(None, body)))]
    return signed("\n\n".join(parts) + "\n")


def safe_from_prettier(markdown: str) -> str:
    """Shield any markdown but plain sentences and bullets, which prettier leaves as they are."""
    if all(map(_PLAIN_BLOCK.fullmatch, markdown.split("\n\n"))):
        return markdown
    return f"{SHIELD_START}\n\n{markdown}\n\n{SHIELD_END}"


def date_of(entry: Entry, outcome: ResultReport) -> str | None:
    """Return the day of the decision, or else the day that the debate began."""
    decided = outcome["decided"]
    if decided and decided["date"]:
        return decided["date"]
    return entry.date


def _front_matter(entry: Entry, outcome: ResultReport, record_id: str) -> str:
    lines = [f"status: {entry.status}"]
    if date := date_of(entry, outcome):
        lines.append(f"date: {date}")
    decided = outcome["decided"]
    if decided and decided["by"]:
        names = ", ".join(decided.get("approvers", [decided["by"]]))
        lines.append(f"decision-makers: {quoted(names)}")
    lines.append(f"kon-debate: {quoted(record_id)}")
    return "\n".join(["---", *lines, BLANK, "---"])


def quoted(text: str) -> str:
    """A YAML string, in the quotes that prettier would choose."""
    if '"' in text and text.isprintable():
        return "'" + text.replace("'", "''") + "'"
    return json.dumps(text, ensure_ascii=False)


def _decision(outcome: ResultReport, options: Sequence[str]) -> list[str]:
    """Return the decision in MADR's own wording, and the reason if it was then rejected."""
    decision = outcome["decision"] or "The record states none."
    for option in options:
        if decision.startswith(f"{option}: "):
            decision = f'Chosen option: "{option}". {decision.removeprefix(f"{option}: ")}'
            break
    paragraphs = [_line(decision)]
    if outcome["ending"]:
        paragraphs.append(_line(f"Outcome: {outcome['ending']}"))
    if outcome["rejected_because"]:
        paragraphs.append(_line(f"It was rejected: {outcome['rejected_because']}"))
    if outcome["decided"] and "why" in outcome["decided"]:
        paragraphs.append(_line(f"Why it was approved: {outcome['decided']['why']}"))
    return paragraphs


def _objection(objection: Objection) -> str:
    title = objection["title"].rstrip(".")
    if "severity" in objection:
        title += f" ({objection['severity']})"
    return f"{title}. Answer: {objection['reason']}"


def _where_to_read_on(path: str, stored: RecordFiles, outcome: ResultReport) -> str:
    record_path = stored.record.path
    sentences = [f"The argument is in {link('the debate record', record_path, path)}."]
    if stored.plan_text:
        sentences.append(f"The steps are in {link('the plan', plan_path(record_path), path)}.")
    if outcome["decided"] and outcome["decided"]["how"] == "yolo":
        sentences.append("It was accepted automatically by `--yolo`. No person reviewed it.")
    return " ".join(sentences)


def link(label: str, target: str, source: str) -> str:
    """Return a markdown link from the file `source` to the file `target`."""
    address = posixpath.relpath(f"/{target}", posixpath.dirname(f"/{source}"))
    return f"[{escape.literal(label)}]({quote(address)})"


def _line(text: str) -> str:
    return escape.item(escape.literal(text))


def bullets(texts: Iterable[str]) -> str:
    """Write plain texts as a list, escaped."""
    return "\n".join(f"- {_line(text)}" for text in texts)


# Writes a decision that was made with no debate as a MADR file.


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
    more = [f"Supersedes {link(older.title, older.path, path)}." for older in minutes.replaced]
    if minutes.paths:
        links = (link(escape.code(each), each, path) for each in minutes.paths)
        more.append(f"It concerns {', '.join(links)}.")
    sections = {
        "## Considered Options": bullets([chosen, *minutes.over]) if minutes.over else "",
        "## Decision Outcome": escape.prose(f"{outcome} {minutes.why}"),
        "## More Information": "\n\n".join(more),
    }
    front = f"status: accepted\ndate: {minutes.date}\ndecision-makers: {quoted(minutes.by)}"
    parts = [f"---\n{front}\n---", escape.heading(1, escape.literal(minutes.title))]
    for heading, body in sections.items():
        if body:
            parts += [heading, safe_from_prettier(body)]
    return "\n\n".join(parts) + "\n"
