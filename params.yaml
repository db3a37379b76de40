# The defaults are the article's. `digitlab recipe` lists other sets of values, and
# docs/parameters.md explains each key.

data:
  source: data/sources/mnist-sample  # `digitlab add PATH` sets this to your own data

preprocess:
  size: 7                    # longer side of the network's input, in pixels
  threshold: 32              # a pixel is 1 from this grey level up; none keeps grey levels
  train_per_class: 100       # a count, or all
  validation_per_class: 100  # a count, or a percentage such as 10%
  test_per_class: 100        # a count, or all
  fold: 0                    # 0 to 4: which fifth is held out, for cross-validation

train:
  seed: 0
  compiled: true             # false runs digitlab/network as plain Python, to print and debug
  # A model to train further, such as models/mnist.npz:
  start_from: none
  # Layers such as 24c5s2-48c3-p2: channels, window and stride, and p2 for max-pooling:
  convolutions: none
  batch_norm: false          # true normalises after each convolution
  hidden: "19-19"            # units per hidden layer; unquoted, YAML takes 1024-64-32 for a date
  activation: sigmoid        # sigmoid, tanh or relu
  init: uniform              # uniform (within 1 of zero), or scaled to the layer's size
  loss: squared_error        # squared_error over sigmoids, or cross_entropy over a softmax
  label_smoothing: 0         # fraction of the target that is spread over all classes
  dropout: 0                 # fraction of hidden units set to 0 at each step

  epochs: 30                 # passes over the training images
  min_steps: 0               # a tiny data set gets more epochs, to reach this many updates
  batch_size: 1              # images per update
  shuffle: false             # false takes the classes in turn: 0, 1, ... 9, 0, 1, ...
  stop_below: none           # stop once one image costs less than this, in the later epochs
  keep: last                 # best keeps the weights with the lowest validation loss
  patience: none             # stop after so many epochs without a lower validation loss

  gradient: article          # article updates each layer before passing its delta on; or exact
  optimizer: sgd             # sgd, adamw or muon
  learning_rate: 0.1
  momentum: 0                # sgd only
  weight_decay: 0            # not with sgd
  schedule: constant         # constant, or linear: the rate falls to zero
  warmup: 0                  # fraction of the steps over which the rate rises from zero

  rotate: 0                  # these four augment each training image afresh: degrees,
  stretch: 0                 # fraction of its width and height,
  shift: 0                   # fraction of its side,
  elastic: 0                 # and a smooth bending, as a fraction of its side

analyze:
  errors_per_class: 10       # ranked error images to write for each class; a count, or all
