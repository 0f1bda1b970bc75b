"""`check`: what it refuses, what it only mentions, and what it must let through. A | ends a line."""

import shutil
from pathlib import Path

import made_up
import pandas as pd
import pytest

import nnkaggle

ZEROS = "id,y|1,0|2,0|3,0"
WORDS = "id,y|1,Ghost|2,Ghost|3,Ghost"
SWITCHES = "id,y|1,False|2,False|3,False"
RANKED = "id,y|1,a b c|2,a b c|3,a b c"
PER_CLASS = "id,a,b|1,0.5,0.5|2,0.5,0.5|3,0.5,0.5"


def check(submission, sample, metric=None):
    for name, text in (("mine.csv", submission), ("sample.csv", sample)):
        Path(name).write_text(text.replace("|", "\n") + "\n", newline="")
    return nnkaggle.check("mine.csv", "sample.csv", metric=metric)


@pytest.mark.parametrize(
    ("submission", "sample", "metric", "fault"),
    [
        ("id,Y|1,0|2,1|3,0", ZEROS, None, "lacks 'y' and has the extra 'Y'"),
        ("id,y,note|1,0,a|2,1,b|3,0,c", ZEROS, None, "has the extra 'note'"),
        ("1,0|2,1|3,0", ZEROS, None, "header"),
        (",id,y|0,1,0|1,2,1|2,3,0", ZEROS, None, "index=False"),
        ("id;y|1;0|2;1|3;0", ZEROS, None, "Kaggle needs commas"),
        ("My answers|id,y|1,0|2,1|3,0", ZEROS, None, "header is on line 2"),
        ("id,y|1,0,|2,1,|3,0,", ZEROS, None, "ends in a separator"),
        ("id,y|1,0|id,y|2,1|3,0", ZEROS, None, "line 3: the header comes again"),
        ("id,y|1,0|2,1|3,0|,", ZEROS, None, "line 5: a row of bare commas"),
        ("id, y|1,0|2,1|3,0", ZEROS, None, "line 1: the space after a comma"),
        ("id,y|1,Ghost|2, Ghost|3,Ghost", WORDS, None, "line 3: the space after a comma"),
        ("id,y", ZEROS, None, "no rows"),
        ("id,y|1,0|2|3,0", ZEROS, None, "line 3: too few fields"),
        ("id,y|1,0|2,1", ZEROS, None, "has 2 rows, but sample.csv has 3"),
        ("id,y|1,0|2,1|2,1", ZEROS, None, "repeated ids '2'"),
        ("id,y|1,0|2,1|2,1", ZEROS, None, "missing ids '3'"),
        ("id,y|1,0|2,1|4,1", ZEROS, None, "not in the sample: '4'"),
        ("id,y|1.0,0|2.0,1|3.0,1", ZEROS, None, "The sample spells it '1'"),
        ("id,y|7,0|8,1", "id,y|007,0|008,0", None, "The sample spells it '007'"),
        *[(f"id,y|1,0|2,{cell}|3,1", ZEROS, metric, "line 3") for cell in ("", "nan", "inf", "-inf", "NA", '"0,5"')
          for metric in (None, "auc", "accuracy")],
        ("id,y|1,Ghost|2,|3,Ghoul", WORDS, None, "line 3, column 'y': blank"),
        ("id,y|1,Ghost|2,NaN|3,Ghoul", WORDS, None, "line 3, column 'y': blank"),
        ("id,y|1,0.0|2,1.0|3,1.0", ZEROS, "accuracy", "in another spelling"),
        ("id,y|1,0|2,1.0|3,1", ZEROS, "f1", "'1.0' is the label '1'"),
        ("id,y|1,0.2|2,0.9|3,1", ZEROS, "accuracy", "labels are wanted"),
        ("id,y|1,False|2,True|3,True", ZEROS, None, "not a finite number"),
        ("id,y|1,0|2,1|3,1", SWITCHES, None, "'0' is the label 'False'"),
        ("id,y|1,False|2,1|3,True", SWITCHES, "accuracy", "'1' is the label 'True'"),
        ("id,y|1,False|2,TRUE|3,False", SWITCHES, "accuracy", "'TRUE' is the label 'True'"),
        ("id,y|1,1|2,1|3,1", SWITCHES, "accuracy", "'1' is the label 'True'"),
        ("id,y|1,ghost|2,ghoul|3,ghoul", WORDS, None, "'ghost' is the label 'Ghost'"),
        ("id,y|1,Ghost |2,Ghoul|3,Ghoul", WORDS, None, "'Ghost ' is the label 'Ghost'"),
        ("id,y|1,0|2,1|3,2", WORDS, None, "holds numbers"),
        ("id,y|1,A b c|2,b c d|3,c d e", RANKED, "map3", "'A' is the label 'a'"),
        ("id,a,b|1,0.5,0.5|2,1.5,0|3,0,1", PER_CLASS, "log_loss", "line 3, column 'a': 1.5 is not a probability"),
        ("id,a,b|1,0.5,0.5|2,1,|3,0,1", PER_CLASS, None, "line 3, column 'b': a blank"),
        ("id,y|1,3|2,-2|3,1", ZEROS, "rmsle", "negative"),
    ],
)  # fmt: skip
def test_a_fault_is_named(submission, sample, metric, fault):
    assert fault in " ".join(check(submission, sample, metric).errors)


