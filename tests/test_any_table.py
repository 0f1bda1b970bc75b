"""Properties of small random competitions."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from hypothesis import HealthCheck, event, given, settings
from hypothesis import strategies as st
from tables import cells, parts, save, text

import nnkaggle
from nnkaggle.config import yaml_text
from nnkaggle.config.load import load_config
from nnkaggle.task.metrics import METRICS

seeded = settings(max_examples=100, derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck)
ANY_TEXT = st.text(st.characters(codec="utf-8"), max_size=8)
ODD = st.sampled_from(["", "NA", "None", "inf", "1e308", "-0", "1,000", "True", "no", "a/1", "1/2/2011", "Total", '"'])
KINDS = [
    st.integers(-3, 3),
    st.floats(-1e30, 1e30),
    st.floats(0, 1) | st.just(""),
    st.sampled_from(["a", "b", "B", "a b", ""]),
    st.dates(),
    st.builds("{}/{}".format, st.sampled_from("abc"), st.integers(0, 999)),
    ODD,
    ANY_TEXT,
]


@st.composite
def competitions(draw):
    """Mostly usable ones: the choices that Hypothesis would push to an extreme are left to NumPy."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    rows, metric = rng.choice([2, 4, 9, 20, 66, 66, 150]), rng.choice([None] * 6 + list(METRICS))

    def column(kind, least):
        values = draw(st.lists(kind.map(str), min_size=least, max_size=40, unique=True))
        return rng.choice(np.array(values, dtype=object), rows)

    names = st.lists(
        st.sampled_from(["a", "A", "id", "a_1", "Y"]) | ODD | ANY_TEXT, min_size=1, max_size=3, unique=True
    )
    labels = rng.choice([st.integers(0, 1), st.integers(0, 3), st.booleans(), KINDS[rng.integers(len(KINDS))]])
    table = {"key": [f"{row:03d}" for row in range(rows)], "y": column(labels, 2)}
    table |= {name: column(rng.choice(KINDS), 3) for name in draw(names) if name not in table}
    tables = parts(pd.DataFrame(table, dtype=object), "y", "key")
    if rng.random() < 0.3:
        del tables["sample"]
    separator = rng.choice(list(",,;\t"))
    return {role: text(part, separator, "\r\n") for role, part in tables.items()}, metric, tables["test"]["key"]


@seeded
@given(competitions())
def test_any_small_table_trains_to_a_valid_submission_or_raises_our_own_error(competition):
    files, metric, ids = competition
    home = Path(tempfile.mkdtemp(dir="."))
    try:
        made = nnkaggle.init(save(home / "data", files), metric=metric, id="key", output=home / "c.yaml")
    except nnkaggle.NnkaggleError:
        event("refused by init")
        return
    config = load_config(made.path)  # whatever init writes must load
    try:
        run = nnkaggle.train(made.path, settings=["optimizer.epochs=1", "model.hidden=2"], jobs=1, out=home / "run")
    except nnkaggle.NnkaggleError as fault:
        event("refused by train")
        assert "its own check" not in str(fault)
        return
    event("trained")
    rows = cells(run.submission)[1:]
    assert [row[0] for row in rows] == ids.tolist()
    if METRICS[config.metric].answer in ("number", "probability"):
        assert np.isfinite(np.array([row[1:] for row in rows], dtype=float)).all()
    if "sample" in files:
        assert nnkaggle.check(run.submission, home / "data/sample_submission.csv", metric=config.metric).ok


@seeded
@given(st.dictionaries(ANY_TEXT | ODD, ANY_TEXT | ODD, min_size=1), ANY_TEXT)
def test_any_name_and_comment_survive_in_a_config(names, remark):
    written = yaml_text.document({"features": names}, {("features",): remark})
    assert yaml.safe_load(written) == yaml_text.parse(written, "config") == {"features": names}
