"""The operations on a verification: ask, pin, add rules and waive."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from kon import protocols
from kon.adr.paths import file_of
from kon.api import audit, drafting, lookup, turns
from kon.checks import built
from kon.checks.context import CheckContext
from kon.errors import GitError, KonError, MissingExtra, Refused, UsageError, notify
from kon.history.branch import Branch, branch_from
from kon.index.entry import ADR, DecisionInForce
from kon.index.store import query
from kon.index.summary import adr_text
from kon.proof import GAPS, Commitment, Standing, dropped, quotes
from kon.proof.pins import Tree
from kon.proof.rules import rules_in
from kon.protocols.base import Motion
from kon.protocols.verify import PROTOCOL, as_approved
from kon.record import citations, format, verification, writer
from kon.record.model import Inquiry, Row, Settings, Turn
from kon.record.plan import current_plan
from kon.record.steps import steps_named
from kon.runner import cost, loop, pool
from kon.runner.options import RunOptions
from kon.runner.prompts import Prompts
from kon.storage import debate, records
from kon.storage.config import load_config
from kon.storage.repo import Repo
from kon.storage.seat_files import SeatFiles, holds_secrets
from kon.storage.sources import GitSources
from kon.storage.spool import SavedInquiry
from kon.text import escape, strings
from kon.text.quotes import WORK_TREE, Place
from kon.verifying import survey
from kon.verifying.closest import closest
from kon.verifying.store import VerificationStore, asking


def open_verification(
    repo: Repo, decision: DecisionInForce, commits: bool | None
) -> VerificationStore:
    """Open a decision's verification. `commits` overrides the setting of its record."""
    entry = decision.entry
    # Nothing here depends on the time or the seat, so two branches write the same opening.
    settings = Settings(entry.id, format.VERIFY, verifies=entry.path)
    own = settings if entry.kind == ADR else records.load(repo, entry.path).record.settings
    task = f"Does the code keep each commitment of {escape.code(entry.path)}?"
    opening = writer.begin(replace(settings, ref=own.ref, paths=own.paths), entry.id, task)
    rest = own.commit if commits is None else commits, opening
    store = VerificationStore(repo, decision.verification_path, *rest)
    other = store.record.settings.verifies
    if file_of(other) not in ("", entry.file) and is_there(repo, other):
        # The ID once meant another ADR, whose verification keeps the name.
        return VerificationStore(repo, format.verification_path(entry.path[:-3]), *rest)
    return store


def is_there(repo: Repo, decision_path: str) -> bool:
    """Whether the work tree has the record or ADR at this path."""
    return Path(repo.root, file_of(decision_path)).exists()


# `kon verify`: working out what to ask of the Verifier, and leaving that to the runner.

_MOST_NEAR = 8


class Scope(NamedTuple):
    """The flags of `kon verify` that say what is asked, and of whom."""

    base: str | None = None
    everything: bool = False  # --all
    model: str | None = None
    commit: bool | None = None  # None: as the record was begun
    every: bool = False


class Chosen(NamedTuple):
    """A decision to ask about. Its commitments that are not known to be built are always asked."""

    decision: DecisionInForce
    once: bool = False  # a command that is run again does not repeat the same question
    base: str = ""  # the merge base, if a branch is reviewed
    touched: Collection[Commitment] = ()  # by the branch; these are asked too
    is_near: bool = False  # only closeness to the diff chose it, and all of it is asked


def choose(repo: Repo, wanted: str | None, scope: Scope) -> list[Chosen]:
    """The decision that an ID means. With none, all, those of the branch, or else the only one."""
    if scope.every and (wanted or scope.base) is not None:
        raise UsageError("--every goes through all decisions, so it takes no ID and no --base.")
    if scope.base is not None:
        return _of_branch(repo, wanted, branch_from(repo, scope.base))
    if wanted is not None:
        return [Chosen(lookup.decision(repo, wanted))]
    listed = reversed(audit.listing(repo))
    entries = [entry for entry in listed if entry.build and not entry.is_export]
    if not entries:
        raise UsageError("No record or ADR is accepted here, so there is nothing to verify.")
    if len(entries) > 1 and not scope.every:
        request = "Say which decision, or give --base REF for a branch's, or --every"
        raise lookup.say_which(request, [entry.id for entry in entries])
    return [Chosen(lookup.decision(repo, each.path), scope.every) for each in entries]


