"""The level that a change gives a pin, and the line that it is reported on."""

import json
import re

import pytest

from kon.proof.base import Change
from kon.proof.pins import Tree
from kon.proof.quotes import NoQuote, Quote
from kon.text.quotes import Place

CACHE = """\
from limits import MAX


class Cache:
    def __init__(self):
        self.ttl = 60

    def put(self, key, debug=False):
        if debug:
            log(key)
        size = len(self.items)
        if size >= MAX * 1000:
            evict(self.items, key)
        self.items[key] = now() + self.ttl

    def count(self):
        return len(self.items)


def evict(items, spare):
    items.drop_oldest(unless=spare)
"""
FILES = {
    "cache.py": CACHE,
    "limits.py": "MAX = 10\nMIN = 1\n",
    "shop.py": "def buy(cache, sku, loud=False):\n    pay(sku)\n    cache.put(sku, loud)\n",
    "tests/test_cache.py": "def test_put(cache):\n    cache.put(1)\n",
}
CAP = "if size >= MAX * 1000:"
GUARD = f"        {CAP}\n            evict(self.items, key)\n"


class Files:
    """`Sources` with one commit, and a work tree."""

    def __init__(self, before, after):
        self.trees, self.searches = {"base": before, "": after}, 0

    def lines(self, commit, path):
        text = self.trees[commit].get(path)
        return text.splitlines() if text else None

    def files_with_words(self, words, commit):
        self.searches += 1
        return [path for path, text in self.trees[commit].items() if all(w in text for w in words)]

    def ending_in(self, name, commit):
        return [path for path, text in self.trees[commit].items() if text and f"/{name}" in path]


def edited(files, *edits):
    """Each edit is a path, a pattern and its replacement. A pattern with `\\b` is a regex."""
    files = dict(files)
    for path, old, new in edits:
        text = files.get(path, "")
        if "\\b" in old:
            files[path] = re.sub(old, new, text)
        else:
            files[path] = text.replace(old, new, 1) if old else text + new
        assert files[path] != text
    return files


def outcome(line, *edits, files=FILES, is_old=False):
    """The levels and places of the results, and whether the pin holds after the merge."""
    sources = Files(files, edited(files, *edits))
    base, now = Tree(sources, "base"), Tree(sources)
    path = next(iter(files))
    number = next(n for n, text in enumerate(base.lines(path), 1) if line in text)
    (proof,) = Quote.of_lines(Place(path, number, number), base, lambda *_: True)
    stored = json.loads(json.dumps(proof.to_json()))
    if is_old:
        del stored["is_unique"]
    proof = Quote.from_json(stored)
    results = proof.changes(Change(now, [base], base, sorted({edit[0] for edit in edits})))
    return [f"{it.level} {it.place.start}" for it in results], proof.check(now).holds


def one(path, text, line, old, new):
    return outcome(line, (path, old, new), files={path: text})


@pytest.mark.parametrize(
    "edits",
    [
        [("cache.py", r"\bsize\b", "held")],
        [("cache.py", r"\bMAX\b", "LIMIT"), ("limits.py", "MAX", "LIMIT")],
        [("cache.py", r"\bput\b", "store"), ("shop.py", "put", "store")],
        [("cache.py", "1000", "1_000")],
        [("cache.py", "1000", "1e3"), ("limits.py", "MAX = 10", "MAX: Final[int] = 0xA")],
        [("cache.py", "key, debug=False)", "key: dict[str, int], debug: bool = False) -> None")],
        [
            (
                "cache.py",
                CAP,
                "# Why.\n        if (\n            size\n            >= MAX * 1000\n        ):",
            )
        ],
        [("cache.py", r"(?m)^( +)\b", r"\1\1")],
        [("cache.py", "return len(self.items)", "return 0"), ("limits.py", "MIN = 1", "MIN = 2")],
        [("cache.py", "", "\n\ndef clear(items):\n    items.clear()\n")],
        [("shop.py", "pay(sku)", "pay(sku, 1)"), ("tests/test_cache.py", "put(1)", "put(2)")],
        [("limits.py", "MAX = 10\n", ""), ("other.py", "", "MAX = 10\n")],
    ],
)
def test_what_keeps_the_meaning_is_no_finding(edits):
    assert outcome(CAP, *edits) == outcome(CAP, *edits, is_old=True) == ([], True)


