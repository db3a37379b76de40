"""From a trained network to a model that others can use."""

from digitlab.model.calibration import fit_temperature
from digitlab.model.file import Model
from digitlab.model.network import Engine, Network
from digitlab.support.splits import Splits


def finished_model(network: Network, splits: Splits, engine: Engine) -> Model:
    """It carries its calibration and its test accuracy, so its users know how far to trust it."""
    inputs, labels = splits.examples("validation")
    temperature = fit_temperature(network.scores(inputs, engine), labels)
    inputs, labels = splits.examples("test")
    about = network.accuracy(inputs, labels, engine), len(labels), temperature
    return Model(network, splits.classes, splits.form, splits.threshold, *about)
