"""The format's tables: how records and plans are named, and what each kind of turn is.

File-name patterns, headings, the choices of `--kind` and the sets of turn kinds are all derived
from these tables. Every command imports this module, so it imports nothing else of kon's.
"""

import re
import unicodedata
from typing import Literal, NamedTuple

Kind = Literal[
    "exploration",
    "plan",
    "challenges",
    "responses",
    "review",
    "review-responses",
    "direction",
    "decision",
    "amendment",
    "position",
    "ruling",
    "report",
    "argument",
    "absent",
    "outcome",
    "synthesis",
    "verification",
    "pin",
    "waiver",
]


class ProtocolFormat(NamedTuple):
    """What reading, writing and checking a record need to know about its protocol.

    How the protocol runs is described by its class in `kon.protocols`.
    """

    prefix: str  # the record is `.kon/PREFIX-ID.md`
    title: str  # its first heading is `# TITLE: the task`
    example: str  # a turn's heading, shown to a person whose typed record has none
    has_plan: bool = False  # whether `plan-ID.md` is kept beside the record
    max_rounds: int | None = None  # more rounds of challenges than this break `round-cap`
    round_kind: Kind | None = None  # what `## Round 1 — NAME` is, if not challenges or responses
    plan_answers_findings: bool = False  # whether the first plan holds a table of responses
    # Kinds that a direction calls for again in this protocol, though not in all of them.
    redone_after_direction: tuple[Kind, ...] = ()


class TurnKind(NamedTuple):
    """What is true of every turn of one kind."""

    heading: str  # `{name}` and `{number}` are filled in from the turn
    author: Literal["seat", "person", "kon"]
    id_letter: str = ""  # of the IDs that it raises: C for challenges, F for findings
    answered_by: Kind | None = None  # the kind of turn whose table answers those IDs
    is_result: bool = False  # once it is there, a reviewer has something to challenge
    is_built_on: bool = False  # a merge cannot drop it and keep the seats' turns that follow it
    redone_after_direction: bool = False  # a person's direction calls for it again
    # The only protocol in which a person can type this heading. Elsewhere it is taken for prose.
    typed_in: str | None = None


DEFAULT_PROTOCOL = "design"
MAX_ROUNDS = 2  # of a design debate

PROTOCOL_FORMATS: dict[str, ProtocolFormat] = {
    "design": ProtocolFormat(
        "design-debate",
        "Design debate",
        "Round 1 — Azusa challenges",
        has_plan=True,
        max_rounds=MAX_ROUNDS,
    ),
    "decide": ProtocolFormat(
        "decide", "Decision", "Position — Advocate", redone_after_direction=("outcome",)
    ),
    "triad": ProtocolFormat(
        "triad", "Triad", "Report — What exists", has_plan=True, plan_answers_findings=True
    ),
    "debate": ProtocolFormat("debate", "Debate", "Round 1 — Optimist", round_kind="argument"),
}

# A verification is kept like a debate, but it belongs to a decision: no list has it as an entry.
VERIFY = "verify"
ALL_FORMATS = PROTOCOL_FORMATS | {
    VERIFY: ProtocolFormat("verify", "Verification", "Verification — Verifier")
}

TURN_KINDS: dict[Kind, TurnKind] = {
    "exploration": TurnKind("Exploration — {name}", "seat"),
    "plan": TurnKind("Plan v{number} — {name}", "seat", is_result=True),
    "challenges": TurnKind(
        "Round {number} — {name} challenges",
        "seat",
        id_letter="C",
        answered_by="responses",
        is_built_on=True,
    ),
    "responses": TurnKind("Round {number} — {name} responses", "seat"),
    "review": TurnKind(
        "Review {number} — {name} challenges",
        "person",
        id_letter="C",
        answered_by="review-responses",
    ),
    "review-responses": TurnKind("Review {number} — {name} responses", "seat"),
    "direction": TurnKind("Direction — {name}", "person"),
    "decision": TurnKind("Decision — {name}", "person"),
    "amendment": TurnKind("Amendment — {name}", "person"),
    "position": TurnKind("Position — {name}", "seat", is_built_on=True, typed_in="decide"),
    "ruling": TurnKind(
        "Ruling — {name}",
        "seat",
        is_result=True,
        is_built_on=True,
        redone_after_direction=True,
        typed_in="decide",
    ),
    "report": TurnKind(
        "Report — {name}",
        "seat",
        id_letter="F",
        answered_by="plan",
        is_built_on=True,
        typed_in="triad",
    ),
    "argument": TurnKind("Round {number} — {name}", "seat", is_built_on=True),
    "absent": TurnKind("Absent — {name}", "kon", typed_in="debate"),
    "outcome": TurnKind("Outcome — {name}", "kon", is_result=True, typed_in="debate"),
    "synthesis": TurnKind(
        "Synthesis — {name}", "seat", redone_after_direction=True, typed_in="debate"
    ),
    "verification": TurnKind("Verification — {name}", "seat", typed_in=VERIFY),
    "pin": TurnKind("Pin — {name}", "person", typed_in=VERIFY),
    "waiver": TurnKind("Waiver — {name}", "person", typed_in=VERIFY),
}


# Turns that raise challenges or findings, each with the kind of turn that answers them.
RAISING = {kind: row.answered_by for kind, row in TURN_KINDS.items() if row.answered_by}
# Turns that a person takes outside any seat.
BY_PEOPLE = [kind for kind, row in TURN_KINDS.items() if row.author == "person"]
# Turns that a seat of the protocol takes, whether a model or a person sits in it.
BY_SEATS = [kind for kind, row in TURN_KINDS.items() if row.author == "seat"]
# Turns that a reviewer can challenge.
RESULTS = [kind for kind, row in TURN_KINDS.items() if row.is_result]
# Turns that hold a table, with a row for each commitment that they answer for.
WITH_ROWS = [kind for kind, row in TURN_KINDS.items() if row.typed_in == VERIFY]
# Turns that later turns of the seats depend on.
BUILT_ON = [kind for kind, row in TURN_KINDS.items() if row.is_built_on]


# The IDs of debates, and the paths of their records and plans.

FOLDER = ".kon"
REPOSITORY_FILE = f"{FOLDER}/config.yaml"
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
    kept = [word for word in words if word not in _FILLER] or words or ["debate"]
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
