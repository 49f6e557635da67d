"""The commands that hold the code to a decision: verify and waive."""

import shlex
import sys
from collections.abc import Sequence
from typing import Any

import click
from click import option

from kon.api import open_repo
from kon.api import verify as verifying
from kon.api.subject import Verification
from kon.cli.debate import print_dry_run
from kon.cli.output import (
    answer,
    by_option,
    commit_option,
    id_argument,
    json_option,
    optional_id,
    say,
    why_option,
)
from kon.cli.session import background_flag, dry_run_flag, limit_flags, run_options, text_from
from kon.cli.status import next_steps, print_status, summary
from kon.errors import UsageError
from kon.text.strings import MAX_FRONT_MATTER


@click.command()
@optional_id
@option("--base", metavar="REF", help="Show the branch's diff. With no ID, take its records.")
@option("--all", "everything", is_flag=True, help="Ask about the built commitments too.")
@option("--model", metavar="SEAT", help="The Verifier (or KON_MODEL).")
@option("--pin", "pins", metavar="C1=PATH:LINE[-LAST]", multiple=True, help="Say where one holds.")
@option("--rules", metavar="FILE", help="Hold new code to the rules in this YAML; - reads stdin.")
@by_option
@commit_option
@dry_run_flag
@background_flag
@limit_flags
def verify(
    name: str | None,
    base: str | None,
    everything: bool,
    model: str | None,
    pins: Sequence[str],
    rules: str | None,
    by: str | None,
    commit: bool | None,
    dry_run: bool,
    as_json: bool,
    **run: Any,
) -> None:
    """Check that the code keeps each commitment of a decision.

    A fresh seat answers for each one that is not known to be built, and quotes the committed lines
    that keep it. From then on, `kon check` notices if one of them changes. --pin and --rules are
    your own word, and call no model. --pin C1=PATH::TEST names a test. The exit code is 1 if a
    commitment is missing or differs, or a rule is refused.
    """
    own = "--pin" if pins else "" if rules is None else "--rules"
    if own and (base is not None or everything or dry_run or run["background"]):
        raise UsageError(f"{own} cannot go with --base, --all, --dry-run or --background.")
    if pins and rules is not None:
        raise UsageError("Give --pin and --rules in two commands.")
    if by is not None and not own:
        raise UsageError("--by names who pins. To name who answers, give it to `kon submit`.")
    repo = open_repo()
    decisions = verifying.choose(repo, name, base)
    scope = verifying.Scope(base, everything, model, commit)
    if dry_run:
        print_dry_run(verifying.dry_run(repo, decisions, scope), as_json)
        return
    if pins:
        stores = [verifying.pin(repo, decisions[0], pins, by, commit)]
    elif rules is not None:
        text = text_from(rules, MAX_FRONT_MATTER)
        stores = [verifying.add_rules(repo, decisions[0], text, by, commit)]
    else:
        with run_options(as_json, **run) as options:
            stores = verifying.verify(repo, decisions, scope, options)
    if run["background"] and stores and not as_json:
        say("\n".join(decision.entry.id for decision in decisions))
        return
    has_gap = _print_reports(
        list(map(Verification, stores)), as_json, base if name is None else None
    )
    if has_gap and not run["background"]:
        sys.exit(1)


def _print_reports(subjects: Sequence[Verification], as_json: bool, base: str | None) -> bool:
    """Print each decision's state, as a list if `base` chose them. Return whether one has a gap."""
    reports = [each.status() for each in subjects]
    texts = [
        "\n".join(summary(report) + next_steps(subject, report))
        for subject, report in zip(subjects, reports, strict=True)
    ]
    nothing = (
        f"Nothing to verify: since {shlex.quote(base or '')}, no code commit names an accepted "
        "decision in `Kon-Debate:`, and no pin is undone."
    )
    answer(as_json, reports[0] if base is None else reports, "\n\n".join(texts) or nothing)
    return any(map(verifying.ends_in_gap, reports))


@click.command()
@id_argument
@click.argument("ids", metavar="COMMITMENT...", nargs=-1, required=True)
@why_option
@by_option
@commit_option
@json_option
def waive(
    name: str, ids: Sequence[str], why: str, by: str | None, commit: bool | None, as_json: bool
) -> None:
    """Record that the code departs from a commitment on purpose.

    The waiver stands until a person pins that commitment.
    """
    print_status(Verification(verifying.waive(open_repo(), name, ids, why, by, commit)), as_json)
