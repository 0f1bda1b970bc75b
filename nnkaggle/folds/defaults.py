"""The training settings that a config leaves open, as rules on the table's size. docs/model.md gives the reasons."""

from typing import TypeVar

import msgspec

from nnkaggle.config.schema import Adam, Config, Mlp

Section = TypeVar("Section", bound=msgspec.Struct)


def with_defaults(config: Config, rows: int) -> Config:
    model, optimizer, validation = config.model, config.optimizer, config.validation
    if isinstance(optimizer, Adam):
        optimizer = _filled(
            optimizer,
            learning_rate=0.003 if isinstance(model, Mlp) else 0.03,
            epochs=20 if rows < 20000 else 10,
            batch_size=32 if rows < 2000 else 128 if rows < 20000 else 512,
            weight_decay=0.05,
            dropout=0.15 if isinstance(model, Mlp) else None,
        )
    model = _filled(model, l2=0.0 if isinstance(optimizer, Adam) else 1.0)
    folds = None if validation.holdout else max(2, min(5, rows))
    validation = _filled(validation, folds=folds, repeats=1, refit=validation.time is not None)
    return msgspec.structs.replace(config, model=model, optimizer=optimizer, validation=validation)


def _filled(section: Section, **defaults: object) -> Section:
    return msgspec.structs.replace(
        section, **{key: value for key, value in defaults.items() if getattr(section, key) is None}
    )
