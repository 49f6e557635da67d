"""Moving a debate on: by its models, here or in the background, by hand, or with a direction."""

import asyncio
import os
import re
import shlex
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import TypedDict

from kon import protocols
from kon.api import audit, drafting
from kon.errors import KonError, Refused, UsageError, notify
from kon.export.madr import link
from kon.forms import FORMS, accept, document_changes
from kon.history.edits import require_unedited
from kon.index.entry import ADR
from kon.protocols import people, standing
from kon.protocols.base import Ask as Ask
from kon.providers import require_unix
from kon.record.finding import Finding
from kon.record.model import Seat
from kon.record.plan import current_plan, from_file
from kon.runner import asking, pool
from kon.runner.loop import prompts_for, run
from kon.runner.options import Listener as Listener, RunOptions as RunOptions
from kon.runner.prompts import BY_HAND
from kon.storage import records
from kon.storage.debate import DebateStore, provenance
from kon.storage.repo import Repo
from kon.storage.sources import GitSources
from kon.storage.spool import Attempt, Busy, QueuedDirection, SavedReply, Takeover
from kon.text.strings import MAX_TASK, printable, size_in_words, tidy


class NextPrompt(TypedDict):
    """What `kon next --json` prints."""

    id: str
    seat: str
    form: str
    prompt: str


class TurnRefused(Refused):
    """A submitted turn failed a check. `findings` are the errors."""

    def __init__(self, findings: list[Finding]) -> None:
        lines = "".join(f"\n  {finding.rule}: {finding.message}" for finding in findings)
        super().__init__(f"The turn is refused, and nothing was changed.{lines}")
        self.findings = findings


# Locking a record for a turn, and keeping the status in each plan true.


@contextmanager
def locked(debate: DebateStore, *, amending: bool = False) -> Iterator[GitSources]:
    """Lock a debate for a new turn, and first finish whatever a crash left half done.

    It yields the sources to check the turn against. A record with uncommitted edits is refused,
    unless `amending`. A turn can begin or end the replacement of earlier debates, so their plans
    are brought up to date afterwards.
    """
    with debate.spool.held(), GitSources(debate.repo) as sources:
        debate.reload()
        debate.require_writable(amending=amending)
        if debate.commits and not amending:
            require_unedited(sources, debate.path, debate.stored.text)
        debate.settle()
        if debate.stored.plan_status is not None and not amending:
            debate.restore_plan_status(_successor(debate.repo, debate.path))
        yield sources
    if replaced := debate.record.settings.supersedes:
        mark_superseded(debate.repo, replaced, debate.commits)


def mark_superseded(repo: Repo, ids: Collection[str], commits: bool) -> None:
    """Have the plans of these debates say what supersedes them, or that nothing does."""
    for entry in audit.listing(repo):
        if entry.kind != ADR and (entry.id in ids or entry.same_as in ids):
            old = DebateStore(repo, entry.path, None if commits else False)
            try:
                if misstates_successor(repo, old.stored):
                    with locked(old):
                        pass
            except KonError as error:
                notify(f"Warning: the status in the plan of {entry.id} is out of date. {error}")


def _successor(repo: Repo, path: str) -> str:
    """Links, from the debate's folder, to the records and ADRs that supersede it, if any do."""
    entries = audit.listing(repo)
    names = {name for each in entries if each.path == path for name in each.successors}
    return ", ".join(link(each.id, each.file, path) for each in entries if each.id in names)


def misstates_successor(repo: Repo, stored: records.RecordFiles) -> bool:
    """Whether the plan's status is wrong about what supersedes the debate."""
    shown = stored.plan_status
    return bool(shown) and standing.successor_in(shown) != _successor(repo, stored.record.path)


def require_readable(debate: DebateStore) -> None:
    """Raise the reader's first error if the record cannot be read at all."""
    if not debate.record.readable:
        debate.require_writable()


# Taking turns.


