"""From a trained network to a model that others can use."""

import numpy as np

from digitlab.model.calibration import fit_temperature
from digitlab.model.file import Model
from digitlab.model.scoring import Network, choose_engine
from digitlab.records.dataset import short_ids
from digitlab.records.splits import Splits
from digitlab.settings.params import Train


def finished_model(
    network: Network, splits: Splits, params: Train, start: Model | None = None
) -> Model:
    """Add the calibration and the test accuracy, which say how far to rely on the network."""
    engine = choose_engine(compiled=params.compiled)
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
        splits.image_format,
        splits.threshold,
        test_accuracy=network.accuracy(inputs, labels, engine) if len(labels) else None,
        test_images=len(labels),
        temperature=temperature,
        learnt=np.unique(learnt),
        probe=network.probe(engine),
    )
