"""The adapters: what is known of a competition before its files are read."""

from typing import NamedTuple

from nnkaggle.config.schema import MetricName


class Adapter(NamedTuple):
    slug: str | None = None
    path: str | None = None
    files: str = "a training file and a test file, such as train.csv and test.csv"
    id: str | None = None
    target: str | None = None
    metric: MetricName | None = None
    preset: str | None = None  # lends its features to a config that lists none


ADAPTERS = {
    "table": Adapter(),
    "titanic": Adapter(
        slug="titanic",
        path="data/titanic",
        files="train.csv and test.csv",
        id="PassengerId",
        target="Survived",
        metric="accuracy",
        preset="titanic.yaml",
    ),
    "ghouls": Adapter(
        slug="ghouls-goblins-and-ghosts-boo",
        path="data/ghouls",
        files="train.csv and test.csv",
        id="id",
        target="type",
        metric="accuracy",
        preset="ghouls.yaml",
    ),
}
