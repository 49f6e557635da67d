"""Starting a debate: a motion becomes the draft of a record, which is estimated or opened."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from kon import providers
from kon.adr.paths import is_marked
from kon.api import audit, lookup
from kon.checks.citations import check_at
from kon.errors import UsageError, notify
from kon.index.entry import Entry
from kon.protocols.base import Motion as Motion, ignored_fields_warning, protocol_named, subject
from kon.protocols.seats import (
    EFFORTS as EFFORTS,
    ON_BUDGET as ON_BUDGET,
    Seating,
    distinct_lines,
    nearest,
    parse_seat,
)
from kon.record import citations, format, reader, sections, writer
from kon.record.format import PROTOCOL_FORMATS
from kon.record.model import LAYOUT, Record, Seat, Settings, Turn
from kon.record.plan import END, from_file, page_without_front_matter, parts_of, without_end
from kon.runner import excerpts, pool
from kon.runner.cost import Call, estimate, require_price
from kon.runner.options import RunOptions
from kon.runner.prompts import Prompts
from kon.storage import files, records
from kon.storage.commit import require_committable
from kon.storage.config import REPOSITORY_FILE, Config, load_config, role_names, user_file
from kon.storage.debate import DebateStore, marked, now, paths_of, scrub
from kon.storage.repo import Repo
from kon.storage.seat_files import SeatFiles, why_private
from kon.storage.sources import GitSources
from kon.storage.spool import SavedDraft, Spool, drafts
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
from kon.text.words import keywords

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
    if pool.runs_here(seat, config) and config.origins.get("model") == REPOSITORY_FILE:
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


# The draft: the task, its context and its precedent.

MAX_CONTEXT = 1_000_000
_SUFFIX_LETTERS = "0123456789abcdefghjkmnpqrstvwxyz"


class DryRun(NamedTuple):
    """What a debate would ask and send, if it were started."""

    calls: list[Call]
    files: list[str]  # those that would be sent as excerpts

    @property
    def cost(self) -> float | None:
        """The likely USD, or None if any call's price is unknown."""
        prices = [call.usd for call in self.calls]
        return None if None in prices else round(sum(filter(None, prices)), 4)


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


