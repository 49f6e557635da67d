"""kon as a user gets it: from a wheel, with no extras, in an environment outside the checkout."""

import os
import re
import subprocess
import sys
import tomllib
from importlib.metadata import distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from kon.errors import install_line
from scripted.agent import ScriptedAgent
from system.scene import DESIGN, assert_finished, configure

CHECKOUT = Path(__file__).parents[2]
# Read before the tests move HOME, where pip has its index's address and its cache.
_INSTALLING = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def install(*command, **options):
    done = subprocess.run(command, env=_INSTALLING, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def installed_files(requirements, extras=()):
    """The files and folders of these packages in this environment, and of all that they need."""
    for wanted in map(Requirement, requirements):
        marker = wanted.marker
        if not marker or any(marker.evaluate({"extra": extra}) for extra in ("", *extras)):
            package = distribution(wanted.name)
            tops = {file.parts[0] for file in package.files} - {"..", "__pycache__"}
            yield from map(package.locate_file, tops)
            yield from installed_files(package.requires or (), wanted.extras)


def test_from_a_wheel(shop, model, home, tmp_path):
    pip, venv = (sys.executable, "-m", "pip"), tmp_path / "a venv"
    install(sys.executable, "-m", "hatchling", "build", "-twheel", "-d", tmp_path, cwd=CHECKOUT)
    install(sys.executable, "-m", "venv", "--without-pip", venv)
    # The declared dependencies, and no others, are copied: that spares fetching and compiling them.
    declared = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"]
    install("cp", "-a", *set(installed_files(declared)), *venv.glob("lib/*/site-packages"))
    (wheel,) = tmp_path.glob("*.whl")
    install(*pip, "--python", venv / "bin/python", "install", "--no-compile", wheel)
    wheel.unlink()
    env = os.environ | {"PATH": f"{venv / 'bin'}:{os.environ['PATH']}"}
    env |= {"PYTHONPATH": "", "PYTHONDONTWRITEBYTECODE": ""}

    def run(*command, code=0):
        done = subprocess.run(command, cwd=shop.root, env=env, capture_output=True, text=True)
        assert done.returncode == code, done.stderr
        return done.stdout + done.stderr

    run("kon", *DESIGN, "--model", "manual")
    run("git", "kon", "resume", "--model", "opus")
    assert_finished(shop)
    run("git", "kon", "export", "site", tmp_path / "site")
    run("kon", "init", "--templates")
    assert (shop.root / ".kon/templates/plan.j2").exists()

    configure(home, f"agents: {{mine: {ScriptedAgent(tmp_path, bare=True).command}}}")
    panel = ("kon", "debate", "Cache?", "--seat", "mine", "--seat", "mine")
    needs = {
        "openai": ("kon", "design", "Other", "--model", "openai:gpt-5"),
        "local": ("kon", "design", "Other", "--model", "local"),
        "mcp": ("kon", "mcp"),
        "agents": panel,
    }
    for extra, command in needs.items():
        line = re.search(rf"needs the '{extra}' extra.* Run: (.*)", run(*command, code=2))[1]
        assert str(venv) in line
    shop.write("pip.py", "raise SystemExit(9)")
    install("sh", "-c", line, cwd=shop.root)
    assert "proposed" in run(*panel)


@pytest.mark.parametrize("suffix", ["", "-2"])
def test_the_line_for_pipx(tmp_path, monkeypatch, suffix):
    venv = tmp_path / f"kon-debate{suffix}"
    venv.mkdir()
    (venv / "pipx_metadata.json").touch()
    monkeypatch.setattr(sys, "prefix", str(venv))
    assert re.fullmatch(rf"pipx inject {venv.name} 'openai>=[\d.]+'", install_line("openai"))
