"""The kinds of layer. Each is a forward and a backward function, listed in `KINDS`.

A forward function gets the layer's input x. It returns the layer's output, and one array that it
saves for the way back.

A backward function gets that saved array and `delta`, which is d loss / d output. It returns
d loss / d x, which is the delta of the layer below, and d loss / d weights, which is the gradient.
When `pass_down` is false, nobody will look at the first of these. It may then skip that work, and
return the delta that it was given.

To add a kind, write the two functions, list them in `KINDS`, and use it in `architecture.py`.

A function that is marked "Primitive" has a faster version in `compiled/`, which gives the same
results. A kind of your own needs none.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from digitlab.network.activations import ACTIVATIONS
from digitlab.network.arrays import Batch, Matrix, Shape
from digitlab.network.windows import add_windows, blocks, join_blocks, windows

# PyTorch's constants for batch normalisation. One guards against 1 / 0. The other is how far each
# batch moves the running statistics towards its own.
NORM_EPSILON, NORM_MOMENTUM = 1e-5, 0.1


class Layer(NamedTuple):
    """A kind uses only the fields that it needs. The model file stores them all."""

    kind: str  # a name in KINDS
    shape: Shape  # of the output
    # What the layer learns. In a dense or convolutional layer, a column holds the weights of one
    # unit, and the last row holds the biases.
    weights: Matrix = np.empty((0, 0), np.float32)
    # These are numbers that the layer keeps up to date by itself, without a gradient.
    statistics: Matrix = np.empty((0, 0), np.float32)
    window: int = 1  # the side of a sliding window, in pixels
    stride: int = 1  # how far that window moves at a time
    activation: str = "linear"  # a name in ACTIVATIONS
    dropout: float = 0.0  # the probability that a unit is dropped


def dense_forward(
    layer: Layer, x: Batch, training: bool, generator: Generator
) -> tuple[Batch, Batch]:
    """Primitive. Each unit takes a weighted sum of all inputs, and adds its bias."""
    inputs = x.reshape(len(x), -1)
    sums = inputs @ layer.weights[:-1] + layer.weights[-1]
    return sums.reshape(len(x), 1, 1, -1), x


def dense_backward(layer: Layer, x: Batch, delta: Batch, pass_down: bool) -> tuple[Batch, Matrix]:
    """Primitive. A weight's gradient is its input times its unit's delta. A bias's input is 1."""
    inputs, deltas = x.reshape(len(x), -1), delta.reshape(len(x), -1)
    gradient = np.vstack([inputs.T @ deltas, deltas.sum(axis=0)])
    if pass_down:
        # Each input gets back the deltas of the units that it fed, through the same weights.
        delta = (deltas @ layer.weights[:-1].T).reshape(x.shape)
    return delta, gradient


def convolution_forward(
    layer: Layer, x: Batch, training: bool, generator: Generator
) -> tuple[Batch, Batch]:
    """Primitive. This is a small dense layer that is applied at each place of a window."""
    inputs = windows(x, layer.window, layer.stride)
    sums = inputs @ layer.weights[:-1] + layer.weights[-1]
    return sums.reshape(len(x), *layer.shape), x


def convolution_backward(
    layer: Layer, x: Batch, delta: Batch, pass_down: bool
) -> tuple[Batch, Matrix]:
    """Primitive. All places share the weights, so their gradients add up."""
    inputs = windows(x, layer.window, layer.stride)
    deltas = delta.reshape(len(inputs), -1)
    gradient = np.vstack([inputs.T @ deltas, deltas.sum(axis=0)])
    if pass_down:
        delta = add_windows(deltas @ layer.weights[:-1].T, x, layer.window, layer.stride)
    return delta, gradient


def activation_forward(
    layer: Layer, z: Batch, training: bool, generator: Generator
) -> tuple[Batch, Batch]:
    """Primitive. Apply a function from `activations.py` to each number."""
    output, _ = ACTIVATIONS[layer.activation](z)
    return np.asarray(output, z.dtype), z


def activation_backward(
    layer: Layer, z: Batch, delta: Batch, pass_down: bool
) -> tuple[Batch, Matrix]:
    """Primitive. By the chain rule, the delta is multiplied by the function's derivative."""
    _, derivative = ACTIVATIONS[layer.activation](z)
    return delta * np.asarray(derivative, z.dtype), np.zeros_like(layer.weights)


