"""A repository of many realistic debates, for benchmarks.

kon's own writer makes one record for each way of ending, with `${name}` where the words go. Filling
those in is a thousand times quicker than writing each record, and keeps every diff and quote true.
"""

import random
import subprocess
from collections import defaultdict
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from string import Template

from kon.protocols import people
from kon.protocols.standing import plan_file
from kon.record import format, writer
from kon.record.model import LAYOUT, Challenge, Response, Seat, Settings, Turn
from kon.record.plan import diff
from kon.record.reader import parse

AREAS = ("billing", "catalog", "search", "shipping", "accounts", "reports", "gateway", "storage")
THINGS = (
    *("invoice", "refund", "price", "coupon", "parcel", "session", "webhook", "thumbnail"),
    *("ledger", "basket", "review", "payout", "address", "export", "token", "quota", "receipt"),
    *("supplier", "forecast", "voucher", "manifest", "tariff", "profile", "bundle", "claim"),
)
_VERBS = ("Cache", "Batch", "Retry", "Paginate", "Encrypt", "Shard", "Throttle", "Stream", "Audit")
_CAUSES = (
    *("when the upstream service times out", "while a deploy is half finished"),
    *("once the table passes a million rows", "if two workers take the same job"),
    *("after a failover to the replica", "during the nightly import", "on a cold start"),
    *("when a customer submits the form twice", "under the holiday peak", "if the clock drifts"),
)
_EFFECTS = (
    *("is fetched again for every caller", "stays in memory until the process restarts"),
    *("is written twice and nobody is told", "holds a connection that the pool needs"),
    *("is served stale for several minutes", "blocks the queue behind it"),
    *("loses its idempotency key", "is logged with the customer's details", "skips validation"),
)
_SOURCE = Template('''"""Loading and saving each ${thing}."""

from shop import client, database

TIMEOUT = 30


def load_${thing}(key):
    row = database.fetch("${thing}", key)
    if row is None:
        row = client.get(f"/${area}/${thing}/{key}")
    return row


def save_${thing}(key, value):
    database.write("${thing}", key, value)
    client.notify("${thing}.saved", key)
''')
_QUOTES = (
    (9, 'row = database.fetch("${thing}", key)'),
    (11, "row = client.get("),
    (16, 'database.write("${thing}", key, value)'),
    (17, 'client.notify("${thing}.saved", key)'),
    (5, "TIMEOUT = 30"),
)
_TITLES = ("Nothing bounds it", "A failure is silent", "The step has no test", "It is too much")
_VERDICTS = ("accepted", "rejected", "accepted", "deferred")
_PLAN = """# Plan: ${title}

## Goal

${title}, so that none ${effect}.

## Current status

${s0} It is read in one place (`${file}:9`).

## Approaches

- Change `${file}` alone (chosen). ${s1}
- Put a service in front of it. ${s2}

## Steps

1. Wrap the loader in `${file}`. ${s3}
   Acceptance: a second call makes no request.
2. Call it from `${other}`. ${s4}
   Acceptance: the old path is never taken.

## Risks

- ${s5}
"""
_REVISED = """
## Decisions needed

1. D1 (C4): Keep the old path behind a flag?
   - Yes, for one release [**default**]
   - No, remove it now

## Debate revisions

- C1: Step 1 sets a limit. Why: ${s12}
- C3: Step 2 gets a test. Why: ${s14}"""
_ENDINGS = ("terminal",) * 6 + ("script", "yolo", "rejected", "proposed")
_COMMITS = 200
_FIRST_DAY = date(2023, 1, 9)


