"""Rules about the source that import-linter's layers do not cover."""

import ast
import subprocess
import sys
from functools import cache
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

import kon
from kon.record.format import PROTOCOL_FORMATS

SOURCE = Path(kon.__file__).parent


def module_name(path):
    return ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__")


MODULES = {module_name(path): path for path in SOURCE.rglob("*.py")}


@cache
def trees():
    return {name: ast.parse(path.read_text()) for name, path in MODULES.items()}


def is_protocol_name(node):
    """Whether an expression is a protocol's name, or a tuple, list or set that holds one."""
    if isinstance(node, ast.Tuple | ast.List | ast.Set):
        return any(map(is_protocol_name, node.elts))
    if isinstance(node, ast.Name):
        return node.id == "DEFAULT_PROTOCOL"
    return isinstance(node, ast.Constant) and node.value in PROTOCOL_FORMATS


def lines_that_tell_protocols_apart(tree):
    """The lines that compare or match a protocol's name, or keep their own list of the names."""
    lines = []
    for node in ast.walk(tree):
        match node:
            case ast.Compare():
                found = any(map(is_protocol_name, [node.left, *node.comparators]))
            case ast.MatchValue():
                found = is_protocol_name(node.value)
            case ast.Dict(keys=items) | ast.Tuple(items) | ast.List(items) | ast.Set(items):
                found = sum(map(is_protocol_name, items)) > 1
            case _:
                found = False
        if found:
            lines.append(node.lineno)
    return lines


def imported_by(tree, modules):
    """The modules that a module imports anywhere, even inside a function."""
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "kon uses absolute imports"
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                names.add(submodule if submodule in modules else node.module)
    return names & modules.keys()


def import_cycle(modules):
    graph = {name: imported_by(tree, modules) - {name} for name, tree in modules.items()}
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return []


def test_only_protocols_and_record_tell_protocols_apart_by_name():
    found = [
        f"{name}:{line}"
        for name, tree in trees().items()
        if not name.startswith(("kon.protocols", "kon.record"))
        for line in lines_that_tell_protocols_apart(tree)
    ]
    assert found == []


@pytest.mark.parametrize(
    "code",
    [
        'record.protocol == "design"',
        '"triad" != facts["protocol"]',
        'kind in ("decide", "adr")',
        '(turn.kind, name) == ("outcome", "decide")',
        "name == DEFAULT_PROTOCOL",
        'match name:\n case "debate": pass',
        '{"design": one, "triad": other}[name]',
        'Literal["design", "decide"]',
    ],
)
def test_each_way_of_comparing_a_name_is_seen(code):
    assert lines_that_tell_protocols_apart(ast.parse(code))


def test_no_modules_import_each_other():
    # The top package only lists the public names, which it loads on first use.
    assert import_cycle({name: tree for name, tree in trees().items() if name != "kon"}) == []


def test_no_module_hides_a_public_name():
    assert not MODULES.keys() & {f"kon.{name}" for name in kon.__all__}


def test_a_cycle_through_an_import_inside_a_function_is_seen():
    sources = {
        "kon.a": "from kon import b",
        "kon.b": "import kon.c",
        "kon.c": "def late():\n from kon.a import value",
    }
    cycle = import_cycle({name: ast.parse(code) for name, code in sources.items()})
    assert set(cycle) == set(sources)


def test_every_module_loads_and_no_pattern_is_ambiguous():
    script = "; ".join(f"import {name}" for name in MODULES if name != "kon.__main__")
    command = [sys.executable, "-W", "error::FutureWarning", "-c", script]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_what_only_a_prompt_or_an_agent_needs_is_not_loaded_at_the_start():
    script = """
import sys, kon.cli.debate, kon.cli.turns
sys.exit(" ".join({"jinja2", "pathspec", "psutil", "git"} & set(sys.modules)) or 0)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
