"""The table of what a pin survives, and what undoes it."""

import json

import pytest

from kon.proof.pins import Pin, SourceFile
from kon.proof.quotes import Quote
from kon.text.code import find_definitions, without_comments

PRICES = """\
MAX_ENTRIES = 10_000


def remember(sku, cents):
    if len(_cache) >= MAX_ENTRIES:
        _cache.clear()
    log("kept", sku, level="debug")
    _cache[sku] = (now(), cents)
    return cents * (rate + 1)


def forget(skus):
    if not skus:
        _cache.clear()
    names = skus.split("; ")
    send(
        names,
        retries=3,
    )
"""


def follow(text, old, new, source=PRICES, path="prices.py"):
    """The text of the line where the first line that holds `text` is, after an edit."""
    lines = source.split("\n")
    number = next(n for n, line in enumerate(lines, 1) if text in line)
    (pin,) = SourceFile(path, lines).pins(number, number)
    pin = Pin.from_json(json.loads(json.dumps(Quote(pin).to_json())))
    assert old in source
    edited = source.replace(old, new, 1).split("\n")
    place = SourceFile(path, edited).find(pin)
    return place and place.first


@pytest.mark.parametrize(
    ("text", "old", "new", "line"),
    [
        ("MAX_ENTRIES =", "MAX", "import time\n\nMAX", 3),
        ("MAX_ENTRIES =", "10_000", "10_000  # measured", 1),
        (
            "_cache.clear",
            "        _cache.clear()",
            "        a(b)\n\t_cache.clear()\n        c()",
            7,
        ),
        ("_cache.clear", "def remember", "def keep", 6),
        (
            "if len",
            "len(_cache) >= MAX_ENTRIES",
            "(\n     len(_cache)\n     >= MAX_ENTRIES\n    )",
            5,
        ),
        (
            "log(",
            '"kept", sku, level="debug"',
            "\n     'kept',\n     sku,\n     level='debug',\n    ",
            7,
        ),
        (
            "retries",
            "send(\n        names,\n        retries=3,\n    )",
            "send(names, retries=3)",
            16,
        ),
        ("retries", "(\n        names,\n        retries=3,\n    )", "(skus, retries=3)", 16),
        ("send(", "send(\n        names,\n        retries=3,\n    )", "send(names, retries=4)", 16),
    ],
)
def test_a_pin_holds(text, old, new, line):
    assert follow(text, old, new) == line


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        ("MAX_ENTRIES =", "10_000", "10_000_000"),
        ("MAX_ENTRIES =", "10_000", "10_000 * 100"),
        ("MAX_ENTRIES =", "10_000", "(\n    10_000\n    * 100\n)"),
        ("MAX_ENTRIES =", "10_000", "10_000,  1"),
        ("MAX_ENTRIES =", "MAX_ENTRIES =", "# MAX_ENTRIES ="),
        ("MAX_ENTRIES =", "MAX_ENTRIES = 10_000", '"""\nMAX_ENTRIES = 10_000\n"""'),
        ("if len", "if len", "if False and len"),
        ("_cache.clear", "_cache.clear()", "pass"),
        ("_cache.clear", "        _cache.clear()\n", ""),
        ("_cache.clear", "_cache.clear()", "if False: _cache.clear()"),
        ("_cache.clear", PRICES[PRICES.index("def rem") : PRICES.index("def for")], ""),
        ("return cents", "(rate + 1)", "rate + 1"),
        ("split", '"; "', '";"'),
        ("split", '"; "', '" "'),
        ("retries", "retries=3", "retries=30"),
        ("retries", "retries=3", "retries=3 * 10"),
    ],
)
def test_a_pin_is_undone(text, old, new):
    assert follow(text, old, new) is None


def test_a_twin_in_the_same_function_does_not_stand_in():
    source = (
        "def f():\n    open_a()\n    lock()\n    write_a()\n    open_b()\n    lock()\n    end()"
    )
    assert follow("lock", "    lock()\n", "", source) is None
    assert follow("lock", "open_b()\n    lock()", "open_b()", source) == 3


def test_a_line_that_gains_the_next_lines_condition_is_undone():
    source = "url = URL(a)\nif params is not None:\n    url = merge(url)"
    assert follow("URL", "URL(a)", "URL(a) if params is None else a", source) is None


