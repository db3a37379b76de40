# A stage depends on its input data, on every folder of the library that it imports, and on the
# pinned libraries. Outputs with `cache: false` are small and show no image, so git tracks them.
stages:
  download:
    cmd: python -m stages.download
    params: [data]
    deps:
      - ${data.source}
      - .gitignore  # a source that git would take is refused
      - stages/__init__.py
      - stages/download.py
      - digitlab/__init__.py
      - digitlab/errors.py
      - digitlab/pictures
      - digitlab/process.py
      - digitlab/project
      - digitlab/records
      - digitlab/settings
      - digitlab/sources
      - digitlab/storage
      - requirements.txt
    outs:
      - .pipeline/source.zip
      - .pipeline/data.receipt

  decode:
    cmd: python -m stages.decode
    deps:
      - .pipeline/source.zip
      - stages/__init__.py
      - stages/decode.py
      - digitlab/__init__.py
      - digitlab/errors.py
      - digitlab/pictures
      - digitlab/process.py
      - digitlab/project
      - digitlab/records
      - digitlab/settings
      - digitlab/sources
      - digitlab/storage
      - requirements.txt
    outs:
      - .pipeline/decoded

  preprocess:
    cmd: python -m stages.preprocess
    params: [preprocess]
    deps:
      - .pipeline/decoded
      - data/corrections.csv
      - stages/__init__.py
      - stages/preprocess.py
      - digitlab/__init__.py
      - digitlab/errors.py
      - digitlab/preprocessing
      - digitlab/process.py
      - digitlab/project
      - digitlab/records
      - digitlab/settings
      - digitlab/storage
      - requirements.txt
    outs:
      - .pipeline/splits
      - .pipeline/preprocess.receipt

  train:
    cmd: python -m stages.train
    params: [train]
    deps:
      - .pipeline/splits
      - models  # for train.start_from
      - stages/__init__.py
      - stages/train.py
      - digitlab/__init__.py
      - digitlab/compiled
      - digitlab/errors.py
      - digitlab/model
      - digitlab/network
      - digitlab/process.py
      - digitlab/project
      - digitlab/records
      - digitlab/settings
      - digitlab/storage
      - digitlab/training
      - requirements.txt
    outs:
      - data/model.npz
      - .pipeline/history
      - .pipeline/train.receipt

  validate:
    cmd: python -m stages.validate
    params: [train]  # for train.compiled
    deps:
      - .pipeline/splits
      - data/model.npz
      - .pipeline/data.receipt
      - .pipeline/preprocess.receipt
      - .pipeline/train.receipt
      - stages/__init__.py
      - stages/validate.py
      - digitlab/__init__.py
      - digitlab/compiled
      - digitlab/errors.py
      - digitlab/evaluation
      - digitlab/model
      - digitlab/network
      - digitlab/process.py
      - digitlab/project
      - digitlab/records
      - digitlab/settings
      - digitlab/storage
      - requirements.txt
    outs:
      - data/predictions.csv
      - .pipeline/scores.npy
    metrics:
      - metrics/scores.json: {cache: false}

  analyze:
    cmd: python -m stages.analyze
    params: [data, preprocess, train, analyze]  # the report lists them all
    deps:
      - .pipeline/decoded
      - .pipeline/splits
      - .pipeline/history
      - .pipeline/scores.npy
      - data/model.npz
      - stages/__init__.py
      - stages/analyze.py
      - digitlab/__init__.py
      - digitlab/compiled
      - digitlab/errors.py
      - digitlab/evaluation
      - digitlab/model
      - digitlab/network
      - digitlab/process.py
      - digitlab/project
      - digitlab/records
      - digitlab/report
      - digitlab/settings
      - digitlab/storage
      - requirements.txt
    outs:
      - data/suspects.csv
      - plots/errors
      - plots/report.html
      - plots/inputs.png
      - plots/ideal.png
      # The report's charts. `dvc plots` draws its own from the tables below.
      - plots/loss.png: {cache: false}
      - plots/cost.png: {cache: false}
      - plots/last_images.png: {cache: false}
      - plots/class_cost.png: {cache: false}
      - plots/accuracy.png: {cache: false}
      - plots/class_accuracy.png: {cache: false}
      - plots/confusion.png: {cache: false}
    plots:
      - plots/loss.csv:
          cache: false
          template: plots/templates/lines.json
          title: Loss
          x: images
          y: loss
      - plots/accuracy.csv:
          cache: false
          template: plots/templates/lines.json
          title: Accuracy, on samples of the images
          x: images
          y: accuracy
      - plots/cost.csv:
          cache: false
          template: simple
          title: Running mean of the cost
          x: step
          y: cost
      - plots/last_images.csv:
          cache: false
          template: plots/templates/labelled.json
          title: The last training images, by class
          x: image
          y: cost
      - plots/class_cost.csv:
          cache: false
          template: plots/templates/panels.json
          title: Mean cost of each class
          x: epoch
          y: cost
      - plots/class_accuracy.csv:
          cache: false
          template: plots/templates/bars.json
          title: Test accuracy of each class
          x: class
          y: accuracy
      - plots/confusion.csv:
          cache: false
          template: plots/templates/counts.json
          title: Test images
          x: predicted
          y: label
      - plots/worst.png
