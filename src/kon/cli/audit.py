"""list, show, search, why and export, and the text that the queries print."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from threading import Timer
from typing import Any

import click

from kon.api import audit, open_repo
from kon.cli.output import (
    Decorator,
    answer,
    command,
    flags,
    id_argument,
    json_option,
    note,
    option,
    repeated,
    say,
    say_json,
    say_markdown,
    screen_width,
    styled,
    switch,
    wants_json,
    wrapped,
)
from kon.index.entry import (
    KINDS,
    STATUSES,
    Entry,
    Evidence,
    Filter,
    Hit,
    Listed,
    Results,
    WhyHit,
    in_words,
)
from kon.reports.model import ChallengeReport, ResultReport, build_label, build_lines
from kon.text.strings import first_few, plural, printable, quoted, shorten, shorten_with_code

# Any text is a query, `-x` and `-hello` too.
_ANY_TEXT = {"ignore_unknown_options": True, "help_option_names": ["--help"]}
_PATIENCE = 1.0  # seconds
_Blocks = Iterable[Iterable[str]]  # the lines of each result


@contextmanager
def _explaining_delay() -> Iterator[None]:
    """At a terminal, say why a query is slow once it has taken a second."""
    text = "Reading the records. The first query in a clone reads them all; later ones are quick."
    timer = Timer(_PATIENCE, note, [text])
    if sys.stderr.isatty():
        timer.start()
    try:
        yield
    finally:
        timer.cancel()


_filters = flags(
    click.option("--status", "statuses", multiple=True, type=click.Choice(STATUSES, False)),
    click.option("--kind", "kinds", multiple=True, type=click.Choice(KINDS, False)),
    option("--since", "DATE", "From 2026-03-02, 2026-03 or 2026.", default=""),
    option("--until", "DATE", "On or before this date.", default=""),
    repeated(
        "--path",
        "PATH",
        "Only those that are kept in this folder, or that concern a file in it.",
        "paths",
    ),
)


def _limit(default: int) -> Decorator:
    text = f"The most to show: {default} by default, and 0 for all."
    return option("--limit", "N", text, default=default, type=click.IntRange(0))


@command("list")
@_filters
@switch("--attention", "Only the open, proposed, undone and gapped ones.")
def list_(attention: bool, **only: Any) -> None:
    """List the debates and ADRs, newest first."""
    with _explaining_delay():
        entries, warnings = audit.overview(
            open_repo(quick=True), Filter(**only), attention=attention
        )
    if wants_json():
        say_json([entry.to_json() for entry in entries])
    elif entries:
        _print(map(_wanted, entries) if attention else [_table(entries)])
    elif any(only.values()):
        note("No record passes these filters.")
    elif attention:
        note("Nothing needs attention: none is open, proposed or undone, or has gaps.")
    else:
        note('There are no debates or ADRs here yet. Start with: kon design "TASK"')
    _warn(warnings)


@command()
@id_argument
@click.argument("challenge", default="", metavar="[CHALLENGE]")
@switch("--history", "Add its commits, and those that name it.")
def show(name: str, challenge: str, history: bool) -> None:
    """Show a debate or an ADR, or one challenge such as C3."""
    from kon.api.export import show

    with _explaining_delay():
        shown = show(open_repo(), name, challenge, history)
    answer(shown, shown["markdown"], say_markdown)


@command(context_settings=_ANY_TEXT)
@click.argument("words", nargs=-1, required=True)
@_filters
@_limit(20)
def search(words: Sequence[str], limit: int, **only: Any) -> None:
    """Search the debates, plans and ADRs.

    A result holds every keyword, in any of its forms. Words in "double quotes" stay together.
    A question, such as "Why do we use SQLite?", finds the records that match it best.
    """
    with _explaining_delay():
        results = audit.search(open_repo(quick=True), _text(words), Filter(**only), limit)
    _report(results, map(_hit, results.found), "Nothing matches.")


@command(context_settings=_ANY_TEXT)
@click.argument("words", nargs=-1, required=True, metavar="PATH[:LINE]")
@_limit(10)
@switch("--full", "Give every reason, option and risk, uncut.")
def why(words: Sequence[str], limit: int, full: bool) -> None:
    """Say which decisions lie behind a line, a file or a folder.

    They are those that the code or its commits name, as in `See ADR-7` or `Kon-Debate: ID`, and
    those that cite or plan it, under any name that it has had. The closest comes first. Other
    text, such as a question, is searched for.
    """
    with _explaining_delay():
        results = audit.why(open_repo(quick=True), _text(words), limit)
    _report(results, _decisions(results.found, full), f"No record concerns '{_text(words)}'.")


@click.group()
def export() -> None:
    """Write a debate as an ADR, or everything as a static site."""


@export.command("adr")
@id_argument
@json_option
def export_adr(name: str) -> None:
    """Write a debate as a MADR file, beside the team's other ADRs."""
    from kon.api.export import export_adr

    with _explaining_delay():
        done = export_adr(open_repo(), name)
    sentences = {
        "written": "Wrote {}. It is not committed.",
        "updated": "Updated {}. It is not committed.",
        "unchanged": "{} is up to date.",
        "kept": "{} has been edited, so it is left as it is. Delete it to export afresh.",
    }
    answer(done, sentences[done["result"]].format(done["path"]))


