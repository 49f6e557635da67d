"""The two rules that hold the code to a decision: `unbuilt` and `commitment-undone`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from kon.api.built import DecisionBuild, Undone
from kon.history.undone import ChangeSite
from kon.record.build import GAPS, WAYS, Standing, ways_to_answer
from kon.record.finding import Finding, Severity
from kon.reports.model import commitment_report, verdict
from kon.text.strings import one_line, shorten

_MOST_QUOTES = 3


def findings(build: DecisionBuild, *, on_branch: bool, require_built: bool) -> Iterator[Finding]:
    """What `kon check` says of one decision. After its first line, a message has lines to paste."""
    severity: Severity = "error" if require_built else "warning"
    by_file = defaultdict(list)
    for undone in build.undone:
        by_file[undone.site.path].append(undone)
    for path, lost in by_file.items():
        site, sentence = undoing(lost)
        sentence += f" The decision is {build.entry.id}."
        message = _with_ways(sentence, build, [each.standing for each in lost])
        yield Finding("commitment-undone", message, site.line, path, severity)
    if not build.counts:
        return
    name = build.entry.id
    gaps = [each for each in build.standings if each.state in GAPS]
    for gap in gaps:
        level = severity
        if on_branch and gap.state == "missing" and gap.commitment.id not in build.built_at_base:
            level = "warning"  # a plan may take several pull requests
        sentence = f"In {name}, {gap.commitment.named}, {verdict(commitment_report(gap))}"
        message = _with_ways(sentence, build, gaps)
        yield Finding("unbuilt", message, gap.answer.line, build.verification, level)
    unverified = [each.commitment.id for each in build.standings if each.state == "unverified"]
    if unverified and build.is_named:
        sentence = f"This branch builds {name}, and leaves {', '.join(unverified)} unverified."
        message = f"{sentence}\n  {ways_to_answer(name, unverified)[0]}"
        yield Finding("unbuilt", message, 1, build.entry.path, severity)


def undoing(lost: Sequence[Undone]) -> tuple[ChangeSite, str]:
    """The chief change among the undone pins of one file, and what they undo, objections first.

    Such as: This removes `cap = 10`, which answered C1, "The cache has no size limit".
    """
    lost = sorted(lost, key=lambda each: (not each.standing.commitment.objection, each.site.line))
    by_commitment = defaultdict(list)
    for each in lost:
        by_commitment[each.standing.commitment].append(each)
    sentences = []
    for commitment, own in by_commitment.items():
        verb = "removes" if all(each.site.is_removal for each in own) else "changes"
        quotes = list(dict.fromkeys(f"`{shorten(each.quote, 100)}`" for each in own))
        code = " and ".join(quotes[:_MOST_QUOTES])
        if len(quotes) > _MOST_QUOTES:
            code += " and more"
        role = "answered" if commitment.objection else "built"
        sentences.append(f"This {verb} {code}, which {role} {commitment.named}.")
    return lost[0].site, " ".join(sentences)


def _with_ways(sentence: str, build: DecisionBuild, gaps: Sequence[Standing]) -> str:
    ids = list(dict.fromkeys(each.commitment.id for each in gaps))
    ways = "".join(f"\n    {way}" for way in ways_to_answer(build.entry.id, ids))
    return f"{one_line(sentence)}\n  {WAYS}{ways}"
