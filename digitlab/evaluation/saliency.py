"""The pixels that decided an answer."""

import numpy as np

from digitlab.model.scoring import Inputs, Network
from digitlab.network.arrays import Matrix
from digitlab.network.backprop import PIXELS, backward, forward
from digitlab.network.epoch import as_inputs

BATCH = 32


def saliency(network: Network, inputs: Inputs) -> Matrix:
    """Return how much each pixel adds to the answer's lead, as its gradient times its input."""
    # The lead is taken before any last sigmoid, which would flatten a clear one.
    layers = network.layers if network.softmax else network.layers[:-1]
    maps = np.zeros(inputs.shape[:3], np.float32)
    for start in range(0, len(inputs), BATCH):
        x = as_inputs(inputs[start : start + BATCH].reshape(-1, *network.shape))
        outputs, saved = forward(layers, x, training=False, generator=np.random.default_rng(0))
        ranks, one_hot = outputs.argsort(axis=1), np.eye(outputs.shape[1], dtype=np.float32)
        lead = one_hot[ranks[:, -1]] - one_hot[ranks[:, -2]]
        _, gradient = backward(layers, saved, lead, PIXELS)
        maps[start : start + BATCH] = (gradient * x).sum(axis=3)
    return maps
