"""Large synthetic tables."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.timing import measure, nnkaggle, rival

TEST_ROWS = 100_000


def million(peers: list[str]) -> None:
    for rows in (100_000, 1_000_000):
        table, best = _mixed(rows + TEST_ROWS)
        data, truth = _write(f"rows-{rows}", table, rows), table.y[rows:]
        print(f"  {rows:,} rows; the best possible AUC is {roc_auc_score(truth, best[rows:]):.4f}")
        print(f"    init      {measure(nnkaggle('init', data, '--metric', 'auc'))}")
        commands = {"train": nnkaggle("train", "--config", f"{data}.yaml", "--out", data / "run", "--json")}
        if rows > 100_000:
            commands |= {peer: rival("default.py", peer, "auc", data, data / "run/peer.csv", "y") for peer in peers}
        for name, command in commands.items():
            usage, file = measure(command), "submission.csv" if name == "train" else "peer.csv"
            auc = roc_auc_score(truth, pd.read_csv(data / "run" / file).y)
            phases = json.loads(usage.output)["seconds"] if name == "train" else ""
            print(f"    {name:10}{usage}  AUC {auc:.4f}  {phases}", flush=True)


def stream() -> None:
    table, _ = _mixed(1_020_000)
    data = _write("stream", table, 20_000)
    measure(nnkaggle("init", data, "--metric", "auc"), nnkaggle("train", "--config", "stream.yaml"))
    header, *lines = (data / "test.csv").read_text().splitlines(keepends=True)
    with open("long.csv", "w") as file:
        file.write(header)
        for copy in range(1, 11):
            file.writelines(f"{copy}0{line}" for line in lines)
    short, long = (
        measure(nnkaggle("predict", "--input", path, "--output", "out.csv")) for path in (data / "test.csv", "long.csv")
    )
    print(f"  predict 1,000,000 rows  {short}\n  predict 10,000,000 rows {long}")
    print(f"  {(long.megabytes - short.megabytes) / 9:.1f} bytes for each added row")
    sample = data / "sample_submission.csv"
    print(f"  check 1,000,000 rows    {measure(nnkaggle('check', 'runs/stream/submission.csv', '--sample', sample))}")


def shapes() -> None:
    rng = np.random.default_rng(0)
    wide = pd.DataFrame(rng.normal(size=(12_000, 2000)).round(3)).add_prefix("x")
    classes = rng.integers(1000, size=52_000)
    many = pd.DataFrame((rng.normal(size=(1000, 20))[classes] + rng.normal(size=(len(classes), 20))).round(3))
    named = _mixed(1_100_000)[0][["x8", "x11", "c1", "y"]].assign(
        text=lambda rows: [f"u{i * 7919:x}" for i in rows.index]
    )
    cases = {
        "2,000 columns, 10,000 rows": (wide.assign(y=wide.x0 + wide.x1 * wide.x2 > 0), 10_000, "auc", []),
        "1,000 classes, 50,000 rows": (many.add_prefix("x").assign(y=classes), 50_000, "accuracy", []),
        "1,000,000 distinct strings": (named, 1_000_000, "auc", []),
        "L-BFGS, 100,000 rows": (_mixed(110_000)[0], 100_000, "auc", ["--set", "optimizer.type=lbfgs"]),
    }
    for number, (name, (table, rows, metric, settings)) in enumerate(cases.items()):
        data = _write(f"case-{number}", table, rows)
        config = f"{data}.yaml"
        commands = {
            "init": nnkaggle("init", data, "--metric", metric, *settings),
            "train": nnkaggle("train", "--config", config),
            "train, API": [sys.executable, "-c", f"import nnkaggle; nnkaggle.train({config!r})"],
            "predict": nnkaggle("predict"),
            "evaluate": nnkaggle("evaluate", "--json"),
        }
        print(f"  {name}")
        for command, arguments in commands.items():
            print(f"    {command:12}{(usage := measure(arguments))}", flush=True)
        print(f"    held-out {metric} {json.loads(usage.output)['score']:.4f}")
        shutil.rmtree(data)


def _mixed(rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    """15 numbers and 5 categories of up to 5,000 values, and the true log odds of y."""
    world, rng = np.random.default_rng(0), np.random.default_rng(rows)
    x = rng.normal(size=(rows, 15)).round(4)
    odds = x[:, :8] @ world.normal(0, 0.4, 8) + np.sin(2 * x[:, 8]) + x[:, 9] * x[:, 10] / 2 + (x[:, 11] > 0.7) - 0.5
    table = pd.DataFrame(x).add_prefix("x")
    for i, values in enumerate((3, 12, 60, 600, 5000)):
        codes = (values * rng.random(rows) ** 2).astype(int)
        table[f"c{i}"] = pd.Categorical.from_codes(codes, [f"v{k}" for k in range(values)])
        odds += world.normal(0, 0.4, values)[codes]
    return table.assign(y=(odds + rng.logistic(size=rows) > 0).astype(int)), odds


def _write(name: str, table: pd.DataFrame, training_rows: int) -> Path:
    data, table = Path(name), table.rename_axis("id")
    data.mkdir()
    table[:training_rows].to_csv(data / "train.csv")
    table[training_rows:].drop(columns="y").to_csv(data / "test.csv")
    table[training_rows:][[]].assign(y=table.y.iloc[0]).to_csv(data / "sample_submission.csv")
    return data
