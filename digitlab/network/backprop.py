"""Backpropagation: the forward pass, the loss, the backward pass and the update.

The forward pass carries a batch of images up through the layers. The loss says how wrong the
outputs are. The backward pass carries a delta down again: how the loss would change with each
number that came up. From its delta, a layer knows its gradient: how the loss would change with each
weight. The update then moves the weights a little against the gradient.

`learn` puts the four together. What each kind of layer does is in `layers.py`.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from digitlab.network.activations import softmax
from digitlab.network.arrays import Batch, Matrix
from digitlab.network.layers import Layer, layer_backward, layer_forward
from digitlab.network.muon import SMALL_SIDE, muon
from digitlab.network.optimizers import Step, optimize

PIXELS = -1  # For `backward`, this is the level below the first layer.


class Settings(NamedTuple):
    """How to learn. A field that is named like a key of `train` in params.yaml gets its value."""

    cross_entropy: bool = False
    article_order: bool = False
    optimizer: str = "sgd"
    momentum: float = 0.0
    weight_decay: float = 0.0


def forward(
    layers: list[Layer], x: Batch, training: bool, generator: Generator
) -> tuple[Matrix, list[Batch]]:
    """Return a row of outputs for each image, and what each layer saved for the way back."""
    saved = []
    for layer in layers:
        x, for_backward = layer_forward(layer, x, training, generator)
        saved.append(for_backward)
    return x.reshape(len(x), -1), saved


def loss(outputs: Matrix, targets: Matrix, cross_entropy: bool) -> tuple[float, Matrix]:
    """Return the batch's mean loss, and the delta d loss / d outputs.

    The loss is half the squared error, or the cross-entropy of the outputs' softmax. Their deltas
    turn out to have the same form: what the network said, minus what it should have said.
    """
    if cross_entropy:
        scores = softmax(outputs)
        total = -np.sum(targets * np.log(scores))
    else:
        scores = outputs
        total = np.sum((scores - targets) ** 2) / 2
    return float(total) / len(outputs), (scores - targets) / np.float32(len(outputs))


def backward(
    layers: list[Layer], saved: list[Batch], output_delta: Matrix, lowest: int = 0
) -> tuple[list[Matrix], Batch]:
    """Return the gradients of the layers from `lowest` up. No weight is moved.

    Training wants all of them, so `lowest` is usually 0. The report goes one level lower, to
    `PIXELS`, and the second result is then how the loss would change with each pixel.
    """
    gradients = []
    delta = output_delta.reshape(len(output_delta), 1, 1, -1)
    depth = len(layers) - 1  # The delta starts at the top layer.
    while depth >= max(lowest, 0):
        pass_down = depth > lowest
        delta, gradient = layer_backward(layers[depth], saved[depth], delta, pass_down)
        gradients.append(gradient)
        depth -= 1
    gradients.reverse()
    return gradients, delta


def update(
    layer: Layer, gradient: Matrix, optimizer_state: Matrix, settings: Settings, step: Step
) -> None:
    """Move a layer's weights. The optimiser's state is two matrices of the same shape."""
    mean, square = optimizer_state[0], optimizer_state[1]
    if settings.optimizer == "muon" and min(layer.weights.shape) > SMALL_SIDE:
        muon(layer.weights, gradient, mean, step)
    else:
        optimize(layer.weights, gradient, mean, square, step)


def learn(
    layers: list[Layer],
    optimizer_states: list[Matrix],
    x: Batch,
    targets: Matrix,
    settings: Settings,
    step: Step,
    generator: Generator,
) -> Matrix:
    """Take one step, and return the outputs from before it."""
    outputs, saved = forward(layers, x, training=True, generator=generator)
    _, delta = loss(outputs, targets, settings.cross_entropy)

    if not settings.article_order:
        # The usual way is to get all the gradients first, and then to move all the weights.
        gradients, _ = backward(layers, saved, delta, lowest=0)
        for depth, layer in enumerate(layers):
            if layer.weights.size:
                update(layer, gradients[depth], optimizer_states[depth], settings, step)
        return outputs

    # The article updates from the top down. So each layer's delta has passed through weights that
    # have already moved, and its gradient is slightly wrong.
    for depth in range(len(layers) - 1, -1, -1):
        if layers[depth].weights.size:
            gradients, _ = backward(layers, saved, delta, lowest=depth)
            lowest_gradient = gradients[0]
            update(layers[depth], lowest_gradient, optimizer_states[depth], settings, step)
    return outputs
