"""Reading and writing a record's two tables: responses to challenges, and a person's choices."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from kon.record.finding import Finding
from kon.record.headings import mentioned, visible
from kon.record.model import VERDICTS, Choice, Response
from kon.text.escape import PIPE, is_answer
from kon.text.markdown import Block, Page

RESPONSE_HEADER = ("ID", "Verdict", "Response", "Plan change")
CHOICE_HEADER = ("ID", "Question", "Choice", "How")

# Each column's names, the likeliest first.
_COLUMNS = {
    "id": ("id", "ids", "challenge id", "finding id", "challenge", "finding", "#", "no", "ref"),
    "verdict": ("verdict", "status", "decision", "outcome", "disposition", "result"),
    "reason": ("response", "reason", "rationale", "answer", "reply", "why", "reasoning", "comment"),
    "change": ("plan change", "plan changes", "change", "changes", "plan update", "action"),
}
_NEAR = {"id": r"\bids?\b", "verdict": "verdict", "reason": "response|reason", "change": "change"}
_ID = r"(?:[CF][ ‐-]?|challenge [CF]?|finding [CF]?)\d{1,6}(?![^\W_]|\.\d)"
# In `C1, 2` the number is an ID, and in `C1 - 2 caches` it is not.
_NUMBER = r"#?\d{1,6}(?=\W{0,9}$|[,;/&+\-‐-―]| and | & )"
_JOIN = r"(?: ?\([^()]{0,200}\))?(?:[\s,;/&+\-‐-―]|and|to|through|\.\.){1,9}"
_IDS = re.compile(rf"[\W_]*+((?:{_ID}|{_NUMBER})(?:{_JOIN}(?:{_ID}|{_NUMBER}))*)", re.IGNORECASE)
_ID_WORDS = re.compile(r"[CF][ ‐-]?\d+|challenge|finding|and|to|through", re.IGNORECASE)
_VERBS = {"accept": "accepted", "reject": "rejected", "defer": "deferred"}


def write_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Write a markdown table, escaping the pipes in its cells."""
    table = [header, ["---"] * len(header), *rows]
    lines = (" | ".join(cell.replace("|", "\\|") for cell in row) for row in table)
    return "\n".join(f"| {line} |" for line in lines)


def cells(line: str) -> list[str]:
    """A row's cells. The parser's own tokens drop the extra ones, which would hide a fault."""
    found = [cell.replace("\\|", "|").strip() for cell in PIPE.split(line.strip())]
    if len(found) > 1 and not found[-1]:
        del found[-1]
    if line.strip().startswith("|"):
        del found[0]
    return found


@lru_cache(maxsize=16)
def _names(header: str) -> list[str]:
    """The names in a header row, in lower case and without punctuation."""
    names = (re.sub(r"\(.*|[^\w#]|_", " ", visible(cell[:200])) for cell in cells(header))
    return [" ".join(name.lower().split()) for name in names]


def _columns(table: Sequence[str]) -> dict[str, int]:
    """The position of each column that kon reads, of those that a table's lines have."""
    columns: dict[str, int] = {}
    names = _names(table[0])
    for column, known in _COLUMNS.items():
        fitting = [names.index(name) for name in known if name in names]  # the likeliest first
        fitting += [index for index, name in enumerate(names) if re.search(_NEAR[column], name)]
        if column == "id" and len(set(fitting)) > 1 and table[2:]:
            # Under `#` and `Challenge`, either may be the one with the IDs.
            row = dict(enumerate(cells(table[2])))
            fitting = sorted(fitting, key=lambda i: not mentioned(visible(row.get(i, "")[:40])[:6]))
        if free := [index for index in fitting if index not in columns.values()]:
            columns[column] = free[0]
    return columns


def holds_responses(page: Page, block: Block) -> bool:
    """Whether a block is a table of responses, with an ID column and a verdict column.

    A column that is not headed Verdict must hold one, since `ID | Status` may be anything.
    """
    if block.kind != "table":
        return False
    table = page.lines_of(block)
    columns = _columns(table)
    if "id" not in columns or "verdict" not in columns:
        return False
    return "verdict" in _names(table[0])[columns["verdict"]] or any(map(is_answer, table[2:]))


