"""An untrained network for the `train` section of params.yaml."""

import numpy as np
from numpy.random import Generator

from digitlab.errors import DigitlabError
from digitlab.model.scoring import Network
from digitlab.network.activations import ACTIVATIONS
from digitlab.network.architecture import Architecture, UnknownLayer, build, random_weights
from digitlab.network.arrays import Matrix, Shape
from digitlab.network.layers import KINDS, layer_backward, layer_forward
from digitlab.network.optimizers import OPTIMIZERS
from digitlab.settings.params import Train

MAX_WEIGHTS = 100_000_000


def architecture_of(params: Train) -> Architecture:
    values = [getattr(params, key) for key in Architecture._fields]
    return Architecture(*values)._replace(hidden=str(params.hidden))


def new_network(params: Train, shape: Shape, classes: int, generator: Generator) -> Network:
    for key, known in ("activation", ACTIVATIONS), ("optimizer", OPTIMIZERS):
        name = getattr(params, key)
        if name not in known:
            raise DigitlabError(f"train.{key} must be one of {', '.join(known)}, not {name!r}.")
    total = 0

    def new_weights(inputs: int, units: int) -> Matrix:
        nonlocal total
        total += (inputs + 1) * units
        refuse_over(MAX_WEIGHTS, total, "weights or more", "train.hidden and train.convolutions")
        return random_weights(inputs, units, generator, scaled=params.init == "scaled")

    architecture = architecture_of(params)
    dropout = params.dropout if params.epochs else 0
    try:
        layers = build(architecture, shape, classes, dropout, new_weights)
    except UnknownLayer as word:
        raise DigitlabError(
            f"train.convolutions holds {word}, which is no layer. 24c5s2 is a convolution with its "
            "channels, window and stride, and p2 is max-pooling. "
            "`layers_for` in digitlab/network/architecture.py knows the words."
        ) from None
    return Network(layers, shape, architecture)


def require_fitting_layers(network: Network) -> None:
    """Try each layer on a blank image, both ways, so that a mistake in a new kind is named."""
    x, generator = np.zeros((1, *network.shape), np.float32), np.random.default_rng(0)
    for depth, layer in enumerate(network.layers):
        name = f"layer {depth}, of the kind {layer.kind!r},"
        if layer.kind not in KINDS:
            raise DigitlabError(f"{name} is missing from KINDS in digitlab/network/layers.py.")
        try:
            output, saved = layer_forward(layer, x, training=False, generator=generator)
            delta, gradient = layer_backward(layer, saved, np.zeros_like(output), pass_down=True)
        except Exception as error:
            error.add_note(f"Here {name} got {x.shape} and has weights of {layer.weights.shape}.")
            raise
        for part, shape, expected in (
            ("an output", output.shape, (1, *layer.shape)),
            ("a delta", delta.shape, x.shape),
            ("a gradient", gradient.shape, layer.weights.shape),
        ):
            if shape != expected:
                raise DigitlabError(f"{name} gives {part} of {shape}, where {expected} is due.")
        if not all(np.isfinite(array).all() for array in (output, delta, gradient)):
            raise DigitlabError(f"{name} gives an infinite number or a NaN for a blank image.")
        x = output


def refuse_over(limit: int, count: int, things: str, keys: str) -> None:
    if count > limit:
        raise DigitlabError(f"{keys} give {count:,} {things}, and the limit is {limit:,}.")
