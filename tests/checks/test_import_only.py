"""A built row does not rest on an import alone."""

import pytest

from fixtures.verifying import FILE, build, by_hand, table

FILES = {
    "src/clock.py": "import time  # for expiry\nfrom a import (\n    b,\n)\nNOW = time.time()\n",
    "src/main.js": 'import "./polyfill"\nimport x from "x"; x.start()\n',
    "src/Read.cs": "using var stream = File.OpenRead(path);\n",
    "config.ru": "use Rack::Attack\n",
    "README.md": "use the flag\nimport the data first\n",
}
IMPORT = "`src/clock.py:1` `import time`"


@pytest.fixture
def built(decided):
    for path, text in FILES.items():
        decided.write(path, text)
    return build(decided)


def row(evidence, note=""):
    return table(C1=("built", evidence, note))


def findings(project, *flags, code=0):
    found = project.kon("check", "--json", *flags, code=code).json["findings"]
    return [each["severity"] for each in found if each["rule"] == "built-without-evidence"]


def test_an_import_alone_is_refused(built):
    built.kon("verify", "cache", "--model", "manual")
    for reply in (
        row(IMPORT),
        row("`src/clock.py:1` `time`"),
        row("`src/clock.py:1` `import time  # for expiry`"),
        row(IMPORT, "Import only:"),
    ):
        (finding,) = built.submit("cache", reply, "--json", code=1).json["findings"]
        assert "quotes only an import" in finding["message"]


def test_honest_rows_are_accepted(built):
    for evidence in (
        f"{IMPORT}; `src/clock.py:5` `NOW = time.time()`",
        "`src/clock.py:3` `b,`",
        "`src/main.js:2` `x.start()`",
        "`src/Read.cs:1` `using var stream = File.OpenRead(path);`",
        "`config.ru:1` `use Rack::Attack`",
        "`README.md:1` `use the flag`",
        "`README.md:2` `import the data first`",
    ):
        by_hand(built, row(evidence), "--all")
    assert findings(built) == []


def test_an_import_with_a_reason_is_pinned(built):
    by_hand(built, row('`src/main.js:1` `import "./polyfill"`', "Import only: it patches fetch."))
    built.edit("src/main.js", 'import "./polyfill"\n', "")
    assert "commitment-undone" in built.kon("check").out


def test_a_person_may_pin_an_import(built):
    built.kon("verify", "cache", "--pin", "C1=src/clock.py:1")
    assert "import time" in built.read(FILE)
    assert findings(built) == []


def test_a_committed_row_is_an_error_only_on_the_branch_that_adds_it(built):
    built.git("branch", "before")
    by_hand(built, row(IMPORT, "Import only: it is the work."))
    built.edit(FILE, "Import only: it is the work.", "")
    built.commit()
    built.git("branch", "after")
    assert findings(built, "--base", "before", code=1) == ["error"]
    assert findings(built) == ["warning"]
    by_hand(built, table(), "--all")
    assert findings(built, "--base", "after") == ["warning"]
    built.write(FILE, built.read(FILE).replace(built.git("rev-parse", "before")[:12], "0" * 12))
    assert findings(built) == []
