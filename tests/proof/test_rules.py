"""Rules: which are refused, and which changes break one."""

import textwrap

import pytest

from kon.proof.base import Change, Claim
from kon.proof.pins import Tree
from kon.proof.rules import Rule, rules_in
from kon.storage import matcher

WORKER = matcher.Matcher()
CONNECT = "forbid: sqlite3.connect($$$)\nlanguage: python\nexample: sqlite3.connect(p)\n"
OLD = "import sqlite3\n\n\ndef report():\n    return sqlite3.connect('r.db', timeout=5)\n"
CODE = {"src/db.py": "sqlite3.connect(PATH)\n", "src/old.py": OLD, "adr.md": "Use libp2p.\n"}


class Files:
    """A tree's sources, from memory."""

    def __init__(self, files):
        self.held = {path: text for path, text in files.items() if text is not None}
        self.search = WORKER.search

    def files(self, commit):
        return sorted(self.held)

    def text(self, commit, path):
        return self.held.get(path)

    def lines(self, commit, path):
        return self.held[path].splitlines() if path in self.held else None

    def files_with_words(self, words, commit):
        return []


def tree(files):
    return Tree(Files(files), "c0ffee1")


def claim(rule):
    prose = f"```yaml\nrules:\n  - for: R1\n{textwrap.indent(rule, '    ')}\n```"
    return Claim("R1", "", "", "", prose, True, lambda path: path != "adr.md", ())


def recorded(rule, files):
    assert Rule.refusal(claim(rule), tree(files), False) == ""
    [stored] = Rule.read(claim(rule), tree(files), lambda *_: True)
    return stored


def found(rule, edits, files=CODE, base=None):
    """The level and place of each result on a branch with these edits."""
    base = files | (base or {})
    change = Change(tree(base | edits), [], tree(base), list(edits))
    return [(each.level, each.place.start) for each in recorded(rule, files).changes(change)]


@pytest.fixture(scope="module", autouse=True)
def _close_worker():
    yield
    WORKER.close()


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        (CONNECT + "exept: [a]", "the key 'exept'"),
        (CONNECT + "require: a", "just one of"),
        (CONNECT.replace("python", "cobol"), "the language 'cobol'"),
        ("forbid: {kind: call}\nexample: f()", "or else a `language`"),
        ("language: go\nforbid: {has: {kind: a, stopby: end}}", "the key 'stopby'"),
        ("forbid: &a [a]\nexample: *a", "alias"),
        ("forbid: a\nin: ['*a*a*a*a*a*b']", "4 wildcards"),
    ],
)
def test_a_malformed_rule_is_refused(rule, reason):
    with pytest.raises(ValueError, match=reason):
        rules_in(claim(rule).prose)


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        ("forbid: connect", "does not match its `example`"),
        ("forbid: os.Exit($A)\nlanguage: go\nexample: os.Exit(1)", "does not match its `example`"),
        (CONNECT + "in: [lib/]", "covers no committed python file"),
        (CONNECT + "in: ['[z-a]', 'src\\']", "no gitignore patterns"),
        (CONNECT + "except: ['nowhere\\']", "no gitignore patterns"),
        ("forbid: 'x*'", "or has none"),
        ("forbid: '('\nexample: '('", "unterminated"),
        ("forbid: {kind: nonsense}\nlanguage: python\nexample: a", "nonsense"),
        ("require: libp2p\nexample: libp2p", "does not hold today"),
        ("require-each: PATH\nexample: PATH\nin: src", "nothing matches in src/old.py"),
        ("forbid: x\nexample: x\nin: [big]", "more than 200"),
    ],
)
def test_a_rule_that_is_not_shown_to_fire_is_refused(rule, reason):
    assert reason in Rule.refusal(claim(rule), tree(CODE | {"big": "x" * 201}), False)


@pytest.mark.parametrize(
    ("edits", "places"),
    [
        ({"src/new.py": "\nsqlite3.connect(\n  p)\n"}, ["src/new.py:2"]),
        ({"src/new.py": "# sqlite3.connect(p)\nx = 'sqlite3.connect(p)'\n"}, []),
        ({"src/db.py": "sqlite3.connect(b)\n", "tools/a.py": "sqlite3.connect(b)\n"}, []),
        ({"src/old.py": None, "src/moved.py": OLD}, []),
        ({"src/old.py": 'sqlite3.connect(\n    "r.db",  # why\n    timeout = 5,\n)\n'}, []),
        ({"src/copy.py": OLD}, ["src/copy.py:5"]),
        ({"src/old.py": f"sqlite3.connect('r.db', timeout=5)\n{OLD}"}, ["src/old.py:1"]),
        ({"src/old.py": OLD.replace("r.db", "s.db")}, ["src/old.py:5"]),
    ],
)
def test_only_a_new_match_breaks_a_forbid(edits, places):
    rule = CONNECT + "in: [src/]\nexcept: ./src/db.py"
    assert found(rule, edits) == [("broken", place) for place in places]
    assert recorded(rule, CODE).check(tree(CODE | edits)).holds == (not places)


