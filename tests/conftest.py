"""Every test runs in an empty working directory, and drives the product as a user would."""

import os
import signal
from pathlib import Path

import pytest
from click.testing import CliRunner

from nnkaggle.cli import main
from nnkaggle.dataset.competition import SYNTHETIC_MARKER
from nnkaggle.dataset.synthetic import write_synthetic

COMPETITIONS = os.environ.get("NNKAGGLE_COMPETITIONS") and Path(os.environ["NNKAGGLE_COMPETITIONS"]).resolve()

# A shell's background job starts with Ctrl-C ignored, and so would every process that the tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def empty_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli():
    """cli("train", "--config", path) runs a command and checks its exit status. A traceback fails the test."""

    def run(*arguments, status=0, input=None):
        result = CliRunner().invoke(
            main, [str(argument) for argument in arguments], input=input, catch_exceptions=False
        )
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture(scope="session")
def competitions():
    """The folder of real competitions, one subfolder for each slug."""
    if not COMPETITIONS:
        pytest.skip("NNKAGGLE_COMPETITIONS is not set")
    return COMPETITIONS


@pytest.fixture
def classics():
    """Synthetic files in data/titanic and data/ghouls, unmarked, so that the presets take them for real ones."""
    for name in ("titanic", "ghouls"):
        write_synthetic(name, Path("data", name))
        Path("data", name, SYNTHETIC_MARKER).unlink()
    return Path("data")
