"""Turning a motion into the opening text of a record, and an estimate. Nothing is saved."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from kon import providers
from kon.adr.paths import is_marked
from kon.api import audit, lookup
from kon.checks.citations import check_at
from kon.errors import UsageError, notify
from kon.protocols.base import Motion, ignored_fields_warning, protocol_named
from kon.protocols.seats import EFFORTS, Seating, distinct_lines, nearest, parse_seat
from kon.record import format
from kon.record.citations import find_citations
from kon.record.format import PROTOCOL_FORMATS
from kon.record.model import LAYOUT, Record, Seat, Settings, Turn
from kon.record.plan import END, from_file, page_without_front_matter, parts_of, without_end
from kon.record.reader import parse
from kon.record.sections import UNRESOLVED, syntax_errors
from kon.record.writer import append, begin, write_task
from kon.runner import excerpts
from kon.runner.cost import Call, estimate
from kon.runner.pool import runs_here
from kon.runner.prompts import Prompts
from kon.storage.config import REPOSITORY_FILE, Config, load_config, role_names, user_file
from kon.storage.debate import marked, now, scrub
from kon.storage.files import id_of, record_paths
from kon.storage.repo import Repo
from kon.storage.seat_files import SeatFiles, why_private
from kon.storage.sources import GitSources
from kon.text import escape
from kon.text.markdown import OverLimit, Page, front_matter, plain, unclosed
from kon.text.strings import (
    MAX_TASK,
    decode,
    one_line,
    plural,
    printable,
    shorten,
    size_in_words,
    task_title,
    tidy,
)

# The seats and the other settings. A wrong request costs no call.

_LIGHT_MODEL = re.compile(r"haiku|-(mini|nano)\b|flash-lite")


def seat_from(spec: str, config: Config) -> Seat:
    """Parse a seat, and name its model in full, so that the record says what really ran."""
    known = providers.providers(config)
    seat = parse_seat(spec, known)
    if seat.manual:
        return seat
    model = known[seat.provider].full_name(seat.model_name)
    return replace(seat, model=f"{seat.provider}:{model}".removesuffix(":"))


def default_seat(config: Config) -> Seat:
    """Return the seat that the config's `model` gives, unless a repository chose a program."""
    seat = seat_from(config.model, config)
    if runs_here(seat, config) and config.origins.get("model") == REPOSITORY_FILE:
        raise UsageError(
            f"{REPOSITORY_FILE} chooses {seat.model}, and a repository cannot start a program on "
            f"your machine. If you want it, add --model {seat.model}, or set it in {user_file()}."
        )
    return seat


def settings_for(motion: Motion, config: Config, roles: Sequence[str]) -> Settings:
    """Return the front matter that the flags decide. `roles` are the personas that exist."""
    protocol = protocol_named(motion.protocol)
    if motion.effort not in (None, *EFFORTS):
        raise UsageError(f"--effort is one of {', '.join(EFFORTS)}.")
    settings = protocol.settings(motion, seating_for(motion, config))
    for seat in settings.seats:
        if seat.role and seat.role not in roles:
            raise UsageError(f"There is no role '{seat.role}'. {nearest(seat.role, roles)}")
    distinct_lines([seat.name for seat in settings.seats], "seats are named")
    return replace(settings, yolo=motion.yolo, commit=motion.commit)


def hints(motion: Motion, settings: Settings) -> list[str]:
    """Return the warnings and advice to show before the debate begins."""
    found = []
    if warning := ignored_fields_warning(motion):
        found.append(f"Warning: {warning}")
    judges = {judge for name in PROTOCOL_FORMATS for judge in protocol_named(name).judges}
    for seat in settings.seats:
        if seat.name not in judges and _LIGHT_MODEL.search(seat.model):
            found.append(
                f"Warning: {seat.model} is a light model. A weak case loses for the wrong reason."
            )
            break
    return found


def seating_for(motion: Motion, config: Config) -> Seating:
    """Return what a protocol needs in order to fill its seats."""

    def seat_for(spec: str | None) -> Seat:
        named = spec or motion.model
        seat = seat_from(named, config) if named else default_seat(config)
        return replace(seat, effort=seat.effort or motion.effort or "")

    return Seating(
        seat_for,
        panels=config.panels,
        max_rounds=config.max_debate_rounds,
        stall_tolerance=config.stall_tolerance,
        on_budget=config.default_on_budget,
    )


