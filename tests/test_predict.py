"""`predict`: the same bytes as `train`, from the weights alone, and over no file that must be kept."""

import io
import os
import shutil
import tracemalloc
import zipfile
from pathlib import Path

import made_up
import pandas as pd
import pytest

import nnkaggle
from nnkaggle.dataset import reader
from nnkaggle.errors import DataError


@pytest.mark.parametrize(
    ("kind", "metric"), [("binary", "f1"), ("binary", "log_loss"), ("classes", "map3"), ("numbers", "rmsle")]
)
def test_every_way_reproduces_the_submission_byte_for_byte(cli, kind, metric):
    made_up.competition(kind)
    run = made_up.train(metric, model={"hidden": 8}, optimizer={"type": "adam", "epochs": 2})
    written = run.submission.read_bytes()
    run.submission.unlink()
    assert cli("predict").stdout == "Wrote run/submission.csv\n"
    assert run.submission.read_bytes() == cli("predict", "--output", "-").stdout_bytes == written
    os.rename(run.weights, "model.npz")
    os.rename("data/test.csv", "rows.csv")
    for folder in ("run", "data", ".nnkaggle"):
        shutil.rmtree(folder)
    assert cli("predict", "--weights", "model.npz", "--input", "rows.csv").stdout_bytes == written


def test_bare_it_keeps_the_samples_order_and_with_options_the_inputs(cli):
    _, test = made_up.competition()
    test[["id", "y"]][::-1].to_csv("data/sample_submission.csv", index=False)
    run = made_up.train()
    written = run.submission.read_bytes()
    os.remove("data/sample_submission.csv")
    cli("predict")
    assert run.submission.read_bytes() == written
    run.submission.write_text("left alone")
    for options, header in ((["--input", "data/test.csv"], ["id", "y"]), (["--probabilities"], ["id", "0", "1"])):
        printed = pd.read_csv(io.StringIO(cli("predict", *options).stdout))
        assert list(printed) == header and list(printed.id) == list(test.id)
    assert run.submission.read_text() == "left alone"


def test_the_test_file_is_found_from_another_folder_or_in_a_zip(cli, monkeypatch):
    made_up.competition()
    written = made_up.train().submission.read_bytes()
    Path("other").mkdir()
    monkeypatch.chdir("other")
    assert cli("predict", "--weights", "../run", "--output", "-").stdout_bytes == written
    with zipfile.ZipFile("all.zip", "w") as archive:
        archive.write("../data/test.csv", "test.csv")
    shutil.rmtree("../data")
    assert "No test file" in cli("predict", "--weights", "../run", status=1).stderr
    assert cli("predict", "--weights", "../run", "--data", "all.zip", "--output", "-").stdout_bytes == written


@pytest.mark.parametrize(
    "output",
    ["rows.csv", "link.csv", "my.yaml", "data/train.csv", "data/../data/test.csv", "data/sample_submission.csv",
     "runs/my/weights.npz", "runs/my/submission.csv", "other/submission.csv", "other/weights.npz"],
)  # fmt: skip
def test_no_input_and_no_file_of_a_run_is_overwritten(cli, output):
    made_up.competition()
    shutil.copy(made_up.train(out="other").folder / "config.yaml", "my.yaml")
    nnkaggle.train("my.yaml")
    shutil.copy("data/test.csv", "rows.csv")
    os.symlink("rows.csv", "link.csv")
    before = Path(output).read_bytes()
    assert "must be kept" in cli("predict", "--input", "rows.csv", "--output", output, status=1).stderr
    assert Path(output).read_bytes() == before


def test_other_weights_in_a_run_folder_do_not_rewrite_its_submission(cli):
    made_up.competition()
    shutil.copy(made_up.train("auc").weights, "older.npz")
    shutil.move("older.npz", made_up.train().folder)
    assert "belongs to the weights.npz" in cli("predict", "--weights", "run/older.npz", status=1).stderr
    cli("predict", "--weights", "run/older.npz", "--output", "run/submission.csv", status=1)


def test_weights_that_stand_alone_do_not_replace_a_users_submission(cli):
    made_up.competition()
    run = made_up.train()
    shutil.copy(run.weights, "model.npz")
    for _ in range(2):
        cli("predict", "--weights", "model.npz")
    assert Path("submission.csv").read_bytes() == run.submission.read_bytes()
    Path("submission.csv").write_text("mine")
    assert "would be lost" in cli("predict", "--weights", "model.npz", status=1).stderr
    assert Path("submission.csv").read_text() == "mine"


def test_a_fault_in_the_last_row_writes_nothing(cli):
    _, test = made_up.competition()
    made_up.train()
    pd.concat([test, test[:1]]).to_csv("rows.csv", index=False)
    Path("out.csv").write_text("earlier")
    for output in ("out.csv", "-"):
        refused = cli("predict", "--input", "rows.csv", "--output", output, status=1)
        assert refused.stdout == "" and "duplicate id '300'" in refused.stderr
    assert Path("out.csv").read_text() == "earlier" and not list(Path().glob(".*.part"))


def test_a_replaced_output_keeps_its_permissions_and_a_device_is_written_to(cli):
    made_up.competition()
    run = made_up.train()
    Path("out.csv").touch(0o600)
    cli("predict", "--output", "out.csv")
    assert Path("out.csv").stat().st_mode & 0o777 == 0o600
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        cli("predict", "--output", "pipe")
        assert pipe.read() == run.submission.read_bytes()


def test_numbers_have_no_probabilities(cli):
    made_up.competition("number")
    made_up.train("rmse")
    assert "no probabilities" in cli("predict", "--probabilities", status=1).stderr


def test_an_overflow_is_refused_and_not_written():
    _, test = made_up.competition("number", change=lambda rows: rows.assign(x=rows.x / 30))
    huge = test.assign(x=test.x.where(test.id != 303, 9e37))
    made_up.train("rmse", {"model.l2": 0}, features={"x": made_up.PLAIN})
    with pytest.raises(DataError, match="id '303'.* no finite prediction"):
        nnkaggle.predict(huge)
    with pytest.raises(DataError, match="row 4.* no finite prediction"):
        nnkaggle.evaluate(huge)


def test_memory_grows_by_under_32_bytes_a_row(monkeypatch):
    made_up.competition()
    made_up.train("auc")
    monkeypatch.setattr(reader, "BLOCK_CHARACTERS", 2**16)
    peaks = []
    for rows in (10_000, 50_000):
        made_up.competition(rows=1, folder="large")
        large = made_up.table(rows)
        large.to_csv("large/test.csv", index=False)
        large[["id", "y"]].to_csv("large/sample_submission.csv", index=False)
        tracemalloc.start()
        nnkaggle.predict_to("out.csv", data="large")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert len(pd.read_csv("out.csv")) == 50_000 and (peaks[1] - peaks[0]) / 40_000 < 32
