"""The one commitment of an ADR."""

from kon.adr.vocabulary import Adr
from kon.record.commitments import Commitment


def commitments_of_adr(adr: Adr) -> list[Commitment]:
    """Return R1 if the ADR is accepted, or states no status. Otherwise it asks nothing."""
    if adr.status not in ("accepted", "unknown"):
        return []
    if adr.in_full == adr.decision:
        return [Commitment("R1", adr.decision or adr.title)]
    return [Commitment("R1", adr.decision or adr.title, detail=adr.in_full)]
