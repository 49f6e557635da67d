"""A checksum in each exported file, so that one that a person wrote or edited is never replaced."""

import hashlib
import re
from pathlib import Path

from kon.storage import files
from kon.text.strings import decode

BLANK = "kon-export: unsigned"  # where the checksum goes
_SIGNED = re.compile(r"kon-export: sum-[0-9a-f]{12}")
_LARGEST = 500_000_000


def signed(text: str) -> str:
    """Put the text's checksum in place of `BLANK`."""
    digest = hashlib.sha256(text.encode()).hexdigest()[:12]
    return text.replace(BLANK, f"kon-export: sum-{digest}", 1)


def untouched_text(target: Path) -> str | None:
    """Return the file's text if an export wrote it and nobody has changed it since, else None."""
    if target.is_symlink():
        return None
    try:
        text = decode(files.read_bytes(target, _LARGEST) or b"")
    except ValueError:
        return None
    blank, found = _SIGNED.subn(BLANK, text, count=1)
    if found and signed(blank) == text:
        return text
    return None