# The task, its context and its precedent.

MAX_CONTEXT = 1_000_000
_SUFFIX_LETTERS = "0123456789abcdefghjkmnpqrstvwxyz"


@dataclass(frozen=True)
class Draft:
    """A debate that has been checked, and not begun."""

    text: str  # the record's markdown, with no turn yet
    record: Record
    branch: str  # the branch to create for it, if any
    notes: tuple[str, ...]  # warnings for the user


class DryRun(NamedTuple):
    """What a debate would ask and send, if it were started."""

    calls: list[Call]
    files: list[str]  # those that would be sent as excerpts

    @property
    def cost(self) -> float | None:
        """The likely USD, or None if any call's price is unknown."""
        prices = [call.usd for call in self.calls if call.usd is not None]
        if len(prices) < len(self.calls):
            return None
        return round(sum(filter(None, prices)), 4)


def read_input(name: str, data: bytes | None, limit: int) -> str:
    """Decode `data`, or with None the file called `name`. Refuse more than `limit` bytes."""
    try:
        if data is None:
            with Path(name).open("rb") as file:  # may be a pipe, as with <(command)
                data = file.read(limit + 1)
        if len(data) > limit:
            raise ValueError(f"it is over the limit of {size_in_words(limit)}")
        return decode(data)
    except OSError as error:
        raise UsageError(f"{name} cannot be read: {(error.strerror or '').lower()}.") from None
    except ValueError as error:
        raise UsageError(f"{name} cannot be read: {error}.") from None


def draft(repo: Repo, config: Config, motion: Motion) -> Draft:
    """Check a motion, and write its record's front matter, task, context and precedent."""
    plan = _imported(repo, config, motion)
    task = scrub(tidy(motion.task).strip(), config)
    if plan and not task:
        task = plan.title
    if not task:
        raise UsageError("The task is empty. Say what is to be decided.")
    if len(task.encode()) > MAX_TASK:
        raise UsageError(f"The task is over the limit of {size_in_words(MAX_TASK)}.")
    settings = settings_for(motion, config, role_names(repo))
    title = task_title(task)
    created = now()
    code_commit = repo.last_code_commit()
    settings = replace(
        settings,
        id=_new_id(repo, motion.id, created, title),
        created=created,
        layout=LAYOUT,
        folder=one_line(repo.prefix.rstrip("/")),
        base=repo.commit_id(),
        ref=one_line(motion.ref or ""),
        paths=tuple(_committed_folder(repo, code_commit, path) for path in motion.paths),
        supersedes=tuple(dict.fromkeys(lookup.find(repo, name).id for name in motion.supersedes)),
    )
    notes = hints(motion, settings)
    context = _context(repo, config, motion, notes)
    if not context and repo.has_uncommitted_code():
        notes.append("Seats see only what is committed. Add uncommitted work with --context FILE.")
    precedent = []
    if audit.listing(repo).entries:
        paths = _files_concerned(repo, config, code_commit, settings, task)
        lines = audit.precedent(repo, task, paths, settings.supersedes)
        precedent = [scrub(line, config) for line in lines]
    title = title or "Untitled"
    if title.endswith("…") and PROTOCOL_FORMATS[settings.protocol].has_plan:
        title = ""  # the plan will have a whole one
    text = begin(settings, title, write_task(task, context, precedent))
    if plan:
        text = append(text, [plan.turn])
        notes += plan.notes
    record, _ = parse(text, format.record_path(settings.protocol, settings.id))
    branch = f"kon/{settings.id}" if motion.branch else ""
    if branch and repo.has_branch(branch):
        raise UsageError(f"The branch {branch} exists already. Switch to it, or give another --id.")
    return Draft(text, record, branch, tuple(notes))


