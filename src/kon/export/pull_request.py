"""A branch's debates as markdown for a pull request. Whatever a record says stays text."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from textwrap import indent
from typing import TypedDict

from kon.checks.context import CitationReport, counts_in_words
from kon.index.entry import Listed
from kon.record.approval import Approval
from kon.record.challenges import BLOCKING
from kon.record.tables import write_table
from kon.reports.debate import challenge_noun
from kon.reports.model import (
    OWED,
    WAYS,
    BuildReport,
    CommitmentReport,
    DecisionReport,
    RecordReport,
    ThreadReport,
    has_no_quote,
    tally,
    unguarded,
    ways_to_answer,
    worst_first,
)
from kon.text import escape
from kon.text.strings import plural, shorten, shorten_with_code

# What `kon summary --json` prints. Every text is plain, apart from the ticks around code.


class ApprovalDigest(TypedDict):
    """The last acceptance or rejection."""

    verdict: str
    by: str | None
    how: str | None
    date: str | None
    stands: bool  # False if the debate was reopened afterwards
    why: str  # the reason, if one was given


class AmendmentDigest(TypedDict):
    """A recorded edit, as its author described it."""

    by: str
    why: str
    changes: list[str]


class Digest(RecordReport):
    """One debate, summed up. Its status may also be `unreadable`."""

    decision: str
    reasons: list[str]
    ending: str  # the outcome in words
    dissent: list[str]
    directions: list[dict[str, str]]  # what people said with `kon steer`: by, and text
    overruled: list[str]  # a sentence for each challenge by one person that another overruled
    plan_versions: int
    supersedes: list[str]
    challenges: list[ThreadReport]
    approval: ApprovalDigest | None
    approvals: list[ApprovalDigest]  # each one that stands, oldest first
    amendments: list[AmendmentDigest]
    warnings: list[str]  # errors in the record, and edits that no amendment admits
    notes: list[str]  # ways in which the debate was weaker than it looks
    citations: CitationReport
    links: dict[str, str]  # the web address of its file and of each citation, by `PATH[:LINE]`


class AdrDigest(Listed):
    """An ADR that the branch adds or changes."""

    change: str  # added or changed
    decision: str
    lost: list[str]
    links: dict[str, str]


class EarlierDecision(TypedDict):
    """An accepted record or ADR, with those of its files that the branch changes."""

    id: str
    title: str
    path: str
    files: list[str]
    choices: list[str]  # each after its ID, as are the directions
    directions: list[str]
    no_quote: list[CommitmentReport]  # built on a reason alone, which rests on one of the files


class BuildDigest(BuildReport):
    """A record or an ADR that the branch builds or undoes."""

    id: str
    title: str
    path: str
    verification: str | None  # its path
    named: bool  # whether a code commit of the branch names it
    concerned: list[str]  # the IDs of the commitments that the branch builds, answers or affects
    undone: list[str]  # a sentence for each proof that it breaks, removes or edits
    touched: list[str]  # and for each that holds, though it changes what that depends on
    links: dict[str, str]


class Replaced(TypedDict):
    """A commitment that had proofs at the base which it no longer has."""

    id: str  # of its decision
    before: CommitmentReport  # with those proofs alone
    # Its state may also be `lapsed`, `superseded`, `rejected` or `deprecated`.
    now: CommitmentReport


class BranchSummary(TypedDict):
    """What `kon summary --json` prints."""

    base: str  # the commit at which the branch began
    debates: list[Digest]
    adrs: list[AdrDigest]
    deleted: list[str]  # the paths of records
    lost_challenges: list[str]  # a sentence for each turn of challenges that those records held
    replaced: list[Replaced]
    builds: list[BuildDigest]
    earlier: list[EarlierDecision]
    trailers: list[str]  # for the message of a squash commit


# The page.

LIMIT = 60_000  # bytes: a description holds 65,536 characters, and its author needs some

# Pairs of how many debates, and how many items of each list, to show. Each is tried in turn.
_SIZES = ((200, 200), (200, 12), (200, 3), (20, 3), (4, 3), (1, 2))

_STATUS = {
    "open": "Open",
    "proposed": "Proposed, and waits for a person",
    "unreadable": "Cannot be read",
}


def render(summary: BranchSummary) -> str:
    """Write as much as fits in `LIMIT`: lists are cut shorter first, then debates are left out."""
    for max_debates, max_items in _SIZES:
        page = ""
        for block in filter(None, _page(summary, max_debates, max_items)):
            page += f"\n\n{block}" if page else block
            if len(page.encode()) > LIMIT and (max_debates, max_items) != _SIZES[-1]:
                break
        else:
            break
    return page


def _page(summary: BranchSummary, max_debates: int, max_items: int) -> Iterator[str]:
    """Yield the page's blocks. An empty one is to be left out."""
    debates, builds, adrs = summary["debates"], summary["builds"], summary["adrs"]
    many = max(max_items, 12)
    if replaced := summary["replaced"]:
        yield "## Proofs that this branch replaces or drops"
        yield from _table(("Commitment", "Before", "Now"), map(_replaced, replaced), many)
    elif not builds:
        idle = "" if debates or adrs or summary["deleted"] else ", and adds or changes no debate"
        yield f"This branch touches no commitment{idle}."
    if deleted := summary["deleted"]:
        yield "## Deleted records"
        yield bullets(map(as_code, deleted), many)
        yield warning(summary["lost_challenges"], many)
    for build in builds[:max_debates]:
        yield from (linked(block, build["links"]) for block in _build(build, max_items))
    yield and_more(builds, max_debates, "decision")
    for debate in debates[:max_debates]:
        yield from (linked(block, debate["links"]) for block in _debate(debate, max_items))
    yield and_more(debates, max_debates, "debate")
    if adrs:
        yield "## ADRs that this branch adds or changes"
        yield "\n".join(map(_adr, adrs[:many]))
        yield and_more(adrs, many, "ADR")
    shown = {build["path"] for build in builds}
    if earlier := [each for each in summary["earlier"] if each["path"] not in shown]:
        yield "## Earlier decisions whose files this branch changes"
        yield "\n".join(_earlier(each, max_items) for each in earlier[:many])
        yield and_more(earlier, many, "decision")
    if trailers := summary["trailers"]:
        yield "## For the squash message"
        yield escape.fence("\n".join(line[:200] for line in trailers[:200]))
        yield and_more(trailers, 200, "line")


