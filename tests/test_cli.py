"""The command line as a whole: its reference, its start-up and its exit status."""

import os
import subprocess
import sys
from pathlib import Path

import click
import made_up
import pytest

import nnkaggle
from nnkaggle.cli import main

REFERENCE = Path(__file__).parents[1] / "docs" / "cli.md"
GENERATED = "<!-- The rest is generated from --help: NNKAGGLE_UPDATE_DOCS=1 pytest tests/test_cli.py -->\n"


def test_the_reference_is_what_help_prints():
    top = click.Context(main, info_name="nnkaggle", terminal_width=100, **main.context_settings)
    contexts = [top, *(click.Context(command, top, name) for name, command in main.commands.items())]
    text = REFERENCE.read_text(encoding="utf-8").partition(GENERATED)[0] + GENERATED
    text += "".join(f"\n## {each.command_path}\n\n```text\n{each.get_help()}\n```\n" for each in contexts)
    if os.environ.get("NNKAGGLE_UPDATE_DOCS"):
        REFERENCE.write_text(text, encoding="utf-8")
    assert REFERENCE.read_text(encoding="utf-8") == text


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "nnkaggle", *arguments]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


@pytest.mark.parametrize("arguments", [["--help"], ["--version"], ["train", "--help"]])
def test_help_imports_neither_numpy_nor_pandas(arguments):
    imported = imported_by(*arguments)
    assert "click" in imported and not imported & {"numpy", "pandas", "yaml", "msgspec"}


@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_a_stored_run_needs_neither_scipy_nor_an_extra(command):
    made_up.competition()
    made_up.train()
    imported = imported_by(command)
    assert "numpy" in imported and not imported & {"scipy", "sklearn", "matplotlib", "optuna", "dask", "kaggle"}


def test_version(cli):
    assert cli("--version").stdout == f"nnkaggle {nnkaggle.__version__}\n"


@pytest.mark.parametrize("arguments", ["fit", "train", "train --config a --jobs 0", "check a", "evaluate --require x"])
def test_wrong_usage_exits_with_2(cli, arguments):
    assert cli(*arguments.split(), status=2).stdout == ""


def test_off_a_terminal_there_are_no_bars(cli, classics, monkeypatch):
    monkeypatch.setattr("nnkaggle.cli.terminal.QUIET_SECONDS", 0)
    shown = cli("train", "--config", "titanic.yaml")
    assert "Training [" not in shown.output and b"\r" not in shown.stderr_bytes


def test_a_narrow_encoding_escapes_a_label_on_screen_but_not_in_predictions():
    made_up.competition(change=lambda rows: rows.assign(y=rows.y.map({0: "否", 1: "是"})))
    run = made_up.train()
    narrow = {"env": {**os.environ, "PYTHONIOENCODING": "latin-1"}, "text": False}
    assert b"\\u662f" in made_up.process("evaluate", **narrow).communicate()[0]
    assert made_up.process("predict", "--output", "-", **narrow).communicate()[0] == run.submission.read_bytes()
