"""The forms that argue for an option and choose one.

`position` and `ruling` are those of `decide`, and `argument` and `synthesis` those of a panel.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from kon.checks import speakers
from kon.checks.answers import is_placeholder
from kon.forms.base import (
    Form,
    JsonObject,
    Prose,
    Schema,
    array,
    as_list,
    as_text,
    choice,
    line,
    list_item,
    paragraph,
    shape,
)
from kon.protocols.seats import Vote, normal
from kon.record.model import Turn
from kon.record.ruling import Ruling, read_ruling, write_ruling
from kon.text import escape
from kon.text.markdown import plain, plain_with_code
from kon.text.words import covers

# The `position` form: an advocate's paper for one option, within a limit of words.

_UNSPACED_SCRIPT = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")


class Position(Prose):
    """A paper that defends the seat's option, and covers each required topic."""

    progress = "is making the case"

    def read(self, turn: Turn, reply: str) -> Turn:
        settings, own = self.record.settings, self.ask.seat.option
        # In a script without spaces, two characters count as one word.
        spaced, unspaced = _UNSPACED_SCRIPT.subn(" ", reply)
        words = sum(any(map(str.isalnum, word)) for word in spaced.split()) + unspaced // 2
        if words > settings.words:
            self.refuse(f"The paper has {words} words. Cut it to {settings.words}.")
        for topic in settings.require:
            if not covers(reply, topic):
                self.advise(f"The paper must cover {topic}. Name it where you do.")
        if speakers.concedes(reply) or speakers.side_taken(reply, own, settings.options) != own:
            self.advise(f"The paper must defend {own}, with no concession to another option.")
        return super().read(turn, f"{speakers.DEFENDS}{escape.literal(own)}\n\n{reply}")

    def compact_schema(self, citations: Sequence[str]) -> Schema:
        """The case and each required topic get an equal share, at three characters to a word."""
        topics = self.record.settings.require
        share = max(self.record.settings.words * 3 // (len(topics) + 1) - 25, 12)
        fields = {"case": line(min(share, 420))} | dict.fromkeys(topics, line(min(share, 300)))
        return shape(**fields)

    def from_json(self, data: JsonObject) -> Iterator[str]:
        """The first field is the case. Each later one is labelled with its topic."""
        for index, (topic, said) in enumerate(data.items()):
            yield paragraph(said, f"**{escape.literal(topic.capitalize())}:** " if index else "")


# The `ruling` form: the chosen option, one sentence of decision, its reasons and its risks.

REASONS, RISKS = 3, 2  # how many of each a ruling lists
SECOND_SENTENCE = re.compile(r"(?<!\bvs)(?<!\b[a-zA-Z])(?<!\betc)(?<!\bapprox)[.!?]\s+[A-Z]")
# The start of a line that has a label, as a heading, a bullet or in bold. Its name is filled in.
_LABEL = (
    r"(?im)^ ?(?:#{{1,6}} |[-+*] )?(?P<opened>[*_]*)(?P<name>{})"
    r"(?P<closed>[*_]*(?: *[:：][*_]*|$))"
)
# What follows a label: a line, and the others of its paragraph up to a heading or the next label.
_VALUE = (
    r"\s*(?P<value>(?!#).*)"
    r"(?P<more>(?:\n(?!#|\W{0,6}(?:option|decision)[*_]* *(?:[:：]|$)).+)*)"
)


def match_option(answer: str, options: Sequence[str]) -> str:
    """Return the option that an answer names, whatever its case, quotes or markup, or nothing."""
    spellings = set(map(normal, [answer, plain(answer), plain_with_code(answer)]))
    return next((option for option in options if normal(option) in spellings), "")


def checked_ruling(form: Form, reply: str) -> str:
    """Return a ruling as the record writes it, and tell the form whatever is wrong with it."""
    ruling, options = read_ruling(reply), form.record.settings.options
    option = match_option(ruling.option, options)
    if not option:
        form.refuse(f"`Option:` must be one of: {'; '.join(options)}.")
    without_code = re.sub("`[^`]*`", "code", ruling.decision)
    if is_placeholder(ruling.decision) or SECOND_SENTENCE.search(without_code):
        form.refuse("`Decision:` must be followed by one sentence.")
    lists = (("Reasons", ruling.reasons, REASONS), ("Accepted risks", ruling.risks, RISKS))
    for title, items, wanted in lists:
        count = sum(not is_placeholder(item) for item in items)
        if count != wanted:
            form.refuse(f"`### {title}` must list {wanted}, and lists {count}.")
    return write_ruling(ruling._replace(option=escape.literal(option)))


def _without_closing_emphasis(field: re.Match[str]) -> str:
    """The value in a line such as `**Label: value**`, without the label's last `**`."""
    if re.search("[*_`]", field["closed"]):
        return field["value"]
    return re.sub(rf"{re.escape(field['opened'])}(\.?)$", r"\1", field["value"])


class Judgement(Form):
    """An Architect's ruling."""

    progress = "is weighing the papers"

    def normalise(self, reply: str) -> str:
        """Put `Option:` and `Decision:` first, a line each, and the two lists under `###` headings.

        The labels may have been written as headings, bullets or bold lines, and in any order.
        """
        reply = re.sub(_LABEL.format("reasons|accepted risks") + " *$", r"\n### \g<name>\n", reply)
        for name in ("Decision", "Option"):
            if field := re.search(_LABEL.format(name) + _VALUE, reply):
                value = _without_closing_emphasis(field) + field["more"].replace("\n", " ")
                reply = f"{name}: {value}\n\n{reply[: field.start()]}{reply[field.end() :]}"
        return reply

    def read(self, turn: Turn, reply: str) -> Turn:
        return replace(turn, text=checked_ruling(self, reply))

    def compact_schema(self, citations: Sequence[str]) -> Schema:
        sentence = line(180)
        return shape(
            option=choice(self.record.settings.options),
            decision=sentence,
            reasons=array(sentence, REASONS, REASONS),
            accepted_risks=array(sentence, RISKS, RISKS),
        )

    def from_json(self, data: JsonObject) -> Iterator[str]:
        option, decision = as_text(data.get("option")), as_text(data.get("decision"))
        reasons = tuple(map(list_item, as_list(data.get("reasons"))))
        risks = tuple(map(list_item, as_list(data.get("accepted_risks"))))
        yield write_ruling(Ruling(option, decision, reasons, risks))


# The forms of a panel: a seat's `argument` in one round, and the `synthesis` that ends it.

_VERDICT = re.compile(
    r"(?:^(?:#{1,6} |> |[-+*] )?|(?<=[.!?。] ))(?P<opened>[*_`]*)(?:my |final ){0,2}verdict"
    r"(?P<closed>[*_`]*(?: *[:：]| [-–—] |(?=\n))[*_]*)"
    r"\s*(?P<value>\S.*)(?:\n+[-*_]{3,})?\Z",
    re.IGNORECASE | re.MULTILINE,
)
_VERDICT_WITHIN = 1000  # characters of the reply's end
_ONE_WORD = {"type": "string", "pattern": "^[A-Za-z][A-Za-z0-9+#-]{0,19}$"}  # of a small model


def split_verdict(reply: str) -> tuple[str, str]:
    """Split a reply into its argument and the verdict that ends it, which may be empty."""
    found = _VERDICT.search(reply, max(len(reply) - _VERDICT_WITHIN, 0))
    if not found:
        return reply, ""
    return reply[: found.start()].rstrip(), _without_closing_emphasis(found)


class Argument(Prose):
    """In a debate that seeks agreement, an argument ends in a verdict: an option, or one word."""

    progress = "is arguing"
    stands_alone = True

    def read(self, turn: Turn, reply: str) -> Turn:
        if not self.record.settings.converge:
            return super().read(turn, reply)
        argument, given = split_verdict(reply)
        if options := self.record.settings.options:
            verdict = match_option(given, options)
            wanted = f"one of: {'; '.join(options)}"
        else:
            verdict = normal(given.replace("\\", ""))
            wanted = "one word"
        if not verdict or not (options or re.fullmatch(r"\S{1,60}", verdict)):
            self.refuse(f"The last line must be `Verdict:` and {wanted}.")
        elif not argument.strip():
            self.refuse("A verdict alone is no turn. Give the argument for it first.")
        text = f"{escape.prose(argument)}\n\nVerdict: {escape.literal(verdict)}"
        return replace(turn, text=text, meta={**turn.meta, "verdict": verdict})

    def compact_schema(self, citations: Sequence[str]) -> Schema:
        settings, fields = self.record.settings, {"argument": line(480, 60)}
        if settings.converge:
            fields["verdict"] = choice(settings.options) if settings.options else _ONE_WORD
        return shape(**fields)

    def from_json(self, data: JsonObject) -> Iterator[str]:
        yield paragraph(data.get("argument"))
        yield paragraph(data.get("verdict"), "Verdict: ")


class Synthesis(Prose):
    """A seat of the minority that the synthesis does not name is added, with its verdict."""

    progress = "is summing up"
    stands_alone = True

    def read(self, turn: Turn, reply: str) -> Turn:
        said = plain(reply).casefold()
        views = "; ".join(
            f"{escape.literal(name)} held {escape.code(verdict)}"
            for name, verdict in Vote(self.record).minority.items()
            if not re.search(rf"(?<!\w){re.escape(name.casefold())}(?!\w)", said, re.ASCII)
        )
        if views:
            if "minority" not in said and "dissent" not in said:
                self.advise(f"Name the minority view, and its case: {views}.")
            reply = f"{escape.prose(reply)}\n\n_Added by kon, from the verdicts:_ {views}."
        return super().read(turn, reply)

    def compact_schema(self, citations: Sequence[str]) -> Schema:
        return shape(answer=line(420, 60), minority_view=line(260))

    def from_json(self, data: JsonObject) -> Iterator[str]:
        yield paragraph(data.get("answer"))
        yield paragraph(data.get("minority_view"), "The minority view: ")