def _replaced(replaced: Replaced) -> tuple[str, str, str]:
    """A row with the old proofs beside the new, or beside the reason why there are none."""
    before, now = replaced["before"], replaced["now"]
    name = f"{as_code(replaced['id'])} {before['id']}: {_commitment(before)}"
    state = f"**{now['state']}**" + (f" by {inert(now['by'], 80)}" if now["by"] else "")
    return name, _proofs(before), _cell(state, inert(now["note"], 400), _proofs(now))


def _proofs(commitment: CommitmentReport) -> str:
    lines = []
    for each in commitment["proofs"]:
        code, says = each["code"], each["says"]
        lines.append(inert(says if code in says else f"`{code}`: {says}", 400))
    return _cell(*lines[:8], and_more(lines, 8, "proof"))


def _build(build: BuildDigest, max_items: int) -> Iterator[str]:
    """Yield the commitments as a table with the gaps first, or as a checklist if unverified."""
    commitments = [c for c in worst_first(build["commitments"]) if c["id"] in build["concerned"]]
    yield escape.heading(2, f"Build: {inert(build['title'], 120)}")
    paths = map(as_code, filter(None, [build["path"], build["verification"]]))
    yield " · ".join([f"**{tally(build['commitments'])}**", *paths])
    yield warning(build["undone"], max_items)
    yield warning(build["touched"], max_items, "Notice")
    verified = [each for each in commitments if each["state"] != "unverified"]
    header = ("ID", "State", "Commitment", "Evidence", "By")
    yield from _table(header, map(_commitment_row, verified), max_items)
    yield from map(inert, unguarded(verified))
    if unverified := [each for each in commitments if each["state"] == "unverified"]:
        verify = shlex.join(["kon", "verify", build["id"]])
        yield f"Nobody has verified these. {as_code(verify)} would."
        lines = [f"- [ ] {each['id']}: {_commitment(each)}" for each in unverified[:max_items]]
        yield "\n".join(lines)
        yield and_more(unverified, max_items, "commitment")
    if ways := ways_to_answer(build["id"][:200], commitments[:max_items]):
        yield WAYS
        yield escape.fence("\n".join(ways), "sh")


def _commitment(commitment: CommitmentReport) -> str:
    text = inert(commitment["text"], 300)
    objection = commitment["objection"] or ""
    if objection not in commitment["text"]:
        return f"“{inert(objection, 160)}”: {text}"
    return text


def _commitment_row(commitment: CommitmentReport) -> tuple[str, ...]:
    state = commitment["state"]
    if state in OWED or state == "waived":
        state = f"**{state}**"
    elif has_no_quote(commitment):
        state = "built, no quote"
    evidence = _cell(inert(commitment["evidence"], 400), inert(commitment["note"], 400))
    by = inert(commitment["by"] or "", 80)
    return commitment["id"], state, _commitment(commitment), evidence, by


def _earlier(decision: EarlierDecision, max_items: int) -> str:
    """A list's item, with what still binds under it."""
    files = ", ".join(map(as_code, decision["files"][:3]))
    if more := decision["files"][3:]:
        files += f" and {len(more)} more"
    line = f"{inert(decision['title'], 120)} ({as_code(decision['path'])}) concerns {files}."
    details = map(inert, [*decision["choices"], *decision["directions"]])
    return _item(escape.item(line), details, min(max_items, 12))