def _of_branch(repo: Repo, wanted: str | None, branch: Branch) -> list[Chosen]:
    """The decisions that a branch builds, touches or has a gap in, and then the closest others."""
    base, chosen = branch.base, {}
    for entry, _, standings, is_named, changes, answered in survey(repo, branch):
        has_gap = any(each.state in GAPS and each.commitment in answered for each in standings)
        if is_named or changes or has_gap:
            decision = lookup.decision(repo, entry.path)
            chosen[entry.path] = Chosen(decision, not (is_named or wanted), base, changes)
    if wanted is not None:
        decision = lookup.decision(repo, wanted)
        return [chosen.get(decision.entry.path, Chosen(decision, base=base))]
    with GitSources(repo) as sources:
        visible = SeatFiles(sources, repo.last_code_commit(), load_config(repo).exclude, (), str)
        found = query(repo, lambda index: closest(index, Tree(sources), visible.diffs(base)))
    for path in [path for path in found if path not in chosen][:_MOST_NEAR]:
        chosen[path] = Chosen(lookup.decision(repo, path), once=True, base=base, is_near=True)
    return list(chosen.values())


def verify(
    repo: Repo, chosen: Sequence[Chosen], scope: Scope, options: RunOptions
) -> tuple[list[VerificationStore], KonError | None]:
    """Have the Verifier answer for each decision in turn. They share one --max-cost.

    Of several, one that fails does not stop the others, and the error is returned beside them.
    """
    stores = [open_verification(repo, each.decision, scope.commit) for each in chosen]
    options = each_run = replace(options, meter=cost.Meter(options.max_cost))
    if options.max_cost is not None and options.background and stores:
        each_run = replace(options, max_cost=options.max_cost / len(stores))  # they run at once
    failure = None
    for number, (each, store) in enumerate(zip(chosen, stores, strict=True), 1):
        name = each.decision.entry.id
        try:
            if _inquire(store, each, scope, options):
                options.listener.line(f"Verifying {name} ({number} of {len(chosen)})")
                turns.resume(store, each_run)
        except KonError as error:
            if len(chosen) == 1 or type(error) in (UsageError, MissingExtra):
                raise
            options.listener.line(f"{name} is not verified. {error}")
            failure = KonError("Not all were verified. Run the same command to ask for the rest.")
            if isinstance(error, cost.OverBudget | GitError):
                break
    return [store for store in stores if not store.stored.damage], failure


def dry_run(repo: Repo, chosen: Sequence[Chosen], scope: Scope) -> drafting.DryRun:
    """Estimate the call for each decision that has something to ask."""
    calls, sent = [], []
    for each in chosen:
        store = open_verification(repo, each.decision, commits=False)
        if len(chosen) == 1:
            store.require_writable()
        if not store.stored.damage and (saved := _inquiry(store, each, scope)):
            record = asking(store.record, saved)
            with GitSources(repo) as sources:
                prompts = Prompts(repo, store.visible(sources, saved.inquiry.commit), record)
                more, files = cost.estimate(record, prompts, store.config)
            calls += more
            sent += [*files, *prompts.diffs]
    return drafting.DryRun(calls, list(dict.fromkeys(sent)))


