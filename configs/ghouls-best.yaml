# Ghouls, Goblins and Ghosts, chosen by repeated cross-validation on train.csv.
# With 371 noisy rows, straight boundaries beat the hidden layers that we tried. docs/model.md has the scores.
dataset:
  adapter: ghouls
  path: data/ghouls
metric: accuracy

features:                # scaled, so that the penalty treats them alike; color only added noise
  bone_length: number
  rotting_flesh: number
  hair_length: number
  has_soul: number

model:
  type: perceptron
  output: softmax
  l2: 5
optimizer:
  type: lbfgs
validation:
  folds: 10
  repeats: 5
  refit: true
seed: 0
