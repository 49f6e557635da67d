"""Reading a team's own document for `design --plan`, and making it the first version of a plan."""

import re
from pathlib import Path
from typing import NamedTuple

from kon.adr.paths import is_marked
from kon.checks.citations import check_at
from kon.errors import UsageError
from kon.record.citations import find_citations
from kon.record.model import Turn
from kon.record.plan import END, from_file, page_without_front_matter, parts_of, without_end
from kon.record.sections import UNRESOLVED, syntax_errors
from kon.storage import git
from kon.storage.debate import marked
from kon.storage.repo import Repo
from kon.storage.sources import GitSources
from kon.text import escape
from kon.text.markdown import OverLimit, Page, front_matter, plain, unclosed
from kon.text.strings import plural, printable, shorten

_MOST_REPORTED = 10  # stale citations
_NO_TITLE = re.compile(
    r"[\W\d_]*(summary|abstract|overview|introduction|motivation|context|background|goals?"
    r"|problem|plan|(table of )?contents)\W*",
    re.IGNORECASE,
)


class Imported(NamedTuple):
    """A document, ready to be the first turn of a record."""

    title: str
    turn: Turn
    notes: list[str]  # its stale citations


def imported(repo: Repo, path: str, text: str) -> Imported:
    """Make the turn that holds a document. `path` is empty for a text that has no file."""
    document = _document(path or "The plan", text)
    inside = repo.relative(str(Path(path).absolute())) if path else None
    author = _field(front_matter(document), "authors?")
    if inside and not author:
        author = git.first_author(repo, inside)
    author = author or repo.user()
    origin = f" from {escape.code(inside or Path(path).name)}" if path else ""
    said = f"Imported as it is{origin}, by {escape.literal(repo.user())}."
    turn = Turn(
        "plan", author, 1, {"imported": inside or True}, text=said, plan=f"{document}\n\n{END}"
    )
    commit = repo.last_code_commit()
    stale = _stale_citations(repo, commit, document)
    title = _adr_title(document, inside) or _title(document, path)
    return Imported(title, marked(turn, author, commit), stale)


def _document(name: str, text: str) -> str:
    """The text, if kon's own sections can follow it and be seen."""
    text = printable(text).strip("\n")
    try:
        if "<!-- kon:" in text:  # the file of another plan
            text = without_end(from_file(text))
        page = Page(text)
        if page.blocks and page.blocks[-1].kind == "fence" and unclosed(page.blocks[-1].tokens[0]):
            page = Page(f"{text}\n{page.blocks[-1].tokens[0].markup}")
    except OverLimit as limit:
        raise UsageError(f"{name} cannot be read: {limit.cause}.") from None
    if not page_without_front_matter(page.text).blocks:
        raise UsageError(f"{name} is empty. Give a document to challenge.")
    for finding in syntax_errors(page):
        problem = finding.message
        if finding.rule == "conflict-marker":
            problem = UNRESOLVED  # `kon resume` resolves none in a team's own document
        raise UsageError(f"{name}, line {finding.line}: {problem}")
    return page.text


def _field(text: str, key: str) -> str:
    """The value of a line such as `title: X` or `- Feature Name: X`, or of a list under it."""
    found = re.search(rf"(?im)^(?:[-*] )?\**(?:{key})\** ?[:=]\**(.*(?:\n *- .*)*)", text)
    if not found:
        return ""
    first, *listed = found[1].split("\n")
    values = [first] if first.strip() else listed
    bare = (re.sub(r"^ *- |<.*?>|[\"`]|^ *[\['>|]|[\]'] *$", "", value) for value in values)
    return shorten(", ".join(filter(None, (plain(value) for value in bare))), 100)


def _adr_title(document: str, path: str | None) -> str:
    """An ADR's title without its number, since what replaces it gets another."""
    from kon.adr.reader import read_adr  # slow to load, so only --plan waits for it

    if path and is_marked(path, ()) and (adr := read_adr(path, document)):
        return shorten(adr.title, 100)
    return ""


def _title(document: str, path: str) -> str:
    """What the document calls itself, or else its file's name, or else its first words."""
    opening, *parts = parts_of(document)
    titles = [_field(front_matter(document), "title|name")]
    if parts and not _NO_TITLE.fullmatch(parts[0].name):
        is_alone = all(part.level > parts[0].level for part in parts[1:])
        if is_alone or (parts[0].level == 1 and not opening.body):
            titles.append(parts[0].name)
    titles.append(_field(opening.body, "title|feature name"))
    titles.append(re.sub(r"[-_]+", " ", Path(path).stem))
    page = page_without_front_matter(document)
    runs = (token.content for block in page.blocks if not block.level for token in block.inlines())
    titles.append(plain(next(runs, "")))
    return shorten(next(filter(None, titles), "Untitled"), 100)


def _stale_citations(repo: Repo, commit: str, document: str) -> list[str]:
    notes = []
    with GitSources(repo) as sources:
        for citation in find_citations(document):
            checked = check_at(citation, commit, sources)
            if checked and checked.state in ("false", "moved"):
                problem = checked.problem or f"its quote is now at {checked.actual.place}"
                where = f"Line {citation.line + 1} of the plan cites {citation.place}"
                notes.append(f"Warning: {where}, which is stale: {problem}.")
    if more := len(notes[_MOST_REPORTED:]):
        notes[_MOST_REPORTED:] = [f"Warning: it has {plural(more, 'more stale citation')}."]
    return notes
