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

_Lookup = defaultdict[str | int, list[Adr]]  # by "/" and the path, by name, and by number


def link(adrs: Iterable[Adr]) -> list[Adr]:
    """Return the ADRs with `successors` and the status set, where either of two states it."""
    records = list(adrs)
    lookup: _Lookup = defaultdict(list)
    for adr in records:
        lookup[f"/{adr.path}"].append(adr)
        lookup[locate(adr.path).stem.lower()].append(adr)
        if adr.number is not None:
            lookup[adr.number].append(adr)

    # First those that a record names itself, and then those that claim to replace it.
    successors = {adr.path: _resolved(adr.superseded_by_refs, adr, lookup) for adr in records}
    for adr in sorted(records, key=_oldest_first):
        if adr.status not in ("proposed", "rejected"):
            for older in _resolved(adr.supersedes_refs, adr, lookup):
                successors[older].append(adr.path)
    return [_with_successors(adr, successors[adr.path]) for adr in records]


def _oldest_first(adr: Adr) -> tuple[bool, str, int, str]:
    return not adr.date, adr.date or "", adr.number or 0, adr.path


def _with_successors(adr: Adr, newer: Sequence[str]) -> Adr:
    status = "superseded" if newer and adr.status != "rejected" else adr.status
    return replace(adr, status=status, successors=tuple(dict.fromkeys(newer)))


def _resolved(references: Sequence[str], source: Adr, lookup: _Lookup) -> list[str]:
    """Return the path of each other ADR that a reference in `source` can only mean."""
    meant = (_candidates(reference, source, lookup) for reference in references)
    return [found[0].path for found in meant if len(found) == 1 and found[0] is not source]


def _candidates(reference: str, source: Adr, lookup: _Lookup) -> list[Adr]:
    """Return the ADRs that a link, a file name or a number can mean."""
    folder = locate(source.path).folder
    stem = locate(reference.removesuffix(".html")).stem
    target = posixpath.normpath(posixpath.join("/", posixpath.dirname(source.path), reference))
    found = lookup[target] or lookup[f"/{reference}"]
    if not found and not stem.isdecimal():
        found = lookup[stem.lower()]
    number = split_name(stem).number
    if not found and number and "/" not in reference.removeprefix("./"):
        # Every folder counts from 1, so a number reaches no further than an archive next door.
        found = [
            adr for adr in lookup[int(number)] if _with_parent(adr.path) & _with_parent(source.path)
        ]
    return [adr for adr in found if locate(adr.path).folder == folder] or found


def _with_parent(path: str) -> set[str]:
    """The folder of a record, and the one above it."""
    folder = locate(path).folder
    return {folder, posixpath.dirname(folder)}