def resume(debate: DebateStore, options: RunOptions) -> None:
    """Run a debate from wherever it stopped: in this process, or in a new one if `background`."""
    if options.background:
        detach(debate, options)
        return
    with locked(debate) as sources:
        run(debate, options, sources)


def take_over(debate: DebateStore, model: str | None, trust_seats: bool = False) -> Seat | None:
    """Hand the remaining turns to another model, in this clone. Return it, if it took any seat.

    KON_MODEL is set for every debate, so unlike --model it leaves a mixed roster alone, except
    for seats that cannot run here.
    """
    seats = [pool.effective_seat(debate, seat) for seat in debate.record.settings.seats]
    if trust_seats:
        pool.trust(debate, seats)
    spec = model or os.environ.get("KON_MODEL", "").strip()
    if not spec:
        return None
    new = drafting.seat_from(spec, debate.config)
    pool.trust(debate, [new])
    takeovers = debate.spool.takeovers()
    mixed = len({seat.model for seat in seats}) > 1
    if not model and (mixed or takeovers):
        seats = [seat for seat in seats if not _usable(debate, seat)]
    changing = [seat for seat in seats if seat.model != new.model or new.effort]
    if not changing or not protocols.waiting(debate.record):
        return None
    pool.require_usable(debate, new)
    for seat in changing:
        takeovers[seat.name] = Takeover(new.model, new.effort)
    debate.spool.save_takeovers(takeovers)
    return new


def _usable(debate: DebateStore, seat: Seat) -> bool:
    try:
        pool.require_usable(debate, seat)
    except KonError:
        return False
    return True


def models_awaited(debate: DebateStore) -> list[Seat]:
    """The seats that have a turn now, without those that people fill."""
    seats = (pool.effective_seat(debate, ask.seat) for ask in protocols.waiting(debate.record))
    return [seat for seat in seats if not seat.manual]


def activity(ask: Ask) -> str:
    """What a seat that has been asked is doing, such as "Mugi is responding"."""
    return printable(f"{ask.seat.name} {FORMS[ask.form].progress}")


def whose_turn(debate: DebateStore, name: str | None) -> Ask:
    """The awaited turn of the seat called `name`. With None, the only one that could be meant."""
    record = debate.record
    if debate.stored.damage:
        debate.require_writable()
    asks = protocols.waiting(record)
    if not asks and record.settings.verifies:
        start = f"kon verify {shlex.quote(record.id)} --model manual"
        raise UsageError(f"No turn is awaited. `{start}` asks for one.")
    if not asks:
        raise UsageError(f"No turn is awaited: {record.id} is {protocols.status(record)}.")
    if name:
        matching = [ask for ask in asks if ask.seat.name.casefold() == name.casefold()]
        problem = f"It is not {name}'s turn"
    else:
        manual = [ask for ask in asks if pool.effective_seat(debate, ask.seat).manual]
        unanswered = [
            ask for ask in manual if not debate.spool.reply(asking.spool_key(record, ask))
        ]
        matching = unanswered or manual or list(asks)
        problem = "Several seats have a turn"
    if len(matching) != 1:
        seats = ", ".join(f"'{ask.seat.name}'" for ask in asks)
        raise UsageError(f"{problem}. Give --seat with one of: {seats}.")
    return matching[0]


def next_prompt(debate: DebateStore, seat: str | None = None) -> NextPrompt:
    """A seat's full prompt, with the form of its answer."""
    ask = whose_turn(debate, seat)
    with GitSources(debate.repo) as sources:
        prompts = prompts_for(debate, sources, debate.repo.last_code_commit())
        prompt = prompts.build(debate.record, ask, BY_HAND, whole=True).text
    return {"id": debate.record.id, "seat": ask.seat.name, "form": ask.form, "prompt": prompt}


