"""A verification that waited for its answer, as each release left it in the spool."""

import json
import shutil

import pytest

from fixtures.verifying import build, states, table
from project import SAMPLES


@pytest.mark.parametrize("release", ["0.2.0", "0.3.0"])
def test_it_is_still_asked_and_answered(shop, release):
    shutil.copytree(SAMPLES / "format-1", shop.root / ".kon")
    shop.commit()
    build(shop)
    shutil.copytree(SAMPLES / f"spool-{release}", shop.root / ".git/kon/spool")
    path = ".git/kon/spool/verify-cache.md/inquiry.json"
    inquiry = json.loads(shop.read(path))["inquiry"]
    for key, ours in (("commit", "HEAD"), ("base", "HEAD~")):  # the sample's are not in this clone
        shop.edit(path, inquiry[key], shop.git("rev-parse", ours))

    assert shop.status("cache")["waiting_for"] == ["Verifier"]
    assert "+MAX_ENTRIES = 10_000" in shop.kon("next", "cache").out
    shop.submit("cache", table(U1=("fact", "", "It orders nothing.")))
    expected = {"S1": "built", "S2": "differs", "C1": "built", "D1": "missing", "U1": "fact"}
    assert states(shop) == expected
