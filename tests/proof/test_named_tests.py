"""A named test is found in each language, followed through a move, and missed when it goes."""

from types import SimpleNamespace

import pytest

from kon.proof.base import Change, Claim
from kon.proof.named_tests import NamedTest
from kon.proof.pins import Tree

PYTHON = "class TestPool:\n    async def test_waits(self):\n        assert 1\n"


def tree(files):
    def with_words(words, commit):
        return [path for path, text in files.items() if all(word in text for word in words)]

    lines = {path: text.splitlines() for path, text in files.items()}
    return Tree(SimpleNamespace(lines=lambda _, path: lines.get(path), files_with_words=with_words))


def claim(name):
    return Claim("R1", "", f"Test: `{name}`", "", "", False, bool, ())


@pytest.mark.parametrize(
    ("name", "code", "comment"),
    [
        ("t.py::TestPool::test_waits", PYTHON, "#"),
        ("t.py::test_waits[a-1]", PYTHON, "#"),
        ("a_test.go::TestWaits/slow", "func TestWaits(t *testing.T) {\n}\n", "//"),
        ("a.rs::tests::waits", "mod tests {\n    #[test]\n    fn waits() {}\n}\n", "//"),
        ("a.rs::waits", "#[test] fn waits() {}\n", "//"),
        ("a.ts::waits 1.5 s", 'describe("db", () => {\n  it("waits 1.5 s", () => {})\n})', "//"),
        ("a.js::db > it's late", "test(\n  'it\\'s late',\n  () => {})\n", "//"),
        ("a_spec.rb::waits a bit", 'it "waits a bit" do\nend\n', "#"),
        ("A.java::waits", "class A {\n  @Test void waits() {\n  }\n}\n", "//"),
    ],
)
def test_a_test_is_found_and_missed_once_commented_out(name, code, comment):
    path = name.partition("::")[0]
    assert NamedTest.doubt(claim(name), tree({path: code})) == ""
    [test] = NamedTest.read(claim(name), tree({path: code}), None)
    assert test.check(tree({f"moved/{path}": code})).place.path == f"moved/{path}"
    hidden = "".join(f"{comment} {line}\n" for line in code.splitlines())
    assert test.check(tree({path: hidden})).level == "gone"


@pytest.mark.parametrize("name", ["t.py::test_wait", "t.py::TestOther::test_waits", "u.py::a"])
def test_a_test_that_is_not_there_is_refused(name):
    assert "holds no such test" in NamedTest.doubt(claim(name), tree({"t.py": PYTHON}))


def test_a_namesake_does_not_stand_in_for_it():
    files = {"t.py": PYTHON, "u.py": PYTHON}
    [test] = NamedTest.read(claim("t.py::test_waits"), tree(files), None)
    assert test.check(tree({"t.py": PYTHON.replace("1", "2")})).level == "holds"
    assert test.check(tree({"u.py": PYTHON, "notes.md": "# test_waits"})).level == "gone"


CLASS = "{}class TestPool:\n    def test_a(self): ...\n{}    def waits(self):\n{}        assert 1\n"
MODULE = "{}class A:\n    a = 1\n{}    def b(self):\n        pass\n{}def waits():\n    assert 1\n"
RUST = "{}fn a() {{\n}}\n#[test]\n{}fn waits() {{\n}}\n{}fn b() {{}}\n"
GO = "func A(t *T) {{\n{}}}\nfunc waits(t *T) {{\n{}}}\nfunc B(t *T) {{\n{}}}\n"
AFTER = "{}func waits(t *T) {{\n}}\n"
JAVA = "{}class A {{\n{}  @Test void waits() {{\n  }}\n{}  @Test void b() {{}}\n}}\n"


@pytest.mark.parametrize(
    ("path", "code", "slot", "added", "line"),
    [
        ("t.py", CLASS, 1, "    @pytest.mark.skip\n", 3),
        ("t.py", CLASS, 1, '    @pytest.mark.xfail(\n        reason="Slow",\n    )\n', 3),
        ("t.py", CLASS, 0, '@unittest.skip("Slow")\n', 1),
        ("t.py", CLASS, 2, '        pytest.skip("Slow")\n', 4),
        ("t.py", CLASS, 1, "    # @pytest.mark.skip\n", None),
        ("t.py", CLASS, 1, '    @pytest.mark.parametrize("skip", [1])\n', None),
        ("t.py", CLASS, 2, "        reader.skip(1)\n", None),
        ("t.py", CLASS, 0, "pytestmark = pytest.mark.skipif(WINDOWS)\n", 1),
        ("t.py", CLASS, 0, "pytestmark = [\n    mark.x([1]),\n\n    mark.xfail,\n]\n", 1),
        ("t.py", CLASS, 1, "    pytestmark = pytest.mark.skip\n", 3),
        ("t.py", CLASS, 0, 'pytest.skip("Slow", allow_module_level=True)\n', 1),
        ("t.py", CLASS, 0, 'redis = pytest.importorskip("redis")\n', 1),
        ("t.py", CLASS, 0, "if WINDOWS:\n    raise unittest.SkipTest\n", 2),
        ("t.py", CLASS, 2, '        pytest.xfail("Slow")\n', 4),
        ("t.py", CLASS, 0, "pytestmark = pytest.mark.slow\nrare = pytest.mark.skip\n", None),
        ("t.py", CLASS, 0, "from unittest import SkipTest\n", None),
        ("t.py", MODULE, 1, "    pytestmark = pytest.mark.skip\n", None),
        ("t.py", MODULE, 2, '        pytest.importorskip("redis")\n', None),
        ("t.py", MODULE, 0, "def c(): pytest.skip()\n", None),
        ("a_test.go", AFTER, 0, "func C(t *T) { t.Skip() }\n", None),
        ("a_test.go", AFTER, 0, "var c = func(t *T) {\n\tt.Skip()\n}\n", None),
        ("a.rs", RUST, 1, '#[ignore = "Slow"]\n', 4),
        ("a.rs", RUST, 0, "#[ignore]\n", None),
        ("a.rs", RUST, 2, "#[ignore]\n", None),
        ("a_test.go", GO, 1, '\tt.Skip("Slow")\n', 4),
        ("a_test.go", GO, 0, '\tt.Skip("Slow")\n', None),
        ("a_test.go", GO, 2, '\tt.Skip("Slow")\n', None),
        ("A.java", JAVA, 1, '  @Disabled("Slow")\n', 2),
        ("A.java", JAVA, 2, "  @Disabled\n", None),
    ],
)
def test_a_new_mark_that_skips_it_is_an_edit(path, code, slot, added, line):
    base = tree({path: code.format("", "", "")})
    now = tree({path: code.format(*(added * (each == slot) for each in range(3)))})
    test = NamedTest(path, "waits")
    found = [(it.level, it.place.first) for it in test.changes(Change(now, [], base, [path]))]
    assert found == ([("edited", line)] if line else [])
    assert not any(test.changes(Change(now, [], now, [path])))
