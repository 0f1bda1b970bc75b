# Ghouls, Goblins and Ghosts, the classic way: 7 inputs, 12 hidden units, 3 outputs, 135 parameters.
# Copy this file and edit it, or try a change from the shell:
#   nnkaggle train --config ghouls.yaml --set model.hidden=4
#   nnkaggle train --config ghouls.yaml --set model.type=perceptron
dataset:
  adapter: ghouls        # knows the id (id) and the target (type)
  path: data/ghouls
metric: accuracy

features:                # the measures already lie between 0 and 1; color is not listed, so it is left out
  bone_length: {type: number, scale: false}
  rotting_flesh: {type: number, scale: false}
  hair_length: {type: number, scale: false}
  has_soul: {type: number, scale: false}
  hair_soul: {type: number, scale: false, product: [hair_length, has_soul]}
  hair_bone: {type: number, scale: false, product: [hair_length, bone_length]}
  hair_soul_bone: {type: number, scale: false, product: [hair_length, has_soul, bone_length]}

model:
  type: mlp              # or perceptron: the same network with no hidden layer
  hidden: [12]           # a longer list adds layers
  activation: sigmoid
  output: sigmoid        # an independent output for each class, and the largest wins; or softmax
  initial_spread: 0.5    # parameters start between -0.5 and 0.5
  l2: 1                  # lambda: larger keeps the weights smaller and the model smoother
optimizer:
  type: tnc              # SciPy's truncated Newton; or lbfgs, gd, adam
  max_evaluations: 600
validation:
  folds: 5               # for an honest score
  refit: true            # then one model, trained on all rows, writes the submission
seed: 0