def _adr(adr: AdrDigest) -> str:
    """A list's item, with what the ADR decides under it."""
    facts = [f"**{adr['change'].capitalize()}:** {inert(adr['title'], 120)}", as_code(adr["path"])]
    if adr["status"] != "unknown":
        facts.insert(1, inert(adr["status"], 30))
    details = [inert(adr["decision"], 400)]
    if adr["lost"]:
        details.append(f"Not chosen: {inert('; '.join(adr['lost']))}")
    if adr["same_as"]:  # the record says the same
        details = [f"Exported from {as_code(adr['same_as'])}."]
    details += [f"Supersedes {as_code(name)}." for name in adr["supersedes"][:3]]
    details += [f"Superseded by {as_code(name)}." for name in adr["successors"][:3]]
    return _item(linked(" · ".join(facts), adr["links"]), details, 6)


def _table(header: Sequence[str], cells: Iterable[Sequence[str]], most: int) -> Iterator[str]:
    """Yield a table of the first rows, unless there are none, and how many are left out."""
    if rows := list(cells):
        yield write_table(header, rows[:most])
        yield and_more(rows, most, "row")


def _cell(*lines: str) -> str:
    return "<br>".join(filter(None, lines))


def _item(line: str, details: Iterable[str], most: int) -> str:
    """A list's item, with a list under it."""
    return f"- {line}\n{indent(bullets(details, most), '  ')}".rstrip()


def _labelled(label: str, lines: Iterable[str], max_items: int) -> str:
    listed = bullets(lines, max_items)
    return listed and f"**{label}:**\n\n{listed}"


def _debate(debate: Digest, max_items: int) -> Iterator[str]:
    yield escape.heading(2, inert(debate["title"], 120))
    yield _status_line(debate)
    yield warning(debate["warnings"], max_items)
    grave = (  # which a reviewer should weigh first
        f"{each['id']}: “{inert(each['title'], 160)}” Answer: {inert(each['reason'])}"
        for each in debate["challenges"]
        if (each["severity"], each["verdict"]) == (BLOCKING, "rejected") and not each["upheld"]
    )
    yield _labelled("Blocking, and rejected", grave, min(max_items, 12))
    yield _labelled("Overruled", (inert(each, 400) for each in debate["overruled"]), max_items)
    if debate["decision"]:
        yield f"**Decision:** {inert(debate['decision'], 600)}"
        yield bullets(map(inert, debate["reasons"]), min(max_items, 5))
    if debate["outcome"]:
        yield f"**Outcome:** {inert(debate['ending'], 400)}"
    yield _labelled("Dissent", map(inert, debate["dissent"]), max_items)
    said = (f"{inert(each['by'], 80)}: {inert(each['text'], 400)}" for each in debate["directions"])
    yield _labelled("Directions", said, max_items)
    header = ("ID", "Verdict", challenge_noun(debate["protocol"]), "Why, or what changed")
    yield from _table(header, map(_challenge_row, debate["challenges"]), max_items)
    proposed = (f"{c['id']}: {inert(c['text'], 400)}" for c in debate["proposed_commitments"])
    yield _labelled("Approving it commits to", proposed, max_items)
    for label, is_open in (("Open decisions", True), ("Choices made", False)):
        asked = (each for each in debate["decisions"] if is_open != bool(each["chosen"]))
        yield _labelled(label, map(_decision, asked), max_items)
    if counts := counts_in_words(debate["citations"]):
        yield f"**Citations:** {counts}."
    doubts = (
        f"{as_code(each['citation'])} could not be verified: {each['reason']}."
        for each in debate["citations"]["unverifiable"]
    )
    yield bullets(dict.fromkeys(doubts), min(max_items, 5))
    yield f"**Approval:** {_approval(debate)}"
    for amendment in debate["amendments"][-max_items:]:
        yield f"**Amendment by {inert(amendment['by'], 80)}:** {inert(amendment['why'], 400)}"
        yield bullets((inert(change, 600) for change in amendment["changes"]), max_items)
    yield and_more(debate["amendments"], max_items, "amendment")
    for note in debate["notes"][:max_items]:
        yield f"**Note:** {inert(note, 300)}"
    yield and_more(debate["notes"], max_items, "note")


def _status_line(debate: Digest) -> str:
    status = _STATUS.get(debate["status"], debate["status"].capitalize())
    parts = [f"**{status}**", debate["protocol"], as_code(debate["path"])]
    if debate["plan_versions"]:
        parts.append(f"plan v{debate['plan_versions']}")
    parts += [f"supersedes {inert(name, 80)}" for name in debate["supersedes"][:3]]
    return " · ".join(parts)


