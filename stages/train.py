"""Train the network."""

import sys
from pathlib import Path
from typing import Any

import numpy as np

from digitlab.process import keep_freed_memory
from digitlab.records.splits import Splits
from digitlab.settings.hashes import write_parameter_hash
from digitlab.settings.params import PARAMS, Params, real_batch_size_and_epochs
from digitlab.storage.drafts import staged
from digitlab.training.checkpoint import Checkpoint
from digitlab.training.display import watching
from digitlab.training.finishing import finished_model
from digitlab.training.starting import starting_model, starting_weights
from digitlab.training.train import train
from stages import BETWEEN, stage

keep_freed_memory()
with stage() as between, staged(Path("data")) as data:
    params, splits = Params.load(PARAMS).train, Splits.load(BETWEEN / "splits")
    start = starting_model(params)
    if start:
        splits = splits.new_to(start.learnt)
    write_parameter_hash("train", between)
    images = splits.counts[0]
    batch_size, epochs = real_batch_size_and_epochs(
        images, params.batch_size, params.epochs, params.min_steps
    )
    if batch_size < params.batch_size:
        print(f"Each batch holds all {images} training images.", file=sys.stderr)
    if epochs > params.epochs:
        print(f"Training for {epochs} epochs, to reach train.min_steps.", file=sys.stderr)

    training, validation = splits.examples("train"), splits.examples("validation")
    weights = starting_weights(params, splits)
    # The checkpoint and progress.csv are no outputs, since DVC clears those before a run.
    arrays: list[Any] = [splits.inputs, splits.labels, splits.is_counted, np.array(splits.counts)]
    code = Path(__file__).read_bytes()
    checkpoint = Checkpoint(BETWEEN / "checkpoint.npz", params, arrays + list(weights or []), code)
    with watching(BETWEEN / "progress.csv") as watch:
        classes = len(splits.classes)
        network, history = train(params, training, validation, classes, watch, weights, checkpoint)
    if history.epochs < epochs or params.keep == "best":
        kept = history.images_seen[history.kept] / images
        print(f"It ran {history.epochs} of {epochs} epochs, and kept epoch {kept:.3g}.")

    finished_model(network, splits, params, start).save(data / "model.npz")
    history.save(between / "history")
    checkpoint.remove()
