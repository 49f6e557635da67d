"""What kon writes passes prettier, and a formatter's work on a typed record is no rewrite."""

import subprocess

import pytest

from fixtures.reviewing import PLAN, RECORD, TABLE, answer, decide, panel, tool, triad
from kon.text.markdown import gist
from project import turn

UNTIDY = """\
See https://example.com/a_b?c=1&d=2 or ann@example.com, and __this__ *too*: 5 * 3, a_b_c, `x ` <b.

* one
+ two
    * deep

1) x
1) y

Rule
***
| a | b |
|:-|-:|
| `1` | 2 |

```json
{"max":10000,"rate":0.50}
```

```js
const f = x => ({'a': .5, b: (1 + 2)})
```

```yaml
a:   'b'
c: [1,2]
```

```sh
$ make	test
```

~~~css
a{color:#FFF}
~~~

** bold ** and [ link ](http://a.b) and (reversed)[http://a.b]"""
TITLES = (
    "Use *stars*, _lines_, snake_case and __init__ at 5 * 3 for $5 or ~6",
    'Is <T> a [list] & a \\ of `a  b` | "it\'s" #1 + 価格 cache &amp; http://a.b/c_d_',
)


def run(project, name, *args):
    return subprocess.run([tool(name), *args], cwd=project.root, capture_output=True, text=True)


def test_all_that_kon_writes_passes_prettier(debated):
    for protocol in (decide, triad, panel):
        protocol(debated)
    names = ['Jo "J" O\'Neil', "a_b *c* <d>", "~e: #f"]
    for number, title in enumerate(TITLES):
        name = f"t{number}"
        flags = ("--model", "manual", "--id", name, "--path", "src", "--ref", names[number])
        debated.kon("design", f"{title}\n\n{UNTIDY}", *flags)
        debated.submit(name, UNTIDY)
        plan = turn("plan").split("\n", 1)[1].replace("## Steps", f"{UNTIDY}\n\n## Steps")
        debated.submit(name, f"# {title}\n{plan}")
        debated.submit(name, "No challenges: it is small.")
        debated.kon("approve", name, "--by", names[number])
    options = [part for option in (*names, "x " * 60) for part in ("--option", option)]
    debated.kon("decide", "Which?", *options, "--model", "manual", "--id", "odd")
    debated.kon("steer", "odd", UNTIDY, "--by", names[1])
    debated.kon("challenge", "cache", UNTIDY, "--by", names[2])
    answer(debated, "C4", text=UNTIDY)
    for name in ("cache", "where", "new", "panel", "t0", "t1"):
        debated.kon("approve", name)
        debated.kon("export", "adr", name)
    debated.kon("init", "--github", "--requirement", "https://git.example/kon")
    debated.commit()
    assert run(debated, "prettier", "--write", ".").returncode == 0
    assert debated.git("diff") == ""


@pytest.mark.parametrize("command", [("prettier", "--write"), ("markdownlint-cli2", "--fix")])
def test_a_formatter_does_not_rewrite_a_typed_record(shop, command):
    shop.write(PLAN, turn("plan"))
    shop.write(
        RECORD,
        f"# Design debate: Cache.\n{UNTIDY}\n## Round 1 — Azusa challenges:\n"
        f"### C1: No limit.\n{UNTIDY}\n\nEvidence: `src/prices.py:11`\n"
        f"## Round 1 — Mugi responses\n{TABLE}| C1 | rejected | See http://a.b/c. | none |\n"
        f"## Decision — accepted\n{UNTIDY}",
    )
    shop.commit()
    run(shop, *command, RECORD, PLAN)
    assert shop.git("diff", RECORD)
    assert shop.errors("--base", "main") == []
    shop.write(RECORD, shop.read(RECORD) + "\nA later note.\n")
    assert shop.errors("--base", "main") == []
    shop.edit(RECORD, "10000", "1000")
    assert shop.errors("--base", "main") == ["history-rewritten"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("It is safe.", "It is not safe."),
        ("It is safe.", "~~It is safe.~~"),
        ("It is safe.", "<!-- It is safe. -->"),
        ("It is safe.", "It is safe?"),
        ("a < b", "a > b"),
        ("a<b", "a>b"),
        ("[x](http://a.b)", "[x](http://a.c)"),
        ("`f(a)(b)`", "`f(a(b))`"),
        ("```js\na < 1.5\n```", "```js\na <= 1.5\n```"),
        ("```js\na = 1.5\n```", "```js\na = 15\n```"),
        ("```py\nif a:\n    b\n    c\n```", "```py\nif a:\n    b\nc\n```"),
        ("|a|b|\n|-|-|\n|c d|e|", "|a|b|\n|-|-|\n|c|d e|"),
    ],
)
def test_an_edit_is_not_taken_for_formatting(old, new):
    assert gist(old) != gist(new)


def test_an_imported_plans_front_matter_may_be_formatted_but_not_changed(shop):
    rfc = "---\ntitle:   'Cache'\ntags: [a,b]\nttl: 60\n---\n# Cache *it*\n\n* Keep prices.\n"
    shop.kon("design", "--plan", "-", "--model", "manual", "--id", "cache", stdin=rfc)
    shop.submit("cache", "Nothing is wrong.\n\n0 challenges raised.")
    shop.kon("approve", "cache", "--by", "Bob")
    shop.git("switch", "-qc", "work")
    subprocess.run([tool("prettier"), "--write", PLAN], cwd=shop.root, check=True)
    assert 'title: "Cache"\ntags: [a, b]' in shop.read(PLAN)
    shop.commit()
    assert shop.errors("--base", "main", "--require-decided") == []
    shop.kon("approve", "cache", "--by", "Cy")
    assert shop.errors("--base", "main", "--require-decided") == []
    shop.edit(PLAN, "ttl: 60", "ttl: 6.0")
    assert shop.errors() == ["plan-edited"]
