"""A finding: what a check has to say, at a line of a file."""

from dataclasses import dataclass
from typing import Literal, TypedDict

Severity = Literal["error", "warning", "notice"]


class FindingReport(TypedDict):
    """A finding in JSON."""

    rule: str
    severity: Severity
    path: str
    line: int
    message: str


@dataclass(frozen=True)
class Finding:
    """`rule` is the name of the check. The message says how to fix what it found."""

    rule: str
    message: str
    line: int = 1
    path: str = ""
    severity: Severity = "error"

    def to_json(self) -> FindingReport:
        return {
            "rule": self.rule,
            "severity": self.severity,
            "path": self.path,
            "line": self.line,
            "message": self.message,
        }
