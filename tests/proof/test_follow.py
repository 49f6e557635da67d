"""A pin is followed from one file to another."""

import pytest

from kon.proof.pins import Tree
from kon.storage.repo import Repo
from kon.storage.sources import GitSources

CAP = "def cap(cache):\n    if len(cache) > 100:\n        cache.clear()\n"
OTHER = "def other():\n    return 1\n"


@pytest.mark.parametrize(
    ("before", "after", "place"),
    [
        ({}, {"a.py": None, "b.py": CAP}, ("b.py", 2, 2)),
        ({}, {"a.py": OTHER, "b.py": f"import os\n{CAP}"}, ("b.py", 3, 3)),
        ({"b.py": CAP}, {"a.py": OTHER, "c.py": CAP}, ("c.py", 2, 2)),
        ({"b.py": CAP}, {"a.py": OTHER}, None),
        ({"b.py": CAP}, {"a.py": OTHER, "b.py": None, "c.py": CAP}, None),
        ({}, {"a.py": CAP.replace("100", "999"), "old.py": CAP}, None),
        ({}, {"a.py": OTHER, "notes.md": CAP}, None),
        (
            {},
            {"a.py": OTHER, "b.py": "def trim(x):\n    if len(cache) > 100:\n        y()\n"},
            ("b.py", 2, 2),
        ),
    ],
)
def test_a_pin_moves_with_its_function_and_a_copy_does_not_stand_in(shop, before, after, place):
    for path, text in {"a.py": CAP, **before}.items():
        (shop.root / path).write_text(text)
    shop.commit("Add the cap")
    with GitSources(Repo(shop.root)) as sources:
        then = Tree(sources, sources.repo.git("rev-parse", "HEAD"))
        pin = then.with_copies(*then.file("a.py").pins(2, 2))
        for path, text in after.items():
            (shop.root / path).unlink(missing_ok=True)
            if text:
                (shop.root / path).write_text(text)
        assert Tree(sources).find(pin) == place


def test_a_file_in_a_new_folder_keeps_a_pin_whose_neighbours_changed(shop):
    shop.write("old/boot.py", "import os\nsetup()\nrun(os)\n")
    shop.commit("Add the start")
    with GitSources(Repo(shop.root)) as sources:
        then = Tree(sources, sources.repo.git("rev-parse", "HEAD"))
        pin = then.with_copies(*then.file("old/boot.py").pins(2, 2))
        (shop.root / "old/boot.py").unlink()
        shop.write("new/boot.py", "from x import y\n\nsetup()\nserve(y)\n")
        assert Tree(sources).find(pin) == ("new/boot.py", 3, 3)
