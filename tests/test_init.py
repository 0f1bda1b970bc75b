"""`init` then `train` gives a submission of the right shape, whatever the competition is like."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from tables import QUICK, QUICK_OPTIONS, cells, changed, parts, save, shoppers, with_cell

import nnkaggle
from nnkaggle.config.load import load_config
from nnkaggle.config.schema import Category, Number, Words
from nnkaggle.errors import ConfigError, DataError, OutputError

ROWS = 300
# The metric, the task, and some of what init must leave out.
REAL = {
    "titanic": ("accuracy", "binary", ["PassengerId", "Name"]),
    "spaceship-titanic": ("accuracy", "binary", ["PassengerId_1"]),
    "ghouls-goblins-and-ghosts-boo": ("accuracy", "3 classes", ["id"]),
    "amazon-employee-access-challenge": ("auc", "binary", []),
    "bike-sharing-demand": ("rmsle", "regression", ["casual", "registered", "datetime_day"]),
    "GiveMeSomeCredit": ("auc", "binary", [""]),
    "house-prices-advanced-regression-techniques": ("rmsle", "regression", ["Id"]),
    "leaf-classification": ("log_loss", "99 classes", ["id"]),
    "nomad2018-predict-transparent-conductors": ("rmsle", "regression of 2 targets", ["id"]),
    "playground-series-s3e5": ("qwk", "6 ordered grades", ["Id"]),
    "playground-series-s3e13": ("map3", "11 classes", ["id"]),
    "playground-series-s3e14": ("mae", "regression", ["id"]),
    "playground-series-s3e26": ("log_loss", "3 classes", ["id"]),
    "playground-series-s4e3": ("auc", "7 binary targets", ["id"]),
    "playground-series-s4e4": ("rmsle", "regression", ["id"]),
    "playground-series-s4e10": ("auc", "binary", ["id"]),
}


@pytest.mark.parametrize("slug", REAL)
def test_what_init_makes_of_a_real_competition(slug, competitions):
    metric, task, left_out = REAL[slug]
    made = nnkaggle.init(competitions / slug, metric=metric)
    assert made.summary[1].startswith(f"Task: {task},")
    assert set(left_out) <= set(made.left_out)


def test_the_walk_through_in_the_docs(competitions, cli):
    page = (Path(__file__).parents[1] / "docs/own-competition.md").read_text(encoding="utf-8")
    shutil.copytree(competitions / "spaceship-titanic", "data/spaceship-titanic")
    commands = [line.split()[1:] for line in page.splitlines() if line.startswith("nnkaggle ")]
    said = "".join(cli(*words, *QUICK_OPTIONS * (words[0] == "train")).stdout for words in commands)
    assert len(commands) == 4
    assert set(page.split("```text\n")[1].split("```")[0].splitlines()) <= set(said.splitlines())


def easy(labels, **columns):
    """A table whose target y is given away by x."""
    which = np.arange(ROWS) % len(labels)
    table = {"Id": np.arange(ROWS) + 1, "x": np.array(list("abcd"))[which], **columns, "y": np.array(labels)[which]}
    return pd.DataFrame(table).astype(str).astype(object)


def submitted(tables, **options):
    made = nnkaggle.init(save("data", tables), **options)
    run = nnkaggle.train(
        made.path, settings=["model.type=perceptron", "optimizer.type=lbfgs", "validation.folds=2"], jobs=1
    )
    return pd.read_csv(run.submission, dtype=object, keep_default_na=False)


def inferred(tables, **options):
    made = nnkaggle.init(save("data", tables), **options)
    return made, load_config(made.path)


@pytest.mark.parametrize("with_sample", [True, False])
@pytest.mark.parametrize(
    "labels",
    [
        *(["0", "1"], ["-1", "1"], ["False", "True"], ["FALSE", "TRUE"], ["0.0", "1.0"], ["01", "02", "10"]),
        *(["None", "NA", "inf"], ["a, b", 'c "d"', "=1+1"], ["aB", "Ab"], ["é", "猫"], ["1,000", "1"]),
    ],
    ids=" ".join,
)
def test_labels_are_written_as_the_files_spell_them(labels, with_sample):
    tables = parts(easy(labels), "y")
    answer = tables["sample"]
    tables["sample"] = answer.assign(y=labels[0]) if with_sample else None
    assert submitted(tables, metric="accuracy").to_dict("list") == answer.to_dict("list")


@pytest.mark.parametrize(
    ("trained", "shown"),
    [(["0.0", "1.0"], ["0", "1"]), (["False", "True"], ["0", "1"]), (["no", "yes"], ["No", "Yes"])],
)
def test_the_samples_spelling_wins(trained, shown):
    tables = parts(easy(trained), "y")
    tables["sample"] = tables["sample"].assign(y=shown[0])
    assert submitted(tables)["y"].tolist() == parts(easy(shown), "y")["sample"]["y"].tolist()


@pytest.mark.parametrize("with_sample", [True, False])
@pytest.mark.parametrize(
    "pattern", ["{:05d}", "{:04d}_01", "9007199254740{:03d}", "{}.0", "={}+1", 'é "{}", x', "{}e5"]
)
def test_ids_are_copied_as_written(pattern, with_sample):
    tables = parts(changed(easy(["0", "1"]), "Id", lambda cell: pattern.format(int(cell))), "y")
    ids = tables["test"]["Id"].tolist()
    assert submitted(tables | ({} if with_sample else {"sample": None}))["Id"].tolist() == ids
    assert nnkaggle.predict("data/test.csv")["Id"].astype(str).tolist() == ids


def test_header_column_order_and_row_order_follow_the_sample():
    tables = parts(easy(["cat", "dog"])[["y", "x", "Id"]], "y")
    answer = tables["sample"][["y", "Id"]][::-1].set_axis(["Animal", "ID"], axis=1)
    written = submitted(tables | {"sample": answer.assign(Animal="cat")})
    assert list(written.to_dict("list").items()) == list(answer.to_dict("list").items())


@pytest.mark.parametrize("pattern", ["{}", "y_{}", "P({})", "{}_probability"])
def test_a_column_for_each_class_in_the_samples_order(pattern):
    tables = parts(easy(["1", "10", "11"]), "y")
    truth, names = tables["sample"]["y"], [pattern.format(label) for label in ("11", "1", "10")]
    written = submitted(tables | {"sample": tables["test"][["Id"]].assign(**dict.fromkeys(names, "0.33"))})
    assert list(written) == ["Id", *names]
    chances = written[names].astype(float)
    assert chances.sum(axis=1).to_numpy() == pytest.approx(1, abs=1e-5)
    assert chances.idxmax(axis=1).tolist() == truth.map(pattern.format).tolist()


def test_classes_named_like_features_are_not_taken_for_targets():
    rng = np.random.default_rng(0)
    tables = parts(easy(["A", "B"], A=rng.random(ROWS), B=rng.random(ROWS)), "y")
    _, config = inferred(tables | {"sample": tables["test"][["Id"]].assign(A="0.5", B="0.5")})
    assert (config.dataset.target, config.metric) == (["y"], "log_loss")


@pytest.mark.parametrize(
    ("labels", "answer", "settings", "announced"),
    [
        (["0", "1"], "y", [], False),
        (["False", "True"], "y", [], False),
        (["No", "Yes"], "Probability", [], False),
        (["not fraud", "fraud"], "y", [], True),
        (["cat", "dog"], "y", [], True),
        (["dog", "cat"], "cat", [], True),
        (["1", "0"], "y", ["dataset.positive=0"], False),
    ],
)
def test_a_lone_probability_is_of_the_label_in_the_config(labels, answer, settings, announced, cli):
    tables = parts(easy(labels), "y")
    positive = (tables["sample"]["y"] == labels[1]).tolist()
    tables["sample"] = tables["test"][["Id"]].assign(**{answer: "0"})
    assert (submitted(tables, metric="auc", settings=settings)[answer].astype(float) > 0.5).tolist() == positive
    assert yaml.safe_load(Path("data.yaml").read_text())["dataset"]["positive"] == labels[1]
    again = nnkaggle.init("data", metric="auc", settings=settings, output="again.yaml")
    assert any("positive label" in notice for notice in again.notices) == announced


@pytest.mark.parametrize(
    ("labels", "placeholder", "metric"),
    [
        (["0", "1"], "0", "accuracy"),
        (["0", "1"], "0.5", "auc"),
        (["1.5", "2.5", "4"], "0", "rmse"),
        (["1", "2", "3"], "1.7", "rmse"),
        (["p", "q", "r", "s"], "p q r", "map3"),
    ],
)
def test_the_usual_metric_is_chosen_and_announced(labels, placeholder, metric):
    tables = parts(easy(labels), "y")
    made, config = inferred(tables | {"sample": tables["sample"].assign(y=placeholder)})
    assert config.metric == metric
    assert f"using {metric}" in made.notices[0]


def test_ranked_labels_without_a_sample():
    tables = parts(easy(["p", "q", "r", "s"]), "y")
    ranked = submitted(tables | {"sample": None}, metric="map3")["y"].str.split()
    assert {len(set(labels)) for labels in ranked} == {3}
    assert ranked.str[0].tolist() == tables["sample"]["y"].tolist()


@pytest.mark.parametrize(("metric", "labels"), [("auc", ["0", "1"]), ("rmse", ["10", "20", "30"])])
def test_several_targets_go_under_their_own_names(metric, labels):
    table = easy(labels).assign(z=easy(labels[::-1])["y"])
    tables = parts(table, ["z", "y"])
    written = submitted(tables, metric=metric, target=["y", "z"])
    assert list(written) == ["Id", "z", "y"]
    assert written.astype(float).to_numpy() == pytest.approx(
        tables["sample"].astype(float).to_numpy(), abs=0.45, rel=0.1
    )


def test_a_class_with_two_rows_keeps_its_column():
    tables = parts(with_cell(easy(["p", "q"]), "y", "rare", [0, 1]), "y")
    assert list(submitted(tables | {"sample": None}, metric="log_loss")) == ["Id", "p", "q", "rare"]


def test_eight_rows_and_a_constant_column_with_blanks(cli):
    save("data", parts(easy(["0", "1"], same=["5", "", "5"] * (ROWS // 3))[:12], "y"))
    cli("init", "data", "--metric", "auc")
    cli("train", "--config", "data.yaml", "--set", "optimizer.epochs=3", "--jobs", 1)
    assert "same" in load_config("data.yaml").features
    assert all(0 <= float(chance) <= 1 for _, chance in cells("runs/data/submission.csv")[1:])


@pytest.mark.parametrize("first", [None, 1, 892])
def test_rows_are_numbered_where_no_file_has_ids(first):
    tables = parts(easy(["p", "q"]).drop(columns="Id"), "y", id=None)
    numbers = [str((first or 0) + row) for row in range(len(tables["test"]))]
    sample = pd.DataFrame({"ImageId": numbers, "Label": "p"}) if first else None
    written = submitted(tables | {"sample": sample})
    assert written.to_numpy().tolist() == [[number, "pq"[row % 2]] for row, number in enumerate(numbers)]


@pytest.mark.parametrize("pattern", ["{}", "k{}"])
def test_a_first_column_of_keys_is_the_id_whatever_its_name(pattern):
    table = changed(easy(["0", "1"]), "Id", pattern.format).rename(columns={"Id": "customer"})
    assert inferred(parts(table, "y", id=None))[1].dataset.id == "customer"


def test_an_unnamed_id_in_any_place(cli):
    tables = parts(easy(["0", "1"], w="1").rename(columns={"Id": ""})[["y", "x", "w", ""]], "y", id="")
    answer = tables["sample"][["y", ""]].set_axis(["Answer", "Row"], axis=1)
    assert submitted(tables | {"sample": answer.assign(Answer="0")}).to_dict("list") == answer.to_dict("list")
    cli("check", "runs/data/submission.csv", "--sample", "data/sample_submission.csv")


def test_dates_as_ids_that_a_spreadsheet_turned_into_numbers_are_refused():
    tables = parts(
        changed(easy(["0", "1"]), "Id", lambda cell: str(np.datetime64("2011-01-01") + np.timedelta64(int(cell), "D"))),
        "y",
    )
    with pytest.raises(DataError, match="'40544' is not a date"):
        inferred(tables | {"train": tables["train"].assign(Id=40544 + np.arange(200))})


def test_a_class_with_no_training_rows_can_be_listed():
    tables = parts(easy(["p", "q"]), "y")
    tables["sample"] = tables["test"][["Id"]].assign(p="0", q="0", r="1")
    with pytest.raises(DataError, match="dataset.labels"):
        inferred(tables)
    assert (submitted(tables, settings=["dataset.labels=[p, q, r]"])["r"].astype(float) < 0.1).all()


def test_a_blank_target_in_the_test_file_and_other_file_names():
    tables = parts(easy(["0", "1"]), "y")
    files = {"my-training.csv": tables["train"], "my-test.tsv": tables["test"].assign(y="")}
    _, config = inferred(files | {"exampleSubmission.csv": tables["sample"][["y", "Id"]], "notes.txt": "Mine"})
    assert (config.dataset.train, config.dataset.id, config.dataset.target) == ("my-training.csv", "Id", ["y"])


def test_columns_that_differ_only_in_case_stay_apart():
    rng = np.random.default_rng(0)
    tables = parts(easy(["0", "1"], Y=rng.random(ROWS), X=rng.random(ROWS)), "y")
    made, config = inferred(tables | {"test": tables["test"].drop(columns="X")})
    assert (list(config.features), config.dataset.target) == (["x", "Y"], ["y"])
    assert "not in the test file" in made.left_out["X"]


def test_each_kind_of_column():
    rng = np.random.default_rng(0)
    number = rng.integers(1, 5_000, ROWS)
    columns = {
        "review": [" ".join(rng.choice(["good", "bad", "food", "late", "warm", "the"], n % 9 + 5)) for n in number],
        "tags": ["|".join(rng.choice(list("pqrstuv"), n % 7 + 1)) for n in number],
        "name": [f"Family{row}, {['Mr.', 'Mrs.'][n % 2]}{' Given' * (n % 3)}" for row, n in enumerate(number)],
        "weight": [f"{n / 10} kg" for n in number],
        "cabin": [f"{'ABC'[n % 3]}/{n}" for n in number],
        "ticket": [f"PC{n}" if n % 4 == 0 else n % 7 for n in number],
        "year_like": ["NA" if n % 9 == 0 else f"{1500 + n % 400}.{n % 9}" for n in number],
        "dashes": ["-" if n % 4 == 0 else n / 8 for n in number],
        "place": [f"{n / 7:.3f},{n % 97 / 3:.3f}" for n in number],
        "version": [f"1.{n % 3 + 1}.{n % 2 + 10}" for n in number],
        "sparse": [n if n % 10 == 0 else "" for n in number],
        "hash": [f"{n:x}z" for n in rng.integers(2**40, size=ROWS)],
        "constant": "same",
        "blank": "",
        "row": np.arange(ROWS) % 200,
    }
    made, config = inferred(parts(easy(["0", "1"], **columns), "y"))
    assert {name: type(spec) for name, spec in config.features.items()} == {
        **dict.fromkeys(["x", "tags", "cabin_1", "ticket", "version"], Category),
        **dict.fromkeys(["weight", "cabin_2", "year_like", "dashes", "place_1", "place_2", "sparse"], Number),
        **dict.fromkeys(["review_words", "tags_words", "name_words"], Words),
    }
    assert set(made.left_out) == {"Id", "review", "name", "cabin", "place", "hash", "constant", "blank", "row"}
    run = nnkaggle.train(made.path, settings=QUICK, jobs=1)
    with pytest.raises(DataError, match="row 4, column 'weight': '12 lb' is not a finite number"):
        nnkaggle.predict(
            with_cell(parts(easy(["0", "1"], **columns), "y")["test"], "weight", "12 lb"), weights=run.weights
        )


def test_four_hundred_columns():
    columns = {f"v{i}": column for i, column in enumerate(np.random.default_rng(0).random((400, ROWS)).round(2))}
    made, config = inferred(parts(easy(["0", "1"], **columns), "y"))
    assert list(config.features) == ["x", *columns]
    assert len(cells(nnkaggle.train(made.path, settings=QUICK, jobs=1).submission)) == 101


@pytest.mark.parametrize(
    ("name", "values", "key", "kept"),
    [
        (
            "when",
            (np.datetime64("2020-01-01") + np.arange(ROWS).astype("timedelta64[D]")).astype(str),
            "time",
            "when_time",
        ),
        ("week", np.arange(ROWS) // 4, "time", "week"),
        ("patient", [f"p{row // 10}" for row in range(ROWS)], "group", None),
        ("patient_id", np.arange(ROWS) // 10 * 7 % 30, "group", None),
        ("site", np.arange(ROWS) // 10 * 7 % 30, "group", "site"),
    ],
)
def test_test_rows_unlike_the_training_rows_bring_advice_that_works(name, values, key, kept):
    made, config = inferred(parts(easy(["0", "1"], **{name: values}), "y"), metric="auc")
    assert [notice.partition("flatter the score. ")[2] for notice in made.notices] == [
        f"For a fairer one, set validation.{key} to '{name}'."
    ]
    assert kept in config.features if kept else name in made.left_out
    assert 0 <= nnkaggle.train(made.path, settings=[*QUICK, f"validation.{key}={name}"], jobs=1).score <= 1


def test_a_stray_word_among_numbers_is_settled_by_the_flag_that_the_error_names(cli):
    save("data", parts(with_cell(shoppers(), "Age", "80+"), "Bought"))
    assert "--set features.NAME=category" in cli("init", "data", status=1).stderr
    cli("init", "data", "--set", "features.Age=category")
    features = load_config("data.yaml").features
    assert (type(features["Age"]), type(features["Fare"])) == (Category, Number)


@pytest.mark.parametrize(
    ("change", "options", "flag"),
    [
        (lambda t: {"train": t["train"].assign(leak="1"), "sample": None}, {}, "--target"),
        (lambda t: {"train": t["train"].drop(columns="y")}, {}, "--target"),
        (lambda t: {"sample": changed(t["sample"], "Id", "row{}".format).rename(columns={"Id": "key"})}, {}, "--id"),
        (lambda t: {"train": None, "train_a.csv": t["train"], "train_b.csv": t["train"]}, {}, "dataset.train=NAME"),
        (lambda t: {"test": None, "holdout.csv": t["test"]}, {}, "dataset.test=NAME"),
        (lambda t: {"sample": t["sample"][["Id"]]}, {}, "an id and an answer"),
        (lambda t: {}, {"metric": "rmse"}, "--metric"),
        (lambda t: {}, {"metric": "auc"}, "--metric"),
        (lambda t: {}, {"metric": "f1"}, "macro_f1"),
        (lambda t: {}, {"metric": "qwk"}, "dataset.labels"),
    ],
)
def test_what_the_files_cannot_settle_names_its_flag(change, options, flag):
    tables = parts(easy(["low", "middle", "high"]), "y")
    with pytest.raises((DataError, ConfigError), match=flag):
        inferred(tables | change(tables), **options)
    assert not Path("data.yaml").exists()


def test_init_says_what_it_did_and_never_overwrites_or_hides_a_config(cli):
    save("titanic", parts(shoppers(), "Bought"))
    said = cli("init", "titanic").stdout
    assert "Id: 'Id'. Target: 'Bought'\nAs category: Sex, Deck, Town, Member\n" in said
    assert said.endswith("Next: nnkaggle train --config titanic-table.yaml\n")
    Path("titanic-table.yaml").write_text("mine")
    with pytest.raises(OutputError, match="--output"):
        nnkaggle.init("titanic")
    assert Path("titanic-table.yaml").read_text() == "mine"


def test_users_text_stays_text_in_the_config_and_on_the_terminal(cli):
    names = [
        "no",
        "on",
        "010",
        "a: b",
        "null",
        "~",
        "# c",
        "it's",
        "x\nseed: 5",
        "\x1b[31m",
        "*a",
        "<<",
        "long " * 300 + ".",
    ]
    rng = np.random.default_rng(0)
    table = easy(["yes\nmetric: mae", "!!b"], **{name: rng.random(ROWS) for name in names}, **{"z\nseed: 6\x07": "1"})
    folder = save("$(x); 'y'", parts(table, "y"))
    result = cli("init", folder, "--output", "c.yaml")
    assert not {"\x1b", "\x07"} & set(result.output)
    plain = yaml.safe_load(Path("c.yaml").read_text(encoding="utf-8"))
    assert list(plain["features"]) == list(load_config("c.yaml").features) == ["x", *names]
    assert (plain["seed"], plain["metric"], plain["dataset"]["path"]) == (0, "accuracy", str(folder))
    cli("train", "--config", "c.yaml", *QUICK_OPTIONS)
    assert nnkaggle.init(folder).path == Path("_(x)_ _y_.yaml")