class Draft:
    """A debate that has been checked, and not begun. `notes` are warnings for the user."""

    def __init__(self, repo: Repo, motion: Motion) -> None:
        """Check a motion, and write its record's front matter, task, context and precedent."""
        config = load_config(repo)
        self.repo, self.config, self.motion = repo, config, motion
        plan = _imported(repo, config, motion)
        task = scrub(tidy(motion.task).strip(), config) or (plan and plan.title)
        if not task:
            raise UsageError("The task is empty. Say what is to be decided.")
        if len(task.encode()) > MAX_TASK:
            raise UsageError(f"The task is over the limit of {size_in_words(MAX_TASK)}.")
        settings = settings_for(motion, config, role_names(repo))
        title = task_title(task)
        created = now()
        self.commit = repo.last_code_commit()
        settings = replace(
            settings,
            id=_new_id(repo, motion.id, created, title),
            created=created,
            layout=LAYOUT,
            folder=one_line(repo.prefix.rstrip("/")),
            base=repo.commit_id(),
            ref=one_line(motion.ref or ""),
            paths=tuple(_committed_folder(repo, self.commit, path) for path in motion.paths),
            supersedes=tuple(
                dict.fromkeys(lookup.find(repo, name).id for name in motion.supersedes)
            ),
        )
        self.notes = hints(motion, settings)
        context = self._context()
        if not context and repo.has_uncommitted_code():
            self.notes.append(
                "Seats see only what is committed. Add uncommitted work with --context FILE."
            )
        precedent = self._precedent(task, settings)
        title = title or "Untitled"
        if title.endswith("…") and PROTOCOL_FORMATS[settings.protocol].has_plan:
            title = ""  # the plan will have a whole one
        self.text = writer.begin(settings, title, writer.write_task(task, context, precedent))
        if plan:
            self.text = writer.append(self.text, [plan.turn])
            self.notes += plan.notes
        self.record, _ = reader.parse(self.text, format.record_path(settings.protocol, settings.id))
        self.branch = f"kon/{settings.id}" if motion.branch else ""
        if self.branch and repo.has_branch(self.branch):
            raise UsageError(
                f"The branch {self.branch} exists already. Switch to it, or give another --id."
            )

    def _context(self) -> dict[str, str]:
        """Read the --context files, by the name that each gets in the record."""
        context: dict[str, str] = {}
        for path in dict.fromkeys(self.motion.context):
            if cause := why_private(self.repo, path):
                raise UsageError(
                    f"{path} {cause}, and context is committed. To commit it on purpose, "
                    "copy what the seats need into another file that git does not ignore."
                )
            text = read_input(path, None, MAX_CONTEXT)
            if not text.strip():
                self.notes.append(f"Warning: {path} is empty.")
            name = self.repo.relative(str(Path(path).absolute())) or Path(path).name
            if name in context:
                name += f" ({len(context) + 1})"
            context[name] = scrub(text, self.config)
            if context[name] != text:
                self.notes.append(
                    f"What looks like a secret in {path} is left out of the record and prompts."
                )
        if sum(map(len, context.values())) > MAX_CONTEXT:
            raise UsageError(
                f"The context files are over the limit of {size_in_words(MAX_CONTEXT)}."
            )
        return context

    def _precedent(self, task: str, settings: Settings) -> list[str]:
        """Earlier decisions on the same subject, or on the three files that match the task best."""
        if not audit.listing(self.repo):
            return []
        with GitSources(self.repo) as sources:
            visible = SeatFiles(sources, self.commit, self.config.exclude, settings.paths, str)
            ranked = excerpts.rank(visible, task, folder=settings.folder)
            paths = list(dict.fromkeys(each.file.path for each in ranked if each.words))[:3]
        lines = audit.precedent(self.repo, task, paths, settings.supersedes)
        return [scrub(line, self.config) for line in lines]

    def dry_run(self) -> DryRun:
        """Estimate the calls, without asking any model."""
        record = self.record
        with GitSources(self.repo) as sources:
            visible = SeatFiles(
                sources, self.commit, self.config.exclude, record.settings.paths, str
            )
            calls, sent = estimate(record, Prompts(self.repo, visible, record), self.config)
        for note in self.notes:
            notify(note)
        return DryRun(calls, sent)

    def similar_plan(self) -> Entry | None:
        """The latest standing plan of the same protocol whose task shares most of these words."""
        protocol = self.motion.protocol
        if self.record.turns or not protocol_named(protocol).offers_reuse:
            return None
        words = set(keywords(self.motion.task))
        for entry in audit.listing(self.repo):
            stands = entry.status in ("open", "proposed", "accepted")
            if not stands or entry.kind != protocol or words.isdisjoint(keywords(entry.title)):
                continue
            stored = records.load(self.repo, entry.path)
            usable = not stored.record.typed or entry.status == "accepted"
            theirs = set(keywords(writer.question(stored.record.task) or entry.title))
            shared = len(words & theirs)
            if usable and stored.plan and shared > len(words) / 2 and shared >= len(theirs) / 3:
                return entry
        return None

    def open(
        self, options: RunOptions, confirm: Callable[[str], bool] | None = None
    ) -> DebateStore:
        """Put the draft in the spool, unless something is sure to stop the debate.

        Nothing reaches the work tree until there is a turn, or a person is awaited. On the default
        branch, `confirm` is asked whether to commit on a new one.
        """
        repo, config, record = self.repo, self.config, self.record
        for note in self.notes:
            options.listener.line(note)
        if confirm and self.motion.commit and not self.branch:
            current, proposed = repo.branch(), f"kon/{record.id}"
            offer = printable(f"You are on {current}. Commit on {proposed}?")
            if current in repo.default_branches() and confirm(offer):
                self.branch = proposed
        for path in paths_of(record):
            files.writable(repo.root, path)
        if record.settings.commit:
            require_committable(repo, paths_of(record))
        for seat in record.settings.seats:
            pool.require_ready(seat, config)
            if options.max_cost is not None:
                require_price(seat.model, config)
        for path in drafts(repo):
            if _is_retry_of(repo, record, path):
                discard(repo, path)
        spool = Spool(repo, record.path)
        with spool.held():
            if spool.holds_work():
                raise UsageError(
                    f"A debate {record.id} on another branch holds a reply or a direction that is "
                    f"not committed. Choose another ID, or run `kon resume {record.id}` there."
                )
            spool.clear()  # a namesake on another branch may have left its choice of seats
        spool.save_draft(SavedDraft(self.text, self.branch))
        debate = DebateStore(repo, record.path)
        pool.trust(debate, record.settings.seats)
        if record.turns:  # an imported plan
            with debate.spool.held():
                debate.save(self.text, subject(record.turns))
        return debate


def _new_id(repo: Repo, wanted: str | None, created: str, title: str) -> str:
    """The ID that the user gave, if it is valid and free; with none, DATE-TITLE-RANDOM."""
    if wanted is None:
        suffix = "".join(_SUFFIX_LETTERS[byte % 32] for byte in os.urandom(4))
        return f"{created[:10]}-{format.slug(title)}-{suffix}"
    if not format.valid_id(wanted):
        raise UsageError("An ID has up to 150 letters, digits, `-`, `_` and `.`, and is no path.")
    taken = (files.id_of(path).casefold() for path in files.record_paths(repo))
    if wanted.casefold() in taken or Path(repo.root, format.FOLDER, f"plan-{wanted}.md").exists():
        raise UsageError(f"The ID {wanted} is taken. Choose another, or run `kon resume {wanted}`.")
    return wanted