def dry_run(repo: Repo, motion: Motion) -> DryRun:
    """Check a motion and estimate its calls, without asking any model."""
    config = load_config(repo)
    drafted = draft(repo, config, motion)
    record = drafted.record
    with GitSources(repo) as sources:
        visible = SeatFiles(
            sources, repo.last_code_commit(), config.exclude, record.settings.paths, str
        )
        calls, sent = estimate(record, Prompts(repo, visible, record), config)
    for note in drafted.notes:
        notify(note)
    return DryRun(calls, sent)


def _new_id(repo: Repo, wanted: str | None, created: str, title: str) -> str:
    """The ID that the user gave, if it is valid and free; with none, DATE-TITLE-RANDOM."""
    if wanted is None:
        suffix = "".join(_SUFFIX_LETTERS[byte % 32] for byte in os.urandom(4))
        return f"{created[:10]}-{format.slug(title)}-{suffix}"
    if not format.valid_id(wanted):
        raise UsageError("An ID has up to 150 letters, digits, `-`, `_` and `.`, and is no path.")
    taken = (id_of(path).casefold() for path in record_paths(repo))
    if wanted.casefold() in taken or Path(repo.root, format.FOLDER, f"plan-{wanted}.md").exists():
        raise UsageError(f"The ID {wanted} is taken. Choose another, or run `kon resume {wanted}`.")
    return wanted


def _committed_folder(repo: Repo, commit: str, path: str) -> str:
    inside = repo.relative(path)
    if inside is None or not (commit and repo.exists_at(commit, inside)):
        raise UsageError(f"--path {path} is not a committed folder of this repository.")
    return inside


def _files_concerned(
    repo: Repo, config: Config, commit: str, settings: Settings, task: str
) -> list[str]:
    """Up to three files that match the task best. Earlier decisions about them are precedent."""
    with GitSources(repo) as sources:
        visible = SeatFiles(sources, commit, config.exclude, settings.paths, str)
        ranked = excerpts.rank(visible, task, folder=settings.folder)
        matching = (each.file.path for each in ranked if each.words)
        return list(dict.fromkeys(matching))[:3]


def _context(repo: Repo, config: Config, motion: Motion, notes: list[str]) -> dict[str, str]:
    """Read the --context files, by the name that each gets in the record. Adds to `notes`."""
    context: dict[str, str] = {}
    for path in dict.fromkeys(motion.context):
        if cause := why_private(repo, path):
            raise UsageError(
                f"{path} {cause}, and context is committed. To commit it on purpose, "
                "copy what the seats need into another file that git does not ignore."
            )
        text = read_input(path, None, MAX_CONTEXT)
        if not text.strip():
            notes.append(f"Warning: {path} is empty.")
        name = repo.relative(str(Path(path).absolute())) or Path(path).name
        if name in context:
            name += f" ({len(context) + 1})"
        context[name] = scrub(text, config)
        if context[name] != text:
            notes.append(
                f"What looks like a secret in {path} is left out of the record and prompts."
            )
    if sum(map(len, context.values())) > MAX_CONTEXT:
        raise UsageError(f"The context files are over the limit of {size_in_words(MAX_CONTEXT)}.")
    return context


# Reading a team's own document for `design --plan`, and making it the first version of a plan.

_MOST_REPORTED = 10  # stale citations
_NO_TITLE = re.compile(
    r"[\W\d_]*(summary|abstract|overview|introduction|motivation|context|background|goals?"
    r"|problem|plan|(table of )?contents)\W*",
    re.IGNORECASE,
)


class _Imported(NamedTuple):
    """A document, ready to be the first turn of a record."""

    title: str
    turn: Turn
    notes: list[str]  # its stale citations


