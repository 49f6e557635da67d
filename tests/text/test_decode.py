"""A file's bytes as text."""

import pytest

from kon.text.strings import decode


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_short_western_texts_read_the_same_in_each_encoding(encoding):
    for text in ("Café", "£5", "It’s “fine” — 5 €", "Größe\nprüfen", "São João", "plain"):
        assert decode(text.replace("\n", "\r\n").encode(encoding)) == text


@pytest.mark.parametrize("text", ["", "日本語", "a +AGE-", '<?xml encoding="koi8-r"?>é', "Ã©"])
def test_valid_utf8_is_never_taken_for_something_else(text):
    assert decode(text.encode()) == text


@pytest.mark.parametrize(
    "data", [b"\x89PNG\0", "Café".encode("utf-16-le"), "はい。".encode("sjis")]
)
def test_other_bytes_are_refused_except_in_source_code(data):
    with pytest.raises(ValueError, match="save it as UTF-8"):
        decode(data)
    assert decode(b"x = 1\r" + data, source=True).startswith("x = 1\r")


def test_a_plan_and_a_turn_may_be_saved_in_windows_1252(shop):
    shop.write("plan.md", "# Café\n\nIt’s 5 €.\n".encode("cp1252"))
    shop.kon("design", "--plan", "plan.md", "--id", "cafe", "--model", "manual")
    assert "It’s 5 €." in shop.read(".kon/plan-cafe.md")
    shop.design(turns=0)
    shop.submit("cache", "The café’s prices — all of them.".encode("cp1252"))
    assert "The café’s prices — all" in shop.read(".kon/design-debate-cache.md")
