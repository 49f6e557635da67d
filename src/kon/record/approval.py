"""Who accepted or rejected a debate, when and how, and every wording that kon has for it."""

from typing import NamedTuple  # `kon why` imports this module, and dataclasses are slow to import

YOLO = "yolo"
_NOBODY = "someone whom the record does not name"


class _Wording(NamedTuple):
    recorded: str  # the text of the Decision turn
    sentence: str  # in a pull request
    phrase: str  # after a date, in `kon why` and on the site
    byline: str  # under a turn's heading, beside the name


_WORDINGS = {
    "terminal": _Wording(
        recorded="Approved at a terminal by {by}.",
        sentence="Approved by {by} at a terminal",
        phrase="by {by}, at a terminal",
        byline="at a terminal",
    ),
    "script": _Wording(
        recorded="Approved by a script, in the name of {by}.",
        sentence="Approved by a script, in the name of {by}",
        phrase="by a script, in the name of {by}",
        byline="by a script",
    ),
    YOLO: _Wording(
        recorded="Accepted automatically by `--yolo`. No person reviewed it.",
        sentence="Accepted automatically by `--yolo`",
        phrase="automatically by --yolo, and no person reviewed it",
        byline="by --yolo, with no review",
    ),
}
HOWS = tuple(_WORDINGS)  # the ways in which an approval can be given


class Approval(NamedTuple):
    """A person's verdict on a debate. A field is empty where the record does not say.

    The methods escape nothing: give them fields that are safe for where the words are going.
    """

    by: str = ""  # whoever ran the command
    how: str = ""  # terminal, script or yolo
    at: str = ""  # a date, or a time in ISO 8601
    verdict: str = "accepted"  # or rejected
    why: str = ""  # markdown; only `DebateView.approvals` gives it

    @property
    def reviewer(self) -> str:
        """The person who read the result. With `--yolo` there is none, whoever ran the command."""
        return "" if self.how == YOLO else self.by

    @property
    def date(self) -> str:
        return self.at[:10]

    def recorded(self) -> str:
        """The text that an accepting Decision turn opens with."""
        return _WORDINGS[self.how].recorded.format(by=self.by)

    def sentence(self) -> str:
        """Markdown such as "Approved by Ann at a terminal, on 2026-03-02."."""
        by = self.by or _NOBODY
        if self.verdict == "rejected":
            text = f"Rejected by {by}"
        elif self.how in _WORDINGS:
            text = _WORDINGS[self.how].sentence.format(by=by)
        else:
            text = f"Marked as accepted by {by}, with no record of how"
        if self.at:
            text += f", on {self.at}"
        if self.how == YOLO and self.verdict != "rejected":
            return f"{text}. **No person reviewed it.**"
        return f"{text}."

    def phrase(self) -> str:
        """Plain text such as "2026-03-02 by Ann, at a terminal"."""
        by = self.by and f"by {self.by}"
        if self.how in _WORDINGS:
            by = _WORDINGS[self.how].phrase.format(by=self.by or _NOBODY)
        return " ".join(filter(None, [self.at, by]))

    def byline(self) -> str:
        """Plain text such as "Ann · at a terminal · 2026-03-02 09:30 UTC"."""
        how = _WORDINGS[self.how].byline if self.how in _WORDINGS else ""
        time = self.at[:16].replace("T", " ")
        if self.at.endswith("Z"):
            time += " UTC"
        return " · ".join(filter(None, [self.reviewer, how, time]))
