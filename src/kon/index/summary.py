"""Reading files into what the index keeps of them, on several processors if they are many."""

import gc
import os
import pickle
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from posixpath import basename
from typing import NamedTuple

from kon import protocols
from kon.adr.paths import change_files, file_of, is_marked, locate, may_be_log
from kon.adr.reader import is_unread_log, log_entries, read_adr, read_log
from kon.adr.vocabulary import Adr, commitments_of_adr
from kon.errors import KonError
from kon.index.entry import ADR, Head
from kon.index.paths import CITES, NAMES, PLANS, Mention, as_path
from kon.index.tables import Texts
from kon.proof import Answer, Commitment
from kon.protocols.people import open_questions
from kon.protocols.verify import commitments_of
from kon.record import format
from kon.record.citations import cited_in, find_citations
from kon.record.model import Record
from kon.record.plan import page_of, read_plan
from kon.record.verification import answers_in
from kon.record.writer import body, question
from kon.reports.debate import DATE, DebateView, result_report
from kon.reports.model import Decided, ResultReport
from kon.storage import records
from kon.storage.repo import Repo
from kon.text.escape import code_spans
from kon.text.strings import one_line, printable

_BARE_PATH = re.compile(r"(?<![\w./@:\\-])(?:[\w.@-]{1,80}/){0,20}[\w@-][\w.@-]{0,80}[./]\w{1,40}")
# Each alternative starts with a literal character, which lets `re` skip to the next one.
_MARKUP = re.compile(
    r"<!--.{0,2000}?-->|</?(?:details|summary|br)>|#(?<![^\n]#)#* |\*\*|---+|``*", re.S
)
_TABLE_ROW = re.compile(r"\n[ >]*\|.*")
_CELL_EDGE = re.compile(r"(?<!\\)\|(?: *:?-+:? *(?=\|))?")
_ESCAPED = re.compile(r"\\([!-/:-@\[-`{-~])")
# The fields of an `Adr` that link it to others, and those that the site shows beside its title.
_LINKING = (
    *("path", "title", "number", "status", "date", "deciders", "debate", "needs_peers"),
    *("supersedes_refs", "superseded_by_refs"),
)


class Summary(NamedTuple):
    """What queries need of one record or ADR."""

    result: ResultReport
    mentions: list[Mention]  # some may be repeated
    texts: Texts
    commitments: list[Commitment]


# A head for the listing, with the summary of a record or an ADR, or a verification's answers.
Summarised = tuple[Head, Summary | dict[str, Answer] | None]


def summarise(repo: Repo, path: str, folders: Sequence[str]) -> list[Summarised]:
    """Read a file. It comes first, and then each of its entries if it is a decision log.

    A file that is no decision itself has an empty head, or one with only a warning.
    """
    if format.is_verification(path):
        stored = records.load(repo, path)
        answers, verifies = answers_in(stored.record), stored.record.settings.verifies
        return [(Head(verifies=verifies, keys=list(answers), warning=_warning(stored)), answers)]
    if path.startswith(f"{format.FOLDER}/"):
        return [_summarise_record(records.load(repo, path))]
    warning = ""
    try:
        text = printable(adr_text(repo, path))
        if entries := read_log(path, text, folders):
            return [({}, None), *(_summarise_adr(*entry) for entry in entries)]
        if adr := read_adr(path, text, folders):
            return [_summarise_adr(adr, text)]
        if is_unread_log(path, text):
            warning = f"{path} looks like a decision log, but no entry can be told apart in it. "
            warning += "Give each decision a heading, such as `## D-1 Use Postgres`."
    except KonError as error:
        if is_marked(path, folders) or may_be_log(path):
            warning = str(error)
    return [({"warning": warning}, None)]


def adr_text(repo: Repo, path: str) -> str:
    """The text of an ADR in the work tree: a file, an entry of a log, or an OpenSpec change."""
    file = file_of(path)
    try:
        texts = [records.read_file(repo, each) for each in change_files(file) or [file]]
    except ValueError as error:
        raise KonError(f"{file} cannot be read: {error}.") from None
    text = "\n\n".join(filter(None, texts))
    if file == path:
        return text
    entries = log_entries(file, printable(text))
    return next((each.text for each in entries if path == f"{file}#{each.anchor}"), "")


def _summarise_record(stored: records.RecordFiles) -> Summarised:
    record = stored.record
    if not record.readable:
        return {"warning": _warning(stored)}, None
    plan = stored.plan_text
    view = DebateView(record, plan)
    commitments = commitments_of(record, plan)
    created = record.settings.created  # a typed record can have only a date in its ID, or nothing
    date = DATE.match(created or record.id)
    head: Head = {
        "id": one_line(record.id),
        "kind": record.protocol,
        "title": one_line(record.title),
        "status": view.own_status,
        "created": (created or date[0]) if date else "",
        "supersedes": record.settings.supersedes,
        "keys": [each.key for each in commitments],
        "warning": _warning(stored),
    }
    if view.own_status in ("open", "proposed") and not record.typed:
        head["wanted"] = _turn_wanted(record) if view.own_status == "open" else _choices(view)
    result = result_report(view)
    task = printable(question(record.task))
    argument = printable("\n\n".join([task, *map(body, record.turns)]))
    mentions = _mentions(record, task, argument, printable(plan))
    # A short task is its own title, which a snippet need not repeat.
    text = argument.removeprefix(f"{record.title}\n") + f"\n\n{plan}"
    gist = " ".join([result["decision"], *record.settings.options])
    texts = _searchable(record.title, gist, text, f"{record.id} {record.settings.ref}")
    return head, Summary(result, mentions, texts, commitments)