@pytest.mark.parametrize(
    ("edits", "place"),
    [
        ([("cache.py", "        size =", "        return\n        size =")], "cache.py:11"),
        ([("cache.py", "        size =", "            size =")], "cache.py:11"),
        ([("cache.py", "    def put", "    @unused\n    def put")], "cache.py:8"),
        (
            [
                (
                    "cache.py",
                    "",
                    "\n\nclass Cache:\n    def put(self, key, debug=False):\n        pass\n",
                )
            ],
            "cache.py:25",
        ),
        ([("limits.py", "10", "99")], "limits.py:1"),
        ([("cache.py", r"\bMAX\b", "TOP"), ("limits.py", "MAX = 10", "TOP = 99")], "limits.py:1"),
        ([("shop.py", "    cache.put(sku, loud)\n", "")], "shop.py:2"),
        ([("shop.py", "put(sku, loud)", "put(sku, True)")], "shop.py:3"),
        ([("shop.py", "loud=False", "loud=True")], "shop.py:1"),
        ([("shop.py", "    cache.put", "    if loud:\n        cache.put")], "shop.py:4"),
    ],
)
def test_a_change_to_what_a_pin_depends_on_touches_it(edits, place):
    results, holds = outcome(CAP, *edits)
    assert holds and results and {it.split()[0] for it in results} == {"touched"}
    assert f"touched {place}" in results


def test_a_function_or_an_attribute_that_the_line_names():
    assert outcome("evict(self", ("cache.py", "unless=spare", ""))[0] == ["touched cache.py:21"]
    assert outcome("now() +", ("cache.py", "ttl = 60", "ttl = 0"))[0] == ["touched cache.py:6"]


def test_a_common_name_touches_nothing():
    files = FILES | {f"m{n}.py": "MAX = 1\n" for n in range(5)}
    assert outcome(CAP, ("m0.py", "1", "2"), files=files) == ([], True)
    files = FILES | {f"m{n}.py": f"def f{n}(q):\n    q.put({n})\n" for n in range(21)}
    assert outcome(CAP, ("m0.py", "put(0)", "put(1)"), files=files) == ([], True)


@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize(("path", "line"), [("cache.py", 24), ("trim.py", 4)])
def test_a_line_that_moves_to_a_helper_holds_and_is_touched(path, line, is_old):
    helper = f"\n\ndef trim(self, size, key):\n{GUARD}"
    edits = ("cache.py", GUARD, "        trim(self, size, key)\n"), (path, "", helper)
    results, holds = outcome(CAP, *edits, is_old=is_old)
    assert (results[0], holds) == (f"touched {path}:{line}", True)


@pytest.mark.parametrize(
    "new",
    [
        "if size > MAX * 1000:",
        "if size >= MAX * 9000:",
        "if size >= MIN * 1000:",
        "if key >= MAX * 1000:",
        "if MAX >= size * 1000:",
        "if (\n            debug\n            and size >= MAX * 1000\n        ):",
    ],
)
def test_another_value_operator_or_argument_is_an_edit(new):
    (result,), holds = outcome(CAP, ("cache.py", CAP, new))
    assert result.startswith("edited cache.py:1") and not holds


@pytest.mark.parametrize(
    ("old", "new"), [("sha256", "md5"), ("True", "strict"), ("verify", "cert"), ("0o600", "600")]
)
def test_a_name_from_elsewhere_is_not_renamed(old, new):
    code = "def sign(data, strict):\n    return send(hashlib.sha256(data), 0o600, verify=True)\n"
    assert one("a.py", code, "send", old, new) == (["edited a.py:2"], False)


@pytest.mark.parametrize("new", ["", GUARD.replace("  if", "  # if").replace("  ev", "  # ev")])
def test_a_line_that_is_removed_or_commented_out_is_gone(new):
    assert outcome(CAP, ("cache.py", GUARD, new)) == (["gone cache.py:12"], False)


def test_a_copy_that_was_added_since_the_pin_does_not_hide_a_removal():
    pinned = Tree(Files(FILES, FILES))
    (proof,) = Quote.of_lines(Place("cache.py", 12, 12), pinned, lambda *_: True)
    before = edited(FILES, ("other.py", "", f"def other(self, size, key):\n{GUARD}"))
    sources = Files(before, edited(before, ("cache.py", GUARD, "")))
    base = Tree(sources, "base")
    (result,) = proof.changes(Change(Tree(sources), [base], base, ["cache.py"]))
    assert (result.level, result.place.start) == ("gone", "cache.py:12")


