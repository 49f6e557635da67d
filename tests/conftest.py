"""Every test gets its own HOME and git config, and no credentials."""

import contextlib
import gc
import os
import re
import shutil
import signal
import sys
import tempfile
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings
from jinja2 import FileSystemBytecodeCache

from kon.export import site
from project import Project

pytest_plugins = ["fixtures.browser", "fixtures.models", "fixtures.package", "fixtures.records"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

gc.set_threshold(200_000, 100)  # the SDKs define classes for seconds, and few are garbage

# Models stay in the real cache, which would otherwise move with HOME.
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
os.environ.setdefault("HF_HOME", str(_CACHE / "huggingface"))
# Without bytecode, each kon that a test starts would compile its source again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# The embedded model's threads would spin while another worker has their processor.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.update(RAYON_NUM_THREADS="1", CANDLE_NUM_THREADS="1")

# Each turn is synced to its disk, so the tests' repositories go in memory if there is room.
with contextlib.suppress(OSError):
    _memory = os.statvfs("/dev/shm")
    if _memory.f_bavail * _memory.f_frsize > 4e9 and not _memory.f_flag & os.ST_NOEXEC:
        os.environ.setdefault("TMPDIR", "/dev/shm")
        tempfile.tempdir = None  # pytest has already looked it up

# What `Project.once` has made. The workers inherit it.
if "PYTEST_XDIST_WORKER" not in os.environ:
    _saved = tempfile.TemporaryDirectory(prefix="kon-tests-")
    os.environ["TESTS_SAVED"] = _saved.name

# A shell starts a background job with Ctrl-C ignored, and each kon would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Only these variables reach a test.
_KEPT = re.compile(
    r"PATH|HOME|TMPDIR|TERM|CI|(LD_|DYLD_|PYTHON|PYTEST_|TESTS_).*|(RAYON|CANDLE)_NUM_THREADS"
    r"|HF_(HOME|ENDPOINT|HUB_.*)|SSL_CERT_.*|(?i:(https?|all|no)_proxy)"  # to fetch a model
    r"|GIT_DEFAULT_REF_FORMAT"  # set it to `reftable` to test that, on git 2.45 or later
)


def pytest_collection_modifyitems(items):
    """Start the longest test first, and keep the collector from walking all the modules."""
    items.sort(key=lambda item: not item.get_closest_marker("model"))
    gc.freeze()


def pytest_sessionfinish():
    gc.freeze()  # or Python spends seconds taking the SDKs' classes apart


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory):
    """It is small, and git is first on its PATH, since the tests start git some 50,000 times."""
    first, git = tmp_path_factory.mktemp("bin"), Path(shutil.which("git"))
    if not git.read_bytes().startswith(b"#!"):  # a wrapper may look for git beside itself
        (first / "git").symlink_to(git)
    variables = {name: it for name, it in os.environ.items() if _KEPT.fullmatch(name)} | {
        "PATH": os.pathsep.join([str(first), str(Path(sys.executable).parent), os.environ["PATH"]]),
        "LC_CTYPE": "C.UTF-8",
        "GIT_CONFIG_NOSYSTEM": "1",
        # With no credentials, the clouds' SDKs would ask for some at a metadata address.
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_GCE_CHECK": "true",
    }
    with mock.patch.dict(os.environ, variables, clear=True):
        yield


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = Path(tempfile.mkdtemp(prefix="home", dir=tmp_path_factory.getbasetemp()))
    (folder / ".gitconfig").write_text(
        "[user]\nname = Tester\nemail = tester@example.com\n[init]\ndefaultBranch = main\n"
        "[maintenance]\nauto = false\n"  # or each commit starts a second git
    )
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(folder / ".config"))
    return folder


@pytest.fixture(scope="session", autouse=True)
def compiled_templates():
    """Each export would compile the site's templates again."""
    make, cache = site._templates, FileSystemBytecodeCache(os.environ["TESTS_SAVED"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(site, "_templates", lambda: make().overlay(bytecode_cache=cache))
        yield


@pytest.fixture
def shop(tmp_path):
    """A repository with two small source files, and no debate."""
    return Project.shop(tmp_path / "shop")
