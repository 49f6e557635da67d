"""Each form is complete, and a new one needs only its entry and its template."""

from dataclasses import replace

import pytest

from kon.forms import FORMS
from kon.forms.base import Form, line, shape
from kon.protocols.base import protocol_named
from kon.storage.config import read_template


@pytest.mark.parametrize("name", FORMS)
def test_every_form_has_its_template(name):
    assert read_template(None, f"{name}.j2")


class Motto(Form):
    progress = "is thinking of a motto"

    def read(self, turn, reply):
        if len(reply.split()) > 3:
            self.refuse("A motto has three words at most.")
        return replace(turn, text=f"Motto: {reply}")

    def compact_schema(self, citations):
        return shape(motto=line(30))

    def from_json(self, data):
        return [data["motto"]]


def test_a_new_form_is_asked_for_validated_and_recorded(shop, monkeypatch):
    design = type(protocol_named("design"))
    usual_step = design.step

    def open_with_a_motto(self, record):
        wave = usual_step(self, record)
        if record.turns:
            return wave
        return replace(wave, asks=(replace(wave.asks[0], form="motto"),))

    monkeypatch.setitem(FORMS, "motto", Motto)
    monkeypatch.setattr(design, "step", open_with_a_motto)
    shop.write(".kon/templates/motto.j2", "Give {{ name }} a motto.")
    shop.design(turns=0)
    assert "Give Azusa a motto." in shop.kon("next", "cache").out
    assert "three words at most" in shop.submit("cache", "Cache all the things", code=1).err
    shop.submit("cache", "Cache it")
    assert "Motto: Cache it" in shop.read(".kon/design-debate-cache.md")
