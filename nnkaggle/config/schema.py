"""Every config key, with its type and default. docs/config.md explains them.

None means "not given": the value is then taken from the files, or from the table's size, and the run's
config.yaml shows what it became.
"""

import io
import re
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from nnkaggle import limits

Count = Annotated[int, Meta(ge=1, le=10**9)]
Size = Annotated[int, Meta(ge=0, le=10_000)]
Positive = Annotated[float, Meta(gt=0)]
NonNegative = Annotated[float, Meta(ge=0)]
Share = Annotated[float, Meta(ge=0, lt=1)]
MetricName = Literal[
    "accuracy", "balanced_accuracy", "f1", "macro_f1", "mcc", "auc", "log_loss",
    "qwk", "map3", "rmse", "rmsle", "mae", "medae", "r2",
]  # fmt: skip
EVIDENCE = 3.0  # standard errors


class Dataset(Struct):
    adapter: Literal["table", "titanic", "ghouls"] = "table"
    path: str | None = None
    train: str | None = None
    test: str | None = None
    sample: str | None = None
    id: str | None = None
    target: list[str] = []
    positive: str | None = None
    labels: list[str] = []
    weight: str | None = None
    extra: list[str] = []
    encoding: str = "utf-8"
    decimal: Literal[".", ","] | None = None
    dates: Literal["day_first", "month_first"] | None = None

    def __post_init__(self) -> None:
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding)
        except LookupError:
            raise ValueError(f"the encoding {self.encoding!r} is unknown. Try utf-8, cp1252 or utf-16.") from None
        if len(set(self.labels)) < len(self.labels):
            raise ValueError("labels lists a label twice.")


class FeatureSource(Struct, tag_field="type"):
    """Where a feature's values come from. With none of these keys, it is the column of the same name."""

    column: str | None = None
    split: str | None = None
    part: int | None = None
    match: str | None = None
    date: Literal["year", "month", "day", "weekday", "yearday", "hour", "minute", "time"] | None = None
    product: list[str] = []
    ratio: list[str] = []
    sum: list[str] = []
    combine: list[str] = []
    fill_by: list[str] = []

    @property
    def operands(self) -> list[str]:
        return self.product or self.ratio or self.sum

    def __post_init__(self) -> None:
        ways = [
            name for name in ("split", "match", "date", "product", "ratio", "sum", "combine") if getattr(self, name)
        ]
        ways += ["column"] * (self.column is not None and bool(self.operands or self.combine))
        if len(ways) > 1:
            raise ValueError(f"{' and '.join(ways)} exclude each other. Keep one, or make two features.")
        if bool(self.split) != bool(self.part):
            raise ValueError("split (the separator) and part (1 for the first, -1 for the last) go together.")
        if self.ratio and len(self.ratio) != 2:
            raise ValueError("ratio takes two names, as in [numerator, denominator].")
        if self.combine and isinstance(self, Number | Bins | Words):
            raise ValueError("combine makes a category. Set type: category.")
        if isinstance(self, Category | Words) and (self.operands or self.fill_by):
            raise ValueError("product, ratio, sum and fill_by are for numbers. Set type: number or bins.")
        if isinstance(self, Number | Category | Words) and self.evidence != EVIDENCE and not self.target_mean:
            raise ValueError("evidence would be ignored: it goes with target_mean: true.")
        try:
            re.compile(self.match or "")
        except (re.error, OverflowError, RecursionError) as fault:
            raise ValueError(f"match is not a regular expression: {fault}.") from None


class Number(FeatureSource, tag="number"):
    scale: bool = True
    ramps: Size = 0
    count: bool = False
    target_mean: bool = False
    evidence: NonNegative = EVIDENCE


class Category(FeatureSource, tag="category"):
    values: list[str] = []
    other: bool = False
    top: Size = 32
    count: bool = False
    target_mean: bool = False
    evidence: NonNegative = EVIDENCE

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.values and (self.combine or self.top != 32):
            raise ValueError("values fixes the inputs of one column, so combine and top cannot go with it.")


class Bins(FeatureSource, tag="bins"):
    edges: list[float] = []
    quantiles: Annotated[int, Meta(ge=2, le=10_000)] | None = None
    blank: list[float] = []

    def __post_init__(self) -> None:
        super().__post_init__()
        if bool(self.edges) == bool(self.quantiles):
            raise ValueError("bins need either edges (a list) or quantiles (how many bins of equal count), not both.")
        if sorted(set(self.edges)) != self.edges:
            raise ValueError("edges must rise from left to right.")
        bins = self.quantiles or len(self.edges) + 1
        if self.blank and len(self.blank) != bins:
            raise ValueError(f"blank needs a share for each of the {bins} bins. Remove it to spread a blank evenly.")


