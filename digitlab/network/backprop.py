"""Backpropagation: the forward pass, the backward pass and the update.

With x a layer's input, W its weights, b its biases, f its activation and L the loss:

    forward     z = x W + b, and the output is f(z)
    backward    a layer's error is e = dL/dz, and the layer below gets (e W') * f'(its z)
    update      dL/dW = x' e

There are two losses. For half the squared error of sigmoid outputs, dL/d output is just
scores - targets. For the cross-entropy of a softmax over linear outputs, it comes to the same.

A function marked "Primitive" has a faster twin in `compiled/`. To edit one, set `train.compiled` to
false. Edits to all others are compiled as they stand.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from digitlab.network.activations import activate, softmax
from digitlab.network.layers import Layer, Matrix, input_gradient, weight_gradient, weighted_sums
from digitlab.network.optimizers import Step, update


class Settings(NamedTuple):
    """How to learn. These come from the `train` section of params.yaml."""

    softmax: bool = False
    article_order: bool = False
    optimizer: str = "sgd"
    momentum: float = 0.0
    weight_decay: float = 0.0
    dropout: float = 0.0


def forward(
    layers: list[Layer], x: Matrix, settings: Settings, generator: Generator
) -> tuple[list[Matrix], list[Matrix]]:
    """Carry a batch up. Return each layer's input and then the scores, and each layer's slopes."""
    values, slopes = [x], []
    for depth, layer in enumerate(layers):
        x = weighted_sums(x, layer)
        slope = activate(x, layer.activation)
        if depth == len(layers) - 1:
            x = softmax(x) if settings.softmax else x
        elif settings.dropout > 0 and layers[depth + 1].side == 1:  # below a dense layer
            kept = dropout_mask(x, settings.dropout, generator)
            scale(x, kept)
            scale(slope, kept)
        values.append(x)
        slopes.append(slope)
    return values, slopes


def score(layers: list[Layer], x: Matrix, settings: Settings, generator: Generator) -> Matrix:
    return forward(layers, x, settings, generator)[0][-1]


def learn(
    layers: list[Layer],
    memories: list[Matrix],
    x: Matrix,
    targets: Matrix,
    settings: Settings,
    step: Step,
    generator: Generator,
) -> Matrix:
    """Take one step: forward, backward and update. Return the scores from before the update."""
    values, slopes = forward(layers, x, settings, generator)
    scores = values[-1]
    errors = (scores - targets) / np.float32(len(x))  # for the batch's mean loss

    for depth in range(len(layers) - 1, -1, -1):
        layer = layers[depth]
        scale(errors, slopes[depth])
        gradient = weight_gradient(values[depth], errors, layer)
        if depth > 0 and not settings.article_order:
            errors = input_gradient(errors, layer)
        update(layer.weights, gradient, memories[depth], settings.optimizer, step)
        if depth > 0 and settings.article_order:
            # The article passes the errors through weights that it has already moved, so the
            # layers below get a slightly wrong gradient.
            errors = input_gradient(errors, layer)
    return scores


def dropout_mask(x: Matrix, share: float, generator: Generator) -> Matrix:
    """0 for a random share of the units. The rest are scaled up, so that sums stay the same."""
    return (generator.random(x.shape, np.float32) >= share) * np.float32(1 / (1 - share))


def scale(matrix: Matrix, factors: Matrix) -> None:
    """Primitive."""
    matrix *= factors
