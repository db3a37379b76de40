# The network is that of the recipe `best`, so that `adapt` can start from it.
preprocess:
  size: 28
  threshold: none
  train_per_class: all
  validation_per_class: 10%
  test_per_class: all

draw:
  batches: 32
  writers_per_batch: 400  # each writes five digits
  photographs: 3          # of each digit

mnist_repeats: 3  # in each epoch, so that MNIST itself is about half of what the network sees

train:
  seed: 0
  start_from: none
  convolutions: 32c5s2-48c3-64c3s2-96c3s2
  batch_norm: false
  hidden: 128
  activation: relu
  init: scaled
  loss: cross_entropy
  label_smoothing: 0.1
  dropout: 0
  epochs: 12
  min_steps: 0
  batch_size: 256
  shuffle: true
  stop_below: none
  gradient: exact
  optimizer: muon
  learning_rate: 0.008
  momentum: 0
  weight_decay: 0.1
  schedule: linear
  warmup: 0.1
  rotate: 10
  stretch: 0.1
  shift: 0.06
  elastic: 0.04
