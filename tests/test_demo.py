"""`demo` needs nothing, says that it is synthetic, and is never taken for a real run."""

import shlex
from pathlib import Path

import made_up
import pytest

from nnkaggle.cli import main


def test_it_runs_both_recipes_and_ends_with_the_commands_for_the_real_files(cli):
    lines = cli("demo").stdout.splitlines()
    assert sum("on synthetic data" in line for line in lines) == 2
    assert [line.split(", with ")[1] for line in lines if ", with " in line] == ["28 parameters", "135 parameters"]
    assert [str(path) for path in Path().glob("*/*")] == ["runs/synthetic-demo"]
    for command in " && ".join(lines[-2:]).split(" && "):
        _, name, *arguments = shlex.split(command)
        main.commands[name].make_context(name, arguments)
    for command in (["predict"], ["evaluate"], ["submit", "--yes"]):
        assert "apart from the demo" in cli(*command, status=1).stderr
    cli("predict", "--config", "titanic.yaml", status=1)
    assert "synthetic" in cli("predict", "--weights", "runs/synthetic-demo/ghouls").stderr

    cli("train", "--config", "titanic.yaml", "--data", "runs/synthetic-demo/titanic-files")
    assert "trained on synthetic data" in cli("evaluate").stderr


@pytest.mark.usefixtures("classics")
def test_it_leaves_the_real_files_and_the_last_run_alone(cli):
    cli("train", "--config", "titanic.yaml")
    before = made_up.contents("data/titanic"), made_up.contents("runs/titanic")
    cli("demo")
    assert cli("predict").stdout == "Wrote runs/titanic/submission.csv\n"
    assert (made_up.contents("data/titanic"), made_up.contents("runs/titanic")) == before
