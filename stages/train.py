"""Train the network."""

from pathlib import Path

from tqdm import tqdm

from digitlab.settings.params import PARAMS, Params
from digitlab.settings.receipts import write_receipt
from digitlab.support.files import staged
from digitlab.support.splits import Splits
from digitlab.training.finishing import finished_model
from digitlab.training.recording import train
from digitlab.training.starting import starting_model, starting_weights
from stages import BETWEEN, stage

with stage() as between, staged(Path("data")) as data:
    params, splits = Params.load(PARAMS).train, Splits.load(BETWEEN / "splits")
    start = starting_model(params)
    if start:
        splits = splits.new_to(start.learnt)
    write_receipt(PARAMS, "train", between)
    with tqdm(desc="Training", unit="step", delay=0.001) as bar:

        def progress(done: int, planned: int) -> None:
            bar.total = planned
            bar.update(done - bar.n)

        examples = splits.examples("train"), splits.examples("validation")
        weights = starting_weights(params, splits)
        network, history = train(params, *examples, len(splits.classes), progress, weights)

    finished_model(network, splits, params, start).save(data / "model.npz")
    history.save(between / "history")
