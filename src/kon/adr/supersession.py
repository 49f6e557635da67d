"""Which ADR supersedes which. To replace only a part of one does not count."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from kon.adr.fields import Fields, head_of
from kon.adr.outline import LINK, Outline, flat_text, link_target
from kon.adr.paths import locate, split_name
from kon.adr.vocabulary import PARTLY, Adr

# What one ADR says that it replaces, or is replaced by

_VERB = re.compile(
    r"\b(?:(?P<passive>(?:super[sc]ee?ded|replaced|obsoleted)(?:\W{1,3}(?:on |in )?[\d-]{7,10}\)?)?"
    r"\W{1,4}(?:by|with|in favou?r of)|deprecated\W{1,3}(?:by|in favou?r of)"
    r"|(?:ersetzt|abgelöst) (?:durch|von)|remplacée? par|(?:reemplazad|sustituid|substitu[ií]d)[oa]"
    r" (?:por|pel[oa])|sostituit[oa] da|vervangen door|erstattet av|заменено?(?: на)?)"
    r"|super[sc]ee?des|superseding|replaces|obsoletes|ersetzt|remplace|(?:reemplaza|sustituye) al?"
    r"|substitui|sostituisce|vervangt|заменяет)\b",
    re.IGNORECASE,
)
_SUBJECT = re.compile(
    r"\W*(?:(?:note|warning|update|important)\W+)?(?:(?P<this>(?:this|dies\w{0,2}|ce(?:t|tte|ci)?"
    r"|est[aeo]|quest[ao]|d(?:it|eze)|эт(?:о|от|а))(?: (?:adr|decision record|d[eé]cisi[oó]ne?"
    r"|record|documento?|proposal|one|entscheidung|decisão|besluit|решение))?)"
    r"(?: (?:is|was|has|been|now|fully|hereby|since))*)?\W*",
    re.IGNORECASE,
)
_REFERENCE = re.compile(
    r"(?: \([^()]{1,80}\)(?=(?:,|,? and) (?:\x02|adr)))?"  # what the one before it is about
    r"[\s:,&*\[(]{0,6}(?:(?:and|the|und|et|decision|record) |l['’]|adrs? (?=\x02)){0,2}"
    rf"(?:{LINK.pattern}|(?P<file>[\w./-]{{1,200}}\.(?:mdx?|rst|adoc)\b"
    r"|(?:adr-?)?\d{3,8}(?:-\d\d-\d\d)?-[^\W\d][\w-]{0,200})"
    r"|(?P<kind>(?:[a-z]{1,8}-)?(?:m?adrs?|dr))?[-_\s#]{0,3}(?P<number>\d{1,6})(?![-./]?\d|\w))\]?",
    re.IGNORECASE,
)
_NOT_WHOLLY = re.compile(
    rf"(?:{PARTLY}|\bnot|\bnever|\bbe|\bif|§\S*|\b(?:section|point|clause|item)s? [^;.]*)"
    r"(?: \w+)?\W*$",
    re.IGNORECASE,
)
_NARROWED = re.compile(
    rf"['’]s\b|\W{{0,4}}(?:§|(?:{PARTLY}|only|sections?|for the|regarding|with respect|(?-i:D)\d+"
    r"|(?:decision|point|clause|item|rule|step)s? #?\d+)\b)"
    r"|(?:(?!adr|\x02)[^.;\n]){0,120}\b(?:bullet|paragraph|while (?:retain|keep)ing)\b",
    re.IGNORECASE,
)


def read_supersession(
    fields: Fields, elements: Outline, series: str = ""
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return references to the records that this one supersedes, and to those that supersede it.

    `series` is what a log calls its entries in place of "ADR", such as the `D-` of `D-001`.
    """
    if series:
        as_adr = partial(re.sub, rf"\b{re.escape(series.rstrip('-_ #'))}[-_ ]?(?=\d)", "ADR-")
        fields = defaultdict(list, {role: list(map(as_adr, fields[role])) for role in fields})
        elements = [replace(element, text=as_adr(element.text)) for element in elements]
    older = [ref for value in fields["supersedes"] for ref in _references(value, labelled=True)]
    newer = [ref for value in fields["superseded by"] for ref in _references(value, labelled=True)]
    for status in fields["status"]:
        for verb, _, after in _verbs(status):
            if verb["passive"]:
                # "Status: superseded by ADR 9's queue" narrows the successor, not this record.
                newer += _references(re.sub(r"(?<=[\d\x03])['’]s\b", ".", after), labelled=True)
            else:
                older += _references(after, labelled=True)
    head_length = len(head_of(elements))
    for index, element in enumerate(elements):
        stands_out = index < head_length or element.depth == 1
        for verb, before, after in _verbs(element.text):
            if _is_about_this_record(before, verb[0], stands_out):
                (newer if verb["passive"] else older).extend(_references(after))
    return tuple(dict.fromkeys(older)), tuple(dict.fromkeys(newer))


