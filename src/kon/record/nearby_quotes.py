"""Finding a citation's quote when it is not a code span straight after it.

It may be in quotation marks, before the citation, or in a block under the paragraph. Text in
those places is not always a quote: it can be a name, a paraphrase or a proposal. So each one that
is found says how sure the reading is.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

_REACH = 600  # characters on each side of a citation that are looked at
_ADJACENT = 3  # words: a proposal as near as this is about the code itself, which is then no quote
_MAX_LINES = 200  # of a block

_QUOTES = "says|reads|has|is|was|contains|shows|states"
_PARAPHRASES = "does|sets|calls|runs|returns|defines"
_VERB = rf"(?:{_QUOTES}|(?P<paraphrase>{_PARAPHRASES}))"
_LEAD_IN = rf"[*_]{{0,2}}\)?,?\s*+(?:(?:which |where it |it )?(?:\w+ly )?{_VERB}\b)?\s*+[:—–-]?\s*+"
_QUOTED = (
    r"(?:(?P<ticks>`+)(?P<code>[^`]+)(?P=ticks)"
    r"|“(?P<curly>[^“”]+)”|‘(?P<single>[^‘]+?)’(?!\w)|(?<!\w)'(?P<straight>[^']+)'(?!\w)"
    r"|(?<!\w)\"(?P<double>(?:[^\"]|(?<=[(\[= ])\"[^\"\s]*\"(?=[^.;\w]|\.\w))+)\")"
)
_AFTER = re.compile(rf"{_LEAD_IN}(?P<bracket>\()?[*_]{{0,2}}{_QUOTED}")
_DIRECT = re.compile(r"[*_)]*(?:,? (?:which |it )?(?:says|reads|states))?[\s:—–*_-]*[\"“'‘]")
_BEFORE = re.compile(
    rf"{_QUOTED}[*_]{{0,2}}[.,]?\s*(?:\(?(?:see|at|in|on|from)\s+|[(\[@—–]\s*|- )[*_]{{0,2}}\Z"
)
_ENDS_PARAGRAPH = re.compile(rf"{_LEAD_IN}(?:as follows:|this:)?(?P<stop>\.)?\s*")
_SENTENCE_BREAK = re.compile(r"[.!?;:]\s(?=\S)|\||Evidence\W*|\b(?:because|since|but)\b")
# In such a sentence, the code is what should be there, or what is not.
_PROPOSES = re.compile(
    r"\b(add(s|ed|ing)?|insert\w*|replac\w+|chang\w+|rewrit\w+|renam\w+|introduc\w+|propos\w+"
    r"|suggest\w*|becomes?|instead|should|would|could|will|must|needs?|e\.g|no|not|never|without"
    r"|missing|lacks?|append\w*|extend\w*)\b|n['’]t\b|^\W*(\d+\W+)?"
    r"(set|use|pass|put|call|wrap|write|make|try|fix|update|implement|after|before|below|above)\b",
    re.IGNORECASE,
)
_FENCE = re.compile(r"([\s>]*)(`{3,}|~{3,})\s*([^\s`]*)[^`]*")
_NOT_SOURCE = ("diff", "patch", "suggestion", "console", "shell-session", "log", "mermaid")
# A terminal's output, or code that is labelled as a change to make.
_NO_QUOTE = re.compile(
    r"\A\s*(\$ |>>> |Traceback )|^ *(#|//|--) ?(?i:after|new|proposed|fix(ed)?)\W*$", re.MULTILINE
)


class NearbyQuote(NamedTuple):
    """Text that seems to quote the cited file."""

    text: str
    is_code: bool  # it is in a code span or a fence, and not in quotation marks
    is_sure: bool  # its place in the sentence leaves little else that it could be
    is_direct: bool = False  # it follows its citation at once, or after a word such as "says"
    reach: int = 0  # how many characters of the paragraph it takes after its citation


def in_paragraph(run: str, start: int, end: int, free_from: int) -> NearbyQuote | None:
    """The quote of the citation at `run[start:end]`. Before `free_from` is another's text."""
    lead = run[max(free_from, start - _REACH) : start]
    if after := _AFTER.match(run, end, end + _REACH):
        is_sure = not (after["bracket"] or after["paraphrase"] or _proposes(lead))
        is_direct = _DIRECT.match(run, end) is not None
        return _quote(after, is_sure)._replace(is_direct=is_direct, reach=after.end() - end)
    if not re.search("[`\"”'’]", lead[-16:]):
        return None
    before = _BEFORE.search(lead)
    if not before or _proposes(lead[: before.start()], _ADJACENT):
        return None
    # A step, or a row's Plan change, tends to name the code that is to come.
    is_sure = not re.match(r"\s*(\d+[.)]|\|)", run) and not _proposes(lead[: before.start()])
    return _quote(before, is_sure)


