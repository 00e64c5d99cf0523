import importlib
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import clair  # noqa: F401  (sets the telemetry switches before any test loads a library)

# The hub's client reads its folders once, and that must not be while a test has set scratch ones.
importlib.import_module("huggingface_hub.constants")
os.environ["FASTMCP_CHECK_FOR_UPDATES"] = "off"
settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session", autouse=True)
def _session_home(tmp_path_factory):
    """Keep fixtures that outlive one test away from the developer's own state."""
    os.environ["CLAIR_HOME"] = str(tmp_path_factory.mktemp("home"))
    for name in ("CLAIR_MANIFEST", "CLAIR_TOKEN", "CLAIR_AGENT"):
        os.environ.pop(name, None)


@pytest.fixture(autouse=True)
def clair_home(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("CLAIR_HOME", str(home))
    return home


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return DATA


@pytest.fixture
def cli():
    """Run the real command in a process of its own."""

    def run(*words, **options):
        command = [sys.executable, "-m", "clair", *map(str, words)]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run
