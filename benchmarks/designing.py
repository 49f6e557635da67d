"""`kon design` through the anthropic SDK, against its model time."""

from timing import KON, PROSE, TASK, shop

from scripted import design
from scripted.server import ScriptedServer

TURN = 5.0


def measure() -> list[tuple[str, float, float]]:
    run(0)  # fills the caches of bytecode and of files
    return [("design through the anthropic SDK", run(TURN) / (len(design.FORMS) * TURN), 1.25)]


def run(delay: float) -> float:
    with shop() as scratch, ScriptedServer(lambda body: design.reply(body, PROSE), delay) as server:
        scratch.env.update(server.env)
        seconds = scratch.run(KON, "design", TASK)
        assert len(server.requests) == len(design.FORMS)
        return seconds
