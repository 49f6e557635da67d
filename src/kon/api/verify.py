"""The operations on a verification: ask, pin, waive and report."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kon import protocols
from kon.adr.paths import file_of
from kon.api import audit, lookup, turns
from kon.api.drafting import DryRun, seating_for
from kon.api.turns import locked
from kon.errors import UsageError, notify
from kon.history.branch import branch_from
from kon.index.entry import ADR, DecisionInForce
from kon.proof import GAPS, Commitment, Standing
from kon.protocols.base import Motion
from kon.protocols.verify import PROTOCOL, as_approved
from kon.record.format import VERIFY, verification_path
from kon.record.model import Inquiry, Settings
from kon.record.plan import current_plan
from kon.record.steps import steps_named
from kon.record.writer import begin, question
from kon.reports.debate import StatusReport
from kon.runner import pool
from kon.runner.cost import Meter, estimate, require_price
from kon.runner.loop import run
from kon.runner.options import RunOptions
from kon.runner.prompts import Prompts
from kon.storage import git, records
from kon.storage.config import load_config
from kon.storage.repo import Repo
from kon.storage.sources import GitSources
from kon.storage.spool import SavedInquiry
from kon.text import escape
from kon.text.strings import plain_spaces, tidy
from kon.verifying import survey
from kon.verifying.store import (
    VerificationStore,
    asking,
    pin_rows,
    rule_rows,
    waiver_rows,
    warn_of_dropped,
)


def open_verification(
    repo: Repo, decision: DecisionInForce, commits: bool | None
) -> VerificationStore:
    """Open a decision's verification. `commits` overrides the setting of its record."""
    entry = decision.entry
    own = Settings(entry.id, VERIFY)
    if entry.kind != ADR:
        own = records.load(repo, entry.path).record.settings
    if commits is None:
        commits = own.commit
    # Nothing here depends on the time or the seat, so two branches write the same opening.
    settings = Settings(entry.id, VERIFY, ref=own.ref, paths=own.paths, verifies=entry.path)
    task = f"Does the code keep each commitment of {escape.code(entry.path)}?"
    opening = begin(settings, entry.id, task)
    config = load_config(repo)
    store = VerificationStore(repo, decision.verification_path, config, commits, opening)
    other = store.record.settings.verifies
    if file_of(other) not in ("", entry.file) and is_there(repo, other):
        # The ID once meant another ADR, whose verification keeps the name.
        return VerificationStore(repo, verification_path(entry.path[:-3]), config, commits, opening)
    return store


def is_there(repo: Repo, decision_path: str) -> bool:
    """Whether the work tree has the record or ADR at this path."""
    return Path(repo.root, file_of(decision_path)).exists()


# `kon verify`: working out what to ask of the Verifier, and leaving that to the runner.

_UNSETTLED = ("unverified", "undone", *GAPS)


@dataclass(frozen=True)
class Scope:
    """The flags of `kon verify` that say what is asked, and of whom."""

    base: str | None = None
    everything: bool = False  # --all
    model: str | None = None
    commit: bool | None = None  # None: as the record was begun


def choose(repo: Repo, wanted: str | None, base: str | None) -> list[DecisionInForce]:
    """The decision that an ID means. With none, those of the branch, or else the only one."""
    if wanted is not None:
        return [lookup.decision(repo, wanted)]
    if base is not None:
        found = survey(repo, branch_from(repo, base))
        entries = [each.entry for each in found if each.is_named or each.changes]
    else:
        entries = [entry for entry in audit.listing(repo).entries if entry.build]
        if not entries:
            raise UsageError("No record or ADR is accepted here, so there is nothing to verify.")
        if len(entries) > 1:
            request = "Say which decision, or give --base REF for a branch's"
            raise lookup.say_which(request, [entry.id for entry in entries])
    return [lookup.decision(repo, entry.path) for entry in entries]


def verify(
    repo: Repo, decisions: Sequence[DecisionInForce], scope: Scope, options: RunOptions
) -> list[VerificationStore]:
    """Have the Verifier answer for each decision in turn. They share one --max-cost."""
    base = _merge_base(repo, scope)
    stores = [open_verification(repo, decision, scope.commit) for decision in decisions]
    for store in stores:
        store.require_writable()
    options = replace(options, meter=Meter(options.max_cost))
    each_run = options
    if options.max_cost is not None and options.background and stores:
        each_run = replace(options, max_cost=options.max_cost / len(stores))  # they run at once
    for decision, store in zip(decisions, stores, strict=True):
        is_asked = _inquire(store, decision, scope, base, options)
        if is_asked and not store.record.settings.seats[0].manual:
            turns.resume(store, each_run)
    return stores


def pin(
    repo: Repo, decision: DecisionInForce, specs: Sequence[str], by: str | None, commit: bool | None
) -> VerificationStore:
    """Record where commitments hold. Each spec is `C1=PATH:LINE[-LAST]`."""
    store = open_verification(repo, decision, commit)
    rows = pin_rows(store, decision, specs)
    with locked(store):
        before = store.standings(decision.commitments)
        store.answer("pin", rows, by)
    warn_of_dropped(before, store.standings(decision.commitments))
    return store


def add_rules(
    repo: Repo, decision: DecisionInForce, text: str, by: str | None, commit: bool | None
) -> VerificationStore:
    """Record rules, given as YAML, in place of their commitments' earlier ones."""
    store = open_verification(repo, decision, commit)
    block = escape.fence(tidy(plain_spaces(re.sub("(?m)^```.*", "", text))), "yaml")
    rows = rule_rows(store, decision, block)
    with locked(store):
        store.answer("pin", rows, by, block)
    return store


