"""The charts, as SVG for the page. Their text stays text, which the browser draws in its own fonts."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from nnkaggle.arrays import Array
from nnkaggle.folds.stopping import Curve
from nnkaggle.task.evaluation import Evaluation

BLUE, ORANGE, GREY = "#2563a8", "#d9730d", "#8a8f98"
POINTS = 1000  # more would only make the page heavy
OUTLIERS = 10  # residuals that are drawn however the rest are sampled
type Series = tuple[str, Array, Array, Array]  # a name, and for each row: is it so, the chance given, the weight


@contextmanager
def style() -> Iterator[None]:
    """Whatever the user's matplotlibrc says; above all, a label's $ signs are not mathematics."""
    with mpl.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        mpl.rcdefaults()
        mpl.rc("text", parse_math=False)
        mpl.rc("svg", fonttype="none", hashsalt="nnkaggle")
        mpl.rc("font", size=9)
        mpl.rc("axes.spines", top=False, right=False)
        mpl.rc("legend", frameon=False)
        yield


def folds(evaluation: Evaluation) -> str:
    scores = evaluation.fold_scores
    axes = _axes("Score by fold", "fold", evaluation.metric)
    axes.axhspan(*evaluation.interval, color=BLUE, alpha=0.1, linewidth=0, label="95% interval")
    axes.axhline(evaluation.score, color=BLUE, linewidth=1, label="all held-out rows")
    axes.plot(range(1, len(scores) + 1), scores, "o", color=ORANGE)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.margins(0.1, 0.3)
    axes.legend(ncols=2, loc="upper center")
    return _svg(axes)


def learning(curves: list[Curve], kept: list[int], watched: str) -> str:
    """`kept` is each model's place on its curve, and `watched` names the rows that it did not train on."""
    axes = _axes("Learning curves, a line for each fold", "% of training", "loss")
    lines = {}
    for curve, point in zip(curves[:15], kept, strict=False):
        done = np.multiply(curve.done, 100)
        [lines["training"]] = axes.plot(done, curve.train, ".-", color=BLUE, ms=2, lw=1)
        if curve.held_out:
            [lines[watched]] = axes.plot(done, curve.held_out, ".-", color=ORANGE, ms=2, lw=1)
        loss = (curve.held_out or curve.train)[point]
        [lines["model kept"]] = axes.plot(done[point], loss, "ko", ms=5, fillstyle="none", zorder=3)
    axes.set_xlim(0, 103)
    axes.legend(lines.values(), lines)
    return _svg(axes)


def confusion(matrix: Array, title: str) -> str:
    axes = _axes(title, "predicted class, by its number", "true class, by its number")
    ends = (0.5, len(matrix) + 0.5)
    shares = matrix / np.maximum(matrix.sum(1, keepdims=True), 1)
    axes.imshow(np.sqrt(shares), cmap="Blues", interpolation="none", vmin=0, vmax=1, extent=(*ends, *ends[::-1]))
    return _svg(axes)


def roc_points(truth: Array, chance: Array, weight: Array) -> tuple[Array, Array]:
    """The false and true positive rates, from the highest threshold down."""
    level = np.unique(-chance, return_inverse=True)[1]
    no, yes = (np.append(0, np.bincount(level, weight * side).cumsum()) for side in (~truth, truth))
    return no / no[-1], yes / yes[-1]


def calibration_points(truth: Array, chance: Array, weight: Array) -> tuple[Array, Array]:
    """The mean chance given and the share that was so, in each tenth of the scale that holds five rows."""
    tenth = np.minimum(chance * 10, 9).astype(np.intp)
    total, given, so = (np.bincount(tenth, weight * factor, 10) for factor in (1, chance, truth))
    enough = np.bincount(tenth, weight > 0, 10) >= 5
    return given[enough] / total[enough], so[enough] / total[enough]


def chances(series: list[Series]) -> list[str]:
    roc = _axes("ROC", "false positive rate", "true positive rate")
    calibration = _axes("Calibration", "chance given", "share that was so")
    lines, names = [], []
    for name, truth, chance, weight in series:
        if weight[truth].any() and weight[~truth].any():
            x, y = roc_points(truth, chance, weight)
            kept = np.unique(np.searchsorted(x + y, np.linspace(0, 2, POINTS)).clip(max=len(x) - 1))
            lines += roc.plot(x[kept], y[kept])
            names.append(f"{_short(name, 24)} (AUC {np.trapezoid(y, x):.3f})")
            calibration.plot(*calibration_points(truth, chance, weight), "o-", markersize=3, linewidth=1)
    roc.legend(lines, [f" {name}" for name in names], loc="lower right")  # a leading _ would hide the entry
    for axes in (roc, calibration):
        axes.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1)
    return [_svg(roc), _svg(calibration)]


def residuals(name: str, truth: Array, predicted: Array) -> list[str]:
    errors = truth - predicted
    some = np.union1d(np.arange(0, len(truth), 1 + len(truth) // POINTS), np.argsort(np.abs(errors))[-OUTLIERS:])
    scatter = _axes(f"Residuals of {_short(name, 36)}", "predicted", "true minus predicted")
    scatter.plot(predicted[some], errors[some], ".", color=BLUE, alpha=0.4, markeredgewidth=0)
    scatter.axhline(0, color=GREY, linewidth=1)
    spread = _axes("How the middle 99% are spread", "true minus predicted", "rows")
    low, high = np.quantile(errors, [0.005, 0.995])
    spread.stairs(*np.histogram(errors, 30, (low - 1e-9 * abs(low), high)), fill=True, color=BLUE)
    for axes in (scatter, spread):
        axes.ticklabel_format(scilimits=(-3, 5))
    return [_svg(scatter), _svg(spread)]


def _axes(title: str, x: str, y: str) -> Axes:
    """Fixed margins: a layout engine would draw everything twice."""
    axes = Figure(figsize=(4.8, 3.2)).add_axes((0.16, 0.14, 0.81, 0.74))
    axes.set(xlabel=x, ylabel=y)
    axes.set_title(title, y=1.04, fontweight="bold", fontsize=10)
    axes.locator_params(nbins=5)
    return axes


def _short(name: str, most: int) -> str:
    text = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in name)
    return text if len(text) <= most else f"{text[: most - 1]}…"


def _svg(axes: Axes) -> str:
    file, figure = io.StringIO(), axes.figure
    assert isinstance(figure, Figure)
    figure.savefig(file, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    # Inside HTML it needs no prolog or namespaces, and the page then names no address at all.
    return re.sub(r' xmlns(:xlink)?="[^"]*"', "", file.getvalue()[file.getvalue().index("<svg") :], count=2)
