"""`download`, through the real client and a local server."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from kaggle_server import BASIC, KEY, SIGNATURE, TOKEN, USER, error, impatient_fixture, server_fixture, zipped  # noqa: F401

import nnkaggle
from nnkaggle.kaggle.names import our_metric

FILES = {
    "train.csv": "id,x,y\n" + "".join(f"{i},{i % 7},{i % 7 + i % 3 + 0.5}\n" for i in range(40)),
    "test.csv": "id,x\n40,1\n41,2\n",
    "sample_submission.csv": "id,y\n40,1.5\n41,1.5\n",
}
FOLDER = Path("data/toy")


@pytest.fixture(autouse=True)
def toy(server):
    server.archives = dict.fromkeys(("toy", "titanic", "ghouls-goblins-and-ghosts-boo"), zipped(FILES))


def tree(folder="."):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("given", "folder", "then"),
    [
        ("toy", "data/toy", "init data/toy"),
        ("https://www.kaggle.com/competitions/toy/data?select=test.csv", "data/toy", "init data/toy"),
        ("kaggle.com/c/titanic/", "data/titanic", "train --config titanic.yaml"),
        ("ghouls", "data/ghouls", "train --config ghouls.yaml"),
        ("ghouls-goblins-and-ghosts-boo", "data/ghouls", "train --config ghouls.yaml"),
    ],
)
def test_unpacks_where_the_next_command_looks(cli, given, folder, then):
    assert cli("download", given).stdout == (
        f"Downloaded sample_submission.csv, test.csv, train.csv to {folder}\n"
        f"Metric: Categorization Accuracy (accuracy)\nNext: nnkaggle {then}\n"
    )
    assert tree(folder).items() >= FILES.items()
    assert os.listdir("data") == [Path(folder).name]


@pytest.mark.parametrize("given", ["", "../toy", "a b", "https://example.com/c/toy", "kaggle.com/datasets/a/b"])
def test_refuses_what_names_no_competition(cli, server, given):
    assert "names no competition" in cli("download", given, status=1).stderr
    assert server.requests == []


def test_init_takes_kaggles_metric(cli, server):
    server.about["evaluationMetric"] = "Mean Absolute Error"
    cli("download", "toy")
    cli("init", FOLDER)
    assert yaml.safe_load(Path("toy.yaml").read_text())["metric"] == "mae"


def test_init_says_when_kaggles_metric_is_not_ours(cli, server):
    server.about["evaluationMetric"] = "SMAPE"
    assert "not supported" in cli("download", "toy").stdout
    assert "'SMAPE' is not supported" in cli("init", FOLDER).stderr


def test_metric_names():
    names = {
        "Accuracy Score": "accuracy",
        "Balanced Accuracy Score": "balanced_accuracy",
        "Area Under Receiver Operating Characteristic Curve": "auc",
        "Roc Auc Score": "auc",
        "Mean Columnwise Root Mean Squared Logarithmic Error": "rmsle",
        "Root Mean Squared Error": "rmse",
        "Multiclass Loss": "log_loss",
        "QuadraticWeightedKappa": "qwk",
        "F-Score (Macro)": "macro_f1",
        "Matthews correlation coefficient": "mcc",
        "Median Absolute Error": "medae",
        "R2 Score": "r2",
        "MAP@3": "map3",
    }
    near_misses = ["MAP@{K}", "MAP@5", "Weighted Mean Absolute Error", "Root Mean Square Percentage Error", ""]
    assert {name: our_metric(name) for name in [*names, *near_misses]} == names | dict.fromkeys(near_misses)


def test_reports_progress(server):
    server.archives["toy"] = zipped(FILES | {"notes/big.txt": "x" * 2**20})
    listener, seen = nnkaggle.Listener(), []
    listener.progress = lambda label, fraction: seen.append(fraction) if label == "Downloading" else None
    assert "notes/big.txt" in nnkaggle.download("toy", output="elsewhere", listener=listener).files
    assert seen == sorted(seen) and 0 < seen[0] < 0.5 and seen[-1] == 1
    assert Path("elsewhere/notes/big.txt").stat().st_size == 2**20


def test_a_new_version_replaces_untouched_files_only(cli, server):
    cli("download", "toy")
    (FOLDER / "mine.txt").write_text("mine")
    server.archives["toy"] = zipped(FILES | {"test.csv": "new"})
    cli("download", "toy")
    assert tree(FOLDER).items() >= {"test.csv": "new", "mine.txt": "mine"}.items()

    (FOLDER / "train.csv").write_text("edited")
    server.archives["toy"] = zipped(FILES)
    before = tree()
    assert "'train.csv' with changes" in cli("download", "toy", status=1).stderr
    assert tree() == before
    cli("download", "toy", "--force")
    assert tree(FOLDER).items() >= (FILES | {"mine.txt": "mine"}).items()


def test_files_fetched_by_hand_are_kept_unless_they_are_the_same(cli):
    FOLDER.mkdir(parents=True)
    (FOLDER / "test.csv").write_text("mine")
    assert "--force" in cli("download", "toy", status=1).stderr
    (FOLDER / "test.csv").write_bytes(FILES["test.csv"].encode())
    cli("download", "toy")


def test_refuses_a_place_that_is_taken(cli):
    cli("download", "toy")
    assert "holds the files of toy" in cli("download", "titanic", "--output", FOLDER, status=1).stderr
    assert "not a folder" in cli("download", "toy", "--output", FOLDER / "test.csv", status=1).stderr
    Path("other/test.csv").mkdir(parents=True)
    assert "in the way" in cli("download", "toy", "--output", "other", "--force", status=1).stderr
    assert tree("other") == {}


BROKEN = {
    "cut short": ({"archive.zip": "cut"}, "cut short"),
    "stalled": ({"archive.zip": "stall"}, "did not answer"),
    "hanging": ({"DownloadDataFiles": "hang"}, "did not answer"),
    "dropped": ({"DownloadDataFiles": "drop"}, "Check the network"),
    "a web page": ({"archive.zip": (200, b"<html>")}, "not a whole zip"),
    "a bad checksum": ({"archive.zip": (200, zipped(FILES).replace(b"41,2", b"41,3"))}, "CRC"),
    "empty": ({"archive.zip": (200, zipped({}))}, "no files"),
    "a parent path": ({"archive.zip": (200, zipped(FILES | {"../../up.csv": ""}))}, "outside its folder"),
    "a backslash path": ({"archive.zip": (200, zipped({"..\\up.csv": ""}))}, "outside its folder"),
    "storage refuses": ({"archive.zip": (403, b"<Error/>")}, "HTTP 403"),
    "rules": ({"DownloadDataFiles": error(403, "Accept the rules")}, "Accept the rules (HTTP 403)"),
    "rules' address": ({"DownloadDataFiles": (403, b"")}, "https://www.kaggle.com/competitions/toy/rules"),
    "flat error": ({"GetCompetition": (429, {"code": 429, "message": "Slow down"})}, "Slow down"),
    "error under a 200": ({"GetCompetition": (200, {"code": 404, "message": "Gone"})}, "Gone (HTTP 404)"),
    "not JSON": ({"GetCompetition": (200, b"<html>")}, "garbled"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_download_leaves_nothing(cli, server, impatient, name):
    server.faults, expected = BROKEN[name]
    result = cli("download", "toy", status=1)
    assert expected in result.stderr and SIGNATURE not in result.stderr
    assert (result.stdout, tree(), FOLDER.exists()) == ("", {}, False)


def test_a_broken_download_leaves_the_last_one(cli, server):
    cli("download", "toy")
    before = tree()
    server.faults["archive.zip"] = 200, zipped(FILES | {"train.csv": "new"}).replace(b"41,2", b"41,3")
    cli("download", "toy", status=1)
    assert tree() == before


def test_archive_limits_hold(cli, monkeypatch):
    monkeypatch.setattr("nnkaggle.limits.ARCHIVE_MEMBERS", 2)
    assert "limit" in cli("download", "toy", status=1).stderr
    assert tree() == {}


def test_no_credentials(server, monkeypatch, capsys):
    monkeypatch.delenv("KAGGLE_KEY")
    monkeypatch.setattr(sys, "stdin", stdin := open(os.devnull))  # noqa: SIM115
    with stdin, pytest.raises(nnkaggle.NnkaggleError, match="no Kaggle credentials.*kaggle auth login"):
        try:
            nnkaggle.download("toy")
        finally:
            assert sys.stdin is stdin and not stdin.closed
    assert (capsys.readouterr().out, server.requests, tree()) == ("", [], {})


def test_wrong_credentials(cli, monkeypatch):
    monkeypatch.setenv("KAGGLE_KEY", "another-made-up-key")
    assert "Unauthenticated (HTTP 401). The credentials are wrong" in cli("download", "toy", status=1).stderr


def test_credentials_in_kaggle_json(cli, monkeypatch):
    monkeypatch.delenv("KAGGLE_KEY")
    path = Path.home() / ".kaggle/kaggle.json"
    path.write_text(json.dumps({"username": USER, "key": KEY}))
    path.chmod(0o644)
    result = cli("download", "toy")
    assert result.stdout.startswith("Downloaded") and (os.name == "nt" or "chmod 600" in result.stderr)


def test_a_hang_while_signing_in(cli, server, impatient, monkeypatch):
    monkeypatch.setenv("KAGGLE_API_TOKEN", TOKEN)
    server.faults["IntrospectToken"] = "hang"
    assert "Could not sign in: Kaggle did not answer" in cli("download", "toy", status=1).stderr


def test_echoed_credentials_are_hidden(cli, server):
    server.faults["GetCompetition"] = error(401, f"Bad key {KEY} in Basic {BASIC}\x1b[2J")
    assert "Bad key *** in Basic ***\\x1b[2J" in cli("download", "toy", status=1).stderr


def test_verbose_dumps_no_token(server):
    server.faults["DownloadDataFiles"] = error(403, f"No entry for {TOKEN}")
    environment = os.environ | {"VERBOSE": "1", "KAGGLE_API_TOKEN": TOKEN}
    done = subprocess.run(
        [sys.executable, "-m", "nnkaggle", "download", "toy"], env=environment, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert "No entry for ***" in done.stderr


def test_a_missing_extra_gives_the_install_command(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "kaggle", None)
    assert 'pip install "nnkaggle[kaggle]"' in cli("download", "toy", status=1).stderr