def in_block(run: str, start: int, end: int, lines: Sequence[str], line: int) -> NearbyQuote | None:
    """The fence or block quote that goes with a citation at the end of its paragraph.

    The paragraph `run` starts at index `line` of `lines`.
    """
    tail = _ENDS_PARAGRAPH.fullmatch(run, end, len(run)) if len(run) - end < 60 else None
    lead = run[max(0, start - _REACH) : start]
    if not tail or _proposes(lead, _ADJACENT):
        return None
    below = line + run.count("\n") + 1
    block = _block_at(lines[below : below + _MAX_LINES], quoted=not run.lstrip().startswith(">"))
    if block:
        is_fence, text = block
        is_sure = (not tail["stop"] or "evidence" in lead.lower()) and not _proposes(lead)
        return NearbyQuote(text, is_fence, is_sure, is_direct=True)
    if re.fullmatch(r"\W*((?i:source|from|at|in|see)\W+)?", lead):
        above = _fence_above(lines[max(0, line - _MAX_LINES) : line])
        if above:
            return NearbyQuote(above, is_code=True, is_sure=True)
    return None


def _quote(match: re.Match[str], is_sure: bool) -> NearbyQuote:
    if match["code"]:
        return NearbyQuote(match["code"].strip(), is_code=True, is_sure=is_sure)
    text = match["curly"] or match["single"] or match["straight"] or match["double"]
    return NearbyQuote(" ".join(text.split()).strip("`"), is_code=False, is_sure=is_sure)


def _proposes(lead: str, words: int = _REACH) -> bool:
    """Whether the last words of the clause that `lead` ends in propose code, or call it absent."""
    clause = _SENTENCE_BREAK.split(re.sub(r"`[^`]*`", "_", lead) + "_")[-1]
    return _PROPOSES.search(" ".join(clause.split()[-words:])) is not None


def _block_at(lines: Sequence[str], quoted: bool) -> tuple[bool, str] | None:
    """Whether these lines start with a fence, and its text. `quoted` allows a block quote too."""
    first = next((n for n, line in enumerate(lines) if line.strip("> \t")), None)
    if first is None:
        return None
    content = []
    if fence := _FENCE.fullmatch(lines[first]):
        for line in lines[first + 1 :]:
            if ">" in fence[1]:
                line = line.lstrip("> ")
            if line.strip().startswith(fence[2]):
                break
            content.append(line)
        text = "\n".join(content)
        if fence[3].lower() in _NOT_SOURCE or _NO_QUOTE.search(text) or not text.strip():
            return None
        return True, text
    for line in lines[first:]:
        if not (quoted and line.lstrip().startswith(">")):
            break
        content.append(line.lstrip("> \t").strip('`"“” '))
    return (False, "\n".join(content)) if content else None


def _fence_above(lines: Sequence[str]) -> str:
    """The text of a fence that ends these lines, unless a citation above it has claimed it."""
    filled = [line for line in lines if line.strip()]
    fences = [n for n, line in enumerate(filled) if _FENCE.fullmatch(line)]
    if len(fences) < 2 or fences[-1] != len(filled) - 1:
        return ""
    opener = fences[-2]
    introduction = filled[opener - 1] if opener else ""
    if re.search(r"\w:L?\d", introduction) or _proposes(introduction):
        return ""
    block = _block_at(filled[opener:], quoted=False)
    return block[1] if block else ""
