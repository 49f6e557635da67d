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
        ("## Two\n\n### Tests\n\nNew.", "thing.", "thing.\n\n### Tests\n\nNew."),
        ("## Three\n\nDo the second thing.", "## Two", "## Three"),
        (
            "## Half\n\nNew.\n\n## Two\n\nDo the second thing.",
            "## Two",
            "## Half\n\nNew.\n\n## Two",
        ),
        ("## One", "## One\n\nFirst.\n\n### Tests\n\nOld.\n\n", ""),
        ("# T\n\nAn opening.", "# T\n", "# T\n\nAn opening.\n"),
        ("## (opening)\n\nDraft.", "# T\n", "Draft.\n\n# T\n"),
        ("## One\n\nA <b>tag.", "First.", "A \\<b>tag."),
        (PHASES, "", ""),
    ],
)
def test_only_what_a_reply_gives_is_changed(reply, old, new):
    assert revised(PHASES, reply) == PHASES.replace(old, new)


def test_a_section_keeps_its_link_definitions_and_its_own_html():
    document = "Summary\n---\n[summary]: #summary\n\nA<br>[b].\n\n[b]: https://example.com"
    assert revised(document, "## Summary\n\nC<br>[b].") == document.replace("A<", "C<")


def test_a_section_keeps_the_comment_that_it_opens_with():
    document = "## Risks\n\n<!--\nWhy not?\n\n## Example\n-->\n\nFew."
    assert revised(document, "## Risks\n\nMany.") == document.replace("Few", "Many")