@export.command("site")
@click.argument("folder", type=click.Path(readable=False))
@json_option
def export_site(folder: str) -> None:
    """Write a searchable site that works from disk, with no network."""
    from kon.api.export import export_site

    with _explaining_delay():
        done = export_site(open_repo(), folder)
    answer(done, f"Wrote a site of {plural(done['records'], 'record')}. Open {done['index']}")
    _warn(done["warnings"])


def _text(words: Sequence[str]) -> str:
    """The words as one query. `-h` alone still asks for help."""
    if words == ("-h",):
        say(click.get_current_context().get_help())
        sys.exit()
    return " ".join(words)


def _report(results: Results[Any], blocks: _Blocks, nothing: str) -> None:
    if wants_json():
        say_json(results.found)
    elif results.found:
        _print(blocks)
    else:
        note(nothing)
    if results.near:
        note("These come nearest:")
    for miss in results.near:
        lacks = ", ".join(map(quoted, miss["lacks"]))
        note(f"  {miss['title']} ({miss['id']}) lacks {lacks}")
    if more := results.total - len(results.found):
        note(f"{more:,} more. Add --limit 0 to see them all.")
    _warn(results.warnings)


def _warn(warnings: Sequence[str]) -> None:
    for warning in warnings:
        note(f"Warning: {warning}")


# The text of list, search and why. It is laid out by hand: rich takes longer than a query.

_DISPUTED = "approved and disputed"
_WEAK = "weak match"
_COLOURS = {
    **dict.fromkeys([_DISPUTED, _WEAK, "proposed", "gaps", "Superseded"], "yellow"),
    "accepted": "green",
    "rejected": "red",
    "open": "cyan",
    "undone": "red",
}
_MARGIN = 14
_MOST_REASONS = 4
# How many texts `why` shows under a label by default, and how much of each.
_BRIEF = {
    "Decision": (1, 300),
    "Proposal": (1, 300),
    "Link": (1, 500),
    "Directions": (8, 200),
    "Dissent": (8, 160),
    "Absent": (8, 160),
    "Reasons": (1, 160),
    "What lost": (2, 80),
    "Overruled": (2, 160),
    "Risks": (1, 160),
}
_CHANGES = {"changed": "no longer has", "gone": "is gone, and had"}


def _status(status: str) -> str:
    """A status or a build, in its colour."""
    colour = _COLOURS.get(status.partition(",")[0].strip())
    return styled(status, fg=colour, dim=not colour)


def _print(blocks: _Blocks) -> None:
    """Print styled lines, with a blank one between blocks."""
    click.echo("\n\n".join(map("\n".join, blocks)))


def _heading(found: Listed, status: str = "") -> Iterator[str]:
    yield wrapped(styled(found["title"], bold=True), 0)
    states = [
        status or found["status"],
        build_label(found["build"], found["waived"], found["all_facts"]),
    ]
    facts = [*states, found["kind"], found["date"], found["id"], found.get("weak") and _WEAK]
    yield " · ".join(_status(str(each)) for each in facts if each)


def _wanted(entry: Entry) -> Iterator[str]:
    """A command is never wrapped, so that it can be pasted."""
    yield from _heading(entry.to_json())
    yield f"  {wrapped(printable(entry.wanted or ''), 2)}"
    yield from (f"    {printable(command)}" for command in entry.commands)


def _table(entries: Sequence[Entry]) -> Iterator[str]:
    """One line each, or two where the terminal has no room for the ID beside the title."""
    width = screen_width()
    widest = min(max(len(entry.id) for entry in entries), 52)
    status = max(len(entry.status) for entry in entries)
    indent, dim = status + 22, partial(styled, dim=True) if width else str
    colour = cache(_status)
    for entry in entries:
        fate = f"  → {', '.join(entry.successors)}" if entry.successors else ""
        if build := build_label(entry.build, entry.waived, entry.all_facts):
            fate = f"  [{colour(build)}]"
        date = dim(f"{entry.date or '-':10}")
        facts = f"{date}  {colour(entry.status.ljust(status))}  {entry.kind:6}"
        if not width or indent + widest + 50 <= width:
            yield f"{facts}  {dim(entry.id.ljust(widest))}  {entry.title}{fate}"
        else:
            yield f"{facts}  {wrapped(entry.title + fate, indent)}"
            yield " " * min(indent, width - len(entry.id)) + dim(entry.id)