def waive(
    repo: Repo, wanted: str, ids: Sequence[str], why: str, by: str | None, commit: bool | None
) -> VerificationStore:
    """Record that the code departs from these commitments on purpose."""
    decision = lookup.decision(repo, wanted)
    store = open_verification(repo, decision, commit)
    rows = waiver_rows(store, decision, ids, escape.as_typed(why))
    with locked(store):
        store.answer("waiver", rows, by)
    return store


def ends_in_gap(report: StatusReport) -> bool:
    """Whether a verification is over, and found a commitment that is missing or differs."""
    states = (each["state"] for each in report["commitments"])
    return not report["waiting_for"] and any(state in GAPS for state in states)


def dry_run(repo: Repo, decisions: Sequence[DecisionInForce], scope: Scope) -> DryRun:
    """Estimate the call for each decision that has something to ask."""
    base = _merge_base(repo, scope)
    whole = DryRun([], [])
    for decision in decisions:
        store = open_verification(repo, decision, commits=False)
        store.require_writable()
        if saved := _inquiry(store, decision, scope, base):
            record = asking(store.record, saved)
            with GitSources(repo) as sources:
                prompts = Prompts(repo, store.visible(sources, saved.inquiry.commit), record)
                calls, files = estimate(record, prompts, store.config)
            sent = dict.fromkeys([*whole.files, *files, *prompts.diffs])
            whole = DryRun(whole.calls + calls, list(sent))
    return whole


def _merge_base(repo: Repo, scope: Scope) -> str:
    if scope.base is None:
        return ""
    return branch_from(repo, scope.base).base


def _inquire(
    store: VerificationStore,
    decision: DecisionInForce,
    scope: Scope,
    base: str,
    options: RunOptions,
) -> bool:
    """Put an inquiry in the spool. Return False if there is nothing to ask."""
    interrupted = store.saved
    with locked(store):
        if store.spool.replies():
            run(store, replace(options, calls=False))  # a reply that is paid for is not lost
        answered = _answered_for(store, interrupted)
        saved = _inquiry(store, decision, scope, base, answered)
        if saved is None:
            options.listener.line(f"Nothing is left to ask about {decision.entry.id}.")
            store.spool.clear()
            store.reload()
            return False
        if git.has_uncommitted_code(store.repo):
            notify("Some changes are not committed, and the Verifier does not see them.")
        seat = saved.inquiry.seat
        pool.require_ready(seat, store.config)
        if options.max_cost is not None and not seat.manual:
            require_price(seat.model, store.config)
        if not _goes_on(store, saved.inquiry):
            store.spool.clear()
        store.spool.save_inquiry(saved)
        store.spool.save_takeovers({})
        store.reload()
        pool.trust(store, [seat])
    return True


def _answered_for(store: VerificationStore, interrupted: SavedInquiry | None) -> list[str]:
    """The keys that an interrupted run has just answered, if the code is still the same."""
    if interrupted is None:
        return []
    commit = store.repo.last_code_commit()
    return [
        row.key
        for turn in store.record.turns
        if turn.inquiry_id == interrupted.inquiry.id and commit.startswith(turn.commit)
        for row in turn.rows
    ]


def _goes_on(store: VerificationStore, new: Inquiry) -> bool:
    """Whether the spool holds the same inquiry, so that its refused replies still count."""
    return store.saved is not None and replace(store.saved.inquiry, id=new.id) == new


def _inquiry(
    store: VerificationStore,
    decision: DecisionInForce,
    scope: Scope,
    base: str,
    answered: Collection[str] = (),
) -> SavedInquiry | None:
    """What to ask about a decision now. None if nothing is left."""
    states = (*_UNSETTLED, "built") if scope.everything else _UNSETTLED
    asked = [
        each
        for each in store.standings(decision.commitments)
        if each.state in states and each.commitment.key not in answered
    ]
    if not asked:
        return None
    entry = decision.entry
    task, handle = escape.literal(entry.title), entry.id
    plan = ""
    if entry.kind != ADR:
        record = records.load(store.repo, entry.path).record
        task = question(record.task) or task
        plan = current_plan(as_approved(record) or record)
        if protocols.waiting(record):  # its ID means the debate, until that is over again
            handle = store.path
    seating = seating_for(Motion(task, model=scope.model), store.config)
    seat = PROTOCOL.settings(Motion(task), seating).seats[0]
    pool.require_verifier(seat, store.config)
    inquiry = Inquiry(
        id=os.urandom(4).hex(),
        seat=seat,
        task=store.scrub(task),
        commitments=tuple(map(store.scrubbed, _with_steps(asked, decision))),
        keys={each.id: each.key for each in decision.commitments},
        earlier=tuple(each.answer.evidence for each in asked),
        exports=tuple(
            path for path in decision.own_files if path != store.record.settings.verifies
        ),
        commit=store.repo.last_code_commit(),
        base=base,
        plan=store.scrub(plan),
    )
    return SavedInquiry(inquiry, store.opening, handle, store.commits)


def _with_steps(asked: Sequence[Standing], decision: DecisionInForce) -> Iterator[Commitment]:
    """The commitments. An answer such as "Step 2 caps it" gains that step, unless it is asked."""
    ids = {each.commitment.id for each in asked}
    unseen = {each.id: each.text for each in decision.commitments if each.id not in ids}
    for commitment, *_ in asked:
        parts = [commitment.detail]
        for number in dict.fromkeys(steps_named(commitment.text)):
            if commitment.objection and (step := unseen.get(f"S{number}")):
                parts.append(f"The approved plan's step {number}: {step}")
        yield commitment._replace(detail="\n\n".join(filter(None, parts)))
