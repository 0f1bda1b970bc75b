"""Error and time on real competitions. A quarter of each train.csv plays the test file, so its answers are known."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import metrics

from benchmarks.timing import measure, nnkaggle, rival

METRICS = {
    "titanic": "accuracy",
    "ghouls-goblins-and-ghosts-boo": "accuracy",
    "spaceship-titanic": "accuracy",
    "house-prices-advanced-regression-techniques": "rmsle",
    "bike-sharing-demand": "rmsle",
    "amazon-employee-access-challenge": "auc",
    "nomad2018-predict-transparent-conductors": "rmsle",
    "playground-series-s3e5": "qwk",
    "playground-series-s3e13": "map3",
    "playground-series-s3e14": "mae",
    "playground-series-s3e26": "log_loss",
    "playground-series-s4e3": "auc",
    "playground-series-s4e4": "rmsle",
    "playground-series-s4e10": "auc",
    "leaf-classification": "log_loss",
}
HIGHER_IS_BETTER = ("accuracy", "auc", "qwk", "map3")
EVERY_QUARTER_UP_TO = 6000  # rows


def compare(folder: Path, only: Sequence[str], peers: list[str], seed: int) -> None:
    """For each tool, in turns: the error (1 - score where higher is better), and the seconds from files to file."""
    rows = {}
    for slug, metric in _present(folder, only):
        played = []
        for data, truth in _contests(folder / slug):
            usage = measure(_init(data, metric, seed), _train(f"{data}.yaml"))
            result = {"error": _error(metric, truth, "run/submission.csv"), "seconds": usage.seconds}
            result |= {"MB": usage.megabytes, "reported": _as_error(metric, json.loads(usage.output)["score"])}
            for peer in peers:
                if (peer, slug) != ("catboost", "leaf-classification"):  # 99 classes take it far too long
                    usage = measure(rival("default.py", peer, metric, data, "peer.csv", *truth.columns))
                    result |= {peer: _error(metric, truth, "peer.csv"), f"{peer} s": usage.seconds}
                    result[f"{peer} MB"] = usage.megabytes
            played.append(result)
        rows[slug[-24:]] = pd.DataFrame(played).mean()
    table = pd.DataFrame(rows).T
    print(table.to_string(float_format="{:.5g}".format))
    print(f"  reported error over unseen error: {_mean_ratio(table.reported / table.error):.3f}")
    for peer in (peer for peer in peers if peer in table):
        both = table.dropna(subset=peer)
        speed = both[f"{peer} s"] / both.seconds
        print(
            f"  {peer}: our error x{_mean_ratio(both.error / both[peer]):.3f}; faster in total "
            f"x{both[f'{peer} s'].sum() / both.seconds.sum():.2f}, as a geometric mean "
            f"x{np.exp(np.log(speed).mean()):.2f}, at least x{speed.min():.2f}"
        )


def tune(folder: Path, only: Sequence[str]) -> None:
    """The error on unseen rows before and after a two-minute search, on each competition's first contest."""
    ratios = []
    for slug, metric in _present(folder, only):
        data, truth = next(_contests(folder / slug))
        measure(_init(data, metric, 0), _train(f"{data}.yaml"))
        before = _error(metric, truth, "run/submission.csv")
        search = nnkaggle("tune", "--config", f"{data}.yaml", "--seconds", "120", "--output", f"{data}-tuned.yaml")
        measure(search, _train(f"{data}-tuned.yaml"))
        ratios.append(_error(metric, truth, "run/submission.csv") / before)
        print(f"  {slug:46}{before:10.5g}  x{ratios[-1]:.4f}", flush=True)
    print(f"  geometric mean x{_mean_ratio(pd.Series(ratios)):.4f}")


def _present(folder: Path, only: Sequence[str]) -> list[tuple[str, str]]:
    return [item for item in METRICS.items() if (folder / item[0]).is_dir() and item[0].endswith(tuple(only or [""]))]


def _init(data: Path, metric: str, seed: int) -> list[str | Path]:
    return nnkaggle("init", data, "--metric", metric, "--output", f"{data}.yaml", "--set", f"seed={seed}")


def _train(config: str) -> list[str | Path]:
    return nnkaggle("train", "--config", config, "--out", "run", "--json")


def _contests(source: Path) -> Iterator[tuple[Path, pd.DataFrame]]:
    """Folders in Kaggle's layout, each with its test rows' targets."""
    labelled, test, sample = (
        pd.read_csv(next(source.glob(name)), dtype=str, na_filter=False)
        for name in ("train.csv", "test.csv", "*ubmission.csv")
    )
    answers = list(sample.columns[1:])
    targets = answers if answers[0] in labelled else [name for name in labelled if name not in test]
    quarter = np.random.RandomState(0).permutation(len(labelled)) % 4
    for k in range(4 if len(labelled) <= EVERY_QUARTER_UP_TO else 1):
        data, unseen = Path(f"{source.name}-{k}"), labelled[quarter == k]
        ids = unseen.get(test.columns[0], pd.Series(range(1, len(unseen) + 1), unseen.index))
        data.mkdir()
        labelled[quarter != k].to_csv(data / "train.csv", index=False)
        unseen.assign(**{test.columns[0]: ids})[test.columns].to_csv(data / "test.csv", index=False)
        blank = pd.DataFrame({sample.columns[0]: ids, **sample.loc[0, answers]})
        blank.to_csv(data / "sample_submission.csv", index=False)
        yield data, unseen[targets]


def _error(metric: str, truth: pd.DataFrame, submission: str) -> float:
    given = pd.read_csv(submission, dtype=str, na_filter=False).iloc[:, 1:]
    y, first = truth.iloc[:, 0].to_numpy(), given.iloc[:, 0].to_numpy()
    if metric == "accuracy":
        score = np.mean(y == first)
    elif metric == "map3":
        score = np.mean((np.array([cell.split() for cell in first]) == y[:, None]) @ [1, 1 / 2, 1 / 3])
    elif metric == "qwk":
        score = metrics.cohen_kappa_score(y.astype(int), first.astype(int), weights="quadratic")
    elif metric == "log_loss":
        hits = given.columns.str.removeprefix(f"{truth.columns[0]}_").to_numpy() == y[:, None]
        score = -np.log(given.to_numpy(float)[hits].clip(1e-15)).mean()
    else:
        scorers = {
            "auc": metrics.roc_auc_score,
            "rmsle": metrics.root_mean_squared_log_error,
            "mae": metrics.mean_absolute_error,
        }
        score = np.mean(list(map(scorers[metric], truth.to_numpy(float).T, given.to_numpy(float).T, strict=False)))
    return _as_error(metric, float(score))


def _as_error(metric: str, score: float) -> float:
    return 1 - score if metric in HIGHER_IS_BETTER else score


def _mean_ratio(ratios: pd.Series) -> float:
    """Geometric, with each clipped, so that one lopsided competition cannot decide it."""
    return float(np.exp(np.log(ratios.clip(0.8, 1.25)).mean()))
