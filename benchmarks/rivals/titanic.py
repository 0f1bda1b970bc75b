"""The Titanic preset's job in scikit-learn: titanic.py FOLDER"""

import sys

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

train, test = (pd.read_csv(f"{sys.argv[1]}/{name}.csv") for name in ("train", "test"))
both = pd.concat([train, test])
edges = {"Age": [15, 25, 32, 41], "SibSp": [0, 1], "Parch": [0, 1], "Fare": [8, 11, 22, 40]}
binned = {name: pd.cut(both[name], [-np.inf, *cuts, np.inf]) for name, cuts in edges.items()}
x = pd.get_dummies(
    both[["Sex"]].assign(Pclass=both.Pclass.astype(str), Title=both.Name.str.extract(r", (\S+)"), **binned)
)
model = LogisticRegression().fit(x[:668], train.Survived[:668])
print(model.score(x[668:891], train.Survived[668:]))
test[["PassengerId"]].assign(Survived=model.predict(x[891:])).to_csv("peer.csv", index=False)
