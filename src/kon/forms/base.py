"""`Form`, which describes one kind of reply, and the findings that its reader reports."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from kon.forms.json_fields import JsonObject
from kon.forms.json_schema import Schema
from kon.protocols.steps import Ask
from kon.record.finding import Finding
from kon.record.model import Record
from kon.record.turn import Turn


def _unchanged(reply: str, ask: Ask) -> str:
    return reply


@dataclass(frozen=True, kw_only=True)
class Form:
    """One kind of reply: how it is asked for, and how it becomes a turn of the record.

    A reply is read as markdown. A small model's JSON goes through `from_json` first, and then
    every reply goes through `normalise` and `read`.
    """

    # What a protocol puts in `Ask.form`. Scripts see it too.
    name: str
    # What follows the seat's name while it works, such as "is arguing".
    progress: str
    # Fills in the blank turn from the reply, and adds whatever is wrong to the list of findings.
    read: Callable[[Record, Ask, Turn, str, list[Finding]], Turn]
    # Rewrites other common layouts of the reply into the one that `read` expects.
    normalise: Callable[[str, Ask], str] = _unchanged
    # The short, bounded JSON that a small model is asked for. The last argument lists true
    # citations, the most relevant first, for it to pick from.
    compact_schema: Callable[[Record, Ask, Sequence[str]], Schema]
    # The markdown blocks for an answer to that schema; empty ones are dropped. It also reads the
    # fuller JSON that version 0.1 asked of large models, which an unfinished run may still hold.
    from_json: Callable[[Record, Ask, JsonObject], Iterable[str]]
    # Whether even a small model, which has little room, is shown the code that the plan names.
    needs_plan_code: bool = False
    # Whether `kon submit` adds to the reply what was edited in the plan's file.
    takes_plan_edits: bool = False
    # Whether no rule compares such a turn with the others, so that it can be checked without them.
    stands_alone: bool = False

    @property
    def template(self) -> str:
        """The file under `templates/` that holds this form's prompt."""
        return f"{self.name}.j2"


def fault(message: str) -> Finding:
    """Return an error: the reply is refused, whoever wrote it."""
    return Finding("form", message)


def advice(message: str) -> Finding:
    """Return a note: a model is asked again for it, but its last try is let stand."""
    return Finding("advice", message, severity="note")