class Words(FeatureSource, tag="words"):
    top: Size = 64
    target_mean: bool = False
    evidence: NonNegative = EVIDENCE


class Unused(FeatureSource, tag="unused"):
    """No input of its own; other features can refer to it."""


Feature = Number | Category | Bins | Words | Unused


class Network(Struct, tag_field="type"):
    output: Literal["softmax", "sigmoid"] = "softmax"
    l2: NonNegative | None = None


class Mlp(Network, tag="mlp"):
    hidden: list[Count] = field(default_factory=lambda: [128])
    activation: Literal["relu", "sigmoid", "tanh"] = "relu"
    initial_spread: Positive | None = None
    input_scale: bool | None = None

    def __post_init__(self) -> None:
        if not 0 < len(self.hidden) <= 32:
            raise ValueError("hidden needs 1 to 32 sizes. For no hidden layer, set type: perceptron.")


class Perceptron(Network, tag="perceptron"):
    initial_weights: list[float] = field(default_factory=lambda: [0.0, 0.0])

    def __post_init__(self) -> None:
        if len(self.initial_weights) != 2 or self.initial_weights[0] > self.initial_weights[1]:
            raise ValueError("initial_weights is a range, such as [0, 1], or [0, 0] for zeros.")


Model = Mlp | Perceptron


class Adam(Struct, tag_field="type", tag="adam"):
    learning_rate: Positive | None = None
    epochs: Count | None = None
    batch_size: Count | None = None
    weight_decay: NonNegative | None = None
    dropout: Share | None = None
    shrink: NonNegative | None = None
    mixup: Share | None = None
    early_stopping: bool = True


class Gd(Struct, tag_field="type", tag="gd"):
    learning_rate: Positive | None = None
    epochs: Count | None = None


class Tnc(Struct, tag_field="type", tag="tnc"):
    max_evaluations: Count | None = None


class Lbfgs(Tnc, tag="lbfgs"):
    pass


Optimizer = Adam | Gd | Tnc | Lbfgs


class Validation(Struct):
    folds: Annotated[int, Meta(ge=2, le=limits.FITS)] | None = None
    holdout: Annotated[float, Meta(gt=0, lt=1)] | None = None
    repeats: Count | None = None
    shuffle: bool = True
    group: str | None = None
    time: str | None = None
    refit: bool | None = None

    def __post_init__(self) -> None:
        if self.folds and self.holdout:
            raise ValueError("folds and holdout exclude each other. Keep one.")
        if self.group is not None and self.time is not None:
            raise ValueError("group and time exclude each other. Keep one.")
        if (self.repeats or 1) > 1 and (self.time is not None or not self.shuffle or self.holdout):
            raise ValueError("repeats needs shuffled folds: not holdout, time or shuffle: false.")
        if (self.folds or 5) * (self.repeats or 1) > limits.FITS:
            raise ValueError(f"folds times repeats is past the limit of {limits.FITS:,}.")


class Range(Struct):
    """One key's values for `tune` to try."""

    low: float | None = None
    high: float | None = None
    log: bool = False
    choices: list[str] = []

    def __post_init__(self) -> None:
        if bool(self.choices) == (self.low is not None or self.high is not None):
            raise ValueError("give either choices, or low and high.")
        if not self.choices and (self.low is None or self.high is None or self.low >= self.high):
            raise ValueError("low and high go together, and low must be the smaller.")
        if self.log and (self.low or 0) <= 0:
            raise ValueError("log needs a low above 0.")


class Config(Struct):
    dataset: Dataset = field(default_factory=Dataset)
    metric: MetricName | None = None
    features: dict[str, Feature] = {}
    model: Model = field(default_factory=Mlp)
    optimizer: Optimizer = field(default_factory=Adam)
    validation: Validation = field(default_factory=Validation)
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0
    tune: dict[str, Range] = {}

    @property
    def scales_inputs(self) -> bool:
        """Unless told otherwise, an mlp learns input scales under adam from its default start."""
        if not isinstance(model := self.model, Mlp):
            return False
        usual = isinstance(self.optimizer, Adam) and not model.initial_spread
        return usual if model.input_scale is None else model.input_scale