C = "int a;\nvoid put(int k) {\n  evict(k);\n}\n"
GO = "func Put(k int) {\n\tmode := 0600\n\tsql := `\nSELECT 1\n`\n\tsave(k, mode, sql)\n}\n"
RUST = "impl Log {\n  fn put(&self) {\n    let cap = self.max.min(8);\n    f(cap);\n  }\n}\n"
YAML = "prod:\n  tls: true\n  port: 1\ndev:\n  port: 2\n"


@pytest.mark.parametrize(
    ("path", "text", "line", "old", "new", "results"),
    [
        ("a.c", C, "evict", "  evict(k);", "#if 0\n  evict(k);\n#endif", ["touched a.c:3"]),
        ("a.c", C, "evict", "void", "#if 0\nvoid", ["touched a.c:3"]),
        ("a.c", C, "evict", "int a;", "#if X\nint a;\n#endif", []),
        (
            "a.rb",
            "def f\n  evict(k)\nend\n",
            "evict",
            "  evict(k)",
            "=begin\n  evict(k)\n=end",
            ["gone a.rb:3"],
        ),
        (
            "a.ps1",
            "Evict $k\nStore $k\n",
            "Evict",
            "Evict $k",
            "<#\nEvict $k\n#>",
            ["gone a.ps1:2"],
        ),
        (
            "a.vue",
            "<script>\nevict(k)\n</script>\n",
            "evict",
            "evict(k)",
            "/*\nevict(k)\n*/",
            ["gone a.vue:3"],
        ),
        (
            "a.py",
            "evict()\nstore()\n",
            "evict",
            "evict()",
            'old = """\nevict()\n"""',
            ["touched a.py:2"],
        ),
        ("a.go", GO, "mode :=", "mode := 0600", "var mode os.FileMode = 0o600", []),
        ("a.go", GO, "mode :=", "0600", "600", ["edited a.go:2"]),
        ("a.go", GO, "mode :=", "save(k, mode", "save(k, 0", ["touched a.go:6"]),
        ("a.rs", RUST, "let cap", "cap =", "cap: Option<Vec<u8>> =", []),
        ("a.rs", RUST, "let cap", r"\bcap\b", "most", []),
        ("a.rs", RUST, "let cap", "min", "max", ["edited a.rs:3"]),
        ("a.rs", RUST, "let cap", "impl", "#[cfg(test)]\nimpl", ["touched a.rs:3"]),
        (
            "a.yaml",
            YAML,
            "tls",
            "  tls: true\n  port: 1\ndev:\n",
            "  port: 1\ndev:\n  tls: true\n",
            ["touched a.yaml:4"],
        ),
        ("a.yaml", YAML, "tls", "port: 1", "port: 3", []),
        ("a.yaml", YAML, "tls", "true", "false", ["edited a.yaml:2"]),
        ("a.toml", "[prod]\ntls = true\n[dev]\n", "tls", "prod", "test", ["touched a.toml:2"]),
        ("a.toml", "[prod]\ntls = true\nport = 1\n", "tls", "port = 1", "port = 2", []),
    ],
)
def test_other_languages(path, text, line, old, new, results):
    assert one(path, text, line, old, new)[0] == results


def test_a_moved_folder_is_followed_with_no_search():
    files = {f"src/{name}/mod.py": CACHE for name in "abc"}
    sources = Files(files, {path.replace("src", "lib"): text for path, text in files.items()})
    base = Tree(sources, "base")
    pins = [base.with_copies(pin) for path in files for pin in base.file(path).pins(12, 12)]
    sources.searches = 0
    assert [Tree(sources).find(pin).path for pin in pins] == list(sources.trees[""])
    assert sources.searches == 0


@pytest.mark.parametrize(
    ("edit", "places"),
    [
        (("shop.py", "pay(sku)", "ask(sku)"), ["shop.py:2"]),
        (("shop.py", "", "ask()\n"), ["shop.py:4"]),
        (("shop.py", "pay(sku)", "pay( sku )  # now"), []),
        (("limits.py", "10", "11"), []),
    ],
)
def test_no_quote_is_touched_by_a_change_to_its_files(edit, places):
    sources = Files(FILES, edited(FILES, edit))
    base = Tree(sources, "base")
    results = NoQuote(["shop.py", "ask"]).changes(Change(Tree(sources), [base], base, [edit[0]]))
    assert [each.place.start for each in results] == places