def make_repository(folder: Path | str, debates: int) -> Path:
    """A committed repository with 200 source files, and so many design debates of about 10 KB."""
    root, chance = Path(folder), random.Random(debates)
    modules = [(area, thing) for area in AREAS for thing in THINGS]
    _write(root, {_file(a, t): _SOURCE.substitute(area=a, thing=t) for a, t in modules})
    _git(root, "init", "-q", "--initial-branch=main")
    _git(root, "add", "-A")
    _git(root, "commit", "-qm", "Add the shop")
    base = _git(root, "rev-parse", "HEAD")
    forms = {ending: _forms(ending, base) for ending in set(_ENDINGS)}
    batches: dict[int, dict[str, str]] = defaultdict(dict)
    trailers: dict[int, str] = {}
    last_on: dict[str, str] = {}
    for number in range(debates):
        words = _words(chance, modules, _FIRST_DAY + timedelta(1000 * number // debates), number)
        record, plan = (form.substitute(words) for form in forms[chance.choice(_ENDINGS)])
        if words["file"] in last_on and chance.random() < 0.1:
            record = record.replace("seats:", f"supersedes: [{last_on[words['file']]}]\nseats:", 1)
        last_on[words["file"]] = words["id"]
        path, batch = format.record_path("design", words["id"]), _COMMITS * number // debates
        batches[batch] |= {path: record, format.plan_path(path): plan}
        source = _SOURCE.substitute(words) + f"\n\nREVISION = {number}\n"
        batches[batch][words["file"]] = source
        trailers[batch] = f"{trailers.get(batch, '')}Kon-Debate: {words['id']}\n"
    _import(root, base, [(f"Build it\n\n{trailers[n]}", files) for n, files in batches.items()])
    return root


def _file(area: str, thing: str) -> str:
    return f"src/{area}/{thing}.py"


def _words(
    chance: random.Random, modules: list[tuple[str, str]], day: date, number: int
) -> dict[str, str]:
    def sentence() -> str:
        subject = thing if chance.random() < 0.9 else chance.choice(THINGS)
        return f"Each {subject} {effect()} {chance.choice(_CAUSES)}."

    def effect() -> str:
        return chance.choice(_EFFECTS)

    area, thing = chance.choice(modules)
    title = f"{chance.choice(_VERBS)} {thing} lookups in {area}"
    words = {"area": area, "thing": thing, "title": title, "effect": effect(), "day": str(day)}
    words |= {"file": _file(area, thing), "other": _file(*chance.choice(modules))}
    words["id"] = f"{day}-{format.slug(title)}-{number:04x}"
    words |= {f"s{n}": sentence() for n in range(16)}
    return words | {f"p{n}": " ".join(sentence() for _ in range(7)) for n in range(8)}


def _forms(ending: str, base: str) -> tuple[Template, Template]:
    """A record and its plan's file."""

    def marked(turn: Turn, by: str = "anthropic:claude-opus-5-6") -> Turn:
        marker = {"by": by, "at": "2000-01-01T09:14:41Z", "commit": base[:12]}
        marker |= {"in": 5120, "out": 610}
        return replace(turn, meta=marker | dict(turn.meta))

    def cited(index: int) -> str:
        return "`${{file}}:{}` `{}`".format(*_QUOTES[index])

    seats = tuple(Seat(name, "anthropic:claude-opus-5-6") for name in ("Azusa", "Mugi"))
    settings = Settings(
        "THE-ID", "design", "2000-01-01T09:14:07Z", base, seats=seats, layout=LAYOUT
    )
    draft = _PLAN.rstrip()
    revised = draft.replace("${s3}", "Keep at most 10,000.").replace("${s4}", "Test it. ${s6}")
    challenges = tuple(
        Challenge(f"C{n + 1}", title, f"${{p{n + 3}}}\n\nEvidence: {cited(n)}")
        for n, title in enumerate(_TITLES)
    )
    changes = ("Step 1 sets a limit", "none", "Step 2 gets a test", "D1")
    rows = tuple(
        Response(f"C{n + 1}", verdict, f"${{s{n + 12}}}", changes[n])
        for n, verdict in enumerate(_VERDICTS)
    )
    turns = [
        Turn("exploration", "Azusa", text=f"${{p1}} See {cited(4)}.\n\n${{p2}}"),
        Turn("plan", "Mugi", 1, plan=draft),
        Turn("challenges", "Azusa", 1, {}, "${s7}", challenges, closing="4 challenges raised."),
        Turn("responses", "Mugi", 1, responses=rows, diff=diff(draft, f"{revised}\n{_REVISED}")),
    ]
    text = writer.begin(settings, "THE-TITLE", "${p0}\n\n${p7}")
    text = writer.append(text, list(map(marked, turns)))
    if ending == "rejected":
        rejection = people.rejection(parse(text)[0], "Tester", "${s8}")
        text = writer.append(text, [marked(rejection, "Tester")])
    elif ending != "proposed":
        approval = people.approval(parse(text)[0], "Tester", ending, {})
        text = writer.append(text, [marked(approval, "Tester")])
    plan = plan_file(parse(text)[0])
    for fixed, name in (("THE-ID", "id"), ("THE-TITLE", "title"), ("2000-01-01", "day")):
        text = text.replace(fixed, f"${{{name}}}")
        plan = plan.replace(fixed, f"${{{name}}}")
    return Template(text), Template(plan)


def _import(root: Path, base: str, commits: list[tuple[str, dict[str, str]]]) -> None:
    stream = [f"reset refs/heads/main\nfrom {base}\n"]
    for number, (message, files) in enumerate(commits):
        who = f"Tester <tester@example.com> {1_700_000_000 + number * 86_400} +0000"
        stream.append(f"commit refs/heads/main\ncommitter {who}\ndata <<END\n{message}END\n")
        stream += (f"M 644 inline {path}\ndata <<END\n{text}END\n" for path, text in files.items())
    _git(root, "fast-import", "--quiet", stdin="".join(stream))
    _git(root, "reset", "-q", "--hard")


def _write(root: Path, files: dict[str, str]) -> None:
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text, encoding="utf-8")


def _git(root: Path, *args: str, stdin: str = "") -> str:
    settings = (
        "user.name=Tester",
        "user.email=tester@example.com",
        "commit.gpgSign=false",
        "gc.auto=0",
    )
    command = ["git", *(word for setting in settings for word in ("-c", setting)), *args]
    done = subprocess.run(
        command, cwd=root, input=stdin, stdout=subprocess.PIPE, encoding="utf-8", check=True
    )
    return done.stdout.strip()
