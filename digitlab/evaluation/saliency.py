"""The pixels that decided an answer."""

import numpy as np

from digitlab.model.network import Inputs, Network
from digitlab.network.backprop import Settings, forward
from digitlab.network.epoch import as_inputs
from digitlab.network.layers import Matrix, input_gradient

BATCH = 32


def saliency(network: Network, inputs: Inputs) -> Matrix:
    """Gradient times input: how much each pixel adds to the answer's lead over the runner-up."""
    layers, maps = network.layers, np.zeros(inputs.shape, np.float32)
    for start in range(0, len(inputs), BATCH):
        x = as_inputs(inputs[start : start + BATCH].reshape(-1, network.size**2))
        values, slopes = forward(layers, x, Settings(), np.random.default_rng(0))
        *_, second, first = np.eye(values[-1].shape[1], dtype=np.float32)[values[-1].argsort().T]
        gradient = input_gradient(first - second, layers[-1])
        for layer, slope in zip(layers[-2::-1], slopes[-2::-1], strict=True):
            gradient = input_gradient(gradient * slope, layer)
        maps[start : start + BATCH] = (gradient * x).reshape(-1, *inputs.shape[1:])
    return maps
