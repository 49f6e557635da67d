"""Building the prompt for one turn: the seat's whole conversation, rendered from the record.

What all seats share (the task and excerpts of the code) comes first, so that a provider can cache
it. Then come the turns that the seat sees, and last the instructions for this turn.
"""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple

from kon import protocols
from kon.errors import UsageError
from kon.forms import FORMS
from kon.forms.base import Schema
from kon.forms.challenges import BOUNDS
from kon.protocols import protocol_of
from kon.protocols.base import Ask
from kon.providers.base import Message, Traits
from kon.record.headings import title_of
from kon.record.model import Inquiry, Record, Seat, Turn
from kon.record.plan import current_plan, read_plan, without_end
from kon.record.writer import body, context_of, question
from kon.runner import excerpts
from kon.runner.excerpts import NOISE, Excerpts, worth
from kon.storage.config import OVERRIDES, read_template
from kon.storage.repo import Repo
from kon.storage.seat_files import SeatFiles
from kon.text import escape
from kon.text.words import keywords

BY_HAND = Traits(context=40_000, structured=False)  # a person or an agent, through `kon next`
CHARS_PER_TOKEN = 3
_SMALL_CONTEXT = 16_500  # tokens; a model with no more than this gets compact prompts
_MOST_WORDS = 100  # of the commitments, to search for
_MOST_CHANGED = 12  # files of a branch that lead the excerpts


class Prompt(NamedTuple):
    """What is sent to a model for one turn."""

    system: str
    messages: Sequence[Message]
    schema: Schema | None  # of the reply; None for markdown
    compact: bool  # whether it is the short version, for a small model
    files: Collection[str]  # the paths of the code that it shows

    @property
    def text(self) -> str:
        """The system prompt and every message, as one text."""
        return "\n\n".join([self.system, *(message.text for message in self.messages)])


class Prompts:
    """Builds the prompts of one debate at one commit, and chooses their code only once."""

    def __init__(self, repo: Repo, visible: SeatFiles, record: Record) -> None:
        from kon.runner.rendering import Renderer  # slow to import, and few commands need it

        self.repo = repo
        self.visible = visible
        self.diffs: dict[str, str] = {}  # of the branch, by file
        settings = record.settings
        if inquiry := record.inquiry:
            self.diffs = _likeliest_first(visible.diffs(inquiry.base), inquiry)
            asked = [f"{each.text} {each.objection}" for each in inquiry.commitments]
            # The files that a commitment names, a row quoted or the branch changes lead.
            naming = " ".join([*asked, *inquiry.earlier, *islice(self.diffs, _MOST_CHANGED)])
            # Only so many words are looked for, so each commitment gives one in turn.
            in_turn = zip_longest(*map(str.split, [*asked, inquiry.task]), fillvalue="")
            ranked = excerpts.rank(visible, " ".join(chain(*in_turn)), naming, _MOST_WORDS)
            documents = [settings.verifies, *inquiry.exports]
        else:
            goal = read_plan(record.imported).section("Goal")
            words = " ".join([question(record.task), *settings.options, goal])
            naming = f"{context_of(record.task)}\n{record.imported}"
            ranked = excerpts.rank(visible, words, naming, folder=settings.folder)
            documents = [turn.imported_from for turn in record.turns[:1]]  # shown as the plan
        self.candidates = [each for each in ranked if each.file.path not in documents]
        self.overview = cache(partial(excerpts.overview, visible))
        self.select = cache(partial(excerpts.select, self.candidates))
        self.renderer = Renderer(repo)
        self.render = self.renderer.render

    def build(
        self, record: Record, ask: Ask, traits: Traits, *, whole: bool = False, squeeze: int = 1
    ) -> Prompt:
        """Build the prompt for a model with these traits.

        With `whole` it is one message that stands alone. `squeeze` divides the room for whatever
        can be left out, for another try after a prompt did not fit.
        """
        builder = _PromptBuilder(self, traits, squeeze)
        if whole or builder.compact or squeeze > 1 or record.settings.carry_forward:
            messages = [builder.single_message(record, ask)]
        else:
            messages = builder.conversation(record, ask)
        system = self.render("system.j2", **builder.model_values)
        schema = builder.schema(record, ask)
        return Prompt(system, messages, schema, builder.compact, builder.code.shown)


