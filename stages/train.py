"""Train the network."""

import sys
from pathlib import Path

from tqdm import tqdm

from digitlab.settings.params import PARAMS, Params
from digitlab.settings.plan import plan
from digitlab.settings.receipts import write_receipt
from digitlab.support.files import staged
from digitlab.support.process import keep_freed_memory
from digitlab.support.splits import Splits
from digitlab.training.finishing import finished_model
from digitlab.training.recording import train
from digitlab.training.starting import starting_model, starting_weights
from stages import BETWEEN, stage

keep_freed_memory()
with stage() as between, staged(Path("data")) as data:
    params, splits = Params.load(PARAMS).train, Splits.load(BETWEEN / "splits")
    start = starting_model(params)
    if start:
        splits = splits.new_to(start.learnt)
    write_receipt(PARAMS, "train", between)
    images = splits.counts[0]
    batch_size, epochs = plan(images, params.batch_size, params.epochs, params.min_steps)
    if batch_size < params.batch_size:
        print(f"Each batch holds all {images} training images.", file=sys.stderr)
    if epochs > params.epochs:
        print(f"Training for {epochs} epochs, to reach train.min_steps.", file=sys.stderr)
    with tqdm(desc="Training", unit="step", delay=0.001) as bar:

        def progress(done: int, planned: int) -> None:
            bar.total = planned
            bar.update(done - bar.n)

        examples = splits.examples("train"), splits.examples("validation")
        weights = starting_weights(params, splits)
        network, history = train(params, *examples, len(splits.classes), progress, weights)

    finished_model(network, splits, params, start).save(data / "model.npz")
    history.save(between / "history")
