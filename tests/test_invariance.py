"""Saving and loading changes no prediction. Neither do row order, row subsets or column order."""

import tempfile
from pathlib import Path

import made_up
import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import nnkaggle
from nnkaggle.dataset import reader

FEATURES = {
    "x": {"type": "number", "fill_by": ["colour"]},
    "z": {"type": "bins", "quantiles": 4},
    "xz": {"type": "number", "product": ["x", "z"]},
    "colour": "category",
    "deck": {"type": "category", "column": "cabin", "split": "/", "part": 1, "other": True},
    "cabin": {"type": "category", "count": True, "target_mean": True},
    "pair": {"type": "category", "combine": ["colour", "deck"], "target_mean": True},
    "note": "words",
    "weekday": {"type": "category", "column": "day", "date": "weekday"},
}
TASKS = [("binary", "auc"), ("classes", "macro_f1"), ("grades", "qwk"), ("numbers", "rmsle")]
SEEDED = settings(
    max_examples=12, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)


def varied(kind):
    rng, rows = np.random.default_rng(0), made_up.table(260, kind)
    return rows.assign(
        x=rows.x.where(rng.random(260) > 0.2),
        cabin=[f"{rng.choice(list('ABC'))}/{rng.integers(60)}" if rng.random() > 0.1 else None for _ in range(260)],
        note=[" ".join(rng.choice(["old", "new", "big", "wet"], rng.integers(4))) for _ in range(260)],
        day=(pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(99, size=260), "D")).strftime("%Y-%m-%d"),
    )


@pytest.fixture(scope="module", params=[(*task, listed) for task in TASKS for listed in (True, False)], ids=str)
def trained(request, tmp_path_factory):
    """A run with every kind of feature, or with those that it picks itself; its test rows; their predictions."""
    kind, metric, listed = request.param
    rows = varied(kind)
    test = rows[200:].drop(columns=["y", "y1", "y2"], errors="ignore")
    targets = [name for name in rows if name not in test]
    config = {
        "dataset": {"target": targets},
        "metric": metric,
        "optimizer": {"epochs": 2},
        "validation": {"folds": 2, "repeats": 1},
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("run"))
        run = nnkaggle.train(
            {**config, "features": FEATURES if listed else {}}, nnkaggle.Frames(rows[:200], test), out=folder
        )
    return run, test, {"weights": run.weights, "probabilities": kind != "numbers"}


def test_saving_and_loading_changes_no_byte(trained):
    run, test, options = trained
    assert (
        nnkaggle.predict_to("again.csv", test, **options).read_bytes()
        == (run.folder / "test_predictions.csv").read_bytes()
    )
    assert nnkaggle.predict_to("again.csv", test, weights=run.weights).read_bytes() == run.submission.read_bytes()


@SEEDED
@given(data=st.data())
def test_any_rows_in_any_order_with_any_column_order(trained, data):
    run, test, options = trained
    rows = data.draw(st.lists(st.integers(0, len(test) - 1), min_size=1, unique=True))
    source = test.iloc[rows][data.draw(st.permutations(list(test)))]
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        if data.draw(st.booleans(), label="as a file, in small blocks"):
            patch.setattr(reader, "BLOCK_CHARACTERS", 200)
            source.to_csv(Path(folder, "rows.csv"), index=False)
            source = Path(folder, "rows.csv")
        found = nnkaggle.predict(source, **options)
    np.testing.assert_allclose(found, run.test_predictions().iloc[rows], rtol=1e-5, atol=1e-6)


def test_the_training_files_column_order_changes_nothing():
    rows = varied("classes")
    config = made_up.config("log_loss", features=FEATURES)
    first, second = (
        nnkaggle.train(
            config, nnkaggle.Frames(table[:200], table[200:].drop(columns="y")), settings=["dataset.id=id"]
        ).submission.read_bytes()
        for table in (rows, rows[rows.columns[::-1]])
    )
    assert first == second