def test_a_branch_answers_only_for_what_its_base_lacks():
    base = {"src/since.py": "sqlite3.connect(a)\n"}
    assert found(CONNECT, {"src/since.py": "x = 1\nsqlite3.connect(a)\n"}, base=base) == []


def test_a_new_version_of_a_dependency_is_no_new_match():
    rule, files = "forbid: '^[a-z]+'\nexample: a\nin: deps.txt", {"deps.txt": "click==8\n"}
    assert found(rule, {"deps.txt": "click==9\n"}, files) == []
    assert found(rule, {"deps.txt": "click==8\nrich==1\n"}, files) == [("broken", "deps.txt:2")]


def test_a_require_breaks_where_its_last_match_was():
    rule, files = "require: libp2p\nexample: libp2p", CODE | {"a.toml": "[x]\nlibp2p = 1\n"}
    assert found(rule, {"a.toml": "[x]\niroh = 1\n"}, files) == [("broken", "a.toml:2")]
    assert found(rule, {"a.toml": None, "b.toml": "libp2p = 2\n"}, files) == []


def test_a_require_each_breaks_in_a_new_file():
    rule = "require-each: sqlite3\nexample: sqlite3\nin: src/"
    assert found(rule, {"src/new.py": "x = 1\n"}) == [("broken", "src/new.py:1")]
    assert found(rule, {"src/old.py": None}) == []


def test_a_rule_whose_files_have_all_left_does_not_hold():
    edits = {"src/db.py": None, "src/old.py": None, "lib/old.py": OLD}
    assert found(CONNECT + "in: src/", edits) == [("edited", "src/db.py:1")]


def test_a_rule_that_does_not_end_is_broken(monkeypatch):
    monkeypatch.setattr(matcher, "SECONDS", 0.5)
    rule = Rule({"forbid": "(a+)+$"})
    result = rule.check(tree({"a.txt": "a" * 50 + "!"}))
    assert (result.level, result.place.path) == ("broken", "a.txt")
    assert "cannot be evaluated" in result.says


def test_the_text_of_an_old_match_is_not_stored():
    assert "r.db" not in str(recorded(CONNECT, CODE).to_json())


def test_a_new_match_is_quoted_unless_its_line_has_a_credential():
    rule, key = Rule({"forbid": "IOSFO[A-Z]+"}), "AKIA" + "IOSFODNN7EXAMPLE"
    rest = "is forbidden in the repository (see a:1)"
    assert rule.check(tree({"a": "IOSFODNN"})).says == f"`IOSFODNN` {rest}"
    assert rule.check(tree({"a": key})).says == f"`IOSFO[A-Z]+` {rest}"


def test_a_rule_says_which_commitment_it_is_for():
    with pytest.raises(ValueError, match="as in `for: R1`"):
        rules_in("```yaml\nrules:\n  - forbid: a\n    example: a\n```")


@pytest.mark.parametrize(
    ("rule", "says"),
    [
        (CONNECT + "in: src/", "`sqlite3.connect(b)` is forbidden in src/"),
        (
            "require: PATH\nexample: PATH",
            "`PATH` is required in the repository, and is missing",
        ),
        (
            "require-each: PATH\nexample: PATH\nin: src/\nexcept: old.py",
            "`PATH` is required in each file of src/ except old.py, and is missing",
        ),
    ],
)
def test_a_breach_on_a_branch_is_told_in_a_clause(rule, says):
    edits = {"src/db.py": "sqlite3.connect(b)\n"}
    change = Change(tree(CODE | edits), [], tree(CODE), list(edits))
    assert [each.says for each in recorded(rule, CODE).changes(change)] == [says]


@pytest.mark.parametrize(
    ("pattern", "covered"),
    [("src/[cd]b.py", True), ("*.py", True), ("d?.py", True), ("db/src", False), ("lib/", False)],
)
def test_files_are_given_as_gitignore_patterns(pattern, covered):
    assert Rule({"forbid": "a", "in": [pattern]}).covers("src/db.py") == covered
    assert Rule({"forbid": "a", "except": [pattern]}).covers("src/db.py") != covered
