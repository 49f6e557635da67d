"""The index's SQLite tables, and all the SQL that reads or writes them.

Each file has a row number, which joins the tables. Text is searched with FTS5.
"""

import json
import math
import os
import re
import sqlite3
import unicodedata
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, cast

from kon.index.entry import Head
from kon.index.paths import Mention, Quoted, last_part
from kon.index.ranking import WEIGHTS
from kon.proof import Answer, Commitment, Standing
from kon.proof.base import Filed
from kon.reports.model import ResultReport
from kon.text.words import is_unspaced

# A control character, which SQLite takes for a space and which no indexed text holds.
GAP = "\x1f"
_NOTES = GAP * 3  # between a body and the notes of its verification
MARK = "\x02"  # before and after each match in a snippet

_WORD = re.compile(r"\w+")
_AMONG = "IN (SELECT value FROM json_each(?))"
_SCHEMA = (
    "TABLE state (id INTEGER, name TEXT, value BLOB, PRIMARY KEY (id, name))",
    "TABLE files (id INTEGER PRIMARY KEY AUTOINCREMENT, path BLOB UNIQUE, stamp, digest, head)",
    "TABLE mentions (id INT, path TEXT, how, first, last, quote, `commit`, word TEXT, name TEXT)",
    "INDEX by_path ON mentions (path)",
    "INDEX by_name ON mentions (name, path)",
    "INDEX by_id ON mentions (id)",
    "INDEX by_word ON mentions (word, quote, `commit`, path) WHERE word != ''",
    "TABLE proofs (number INTEGER PRIMARY KEY, id INTEGER, commitment, proof)",  # both are JSON
    "INDEX proofs_by_id ON proofs (id)",
    "TABLE terms (id INTEGER, kind TEXT, is_path, term TEXT, number INTEGER)",  # a term is JSON
    "INDEX terms_by_id ON terms (id)",
    "INDEX by_term ON terms (kind, is_path, term, number)",
    "VIRTUAL TABLE words USING fts5 (title, gist, body, name, tokenize = "
    "\"porter unicode61 remove_diacritics 2 categories 'L* N* Co M* So'\")",
)


class Texts(NamedTuple):
    """The searchable text of one record. A match counts for more in one part than in another."""

    title: str
    gist: str  # what was decided
    body: str
    name: str  # the ID or the file's name


def phrase(text: str) -> str:
    """The FTS5 expression that finds these words side by side. Nothing in it is an operator."""
    return '"' + _spaced(text).replace('"', " ") + '"'


def _spaced(text: str) -> str:
    """The text with a gap around each character of a script that is written without spaces."""
    if text.isascii():
        return text
    text = unicodedata.normalize("NFKC", text).replace("\ufe0f", "")
    unspaced = filter(is_unspaced, set(re.findall(r"[^\0-\x7f]", text)))
    return text.translate({ord(char): f"{GAP}{char}{GAP}" for char in unspaced})


