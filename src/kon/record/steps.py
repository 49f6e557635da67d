"""Reading the steps of a plan or of an imported document, and the step numbers in a text."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, takewhile

from kon.record.decisions import as_line
from kon.record.plan import Plan, page_of, page_without_front_matter, section_name
from kon.text.markdown import Block, Page, plain, plain_with_code
from kon.text.strings import shorten

# `Step 4` at the start of a heading, a list item, a row or a line.
_LABELLED = re.compile(r"^[\W\d_]{0,20}step (\d{1,4})(?!\d)", re.IGNORECASE | re.MULTILINE)
_NUMBERED = re.compile(r"^[\W_]{0,20}S?(\d{1,3})[.):\s|]", re.MULTILINE)
_ONE = r"#?\d{1,4}(?:\.\d+|[a-z])?\b"
_REFERENCE = re.compile(
    rf"\b(?:step ({_ONE})|steps ({_ONE}(?:(?:, and |, | and | & | to | ?[-–/] ?){_ONE}){{0,20}}))"
    r"( (?:of|in|from) (?!(?:the |this )?(?:plan|phase|milestone|steps)))?",
    re.IGNORECASE,
)

# Headings under which a plan with no `## Steps` may list its work, the likeliest first.
_STEPS = re.compile(r"[\W\d_]*(?:(?:implementation|the|proposed) )?steps?\b", re.IGNORECASE)
_WORK = re.compile(
    r"[\W\d_]*(?:(?:milestone|phase|stage)s?\b|(?:the |proposed )?"
    r"(?:implementation|roll-?out|migration|execution|delivery|work|action|task|plan)s?"
    r"(?: (?:plan|steps|phases|items|breakdown|list|of work))?\W*$)",
    re.IGNORECASE,
)
_STEP_LABEL = re.compile(
    r"(?:(?:step |S)\d[\d.]{0,8}[a-z]?\b|\d{1,3}(?:(?:\.\d+)+|[.):])(?= ))[\s.):—–-]*", re.I
)
_TASK_LABEL = re.compile(r"^\W*task \d[\w.]{0,8}[\s.):—–-]*", re.IGNORECASE)
_GROUP_LABEL = re.compile(r"[\W\d_]*(?:(?:milestone|phase|stage|part|PR)\b|M\d)", re.IGNORECASE)
_DETAIL_LABEL = re.compile(
    r"(?:files?|acceptance(?: \w+)?|done when|tests?|verify|actions?|why|depends on) ?(?::|$)", re.I
)
_NOT_WORK = re.compile(
    r"\W*(?:out of scope|non-?goals?|not (?:doing|in)|notes?$|risks?$|open questions"
    r"|rollback(?: plan)?$)",
    re.IGNORECASE,
)


# Where a block is plainly a document's own work. This is matched against the headings above it,
# one to a line, and then the kind of the block before it and its own.
_OWN_WORK = re.compile(
    r"""
    (?: [\W\d_]* (?: (?:(?:implementation|migration|roll-?out)\ )? (?:steps|plan|tasks)
                   | (?:what|proposed)\ changes ) \W*\n
        (?: [\W\d_]* (?:(?:phase|stage|milestone)\ \d.*|steps|tasks) \n )*
        (?: \w+\ heading | heading\ (?:\w+_list|table) ) )
    | [\W\d_]* (?:implementation\ (?:plan|steps)|steps|tasks) \W*\n paragraph\ ordered_list
    | [\W\d_]* (?:implementation|roll-?out|migration) \W*\n (?:\w+\ heading|heading\ ordered_list)
    | (?: [\W\d_]* (?:(?:implementation\ ?)?(?:steps|plan|tasks)?|(?:phase|chunk)\ \d.*) \n ){0,2}
      \W* (?:step|task)\ \d [\s\S]*
    """,
    re.IGNORECASE | re.VERBOSE,
)
# A heading or an introduction whose list is something else than the work.
_ASIDE = re.compile(
    r"alternatives|alternative(?:\W*$|\W*\d| [a-z]\b|:| approach| solution| design)|rejected"
    r"|considered|not chosen|why not|^[\W\d]*(?:options|questions)\b|\boption [a-z\d]\b"
    r"|prior art|survey|related work|\brepro\b|reproduc(?:e|tion)|(?:open|unresolved) questions"
    r"|out of scope|non-?goal|future|execution order|sign-?off|\breview\b.*checklist"
    r"|constitution check|progress tracking|execution status",
    re.IGNORECASE | re.MULTILINE,
)
_BOX = re.compile(r"\[[ xX~-]\]\*? (T\d+|\d+\.\d+)?")


def read_document(document: str) -> tuple[list[str], bool]:
    """A document's plainly headed steps and its tasks, and whether it says more than those."""
    blocks = [b for b in page_without_front_matter(document).blocks if not b.html]
    if [block for block in blocks if block.level == 1] == blocks[:1]:
        del blocks[:1]  # its title
    above: list[Block] = []
    work, tasks = [], []
    for before, block in pairwise(blocks[:1] + blocks):
        if block.level:
            above = [each for each in above if each.level < block.level] + [block]
        headings = "".join(f"{plain(each.text[:200])}\n" for each in above)
        lead = before.text[-200:] if block.is_list and not before.level else ""
        is_aside = bool(_ASIDE.search(headings + lead))
        if boxes := list(_boxes(block, is_aside)):
            tasks += boxes
        elif not is_aside and _OWN_WORK.fullmatch(f"{headings}{before.kind} {block.kind}"):
            work.append(block)
    steps = (_tasks(work) or _steps_under(work, bool)) + tasks
    said = _text([block for block in blocks if not block.level])
    return steps, not _words(said) <= _words(" ".join(steps))


