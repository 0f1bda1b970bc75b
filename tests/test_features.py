"""What each kind of feature gives the net, against pandas and sums done by hand."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from nnkaggle.config.load import load_config
from nnkaggle.dataset.reader import Reader
from nnkaggle.features.encoding import Encoding
from nnkaggle.features.values import Lexicon, Plan


def encode(features, train, test=None, y=None, centred=False):
    """The named inputs of the training rows, and of the test rows."""
    plan, tables = Plan(load_config({"features": features}).features), []
    for name, columns in (("train.csv", train), ("test.csv", train if test is None else test)):
        pd.DataFrame(columns).rename_axis("id").to_csv(name)
        tables.append(Reader(Path(name)).read(plan.wanted()))
    lexicon, values = Lexicon.learn(plan, tables[:1])
    targets = np.zeros((values.rows, 1)) if y is None else np.asarray(y, dtype=float)[:, None]
    encoding, own = Encoding.fit(plan, values, np.arange(values.rows), targets, centred, np.random.default_rng(0))
    new = encoding.inputs(plan, lexicon.read(plan, tables[1]))
    return [pd.DataFrame(inputs.dense(), columns=encoding.labels(lexicon)) for inputs in (own, new)]


def plain(**source):
    return {"type": "number", "scale": False, **source}


def test_a_number_is_scaled_by_the_training_rows_and_softly_clipped():
    _, test = encode({"a": "number"}, {"a": [0, 10, 20, 30, 40, None]}, {"a": [20, 40, 1e12, None]})
    assert test["a"].tolist() == pytest.approx([0, 1 / np.sqrt(1 + 1 / 9), 3, 0])
    assert test["a is blank"].tolist() == [0, 0, 0, 1]


def test_ramps_rise_between_neighbouring_knots():
    _, test = encode({"a": plain(ramps=4)}, {"a": [1, 2, 2, 6]}, {"a": [0, 1.5, 3, 9]})
    assert test["a from 1 to 2"].tolist() == [0, 0.5, 1, 1]
    assert test["a from 2 to 6"].tolist() == [0, 0, 0.25, 1]


def test_arithmetic_with_blanks_and_zeros():
    features = {"p": plain(product=["a", "b"]), "r": plain(ratio=["a", "b"]), "s": plain(sum=["a", "b"])}
    train, _ = encode(features, {"a": [6, 1, None, 4], "b": [3, 0, 5, 1]})
    assert train[["p", "r", "s"]].to_numpy().T.tolist() == [[18, 0, 4, 4], [2, 3, 3, 4], [9, 1, 5, 5]]
    assert train["r is blank"].tolist() == [0, 1, 1, 0]


def test_parts_patterns_and_dates():
    features = {
        "room": plain(column="cabin", split="/", part=2),
        "side": {"type": "category", "column": "cabin", "match": r"/(\D)$", "values": ["P"]},
        **{part: plain(column="when", date=part) for part in ("year", "month", "day", "weekday", "yearday", "hour")},
    }
    when = pd.to_datetime(["2024-02-29 23:10", "1969-12-31 01:00"])
    train, _ = encode(features, {"cabin": ["B/12/P", "F/7/S"], "when": when})
    expected = [[12, 7], [1, 0], when.year, when.month, when.day, when.day_of_week, when.day_of_year, when.hour]
    np.testing.assert_array_equal(train.T, expected)


def test_a_blank_takes_its_groups_training_median():
    train = {"age": [2, 4, 30, 50, 70, None], "title": ["boy", "boy", "man", "man", "man", "boy"]}
    test = {"age": [None, None, None, 1000], "title": ["boy", "man", "other", "man"]}
    own, new = encode({"age": plain(fill_by=["title"])}, train, test)
    assert (own.age.iloc[-1], new.age.tolist()) == (3, [3, 50, 30, 1000])


def test_equal_count_bins():
    train, _ = encode({"a": {"type": "bins", "quantiles": 4}}, {"a": np.arange(100) ** 2})
    assert train.sum().tolist() == [25] * 4


def test_only_common_values_get_an_input():
    _, test = encode(
        {"c": {"type": "category", "top": 2, "other": True}}, {"c": list("aaaabbbccd")}, {"c": list("bcz")}
    )
    assert test.to_dict("list") == {"c = a": [0, 0, 0], "c = b": [1, 0, 0], "c = (other)": [0, 1, 1]}


def test_centring_takes_off_the_training_means():
    rng = np.random.default_rng(0)
    features, rows = {"a": plain(ramps=5), "c": "category"}, {"a": rng.random(50), "c": rng.choice(list("xyz"), 50)}
    (raw, _), (centred, new) = (encode(features, rows, centred=flag) for flag in (False, True))
    np.testing.assert_allclose(centred, raw - raw.mean(), atol=1e-6)
    np.testing.assert_array_equal(centred, new)


def test_counts_and_target_means_follow_the_groups():
    rng = np.random.default_rng(0)
    group = (100 * rng.random(4000) ** 2).astype(int)
    effect = rng.normal(size=100)
    features = {"g": {"type": "category", "top": 0, "count": True, "target_mean": True}}
    _, test = encode(features, {"g": group}, {"g": np.arange(101)}, effect[group] + rng.normal(size=4000))
    assert np.corrcoef(test["g: count"][:100], np.log1p(np.bincount(group)))[0, 1] == pytest.approx(1)
    assert np.corrcoef(test["g: target mean 1"][:100], effect)[0, 1] > 0.9
    assert test["g: target mean 1"][100] == 0


@pytest.mark.parametrize("kind", ["category", "number", "words"])
def test_a_rows_target_mean_never_holds_its_own_target(kind):
    y = np.random.default_rng(0).normal(size=3000)
    spec = {"type": kind, "target_mean": True, **({} if kind == "number" else {"top": 0})}
    forced, _ = encode({"g": spec | {"evidence": 0}}, {"g": np.arange(3000) // 2}, y=y)
    assert abs(np.corrcoef(forced["g: target mean 1"], y)[0, 1]) < 0.08  # with it, this would be 0.7
    tested, _ = encode({"g": spec}, {"g": np.arange(3000) // 2}, y=y)
    assert "g: target mean 1" not in tested
    all_differ, _ = encode({"g": spec | {"evidence": 0}}, {"g": np.arange(3000)}, y=y)
    assert "g: target mean 1" not in all_differ


def test_two_columns_together_and_rare_words_carry_what_each_alone_does_not():
    rng = np.random.default_rng(1)
    a, b = rng.integers(20, size=(2, 4000))
    y = rng.normal(size=(20, 20))[a, b]
    features = {
        "ab": {"type": "category", "combine": ["a", "b"], "top": 0, "target_mean": True},
        "text": {"type": "words", "top": 1, "target_mean": True},
    }
    for inputs in encode(
        features, {"a": a, "b": b, "text": [f"The W{i}x{j}!" for i, j in zip(a, b, strict=True)]}, y=y
    ):
        assert inputs["text has the"].all()
        assert (inputs.filter(like="target mean").corrwith(pd.Series(y)) > 0.9).tolist() == [True, True]