def max_pool_forward(
    layer: Layer, x: Batch, training: bool, generator: Generator
) -> tuple[Batch, Batch]:
    """Primitive. Keep the largest number of each block, channel by channel."""
    return blocks(x, layer.window, -np.inf).max(axis=3), x


def max_pool_backward(
    layer: Layer, x: Batch, delta: Batch, pass_down: bool
) -> tuple[Batch, Matrix]:
    """Primitive. Only a block's largest number reached the output, so it gets the whole delta."""
    pixels = blocks(x, layer.window, -np.inf)
    winners = pixels.argmax(axis=3, keepdims=True)
    deltas = np.zeros(pixels.shape, delta.dtype)
    np.put_along_axis(deltas, winners, np.expand_dims(delta, 3), axis=3)
    return join_blocks(deltas, x, layer.window), np.zeros_like(layer.weights)


def batch_norm_forward(
    layer: Layer, x: Batch, training: bool, generator: Generator
) -> tuple[Batch, Batch]:
    """Primitive. Give each channel a mean of 0 and a variance of 1, then scale and shift it.

    Training uses the batch's own mean and variance. Scoring uses their running averages, so that
    an image's scores do not depend on the other images of its batch.
    """
    scale, shift = layer.weights
    if training:
        mean, variance = mean_and_variance(x)
        count = x.size // x.shape[3]
        unbiased = variance * count / max(count - 1, 1)
        layer.statistics[:] += NORM_MOMENTUM * (np.stack([mean, unbiased]) - layer.statistics)
    else:
        mean, variance = layer.statistics
    normalised = (x - mean) / np.sqrt(variance + NORM_EPSILON)
    return normalised * scale + shift, x


def batch_norm_backward(
    layer: Layer, x: Batch, delta: Batch, pass_down: bool
) -> tuple[Batch, Matrix]:
    """Primitive. Each input also moved its channel's mean and variance, which adds two terms."""
    scale, _ = layer.weights
    mean, variance = mean_and_variance(x)
    deviation = np.sqrt(variance + NORM_EPSILON)
    normalised = (x - mean) / deviation
    scale_gradient = (delta * normalised).sum(axis=(0, 1, 2))
    shift_gradient = delta.sum(axis=(0, 1, 2))
    count = x.size // x.shape[3]
    centred = delta - shift_gradient / count - normalised * scale_gradient / count
    return centred * scale / deviation, np.stack([scale_gradient, shift_gradient])


def mean_and_variance(x: Batch) -> tuple[Matrix, Matrix]:
    """Return them for each channel. They are added up in float64, since a batch is long."""
    mean, variance = x.mean((0, 1, 2), np.float64), x.var((0, 1, 2), np.float64)
    return mean.astype(x.dtype), variance.astype(x.dtype)


def dropout_forward(
    layer: Layer, x: Batch, training: bool, generator: Generator
) -> tuple[Batch, Batch]:
    """In training, set random numbers to 0. The rest are scaled up, so that sums stay the same."""
    if not training:
        return x, np.ones_like(x)
    is_kept = generator.random(x.shape, np.float32) >= layer.dropout
    factors = is_kept * np.float32(1 / (1 - layer.dropout))
    return x * factors, factors


def dropout_backward(
    layer: Layer, factors: Batch, delta: Batch, pass_down: bool
) -> tuple[Batch, Matrix]:
    return delta * factors, np.zeros_like(layer.weights)


class Kind(NamedTuple):
    forward: Callable[[Layer, Batch, bool, Generator], tuple[Batch, Batch]]
    backward: Callable[[Layer, Batch, Batch, bool], tuple[Batch, Matrix]]


KINDS = {
    "dense": Kind(dense_forward, dense_backward),
    "activation": Kind(activation_forward, activation_backward),
    "convolution": Kind(convolution_forward, convolution_backward),
    "max_pool": Kind(max_pool_forward, max_pool_backward),
    "batch_norm": Kind(batch_norm_forward, batch_norm_backward),
    "dropout": Kind(dropout_forward, dropout_backward),
}


def layer_forward(
    layer: Layer, x: Batch, training: bool, generator: Generator
) -> tuple[Batch, Batch]:
    """Primitive. Call the forward function of the layer's kind."""
    return KINDS[layer.kind].forward(layer, x, training, generator)


def layer_backward(
    layer: Layer, saved: Batch, delta: Batch, pass_down: bool
) -> tuple[Batch, Matrix]:
    """Primitive. Call the backward function of the layer's kind."""
    return KINDS[layer.kind].backward(layer, saved, delta, pass_down)