def _imported(repo: Repo, config: Config, motion: Motion) -> _Imported | None:
    """Make the turn that holds the document of --plan, if there is one that the protocol takes."""
    is_given = motion.plan is not None or motion.plan_text is not None
    if not (is_given and "plan" in protocol_named(motion.protocol).fields):
        return None
    path = motion.plan or ""
    if path and motion.plan_text:
        raise UsageError("Give the plan's file or its text, not both.")
    if path and (cause := why_private(repo, path)):
        raise UsageError(
            f"{path} {cause}, and a plan is committed. To commit it on purpose, "
            "copy it to a file that git does not ignore, or pipe it to `--plan -`."
        )
    data = None if path else (motion.plan_text or "").encode(errors="replace")
    name = path or "The plan"
    document = _document(name, scrub(read_input(name, data, MAX_CONTEXT), config))
    inside = repo.relative(str(Path(path).absolute())) if path else None
    author = _field(front_matter(document), "authors?")
    if inside and not author:
        author = repo.first_author(inside)
    author = author or repo.user()
    origin = f" from {escape.code(inside or Path(path).name)}" if path else ""
    said = f"Imported as it is{origin}, by {escape.literal(repo.user())}."
    turn = Turn(
        "plan", author, 1, {"imported": inside or True}, text=said, plan=f"{document}\n\n{END}"
    )
    commit = repo.last_code_commit()
    stale = _stale_citations(repo, commit, document)
    title = _adr_title(document, inside) or _title(document, path)
    return _Imported(title, marked(turn, author, commit), stale)


def _document(name: str, text: str) -> str:
    """The text, if kon's own sections can follow it and be seen."""
    text = printable(text).strip("\n")
    try:
        if "<!-- kon:" in text:  # the file of another plan
            text = without_end(from_file(text))
        page = Page(text)
        if page.blocks and page.blocks[-1].kind == "fence" and unclosed(page.blocks[-1].tokens[0]):
            page = Page(f"{text}\n{page.blocks[-1].tokens[0].markup}")
    except OverLimit as limit:
        raise UsageError(f"{name} cannot be read: {limit.cause}.") from None
    if not page_without_front_matter(page.text).blocks:
        raise UsageError(f"{name} is empty. Give a document to challenge.")
    for finding in syntax_errors(page):
        problem = finding.message
        if finding.rule == "conflict-marker":
            problem = UNRESOLVED  # `kon resume` resolves none in a team's own document
        raise UsageError(f"{name}, line {finding.line}: {problem}")
    return page.text


def _field(text: str, key: str) -> str:
    """The value of a line such as `title: X` or `- Feature Name: X`, or of a list under it."""
    found = re.search(rf"(?im)^(?:[-*] )?\**(?:{key})\** ?[:=]\**(.*(?:\n *- .*)*)", text)
    if not found:
        return ""
    first, *listed = found[1].split("\n")
    values = [first] if first.strip() else listed
    bare = (re.sub(r"^ *- |<.*?>|[\"`]|^ *[\['>|]|[\]'] *$", "", value) for value in values)
    return shorten(", ".join(filter(None, (plain(value) for value in bare))), 100)


def _adr_title(document: str, path: str | None) -> str:
    """An ADR's title without its number, since what replaces it gets another."""
    from kon.adr.reader import read_adr  # slow to load, so only --plan waits for it

    if path and is_marked(path, ()) and (adr := read_adr(path, document)):
        return shorten(adr.title, 100)
    return ""


def _title(document: str, path: str) -> str:
    """What the document calls itself, or else its file's name, or else its first words."""
    opening, *parts = parts_of(document)
    titles = [_field(front_matter(document), "title|name")]
    if parts and not _NO_TITLE.fullmatch(parts[0].name):
        is_alone = all(part.level > parts[0].level for part in parts[1:])
        if is_alone or (parts[0].level == 1 and not opening.body):
            titles.append(parts[0].name)
    titles.append(_field(opening.body, "title|feature name"))
    titles.append(re.sub(r"[-_]+", " ", Path(path).stem))
    page = page_without_front_matter(document)
    runs = (token.content for block in page.blocks if not block.level for token in block.inlines())
    titles.append(plain(next(runs, "")))
    return shorten(next(filter(None, titles), "Untitled"), 100)


def _stale_citations(repo: Repo, commit: str, document: str) -> list[str]:
    notes = []
    with GitSources(repo) as sources:
        for citation in find_citations(document):
            checked = check_at(citation, commit, sources)
            if checked and checked.state in ("false", "moved"):
                problem = checked.problem or f"its quote is now at {checked.actual.place}"
                where = f"Line {citation.line + 1} of the plan cites {citation.place}"
                notes.append(f"Warning: {where}, which is stale: {problem}.")
    if more := len(notes[_MOST_REPORTED:]):
        notes[_MOST_REPORTED:] = [f"Warning: it has {plural(more, 'more stale citation')}."]
    return notes
