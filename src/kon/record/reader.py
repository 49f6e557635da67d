"""Parsing a record's text, whether kon wrote it or a person typed it."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, asdict, fields, replace
from functools import lru_cache
from itertools import islice, zip_longest
from typing import Any

import yaml

from kon.record import format, tables, verification
from kon.record.challenges import read_raised
from kon.record.finding import Finding
from kon.record.format import (
    ALL_FORMATS,
    DEFAULT_PROTOCOL,
    PROTOCOL_FORMATS,
    RAISING,
    VERIFY,
    WITH_ROWS,
)
from kon.record.model import FORMAT, Record, Response, Seat, Settings, Turn
from kon.record.plan import MAX_VERSIONS, current_plan, versions
from kon.record.sections import (
    CONFLICT,
    TurnBlocks,
    conflict,
    lost,
    marker_of,
    misplaced,
    sections,
    syntax_errors,
)
from kon.text.markdown import Block, OverLimit, Page, plain, plain_with_code
from kon.text.strings import (
    MAX_FILE,
    MAX_FRONT_MATTER,
    MAX_SEATS,
    newlines,
    plain_spaces,
    shorten,
    size_in_words,
    task_title,
)
from kon.text.yaml import convert, load

_ATTACHMENT = re.compile(
    r"<details>\s*<summary>"
    r"(The plan as first drafted|Plan v\d+ → v\d+|The choices, as marked in the plan)<"
)
_TITLES = [row.title for row in ALL_FORMATS.values()] + list(PROTOCOL_FORMATS)
_TITLE_PREFIX = re.compile(rf"^({'|'.join(map(re.escape, _TITLES))})\s*[:\-‐-―−]+\s*", re.I)
_LINK_TO_PLAN = re.compile(r"Start\s+with\s+\[the\s+plan\]\(plan-")
_MAX_ANSWERS = 100_000  # a row for a range of IDs holds many


@lru_cache(maxsize=12)  # a turn is validated, proved and written against the same few texts
def parse(text: str, path: str = "") -> tuple[Record, Sequence[Finding]]:
    """Read a record. The findings say where the file cannot be trusted as read."""
    try:
        record, findings = _read(text, path)
    except OverLimit as limit:
        return unreadable(path, limit.cause, limit.line)
    return record, [replace(finding, path=path) for finding in findings]


def _read(text: str, path: str) -> tuple[Record, list[Finding]]:
    if len(text) > MAX_FILE:
        raise OverLimit(f"it is over the limit of {size_in_words(MAX_FILE)}")
    text = newlines(text).lstrip("\ufeff")
    matter, body = split(text)
    if matter and CONFLICT.search(matter) and (first := CONFLICT.search(text)):
        line = text.count("\n", 0, first.start()) + 1
        return _empty_record(path, _settings_by_name(path)), [conflict(line)]
    typed = not is_kons(matter)
    try:
        settings = _settings_by_name(path) if typed else read_settings(matter or "")
    except ValueError as error:
        return unreadable(path, str(error))
    if settings.protocol == VERIFY and not settings.verifies:
        cause = "its front matter lacks `verifies`; restore its first lines from git"
        return unreadable(path, cause)
    if path and (settings.protocol == VERIFY) != format.is_verification(path):
        cause = f"only a file named {format.verification_path('ID')} is a verification"
        return unreadable(path, cause)

    page = Page(plain_spaces(body) if typed else body)
    findings = list(syntax_errors(page, typed))
    if any(finding.rule == "conflict-marker" for finding in findings):
        return _empty_record(path, settings), findings
    if typed and (marker := next(filter(marker_of, page.blocks), None)):
        cause = "it has turn markers and no front matter; restore its first lines from git"
        return unreadable(path, cause, marker.start + 1)
    head, found = sections(page, settings.protocol, findings)
    turns = _read_turns(page, found, settings.protocol, findings)
    if typed and not findings and not any(map(_argues, turns)):
        example = f"`## {PROTOCOL_FORMATS[settings.protocol].example}`"
        return unreadable(path, f"it has no text under a heading such as {example}")

    title, task = _title_and_task(page, head)
    readable = not any(f.rule in ("unreadable-record", "unclosed-block") for f in findings)
    record = Record(settings, title or settings.id, task, tuple(turns), path, typed, readable)
    if len(text) * len(turns) > MAX_VERSIONS:
        versions(record)  # so that whoever rebuilds them later cannot meet the limit
    if record.is_signposted and title == record.format.title:
        record = replace(record, title=_title_of_untitled(record))
    return record, findings


def _title_of_untitled(record: Record) -> str:
    """A task that is too long for a title leaves that to the plan, once there is one."""
    heading = current_plan(record).partition("\n")[0]
    if heading.startswith("# "):
        return shorten(re.sub(r"(?i)^plan:\s*", "", plain_with_code(heading[2:])), 100)
    return task_title(plain_with_code(record.task.partition("\n")[0]))


def unreadable(path: str, cause: str, line: int = 1) -> tuple[Record, list[Finding]]:
    """An empty record, and the one finding that says why it could not be read."""
    finding = Finding("unreadable-record", f"This record cannot be read: {cause}.", line, path)
    return _empty_record(path, _settings_by_name(path)), [finding]


def _settings_by_name(path: str) -> Settings:
    """The ID and protocol that a file's name implies."""
    if format.is_verification(path):
        return Settings(path.partition("-")[2].removesuffix(".md"), VERIFY)
    protocol, debate_id = format.identify(path) or (DEFAULT_PROTOCOL, path.rpartition("/")[2])
    return Settings(debate_id.removesuffix(".md"), protocol)


