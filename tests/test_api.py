"""The Python API: paths or DataFrames in, DataFrames out, no printing, and our own errors."""

import re
from pathlib import Path

import made_up
import pandas as pd
import pytest

import nnkaggle
from nnkaggle import errors

DOCS = Path(__file__).parents[1] / "docs"


@pytest.mark.parametrize("page", ["api.md", "runs.md"])
def test_the_examples_in_the_docs_run_and_print_nothing(classics, capfd, page):
    examples = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)
    assert examples
    exec("\n".join(examples), {})
    assert capfd.readouterr() == ("", "")


def frames():
    return nnkaggle.Frames(*(pd.read_csv(f"data/{name}.csv") for name in ("train", "test", "sample_submission")))


@pytest.mark.parametrize(("kind", "metric"), [("binary", "mcc"), ("classes", "map3"), ("numbers", "mae")])
def test_frames_give_what_their_files_give(kind, metric):
    made_up.competition(kind)
    from_files, given = made_up.train(metric), frames()
    from_frames = nnkaggle.train(made_up.config(metric), given)
    assert from_frames.submission.read_bytes() == from_files.submission.read_bytes()
    predicted = nnkaggle.predict(given.test)
    pd.testing.assert_frame_equal(predicted, pd.read_csv(from_files.submission), check_dtype=kind != "classes")
    assert nnkaggle.check(predicted, given.sample, metric=metric).ok
    assert given.train.equals(frames().train) and given.test.equals(frames().test)
    with pytest.raises(errors.DataError, match="trained from DataFrames"):
        nnkaggle.predict()


@pytest.mark.parametrize("labels", [(0, 1), (-1, 1), (False, True), ("no", "yes"), ("007", "8")])
@pytest.mark.parametrize("ids", [lambda ids: ids, lambda ids: ids.astype(str), lambda ids: ids.map("{:05}".format)])
def test_predictions_line_up_with_the_frame_they_came_from(labels, ids):
    train, test = made_up.competition(change=lambda rows: rows.assign(id=ids(rows.id), y=[labels[y] for y in rows.y]))
    made_up.train()
    predicted = nnkaggle.predict(test[::-1])
    assert predicted.id.equals(test.id[::-1]) and (predicted.y == test.y[::-1]).mean() > 0.7
    assert nnkaggle.predict(test.assign(x=9)).y.tolist() == [labels[1]] * 100
    assert nnkaggle.predict(test.set_index("id")).id.astype(str).tolist() == test.id.astype(str).tolist()


def test_a_tilde_is_the_home_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    made_up.competition()
    made_up.train(out="~/mine")
    nnkaggle.predict_to("~/out.csv", "~/data/test.csv", weights="~/mine")
    assert Path("out.csv").read_bytes() == Path("mine/submission.csv").read_bytes()


def test_a_listener_can_be_used_again():
    made_up.competition(change=lambda rows: rows.assign(x=rows.x.where(rows.id != 399)))
    listener = nnkaggle.Listener()
    first, second = (nnkaggle.train(made_up.config(), listener=listener) for _ in range(2))
    assert len(first.notices) == len(second.notices) == 1 and len(listener.notices) == 2
    assert first.scores.seconds is not second.scores.seconds


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: nnkaggle.train("none.yaml"), errors.ConfigError),
        (lambda: nnkaggle.train(made_up.config(), "nowhere"), errors.DataError),
        (lambda: nnkaggle.train(made_up.config(), frames().train), errors.DataError),
        (lambda: nnkaggle.train(made_up.config(), jobs=-1), errors.ConfigError),
        (lambda: nnkaggle.train(made_up.config(), out="data/train.csv"), errors.OutputError),
        (lambda: nnkaggle.predict(pd.DataFrame()), errors.DataError),
        (lambda: nnkaggle.predict(frames().test[:0]), errors.DataError),
        (lambda: nnkaggle.predict("none.csv"), errors.DataError),
        (lambda: nnkaggle.predict(dates="british"), errors.ConfigError),
        (lambda: nnkaggle.predict(encoding="klingon"), errors.ConfigError),
        (lambda: nnkaggle.predict(weights="none.npz"), errors.RunError),
        (lambda: nnkaggle.predict_to(input="data/test.csv"), errors.DataError),
        (lambda: nnkaggle.evaluate(weights="run", config="titanic.yaml"), errors.ConfigError),
        (lambda: nnkaggle.check("run/submission.csv", "none.csv"), errors.DataError),
    ],
)
def test_mistakes_raise_our_own_errors(call, error):
    made_up.competition()
    made_up.train()
    with pytest.raises(error) as raised:
        call()
    assert isinstance(raised.value, nnkaggle.NnkaggleError)