def submit(
    debate: DebateStore,
    text: str,
    options: RunOptions,
    seat: str | None = None,
    by: str | None = None,
) -> None:
    """Validate a turn that was written by hand, and leave it in the spool for the loop to write."""
    repeated = _is_last_turn(debate, debate.scrub(text), seat)
    with locked(debate) as sources:
        if repeated:  # its commit failed or was cut short, and it must not become the next turn too
            run(debate, replace(options, calls=options.calls and not paused(debate)), sources)
            return
        ask = whose_turn(debate, seat)
        reply = _reply_by_hand(debate, ask, text, debate.author(by))
        visible = debate.visible(sources)
        reading = asking.validate_reply(debate.stored.text, debate.record, ask, reply, visible)
        if reading.turn is None:
            raise TurnRefused([each for each in reading.findings if each.severity == "error"])
        for finding in reading.findings:
            if finding.severity == "warning":
                options.listener.line(f"Warning: {finding.message}")
        debate.spool.save_reply(asking.spool_key(debate.record, ask), reply)
        # With a model in its wave it waits outside the work tree, where that model cannot read it.
        if any(each.name != ask.seat.name for each in models_awaited(debate)):
            options.listener.line("Saved. It is committed with the rest of its wave.")
        run(debate, options, sources)


def _reply_by_hand(debate: DebateStore, ask: Ask, text: str, by: str) -> SavedReply:
    """The spool's entry for a submitted text. A planner's edits of the plan's file join it."""
    given = reply = debate.scrub(text)
    edited_plan = None
    if debate.record.has_plan and debate.plan_is_edited():
        edited_plan = debate.stored.plan or ""
        recorded = current_plan(debate.record)
        if recorded and edited_plan and FORMS[ask.form].takes_plan_edits:
            reply = accept.normalised(given, debate.record, ask)
            reply = document_changes.edits_as_reply(
                recorded, debate.scrub(from_file(edited_plan)), reply
            )
        elif recorded or tidy(edited_plan) not in tidy(text):  # a first plan may be drafted there
            debate.require_plan_unedited()
    marker = provenance(by, debate.repo.last_code_commit())
    return SavedReply(marker, [Attempt(reply)], by_hand=True, given=given, edited_plan=edited_plan)


def _is_last_turn(debate: DebateStore, text: str, seat: str | None) -> bool:
    """Whether the last turn is this very text, from a `submit` that did not reach its end."""
    if not debate.record.turns:
        return False
    last = debate.record.turns[-1]
    if seat and seat.casefold() != last.name.casefold():
        return False
    replies = debate.spool.replies()
    return any(reply.given == text and reply.turn_id == last.id for reply in replies)


def paused(debate: DebateStore) -> bool:
    """Whether the debate has just reached the stop that `--pause` asked for."""
    turns = debate.record.turns
    return debate.record.settings.pause and bool(turns) and turns[-1].kind == "exploration"


def own_words(debate: DebateStore, text: str, what: str) -> str:
    """Tidy a person's text and remove its secrets. Refuse it if it is empty or too long."""
    text = tidy(text).strip()
    if not text or len(text.encode()) > MAX_TASK:
        raise UsageError(f"{what} needs some text, and {size_in_words(MAX_TASK)} at most.")
    return debate.scrub(text)


def steer(debate: DebateStore, text: str, options: RunOptions, by: str | None) -> bool:
    """Give a binding direction. False if a running process will take it after its present turn."""
    text = own_words(debate, text, "A direction")
    debate.require_writable()
    # It is queued before the lock is tried, so that a run which is just ending cannot miss it.
    if not _is_given_already(debate, text):
        debate.spool.queue_direction(QueuedDirection(provenance(debate.author(by)), text))
    try:
        with locked(debate) as sources:
            # With no plan or verdict to revise, the person may well have more to say first.
            run(debate, replace(options, calls=debate.record.has_result), sources)
    except Busy:
        return False
    return True


def _is_given_already(debate: DebateStore, text: str) -> bool:
    """Whether this direction is queued or is the last turn, as when a failed command is rerun."""
    if any(queued.text == text for queued in debate.spool.directions()):
        return True
    turns = debate.record.turns
    written = people.direction("", text).text
    return bool(turns) and turns[-1].kind == "direction" and turns[-1].text == written


