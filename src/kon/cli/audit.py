"""list, show, search, why and export, and the text that the queries print."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import click

from kon.api import audit, open_repo
from kon.cli.output import (
    Decorator,
    Screen,
    answer,
    flags,
    id_argument,
    json_option,
    note,
    say,
    say_json,
    say_markdown,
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
from kon.text.strings import plural, printable, shorten, shorten_with_code

T = TypeVar("T")

# Any text is a query, `-x` and `-hello` too.
_ANY_TEXT = {"ignore_unknown_options": True, "help_option_names": ["--help"]}
_PATIENCE = 1.0  # seconds


@contextmanager
def _explaining_delay() -> Iterator[None]:
    """At a terminal, say why a query is slow once it has taken a second."""
    if not sys.stderr.isatty():
        yield
        return
    from threading import Timer

    text = "Reading the records. The first query in a clone reads them all; later ones are quick."
    timer = Timer(_PATIENCE, note, [text])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


_filters = flags(
    click.option("--status", "statuses", multiple=True, type=click.Choice(STATUSES, False)),
    click.option("--kind", "kinds", multiple=True, type=click.Choice(KINDS, False)),
    click.option("--since", default="", metavar="DATE", help="From 2026-03-02, 2026-03 or 2026."),
    click.option("--until", default="", metavar="DATE", help="On or before this date."),
    click.option(
        "--path",
        "paths",
        multiple=True,
        metavar="PATH",
        help="Only those that are kept in this folder, or that concern a file in it.",
    ),
)


def _limit(default: int) -> Decorator:
    text = f"The most to show: {default} by default, and 0 for all."
    return click.option("--limit", default=default, type=click.IntRange(0), metavar="N", help=text)


@click.command("list")
@_filters
@click.option("--attention", is_flag=True, help="Only the open, proposed, undone and gapped ones.")
@json_option
def list_(attention: bool, as_json: bool, **only: Any) -> None:
    """List the debates and ADRs, newest first."""
    with _explaining_delay():
        entries, warnings = audit.overview(
            open_repo(quick=True), Filter(**only), attention=attention
        )
    if as_json:
        say_json([entry.to_json() for entry in entries])
    elif entries:
        (print_wanted if attention else print_table)(entries)
    elif any(only.values()):
        note("No record passes these filters.")
    elif attention:
        note("Nothing needs attention: no decision is open, proposed or undone, and none has gaps.")
    else:
        note('There are no debates or ADRs here yet. Start with: kon design "TASK"')
    _warn(warnings)


@click.command()
@id_argument
@click.argument("challenge", default="", metavar="[CHALLENGE]")
@click.option("--history", is_flag=True, help="Add its commits, and those that name it.")
@json_option
def show(name: str, challenge: str, history: bool, as_json: bool) -> None:
    """Show a debate or an ADR, or one challenge such as C3."""
    from kon.api.export import show

    with _explaining_delay():
        shown = show(open_repo(), name, challenge, history=history)
    if as_json:
        say_json(shown)
    else:
        say_markdown(shown["markdown"])


@click.command(context_settings=_ANY_TEXT)
@click.argument("words", nargs=-1, required=True)
@_filters
@_limit(20)
@json_option
def search(words: Sequence[str], limit: int, as_json: bool, **only: Any) -> None:
    """Search the debates, plans and ADRs.

    A result holds every keyword, in any of its forms. Words in "double quotes" stay together.
    A question, such as "Why do we use SQLite?", finds the records that match it best.
    """
    with _explaining_delay():
        results = audit.search(open_repo(quick=True), _text(words), Filter(**only), limit)
    _report(results, as_json, print_hits, "Nothing matches.")


@click.command(context_settings=_ANY_TEXT)
@click.argument("words", nargs=-1, required=True, metavar="PATH[:LINE]")
@_limit(10)
@click.option("--full", is_flag=True, help="Give every reason, option and risk, uncut.")
@json_option
def why(words: Sequence[str], limit: int, full: bool, as_json: bool) -> None:
    """Say which decisions lie behind a line, a file or a folder.

    They are those that the code or its commits name, as in `See ADR-7` or `Kon-Debate: ID`, and
    those that cite or plan it, under any name that it has had. The closest comes first. Other
    text, such as a question, is searched for.
    """
    with _explaining_delay():
        results = audit.why(open_repo(quick=True), _text(words), limit)
    show = partial(print_decisions, full=full)
    _report(results, as_json, show, f"No record concerns '{_text(words)}'.")


@click.group()
def export() -> None:
    """Write a debate as an ADR, or everything as a static site."""


@export.command("adr")
@id_argument
@json_option
def export_adr(name: str, as_json: bool) -> None:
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
    answer(as_json, done, sentences[done["result"]].format(done["path"]))


@export.command("site")
@click.argument("folder", type=click.Path(readable=False))
@json_option
def export_site(folder: str, as_json: bool) -> None:
    """Write a searchable site that works from disk, with no network."""
    from kon.api.export import export_site

    with _explaining_delay():
        done = export_site(open_repo(), folder)
    answer(
        as_json, done, f"Wrote a site of {plural(done['records'], 'record')}. Open {done['index']}"
    )
    _warn(done["warnings"])


def _text(words: Sequence[str]) -> str:
    """The words as one query. `-h` alone still asks for help."""
    if tuple(words) == ("-h",):
        context = click.get_current_context()
        say(context.get_help())
        context.exit()
    return " ".join(words)


def _report(
    results: Results[T], as_json: bool, tell: Callable[[list[T]], None], nothing: str
) -> None:
    if as_json:
        say_json(results.found)
    elif results.found:
        tell(results.found)
    else:
        note(nothing)
    if results.near:
        note("These come nearest:")
    for miss in results.near:
        lacks = ", ".join(f"“{word}”" for word in miss["lacks"])
        note(f"  {miss['title']} ({miss['id']}) lacks {lacks}")
    if more := results.total - len(results.found):
        note(f"{more:,} more. Add --limit 0 to see them all.")
    _warn(results.warnings)


def _warn(warnings: Sequence[str]) -> None:
    for warning in warnings:
        note(f"Warning: {warning}")


# The text of list, search and why. It is laid out by hand: rich takes longer than a query.

_DISPUTED = "approved and disputed"
_COLOURS = {
    _DISPUTED: "yellow",
    "accepted": "green",
    "rejected": "red",
    "proposed": "yellow",
    "open": "cyan",
    "undone": "red",
    "gaps": "yellow",
}
_LABEL = 13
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


def _status(screen: Screen, status: str, width: int = 0) -> str:
    return screen.style(status.ljust(width), fg=_COLOURS.get(status), dim=status not in _COLOURS)


def _heading(screen: Screen, found: Listed, status: str = "") -> list[str]:
    """A title, and a line of facts."""
    build = build_label(found["build"], found["waived"])
    facts = [
        _status(screen, status or found["status"]),
        build and screen.style(build, fg=_COLOURS.get(found["build"] or "")),
        *(
            screen.style(each, dim=True)
            for each in (found["kind"], found["date"], found["id"])
            if each
        ),
        screen.style("weak match", fg="yellow") if found.get("weak") else "",
    ]
    return [
        screen.wrap(screen.style(found["title"], bold=True), 0),
        " · ".join(filter(None, facts)),
    ]


def print_wanted(entries: Sequence[Entry]) -> None:
    """Print what each entry wants, and its commands, which are never wrapped."""
    screen, blocks = Screen(), []
    for entry in entries:
        wanted = screen.wrap(printable(entry.wanted or ""), 2)
        commands = [f"    {printable(command)}" for command in entry.commands]
        blocks.append("\n".join([*_heading(screen, entry.to_json()), f"  {wanted}", *commands]))
    click.echo("\n\n".join(blocks))


def print_table(entries: Sequence[Entry]) -> None:
    """One line each, or two where the terminal has no room for the ID beside the title."""
    screen = Screen()
    widest = min(max(len(entry.id) for entry in entries), 52)
    status = max(len(entry.status) for entry in entries)
    indent = status + 22
    lines = []
    for entry in entries:
        fate = f"  → {', '.join(entry.successors)}" if entry.successors else ""
        if build := build_label(entry.build, entry.waived):
            fate = f"  [{build}]"
        date = f"{entry.date or '-':10}"
        if not screen.width:
            facts = f"{date}  {entry.status:{status}}  {entry.kind:6}"
            lines.append(f"{facts}  {entry.id:{widest}}  {entry.title}{fate}")
            continue
        facts = f"{screen.style(date, dim=True)}  {_status(screen, entry.status, status)}"
        facts += f"  {entry.kind:6}"
        if indent + widest + 50 <= screen.width:
            name = screen.style(entry.id.ljust(widest), dim=True)
            lines.append(f"{facts}  {name}  {entry.title}{screen.style(fate, dim=True)}")
        else:
            lines.append(f"{facts}  {screen.wrap(entry.title, indent)}")
            for text in filter(None, (entry.id, fate.strip())):
                margin = " " * min(indent, max(screen.width - len(text), 0))
                lines.append(margin + screen.style(text, dim=True))
    click.echo("\n".join(lines))


def print_hits(found: Sequence[Hit]) -> None:
    """Print the results of `search`."""
    screen, blocks = Screen(), []
    for hit in found:
        text, position = "", 0
        for start, end in hit["matches"]:
            text += hit["snippet"][position:start]
            text += screen.style(hit["snippet"][start:end], bold=True, fg="yellow")
            position = end
        snippet = screen.wrap(text + hit["snippet"][position:], 2)
        blocks.append("\n".join([*_heading(screen, hit), f"  {snippet}"]))
    click.echo("\n\n".join(blocks))


def print_decisions(found: Sequence[WhyHit], full: bool = False) -> None:
    """Print the results of `why`. Unless `full`, long texts and lists are cut."""
    screen, blocks = Screen(), []
    is_cut = False
    for hit in found:
        pinned = hit["because"][: hit.get("pinned", 0)]
        lines = [screen.wrap(printable(f"{text[0].upper()}{text[1:]}."), 0) for text in pinned]
        lines += _heading(screen, hit, _DISPUTED if hit["disputed"] else "")
        for label, texts in _rows(hit, full).items():
            whole = [text for text in texts if text]
            shown = whole if full else _in_brief(label, whole)
            is_cut |= shown != whole
            lines += _labelled(screen, label, shown)
        blocks.append("\n".join(lines))
    if is_cut:
        blocks.append(screen.style("This is cut short. --full gives all of it.", dim=True))
    click.echo("\n\n".join(blocks))


def _in_brief(label: str, texts: list[str]) -> list[str]:
    """The start of the first few texts, and how many more there are."""
    most, width = _BRIEF.get(label, (3, 200))
    shown = [shorten_with_code(text, width) for text in texts[:most]]
    if more := len(texts) - len(shown):
        shown[-1] += f" (and {more} more)"
    return shown


def _labelled(screen: Screen, label: str, texts: Sequence[str]) -> Iterator[str]:
    """The texts in a column, with the label beside the first."""
    bullet = "- " if len(texts) > 1 and label not in ("Build", "Evidence") else ""
    style = {"fg": "yellow"} if label == "Superseded" else {"dim": True}
    for text in texts:
        margin = screen.style(f"  {label}".ljust(_LABEL + 1), **style)
        yield margin + bullet + screen.wrap(printable(text), _LABEL + 1 + len(bullet))
        label = ""


def _rows(hit: WhyHit, full: bool) -> dict[str, Sequence[str | None]]:
    """The texts to print under each label. Empty ones are left out."""
    reasons = hit["because"][hit.get("pinned", 0) :]
    links = reasons if full else reasons[:_MOST_REASONS]
    if more := len(reasons) - len(links):
        links.append(f"and {more} more")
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
    return {
        "Superseded": [hit["superseded_by"] and f"by {', '.join(hit['successors'])}"],
        "Link": ["; ".join(links)],
        decision: [result["decision"]],
        "Outcome": [result["ending"]],
        "Dissent": result["dissent"],
        "Absent": result["absent"],
        "Reasons": result["reasons"],
        "Choices": [f"{each['question']} {each['choice']}" for each in choices],
        decided: [": ".join(verdict)],
        "Disputed": [f"{each['id']} “{each['title']}”, by {each['by']}" for each in challenges],
        "Directions": result["directions"],
        "What lost": result["lost"],
        "Overruled": [f"{_named(each)}: {each['reason']}" for each in hit["objections"]],
        "Upheld": [_named(each) for each in hit["upheld"]],
        "Risks": result["risks"],
        "Build": build_lines(hit["commitments"]),
        "Evidence": list(_evidence(hit["evidence"])),
        "Supersedes": [", ".join(hit["supersedes"])],
        "ADR": [hit["same_as"]],
    }


def _named(objection: ChallengeReport) -> str:
    name = objection["id"]
    if objection["severity"]:
        name += f" ({objection['severity']})"
    return f"{name} “{objection['title']}”"


def _evidence(quotes: Sequence[Evidence]) -> Iterator[str]:
    states = Counter(quote["state"] for quote in quotes)
    if quotes:
        standing = states["holds"] + states["moved"]
        verb = "holds" if standing == 1 else "hold"
        yield f"{standing} of {plural(len(quotes), 'quote')} still {verb}"
    for quote in quotes:
        place = f"{quote['path']}:{quote['line']}"
        if quote["state"] == "moved" and states["moved"] <= 3:  # more would bury what is gone
            yield f"{place} has moved to {quote['now']}"
        elif quote["state"] not in ("holds", "moved"):
            yield f"{place} {_CHANGES[quote['state']]} `{shorten(quote['quote'], 80)}`"
