"""The checks that `kon check` applies to a record."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import islice

from kon.checks import answers, built, citations, plans, speakers
from kon.checks.context import RuleContext, plan_page
from kon.record.finding import Finding
from kon.record.model import Record
from kon.text.markdown import OverLimit

MAX_FINDINGS = 1000  # of one rule, in one record
Rule = Callable[[Record, RuleContext], Iterable[Finding]]

RULES: tuple[Rule, ...] = (
    answers.every_challenge_answered,
    answers.ids_are_unique,
    answers.responses_say_something,
    answers.rounds_are_capped,
    answers.challenges_have_evidence,
    answers.challenges_are_counted,
    plans.plan_is_sound,
    plans.accepted_changes_the_plan,
    answers.answers_are_not_put_off,
    answers.claimed_changes_exist,
    citations.false_citations,
    speakers.advocates_differ,
    speakers.bylines_are_true,
)
VERIFICATION_RULES: tuple[Rule, ...] = (built.commitments_are_answered, built.built_has_evidence)


def check(record: Record, context: RuleContext) -> list[Finding]:
    """Apply every rule. A record that could not be read has no further findings."""
    if not record.readable:
        return []
    try:
        plan_page(record, context)
    except OverLimit as limit:
        context = replace(context, plan=None, plan_problem=limit.cause)
    found: list[Finding] = []
    for rule in VERIFICATION_RULES if record.settings.verifies else RULES:
        try:
            found += islice(rule(record, context), MAX_FINDINGS)
        except OverLimit as limit:
            message = f"This record cannot be checked in full: {limit.cause}."
            found.append(Finding("unreadable-record", message))
    return [replace(finding, path=finding.path or record.path) for finding in found]
