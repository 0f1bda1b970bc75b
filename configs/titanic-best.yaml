# Titanic, with few and well-founded features, chosen by repeated cross-validation on train.csv.
# Women and children mostly lived, unless in third class; and those of one family mostly shared one fate.
# docs/model.md has its score, and why the leaderboard's will be lower.
dataset:
  adapter: titanic
  path: data/titanic
metric: accuracy

features:
  Sex: {type: category, values: [female]}
  Pclass: category
  Sex_and_class: {type: category, combine: [Sex, Pclass]}
  Title:
    type: category
    column: Name
    match: ', (Master|Miss|Mrs)\.'     # Master is a boy; any other title is a blank
  Family:
    type: category
    column: Name
    match: '^(.+), (?:Master|Miss|Mrs)\.'  # the surname, of women and children only
    top: 0                             # no input for each surname, only...
    target_mean: true                  # ...how the others of that name fared
    evidence: 0                        # in every fold, with no test of whether families differ

model:
  type: perceptron       # a hidden layer scored no better
  l2: 1
optimizer:
  type: lbfgs
validation:
  folds: 10
  repeats: 5
  refit: true            # so that every known relative counts for the submission
seed: 0