def _verbs(text: str) -> Iterator[tuple[re.Match[str], str, str]]:
    """Yield each verb of replacing that nothing qualifies, with the text before and after it."""
    for verb in _VERB.finditer(text):
        before = text[max(0, verb.start() - 80) : verb.start()]
        if not _NOT_WHOLLY.search(flat_text(before)):
            yield verb, before, text[verb.end() : verb.end() + 1000]


def _is_about_this_record(before: str, verb: str, stands_out: bool) -> bool:
    """Whether the verb's subject is "this ADR", or is left out as in a label."""
    # A line break starts a sentence only before a capital; otherwise the text was just wrapped.
    sentence_end = r"[.!;]\s|\n(?=This)"
    if verb[0].isupper():
        sentence_end += r"|\n\W*$"
    sentences = re.split(sentence_end, before)
    subject = _SUBJECT.fullmatch(flat_text(sentences[-1]))
    if not subject:
        return False
    if subject["this"]:
        return True
    opens_line = len(sentences) == 1 or not before.rstrip(" ").endswith((".", ";", "!"))
    return opens_line and (stands_out or verb.lower().startswith("super"))


def _references(text: str, labelled: bool = False) -> Iterator[str]:
    """Yield the references that the text opens with. A bare number counts only after a label."""
    position = 0
    while match := _REFERENCE.match(text, position):
        position = match.end()
        if _NARROWED.match(text, position):
            return
        label, target = match[1], match[2]
        if target is not None:
            if re.search(f"§|{PARTLY}", label, re.IGNORECASE):
                return
            target = link_target(target).rstrip("/")
            name = split_name(locate(target).stem)
            # The number at the end of a pull request's address is not an ADR's.
            if target.endswith((".md", ".rst", ".adoc")) or name.prefix or name.separator:
                yield target
            else:
                yield from _references(label)
        elif match["file"]:
            yield match["file"]
        elif match["kind"] or match["number"][0] == "0" or (labelled and "#" not in match[0]):
            yield match["number"]


# Which ADRs those references mean


def link(adrs: Iterable[Adr]) -> list[Adr]:
    """Return the ADRs with `successors` and the status set, where either of two states it."""
    records = list(adrs)
    lookup: dict[str | int, list[Adr]] = defaultdict(list)  # by "/" and path, name, and number
    for adr in records:
        lookup[f"/{adr.path}"].append(adr)
        lookup[locate(adr.path).stem.lower()].append(adr)
        if adr.number is not None:
            lookup[adr.number].append(adr)

    def resolved(references: Sequence[str], source: str) -> Iterator[str]:
        """Yield each other ADR that a link, a file name or a number in `source` can only mean."""
        folder = locate(source).folder
        for reference in references:
            stem = locate(reference.removesuffix(".html")).stem
            target = posixpath.normpath(posixpath.join("/", posixpath.dirname(source), reference))
            found = lookup[target] or lookup[f"/{reference}"]
            if not found and not stem.isdecimal():
                found = lookup[stem.lower()]
            number = split_name(stem).number
            if not found and number and "/" not in reference.removeprefix("./"):
                # Every folder counts from 1, so a number reaches only to an archive next door.
                near = _with_parent(source)
                found = [adr for adr in lookup[int(number)] if _with_parent(adr.path) & near]
            found = [adr for adr in found if locate(adr.path).folder == folder] or found
            if len(found) == 1 and found[0].path != source:
                yield found[0].path

    # First those that a record names itself, and then those that claim to replace it, oldest first.
    successors = {adr.path: list(resolved(adr.superseded_by_refs, adr.path)) for adr in records}
    for adr in sorted(records, key=lambda a: (not a.date, a.date or "", a.number or 0, a.path)):
        if adr.status not in ("proposed", "rejected"):
            for older in resolved(adr.supersedes_refs, adr.path):
                successors[older].append(adr.path)
    linked = []
    for adr in records:
        newer = tuple(dict.fromkeys(successors[adr.path]))
        status = "superseded" if newer and adr.status != "rejected" else adr.status
        linked.append(replace(adr, status=status, successors=newer))
    return linked


def _with_parent(path: str) -> set[str]:
    """The folder of a record, and the one above it."""
    folder = locate(path).folder
    return {folder, posixpath.dirname(folder)}