def _inquire(store: VerificationStore, chosen: Chosen, scope: Scope, options: RunOptions) -> bool:
    """Put an inquiry in the spool, if there is something to ask. Return whether a model is due."""
    spool, interrupted = store.spool, store.record.inquiry
    with turns.locked(store) as sources:
        if spool.replies():  # a reply that is paid for is not lost
            loop.run(store, replace(options, calls=False), sources)
        saved, waiting = _inquiry(store, chosen, scope), store.record.inquiry
        if saved and interrupted and not waiting:  # the interrupted run has just been answered
            ids = {each.id for each in interrupted.commitments}
            is_covered = all(each.id in ids for each in saved.inquiry.commitments)
            if is_covered and interrupted.commit == saved.inquiry.commit:
                saved = None
        if saved is None:
            if not chosen.once:
                options.listener.line(f"Nothing is left to ask about {chosen.decision.entry.id}.")
            spool.clear()
            store.reload()
            return False
        if store.repo.has_uncommitted_code():
            notify("Some changes are not committed, and the Verifier does not see them.")
        new = saved.inquiry
        pool.require_ready(new.seat, store.config)
        if options.max_cost is not None and not new.seat.manual:
            cost.require_price(new.seat.model, store.config)
        # If the spool holds the same inquiry, its refused replies still count.
        if not waiting or replace(waiting, id=new.id) != new:
            spool.clear()
        spool.save_inquiry(saved)
        spool.save_takeovers({})
        store.reload()
        pool.trust(store, [new.seat])
    return not new.seat.manual


def _inquiry(store: VerificationStore, chosen: Chosen, scope: Scope) -> SavedInquiry | None:
    """What to ask about a decision now. None if nothing is left."""
    (entry, commitments, _, own_files), once, base, touched, is_near = chosen
    repo, is_adr = store.repo, entry.kind == ADR
    commit = repo.last_code_commit()
    keys = {each.id: each.key for each in commitments}
    about = " ".join([base, commit, *keys.values()])
    states = ["unverified", "undone", *GAPS]
    if scope.everything or is_near:
        states.append("built")
    if scope.everything and is_adr:
        states.append("fact")
    standings = store.standings(commitments)
    asked = [each for each in standings if each.state in states or each.commitment in touched]
    if not asked or (once and not scope.everything and store.has_answered(about)):
        return None
    hides = store.visible(GitSources(repo)).hides
    task, handle, plan = escape.literal(entry.title), entry.id, ""
    if not is_adr:
        record = records.load(repo, entry.path).record
        task = writer.question(record.task) or task
        plan = current_plan(as_approved(record) or record)
        if protocols.waiting(record):  # its ID means the debate, until that is over again
            handle = store.path
    elif not hides(entry.file):
        plan = strings.printable(adr_text(repo, entry.path))
    elif once:
        notify(f"{entry.file} is excluded, so it is asked about only if you give its ID.")
        return None
    motion = Motion(task, model=scope.model)
    [seat] = PROTOCOL.settings(motion, drafting.seating_for(motion, store.config)).seats
    pool.require_verifier(seat, store.config)
    told = (_explained(each, standings, base, hides) for each in asked)
    inquiry = Inquiry(
        id=os.urandom(4).hex(),
        seat=seat,
        task=store.scrub(task),
        commitments=tuple(map(store.scrubbed, told)),
        keys=keys,
        earlier=tuple(each.answer.evidence for each in asked),
        exports=tuple(path for path in own_files if path != store.record.settings.verifies),
        commit=commit,
        base=base,
        plan=store.scrub(plan),
        is_near=is_near,
        about=about * once,
    )
    return SavedInquiry(inquiry, store.opening, handle, store.commits)


def _explained(
    standing: Standing, others: Sequence[Standing], base: str, hides: Callable[[str], bool]
) -> Commitment:
    """Add any step that an answer names, and on a branch the evidence that a seat may see."""
    commitment, _, answer, results = standing
    parts = [commitment.detail]
    named = {f"S{number}" for number in steps_named(commitment.text) if commitment.objection}
    for (name, text, *_), state, row, _ in others:
        if name in named:
            parts.append(f"The approved plan's step {name[1:]}: {text}")
            if state == "waived":
                parts.append(
                    "That step is waived, so a departure from it is no gap here. Judge only "
                    f"whether the objection is still met. The waiver's reason: {row.note}"
                )
    now = "; ".join(each.says for each in results if not hides(each.place.path))
    is_hidden = any(hides(each.path) for each in citations.find_citations(answer.evidence))
    if base and now and not is_hidden:
        parts.append(f"It was built before, on this evidence: {answer.evidence}\n\nNow: {now}.")
    return commitment._replace(detail="\n\n".join(parts).strip())


