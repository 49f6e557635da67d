"""Which parts of an imported document a reply's sections stand for."""

import pytest

from kon.forms.document_changes import escaped, revise
from kon.record.plan import END, read_plan

PHASES = "# T\n\n## One\n\nFirst.\n\n### Tests\n\nOld.\n\n## Two\n\nDo the second thing."


def revised(document, reply):
    faults = []
    plan = revise(read_plan(f"{document}\n\n{END}"), escaped(reply, document), faults)
    assert faults == []
    return plan.document


@pytest.mark.parametrize(
    ("reply", "old", "new"),
    [
        ("## one\n\nNew.", "First.", "New."),
        ("## Tests\n\nNew.", "Old.", "New."),
        ("## One\n\n### Tests\n\nNew.", "Old.", "New."),
        ("## Two\n\n### Tests (new)\n\nNew.", "thing.", "thing.\n\n### Tests\n\nNew."),
        ("## Two\n\n## Three (new)\n\nDo the second thing.", "## Two", "## Three"),
        ("## One\n\nFirst.\n\n## Half (new)\n\nNew.", "## Two", "## Half\n\nNew.\n\n## Two"),
        ("### `Last` (new)\n\nNew.", "thing.", "thing.\n\n## `Last`\n\nNew."),
        ("## A (new)\n\n### B (new)\n\nNew.", "thing.", "thing.\n\n## A\n\n### B\n\nNew."),
        ("## One", "## One\n\nFirst.\n\n### Tests\n\nOld.\n\n", ""),
        ("# T\n\nAn opening.", "# T\n", "# T\n\nAn opening.\n"),
        ("## (opening)\n\nDraft.", "# T\n", "Draft.\n\n# T\n"),
        ("## One\n\nA <b>tag.", "First.", "A \\<b>tag."),
        (PHASES, "", ""),
    ],
)
def test_only_what_a_reply_gives_is_changed(reply, old, new):
    assert revised(PHASES, reply) == PHASES.replace(old, new)


@pytest.mark.parametrize(
    "reply",
    ["## Three\n\nDo the second thing.", "## Test\n\nOld.", "## Two\n\nA.\n\n## Two\n\nB.", "##"],
)
def test_any_other_heading_is_refused_with_the_list_of_headings(reply):
    faults = []
    assert revise(read_plan(f"{PHASES}\n\n{END}"), reply, faults).document == PHASES
    [fault] = faults
    assert "`## (opening)`, `## T`, `## One`, `## Tests`, `## Two`." in fault.message


def test_a_section_keeps_its_link_definitions_and_its_own_html():
    document = "Summary\n---\n[summary]: #summary\n\nA<br>[b].\n\n[b]: https://example.com"
    assert revised(document, "## Summary\n\nC<br>[b].") == document.replace("A<", "C<")


def test_a_section_keeps_the_comment_that_it_opens_with():
    document = "## Risks\n\n<!--\nWhy not?\n\n## Example\n-->\n\nFew."
    assert revised(document, "## Risks\n\nMany.") == document.replace("Few", "Many")
