"""Results as text for people."""

from typing import TYPE_CHECKING

from nnkaggle.cli.terminal import figure, one_line, say, say_table

if TYPE_CHECKING:
    from nnkaggle.task.evaluation import Evaluation, TargetFigures
    from nnkaggle.workflow.train import Run

MOST_COLUMNS = 12
MOST_ROWS = 100


def run(run: Run) -> None:
    scores, weights = run.scores, run.named_weights
    if weights is not None:
        shown = (
            weights.loc[weights.abs().max(axis=1).nlargest(MOST_ROWS).index] if len(weights) > MOST_ROWS else weights
        )
        header = ["weight"] if weights.shape[1] == 1 else list(weights.columns[:MOST_COLUMNS])
        rows = [
            [name, *(f"{value:+.4f}" for value in row[:MOST_COLUMNS])]
            for name, row in zip(shown.index, shown.to_numpy(), strict=True)
        ]
        say_table([["input", *header], *rows])
        if len(weights) > MOST_ROWS or weights.shape[1] > MOST_COLUMNS:
            say(f"  (part of {len(weights):,} inputs by {weights.shape[1]:,} outputs; the Python API gives all)")
        say()
    _score(scores)
    say(f"Training {scores.metric}: {figure(scores.train_score)}, with {scores.parameters:,} parameters")
    say(f"Config:     {one_line(run.config)}")
    say(f"Submission: {one_line(run.submission)}" + (" (from synthetic data)" if scores.synthetic else ""))
    say(f"Weights:    {one_line(run.weights)}")


def evaluation(result: Evaluation) -> None:
    _score(result)
    if result.fold_scores:
        say("By fold: " + " ".join(map(figure, result.fold_scores)))
    for target in result.targets:
        if len(result.targets) > 1:
            say(f"\n{one_line(target.target)}: {result.metric} {figure(target.score)}")
        if target.classes:
            _classes(target)


def _score(result: Evaluation) -> None:
    name = f"Held-out {result.metric}" if result.held_out else f"NOT held out: {result.metric}"
    low, high = map(figure, result.interval)
    say(f"{name}: {figure(result.score)} (constant-guess baseline {figure(result.baseline)})")
    say(f"  95% interval {low} to {high}; {result.rows:,} rows, {one_line(result.method)}")


def _classes(target: TargetFigures) -> None:
    names = [row.label for row in target.classes]
    if len(names) <= MOST_COLUMNS:
        say("\nConfusion matrix (true by row, predicted by column):")
        say_table([["", *names], *([name, *counts] for name, counts in zip(names, target.confusion, strict=True))])
    else:
        mixed = [(n, i, j) for i, row in enumerate(target.confusion) for j, n in enumerate(row) if n and i != j]
        say("\nCommonest confusions (--json has the whole matrix):")
        say_table(
            [["true", "predicted", "rows"], *([names[i], names[j], n] for n, i, j in sorted(mixed)[::-1][:10])], 2
        )
    say()
    rows = [[c.label, c.rows, *(f"{value:.3f}" for value in (c.precision, c.recall, c.f1))] for c in target.classes]
    say_table([["class", "rows", "precision", "recall", "f1"], *rows])