def read_responses(
    page: Page, block: Block, letter: str, findings: list[Finding]
) -> Iterator[Response]:
    """A table's rows, one for each ID. What cannot be read for certain goes into `findings`."""
    table = page.lines_of(block)
    names, columns = _names(table[0]), _columns(table)
    width = len(names)
    for index in columns.values():
        if names.count(name := names[index]) > 1:
            findings.append(
                _malformed(f"The table has two '{name}' columns. Keep one", block.start)
            )
    if "reason" not in columns:
        findings.append(_malformed("The table has no Response column. Add one", block.start))
    for number, line in enumerate(table[2:], block.start + 2):
        row = cells(line)
        if not any(row) or "|" not in line:  # or prose, straight after the table
            continue
        row += [""] * (width - len(row))
        value = {name: row[index] for name, index in columns.items()}
        ids = _read_ids(value["id"], letter)
        if len(row) > width:
            problem = f"This row has {len(row)} cells, and the header has {width}"
            findings.append(_malformed(f"{problem}. Write a pipe in a cell as \\|", number))
        elif not ids:
            problem = f"This row's ID is '{visible(value['id'])[:40]}'"
            findings.append(_malformed(f"{problem}. Give an ID such as {letter}1", number))
        verdict, reason = read_verdict(value["verdict"]), value.get("reason", "(no column)")
        for name in ids:
            yield Response(name, verdict, reason, value.get("change", ""), number + 1)


def unread(page: Page, block: Block) -> Iterator[str]:
    """What `read_responses` passes over: extra cells, words beside an ID, and lines of prose."""
    table = page.lines_of(block)
    header, columns = cells(table[0]), _columns(table)
    for line in table[2:]:
        if "|" not in line:
            yield line
            continue
        row = dict(enumerate(cells(line)))
        name = row.get(columns["id"], "")
        extra = [
            f"{title}: {row[index]}"
            for index, title in enumerate(header)
            if index not in columns.values() and row.get(index) and title != "#"
        ]
        if extra or any(map(str.isalpha, _ID_WORDS.sub("", name))):
            yield " — ".join([name, *extra])


def stray_rows(page: Page, block: Block) -> list[Finding]:
    """Report the first row that was meant as a response, and that no reader sees as one."""
    for start, run in page.runs([block]):
        for number, line in enumerate(run.split("\n"), start):
            if is_answer(line):
                problem = (
                    "This row is not in a table of responses. Put it, with no blank line above it, "
                    f"under | {' | '.join(RESPONSE_HEADER)} | and a |---| line with as many cells"
                )
                return [_malformed(problem, number)]
    return []


@lru_cache(maxsize=16)
def read_verdict(cell: str) -> str:
    """One of `VERDICTS` if the cell spells it, and otherwise the cell's own text."""
    text = visible(cell)
    word = " ".join(re.findall(r"[^\W_]+|[?~]", text)).lower()
    word = _VERBS.get(word, word)
    return word if word in VERDICTS else text


@lru_cache(maxsize=64)
def _read_ids(cell: str, letter: str) -> list[str]:
    """The IDs that a cell names. A bare number takes `letter`, and a struck-out ID is none."""
    text = visible(cell[:2000])
    if "~~" in text or not (match := _IDS.match(text)):
        return []
    spelled = re.sub(
        r"(?:([CF])[ ‐-]?|#|challenge |finding )?(\d+)",
        lambda one: f" {one[1] or letter}{one[2]}",
        re.sub(r"\([^()]*\)", "", match[1]),
        flags=re.IGNORECASE,
    )
    return mentioned(" ".join(spelled.split()))


def read_choices(page: Page, block: Block) -> list[Choice] | None:
    """The rows of a table of choices. None if the block is not one."""
    wanted = [name.lower() for name in CHOICE_HEADER]
    if block.kind != "table" or _names(page.lines[block.start]) != wanted:
        return None
    rows = map(cells, page.lines_of(block)[2:])
    return [Choice(*[*row, "", "", ""][:4]) for row in rows if row]


def _malformed(message: str, index: int) -> Finding:
    return Finding("malformed-table", f"{message}.", index + 1)
