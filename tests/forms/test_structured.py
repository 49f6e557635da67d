"""A model's JSON is found in its reply, and strings that were cut off are mended."""

import pytest

from kon.forms.accept import extract_json, finished
from kon.forms.base import choice, line, shape


def test_a_string_that_ran_into_its_bound_loses_its_half_sentence():
    cut = "The cache has no size limit. It also lacks a"
    assert finished(cut, line(40)) == "The cache has no size limit."
    assert finished(cut, line(len(cut) + 3)) == "The cache has no size limit."
    assert finished(f"{cut} `get(", line(200)) == "The cache has no size limit."
    assert finished(cut, line(200)) == cut


@pytest.mark.parametrize(
    ("reply", "found"),
    [
        ('```json\n{"goal": "x"}\n```', True),
        ("## Notes\n\n| a |\n" + "Long. " * 200 + '\n\n```json\n{"goal": "x"}\n```\nDone.', True),
        ('Here it is: {"goal": "x"}', True),
        ('```json\n{"sku": 1}\n```\n\n## Goal\n\nx', False),
        ('The service sends\n{"sku": 1}', False),
    ],
)
def test_json_is_told_from_an_example_of_json(reply, found):
    assert extract_json(reply, shape(goal=line(40))) == ({"goal": "x"} if found else None)


def test_the_start_of_one_choice_is_that_choice():
    lines = choice(["`a.py:1` `open(path)`", "`a.py:2` `close()`"])
    assert finished("`a.py:1` `op", lines) == "`a.py:1` `open(path)`"
    assert finished("`a.py", lines) == "`a.py"


def test_a_small_model_is_held_to_its_first_sentence():
    schema = {"properties": {"decision": {"pattern": '^[^"]{20,180}$'}}}
    assert finished({"decision": "Use Redis. It is."}, schema) == {"decision": "Use Redis."}
