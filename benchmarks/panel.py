"""`kon debate` with eight agents, three rounds and a judge, against the model time in its path."""

from timing import KON, PROSE, TASK, shop

from scripted.agent import ScriptedAgent

SEATS, ROUNDS, TURN = 8, 3, 5.0


def measure() -> list[tuple[str, float, float]]:
    seconds(0)  # fills the caches of bytecode and of files
    ratio = seconds(TURN) / ((ROUNDS + 1) * TURN)
    return [(f"debate: {SEATS} ACP seats, {ROUNDS} rounds and a judge", ratio, 1.10)]


def seconds(delay: float) -> float:
    with shop() as scratch:
        reply = f"Take {{turn}}. {PROSE} See `src/checkout.py:10`."
        agent = ScriptedAgent(scratch.home, bare=True, delay=delay, replies=[reply])
        scratch.configure(f"agents: {{scripted: {agent.command}}}")
        seats = ["--seat", "scripted"] * SEATS
        taken = scratch.run(KON, "debate", TASK, *seats, "--rounds", str(ROUNDS))
        assert len(agent.events("prompt")) == SEATS * ROUNDS + 1
        return taken
