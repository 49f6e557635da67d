"""A real git repository, and kon run in it."""

import contextlib
import functools
import hashlib
import json
import os
import shutil
import subprocess
import zlib
from dataclasses import dataclass
from pathlib import Path

from click.testing import CliRunner

from kon.cli import cli

SAMPLES = Path(__file__).parent / "samples"
_SETTINGS = ("GIT_", "KON_")


def turn(name):
    """A sample turn for the shop."""
    return (SAMPLES / "turns" / f"{name}.md").read_text()


def _contents(folder):
    """Each file's name and checksum, but for git's index and kon's, which hold time stamps."""
    walk = sorted(os.walk(folder))
    files = (f"{above}/{name}" for above, _, names in walk for name in sorted(names))
    return [
        (path.removeprefix(str(folder)), zlib.crc32(Path(path).read_bytes()))
        for path in files
        if not path.endswith(("/index", "/index.sqlite")) and Path(path).is_file()
    ]


def _copy(source, target):
    """Copy a folder with its links and its files' modes, in half the time of `cp` or `copytree`."""
    os.mkdir(target)  # noqa: PTH102
    for entry in os.scandir(source):
        copy = f"{target}/{entry.name}"
        if entry.is_symlink():
            os.symlink(os.readlink(entry), copy)  # noqa: PTH115, PTH211
        elif entry.is_dir():
            _copy(entry, copy)
        else:
            made = os.open(copy, os.O_WRONLY | os.O_CREAT, entry.stat().st_mode)
            with open(made, "wb", 0) as new, open(entry, "rb", 0) as old:  # noqa: PTH123
                new.write(old.read())


def reused(arrange):
    """Make a function that only arranges a project do so by `Project.once`, and return it."""

    @functools.wraps(arrange)
    def shared(*args, **named):
        project, *rest = *args, *named.values()
        project.once(functools.wraps(arrange)(lambda: arrange(*args, **named)), *rest)
        return project

    return shared


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Project:
    def __init__(self, root):
        self.root = Path(root)

    @classmethod
    def shop(cls, root, *init_flags):
        project = cls(root)

        def create():
            shutil.copytree(SAMPLES / "shop" / "src", project.root / "src")
            project.git("init", "-q", "--template=", *init_flags)
            for folder in ("hooks", "info"):
                (project.root / ".git" / folder).mkdir()
            project.commit("Add the shop")

        project.root.mkdir(parents=True, exist_ok=True)
        project.once(create, *init_flags)
        return project

    def once(self, work, *key):
        """Do some work, or copy the result of the same work on the same files and settings."""
        settings = [item for item in os.environ.items() if item[0].startswith(_SETTINGS)]
        files = [_contents(folder) for folder in (self.root, Path.home())]
        name = work.__module__, work.__qualname__
        digest = hashlib.sha1(repr((name, key, settings, files)).encode())
        saved = Path(os.environ["TESTS_SAVED"], digest.hexdigest())
        if (self.root / ".git").is_file() or Path.cwd().is_relative_to(self.root):
            work()  # its repository is elsewhere, or its folder cannot be replaced
        elif saved.exists():
            shutil.rmtree(self.root)
            _copy(saved, self.root)
        else:
            work()
            _copy(self.root, draft := f"{saved}.{os.getpid()}")
            with contextlib.suppress(OSError):  # another worker may have been quicker
                Path(draft).rename(saved)

    def git(self, *args, check=True):
        done = subprocess.run(["git", *args], cwd=self.root, capture_output=True, text=True)
        assert not (check and done.returncode), done.stderr
        return done.stdout.rstrip("\n")

    def commit(self, message="Change"):
        self.git("add", "-A")
        self.git("commit", "-qm", message)

    def subjects(self):
        """Oldest first."""
        return self.git("log", "--reverse", "--format=%s").split("\n")

    def write(self, path, content):
        target = self.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content.encode() if isinstance(content, str) else content)
        return target

    def read(self, path):
        return (self.root / path).read_text()

    def edit(self, path, old, new):
        assert old in self.read(path)
        self.write(path, self.read(path).replace(old, new))

    def kon(self, *args, stdin=None, code=0):
        """Run a command in this process, which is quick. `code=None` takes any exit code."""
        with contextlib.chdir(self.root):
            done = CliRunner().invoke(cli, list(map(str, args)), stdin, catch_exceptions=False)
        assert code in (None, done.exit_code), f"exit {done.exit_code}: {done.output}"
        return Result(done.exit_code, done.stdout, done.stderr)

    def spawn(self, *args, env=None, **options):
        """Start the installed command as a process of its own."""
        streams = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        }
        return subprocess.Popen(
            ["kon", *args],
            cwd=self.root,
            env=os.environ | (env or {}),
            text=True,
            **streams | options,
        )

    def submit(self, name, text, *flags, code=0):
        return self.kon("submit", name, "-", *flags, stdin=text, code=code)

    def status(self, name):
        return self.kon("status", name, "--json").json

    def errors(self, *args):
        """The rules that `kon check` reports as errors."""
        findings = self.kon("check", "--format", "json", *args, code=None).json["findings"]
        return sorted({each["rule"] for each in findings if each["severity"] == "error"})

    def design(self, name="cache", *flags, turns=4):
        """A design debate by hand, up to `proposed` or for so many turns."""
        revised = turn("plan-revised").split("\n\n", 1)[1]
        replies = [turn("exploration"), turn("plan"), turn("challenges")]

        def debate():
            self.kon("design", "Cache price lookups", "--model", "manual", "--id", name, *flags)
            for reply in [*replies, f"{turn('responses')}\n{revised}"][:turns]:
                self.submit(name, reply)

        self.once(debate, name, flags, turns)
