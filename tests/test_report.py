"""report: the page's figures against references, and the page itself in a browser."""

import html
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import made_up
import numpy as np
import pandas as pd
import pytest
from sklearn import calibration, metrics

import nnkaggle

pytest.importorskip("matplotlib")
pytest.importorskip("jinja2")
BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
AWKWARD = [
    "<script>document.title='x'</script>",
    "$\\frac{a$ & {{ 7*7 }}",
    "_under</text><b>",
    "年齢 \u202eabc",
    "W" * 300,
]
PROBE = """<iframe src="report.html" width="%d" onload="
const page = this.contentDocument, all = selector => [...page.querySelectorAll(selector)];
const inside = (a, b) => Math.max(b.left - a.left, a.right - b.right, b.top - a.top, a.bottom - b.bottom) < 1;
const box = element => element.getBoundingClientRect();
document.body.textContent = JSON.stringify({
  title: page.title, text: page.body.innerText, drawn: all('svg text').map(text => text.textContent.trim()),
  foreign: all('script, section b:not(.cards b), [onerror]').length,
  overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth, height: page.body.scrollHeight,
  widths: all('svg').map(svg => box(svg).width),
  cut: all('svg text').filter(text => !inside(box(text), box(text.closest('svg')))).length,
  fetched: this.contentWindow.performance.getEntriesByType('resource').length})"></iframe>"""


def page_of(run):
    return nnkaggle.report(weights=run.weights).read_text(encoding="utf-8")


def table(page, section):
    """The cells of the section's tables, without the bars."""
    text = re.search(f'<section id="{section}">(.*?)</section>', page, re.S)[1]
    rows = [
        re.findall(r'<t[dh](?! class="bar")[^>]*>(.*?)</t[dh]>', row)
        for row in re.findall("<tr>(.*?)</tr>", text, re.S)
    ]
    return [[html.unescape(re.sub("<[^>]*>", "", cell)) for cell in row] for row in rows]