@pytest.mark.parametrize(
    ("submission", "sample", "metrics"),
    [
        ("id,y|3,1|1,0|2,1", ZEROS, "accuracy auc rmse"),
        ("y,id|1,3|0,1|1,2", ZEROS, "accuracy"),
        ('\ufeff"id","y"\r|"1","0"\r|"2","1"\r|"3","1"\r|', ZEROS, "accuracy"),
        ("id,y|1,0.25|2,1.0|3,1e-7", ZEROS, "auc log_loss rmsle"),
        ("id,y|1,-3.5|2, 120|3,7", ZEROS, "auc rmse"),
        ("id,y|1,-1|2,7|3,12", ZEROS, "qwk"),
        ("id,y|1,Goblin|2,Ghoul|3,None", WORDS, "accuracy"),
        ('id,y|1,"Ghost, old"|2,Ghoul|3,Ghost', WORDS, "accuracy"),
        ("id,y|1,True|2,True|3,True", SWITCHES, "accuracy"),
        ("id,y|1,d e a|2,c|3,b a", RANKED, "map3"),
        ("id,y|1,4 0 2|2,1 2 3|3,9 8 7", "id,y|1,0 1 2|2,0 1 2|3,0 1 2", "map3"),
        ("id,b,a|1,0.2,0.9|2,1,0|3,0,1", PER_CLASS, "log_loss auc"),
        ("id,y|1,0.3|2,0.5|3,1", "id,y|1,|2,|3,", "auc"),
        ("y,id|0.5,1|0.5,2|0.1,3", "y,id|0,1|0,2|0,3", "auc"),
    ],
)
def test_a_valid_file_passes_with_and_without_its_metric(submission, sample, metrics):
    for metric in (None, *metrics.split()):
        checked = check(submission, sample, metric)
        assert (checked.errors, checked.notices, checked.rows) == ([], [], 3)


def test_what_the_sample_cannot_settle_is_a_notice_until_the_metric_does(cli):
    check("id,y|1,0.0|2,1.0|3,1.0", ZEROS)
    shown = cli("check", "mine.csv", "--sample", "sample.csv")
    assert shown.stdout == "mine.csv is valid: 3 rows.\n" and shown.stderr.startswith("Notice:")
    assert cli("check", "mine.csv", "--sample", "sample.csv", "--metric", "rmse").stderr == ""
    assert "Write it as '0'" in cli("check", "mine.csv", "--sample", "sample.csv", "--metric", "mcc", status=1).stderr
    assert "accuracy" in cli("check", "mine.csv", "--sample", "sample.csv", "--metric", "acuracy", status=1).stderr
    assert "gone.csv" in cli("check", "gone.csv", "--sample", "sample.csv", status=1).stderr


@pytest.mark.parametrize(("change", "fault"), [(lambda y: y * 1.0, "another spelling"), (lambda y: y * 2, "none of")])
def test_a_runs_submission_is_held_to_the_runs_metric_and_labels(cli, change, fault):
    made_up.competition()
    path, sample = made_up.train().submission, ("--sample", "data/sample_submission.csv")
    cli("check", path, *sample)
    pd.read_csv(path).assign(y=lambda rows: change(rows.y)).to_csv(path, index=False)
    assert fault in cli("check", path, *sample, status=1).stderr
    cli("check", path, *sample, "--metric", "rmse")
    cli("check", shutil.copy(path, "run/blend.csv"), *sample)
    Path("run/weights.npz").write_text("another tool's")
    cli("check", path, *sample)
