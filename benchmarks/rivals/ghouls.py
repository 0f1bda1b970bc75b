"""The Ghouls preset's job in scikit-learn: ghouls.py FOLDER"""

import sys

import pandas as pd
from sklearn.model_selection import cross_val_score
from sklearn.neural_network import MLPClassifier

train, test = (pd.read_csv(f"{sys.argv[1]}/{name}.csv") for name in ("train", "test"))
x, unknown = (
    rows.iloc[:, 1:5].assign(
        a=rows.hair_length * rows.has_soul,
        b=rows.hair_length * rows.bone_length,
        c=rows.hair_length * rows.has_soul * rows.bone_length,
    )
    for rows in (train, test)
)
model = MLPClassifier(12, "logistic", solver="lbfgs", alpha=1, max_iter=600, max_fun=600, random_state=0)
print(cross_val_score(model, x, train.type).mean())
test[["id"]].assign(type=model.fit(x, train.type).predict(unknown)).to_csv("peer.csv", index=False)