# A debate's process: running one that outlives the shell, and stopping one cleanly.

_POLL = 0.05
_STOP_WAIT = 15
# The options of a run that `kon resume` takes as flags.
_PASSED_ON = (
    "yolo",
    "pause",
    "skip_unavailable",
    "max_cost",
    "timeout",
    "time_budget",
    "on_budget",
)


def detach(debate: DebateStore, options: RunOptions) -> None:
    """Run `kon resume` in a new process, or raise the error with which it fails at once.

    This returns when that process holds the debate's lock, so that `status` and `cancel` find it.
    """
    require_unix("A run in the background")
    if holder := debate.spool.holder():
        raise Busy(f"Another kon (process {holder}) is running this debate already.")
    for seat in models_awaited(debate):  # refused here, where the user will see it
        pool.require_usable(debate, seat)
    # -P keeps the repository off the import path, where its files could stand in for kon's.
    command = [sys.executable, "-P", "-m", "kon", "resume", debate.path]
    for name in _PASSED_ON:
        if value := getattr(options, name):
            flag = "--" + name.replace("_", "-")
            command += [flag] if value is True else [flag, str(value)]
    command.append("--commit" if debate.commits else "--no-commit")
    debate.spool.log.parent.mkdir(parents=True, exist_ok=True)
    with debate.spool.log.open("wb") as log:
        process = subprocess.Popen(
            command,
            cwd=debate.repo.root,
            env={name: value for name, value in os.environ.items() if name != "KON_MODEL"},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    while process.poll() is None and debate.spool.holder() != process.pid:
        time.sleep(_POLL)
    if process.returncode:
        output = debate.spool.log.read_text(errors="replace")
        # A crash has no such line.
        message = re.split("(?m)^Error: ", output, maxsplit=1)[-1].strip()
        raise (UsageError if process.returncode == UsageError.exit_code else KonError)(message)
    threading.Thread(target=process.wait, daemon=True).start()  # a server must leave no zombie


def cancel(debate: DebateStore) -> bool:
    """Stop the process that holds the debate. False if there is none."""
    pid = debate.spool.holder()
    if not pid:
        return False
    deadline = time.monotonic() + _STOP_WAIT
    with suppress(ProcessLookupError):  # it may just have ended by itself
        os.kill(pid, signal.SIGTERM)
        while debate.spool.holder() == pid:
            if time.monotonic() > deadline:
                os.kill(pid, signal.SIGKILL)  # safe too: every step of a turn survives it
            time.sleep(_POLL)
    debate.reload()
    return True


@contextmanager
def cancel_on_signals() -> Iterator[None]:
    """Have SIGTERM and SIGHUP cancel the current asyncio task, as Ctrl-C does.

    The task then stops its agents and unlocks its debate. The program's own handlers are put back
    afterwards. Only the main thread can handle signals, so in any other this does nothing, as it
    does on Windows.
    """
    task = asyncio.current_task()
    loop = asyncio.get_running_loop()
    replaced = {}
    in_main_thread = threading.current_thread() is threading.main_thread()
    if task and in_main_thread and hasattr(signal, "SIGHUP"):
        for number in (signal.SIGTERM, signal.SIGHUP):
            handler = signal.getsignal(number)
            if handler != signal.SIG_IGN:  # nohup ignores SIGHUP, and that stands
                replaced[number] = handler
                loop.add_signal_handler(number, task.cancel)
    try:
        yield
    finally:
        for number, handler in replaced.items():
            loop.remove_signal_handler(number)
            if handler is not None:  # None is a handler that was not installed from Python
                signal.signal(number, handler)


# The options of a front end that owns its process, and so lets `kon cancel` stop its run.
in_own_process = partial(RunOptions, interruptible=cancel_on_signals)