class Tables:
    """The tables, within one transaction. Raises ValueError if another edition of kon made them."""

    def __init__(self, db: sqlite3.Connection, edition: str) -> None:
        self._run, self._run_many = db.execute, db.executemany
        db.execute("BEGIN")
        if not self._column("SELECT 1 FROM sqlite_master"):
            for table in _SCHEMA:
                db.execute(f"CREATE {table}")
            self.put("edition", edition)
        if self.get("edition") != edition:
            raise ValueError("another kon wrote this cache")

    def _column(self, select: str, *values: object) -> list[Any]:
        return [first for (first,) in self._run(select, values)]

    # Named values, of a file's row or of the whole index

    def get(self, name: str, row: int = 0) -> Any:
        """None if there is no such value."""
        found = self._column("SELECT value FROM state WHERE id = ? AND name = ?", row, name)
        return json.loads(zlib.decompress(found[0])) if found else None

    def put(self, name: str, value: object, row: int = 0) -> None:
        """Compression adds a checksum, since SQLite does not notice damage inside a value."""
        packed = zlib.compress(json.dumps(value).encode(), 1)
        self._run("REPLACE INTO state VALUES (?, ?, ?)", (row, name, packed))

    # Files

    def known_files(self) -> dict[str, tuple[int, str, bytes]]:
        """By path, each file's row, its stamp and the digest of its content when it was last read.

        The stamp is empty if the file's times were too recent to be trusted.
        """
        found = self._run("SELECT path, id, stamp, digest FROM files")
        return {os.fsdecode(path): tuple(rest) for path, *rest in found}

    def heads(self) -> dict[int, Head]:
        """By row, in the order of their paths."""
        found = self._run("SELECT id, head FROM files ORDER BY path")
        return {row: json.loads(head) for row, head in found}

    def add_file(self, head: Head, stamp: str, digest: bytes) -> int:
        """Returns its row, which no file has had before."""
        insert = "INSERT INTO files VALUES (NULL, ?, ?, ?, ?)"
        values = (os.fsencode(head["path"]), stamp, digest, json.dumps(head))
        return self._run(insert, values).lastrowid or 0

    def add_texts(self, texts: Mapping[int, Texts]) -> None:
        """Give many rows at once, since a write to another table makes FTS5 flush its buffer."""
        self._run_many(
            "INSERT INTO words (rowid, title, gist, body, name) VALUES (?, ?, ?, ?, ?)",
            ((row, *map(_spaced, each)) for row, each in texts.items()),
        )

    def set_notes(self, row: int, notes: str) -> None:
        """Put what a decision's verification says at the end of its body, in place of the last."""
        body = "substr(body, 1, instr(body || :gap, :gap) - 1) || :gap || ' ' || :notes"
        where = "rowid = :row AND (:notes != '' OR instr(body, :gap))"
        values = {"row": row, "gap": _NOTES, "notes": _spaced(notes)}
        self._run(f"UPDATE words SET body = {body} WHERE {where}", values)

    def add_mentions(self, row: int, mentions: Iterable[Mention]) -> None:
        """A quote is looked up by its longest word."""
        values = (
            (row, *each, max(_WORD.findall(each.quote), key=len, default=""), last_part(each.path))
            for each in dict.fromkeys(mentions)
        )
        self._run_many("INSERT INTO mentions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", values)

    def restamp(self, row: int, stamp: str) -> None:
        self._run("UPDATE files SET stamp = ?1 WHERE id = ?2 AND stamp != ?1", (stamp, row))

    def forget(self, row: int) -> None:
        self._run("DELETE FROM words WHERE rowid = ?", (row,))
        for table in ("files", "state", "mentions"):
            self._run(f"DELETE FROM {table} WHERE id = ?", (row,))

    def outcome(self, row: int) -> ResultReport:
        return cast(ResultReport, {**self.get("outcome", row)})

    # A verification has answers. A record or an ADR has commitments, and their proofs.

    def commitments(self, row: int) -> list[Commitment]:
        return [Commitment(*each) for each in self.get("commitments", row)]

    def add_answers(self, row: int, answers: Mapping[str, Answer]) -> None:
        self.put("answers", {key: answer.to_json() for key, answer in answers.items()}, row)

    def set_proofs(self, row: int, standings: Iterable[Standing]) -> None:
        self._run("DELETE FROM state WHERE id = 0 AND name LIKE 'in place %'")
        for table in ("proofs", "terms"):
            self._run(f"DELETE FROM {table} WHERE id = ?", (row,))
        for commitment, _, answer, _ in standings:
            for proof in answer.proofs:
                texts = map(json.dumps, (commitment._replace(detail=""), proof.to_json()))
                added = self._run("INSERT INTO proofs VALUES (NULL, ?, ?, ?)", (row, *texts))
                values = {
                    (row, proof.kind, is_path, json.dumps(term), added.lastrowid)
                    for is_path, terms in enumerate([proof.terms(), proof.files()])
                    for term in terms
                }
                self._run_many("INSERT INTO terms VALUES (?, ?, ?, ?, ?)", values)

    def answers(self, row: int) -> dict[str, Answer]:
        """By the commitment's key."""
        return {key: Answer.from_json(data) for key, data in self.get("answers", row).items()}

    def proof_paths(self, kind: str) -> list[str]:
        """The files that any proof of a kind rests on."""
        select = "SELECT DISTINCT term FROM terms WHERE kind = ? AND is_path = 1"
        return list(map(json.loads, self._column(select, kind)))

    def proof_numbers(self, kind: str, terms: Iterable[str], is_path: bool = True) -> set[int]:
        """The proofs of a kind that have one of these paths, or one of these other terms."""
        select = f"SELECT number FROM terms WHERE kind = ? AND is_path = ? AND term {_AMONG}"
        return set(self._column(select, kind, is_path, json.dumps(list(map(json.dumps, terms)))))

    def proofs(self, numbers: Iterable[int]) -> Iterator[Filed]:
        select = f"SELECT * FROM proofs WHERE number {_AMONG}"
        for found in self._run(select, (json.dumps(sorted(numbers)),)):
            yield found[:3], json.loads(found[3])

    # Mentions of paths. Each comes with the row of the record that makes it.

    def mentions(self, **equal: object) -> list[tuple[int, Mention]]:
        """Those that have these values, by the names of the columns."""
        where = " AND ".join(f"`{column}` = ?" for column in equal)
        return self._mentions(f"{where} ORDER BY rowid", *equal.values())

    def paths_named(self, name: str) -> list[str]:
        """The mentioned paths that have this `last_part`."""
        return self._column("SELECT DISTINCT path FROM mentions WHERE name = ?", name)

    def mentions_inside(self, folder: str) -> list[tuple[int, Mention]]:
        """Of everything below a folder. `.` is the whole repository."""
        # `0` is the character after `/`.
        bounds = ("", "\U0010ffff") if folder == "." else (f"{folder}/", f"{folder}0")
        return self._mentions("path > ? AND path < ? ORDER BY path, rowid", *bounds)

    def quotes_in(self, code: str) -> list[Quoted]:
        """The quotes, from any file, that are in this code. Each is given once."""
        select = (
            "SELECT path, quote, `commit` FROM mentions"
            f" WHERE word != '' AND word {_AMONG} GROUP BY word, quote, `commit`, path"
        )
        found = self._run(select, (json.dumps(_WORD.findall(code)),))
        return [Quoted(*each) for each in found if each[1] in code]

    def mentioned_paths(self) -> Iterator[tuple[int, str, str]]:
        """Each row, a path that it mentions, and how."""
        return self._run("SELECT DISTINCT id, path, how FROM mentions")

    def _mentions(self, where: str, *values: object) -> list[tuple[int, Mention]]:
        select = f"SELECT id, path, how, first, last, quote, `commit` FROM mentions WHERE {where}"
        return [(row, Mention(*rest)) for row, *rest in self._run(select, values)]

    # Words. An expression is in FTS5's query syntax.

    def texts(self, row: int) -> Texts:
        select = "SELECT title, gist, body, name FROM words WHERE rowid = ?"
        found = self._run(select, (row,)).fetchone()
        return Texts(*(text.replace(GAP, "") for text in found))

    def scores(self, expression: str, literals: Sequence[str] = ()) -> dict[int, float]:
        """The BM25 score, highest best, of each row that matches and holds the literals."""
        tests = ["words MATCH ?"] if expression else []
        tests += ["instr(lower(title || ' ' || body), ?)"] * len(literals)
        score = f"-bm25(words, {', '.join(map(str, WEIGHTS))})" if expression else "0"
        select = f"SELECT rowid, {score} FROM words WHERE {' AND '.join(tests)}"
        return dict(self._run(select, list(filter(None, [expression, *literals]))))

    def strengths(self, term: str, records: int) -> dict[int, float]:
        """Each row's score for one phrase, without the factor for the phrase's rarity.

        FTS5 makes that factor next to nothing for a word that half of the `records` hold.
        """
        scores = self.scores(term)
        rarity = math.log((records - len(scores) + 0.5) / (len(scores) + 0.5))
        return {row: score / max(rarity, 1e-6) for row, score in scores.items()}

    def snippets(self, expression: str, rows: Sequence[int]) -> dict[int, str]:
        """A few words of each row's body, with `MARK` around those that match."""
        size = 48 if GAP in expression else 26
        snippet = f"snippet(words, 2, '{MARK}', '{MARK}', '…', {size})"
        listed = ", ".join(map(str, rows))
        # The plus keeps it to one pass over the index, in place of one for each row.
        select = f"SELECT rowid, {snippet} FROM words WHERE words MATCH ? AND +rowid IN ({listed})"
        found = self._run(select, (expression,))
        return {row: text.replace(GAP, "") for row, text in found}
