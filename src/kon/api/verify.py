"""The operations on a verification: ask, pin, waive and report."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from kon import protocols
from kon.adr.paths import file_of
from kon.api import audit, lookup, turns
from kon.api.drafting import DryRun, seating_for
from kon.api.turns import locked
from kon.errors import GitError, KonError, MissingExtra, UsageError, notify
from kon.history.branch import Branch, branch_from
from kon.index.entry import ADR, DecisionInForce
from kon.index.store import query
from kon.index.summary import adr_text
from kon.proof import GAPS, Commitment, Standing
from kon.proof.pins import Tree
from kon.protocols.base import Motion
from kon.protocols.verify import PROTOCOL, as_approved
from kon.record.citations import find_citations
from kon.record.format import VERIFY, verification_path
from kon.record.model import Inquiry, Settings
from kon.record.plan import current_plan
from kon.record.steps import steps_named
from kon.record.writer import begin, question
from kon.reports.debate import StatusReport
from kon.runner import pool
from kon.runner.cost import Meter, OverBudget, estimate, require_price
from kon.runner.loop import run
from kon.runner.options import RunOptions
from kon.runner.prompts import Prompts
from kon.storage import records
from kon.storage.config import load_config
from kon.storage.repo import Repo
from kon.storage.seat_files import SeatFiles
from kon.storage.sources import GitSources
from kon.storage.spool import SavedInquiry
from kon.text import escape
from kon.text.strings import plain_spaces, printable, tidy
from kon.verifying import survey
from kon.verifying.closest import closest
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
_MOST_NEAR = 8


@dataclass(frozen=True)
class Scope:
    """The flags of `kon verify` that say what is asked, and of whom."""

    base: str | None = None
    everything: bool = False  # --all
    model: str | None = None
    commit: bool | None = None  # None: as the record was begun
    every: bool = False


class Chosen(NamedTuple):
    """A decision to ask about. Its commitments that are not known to be built are always asked."""

    decision: DecisionInForce
    touched: Collection[Commitment] = ()  # by the branch; these are asked too
    once: bool = False  # a command that is run again does not repeat the same question
    is_near: bool = False  # only closeness to the diff chose it, and all of it is asked


def choose(repo: Repo, wanted: str | None, scope: Scope) -> list[Chosen]:
    """The decision that an ID means. With none, all, those of the branch, or else the only one."""
    if scope.every and (wanted or scope.base) is not None:
        raise UsageError("--every goes through all decisions, so it takes no ID and no --base.")
    if scope.base is not None:
        return _of_branch(repo, wanted, branch_from(repo, scope.base))
    if wanted is not None:
        return [Chosen(lookup.decision(repo, wanted))]
    entries = [
        entry
        for entry in reversed(audit.listing(repo).entries)
        if entry.build and not (entry.kind == ADR and entry.same_as)
    ]
    if not entries:
        raise UsageError("No record or ADR is accepted here, so there is nothing to verify.")
    if len(entries) > 1 and not scope.every:
        request = "Say which decision, or give --base REF for a branch's, or --every"
        raise lookup.say_which(request, [entry.id for entry in entries])
    return [Chosen(lookup.decision(repo, each.path), once=scope.every) for each in entries]


def _of_branch(repo: Repo, wanted: str | None, branch: Branch) -> list[Chosen]:
    """The decisions that a branch builds, touches or has a gap in, and then the closest others."""
    chosen = {}
    for each in survey(repo, branch):
        has_gap = any(s.state in GAPS and s.commitment in each.at_base for s in each.standings)
        if each.is_named or each.changes or has_gap:
            decision = lookup.decision(repo, each.entry.path)
            chosen[each.entry.path] = Chosen(decision, each.changes, once=not each.is_named)
    if wanted is not None:
        decision = lookup.decision(repo, wanted)
        return [chosen.get(decision.entry.path, Chosen(decision))._replace(once=False)]
    with GitSources(repo) as sources:
        visible = SeatFiles(sources, repo.last_code_commit(), load_config(repo).exclude, (), str)
        diffs = visible.diffs(branch.base)
        found = query(repo, lambda index: closest(index, Tree(sources), diffs))
    near = [each.path for each in found if each.path not in chosen][:_MOST_NEAR]
    others = (Chosen(lookup.decision(repo, path), once=True, is_near=True) for path in near)
    return [*chosen.values(), *others]


def verify(
    repo: Repo, chosen: Sequence[Chosen], scope: Scope, options: RunOptions
) -> tuple[list[VerificationStore], KonError | None]:
    """Have the Verifier answer for each decision in turn. They share one --max-cost.

    Of several, one that fails does not stop the others, and the error is returned beside them.
    """
    base = _merge_base(repo, scope)
    stores = [open_verification(repo, each.decision, scope.commit) for each in chosen]
    options = each_run = replace(options, meter=Meter(options.max_cost))
    if options.max_cost is not None and options.background and stores:
        each_run = replace(options, max_cost=options.max_cost / len(stores))  # they run at once
    failure = None
    for number, (each, store) in enumerate(zip(chosen, stores, strict=True), 1):
        name = each.decision.entry.id
        try:
            is_asked = _inquire(store, each, scope, base, options)
            if is_asked and not store.record.settings.seats[0].manual:
                options.listener.line(f"Verifying {name} ({number} of {len(chosen)})")
                turns.resume(store, each_run)
        except KonError as error:
            if len(chosen) == 1 or type(error) in (UsageError, MissingExtra):
                raise
            options.listener.line(f"{name} is not verified. {error}")
            failure = KonError("Not all were verified. Run the same command to ask for the rest.")
            if isinstance(error, OverBudget | GitError):
                break
    return [store for store in stores if not store.stored.damage], failure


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
    is_over = not (report["waiting_for"] or report.get("unaffected"))
    return is_over and any(state in GAPS for state in states)


def dry_run(repo: Repo, chosen: Sequence[Chosen], scope: Scope) -> DryRun:
    """Estimate the call for each decision that has something to ask."""
    base = _merge_base(repo, scope)
    whole = DryRun([], [])
    for each in chosen:
        store = open_verification(repo, each.decision, commits=False)
        if len(chosen) == 1:
            store.require_writable()
        if not store.stored.damage and (saved := _inquiry(store, each, scope, base)):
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
    chosen: Chosen,
    scope: Scope,
    base: str,
    options: RunOptions,
) -> bool:
    """Put an inquiry in the spool. Return False if there is nothing to ask."""
    store.require_writable()
    interrupted = store.saved
    with locked(store):
        if store.spool.replies():
            run(store, replace(options, calls=False))  # a reply that is paid for is not lost
        saved = _inquiry(store, chosen, scope, base)
        if saved and interrupted and not store.saved:  # the interrupted run has just been answered
            old, new = interrupted.inquiry, saved.inquiry
            ids = {each.id for each in old.commitments}
            if old.commit == new.commit and all(each.id in ids for each in new.commitments):
                saved = None
        if saved is None:
            if not chosen.once:
                options.listener.line(f"Nothing is left to ask about {chosen.decision.entry.id}.")
            store.spool.clear()
            store.reload()
            return False
        if store.repo.has_uncommitted_code():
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


def _goes_on(store: VerificationStore, new: Inquiry) -> bool:
    """Whether the spool holds the same inquiry, so that its refused replies still count."""
    return store.saved is not None and replace(store.saved.inquiry, id=new.id) == new


def _inquiry(
    store: VerificationStore,
    chosen: Chosen,
    scope: Scope,
    base: str,
) -> SavedInquiry | None:
    """What to ask about a decision now. None if nothing is left."""
    decision, touched, once, is_near = chosen
    entry, commit = decision.entry, store.repo.last_code_commit()
    keys = {each.id: each.key for each in decision.commitments}
    about = " ".join([base, commit, *keys.values()])
    states = [*_UNSETTLED]
    if scope.everything or is_near:
        states.append("built")
    if scope.everything and entry.kind == ADR:
        states.append("fact")
    asked = [
        each
        for each in store.standings(decision.commitments)
        if each.state in states or each.commitment in touched
    ]
    if not asked or (once and not scope.everything and store.has_answered(about)):
        return None
    hides = store.visible(GitSources(store.repo)).hides
    is_excluded = entry.kind == ADR and hides(entry.file)
    if is_excluded and once:
        notify(f"{entry.file} is excluded, so it is asked about only if you give its ID.")
        return None
    if base:
        asked = [_with_earlier(each, hides) for each in asked]
    task, handle = escape.literal(entry.title), entry.id
    if entry.kind == ADR:
        plan = "" if is_excluded else printable(adr_text(store.repo, entry.path))
    else:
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
        keys=keys,
        earlier=tuple(each.answer.evidence for each in asked),
        exports=tuple(
            path for path in decision.own_files if path != store.record.settings.verifies
        ),
        commit=commit,
        base=base,
        plan=store.scrub(plan),
        is_near=is_near,
        about=about * once,
    )
    return SavedInquiry(inquiry, store.opening, handle, store.commits)


def _with_earlier(standing: Standing, hides: Callable[[str], bool]) -> Standing:
    """Add to a commitment's detail what was quoted for it, unless a seat may not see that."""
    commitment, _, answer, results = standing
    paths = [each.path for each in find_citations(answer.evidence)]
    shown = [each.says for each in results if not hides(each.place.path)]
    if not shown or any(map(hides, paths)):
        return standing
    earlier = (
        f"It was built before, on this evidence: {answer.evidence}\n\nNow: {'; '.join(shown)}."
    )
    detail = f"{commitment.detail}\n\n{earlier}".strip()
    return standing._replace(commitment=commitment._replace(detail=detail))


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
