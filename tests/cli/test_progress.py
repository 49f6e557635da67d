"""A run's progress in a pipe."""

from types import SimpleNamespace

from kon.cli import session as progress


def test_a_long_turn_gets_a_line_every_half_minute(monkeypatch, capsys):
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(progress, "time", clock)
    listener = progress.Plain()
    ask = SimpleNamespace(seat=SimpleNamespace(name="Mugi"), form="responses")
    for second in (1, 29, 30, 31, 59, 61):
        clock.monotonic = lambda second=second: second
        listener.wrote(ask, second * 10)
    assert capsys.readouterr().err.splitlines() == [
        "Mugi is responding: 300 tokens so far",
        "Mugi is responding: 610 tokens so far",
    ]
