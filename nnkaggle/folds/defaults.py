"""The training settings that a config leaves open, as rules on the table's size. docs/model.md gives the reasons."""

import math

import msgspec

from nnkaggle.config.schema import Adam, Config, Gd, Mlp

FOLDS = 6  # shares out evenly among two, three or six cores


def with_defaults(config: Config, rows: int, classes: int) -> Config:
    model, optimizer, validation = config.model, config.optimizer, config.validation
    size, breadth = rows / 6000, max(len(config.features), 4) / 15  # both are 1 for a middling table
    if isinstance(model, Mlp):
        model = _filled(model, input_scale=config.scales_inputs)
    if isinstance(optimizer, Adam):
        hidden, scaled = isinstance(model, Mlp), config.scales_inputs
        passes = 60 if not scaled else 36 if classes >= 10 and rows < 20_000 else 18  # each class is seen seldom
        optimizer = _filled(
            optimizer,
            learning_rate=_rounded((0.01 if scaled else 0.03) / math.sqrt(breadth)),
            epochs=max(3, round(passes * size**-0.3)),
            batch_size=min(max(round(2 * math.sqrt(rows)), 32), 1024),
            weight_decay=_rounded((0.5 if scaled else 0.02) * size**-0.3),
            dropout=0.3 if scaled else 0.0 if hidden else None,
            shrink=_rounded(min(0.5 * breadth**0.2, 0.2 * size**-0.4)) if scaled else None,
            mixup=0.4 if scaled and size < 1 else 0.0,
        )
    else:
        budget = min(1, max(0.1, size**-0.75))  # each of their steps reads every row
        key, most = ("epochs", 2000) if isinstance(optimizer, Gd) else ("max_evaluations", 600)
        optimizer = _filled(optimizer, **{key: round(most * budget)})
    # The other optimizers run to the end with no penalty but this one, so it grows with the inputs.
    inputs = sum(1 + getattr(spec, "ramps", 3) for spec in config.features.values())
    l2 = _rounded(max(1, inputs / 12)) if isinstance(model, Mlp) else 1.0
    model = _filled(model, l2=0.0 if isinstance(optimizer, Adam) else l2)
    folds = None if validation.holdout else folds_for(rows)
    validation = _filled(validation, folds=folds, repeats=1, refit=validation.time is not None)
    return msgspec.structs.replace(config, model=model, optimizer=optimizer, validation=validation)


def folds_for(rows: int) -> int:
    return max(2, min(FOLDS, rows))


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")


def _filled[Section: msgspec.Struct](section: Section, **defaults: object) -> Section:
    return msgspec.structs.replace(
        section, **{key: value for key, value in defaults.items() if getattr(section, key) is None}
    )
