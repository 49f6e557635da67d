"""The table of all that `kon check` checks. To add a check, write its function and its row.

A row names its function, which is imported only when there is something to give it. So a branch
that changes no record loads no parser, and a check can live in whichever layer has what it needs.
"""

from collections.abc import Callable, Iterable, Iterator
from pkgutil import resolve_name
from typing import Literal, NamedTuple

from kon.record.finding import Finding

# What a check needs, and so what its function is given.
Needs = Literal[
    # A record and its `CheckContext`. These also run on each turn before it is written.
    "text",  # any record, even one that cannot be read
    "debate",
    "verification",
    "sound record",  # one in which the checks above found no error
    # The record's files and the `Scope`, with its repository and its branch.
    "history",
    # The `Scope` alone, once every record in it has been read.
    "all records",
    # One decision's `DecisionBuild`, the `Branch` or None, and whether `--require-built` is set.
    "code",
    # The `Branch` alone.
    "branch",
]


class Check(NamedTuple):
    """A function that yields findings."""

    names: str  # those that its findings can have as `rule`, with spaces between
    needs: Needs
    function: str


CHECKS = (
    Check(
        "unreadable-record conflict-marker unclosed-block malformed-table",
        "text",
        "kon.checks.context:damage",
    ),
    Check(
        "unanswered-challenge unknown-challenge duplicate-response",
        "debate",
        "kon.checks.answers:every_challenge_answered",
    ),
    Check("duplicate-challenge", "debate", "kon.checks.answers:ids_are_unique"),
    Check(
        "invalid-verdict empty-response accepted-without-change",
        "debate",
        "kon.checks.answers:responses_say_something",
    ),
    Check("round-cap", "debate", "kon.checks.answers:rounds_are_capped"),
    Check("missing-evidence", "debate", "kon.checks.answers:challenges_have_evidence"),
    Check("count-mismatch challenge-count", "debate", "kon.checks.answers:challenges_are_counted"),
    Check(
        "missing-plan plan-edited deferred-without-decision conflict-marker unclosed-block",
        "debate",
        "kon.checks.plans:plan_is_sound",
    ),
    Check("accepted-without-change", "debate", "kon.checks.plans:accepted_changes_the_plan"),
    Check(
        "empty-response accepted-without-change",
        "debate",
        "kon.checks.answers:answers_are_not_put_off",
    ),
    Check("accepted-without-change", "debate", "kon.checks.answers:claimed_changes_exist"),
    Check("false-citation", "debate", "kon.checks.citations:false_citations"),
    Check("ghost-debate", "debate", "kon.checks.speakers:advocates_differ"),
    Check("wrong-byline", "debate", "kon.checks.speakers:bylines_are_true"),
    Check("invalid-decision", "debate", "kon.protocols.standing:invalid_decisions"),
    Check("unanswered-commitment", "verification", "kon.checks.built:commitments_are_answered"),
    Check("built-without-evidence", "verification", "kon.checks.built:built_has_evidence"),
    Check("plan-status", "sound record", "kon.protocols.standing:untrue_status"),
    Check("history-rewritten", "history", "kon.history.checks:rewritten"),
    Check("stale-approval", "history", "kon.history.checks:stale_approval"),
    Check("plan-status", "history", "kon.api.check:successor_is_true"),
    Check("undecided", "history", "kon.history.checks:undecided"),
    Check("history-rewritten", "all records", "kon.history.checks:deleted"),
    Check("duplicate-id", "all records", "kon.history.checks:duplicate_ids"),
    Check("outdated-export", "all records", "kon.api.check:exports_are_current"),
    Check(
        "rule-broken commitment-undone commitment-touched", "code", "kon.verifying.findings:changes"
    ),
    Check("unbuilt", "code", "kon.verifying.findings:gaps"),
    Check("commitment-lapsed", "branch", "kon.verifying.findings:lapses"),
)


def needing(needs: Needs) -> Iterator[Callable[..., Iterable[Finding]]]:
    """Yield the function of each check that needs this, in the table's order."""
    return (resolve_name(check.function) for check in CHECKS if check.needs == needs)
