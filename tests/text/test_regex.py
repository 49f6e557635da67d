import copy
import re
import subprocess
import sys

import pytest

from kon.text.regex import lazy_regex

EVERY_MODULE = """
import importlib, pkgutil, kon
from kon.text import regex
for module in pkgutil.walk_packages(kon.__path__, "kon."):
    if module.name != "kon.__main__":
        importlib.import_module(module.name)
regex.preload()
"""


def test_a_pattern_is_compiled_on_first_use_with_its_flags():
    words = lazy_regex(r"(c\d)", re.IGNORECASE)
    assert words.pattern == r"(c\d)"
    assert words.findall("C1 and c2") == ["C1", "c2"]
    assert words.sub(r"<\1>", "C1") == "<C1>"
    assert copy.deepcopy(words).findall("C3") == ["C3"]


def test_a_faulty_pattern_fails_only_when_it_is_used(monkeypatch):
    monkeypatch.setattr("kon.text.regex._all", [])
    faulty = lazy_regex("(")
    with pytest.raises(re.error):
        faulty.search("")


def test_every_pattern_in_the_source_compiles():
    command = [sys.executable, "-W", "error::FutureWarning", "-c", EVERY_MODULE]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