def _challenge_row(challenge: ThreadReport) -> tuple[str, ...]:
    title = inert(challenge["title"], 160)
    if challenge["severity"]:
        title = f"*{challenge['severity'].capitalize()}:* {title}"
    if challenge["reviewer"]:
        title += f" (from {inert(challenge['reviewer'], 60)})"
    title = _cell(title, ", ".join(map(as_code, challenge["citations"][:3])))
    verdict = inert(challenge["verdict"], 30)
    if challenge["verdict"] == "accepted":
        return challenge["id"], verdict, title, inert(challenge["change"] or "")
    if challenge["upheld"]:
        verdict = "upheld against the answer"
    return challenge["id"], verdict and f"**{verdict}**", title, inert(challenge["reason"])


def _decision(decision: DecisionReport) -> str:
    """One line: the question, and its answer or else its options."""
    line = f"{decision['id']}: {inert(decision['question'])}"
    chosen, default = decision["chosen"], decision["default"]
    if chosen:
        return f"{line} **{inert(chosen, 120)}**" + " (the default)" * (chosen == default)
    line += f" Default: **{inert(default, 120)}**." if default else " **No default.**"
    others = [inert(option, 120) for option in decision["options"] if option != default]
    if listed := " / ".join(others[:4]):
        line += f" {'Or' if default else 'Options'}: {listed}."
    return line


def _approval(debate: Digest) -> str:
    """Say who accepted or rejected the debate, or else whose turn it is."""
    seats = ", ".join(inert(name, 60) for name in debate["waiting_for"])
    waiting = seats and f" It is the turn of {seats}."
    approval = debate["approval"]
    if approval is None:
        return f"None yet.{waiting}"
    sentence = _cell(*map(_approval_sentence, debate["approvals"] or [approval]))
    if approval["stands"]:
        return sentence
    return f"None stands: the record was reopened.{waiting} Before: {sentence}"


def _approval_sentence(approval: ApprovalDigest) -> str:
    by, date = inert(approval["by"] or "", 80), inert(approval["date"] or "")
    sentence = Approval(by, approval["how"] or "", date, approval["verdict"]).sentence()
    return f"{sentence} {inert(approval['why'], 400)}".rstrip()


# Markdown in which a record's words notify nobody and change no layout.

# On GitHub these notify people, close issues or become links, except in code.
_AS_CODE = re.compile(
    r"(`[^`\s][^`]*`|(?:https?://|www\.)[^\s`]*[^\s`.,;:)]|(?<![^\W_])@[\w/-]+"
    r"|(?:\b[\w.-]+/[\w.-]+)?#\d+|\bGH-\d+"
    r"|(?<![\w./-])[\w./-]{1,200}\.[a-z]\w{0,9}:\d+(?:-\d+)?\b)",  # a citation, to be linked
    re.IGNORECASE,
)


def inert(plain: str, width: int = 240) -> str:
    """Shorten plain text and escape it, putting in code whatever GitHub would act on."""
    line = ""
    for index, piece in enumerate(_AS_CODE.split(shorten_with_code(plain, width))):
        if index % 2 == 0:  # the odd ones are code
            line += piece.replace("`", "'")
            continue
        if line.endswith(("`", "\\")):
            line += " "  # a stray tick or backslash beside a span would undo it
        line += f"`{piece.strip('` ')}`"
    return escape.literal(line)


def as_code(path: str) -> str:
    """Shorten a path or an ID, and write it as a code span."""
    return escape.code(shorten(path, 200))


def and_more(items: Sized, shown: int, noun: str) -> str:
    """Say how many were left out, if any were."""
    more = len(items) - shown
    return f"And {plural(more, f'more {noun}')}." if more > 0 else ""


def bullets(lines: Iterable[str], max_items: int) -> str:
    """Write lines of markdown as a list, and say how many are left out."""
    items = list(lines)
    shown = [*items[:max_items], and_more(items, max_items, "line")]
    return "\n".join(f"- {escape.item(line)}" for line in shown if line)


def warning(sentences: Sequence[str], max_items: int, label: str = "Warning") -> str:
    """Write plain sentences as a list in a block quote, or nothing if there are none."""
    items = bullets((inert(sentence, 400) for sentence in sentences), min(max_items, 12))
    return items and f"> **{label}**\n>\n{indent(items, '> ')}"


def linked(block: str, links: Mapping[str, str]) -> str:
    """Make a link of each code span that has an address."""
    for start, end, content in reversed(list(escape.code_spans(block))):
        if url := links.get(content):
            before = re.sub(r"!\Z", r"\\!", block[:start])  # or the link would be an image
            block = f"{before}[{block[start:end]}]({url}){block[end:]}"
    return block