def test_the_command_finds_a_pin_that_another_file_touches(shop):
    for path, text in FILES.items():
        shop.write(path, text)
    shop.commit("Add the cache")
    shop.kon("record", "Bound the cache", "-m", "Memory.")
    shop.kon("verify", "0001", "--pin", "R1=cache.py:12")
    for path, old, new in (("limits.py", "10", "99"), ("shop.py", "loud=False", "loud=True")):
        shop.edit(path, old, new)
        (found,) = shop.kon("check", "--base", "HEAD", "--require-built", "--json").json["findings"]
        assert (found["rule"], found["path"], found["line"]) == ("commitment-touched", path, 1)
        shop.commit()


@pytest.mark.parametrize(
    ("path", "imports", "old", "new", "results"),
    [
        ("a.py", "from secrets import rand", "secrets", "random", ["touched a.py:1"]),
        ("a.py", "from secrets import rand", "rand", "choice, rand", []),
        ("a.py", "from secrets import rand", "from", "from os import sep\nfrom", []),
        ("a.py", "import rand", "import", "import fake as", ["touched a.py:1"]),
        ("a.go", 'import (\n\t"crypto/rand"\n)', "crypto", "math", ["touched a.go:2"]),
        ("a.go", 'import (\n\t"crypto/rand"\n)', ")", '\t"io"\n)', []),
        ("a.rs", "use os::rand;", "os", "fast", ["touched a.rs:1"]),
        ("a.rs", "use os::rand;", "rand", "{sep, rand}", []),
        ("a.ts", 'import { rand, b } from "os"', '"os"', '"fast"', ["touched a.ts:1"]),
    ],
)
def test_a_name_that_is_imported_from_elsewhere(path, imports, old, new, results):
    assert one(path, f"{imports}\n\nkey = rand(16)\n", "key", old, new)[0] == results


def test_a_name_from_elsewhere_is_not_renamed_to_one_that_the_code_defines():
    code = "fn create() {\n  create();\n}\nfn open(file: File) {\n  file.create_new(true);\n}\n"
    assert one("a.rs", code, "file.create", "create_new", "create")[0] == ["edited a.rs:5"]


def test_an_attribute_that_is_newly_set_in_the_same_file():
    reset = "\n\ndef reset(cache):\n    cache.ttl = 0\n"
    assert outcome("now() +", ("cache.py", "", reset))[0] == ["touched cache.py:25"]
    assert outcome("now() +", ("shop.py", "", reset))[0] == []


@pytest.mark.parametrize(
    ("path", "head"),
    [("a.rs", "impl<T> Log<T>\nwhere\n  T: Write,\n{"), ("a.cs", "public class Log\n{")],
)
def test_methods_are_apart_when_a_brace_has_its_own_line(path, head):
    code = f"{head}\n  fn put() {{\n    evict(1);\n  }}\n  fn get() {{\n    read(1);\n  }}\n}}\n"
    assert one(path, code, "evict", "read(1)", "read(2)")[0] == []


def test_the_command_finds_a_constant_that_reaches_a_pin_through_a_variable(shop):
    shop.write("limits.py", "TRIES = 5\n")
    shop.write("send.py", "def send():\n    most = limits.TRIES\n    retry(most)\n")
    shop.commit("Add the retries")
    shop.kon("record", "Retry", "-m", "The network.")
    shop.kon("verify", "0001", "--pin", "R1=send.py:3")
    shop.edit("limits.py", "5", "1")
    (found,) = shop.kon("check", "--base", "HEAD", "--json").json["findings"]
    assert (found["rule"], found["path"]) == ("commitment-touched", "limits.py")


SUBCLASS = {**FILES, "lru.py": "class Lru(Cache):\n    def clear(self):\n        pass\n"}


@pytest.mark.parametrize(
    ("old", "new", "results"),
    [
        ("Cache", "dict", ["touched lru.py:1"]),
        ("", "\n    def put(self, key):\n        pass\n", ["touched lru.py:5"]),
        ("", "\n    def peek(self, key):\n        pass\n", []),
        ("", "\n\nclass Queue:\n    def put(self, key):\n        pass\n", []),
    ],
)
def test_a_subclass_that_leaves_or_overrides(old, new, results):
    assert outcome(CAP, ("lru.py", old, new), files=SUBCLASS) == (results, True)


def test_another_base_class_is_no_rename():
    code = "class Tls(Safe):\n    def send(self):\n        check(self)\n"
    assert one("a.py", code, "check", "Safe", "Plain")[0] == ["touched a.py:2"]
    code = "def add(it):\n    assert isinstance(it, Table)\n\n\nclass View(Query):\n    pass\n"
    assert one("a.py", code, "assert", "Query", "Table")[0] == ["touched a.py:5"]


