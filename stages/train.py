"""Train the network."""

from pathlib import Path

import numpy as np
from tqdm import tqdm

from digitlab.datasets.splits import Splits
from digitlab.errors import exit_on_error
from digitlab.files import staged
from digitlab.model import Model
from digitlab.params import PARAMS, Params
from digitlab.receipts import write_receipt
from digitlab.training import train
from stages import BETWEEN

with exit_on_error(), staged(BETWEEN) as between, staged(Path("data")) as data:
    params, splits = Params.load(PARAMS).train, Splits.load(BETWEEN / "splits")
    write_receipt(PARAMS, "train", between)
    with tqdm(desc="Training", unit="step", delay=0.001) as bar:

        def progress(done: int, planned: int) -> None:
            bar.total = planned
            bar.update(done - bar.n)

        examples = splits.examples("train"), splits.examples("validation")
        network, history = train(params, *examples, len(splits.classes), progress)

    # The model carries its test accuracy, so that whoever uses it knows how far to trust it.
    inputs, labels = splits.examples("test")
    accuracy = float(np.mean(network.scores(inputs).argmax(axis=1) == labels))
    size = inputs.shape[1]
    model = Model(
        network, splits.classes, splits.form, size, splits.threshold, accuracy, len(labels)
    )
    model.save(data / "model.npz")
    history.save(between / "history")
