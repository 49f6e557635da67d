"""kon on a Python that lacks what Windows lacks. Its paths, locks and console are still Unix's."""

import pytest

from project import turn
from system.scene import DESIGN, assert_finished

LIKE_WINDOWS = """
import asyncio, os, signal, subprocess, sys, types, filelock, platformdirs
if locks := sys.modules.get("filelock._unix"):  # filelock 3.16 calls fchmod there
    locks.os = types.SimpleNamespace(**vars(os))
subprocess.Popen.kill = lambda process: process.send_signal(9)
sys.modules.update(dict.fromkeys(["resource", "fcntl", "termios", "tty", "pty", "pwd", "grp"]))
for name in ("SIGHUP", "SIGKILL", "SIGPIPE", "SIGALRM", "setitimer", "ITIMER_PROF", "alarm"):
    delattr(signal, name)
for name in ("killpg", "setsid", "getpgid", "fork", "getuid", "fchmod"):
    delattr(os, name)
asyncio.SelectorEventLoop.add_signal_handler = asyncio.AbstractEventLoop.add_signal_handler
"""


@pytest.fixture
def kon(shop, tmp_path):
    """Run the command, and any Python that it starts, with those parts removed."""
    (tmp_path / "sitecustomize.py").write_text(LIKE_WINDOWS)

    def run(*args, code=0):
        process = shop.spawn(*args, env={"PYTHONPATH": str(tmp_path)})
        said = "".join(process.communicate())
        assert process.returncode == code and "sitecustomize" not in said, said
        return said

    return run


def test_the_commands_that_call_no_model_work(shop, kon):
    assert "design" in kon("--help")
    shop.design(turns=1)
    shop.write(".kon/templates/system.j2", "Ours.")
    assert "Ours." in kon("next")
    shop.write(".kon/templates/system.j2", "{{ 9 ** (9 ** 9) }}")
    assert "more than 2 s" in kon("next", code=2)
    shop.write(".kon/templates/system.j2", "Ours.")
    kon("submit", "cache", str(shop.write("../plan.md", turn("plan"))))
    kon("check")
    assert "cache" in kon("search", "price")


def test_a_hosted_model_works_and_the_rest_says_to_use_wsl(shop, model, kon):
    assert "WSL" in kon(*DESIGN, "--model", "codex", code=2)
    assert "WSL" in kon(*DESIGN, "--background", code=2)
    kon(*DESIGN)
    assert_finished(shop)
