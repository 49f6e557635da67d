"""The IDs of debates, and the paths of their records and plans."""

import re
import unicodedata

from kon.record.format import ALL_FORMATS, PROTOCOL_FORMATS, VERIFY

FOLDER = ".kon"
_PROTOCOL_OF = {row.prefix: name for name, row in PROTOCOL_FORMATS.items()}
# The longest prefix is tried first, since one prefix may begin with another.
_PREFIXES = "|".join(map(re.escape, sorted(_PROTOCOL_OF, key=len, reverse=True)))
_NAME = re.compile(rf"((?a:{_PREFIXES}))(?:-(.+))?\.md", re.IGNORECASE)
_VERIFICATION = f"{FOLDER}/{ALL_FORMATS[VERIFY].prefix}-"
_FILLER = {"a", "an", "the", "of", "to", "for", "in", "on", "we", "should", "is", "do", "how"}


def record_path(protocol: str, debate_id: str) -> str:
    """Return where a new record goes, relative to the repository's root."""
    return f"{FOLDER}/{PROTOCOL_FORMATS[protocol].prefix}-{debate_id}.md"


def identify(path: str) -> tuple[str, str] | None:
    """Return the protocol and the ID that a path gives, if it is named like a record.

    A file with no ID in its name takes its folder's name, or else its own.
    """
    folder, _, name = path.rpartition("/")
    match = _NAME.fullmatch(name)
    if not match or f"{folder}/".startswith(f"{FOLDER}/templates/"):
        return None
    prefix = match[1].lower()
    inside = folder.removeprefix(FOLDER).strip("/")
    return _PROTOCOL_OF[prefix], match[2] or inside or prefix


def verification_path(decision_id: str) -> str:
    """Return where the verification of a record or an ADR goes, given its ID."""
    return f"{_VERIFICATION}{decision_id.replace('/', '--')}.md"


def is_verification(path: str) -> bool:
    """Return whether a path is named like a verification."""
    return path.startswith(_VERIFICATION) and path.endswith(".md") and path.count("/") == 1


def plan_path(record: str) -> str:
    """Return the path of the plan that goes with the record at this path."""
    folder, slash, name = record.rpartition("/")
    match = _NAME.fullmatch(name)
    if match and match[2]:
        return f"{folder}{slash}plan-{match[2]}.md"
    return f"{folder}{slash}plan.md"


def files_of(path: str) -> list[str]:
    """Return a record's path, and its plan's if its protocol has one."""
    found = identify(path)
    if found and path.startswith(f"{FOLDER}/") and PROTOCOL_FORMATS[found[0]].has_plan:
        return [path, plan_path(path)]
    return [path]


def valid_id(text: str) -> bool:
    """Return whether an ID is safe as a file name, and as the end of a branch name."""
    return (
        re.fullmatch(r"\w[\w.-]*", text) is not None
        and len(text.encode()) <= 150
        and ".." not in text
        and not text.endswith((".", ".lock"))
    )


def slug(title: str) -> str:
    """Make an ID from the first few words of a title that are not filler."""
    letters = map(_without_accent, unicodedata.normalize("NFC", title).casefold())
    words = re.findall(r"[^\W_]+", "".join(letters))
    kept = [word for word in words if word not in _FILLER] or words
    if not kept:
        return "debate"
    result: str = kept[0][:24]
    for word in kept[1:5]:
        if len(result) + len(word) >= 32:
            break
        result += f"-{word}"
    return result


def _without_accent(char: str) -> str:
    """Return a Latin letter without its accent, and a letter of any other script as it is."""
    if unicodedata.category(char).startswith("M"):  # a combining mark
        return ""
    base = unicodedata.normalize("NFKD", char)[0]
    return base if base.isascii() else char