def _hit(hit: Hit) -> Iterator[str]:
    text = hit["snippet"]
    for start, end in reversed(hit["matches"]):
        text = text[:start] + styled(text[start:end], bold=True, fg="yellow") + text[end:]
    yield from _heading(hit)
    yield f"  {wrapped(text, 2)}"


def _decisions(found: Sequence[WhyHit], full: bool) -> _Blocks:
    """The results of `why`. Unless `full`, long texts and lists are cut."""
    for hit in found:
        yield _decision(hit, full)
    if not full and any(_rows(hit, full=False) != _rows(hit, full=True) for hit in found):
        yield [styled("This is cut short. --full gives all of it.", dim=True)]


def _decision(hit: WhyHit, full: bool) -> Iterator[str]:
    """Each label's texts in a column, with the label beside the first."""
    for text in hit["because"][: hit.get("pinned", 0)]:
        yield wrapped(printable(f"{text[0].upper()}{text[1:]}."), 0)
    yield from _heading(hit, _DISPUTED if hit["disputed"] else "")
    for label, shown in _rows(hit, full).items():
        bullet = "- " if len(shown) > 1 and label not in ("Build", "Evidence") else ""
        for number, text in enumerate(shown):
            margin = _status(f"  {'' if number else label}".ljust(_MARGIN))
            yield margin + bullet + wrapped(printable(text), _MARGIN + len(bullet))


def _in_brief(label: str, texts: list[str]) -> list[str]:
    """The start of the first few texts, and how many more there are."""
    most, width = _BRIEF.get(label, (3, 200))
    shown = [shorten_with_code(text, width) for text in texts[:most]]
    if more := len(texts) - len(shown):
        shown[-1] += f" (and {more} more)"
    return shown


def _rows(hit: WhyHit, full: bool) -> dict[str, list[str]]:
    """The texts to print under each label. Empty ones are left out."""
    reasons = hit["because"][hit.get("pinned", 0) :]
    links = reasons if full else first_few(reasons, _MOST_REASONS)
    decision, decided = "Decision", "Decided"  # labels
    if hit["status"] in ("open", "proposed"):
        decision = "Proposal"
    elif hit["status"] == "rejected":
        decision, decided = "Proposal", "Rejected"
    result: ResultReport = hit
    challenges = []
    if dispute := hit["disputed"]:
        decision, result, challenges = "Decision", dispute["approved"], dispute["challenges"]
    choices = [each for each in result["choices"] if not each.get("takes_side")]
    verdict = filter(None, [in_words(result["decided"]), result["rejected_because"]])
    rows: dict[str, Iterable[str | None]] = {
        "Superseded": [hit["superseded_by"] and f"by {', '.join(hit['successors'])}"],
        "Link": ["; ".join(links)],
        decision: [result["decision"]],
        "Outcome": [result["ending"]],
        "Dissent": result["dissent"],
        "Absent": result["absent"],
        "Reasons": result["reasons"],
        "Choices": [f"{each['question']} {each['choice']}" for each in choices],
        decided: [": ".join(verdict)],
        "Disputed": [
            f"{each['id']} {quoted(each['title'])}, by {each['by']}" for each in challenges
        ],
        "Directions": result["directions"],
        "What lost": result["lost"],
        "Overruled": [f"{_named(each)}: {each['reason']}" for each in hit["objections"]],
        "Upheld": [_named(each) for each in hit["upheld"]],
        "Risks": result["risks"],
        "Build": build_lines(hit["commitments"]),
        "Evidence": _evidence(hit["evidence"]),
        "Supersedes": [", ".join(hit["supersedes"])],
        "ADR": [hit["same_as"]],
    }
    whole = {label: list(filter(None, texts)) for label, texts in rows.items()}
    return whole if full else {label: _in_brief(label, texts) for label, texts in whole.items()}


def _named(objection: ChallengeReport) -> str:
    severity = f" ({objection['severity']})" if objection["severity"] else ""
    return f"{objection['id']}{severity} {quoted(objection['title'])}"


def _evidence(quotes: Sequence[Evidence]) -> Iterator[str]:
    states = Counter(quote["state"] for quote in quotes)
    if quotes:
        standing = states["holds"] + states["moved"]
        yield f"{standing} of {plural(len(quotes), 'quote')} still hold{'s' * (standing == 1)}"
    for quote in quotes:
        place = f"{quote['path']}:{quote['line']}"
        if quote["state"] == "moved" and states["moved"] <= 3:  # more would bury what is gone
            yield f"{place} has moved to {quote['now']}"
        elif quote["state"] not in ("holds", "moved"):
            yield f"{place} {_CHANGES[quote['state']]} `{shorten(quote['quote'], 80)}`"