def _committed_folder(repo: Repo, commit: str, path: str) -> str:
    inside = repo.relative(path)
    if inside is None or not (commit and repo.exists_at(commit, inside)):
        raise UsageError(f"--path {path} is not a committed folder of this repository.")
    return inside


def discard(repo: Repo, path: str) -> None:
    """Remove a debate that failed before its first turn, unless it holds a reply or a direction."""
    name = files.id_of(path)
    saved = Spool(repo, path)
    with saved.held():
        if saved.holds_work():
            raise UsageError(
                f"The unfinished debate {name} holds a reply or a direction. Go on with "
                f"`kon resume {name}`, and add --model if one of its seats cannot be mended."
            )
        if not saved.draft() or Path(repo.root, path).exists():
            raise UsageError(f"{name} is in the work tree. End it with `kon reject {name} -m WHY`.")
        saved.clear()
        saved.log.unlink(missing_ok=True)


def _is_retry_of(repo: Repo, new: Record, path: str) -> bool:
    """Whether a new debate is another try at the draft for `path`, which it then replaces."""
    if files.id_of(path) == new.id:
        return True
    spool = Spool(repo, path)
    saved = spool.draft()
    # A draft with no error may be about to run in another process.
    if saved is None or not spool.error() or Path(repo.root, path).exists():
        return False
    old, _ = reader.parse(saved.text, path)
    request = attrgetter("protocol", "task", "settings.options", "settings.paths")
    return request(old) == request(new)


def shareable(repo: Repo, path: str, use: str = "context") -> str:
    """The real path of a file that an agent names. It must be one that seats may see."""
    named = repo.relative(path)
    target = None
    if named:
        with suppress(ValueError):
            target = files.inside(repo.root, named)
    if named is None or target is None:
        raise UsageError(f"{path} is outside the repository's files, so it cannot be {use}.")
    if not target.is_file():
        raise UsageError(f"{path} is not a file.")
    real = target.relative_to(os.path.realpath(repo.root)).as_posix()
    hides = SeatFiles(GitSources(repo), "", load_config(repo).exclude, (), str).hides
    if hides(named) or hides(real) or why_private(repo, str(target)):
        raise UsageError(f"{path} is secret, excluded or ignored by git, so it cannot be {use}.")
    return str(target)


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
    author = author or (inside and repo.first_author(inside)) or repo.user()
    origin = f" from {escape.code(inside or Path(path).name)}" if path else ""
    said = f"Imported as it is{origin}, by {escape.literal(repo.user())}."
    turn = Turn(
        "plan", author, 1, {"imported": inside or True}, text=said, plan=f"{document}\n\n{END}"
    )
    commit = repo.last_code_commit()
    stale = _stale_citations(repo, commit, document)
    title = _title(document, path, inside)
    return _Imported(title, marked(turn, author, commit), stale)


def _document(name: str, text: str) -> str:
    """The text, if kon's own sections can follow it and be seen."""
    text = printable(text).strip("\n")
    try:
        if "<!-- kon:" in text:  # the file of another plan
            text = without_end(from_file(text))
        page = Page(text)
        for last in page.blocks[-1:]:
            if last.kind == "fence" and unclosed(last.tokens[0]):
                page = Page(f"{text}\n{last.tokens[0].markup}")
    except OverLimit as limit:
        raise UsageError(f"{name} cannot be read: {limit.cause}.") from None
    if not page_without_front_matter(page.text).blocks:
        raise UsageError(f"{name} is empty. Give a document to challenge.")
    for finding in sections.syntax_errors(page):
        # `kon resume` resolves no conflict in a team's own document.
        problem = sections.UNRESOLVED if finding.rule == "conflict-marker" else finding.message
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


def _title(document: str, path: str, inside: str | None) -> str:
    """What the document calls itself, or else its file's name, or else its first words."""
    from kon.adr.reader import read_adr  # slow to load, so only --plan waits for it

    if inside and is_marked(inside, ()) and (adr := read_adr(inside, document)) and adr.title:
        return shorten(adr.title, 100)  # without its number, since what replaces it gets another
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
        for citation in citations.find_citations(document):
            checked = check_at(citation, commit, sources)
            if checked and checked.state in ("false", "moved"):
                problem = checked.problem or f"its quote is now at {checked.actual.place}"
                where = f"Line {citation.line + 1} of the plan cites {citation.place}"
                notes.append(f"Warning: {where}, which is stale: {problem}.")
    if more := len(notes[_MOST_REPORTED:]):
        notes[_MOST_REPORTED:] = [f"Warning: it has {plural(more, 'more stale citation')}."]
    return notes
