"""Made-up files in the layout of the two classic competitions, for the demo. They hold no real row."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from nnkaggle.dataset.competition import SYNTHETIC_MARKER
from nnkaggle.files import write_text


def titanic(rng: np.random.Generator, rows: int) -> pd.DataFrame:
    female, ticket_class = rng.random(rows) < 0.35, rng.choice([1, 2, 3], rows, p=[0.25, 0.2, 0.55])
    age = rng.normal(44 - 6 * ticket_class, 14).clip(1, 80).round()
    title = np.where(female, np.where(age < 24, "Miss.", "Mrs."), np.where(age < 13, "Master.", "Mr."))
    title = np.where(~female & (age > 30) & (rng.random(rows) < 0.05), rng.choice(["Dr.", "Sir.", "Rev."], rows), title)
    siblings = rng.poisson(0.5, rows)
    odds = 0.7 + 2.9 * female + 2.2 * (age < 13) - 1.05 * ticket_class - 0.3 * siblings
    return pd.DataFrame(
        {
            "PassengerId": np.arange(1, rows + 1),
            "Survived": (rng.logistic(size=rows) < odds).astype(int),
            "Pclass": ticket_class,
            "Name": [f"Synthetic, {word} Number{i + 1}" for i, word in enumerate(title)],
            "Sex": np.where(female, "female", "male"),
            "Age": np.where(rng.random(rows) < 0.2, np.nan, age),
            "SibSp": siblings,
            "Parch": rng.poisson(0.4, rows),
            "Ticket": [f"SYN {number}" for number in rng.integers(1000, 2500, rows)],
            "Fare": (rng.lognormal(0, 0.5, rows) * 70 / ticket_class**1.8).round(4),
            "Cabin": np.where(ticket_class == 1, [f"C{number}" for number in rng.integers(1, 150, rows)], ""),
            "Embarked": rng.choice(["S", "C", "Q"], rows, p=[0.7, 0.2, 0.1]),
        }
    )


def ghouls(rng: np.random.Generator, rows: int) -> pd.DataFrame:
    kind = rng.integers(3, size=rows)
    typical = np.array([[0.35, 0.6, 0.35, 0.3], [0.55, 0.5, 0.7, 0.6], [0.45, 0.45, 0.55, 0.45]])
    measures = rng.normal(typical[kind], 0.12).clip(0, 1).round(6)
    table = pd.DataFrame(measures, columns=["bone_length", "rotting_flesh", "hair_length", "has_soul"])
    table.insert(0, "id", np.arange(rows))
    table["color"] = rng.choice(["white", "clear", "green", "black", "blue", "blood"], rows)
    table["type"] = np.array(["Ghost", "Ghoul", "Goblin"])[kind]
    return table


# The maker, the training and test rows, the target, and the sample's name.
LAYOUTS: dict[str, tuple[Callable[[np.random.Generator, int], pd.DataFrame], int, int, str, str]] = {
    "titanic": (titanic, 891, 418, "Survived", "gender_submission.csv"),
    "ghouls": (ghouls, 371, 529, "type", "sample_submission.csv"),
}


def write_synthetic(name: str, folder: Path, seed: int = 0) -> None:
    make, training, testing, target, sample_name = LAYOUTS[name]
    table = make(np.random.default_rng(seed), training + testing)
    test = table.iloc[training:]
    sample = test.iloc[:, :1].assign(**{target: table[target].min()})
    write_text(
        folder / SYNTHETIC_MARKER,
        "These files are synthetic: `nnkaggle demo` made them up. Do not submit their results.\n",
    )
    for file_name, rows in (
        ("train.csv", table.iloc[:training]),
        ("test.csv", test.drop(columns=target)),
        (sample_name, sample),
    ):
        write_text(folder / file_name, rows.to_csv(index=False, lineterminator="\n"))