# A person's answers, which need no model: pins, rules and waivers.

_PIN = re.compile(r"([^=]+)=(.+?)(?:::([^`]+)|:L?(\d{1,9})(?:-L?(\d{1,9}))?)")
_MOST_LINES = 200
_MOST_NAMED = 5  # places, in a warning


def pin(
    repo: Repo, decision: DecisionInForce, specs: Sequence[str], by: str | None, commit: bool | None
) -> VerificationStore:
    """Record where commitments hold. A spec is `C1=PATH:LINE[-LAST]` or `C1=PATH::TEST`."""
    store = open_verification(repo, decision, commit)
    evidence: dict[Commitment, list[str]] = defaultdict(list)
    pins: dict[Commitment, list[quotes.Quote]] = defaultdict(list)
    with GitSources(repo) as sources:
        tree = Tree(sources, repo.last_code_commit())
        for spec in dict.fromkeys(specs):
            match = _PIN.fullmatch(spec.strip())
            if not match:
                raise UsageError(f"--pin takes C1=PATH:LINE[-LAST] or C1=PATH::TEST, not '{spec}'.")
            name, typed, test, first, last = match.groups()
            commitment = _commitment(decision, name)
            path = repo.relative(typed) or typed
            if sources.lines(WORK_TREE, path) is None and sources.lines(WORK_TREE, typed):
                path = typed  # from the root, as kon prints it
            if test:
                evidence[commitment].append(f"Test: {escape.code(f'{path}::{test}')}")
                continue
            if not verification.may_be_evidence(path, decision.own_files):
                raise UsageError(f"{path} holds the decision, so it is no evidence of the build.")
            place = Place(path, int(first), int(last or first))
            evidence[commitment].append(_evidence(store, tree, place))
            pins[commitment] += quotes.Quote.of_lines(place, tree, store.may_copy)
    rows = [
        verification.with_proofs(_row(store, each, "built", "; ".join(cited)), pins[each])
        for each, cited in evidence.items()
    ]
    before = store.standings(decision.commitments)
    _answer(store, "pin", rows, by)
    # A new row replaces the old one, so say which lines still held and are no longer watched.
    for old, new in zip(before, store.standings(decision.commitments), strict=True):
        places = list(dict.fromkeys(e.place.start for e in dropped(old, new) if e.level == "holds"))
        if more := places[_MOST_NAMED:]:
            places[_MOST_NAMED:] = [f"and {len(more)} more"]
        if places:
            notify(
                f"Warning: {new.commitment.id} is no longer pinned at {', '.join(places)}. To "
                "keep those lines watched, pin them together with the new ones."
            )
    return store


def add_rules(
    repo: Repo, decision: DecisionInForce, text: str, by: str | None, commit: bool | None
) -> VerificationStore:
    """Record rules, given as YAML, in place of their commitments' earlier ones."""
    store = open_verification(repo, decision, commit)
    block = escape.fence(strings.tidy(strings.plain_spaces(re.sub("(?m)^```.*", "", text))), "yaml")
    try:
        rules = rules_in(block)
        ruled = dict.fromkeys(_commitment(decision, name) for rule in rules for name in rule.ids)
        if not store.may_copy("", " ".join(str(rule.pattern) for rule in rules)):
            raise ValueError("a pattern holds what looks like a credential")
        if not ruled:
            raise ValueError("there are none under `rules:`")
    except (ValueError, UsageError) as error:
        raise Refused(f"The rules are refused: {str(error).rstrip('.')}.") from None
    rows = [_row(store, each, "built", "A rule holds it.") for each in ruled]
    return _answer(store, "pin", rows, by, block)


