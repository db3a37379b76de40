# This folder is a DVC project of its own, so the main project's commands do not see it.
# Library files are listed one by one, since .dvcignore cannot hide __pycache__ outside this folder.
stages:
  draw:
    cmd: cd .. && python -m shipping.draw
    params: [preprocess, draw]
    deps:
      - camera.py
      - draw.py
      - glyphs.py
      - styles.py
      - ../data/sources/mnist.yaml
      - ../digitlab/pictures/fitting.py
      - ../digitlab/pictures/ink.py
      - ../digitlab/pictures/raster.py
      - ../digitlab/preprocessing/splitting.py
    outs:
      - drawn

  train:
    cmd: cd .. && python -m shipping.train
    params: [mnist_repeats, train]
    deps:
      - drawn
      - train.py
      - ../digitlab/model/calibration.py
      - ../digitlab/model/scoring.py
      - ../digitlab/network/activations.py
      - ../digitlab/network/architecture.py
      - ../digitlab/network/augmentation.py
      - ../digitlab/network/backprop.py
      - ../digitlab/network/epoch.py
      - ../digitlab/network/layers.py
      - ../digitlab/network/muon.py
      - ../digitlab/network/optimizers.py
      - ../digitlab/network/windows.py
      - ../digitlab/training/building.py
      - ../digitlab/training/finishing.py
      - ../digitlab/training/trainer.py
    outs:
      - ../models/mnist.npz: {cache: false}