@pytest.mark.parametrize(
    ("path", "code"),
    [
        (
            "a.py",
            "TTL = 60\nclass A:\n  def __init__(self, ttl=TTL):\n    self.age = ttl\n"
            "  def put(self):\n    expire(self.age)\n",
        ),
        (
            "a.go",
            "const ttl = 60\nfunc New() A {\n\treturn A{age: ttl}\n}\n"
            "func (a A) Put() {\n\texpire(a.age)\n}\n",
        ),
        (
            "a.rs",
            "const TTL: u8 = 60;\nimpl A {\n  fn new() -> A {\n    A { age: TTL }\n  }\n"
            "  fn put(&self) {\n    expire(self.age);\n  }\n}\n",
        ),
    ],
)
def test_a_default_that_reaches_a_pin_through_a_field(path, code):
    assert one(path, code, "expire", "60", "0")[0] == [f"touched {path}:1"]


def test_a_call_of_the_only_caller_counts_as_a_call():
    code = "def check(p):\n  refuse(p)\ndef follow(p):\n  check(p)\ndef walk(p):\n  follow(p)\n"
    edit = "  follow(p)", "  read(p)"
    assert one("a.py", code, "refuse", *edit)[0] == ["touched a.py:6"]
    assert one("a.py", f"{code}def scan(p):\n  check(p)\n", "refuse", *edit)[0] == []


def test_a_method_with_a_built_in_name_counts_where_its_class_is_mentioned():
    files = {
        "cache.py": "class Cache:\n    def get(self, key):\n        return fresh(key)\n",
        "shop.py": "def price(cache):\n    cache.get(1)\ndef home():\n    return env.get(2)\n",
    }
    assert outcome("fresh", ("shop.py", "1", "3"), files=files)[0] == ["touched shop.py:2"]
    assert outcome("fresh", ("shop.py", "2", "3"), files=files)[0] == []
    files = dict(reversed(files.items()))
    assert outcome("cache.get", ("cache.py", "fresh", "old"), files=files)[0] != []
    assert outcome("env.get", ("cache.py", "fresh", "old"), files=files)[0] == []


def test_a_variable_is_renamed_though_a_method_has_its_name():
    files = edited(FILES, ("cache.py", "def count", "def size"))
    edits = ("cache.py", "size =", "held ="), ("cache.py", "if size", "if held")
    assert outcome(CAP, *edits, files=files) == ([], True)


@pytest.mark.parametrize(
    ("new", "level"),
    [
        ("most = MAX * 1000\n        if size >= most:", "touched"),
        ("is_full = size >= MAX * 1000\n        if is_full:", "touched"),
        ("most = MAX * 9000\n        if size >= most:", "edited"),
        ("most = MAX * 1000\n        most *= 9\n        if size >= most:", "edited"),
        ("is_full = size >= MAX * 1000\n        if not is_full:", "edited"),
    ],
)
def test_a_part_of_the_line_becomes_a_variable(new, level):
    (result,), holds = outcome(CAP, ("cache.py", CAP, new))
    assert (result.split()[0], holds) == (level, level == "touched")


def test_an_extracted_constant_holds_until_its_value_is_edited():
    (proof,) = Quote.of_lines(Place("cache.py", 12, 12), Tree(Files({}, FILES)), lambda *_: True)
    before = edited(FILES, ("cache.py", "1000", "KILO"), ("cache.py", "", "KILO = 1000\n"))
    sources = Files(before, edited(before, ("cache.py", "1000", "1024")))
    base = Tree(sources, "base")
    assert proof.check(base).holds
    (result,) = proof.changes(Change(Tree(sources), [base], base, ["cache.py"]))
    assert (result.level, result.place.start) == ("edited", "cache.py:12")


def test_the_command_finds_a_subclass_that_leaves_or_overrides(shop):
    for path, text in SUBCLASS.items():
        shop.write(path, text)
    shop.commit("Add the caches")
    shop.kon("record", "Bound the cache", "-m", "Memory.")
    shop.kon("verify", "0001", "--pin", "R1=cache.py:12")
    for old, new in (("clear", "put"), ("Cache", "dict")):
        shop.edit("lru.py", old, new)
        (found,) = shop.kon("check", "--base", "HEAD", "--json").json["findings"]
        assert (found["rule"], found["path"]) == ("commitment-touched", "lru.py")
        shop.commit()
