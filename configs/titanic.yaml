# Titanic, the classic way: a logistic perceptron with a bias and 27 inputs, each between 0 and 1.
# Copy this file and edit it, or try a change from the shell:
#   nnkaggle train --config titanic.yaml --set features.Age.quantiles=5 --set features.Age.blank=[]
#   nnkaggle train --config titanic.yaml --set model.type=mlp
dataset:
  adapter: titanic       # knows the id (PassengerId) and the target (Survived)
  path: data/titanic
metric: accuracy

features:                # a name is a column of train.csv, unless `column` says otherwise
  Sex: {type: category, values: [female]}
  Pclass: {type: category, values: [1, 2, 3]}
  Age:
    type: bins
    edges: [15, 25, 32, 41]            # five age groups; each includes its upper edge
    blank: [0.1, 0.3, 0.2, 0.2, 0.2]   # an unknown age is shared among them; delete this to share it evenly
    # fill_by: [Title, Pclass]         # or estimate it: the median age of that title and class
  SibSp: {type: bins, edges: [0, 1]}   # siblings and spouses aboard: none, one, more
  Parch: {type: bins, edges: [0, 1]}   # parents and children aboard
  Fare: {type: bins, edges: [8, 11, 22, 40]}
  Title:
    type: category
    column: Name
    match: ', (\S+)'                   # the first word after the comma
    values: [Mr., Mrs., Miss., Master., Dr., Sir.]
    other: true                        # one more input for any other title

model:
  type: perceptron       # or mlp, for a hidden layer
  initial_weights: [0, 1]  # drawn evenly from this range; [0, 0] starts from zeros
  l2: 0                  # no penalty on large weights
optimizer:
  type: gd               # gradient descent on all rows at once; or tnc, lbfgs, adam
  learning_rate: 0.668   # on the mean gradient: the recipe's 0.001 on the sum over 668 rows
  epochs: 100
validation:
  holdout: 0.25          # the last quarter of the file is scored, and never trained on
  shuffle: false
  refit: false           # that same model writes the submission
seed: 0
