"""The decisions that a diff comes closest to, whether or not anyone has verified them."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping

from kon.index.search import files_by_row
from kon.index.store import Index
from kon.index.tables import phrase
from kon.proof.base import with_folders
from kon.proof.pins import Tree
from kon.runner.excerpts import NOISE
from kon.text.words import keywords

_MOST_WORDS = 600
_LONGEST_DIFF = 30_000  # characters that are read of one file's
_SAME_PLACE = 0.5  # what a shared path is worth, if the best match by words is worth 1


def closest(index: Index, now: Tree, diffs: Mapping[str, str]) -> list[str]:
    """The paths of those that bind the code and share a path or word with a diff, closest first.

    Nearly every decision names `src/`, so a folder at the top counts for nothing. Nor does a rule,
    which rests on the whole repository.
    """
    own = {entry.file for entry in index.entries.values()}
    paths = [path for path in diffs if path not in own and not NOISE.search(path)]
    words: Counter[str] = Counter()
    for path in paths:
        changed = re.findall(r"(?m)^[-+](.*)", diffs[path][:_LONGEST_DIFF])[2:]  # past its names
        for line in [path.split("/", 1)[-1], *changed]:
            words.update(keywords(line))
    scores: dict[int, float] = defaultdict(float)
    records = len(index.entries)
    for word, count in words.most_common(_MOST_WORDS):
        found = index.tables.strengths(phrase(word) + "*" * (len(word) > 3), records)
        for row, strength in found.items():
            # A long decision holds many words in passing, so a word that it dwells on counts more.
            scores[row] += strength**3 * math.log1p(records / len(found)) * math.log1p(count)
    bonus = _SAME_PLACE * max(scores.values(), default=1)
    places = {path for path in with_folders(paths) if "/" in path}.union(paths)
    naming = {row for row, files in files_by_row(index).items() if files & places}
    for row in naming.union(
        row for row, _, it in index.proofs_in(now, paths) if "." not in it.files()
    ):
        scores[row] += bonus
    rows = sorted(scores.keys() & index.entries, key=lambda row: (-scores[row], row))
    return [
        index.entries[row].path
        for row in dict.fromkeys(map(index.original, rows))
        if any(each.state not in ("waived", "fact") for each in index.standings(row, now))
    ]
