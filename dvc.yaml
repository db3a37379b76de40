# A stage depends on its input data, on every project file that it imports, and on the pinned
# libraries. Outputs with `cache: false` are small and show no image, so git tracks them.
stages:
  download:
    cmd: python -m stages.download
    params: [data]
    deps:
      - ${data.source}
      - stages/__init__.py
      - stages/download.py
      - digitlab/__init__.py
      - digitlab/datasets/__init__.py
      - digitlab/datasets/collect.py
      - digitlab/datasets/download.py
      - digitlab/datasets/listing.py
      - digitlab/datasets/source.py
      - digitlab/datasets/tracking.py
      - digitlab/errors.py
      - digitlab/files.py
      - digitlab/params.py
      - digitlab/project.py
      - digitlab/receipts.py
      - digitlab/schema.py
      - digitlab/yaml.py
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
      - digitlab/datasets/__init__.py
      - digitlab/datasets/classes.py
      - digitlab/datasets/copies.py
      - digitlab/datasets/dataset.py
      - digitlab/datasets/decode.py
      - digitlab/datasets/from_csv.py
      - digitlab/datasets/from_idx.py
      - digitlab/datasets/from_pictures.py
      - digitlab/datasets/idx.py
      - digitlab/datasets/listing.py
      - digitlab/datasets/part.py
      - digitlab/datasets/source.py
      - digitlab/datasets/table.py
      - digitlab/datasets/table_layout.py
      - digitlab/errors.py
      - digitlab/files.py
      - digitlab/pictures/__init__.py
      - digitlab/pictures/batch.py
      - digitlab/pictures/fitting.py
      - digitlab/pictures/form.py
      - digitlab/pictures/ink.py
      - digitlab/pictures/opening.py
      - digitlab/pictures/strokes.py
      - digitlab/pictures/suffixes.py
      - digitlab/pictures/writing.py
      - digitlab/schema.py
      - digitlab/store.py
      - digitlab/yaml.py
      - requirements.txt
    outs:
      - .pipeline/decoded

  preprocess:
    cmd: python -m stages.preprocess
    params: [preprocess]
    deps:
      - .pipeline/decoded
      - stages/__init__.py
      - stages/preprocess.py
      - digitlab/__init__.py
      - digitlab/datasets/__init__.py
      - digitlab/datasets/copies.py
      - digitlab/datasets/dataset.py
      - digitlab/datasets/preprocess.py
      - digitlab/datasets/splits.py
      - digitlab/errors.py
      - digitlab/files.py
      - digitlab/params.py
      - digitlab/pictures/__init__.py
      - digitlab/pictures/form.py
      - digitlab/pictures/shrinking.py
      - digitlab/receipts.py
      - digitlab/schema.py
      - digitlab/sheets.py
      - digitlab/store.py
      - digitlab/yaml.py
      - requirements.txt
    outs:
      - .pipeline/splits
      - .pipeline/preprocess.receipt
    plots:
      - plots/inputs.png

  train:
    cmd: python -m stages.train
    params: [train]
    deps:
      - .pipeline/splits
      - stages/__init__.py
      - stages/train.py
      - digitlab/__init__.py
      - digitlab/datasets/__init__.py
      - digitlab/datasets/splits.py
      - digitlab/engine
      - digitlab/errors.py
      - digitlab/files.py
      - digitlab/history.py
      - digitlab/model.py
      - digitlab/network.py
      - digitlab/params.py
      - digitlab/pictures/__init__.py
      - digitlab/pictures/form.py
      - digitlab/plan.py
      - digitlab/receipts.py
      - digitlab/schema.py
      - digitlab/store.py
      - digitlab/training.py
      - digitlab/yaml.py
      - requirements.txt
    outs:
      - data/model.npz
      - .pipeline/history
      - .pipeline/train.receipt

  validate:
    cmd: python -m stages.validate
    deps:
      - .pipeline/splits
      - data/model.npz
      - .pipeline/data.receipt
      - .pipeline/preprocess.receipt
      - .pipeline/train.receipt
      - stages/__init__.py
      - stages/validate.py
      - digitlab/__init__.py
      - digitlab/analysis/__init__.py
      - digitlab/analysis/results.py
      - digitlab/datasets/__init__.py
      - digitlab/datasets/dataset.py
      - digitlab/datasets/splits.py
      - digitlab/engine
      - digitlab/errors.py
      - digitlab/files.py
      - digitlab/model.py
      - digitlab/network.py
      - digitlab/pictures/__init__.py
      - digitlab/pictures/form.py
      - digitlab/receipts.py
      - digitlab/spreadsheet.py
      - digitlab/store.py
      - digitlab/yaml.py
      - requirements.txt
    outs:
      - data/predictions.csv
      - .pipeline/scores.npy
    metrics:
      - metrics/scores.json: {cache: false}
      - metrics/costs.json: {cache: false}

  analyze:
    cmd: python -m stages.analyze
    params: [data, preprocess, train, analyze]  # the report lists them all
    deps:
      - .pipeline/decoded
      - .pipeline/splits
      - .pipeline/history
      - .pipeline/scores.npy
      - stages/__init__.py
      - stages/analyze.py
      - digitlab/__init__.py
      - digitlab/analysis
      - digitlab/datasets/__init__.py
      - digitlab/datasets/dataset.py
      - digitlab/datasets/splits.py
      - digitlab/errors.py
      - digitlab/figure.py
      - digitlab/files.py
      - digitlab/history.py
      - digitlab/params.py
      - digitlab/pictures/__init__.py
      - digitlab/pictures/form.py
      - digitlab/schema.py
      - digitlab/sheets.py
      - digitlab/spreadsheet.py
      - digitlab/store.py
      - digitlab/yaml.py
      - requirements.txt
    outs:
      - data/suspects.csv
      - plots/errors
      - plots/report.html
    plots:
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
          template: plots/templates/lines.json
          title: Mean cost of each class
          x: epoch
          y: cost
      - plots/accuracy.csv:
          cache: false
          template: plots/templates/lines.json
          title: Accuracy after each epoch
          x: epoch
          y: accuracy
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
      - plots/cost.png: {cache: false}
      - plots/last_images.png: {cache: false}
      - plots/class_cost.png: {cache: false}
      - plots/accuracy.png: {cache: false}
      - plots/class_accuracy.png: {cache: false}
      - plots/confusion.png: {cache: false}
      - plots/worst.png
      - plots/ideal.png
