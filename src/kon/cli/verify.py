"""The commands that hold the code to a decision: verify and waive."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import click

from kon.api import open_repo, verify as verifying
from kon.api.subject import Verification, VerificationReport
from kon.cli.debate import print_dry_run
from kon.cli.output import (
    answer,
    by_option,
    command,
    commit_option,
    id_argument,
    interactive,
    note,
    option,
    optional_id,
    repeated,
    switch,
    why_option,
    wrapped,
)
from kon.cli.session import (
    background_flag,
    dry_run_flag,
    limit_flags,
    money,
    print_status,
    run_options,
    status_text,
    text_from,
)
from kon.errors import UsageError
from kon.reports.model import GAPS, OWED, verdict, worst_first
from kon.text.strings import MAX_FRONT_MATTER, plural


@command()
@optional_id
@option("--base", "REF", "Review the branch. With no ID, for all that it concerns.")
@switch("--every", "Go through every accepted decision.")
@switch("--all", "Ask about the built commitments too.", "everything")
@option("--model", "SEAT", "The Verifier (or KON_MODEL).")
@repeated("--pin", "C1=PATH:LINE[-LAST]", "Say where one holds.", "pins")
@option("--rules", "FILE", "Hold new code to the rules in this YAML; - reads stdin.")
@by_option
@commit_option
@dry_run_flag
@background_flag
@limit_flags
def verify(
    name: str | None,
    base: str | None,
    every: bool,
    everything: bool,
    model: str | None,
    pins: Sequence[str],
    rules: str | None,
    by: str | None,
    commit: bool | None,
    dry_run: bool,
    **run: Any,
) -> None:
    """Check that the code keeps each commitment of a decision.

    A fresh seat answers for each one that is not known to be built, and quotes the committed lines
    that keep it. From then on, `kon check` notices if one of them changes. --pin and --rules are
    your own word, and call no model. --pin C1=PATH::TEST names a test. The exit code is 1 if a
    commitment is missing or differs, or a rule is refused.
    """
    own = "--pin" if pins else "" if rules is None else "--rules"
    if own and (base is not None or every or everything or dry_run or run["background"]):
        raise UsageError(f"{own} cannot go with --base, --every, --all, --dry-run or --background.")
    if pins and rules is not None:
        raise UsageError("Give --pin and --rules in two commands.")
    if by is not None and not own:
        raise UsageError("--by names who pins. To name who answers, give it to `kon submit`.")
    if every and run["background"]:
        raise UsageError("--every cannot go with --background. It can be stopped, and run again.")
    repo, failure = open_repo(), None
    scope = verifying.Scope(base, everything, model, commit, every)
    chosen = verifying.choose(repo, name, scope)
    is_list = name is None and (every or base is not None)
    if dry_run:
        print_dry_run(verifying.dry_run(repo, chosen, scope))
        return
    if is_list and (plan := verifying.dry_run(repo, chosen, scope)).calls:
        tokens = sum(call.tokens_in for call in plan.calls)
        note(
            f"Estimate: {plural(len(plan.calls), 'decision')} to ask, about {tokens:,} tokens in, "
            f"{money(plan.cost)}, before re-asks and tool calls."
        )
        if every and plan.cost != 0 and interactive() and not click.confirm("Go on?", err=True):
            return
    if pins:
        stores = [verifying.pin(repo, chosen[0].decision, pins, by, commit)]
    elif rules is not None:
        text = text_from(rules, MAX_FRONT_MATTER)
        stores = [verifying.add_rules(repo, chosen[0].decision, text, by, commit)]
    else:
        stores, failure = verifying.verify(repo, chosen, scope, run_options(**run))
    subjects = list(map(Verification, stores))
    reports = [each.status() for each in subjects]
    if run["background"]:
        text = "\n".join(report["id"] for report in reports)
    elif every:
        text = "\n".join(_table(reports))
    else:
        text = "\n\n".join(map(status_text, subjects, reports))
    nothing = "Nothing to verify: this branch comes close to no accepted decision."
    answer(reports if is_list else reports[0], text or nothing)
    if failure:
        raise failure
    over = (each for each in reports if not (each["waiting_for"] or each["unaffected"]))
    states = {it["state"] for each in over for it in each["commitments"]}
    if states.intersection(GAPS) and not run["background"]:
        sys.exit(1)


# What the table calls a decision, by the worst state of the commitments that are not waived.
_VERDICTS = {"built": "holds", "fact": "not about code"} | dict.fromkeys(OWED, "left")


def _table(reports: Sequence[VerificationReport]) -> Iterator[str]:
    """A line for each decision with one for each of its gaps, the totals, and what to do next."""
    counts: Counter[str] = Counter()
    for report in reports:
        commitments = worst_first(report["commitments"])
        state = next((it["state"] for it in commitments if it["state"] != "waived"), "waived")
        word = _VERDICTS.get(state, state)
        if report["waiting_for"]:
            word = "failed" if report["error"] else "waiting"
        counts[word] += 1
        yield f"{word:<16}{report['id']}  {report['title']}"
        for each in commitments:
            if each["state"] in OWED:
                yield " " * 18 + wrapped(f"{each['id']} {verdict(each)}", 18)
    yield "\n" + ", ".join(f"{word}: {count}" for word, count in counts.most_common())
    if counts["left"]:
        yield "Mend what the code has left, or waive or replace it: `kon status ID` says how."
    if counts["waiting"]:
        yield "For each that is waiting: kon next ID, then kon submit ID FILE"


@command()
@id_argument
@click.argument("ids", metavar="COMMITMENT...", nargs=-1, required=True)
@why_option
@by_option
@commit_option
def waive(name: str, ids: Sequence[str], why: str, by: str | None, commit: bool | None) -> None:
    """Record that the code departs from a commitment on purpose.

    The waiver drops its pins, rules and tests for the whole repository. It stands until a person
    pins that commitment.
    """
    print_status(Verification(verifying.waive(open_repo(), name, ids, why, by, commit)))
