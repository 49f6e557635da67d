"""What the cache keeps of one file: a head for the listing, and a summary for the queries."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from typing import NamedTuple

from kon.adr.commitments import commitments_of_adr
from kon.adr.paths import change_files, file_of, is_marked, locate, may_be_log
from kon.adr.reader import read_adr, read_log
from kon.adr.types import Adr
from kon.errors import KonError
from kon.index.adr_files import adr_text
from kon.index.entry import ADR
from kon.index.mentions import CITES, NAMES, PLANS, Mention, as_path
from kon.index.reports import Head
from kon.index.tables import Texts
from kon.protocols.commitments import commitments_of
from kon.record import names
from kon.record.answers import answers_in
from kon.record.build import Answer
from kon.record.citations import cited_in, find_citations
from kon.record.commitments import Commitment
from kon.record.model import Record
from kon.record.plan import page_of, read_plan
from kon.record.task import question
from kon.record.writer import body
from kon.storage import records
from kon.storage.repo import Repo
from kon.text.escape import code_spans
from kon.text.strings import one_line, printable
from kon.views.debate import DebateView
from kon.views.result import DATE, result_report
from kon.views.result_types import Decided, ResultReport

_BARE_PATH = re.compile(r"(?<![\w./@:\\-])(?:[\w.@-]{1,80}/){0,20}[\w@-][\w.@-]{0,80}[./]\w{1,40}")
# Each alternative starts with a literal character, which lets `re` skip to the next one.
_MARKUP = re.compile(
    r"<!--.{0,2000}?-->|</?(?:details|summary|br)>|#(?<![^\n]#)#* |\*\*|---+|``*", re.S
)
_ESCAPED = re.compile(r"\\([!-/:-@\[-`{-~])")


class Summary(NamedTuple):
    """What queries need of one record or ADR."""

    result: ResultReport
    mentions: list[Mention]
    texts: Texts
    commitments: list[Commitment]


Summarised = tuple[Head, Summary | dict[str, Answer] | list[tuple[Head, Summary]] | None]


def summarise(repo: Repo, path: str, folders: Sequence[str]) -> Summarised:
    """Read a record or an ADR, and return its head and its summary; or a verification's answers.

    A decision log has an empty head, and a head and a summary for each of its entries.
    Any other file has an empty head and no summary. An unreadable one has only a warning.
    """
    if names.is_verification(path):
        return _summarise_verification(records.load(repo, path))
    if path.startswith(f"{names.FOLDER}/"):
        return _summarise_record(records.load(repo, path))
    try:
        text, warning = adr_text(repo, path)
        if entries := read_log(path, printable(text), folders):
            return {"warning": warning}, [_summarise_adr(*entry) for entry in entries]
        if adr := read_adr(path, printable(text), folders):
            return _summarise_adr(adr, text, warning)
        return {}, None
    except KonError as error:
        if is_marked(path, folders) or may_be_log(path):
            return {"warning": str(error)}, None
        return {}, None


def _summarise_verification(stored: records.RecordFiles) -> Summarised:
    answers = answers_in(stored.record)
    head: Head = {
        "path": stored.record.path,
        "verifies": stored.record.settings.verifies,
        "states": {key: answer.state for key, answer in answers.items()},
        "warning": _warning(stored),
    }
    return head, answers


def _summarise_record(stored: records.RecordFiles) -> tuple[Head, Summary | None]:
    record = stored.record
    if not record.readable:
        return {"warning": _warning(stored)}, None
    plan = stored.plan_text
    view = DebateView(record, plan)
    commitments = commitments_of(record, plan)
    head: Head = {
        "id": one_line(record.id),
        "kind": record.protocol,
        "title": one_line(record.title),
        "status": view.own_status,
        "created": _created(record),
        "path": record.path,
        "supersedes": record.settings.supersedes,
        "keys": [each.key for each in commitments],
        "warning": _warning(stored),
    }
    result = result_report(view)
    task = printable(question(record.task))
    argument = printable("\n\n".join([task, *map(body, record.turns)]))
    mentions = _mentions(record, task, argument, printable(plan))
    # A short task is its own title, which a snippet need not repeat.
    text = argument.removeprefix(f"{record.title}\n") + f"\n\n{plan}"
    texts = _searchable(
        title=record.title,
        gist=" ".join([result["decision"], *record.settings.options]),
        text=text,
        name=f"{record.id} {record.settings.ref}",
    )
    return head, Summary(result, list(dict.fromkeys(mentions)), texts, commitments)


def _warning(stored: records.RecordFiles) -> str:
    """The first reason why a record or its plan cannot be read whole, if there is one."""
    if stored.damage:
        first = stored.damage[0]
        return f"{first.path}:{first.line}: {first.message}"
    if stored.plan_problem:
        return f"{names.plan_path(stored.record.path)} cannot be read: {stored.plan_problem}."
    return ""


def _created(record: Record) -> str:
    """When the debate began. A typed record can have only the date in its ID, or nothing."""
    created = record.settings.created or record.id
    date = DATE.match(created)
    if date is None:
        return ""
    return record.settings.created or date[0]


def _mentions(record: Record, task: str, argument: str, plan: str) -> Iterator[Mention]:
    """Yield the files that a debate cites, then those it plans to change, then those it names."""
    yield from _citations(record, task, plan)
    steps = read_plan(plan).section("Steps")
    bare_paths = _BARE_PATH.findall(steps.replace("\\_", "_"))
    yield from _whole_files([*_code_in(steps), *bare_paths], PLANS)
    yield from _whole_files(_code_in(f"{argument}\n\n{plan}"), NAMES)
    yield from _whole_files([f"{folder}/" for folder in record.settings.paths], NAMES)


def _citations(record: Record, task: str, plan: str) -> Iterable[Mention]:
    """Each distinct citation, with the commit of the first turn that made it."""
    commits = [turn.commit for turn in record.turns if turn.commit] or [""]
    cited = [(each, commits[0]) for each in find_citations(task)]
    for turn in record.turns:
        runs = [(line, printable(run)) for line, run in turn.runs]
        cited += [(each, turn.commit) for each in cited_in(runs)]
    page = page_of(plan)
    cited += [(each, commits[-1]) for each in cited_in(page.runs(page.blocks))]
    found: dict[tuple[str, str], Mention] = {}
    for each, commit in cited:
        mention = Mention(each.path, CITES, each.first, each.last, each.quote, commit)
        found.setdefault((each.place, each.quote), mention)
    return found.values()


def _code_in(markdown: str) -> list[str]:
    return [content for _, _, content in code_spans(markdown)]


def _whole_files(texts: Sequence[str], how: str) -> Iterator[Mention]:
    """Yield a mention, with no lines or quote, for each text that looks like a path."""
    for text in dict.fromkeys(texts):
        if path := as_path(text):
            yield Mention(path, how)


def _summarise_adr(adr: Adr, text: str, warning: str = "") -> tuple[Head, Summary]:
    commitments = commitments_of_adr(adr)
    # Only what is needed to link one ADR to another.
    bare = replace(adr, decision="", in_full="", alternatives=(), risks=(), mentions=())
    head: Head = {
        "kind": ADR,
        "keys": [each.key for each in commitments],
        "title": one_line(adr.title),
        "status": adr.status,
        "path": adr.path,
        "created": adr.date or "",
        "warning": warning,
        "adr": asdict(bare),
    }
    decided: Decided | None = None
    if adr.status != "proposed":
        decided = {"date": adr.date, "by": ", ".join(adr.deciders) or None, "how": None}
    result: ResultReport = {
        "decision": adr.decision,
        "decided": decided,
        "rejected_because": "",
        "choices": [],
        "reasons": [],
        "lost": list(adr.alternatives),
        "objections": [],
        "upheld": [],
        "ending": "",
        "dissent": [],
        "absent": [],
        "risks": list(adr.risks),
        "directions": [],
        "disputed": None,
    }
    mentions = list(dict.fromkeys(_whole_files(adr.mentions, NAMES)))
    texts = _searchable(adr.title, adr.decision, text, name=_name(adr.path))
    return head, Summary(result, mentions, texts, commitments)


def _name(path: str) -> str:
    """An ADR's file name, or what stands for one: its place in a log, or its change's folder."""
    if file_of(path) != path or change_files(path):
        return locate(path).stem
    return path.rpartition("/")[2]


def _searchable(title: str, gist: str, text: str, name: str) -> Texts:
    return Texts(*map(_strip_markup, (title, gist, text, name)))


def _strip_markup(markdown: str) -> str:
    """Make text plain enough for a snippet, at a tenth of the cost of parsing it."""
    text = _MARKUP.sub("", markdown.replace("<br>", " "))
    return one_line(_ESCAPED.sub(r"\1", text))
