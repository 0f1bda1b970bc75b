"""A peer at its defaults, with the little that its user would add: default.py PEER METRIC FOLDER OUTPUT TARGET..."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

peer, metric, folder, output, *targets = sys.argv[1:]
train, test, submission = (pd.read_csv(Path(folder, f"{name}.csv")) for name in ("train", "test", "sample_submission"))
table = pd.concat([train, test], ignore_index=True)[test.columns]
for name in table.filter(regex="(?i)date"):
    moment = pd.to_datetime(table.pop(name)).dt
    table[["year", "month", "weekday", "hour"]] = np.c_[moment.year, moment.month, moment.day_of_week, moment.hour]
table = table.drop(columns=test.columns[0], errors="ignore")
worded = [name for name in table if not pd.api.types.is_numeric_dtype(table[name])]
table[worded] = table[worded].astype(object).fillna("missing").astype(str).astype("category")
numeric, absolute = metric in ("rmsle", "mae", "qwk"), metric == "mae"

if peer == "catboost":
    from catboost import CatBoostClassifier, CatBoostRegressor

    options = {"cat_features": worded, "verbose": 0, "allow_writing_files": False}
    model = (CatBoostRegressor if numeric else CatBoostClassifier)(
        **options, **{"loss_function": "MAE"} if absolute else {}
    )
elif peer == "lightgbm":
    from lightgbm import LGBMClassifier, LGBMRegressor

    model = LGBMRegressor(objective="l1" if absolute else "l2", verbose=-1) if numeric else LGBMClassifier(verbose=-1)
else:
    from pytabkit import RealMLP_TD_Classifier, RealMLP_TD_Regressor

    # It takes no blanks in numbers, and would memorise text that seldom repeats.
    table = table.drop(columns=[name for name in worded if table[name].nunique() > len(table) / 5])
    table = table.fillna(table[: len(train)].median(numeric_only=True))
    options = {"device": "cpu", "random_state": 0, **({"train_metric_name": "mae"} if absolute else {})}
    if not numeric and metric != "accuracy":
        options |= {"val_metric_name": "cross_entropy", "use_ls": False}
    model = (RealMLP_TD_Regressor if numeric else RealMLP_TD_Classifier)(**options)

known, unknown = table[: len(train)], table[len(train) :]
for target, column in zip(targets, submission.columns[1:], strict=False):
    if numeric:
        y = train[target].astype(float)
        guess = model.fit(known, np.log1p(y) if metric == "rmsle" else y).predict(unknown)
        guess = np.expm1(guess.clip(0)) if metric == "rmsle" else guess
        submission[column] = guess.round().astype(int) if metric == "qwk" else guess
        continue
    labels, y = np.unique(train[target].astype(str), return_inverse=True)
    chances = model.fit(known, y).predict_proba(unknown)
    ranked = labels[np.argsort(-chances)]
    if metric == "log_loss":
        names = submission.columns[1:]
        by_label = pd.DataFrame(chances, columns=labels)[names.str.removeprefix(f"{target}_")]
        submission = submission.iloc[:, :1].join(by_label.set_axis(names, axis=1))
    elif metric == "map3":
        submission[column] = [" ".join(row[:3]) for row in ranked]
    else:
        submission[column] = chances[:, 1] if metric == "auc" else ranked[:, 0]
submission.to_csv(output, index=False)
