"""The rules by which a query finds and orders records. The site's search follows the same ones.

A list of keywords finds the records that hold every word. A question finds those that hold any of
its words. Both are ordered by BM25, over words that Porter's stemmer has reduced.
"""

import math
import re
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from kon.text.words import is_filler, split_words

# How many times a word counts in a record's title, its decision, its body and its file's name.
WEIGHTS = (12, 4, 1, 4)
MOST_WORDS = 100
SHORTEST_PREFIX = 5  # a question's word of this length also matches the start of a longer one

LEAST_SCORE = 0.4  # of the best; a record that scores less is left out
LEAST_STRENGTH = 0.7  # on average over the question's words; any less is a weak match
TITLE_STRENGTH = 1.9  # about what a word in the title has; one word alone needs this much
ASKING = (
    r"(?i)(why|how|what|which|who|where|when)('s)? \S+ \S"
    r"|(can|could|should|shall|may|must|do|does|did|is|are|was|were|have|has|will|would)(n?'t)?"
    r" (we|i|you|they|it|there|this|the|an?|our|my|anyone) \S"
    r"|(please )?(explain|tell me|remind me) (why|how|what|about|the|our) \S"
)
# Besides the filler that keywords drop too, these say nothing about a question's subject.
EMPTY = frozenset(
    "again all allowed also am any anyone anything aren been being cannot couldn d didn "  # noqa: SIM905
    "doesn doing don each else ever every get gets go going got hadn hasn haven here instead into "
    "isn just like ll m made make may me might must my need no not other ourselves over put rather "
    "re reason s shall shouldn some still t than them these they those us ve versus vs wasn way "
    "went weren whether won wouldn you your".split()
)


class Match(NamedTuple):
    """How well one record answers a question."""

    score: float
    words: list[str]  # those of the question that it holds
    is_weak: bool = False


def is_question(text: str) -> bool:
    """Whether a query ends in a question mark, or opens as an English question does."""
    text = text.replace("’", "'")
    return text.endswith(("?", "？", "؟")) or re.match(ASKING, text) is not None


def question_words(text: str) -> list[str]:
    """The "quoted phrases" of a question, and the other words that say what it is about."""
    words: list[str] = []
    for number, part in enumerate(re.split(r'"([^"]+)"', text)):
        own = split_words(part)
        words += [part] if number % 2 and own else own
    telling = [word for word in words if not is_filler(word) and word.lower() not in EMPTY]
    distinct = {word.lower(): word for word in telling or words}
    return list(distinct.values())[:MOST_WORDS]


def rank(
    strengths: Mapping[str, Mapping[int, float]], records: int, among: Container[int]
) -> dict[int, Match]:
    """Score those `among` so many `records` that answer a question.

    `strengths` has, for each word, the BM25 term frequency of each record that holds it:
    `f * 2.2 / (f + 1.2 * (0.25 + 0.75 * length / mean length))`, where `f` is counted by `WEIGHTS`.
    """
    scores: dict[int, float] = defaultdict(float)
    held: dict[int, dict[str, float]] = defaultdict(dict)
    for word, by_row in strengths.items():
        rarity = math.log(1 + (records - len(by_row) + 0.5) / (len(by_row) + 0.5))
        for row, strength in by_row.items():
            if row in among:
                scores[row] += rarity * strength
                held[row][word] = strength
    least, words = LEAST_SCORE * max(scores.values(), default=0), len(strengths)
    matches = {}
    for row, score in scores.items():
        if score >= least:
            total = sum(held[row].values())
            is_weak = total / words < LEAST_STRENGTH
            if len(held[row]) == 1 < words:
                is_weak = total < TITLE_STRENGTH or words > 2
            matches[row] = Match(score, list(held[row]), is_weak)
    return matches


def in_force_first(rows: Sequence[int], successors: Mapping[int, int]) -> list[int]:
    """The same order, but with each record's successor, if it is among them, moved ahead of it."""
    present = set(rows)
    ordered: dict[int, None] = {}
    for row in rows:
        chain = [row]
        while (newer := successors.get(chain[-1])) is not None and newer not in chain:
            chain.append(newer)
        ordered |= dict.fromkeys(each for each in reversed(chain) if each in present)
    return list(ordered)