def waive(
    repo: Repo, wanted: str, ids: Sequence[str], why: str, by: str | None, commit: bool | None
) -> VerificationStore:
    """Record that the code departs from these commitments on purpose."""
    decision, why = lookup.decision(repo, wanted), escape.as_typed(why)
    store = open_verification(repo, decision, commit)
    if not ids:
        raise UsageError("Say which commitment is waived, such as S2.")
    if len(why.encode(errors="replace")) > strings.MAX_TASK:
        limit = strings.size_in_words(strings.MAX_TASK)
        raise UsageError(f"The reason is over the limit of {limit}.")
    waived = dict.fromkeys(_commitment(decision, name) for name in ids)
    rows = [_row(store, each, "waived", "", store.scrub(why)) for each in waived]
    before = store.standings(decision.commitments)
    _answer(store, "waiver", rows, by)
    for commitment, _, _, results in before:
        for each in results:
            if commitment in waived and each.proof.guards:
                guard = f"{commitment.id}'s {each.proof.kind} `{each.code}`"
                notify(f"Warning: this drops {guard} for the whole repository.")
    return store


def _answer(
    store: VerificationStore, kind: format.Kind, rows: list[Row], by: str | None, closing: str = ""
) -> VerificationStore:
    """Check a person's turn as `kon check` would, and commit it."""
    with turns.locked(store) as sources:
        name, record = store.author(by), store.record
        for last in record.turns[-1:]:
            if (last.kind, last.name, [*last.rows], last.closing) == (kind, name, rows, closing):
                return store  # the command is run again, after its commit failed
        keys = {row.id: row.key for row in rows}
        marker = verification.marker(record, keys)
        turn = Turn(kind, name, meta=marker, rows=tuple(rows), closing=closing)
        turn = debate.marked(turn, name, store.repo.last_code_commit())
        alone, context = replace(record, turns=(turn,)), CheckContext(sources)
        if any(built.commitments_are_answered(alone, context)):
            raise UsageError("A waiver needs a reason. Give it with -m WHY.")
        if problems := [each.message for each in built.built_has_evidence(alone, context)]:
            raise Refused("\n".join(problems))
        store.write([turn])
        store.withdraw(keys)
    return store


def _commitment(decision: DecisionInForce, name: str) -> Commitment:
    known = {each.id: each for each in decision.commitments}
    if commitment := known.get(name.strip().upper()):
        return commitment
    raise UsageError(f"{decision.entry.id} has no commitment '{name}', only {', '.join(known)}.")


def _row(
    store: VerificationStore, each: Commitment, state: str, evidence: str, note: str = ""
) -> Row:
    return verification.new_row(store.scrubbed(each), each.key, state, evidence, note)


def _evidence(store: VerificationStore, tree: Tree, at: Place) -> str:
    """Cite some lines. Raises UsageError unless they are committed code."""
    path, first, last = at
    place = at.start if first == last else f"{at.start}-{last}"
    if holds_secrets(path):
        raise UsageError(f"{path} is named like a file of secrets, so no record may quote it.")
    lines = tree.sources.lines(WORK_TREE, path)
    if lines is None:
        raise UsageError(f"There is no file {path}.")
    if not 1 <= first <= last <= len(lines):
        raise UsageError(f"There is no {place}: the file has {strings.plural(len(lines), 'line')}.")
    if last - first >= _MOST_LINES:
        raise UsageError(f"{place} is over the limit of {_MOST_LINES} lines.")
    committed, span = tree.lines(path) if tree.commit else (), slice(first - 1, last)
    if committed[span] != lines[span]:
        raise UsageError(f"{place} is not committed as it stands. Commit it, and then pin it.")
    for line, code in zip(lines[span], quotes.code_lines(path, committed)[span], strict=True):
        if re.search(r"\w", code):
            quote = strings.shorten(store.scrub(line), quotes.LONGEST_QUOTE)
            return f"{escape.code(place)} {escape.code(quote)}"
    raise UsageError(f"{place} holds no code, and a comment or a blank line is no evidence.")
