"""Loading what the end of a turn needs while the model thinks, so that nobody waits for it."""

import gc
import threading
from importlib import import_module

from kon.index import store
from kon.record.model import Seat
from kon.runner.cost import price_of
from kon.runner.prompts import Prompts
from kon.storage import commit
from kon.storage.config import Config
from kon.text import regex

DELAY = 0.5  # seconds by which a request has left, so that loading cannot delay it
_loading = threading.Lock()


def preload(seat: Seat, config: Config, prompts: Prompts) -> None:
    """Import modules and prices, and compile patterns and templates. Run it in a thread."""
    with _loading:  # the seats of a wave would each compile the same things
        commit.preload()
        store.preload()
        import_module("kon.providers.descendants")
        price_of(seat.model, config)
        regex.preload()
        prompts.renderer.preload()
        gc.collect(0)  # all those new objects would otherwise be walked between two turns