def _turn_wanted(record: Record) -> tuple[str, list[str]]:
    """Whose turn it is, and the command that goes on."""
    name, seats = shlex.quote(record.id), [ask.seat for ask in protocols.waiting(record)]
    wanted = f"Waiting for {', '.join(seat.name for seat in seats) or 'its last step'}."
    commands = [f"kon resume {name}"]
    if seats and all(seat.manual for seat in seats):
        commands = [f"kon next {name} --seat {shlex.quote(seat.name)}" for seat in seats]
    return one_line(" ".join([wanted, *open_questions(record)])), commands


def _choices(view: DebateView) -> tuple[str, list[str]]:
    """The questions that an approver has to answer, and the commands that decide the debate."""
    name, wanted, choices = shlex.quote(view.record.id), ["Approve it or reject it."], ""
    for asked in map(view.question, view.decisions):
        if not asked["chosen"]:
            wanted.append(f"{asked['id']}: {asked['question']}")
        if not (asked["chosen"] or asked["default"]):
            wanted += [f"({number}) {each}" for number, each in enumerate(asked["options"], 1)]
            choices += f" --choose {asked['id']}={1 if asked['options'] else 'ANSWER'}"
    return " ".join(wanted), [f"kon approve {name}{choices}", f"kon reject {name} -m WHY"]


def _warning(stored: records.RecordFiles) -> str:
    """The first reason why a record or its plan cannot be read whole, if there is one."""
    if stored.damage:
        first = stored.damage[0]
        return f"{first.path}:{first.line}: {first.message}"
    if stored.plan_problem:
        return f"{format.plan_path(stored.record.path)} cannot be read: {stored.plan_problem}."
    return ""


def _mentions(record: Record, task: str, argument: str, plan: str) -> list[Mention]:
    """The files that a debate cites, then those it plans to change, then those it names.

    A citation has the commit of the first turn that made it.
    """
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
    steps = read_plan(plan).section("Steps")
    planned = [code for _, _, code in code_spans(steps)]
    planned += _BARE_PATH.findall(steps.replace("\\_", "_"))
    named = [code for _, _, code in code_spans(f"{argument}\n\n{plan}")]
    named += [f"{each}/" for each in record.settings.paths]
    return [*found.values(), *_whole_files(planned, PLANS), *_whole_files(named, NAMES)]


def _whole_files(texts: Sequence[str], how: str) -> list[Mention]:
    """A mention, with no lines or quote, for each text that looks like a path."""
    return [Mention(path, how) for path in map(as_path, dict.fromkeys(texts)) if path]


def _summarise_adr(adr: Adr, text: str) -> Summarised:
    commitments = commitments_of_adr(adr)
    head: Head = {
        "kind": ADR,
        "keys": [each.key for each in commitments],
        "title": one_line(adr.title),
        "status": adr.status,
        "path": adr.path,
        "created": adr.date or "",
        "adr": {name: getattr(adr, name) for name in _LINKING},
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
    named = [Mention(path, NAMES) for path in adr.files] + _whole_files(adr.mentions, NAMES)
    name = basename(adr.path)
    if file_of(adr.path) != adr.path or change_files(adr.path):
        name = locate(adr.path).stem  # its place in a log, or its change's folder
    texts = _searchable(adr.title, adr.decision, text, name)
    return head, Summary(result, named, texts, commitments)


def _searchable(*texts: str) -> Texts:
    return Texts(*map(_strip_markup, texts))


def _strip_markup(markdown: str) -> str:
    """Make text plain enough for a snippet, at a tenth of the cost of parsing it."""
    text = _TABLE_ROW.sub(lambda row: _CELL_EDGE.sub(" ", row[0]), markdown)
    text = _MARKUP.sub("", text.replace("<br>", " "))
    return one_line(_ESCAPED.sub(r"\1", text))


# Many files at once, as the first query in a clone must read them

# Not multiprocessing: it would run the caller's main module again, or fork one that has threads.
_WORKER = "from kon.index.summary import work; work()"
_LEAST_SHARE = 150  # files; for fewer, a worker takes longer to start than it saves
_MOST_PROCESSES = 4


def summarise_all(
    repo: Repo, paths: Sequence[str], folders: Sequence[str]
) -> Iterator[list[Summarised]]:
    """What `summarise` gives for each path, in order. If a worker fails, its share is done here."""
    count = max(1, min(_processors(), _MOST_PROCESSES, len(paths) // _LEAST_SHARE))
    size = len(paths) // count + 1
    jobs = [(repo, paths[n * size : (n + 1) * size], folders) for n in range(count)]
    with ThreadPoolExecutor() as pool:
        results = pool.map(_in_worker, jobs[1:])
        yield from _each(*jobs[0])
        for job in jobs[1:]:
            yield from next(results) or _each(*job)


def _each(repo: Repo, paths: Sequence[str], folders: Sequence[str]) -> Iterator[list[Summarised]]:
    return (summarise(repo, path, folders) for path in paths)


def _processors() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _in_worker(job: object) -> list[list[Summarised]]:
    """A worker's results. Empty if it failed, or if a start-up file printed something."""
    # With -P, the worker imports nothing from the current folder, which may be anyone's clone.
    command = [sys.executable, "-P", "-c", _WORKER]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    with suppress(OSError, pickle.UnpicklingError, EOFError):
        done = subprocess.run(command, env=env, input=pickle.dumps(job), capture_output=True)
        return list(pickle.loads(done.stdout))
    return []


def work() -> None:
    """Be a worker: read a job from stdin, and write its summaries to stdout."""
    gc.set_threshold(500_000)  # parsing makes many short-lived objects, and few cycles
    pickle.dump(list(_each(*pickle.load(sys.stdin.buffer))), sys.stdout.buffer)
