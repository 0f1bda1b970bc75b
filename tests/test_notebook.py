"""The notebook cell and the GitHub Actions job of docs/kaggle.md, run as written but for their `pip` lines."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from kaggle_server import TOKEN, server_fixture, zipped  # noqa: F401

import nnkaggle
from nnkaggle.dataset.synthetic import write_synthetic

DOCS = (Path(__file__).parents[1] / "docs/kaggle.md").read_text(encoding="utf-8")
# Runs a command that dies on opening a socket or writing under the input folder. Permissions would not stop root.
GUARDED = """
import os, sys

def guard(event, arguments):
    writes = event in ("os.mkdir", "os.rename", "os.remove") or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))
    if event in ("socket.__new__", "socket.getaddrinfo") or (writes and "kaggle/input" in str(arguments[:2])):
        print("forbidden:", event, arguments, file=sys.stderr, flush=True)
        os._exit(99)

sys.addaudithook(guard)
from nnkaggle.cli import run
run()
"""  # noqa: E501


@pytest.fixture
def files(tmp_path_factory):
    write_synthetic("titanic", folder := tmp_path_factory.mktemp("made"))
    return {path.name: path.read_bytes() for path in folder.glob("*.csv")}


@pytest.mark.skipif(os.name == "nt", reason="needs bash")
def test_the_notebook_cell(files, tmp_path):
    given = Path("kaggle/input/competitions/spaceship-titanic")
    given.mkdir(parents=True)
    Path("kaggle/working").mkdir()
    for name, content in files.items():
        (given / name).write_bytes(content)
    cell = re.search(r"(?s)%%bash\n(.*?)```", DOCS)[1].replace(" /kaggle/", f" {shlex.quote(str(tmp_path))}/kaggle/")
    commands = 'pip() { :; }; nnkaggle() { "$PYTHON" -c "$GUARDED" "$@" --set optimizer.epochs=2; }\n'
    subprocess.run(
        ["bash", "-c", commands + cell], env=os.environ | {"PYTHON": sys.executable, "GUARDED": GUARDED}, check=True
    )
    checked = nnkaggle.check("kaggle/working/submission.csv", given / "gender_submission.csv", metric="accuracy")
    assert (checked.errors, checked.rows) == ([], 418)


def test_the_actions_job(cli, server, files, monkeypatch):
    server.archives["titanic"] = zipped(files)
    monkeypatch.delenv("KAGGLE_KEY")
    steps = yaml.safe_load(re.search(r"(?s)```yaml\n(.*?)```", DOCS)[1])["jobs"]["submit"]["steps"]
    for step in (step for step in steps if step.get("run", "").startswith("nnkaggle")):
        monkeypatch.setenv("KAGGLE_API_TOKEN", TOKEN if "KAGGLE_API_TOKEN" in step.get("env", {}) else "")
        # The bar is for the real files; these are synthetic.
        command = re.sub(r"--require \S+", "--require 0.5", step["run"]).replace("$GITHUB_SHA", "abc")
        cli(*shlex.split(command)[1:])
    assert [sent["description"] for sent in server.submissions] == ["commit abc"]
    assert os.listdir(steps[-1]["with"]["path"]) == ["001-titanic"]