def _boxes(block: Block, is_aside: bool) -> Iterator[str]:
    """Each task in a list, at any depth, with its details. In an aside, only one with an ID."""
    for item in block.children() if block.is_list else ():
        nested = [(part, list(_boxes(part, is_aside))) for part in item.children()]
        text = _text([part for part, tasks in nested if not tasks])
        if (box := _BOX.match(text)) and (box[1] or not is_aside):
            yield _unlabelled(_BOX.sub(r"\1", text, count=1))
        yield from (task for _, tasks in nested for task in tasks)


def _words(text: str) -> Counter[str]:
    return Counter(re.findall(r"[^\W\d_]{2,}", text))


def read_steps(plan: Plan) -> list[str]:
    """Each step with its acceptance, as plain text without its number, in the plan's order."""
    blocks = [block for block in _body_blocks(plan) if not block.html]
    if blocks and blocks[0].level == 1:
        del blocks[0]
    for test in (lambda heading: section_name(heading) == "Steps", _STEPS.match, _WORK.match):
        if steps := _steps_under(blocks, test):
            return steps
    return _tasks(blocks) if plan.document else []


def _steps_under(blocks: Sequence[Block], test: Callable[[str], object]) -> list[str]:
    found = (step for part in _sections(blocks, test) for step in _steps_in(part))
    return list(filter(None, map(_unlabelled, found)))


def _tasks(blocks: Sequence[Block]) -> list[str]:
    """Each section such as `Task 2: Add the cache` in an imported plan, with its opening."""
    found = []
    for heading, *body in _sections(blocks, _TASK_LABEL.match):
        opening = takewhile(lambda block: block.kind != "fence" and not block.level, body)
        found.append(_TASK_LABEL.sub("", shorten(_text([heading, *opening]), 500), count=1))
    return list(filter(None, found))


def _body_blocks(plan: Plan) -> list[Block]:
    """The blocks of the plan's body. It usually opens the whole plan, which is parsed already."""
    if not plan.text.startswith(plan.body):
        return page_of(plan.body).blocks
    last_line = plan.body.count("\n")
    return [block for block in page_of(plan.text).blocks if block.start <= last_line]


def _sections(blocks: Sequence[Block], test: Callable[[str], object]) -> Iterator[list[Block]]:
    """The blocks of each section whose heading passes the test, with that heading."""
    section: list[Block] = []
    for block in blocks:
        if section and 0 < block.level <= section[0].level:
            yield section
            section = []
        if section or (block.level and test(plain(block.text))):
            section.append(block)
    if section:
        yield section


def _steps_in(section: Sequence[Block]) -> Iterator[str]:
    """The steps under a heading: each part that is labelled as one, and the lists of the rest."""
    top, *blocks = section
    parts = [[top]]
    for block in blocks:
        if _starts_a_part(block, parts[-1][0], top):
            parts.append([])
        parts[-1].append(block)
    for head, *body in parts:
        title = _text([head])
        if _NOT_WORK.match(title):
            continue
        listed = _listed(body)
        if _is_step(head, top) and sum("acceptance" in s.lower() for s in listed) < 2:
            yield _text([head, *body])
        elif listed:
            yield from listed
        elif body and (head is not top or re.search(r"[^\W\d] \d", title)):
            yield _text([head, *body])


def _is_step(block: Block, top: Block) -> bool:
    """Whether a heading or paragraph opens with a step's label. `4. Steps` only has a number."""
    if block.kind not in ("heading", "paragraph"):
        return False
    text = _text([block])
    if block is top:
        return bool(re.match(r"step \d", text, re.IGNORECASE))
    return bool(_STEP_LABEL.match(text)) and not _GROUP_LABEL.match(text)


