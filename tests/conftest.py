"""Every test gets its own HOME and git config, and no credentials."""

import contextlib
import gc
import os
import signal
import sys
import tempfile
from pathlib import Path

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

# `GIT_DEFAULT_REF_FORMAT=reftable pytest` tests with reftable, on git 2.45 or later.
_REF_FORMAT = "GIT_DEFAULT_REF_FORMAT"
_VENDORS = ("ANTHROPIC_", "OPENAI_", "OPENROUTER_", "DEEPSEEK_", "GEMINI_", "GOOGLE_", "OLLAMA_")
_VENDORS += ("AWS_", "CLOUD_ML_", "CLOUDSDK_")


def pytest_collection_modifyitems(items):
    """Start the longest test first, and keep the collector from walking all the modules."""
    items.sort(key=lambda item: not item.get_closest_marker("model"))
    gc.freeze()


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith(("GIT_", "KON_", "XDG_", "GITHUB_", *_VENDORS)) and name != _REF_FORMAT:
            monkeypatch.delenv(name)
    (folder / ".gitconfig").write_text(
        "[user]\nname = Tester\nemail = tester@example.com\n[init]\ndefaultBranch = main\n"
        "[maintenance]\nauto = false\n"  # or each commit starts a second git
    )
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(folder / ".config"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    # With no credentials, the clouds' SDKs would ask for some at a metadata address.
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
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