class _PromptBuilder:
    """Writes the parts of one prompt, sized for one model."""

    def __init__(self, prompts: Prompts, traits: Traits, squeeze: int) -> None:
        self.prompts = prompts
        self.squeeze = squeeze
        self.compact = traits.context <= _SMALL_CONTEXT
        self.takes_schema = self.compact and traits.structured
        self.reads_files = traits.tools or traits.workspace
        self.room = traits.context * CHARS_PER_TOKEN // squeeze  # characters
        most = 40_000 if self.reads_files else 100_000  # characters of code
        if self.compact:
            most = 3_500
        budget = 31_000 if traits is BY_HAND else min(self.room // 5, most // squeeze)
        self.diff = write_diff(prompts.diffs, budget)
        self.listing = prompts.overview(min(150, budget // 200))
        self.code = prompts.select(budget - min(len(self.listing), budget // 3))
        self.model_values = {
            "compact": self.compact,
            "tools": traits.tools,
            "workspace": traits.workspace,
            "by_hand": traits is BY_HAND,
        }

    def single_message(self, record: Record, ask: Ask) -> Message:
        """Put everything that the seat needs in one message."""
        parts = [
            self._shared(record),
            *self._fitted_turns(record, ask),
            self._named_code(record, ask).text,
            self._instructions(record, ask),
        ]
        return Message("user", tuple(filter(None, parts)))

    def _fitted_turns(self, record: Record, ask: Ask) -> list[str]:
        """Return the turns that a seat sees, cut to equal shares if there is no room for all."""
        turns: Sequence[Turn] = ask.sees
        if self.compact and (current_plan(record) or ask.answering):
            return []  # the instructions hold the plan and the challenges, and more would distract
        if self.compact and not record.settings.carry_forward:
            latest = {turn.name: turn for turn in turns if turn.kind == "argument"}
            turns = [turn for turn in turns if turn.kind != "argument" or latest[turn.name] is turn]
        shown = list(filter(None, map(_as_shown, turns)))
        room = self.room // (4 if self.compact else 2)
        if sum(map(len, shown)) <= room:
            return shown
        return [clip(text, room // len(shown)) for text in shown]

    def conversation(self, record: Record, ask: Ask) -> list[Message]:
        """Replay the seat's earlier turns as messages, and end with this one. No turn repeats."""
        messages = []
        parts = [self._shared(record)]
        seen: set[int] = set()  # indexes of turns
        last_code = ""
        for then, asked, answer in [*_asked_before(record, ask.seat), (record, ask, None)]:
            unseen = [turn for turn in asked.sees if turn.index not in seen]
            seen.update(turn.index for turn in unseen)
            parts += filter(None, map(_as_shown, unseen))
            code = self._named_code(then, asked).text
            if code and code != last_code:
                parts.append(code)
                last_code = code
            parts.append(self._instructions(then, asked))
            messages.append(Message("user", tuple(parts)))
            parts = []
            if answer:
                seen.add(answer.index)
                # Its author is reminded of the plan too, or of the change to it.
                own = [body(answer), answer.plan, answer.diff and escape.fence(answer.diff, "diff")]
                reply = "\n\n".join(filter(None, own)) or "No change."
                messages.append(Message("assistant", (reply,)))
        return messages

    def schema(self, record: Record, ask: Ask) -> Schema | None:
        """Return the JSON schema of a small model's reply. Any other answers in markdown."""
        if not self.takes_schema:
            return None
        from_plan = self._named_code(record, ask).evidence[:9]
        citations = list(dict.fromkeys([*from_plan, *self.code.evidence]))
        return FORMS[ask.form](record, ask).compact_schema(citations[: excerpts.MAX_EVIDENCE])

    def _shared(self, record: Record) -> str:
        """Render the opening that is the same for every seat: the task, the files and the code."""
        opening = self.prompts.render(
            "shared.j2",
            task=clip(record.task, self.room // (5 if self.compact else 2)),
            options=record.settings.options,
            folder=record.settings.folder,
            files="" if self.compact else self.listing,
            excerpts=self.code.text,
            **self.model_values,
        )
        return "\n\n".join(filter(None, [opening, self.diff]))

    def _named_code(self, record: Record, ask: Ask) -> Excerpts:
        """Return the code that earlier turns cite or name, for a seat that cannot go and look."""
        needs_plan_code = FORMS[ask.form].needs_plan_code
        if self.reads_files or self.squeeze > 1 or (self.compact and not needs_plan_code):
            return Excerpts()
        plan = current_plan(record)
        most = 2_000 if self.compact else 12_000
        budget = min(most, self.room // 4 - len(plan))
        said = [body(turn) for turn in reversed(ask.sees) if not turn.is_imported]
        if budget < 500 or not (plan or said):
            return Excerpts()
        text = "\n\n".join([plan, *said])
        passages = excerpts.named_in(self.prompts.visible, text, self.prompts.candidates)
        named = excerpts.select(passages, budget, earlier=self.code)
        title = "Code that the plan names" if needs_plan_code else "Code that earlier turns name"
        return replace(named, text=named.text and f"# {title}\n\n{named.text}")

    def _instructions(self, record: Record, ask: Ask) -> str:
        """Render the form's template. No value names a model, or another seat's stance."""
        settings, seat = record.settings, ask.seat
        role = f"roles/{seat.role}.md"
        persona = seat.role and read_template(self.prompts.repo, role)
        if persona is None:
            raise UsageError(f"There is no role '{seat.role}'. Add {OVERRIDES}/{role}.")
        schema = self.schema(record, ask)
        plan = current_plan(record)
        if record.imported:
            plan = without_end(plan)
            if self.compact:
                plan = clip(plan, self.room // 3)
        return self.prompts.renderer.render_turn(
            f"{ask.form}.j2",
            **self.model_values,
            **protocol_of(record).prompt_values(record, ask),
            protocol=record.protocol,
            question=clip(question(record.task), 600),
            name=seat.name,
            option=seat.option,
            lens=seat.brief,
            stance=seat.stance,
            persona=persona.strip(),
            parity=seat.parity,
            round=ask.number,
            rounds=settings.rounds,
            options=settings.options,
            topics=settings.require,
            words=settings.words,
            converge=settings.converge,
            plan=plan and escape.fence(plan, "markdown"),
            directions=[body(turn) for turn in record.of("direction")],
            answering=[{"id": c.id, "title": c.title, "body": c.body} for c in ask.answering],
            from_reviewer=ask.kind == "review-responses",
            first_id=f"C{record.next_number('C')}",
            rejected=[t.challenge.id for t in record.threads() if t.verdict == "rejected"],
            bounds=BOUNDS,
            schema=json.dumps(_example(schema)) if schema else "",
        )


def _example(schema: Schema) -> Any:
    """Return an answer with blanks to fill in. Shown the schema, a small model copies it back."""
    if "anyOf" in schema:
        return _example(schema["anyOf"][0]) | {"worth_fixing": "yes or no"}
    if "properties" in schema:
        return {key: _example(inner) for key, inner in schema["properties"].items()}
    if "items" in schema:
        return [_example(schema["items"])] * schema.get("minItems", 1)
    values = schema.get("enum", ())
    if values and "`" not in values[0]:  # citations are too long to list
        return " or ".join(values[:3])
    if opening := re.match(r"\^([\w, ]*)", schema.get("pattern", "")):
        return f"{opening[1]}..."
    return "..."


# The turns of a record, as the text that a seat is shown.


def _asked_before(record: Record, seat: Seat) -> Iterator[tuple[Record, Ask, Turn]]:
    """Replay the protocol for each turn of a seat: the record as it stood, the ask and the turn."""
    for index, turn in enumerate(record.turns):
        if turn.name == seat.name:
            before = replace(record, turns=record.turns[:index], inquiry=None)
            for ask in protocols.waiting(before):
                if (ask.seat.name, ask.kind) == (turn.name, turn.kind):
                    yield before, ask, turn


def _as_shown(turn: Turn) -> str:
    """Return a turn as another seat reads it, under its heading."""
    # An absent seat's recorded error could name its model.
    said = "This seat gave no turn." if turn.kind == "absent" else body(turn)
    return said and f"## {title_of(turn)}\n\n{said}"


def clip(text: str, most: int) -> str:
    """Cut a text to `most` characters, and say so if any were lost."""
    if len(text) <= most:
        return text
    return f"{text[:most]}\n\n… (cut to fit this model's context)"


# The branch's diff, as the Verifier is shown it.

_SHORTEST_DIFF = 300  # characters; of a file that gets less room, only the name is given


def _likeliest_first(diffs: Mapping[str, str], inquiry: Inquiry) -> dict[str, str]:
    """Order a branch's files by how many of the commitments' words each has, the rare ones most."""
    text = " ".join([inquiry.task, *(f"{c.text} {c.detail}" for c in inquiry.commitments)])
    lowered = {path: diff.lower() for path, diff in diffs.items() if not NOISE.search(path)}
    scores = dict.fromkeys(diffs, 0.0) | dict.fromkeys(lowered, 1.0)
    for word in keywords(text)[:_MOST_WORDS]:
        holding = [path for path, diff in lowered.items() if word in diff]
        for path in holding:
            scores[path] += worth(path) / len(holding)
    return {
        path: diffs[path] if path in lowered else clip(diffs[path], _SHORTEST_DIFF)  # a lock file
        for path in sorted(diffs, key=lambda path: -scores[path])
    }


def write_diff(diffs: Mapping[str, str], budget: int) -> str:
    """Write the branch's diff. If it does not fit, the first files get the most room."""
    if not diffs:
        return ""
    shown: list[str] = []
    rest = sum(map(len, diffs.values()))
    for diff in diffs.values():
        rest -= len(diff)
        share = max(budget // min(len(diffs) - len(shown), 4), budget - rest)
        if share < min(len(diff), _SHORTEST_DIFF):
            break
        shown.append(clip(diff, share))
        budget -= len(shown[-1])
    parts = ["# What this branch changes", escape.fence("\n".join(shown), "diff")]
    if left_out := list(diffs)[len(shown) :]:
        names = clip(", ".join(map(escape.code, left_out)), budget + _SHORTEST_DIFF)
        parts.append(f"Changed files that there is no room to show: {len(left_out):,}. {names}")
    return "\n\n".join(parts)