def _empty_record(path: str, settings: Settings) -> Record:
    return Record(settings, settings.id, path=path, readable=False)


def _argues(turn: Turn) -> bool:
    """Whether a turn adds to the argument, rather than being empty or a person's act."""
    said = turn.text or turn.challenges or turn.responses or turn.closing or turn.plan
    return bool(said) and turn.kind not in ("decision", "direction", "amendment", "outcome")


def _read_turns(
    page: Page, found: list[TurnBlocks], protocol: str, findings: list[Finding]
) -> list[Turn]:
    """Read each turn's body, and leave out the sections that prove to be only notes."""
    turns: list[Turn] = []
    earlier: set[str] = set()
    passed_over, answers = [], 0
    ends = [section.turn.line - 1 for section in found[1:]]
    for (turn, blocks, guessed), end in zip_longest(found, ends):
        said: list[Finding] = []
        source = page.between(turn.line - 1, end)
        turn = replace(turn, index=len(turns), source=source, runs=tuple(page.runs(blocks)))
        turn = _read_body(turn, page, blocks, protocol, earlier, said)
        if guessed and not turn.challenges and turn.responses is None:
            passed_over.append(turn)
            continue
        findings += said
        turns.append(turn)
        earlier.update(challenge.id for challenge in turn.challenges)
        answers += len(turn.responses or ())
        if answers > _MAX_ANSWERS:
            raise OverLimit(f"it is over the limit of {_MAX_ANSWERS:,} answers", turn.line)
    # `## Round 1 summary` is a note on a round, if there is that round.
    rounds = {(turn.kind, turn.number) for turn in turns}
    for turn in passed_over:
        if (turn.kind, turn.number) not in rounds:
            problem = "This heading does not say if it holds challenges or responses. Add that"
            findings.append(lost(problem, turn.line))
    return turns


def _read_body(
    turn: Turn,
    page: Page,
    blocks: list[Block],
    protocol: str,
    earlier: set[str],
    findings: list[Finding],
) -> Turn:
    """Fill in a turn from its blocks. `earlier` has the IDs that earlier turns raised."""
    if turn.meta and blocks and blocks[0].kind == "paragraph" and blocks[0].text[:5] == "<sub>":
        blocks = blocks[1:]  # the byline, which repeats the marker
    for index, block in enumerate(blocks[:-2]):
        label = _ATTACHMENT.match(block.html)
        if label and blocks[index + 1].kind == "fence":
            content = blocks[index + 1].text.rstrip("\n")
            if label[1] == "The plan as first drafted":
                turn = replace(turn, plan=content)
            else:
                turn = replace(turn, diff=content)
            closed = blocks[index + 2].kind == "html_block"
            blocks = blocks[:index] + blocks[index + 2 + closed :]
            break
    if turn.kind in WITH_ROWS:
        return verification.read_rows(turn, page, blocks, findings)
    findings += misplaced(page, blocks, turn, earlier)
    if turn.kind in RAISING:
        return read_raised(turn, page, blocks, earlier, findings)
    answers_findings = turn.kind == "plan" and ALL_FORMATS[protocol].plan_answers_findings
    if answers_findings or turn.kind in ("responses", "review-responses"):
        return read_answers(turn, page, blocks, findings)
    if turn.kind in ("decision", "direction"):
        for index, block in enumerate(blocks):
            if (choices := tables.read_choices(page, block)) is not None:
                text, closing = page.source(blocks[:index]), page.source(blocks[index + 1 :])
                return replace(turn, text=text, choices=tuple(choices), closing=closing)
    return replace(turn, text=page.source(blocks))


def read_answers(turn: Turn, page: Page, blocks: Sequence[Block], findings: list[Finding]) -> Turn:
    """The turn with the tables of responses among these blocks, and the prose around them."""
    letter = "F" if turn.kind == "plan" else "C"
    before: list[Block] = []
    after: list[Block] = []
    rows: list[Response] | None = None
    for block in blocks:
        if tables.holds_responses(page, block):
            rows = rows or []
            read = tables.read_responses(page, block, letter, findings)
            rows += islice(read, _MAX_ANSWERS + 1 - len(rows))
        else:
            findings += tables.stray_rows(page, block)
            prose = before if rows is None else after
            prose.append(block)
    table = None if rows is None else tuple(rows)
    return replace(turn, text=page.source(before), responses=table, closing=page.source(after))


