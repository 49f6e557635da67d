"""The options of one run of a debate, and the listener that hears its progress."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from kon.protocols.base import Ask

if TYPE_CHECKING:
    from kon.runner.cost import Meter


@dataclass
class Listener:
    """Hears a run's progress. This base class passes each line to `hear`, and ignores the rest."""

    hear: Callable[[str], None] | None = None

    def began(self, ask: Ask) -> None:
        """A seat has been asked."""

    def wrote(self, ask: Ask, tokens: int) -> None:
        """It has written this many tokens so far."""

    def ended(self, ask: Ask) -> None:
        """It has answered, or failed."""

    def line(self, text: str) -> None:
        """A turn is in the record, or there is something that a person should know."""
        if self.hear:
            self.hear(text)


@dataclass(frozen=True)
class RunOptions:
    """Settings of this run alone. Those of the whole debate are in its front matter."""

    # Each of these is the flag of the same name.
    yolo: bool = False
    pause: bool = False
    background: bool = False
    max_cost: float | None = None
    timeout: float | None = None
    time_budget: float | None = None
    on_budget: str | None = None
    skip_unavailable: bool = False

    calls: bool = True  # False writes what is in the spool already, and asks no model
    meter: "Meter | None" = None  # for several runs of one command, which share `max_cost`
    listener: Listener = field(default_factory=Listener)
    # Puts a seat's questions to the user, and returns the answers as the text of a direction.
    interview: Callable[[Sequence[str]], str] | None = None
    # Entered inside the run's asyncio task, so that a front end can have signals cancel it.
    interruptible: Callable[[], AbstractContextManager[None]] = nullcontext