def in_browser(run, width=1100):
    """What a script in a neighbouring page sees of the report; the report itself allows none."""
    if BROWSER is None:
        pytest.skip("no Chromium on PATH")
    probe = nnkaggle.report(weights=run.weights).with_name("probe.html")
    probe.write_text('<meta charset="utf-8"><body>' + PROBE % width)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync allow-file-access-from-files dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [BROWSER, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={Path('profile').resolve()}"]
    dom = subprocess.run([*command, probe.resolve().as_uri()], capture_output=True, timeout=180, check=True).stdout
    seen = json.loads(html.unescape(re.search("<body>(.*)</body>", dom.decode(), re.S)[1]))
    assert (seen["overflow"], seen["cut"], seen["foreign"], seen["fetched"]) == (0, 0, 0, 0)
    assert len(seen["widths"]) >= 4 and min(seen["widths"]) > 300
    return seen


@pytest.mark.parametrize(
    ("kind", "metric", "validation"),
    [
        ("binary", "f1", {"holdout": 0.3, "refit": True}),
        ("classes", "map3", {"folds": 3, "repeats": 2}),
        ("grades", "qwk", {"folds": 3, "time": "id"}),
        ("binaries", "auc", {"folds": 3, "group": "colour"}),
        ("number", "rmsle", {"folds": 3}),
        ("numbers", "r2", {"folds": 3, "refit": True}),
    ],
)
def test_every_kind_of_task_gets_every_section(cli, kind, metric, validation):
    made_up.competition(kind)
    run = made_up.train(metric, validation=validation)
    before = made_up.contents("run")
    assert cli("report").stdout == f"Wrote {Path('run/report.html')}\n"
    page = Path("run/report.html").read_text(encoding="utf-8")
    assert f"<b>{run.score:.4g}</b>" in page and f"<b>{run.scores.baseline:.4g}</b>" in page
    charts = ["Residuals of"] if kind.startswith("number") else [">ROC<", ">Calibration<", 'class="matrix"']
    assert all(chart in page for chart in [*charts, "Learning curves"]) and ("Score by fold" in page) == (
        kind != "binary"
    )
    assert "x" in [row[0] for row in table(page, "importance")[1:3]]
    assert [len(table(page, section)) for section in ("importance", "worst", "shift")] == [4, 16, 4]
    shown = {row[0]: [float(cell) for cell in row[1:]] for row in table(page, "weights")[1:]}
    assert shown == {name: pytest.approx(list(row), abs=1e-4) for name, row in run.named_weights.iterrows()}
    assert not re.search(r"https?:|<script|<link", page)
    assert made_up.contents("run") == {**before, "report.html": page.encode()}


def test_the_matrix_the_auc_and_the_worst_rows_follow_from_the_held_out_file():
    train, _ = made_up.competition()
    run = made_up.train()
    page, chance = page_of(run), run.held_out_predictions().iloc[:, -2]
    matrix = [[int(cell) for cell in row[1:]] for row in table(page, "errors")[1:]]
    assert matrix == metrics.confusion_matrix(train.y, chance >= 0.5).tolist()
    assert f"(AUC {metrics.roc_auc_score(train.y, chance):.3f})" in page
    header, *rows = table(page, "worst")
    worst, shown = train.loc[(train.y - chance).abs().nlargest(15).index], pd.DataFrame(rows, columns=header)
    assert list(shown.id.astype(int)) == list(worst.id) and list(shown.colour) == list(worst.colour)
    assert list(shown["true"].astype(int)) == list(worst.y)


def test_the_curves_are_those_of_scikit_learn():
    from nnkaggle.page import plots

    rng = np.random.default_rng(0)
    chance, weight = rng.random(500), rng.random(500)
    truth, tied = rng.random(500) < chance, chance.round(1)
    expected = metrics.roc_curve(truth, tied, sample_weight=weight, drop_intermediate=False)[:2]
    np.testing.assert_allclose(plots.roc_points(truth, tied, weight), expected)
    expected = calibration.calibration_curve(truth, chance, n_bins=10, strategy="uniform")[::-1]
    np.testing.assert_allclose(plots.calibration_points(truth, chance, np.ones(500)), expected)


def plotted(monkeypatch, run, title):
    """The points of each line of a chart, by marker."""
    from nnkaggle.page import plots

    charts, lines = {}, {}
    monkeypatch.setattr(plots, "_svg", lambda axes: charts.setdefault(axes.get_title(), axes) and "")
    page_of(run)
    for line in next(axes for name, axes in charts.items() if name.startswith(title)).lines:
        lines.setdefault(line.get_marker(), []).append(line.get_xydata())
    return lines


@pytest.mark.parametrize("stopping", [True, False])
def test_the_learning_curves_mark_the_models_that_were_kept(monkeypatch, stopping):
    train, _ = made_up.competition(change=lambda frame: frame.assign(y=(frame.y + (frame.id % 3 == 0)) % 2))
    adam = {"type": "adam", "epochs": 60, "learning_rate": 0.03, "early_stopping": stopping}
    adam |= dict.fromkeys(["dropout", "mixup", "weight_decay"], 0)
    run = made_up.train("auc", model={"type": "mlp", "hidden": [64, 64]}, optimizer=adam)
    done, losses = np.concatenate(plotted(monkeypatch, run, "Learning curves")["o"]).T
    folds = run.held_out_predictions().groupby("fold")
    assert losses == pytest.approx([metrics.log_loss(train.y[f.index], f.iloc[:, -2]) for _, f in folds], rel=1e-3)
    assert list(done < 100) == [stopping] * 3


def test_sampled_residuals_keep_the_outlier(monkeypatch):
    made_up.competition("number", 1200, change=lambda frame: frame.assign(y=frame.y.mask(frame.id == 1, 500)))
    [points] = plotted(monkeypatch, made_up.train("rmse"), "Residuals")["."]
    assert len(points) < 1000 and points[:, 1].max() > 400


def test_importance_is_what_theory_gives_and_is_by_original_column():
    """For y = 3 x + z, shuffling a column adds twice its term's variance to the squared error."""
    train, _ = made_up.competition("number", 2000, change=lambda frame: frame.assign(y=3 * frame.x + frame.z))
    again = {"type": "number", "column": "x", "scale": False}
    page = page_of(made_up.train("rmse", features={**made_up.FEATURES, "x_again": again}))
    found = {name: float(loss) for name, loss in table(page, "importance")[1:]}
    expected = {"x": 3 * 2**0.5 * train.x.std(), "z": 2**0.5 * train.z.std(), "colour": 0}
    assert found == pytest.approx(expected, rel=0.05, abs=0.01)


def test_a_column_that_was_only_memorised_is_not_important():
    noise = np.random.default_rng(1).integers(150, size=400)
    made_up.competition(change=lambda frame: frame.assign(ticket=[f"t{n}" for n in noise]))
    run = made_up.train("auc", features={"x": made_up.PLAIN, "ticket": {"type": "category", "top": 150}})
    found = {name: float(loss) for name, loss in table(page_of(run), "importance")[1:]}
    assert run.scores.train_score > run.score + 0.03 and found["ticket"] < 0.02 < 0.2 < found["x"]


def test_the_columns_that_shifted_come_first():
    def shifted(frame):
        late = frame.id >= 300
        return frame.assign(z=frame.z + 100 * late, colour=frame.colour.mask(late & (frame.id % 2 == 0), "red"))

    train, test = made_up.competition(change=shifted)
    z, colour, x = table(page_of(made_up.train()), "shift")[1:]
    assert (z[0], z[1], z[3], x[0]) == ("z", "100.0%", f"above {train.z.max():g}", "x")
    ours, theirs = (part.colour.value_counts(normalize=True) for part in (train, test))
    assert colour[:2] == ["colour", f"{(ours - theirs).abs().sum() / 2:.1%}"]
    assert colour[3:] == ["red", f"{ours.red:.1%}", f"{theirs.red:.1%}"]


def test_a_value_that_is_rare_in_train_and_common_in_test_is_named():
    made_up.competition(change=lambda frame: frame.assign(colour=frame.colour.mask(frame.id >= 299, "pink")))
    assert table(page_of(made_up.train()), "shift")[1][3:] == ["pink", "0.3%", "100.0%"]


@pytest.mark.parametrize("others", [{}, {"x": made_up.PLAIN}])
def test_an_id_that_is_a_date_is_shown_once_and_as_a_date(others):
    made_up.competition(change=lambda frame: frame.assign(id=pd.date_range("2020-01-01", periods=len(frame))))
    page = page_of(made_up.train(features={"when": {"type": "number", "column": "id", "date": "time"}, **others}))
    assert table(page, "worst")[0] == ["id", "fold", "true", "predicted", "chance of true", *others]
    assert table(page, "shift")[1][3] == "when: after 2020-10-26"


def test_the_training_file_may_move_but_not_change(cli):
    made_up.competition()
    made_up.train()
    Path("data").rename("moved")
    assert "--data" in cli("report", status=1).stderr
    cli("report", "--data", "moved", "--output", "page.html")
    made_up.competition(change=lambda frame: frame.assign(y=frame.y.mask(frame.id == 7, 1 - frame.y)))
    for data in ([], ["--data", "data"]):
        assert "has changed" in cli("report", *data, status=1).stderr
    assert not Path("run/report.html").exists()


def test_lone_weights_give_a_page_without_curves_and_no_input_is_overwritten(cli):
    made_up.competition()
    shutil.copy(made_up.train().weights, "lone.npz")
    cli("report", "--weights", "lone.npz")
    assert "no learning curves" in Path("report.html").read_text(encoding="utf-8")
    for path in ("data/train.csv", "run/weights.npz", "run/submission.csv"):
        assert "would overwrite" in cli("report", "--output", path, status=1).stderr


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    made_up.competition()
    assert nnkaggle.report("~/r.html", weights=made_up.train()) == tmp_path / "home/r.html"


def test_a_run_from_dataframes_is_refused():
    train, test = made_up.competition()
    run = nnkaggle.train(made_up.config(), nnkaggle.Frames(train, test.drop(columns="y")), jobs=1)
    with pytest.raises(nnkaggle.NnkaggleError, match="DataFrames"):
        page_of(run)


def test_names_and_labels_stay_text_in_a_narrow_browser():
    def awkward(frame):
        labels = dict(zip(["ant", "bee", "cat", "dog"], AWKWARD, strict=False))
        return frame.assign(y=frame.y.map(labels)).rename(columns={"x": AWKWARD[0], "z": AWKWARD[4]})

    made_up.competition("classes", change=awkward)
    seen = in_browser(made_up.train(features={AWKWARD[0]: "number", AWKWARD[4]: "number"}), width=420)
    assert seen["title"] == "run: nnkaggle report" and all(text[:100] in seen["text"] for text in AWKWARD)
    assert all(any(text.startswith(label[:20]) for text in seen["drawn"]) for label in AWKWARD[:3])


def test_400_columns_and_99_classes_stay_readable_in_a_browser():
    def wide(frame):
        rng = np.random.default_rng(0)
        noise = pd.DataFrame(rng.normal(size=(len(frame), 397)).round(2) / 100).add_prefix("c")
        return pd.concat([frame.assign(y=[f"class {i % 99}" for i in frame.id], x=frame.id % 99 / 10), noise], axis=1)

    made_up.competition("classes", 396, change=wide)
    features = {f"c{i}": made_up.PLAIN for i in range(397)} | made_up.FEATURES
    seen = in_browser(made_up.train(features=features, settings=["optimizer.max_evaluations=8", "validation.folds=2"]))
    assert seen["height"] < 4500 and "20 of 400 columns" in seen["text"] and "commonest mistakes" in seen["text"]
    assert "x" in [row[0] for row in table(Path("run/report.html").read_text(encoding="utf-8"), "importance")[1:4]]


def test_a_missing_extra_gives_the_install_command(cli, monkeypatch):
    monkeypatch.delitem(sys.modules, "nnkaggle.page.page", raising=False)
    monkeypatch.delattr("nnkaggle.page.page", raising=False)
    monkeypatch.setitem(sys.modules, "jinja2", None)
    assert "nnkaggle[report]" in cli("report", status=1).stderr
