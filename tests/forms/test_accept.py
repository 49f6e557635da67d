"""What is done to every reply, whatever its form."""

from kon.forms.accept import unfenced


def test_only_a_fence_around_everything_is_removed():
    inner = "## Diagrams\n\n```mermaid\ngraph LR\n```"
    assert unfenced(f"```markdown\n{inner}\n```") == inner
    assert unfenced(f"````md\n{inner}\n````") == unfenced(f"~~~markdown\n{inner}\n~~~") == inner
    two = "```markdown\nA\n```\n\nand\n\n```\nB\n```"
    assert unfenced(two) == two