def _title_and_task(page: Page, head: list[Block]) -> tuple[str, str]:
    """Read the title and the task from the blocks before the first turn."""
    titles = [block for block in head if block.level == 1]
    named = [block for block in titles if _TITLE_PREFIX.match(plain(block.text))]
    title = next(iter(named + titles), None)
    rest = [block for block in head if block is not title]
    if rest and rest[0].kind == "paragraph" and _LINK_TO_PLAN.match(rest[0].text):
        rest = rest[1:]
    if rest and rest[0].level == 2 and plain(rest[0].text).lower() == "task":
        rest = rest[1:]
    words = plain_with_code(title.text) if title else ""
    return _TITLE_PREFIX.sub("", words), page.source(rest)


# A record's front matter: reading its settings, and writing them.

_FRONT = re.compile(r"\s*---[ \t]*\n(.*?\n)??(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_VERSION = re.compile(r"^[\"']?kon[\"']?[ \t]*:\s*[\"']?(\d{1,20}(?:\.\d{1,9})?)?", re.MULTILINE)


def split(text: str) -> tuple[str | None, str]:
    """The front matter, and the text with blank lines in its place, so that lines keep count."""
    match = _FRONT.match(text)
    if not match or not re.search(r"^[\"']?[\w-]+[\"']?[ \t]*:", match[1] or "", re.MULTILINE):
        return None, text
    return match[1], "\n" * match[0].count("\n") + text[match.end() :]


def is_kons(front: str | None) -> bool:
    """Whether front matter has a `kon:` key. A hand-typed record may have another tool's."""
    return bool(front and _VERSION.search(front))


@lru_cache(maxsize=1)  # a run reads the same ones again for each reply
def read_settings(front: str) -> Settings:
    """Read the settings, ignoring unknown keys. Raises ValueError with the cause."""
    if len(front.encode(errors="replace")) > MAX_FRONT_MATTER:
        raise ValueError(f"its front matter is over the limit of {size_in_words(MAX_FRONT_MATTER)}")
    version = _VERSION.search(front)
    if version and version[1] and float(version[1]) > FORMAT:
        raise ValueError(f"it is in format {version[1]}, and this kon reads {FORMAT}: upgrade kon")
    data = load(f"\n{front}")  # so that its lines count as in the file
    if not isinstance(data, dict) or data.get("kon") != str(FORMAT):
        raise ValueError(f"its front matter needs `kon: {FORMAT}`")
    seats = data.get("seats") or {}
    if not isinstance(seats, dict) or not all(isinstance(seat, dict) for seat in seats.values()):
        raise ValueError("`seats` must map each name to its settings")
    roster = tuple(Seat(**_values(Seat, {**seat, "name": name})) for name, seat in seats.items())
    if len(seats.keys() - {"Judge"}) > MAX_SEATS:  # a judge may sit beside a full panel
        raise ValueError(f"it has more than the limit of {MAX_SEATS} seats")
    settings = Settings(**_values(Settings, {**data, "seats": ""}), seats=roster)
    if settings.protocol not in ALL_FORMATS:
        raise ValueError(f"`protocol` must be one of {', '.join(PROTOCOL_FORMATS)}")
    return settings


def _values(shape: type[Seat] | type[Settings], data: Mapping[str, Any]) -> dict[str, Any]:
    """Convert the loaded keys that are fields of `shape`, each to its field's type."""
    values = {}
    for field in fields(shape):
        if data.get(field.name, "") != "":
            default = "" if field.default is MISSING else field.default
            values[field.name] = convert(field.name, data[field.name], type(default))
        elif field.default is MISSING:
            raise ValueError(f"its front matter lacks `{field.name}`")
    return values


def write_settings(settings: Settings) -> str:
    """Write the settings as front matter, with its `---` lines."""
    data = {"kon": FORMAT, **_stated(settings)}
    data["seats"] = {seat.name: _stated(seat) for seat in settings.seats}
    for seat in data["seats"].values():
        del seat["name"]
    if settings.verifies:  # each of its turns names its own seat
        del data["rounds"], data["seats"]
    text = yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=math.inf)
    return "---\n" + text.replace("<", "\\x3C").replace("![", "!\\x5B") + "---\n"


class _Dumper(yaml.SafeDumper):
    """Writes YAML as prettier would.

    Some viewers take front matter for markdown, so markup is quoted, where it can be escaped.
    """

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def choose_scalar_style(self) -> str:
        style = super().choose_scalar_style()
        if style == "'" and '"' not in getattr(self.event, "value", ""):
            return '"'
        return str(style)

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        if re.search(r"<|!\[", value):
            style = '"'
        elif value.startswith(("~", "+")):
            style = "'"
        return super().represent_scalar(tag, value, style)


def _stated(values: Seat | Settings) -> dict[str, Any]:
    """The fields that differ from their defaults. The number of rounds is always stated."""
    unsaid = {field.name: field.default for field in fields(values) if field.name != "rounds"}
    return {name: value for name, value in asdict(values).items() if value != unsaid.get(name)}
