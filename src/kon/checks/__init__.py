"""The table of all that `kon check` checks. To add a check, write its function and its row.

A row names its function, which is imported only when there is something to give it. So a branch
that changes no record loads no parser, and a check can live in whichever layer has what it needs.
"""

from collections.abc import Callable, Iterable, Iterator
from pkgutil import resolve_name

from kon.record.finding import Finding

# The checks, by what they need and so are given. A row has a function that yields findings, and
# the names that they can have as `rule`, with spaces between.
CHECKS = {
    # A record and its `CheckContext`, down to `sound record`. These also run on each turn before
    # it is written. The first is for any record, even one that cannot be read.
    "text": {
        "kon.checks.context:damage": (
            "unreadable-record conflict-marker unclosed-block malformed-table"
        ),
    },
    "debate": {
        "kon.checks.answers:every_challenge_answered": (
            "unanswered-challenge unknown-challenge duplicate-response"
        ),
        "kon.checks.answers:ids_are_unique": "duplicate-challenge",
        "kon.checks.answers:responses_say_something": (
            "invalid-verdict empty-response accepted-without-change"
        ),
        "kon.checks.answers:rounds_are_capped": "round-cap",
        "kon.checks.answers:challenges_have_evidence": "missing-evidence",
        "kon.checks.answers:challenges_are_counted": "count-mismatch challenge-count",
        "kon.checks.plans:plan_is_sound": (
            "missing-plan plan-edited deferred-without-decision conflict-marker unclosed-block"
        ),
        "kon.checks.plans:accepted_changes_the_plan": "accepted-without-change",
        "kon.checks.answers:answers_are_not_put_off": "empty-response accepted-without-change",
        "kon.checks.answers:claimed_changes_exist": "accepted-without-change",
        "kon.checks.citations:false_citations": "false-citation",
        "kon.checks.speakers:advocates_differ": "ghost-debate",
        "kon.checks.speakers:bylines_are_true": "wrong-byline",
        "kon.protocols.standing:invalid_decisions": "invalid-decision",
    },
    "verification": {
        "kon.checks.built:commitments_are_answered": "unanswered-commitment",
        "kon.checks.built:built_has_evidence": "built-without-evidence",
    },
    # A record in which the checks above found no error.
    "sound record": {
        "kon.protocols.standing:untrue_status": "plan-status",
    },
    # The record's files and the `Scope`, with its repository and its branch.
    "history": {
        "kon.history.checks:rewritten": "history-rewritten",
        "kon.history.checks:stale_approval": "stale-approval",
        "kon.api.check:successor_is_true": "plan-status",
        "kon.history.checks:undecided": "undecided",
    },
    # The `Scope` alone, once every record in it has been read.
    "all records": {
        "kon.history.checks:deleted": "history-rewritten",
        "kon.history.checks:duplicate_ids": "duplicate-id",
        "kon.api.check:exports_are_current": "outdated-export",
    },
    # One decision's `DecisionBuild`, the `Branch` or None, and whether `--require-built` is set.
    "code": {
        "kon.verifying.findings:changes": "rule-broken commitment-undone commitment-touched",
        "kon.verifying.findings:gaps": "unbuilt",
    },
    # The `Branch` alone.
    "branch": {
        "kon.verifying.findings:lapses": "commitment-lapsed",
    },
}


def needing(needs: str) -> Iterator[Callable[..., Iterable[Finding]]]:
    """The function of each check that needs this, in the table's order."""
    return map(resolve_name, CHECKS[needs])
