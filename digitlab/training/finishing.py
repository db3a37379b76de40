"""From a trained network to a model that others can use."""

import numpy as np

from digitlab.model.calibration import fit_temperature
from digitlab.model.file import Model
from digitlab.model.network import Network
from digitlab.settings.params import Train
from digitlab.support.dataset import short_ids
from digitlab.support.splits import Splits
from digitlab.training.engines import choose_engine


def finished_model(
    network: Network, splits: Splits, params: Train, start: Model | None = None
) -> Model:
    """It carries its calibration and its test accuracy, so its users know how far to trust it."""
    engine = choose_engine(params.compiled)
    temperature = start.temperature if start else 1
    inputs, labels = splits.examples("validation")
    if len(labels):
        temperature = fit_temperature(network.scores(inputs, engine), labels)

    learnt = short_ids(splits.ids[splits.span("train")] if params.epochs else splits.ids[:0])
    if start:
        learnt = np.concatenate([start.learnt, learnt])

    inputs, labels = splits.examples("test")
    return Model(
        network,
        splits.classes,
        splits.form,
        splits.threshold,
        test_accuracy=network.accuracy(inputs, labels, engine) if len(labels) else None,
        test_images=len(labels),
        temperature=temperature,
        learnt=np.unique(learnt),
        probe=network.probe(engine),
    )
