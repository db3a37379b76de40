"""What the units of a network's lowest layer have learnt."""

from typing import NamedTuple

import numpy as np

from digitlab.model.scoring import Inputs, Network
from digitlab.network.arrays import Matrix
from digitlab.network.backprop import forward
from digitlab.network.epoch import as_inputs

MOST_UNITS, FAVOURITES = 32, 4
MOST_OUTPUTS = 4_000_000  # Images are tried until that layer has given so many outputs.


class Units(NamedTuple):
    total: int  # in the whole layer
    are_filters: bool  # whether they slide over the image
    is_change: bool  # whether `pictures` shows the change, or else weights that did not move
    pictures: Matrix
    favourites: Inputs  # for each unit in turn, the images that excite it most


def first_units(network: Network, first_weights: Matrix, inputs: Inputs) -> Units:
    """The random first weights would hide what was learnt, so they are taken away."""
    depth = next(depth for depth, layer in enumerate(network.layers) if layer.weights.size)
    layer = network.layers[depth]
    shape = network.layers[depth - 1].shape if depth else network.shape
    is_change = not np.array_equal(layer.weights, first_weights)
    weights = layer.weights - first_weights if is_change else layer.weights
    are_filters = layer.kind != "dense"
    height, width = (layer.window, layer.window) if are_filters else shape[:2]
    pictures = weights[:-1].T.reshape(weights.shape[1], height, width, -1)[:MOST_UNITS]
    if pictures.shape[3] != 3:
        pictures = pictures.mean(axis=3)

    inputs = inputs[: min(1000, max(FAVOURITES, MOST_OUTPUTS // int(np.prod(layer.shape))))]
    x = as_inputs(inputs.reshape(-1, *network.shape))
    generator = np.random.default_rng(0)
    sums, _ = forward(network.layers[: depth + 1], x, training=False, generator=generator)
    # A filter is as excited by an image as by its best place.
    peaks = sums.reshape(len(x), -1, layer.shape[2]).max(axis=1)
    order = np.argsort(-peaks, axis=0, kind="stable")[:FAVOURITES, :MOST_UNITS]
    return Units(weights.shape[1], are_filters, is_change, pictures, inputs[order.T.ravel()])