@pytest.mark.parametrize(
    ("new", "line"),
    [
        ("  const url = items.map(x => get('http://a', x))\r", 2),
        ('  const url = items.map((x) =>\n    get("http://a", x),\n  ); // why', 2),
        ('  /*\n  const url = items.map((x) => get("http://a", x));\n  */', None),
        ('  const url = items.map((x) => get("http://b", x));', None),
    ],
)
def test_javascript(new, line):
    old = '  const url = items.map((x) => get("http://a", x));'
    assert follow("url", old, new, f"function f() {{\n{old}\n}}", "a.js") == line


def test_a_comment_is_pinned_only_where_there_is_no_code():
    file = SourceFile("a.py", ["# Why.", "x = f(", "", ")"])
    assert [pin.code for pin in file.pins(1, 4)] == ["x = f ("]
    assert [pin.is_comment for pin in file.pins(1, 1)] == [True]
    assert file.pins(3, 3) == file.pins(9, 9) == []


@pytest.mark.parametrize(
    "data", [None, [], {}, {"path": "a", "line": "1", "code": "x", "around": "abc", "edges": ""}]
)
def test_a_damaged_pin_is_refused(data):
    with pytest.raises(ValueError, match="a pin has"):
        Pin.from_json(data)


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("a.py", "class A:\n  def f(\n    x,\n  ):\n    pass\nB = 1", "A:1-5 A.f:2-5 B:6-6"),
        ("a.go", "func (s *Shop) Price(a int) {\n\tif b(a) {\n\t}\n}", "Price:1-4"),
        ("a.rs", "impl<T> Show for Price {\n  pub fn f() {\n  }\n}", "Price:1-4 Price.f:2-3"),
        ("a.ts", "export const f = async (a) => {\n  g(a)\n}", "f:1-3"),
        ("A.java", "class A {\n  public int f(int a)\n  {\n    g();\n  }\n}", "A:1-6 A.f:2-5"),
        ("a.rb", "module A\n  def self.f\n    1\n  end\nend", "A:1-5 A.f:2-4"),
        ("a.yaml", "a:\n  b: 1\nc: 2", "a:1-2 a.b:2-2 c:3-3"),
        ("a.md", "# A\ntext\n## B", "A:1-2 B:3-3"),
    ],
)
def test_definitions(path, text, expected):
    found = find_definitions(path, without_comments(path, text.split("\n")))
    assert " ".join(f"{each.name}:{each.first}-{each.last}" for each in found) == expected


@pytest.mark.parametrize(
    ("path", "old", "new", "line"),
    [
        ("a.py", "cap = 10", "cap = 10 \\\n    * 500", None),
        ("a.ts", "cap = 10;", "cap = 10\n    * 500;", None),
        ("a.ts", "cap = all.slice(0, 9)", "cap = all.slice(0, 9)\n  .concat(all)", None),
        ("a.sh", "cap --strict", "cap --strict \\\n  --off", None),
        ("a.ts", "cap = all\n  .slice(9)", "cap = all\n  .sort()\n  .slice(9)", 1),
        ("a.c", "cap = 10;", "cap = 10;\n    * p = 0;", 1),
        ("a.yml", "cap:\n  a: 1", "cap:\n  - a", 1),
        ("a.md", "- cap it", "- cap it\n  - at ten", 1),
    ],
)
def test_a_line_that_now_runs_on_into_the_next_is_undone(path, old, new, line):
    assert follow("cap", old, new, f"{old}\nend()", path) == line


@pytest.mark.parametrize(
    ("text", "old", "new", "line"),
    [
        ("if", "if (n >= MAX) {\n  drop();\n}", "if (n >= MAX)\n{\n  drop();\n}", 1),
        ("while", "while (n)\n{\n  drop();\n}", "while (n) {\n  drop();\n}", 1),
        ("drop", "if (!n)\n  drop();", "if (!n) drop();", 1),
        ("if", "if (!n) drop();", "if (!n)\n  drop();", 1),
        ("if", "if (a || b) {\n}", "if ((a || b) && c) {\n}", None),
    ],
)
def test_the_body_of_a_condition_may_change_lines(text, old, new, line):
    assert follow(text, old, new, f"{old}\nend();", "a.java") == line


def test_boilerplate_in_a_new_function_does_not_stand_in_for_a_deleted_one():
    def case(name):
        return f"def test_{name}():\n    app = make()\n    get(app, path, headers).expect(ok)\n"

    source = "".join(map(case, "abc"))
    assert follow("make()", case("a"), case("x") + case("y"), source) is None
    assert follow("make()", case("a"), case("renamed"), source) == 2


def test_a_raw_docstring_is_no_code():
    assert [line.strip() for line in without_comments("a.py", ['r"""Say', '"""'])] == ["", ""]
