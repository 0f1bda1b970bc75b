"""A small synthetic competition, and the ways in which people save its files."""

import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd

QUICK = ["model.type=perceptron", "optimizer.type=gd", "optimizer.epochs=5", "validation.folds=2"]
QUICK_OPTIONS = [word for setting in QUICK for word in ("--set", setting)] + ["--jobs", "1"]
FILES = {"train": "train.csv", "test": "test.csv", "sample": "sample_submission.csv"}


def shoppers(rows=120):
    """Every cell is text, as it stands in the clean file."""
    rng = np.random.default_rng(0)
    sex = rng.choice(["male", "female"], rows)
    columns = {
        "Id": [f"{i:04d}" for i in range(1, rows + 1)],
        "Sex": sex,
        "Age": np.where(rng.random(rows) < 0.1, "", rng.integers(1, 80, rows).astype(str)),
        "Fare": rng.lognormal(6, 1.3, rows).round(2),
        "Change": rng.normal(size=rows).round(2),
        "Income": rng.integers(500, 90_000, rows),
        "Deck": rng.choice(["1", "2", "X"], rows),
        "Town": rng.choice(["Zürich", "São Paulo", "New York, NY", "None", "NA"], rows),
        "Member": rng.random(rows) < 0.5,
        "Booked": (np.datetime64("2011-01-01") + rng.integers(0, 700, rows).astype("timedelta64[D]")).astype(str),
        "Bought": ((sex == "female") ^ (rng.random(rows) < 0.2)).astype(int),
    }
    return pd.DataFrame(columns).astype(str).astype(object)


def parts(table, target, id="Id", training=2 / 3):
    """The train, test and sample tables."""
    cut, targets = round(len(table) * training), [target] if isinstance(target, str) else target
    test = table.iloc[cut:]
    found = {"train": table.iloc[:cut], "test": test.drop(columns=targets)}
    return found | ({"sample": test[[id, *targets]]} if id is not None else {})


def text(table, separator=",", end="\n", **options):
    file = io.StringIO()
    csv.writer(file, delimiter=separator, lineterminator=end, **options).writerows([table.columns, *table.to_numpy()])
    return file.getvalue()


def save(folder, tables):
    """Each table, text or bytes goes under its role's usual name, or else under its key."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    for role, content in tables.items():
        if content is not None:
            content = text(content) if isinstance(content, pd.DataFrame) else content
            Path(folder, FILES.get(role, role)).write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(folder)


def changed(table, columns, change):
    return table.assign(**{name: table[name].map(change) for name in columns.split() if name in table})


def with_cell(table, column, cell, row=3):
    """Row 3 is line 5 of the file."""
    table = table.copy()
    table.iloc[row, table.columns.get_loc(column)] = cell
    return table


def cells(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file))