def _starts_a_part(block: Block, head: Block, top: Block) -> bool:
    if _is_step(block, top):
        return True
    if block.kind == "paragraph":
        return bool(_GROUP_LABEL.match(block.text)) and block.text.startswith(("**", "__"))
    if not block.level or _DETAIL_LABEL.match(_text([block])):
        return False
    return not (_is_step(head, top) and 0 < head.level < block.level)


def _listed(blocks: Sequence[Block]) -> list[str]:
    """The numbered items; or else the rows; or else the bullets. Each keeps its details."""
    kinds = {block.kind for block in blocks}
    kind = next((each for each in ("ordered_list", "table") if each in kinds), "bullet_list")
    steps: list[str] = []
    last_numbered = max((n for n, b in enumerate(blocks) if b.kind == "ordered_list"), default=0)
    for index, block in enumerate(blocks):
        if block.kind == kind == "table":
            steps += _rows(block)
        elif block.kind == kind:
            for item in block.children():
                text = _text([item])
                if not _DETAIL_LABEL.match(text) or kind == "ordered_list":
                    steps += _substeps(item, text) or [text]
                elif steps:
                    steps[-1] = _joined([steps[-1], text])
        elif steps:
            text = _text([block])
            # A text between numbered steps belongs to the last, unless it opens the next ones.
            is_between = index < last_numbered and not _GROUP_LABEL.match(text)
            if is_between and text.endswith(":"):
                is_between = blocks[index + 1].kind != "ordered_list"
            if is_between or _DETAIL_LABEL.match(text):
                steps[-1] = _joined([steps[-1], text])
    return steps


def _substeps(item: Block, text: str) -> list[str]:
    """The steps under a list's item, if it is a milestone and no step itself."""
    nested = _listed(item.children())
    is_group = _GROUP_LABEL.match(text) or sum("acceptance:" in s.lower() for s in nested) > 1
    return nested if is_group else []


def _rows(table: Block) -> Iterator[str]:
    """Each row as its first cell, and then each other cell after the name of its column."""
    head, *rows = (row for part in table.children() for row in part.children())
    names = [plain(cell.content) for cell in head.inlines()]
    for row in rows:
        cells = [plain_with_code(cell.content) for cell in row.inlines()]
        named = [(name, cell) for name, cell in zip(names, cells, strict=False) if cell]
        if named and re.fullmatch(r"(?i)(?:step |S|#)?[\d.]+[a-z]?", named[0][1]):
            del named[0]
        if named:
            yield _joined([named[0][1], *(f"{name}: {cell}" for name, cell in named[1:])])


def _text(blocks: Sequence[Block]) -> str:
    """The blocks as one line of plain text."""
    parts = []
    for block in blocks:
        if block.is_list or block.kind == "list_item":
            parts.append(_text(block.children()))
        else:
            parts.append(plain_with_code(as_line([block])))
    return _joined(parts)


def _joined(parts: Sequence[str]) -> str:
    """The parts on one line, with a full stop after each that another follows."""
    *first, last = [part for part in parts if part] or [""]
    return " ".join([*(re.sub(r"(?<=[\w`)])$", ".", part) for part in first), last])


def _unlabelled(step: str) -> str:
    step = re.sub(r"^\[[ xX]\] ", "", step)
    label = _STEP_LABEL.match(step)
    if label and not re.fullmatch(r"S\d+ ", label[0]):  # "S3 holds the files" has no label
        return step[label.end() :]
    return step


def highest_step(plan: Plan) -> int:
    """The highest number that could fairly name one of the plan's steps.

    Steps may be counted from the top or go by their own labels, so this is the larger of the two.
    """
    section = plan.section("Steps")
    counts: Counter[str] = Counter()
    for block in Page(section).blocks:
        if block.is_list:
            counts["items"] += len(block.children())
        elif block.kind == "table":
            counts["rows"] += block.end - block.start - 2
        elif block.kind in ("heading", "paragraph"):
            counts[block.kind] += 1
    labels = _NUMBERED.findall(section) + _LABELLED.findall(plan.body)
    return max([0, *counts.values(), *map(int, labels)])


def steps_named(text: str) -> list[int]:
    """The numbers in "step 2" and "steps 1 and 3". "Step 9 of the runbook" is not the plan's."""
    own = [one or several for one, several, elsewhere in _REFERENCE.findall(text) if not elsewhere]
    return [int(number) for each in own for number in re.findall(r"(?<![.\d])\d+", each)]
