dataset:
  adapter: table
  path: data
  train: train.csv
  test: test.csv
  sample: sample_submission.csv
  id: id
  target: ['y']
  encoding: utf-8
metric: qwk
features:
  x: {type: number, ramps: 3}
  z: {type: number, scale: false}
  colour: {type: category, other: true}
  deck: {type: category, column: cabin, match: '^(\w)', values: [A, B]}
  room: {type: number, column: cabin, split: '/', part: 2, count: true, target_mean: true, evidence: 0.0}
  filled: {type: bins, column: z, fill_by: [colour], quantiles: 3}
  hour: {type: bins, column: when, date: hour, edges: [11.0]}
  xz: {type: number, product: [x, z]}
  pair: {type: category, combine: [colour, room], top: 2, target_mean: true, evidence: 0.0}
  note: {type: words, top: 2, target_mean: true, evidence: 0.0}
model:
  type: mlp
  output: softmax
  l2: 0.0
  hidden: [6]
  activation: relu
  input_scale: true
optimizer:
  type: adam
  learning_rate: 0.012
  epochs: 60
  batch_size: 32
  weight_decay: 1.6
  dropout: 0.3
  shrink: 0.46
  mixup: 0.4
  early_stopping: true
validation:
  folds: 2
  repeats: 1
  shuffle: true
  refit: false
seed: 0
