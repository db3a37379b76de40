"""From the words of params.yaml, such as `16c5s2-32c3-p2`, to a list of layers."""

import math
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from digitlab.network.arrays import Matrix, Shape
from digitlab.network.layers import Layer

# It takes a layer's number of inputs and of units, and returns the layer's first weights.
NewWeights = Callable[[int, int], Matrix]


class Architecture(NamedTuple):
    """The keys of `train` that decide what a trained network is."""

    convolutions: str = "none"
    batch_norm: bool = False
    hidden: str = "none"
    activation: str = "sigmoid"
    loss: str = "squared_error"


class UnknownLayer(ValueError):
    """A word of `train.convolutions` names no layer."""


def build(
    architecture: Architecture, shape: Shape, classes: int, dropout: float, new_weights: NewWeights
) -> list[Layer]:
    """Return the layers for images of this shape, from the lowest to the highest."""
    layers: list[Layer] = []
    for word in words(architecture.convolutions):
        layers += layers_for(word, shape, architecture, new_weights)
        shape = layers[-1].shape

    for units in words(architecture.hidden):
        layers += dense(shape, int(units), dropout if layers else 0, new_weights)
        shape = layers[-1].shape
        layers.append(Layer("activation", shape, activation=architecture.activation))

    layers += dense(shape, classes, dropout if layers else 0, new_weights)
    if architecture.loss == "squared_error":  # The cross-entropy brings its own softmax.
        layers.append(Layer("activation", layers[-1].shape, activation="sigmoid"))
    return layers


def words(text: str) -> list[str]:
    return [] if text == "none" else text.split("-")


def layers_for(
    word: str, shape: Shape, architecture: Architecture, new_weights: NewWeights
) -> list[Layer]:
    """Return what one word of `train.convolutions` stands for, on an input of this shape."""
    height, width, channels = shape

    convolution = re.fullmatch(r"([1-9]\d*)c([1-9]\d?)(?:s([1-9]\d?))?", word)
    if convolution:
        units, window, stride = map(int, convolution.groups(default="1"))
        shape = math.ceil(height / stride), math.ceil(width / stride), units
        weights = new_weights(window * window * channels, units)
        layers = [Layer("convolution", shape, weights, window=window, stride=stride)]
        if architecture.batch_norm:
            ones, zeros = np.ones(units, np.float32), np.zeros(units, np.float32)
            scale_and_shift, mean_and_variance = np.stack([ones, zeros]), np.stack([zeros, ones])
            layers.append(Layer("batch_norm", shape, scale_and_shift, mean_and_variance))
        layers.append(Layer("activation", shape, activation=architecture.activation))
        return layers

    pooling = re.fullmatch(r"p([2-9])", word)
    if pooling:
        window = int(pooling[1])
        shape = math.ceil(height / window), math.ceil(width / window), channels
        return [Layer("max_pool", shape, window=window, stride=window)]

    raise UnknownLayer(word)


def dense(shape: Shape, units: int, dropout: float, new_weights: NewWeights) -> list[Layer]:
    """Return a dense layer, with any dropout for its inputs in front of it."""
    layer = Layer("dense", (1, 1, units), new_weights(math.prod(shape), units))
    if dropout:
        return [Layer("dropout", shape, dropout=float(dropout)), layer]
    return [layer]


def random_weights(inputs: int, units: int, generator: Generator, *, scaled: bool) -> Matrix:
    """Draw evenly within 1 of zero, or within Glorot's bound, which keeps signals from fading."""
    weights = generator.random((inputs + 1, units), np.float32) * 2 - 1
    if scaled:
        weights *= np.float32(np.sqrt(6 / (inputs + units)))
        weights[-1] = 0
    return weights


def blank_weights(inputs: int, units: int) -> Matrix:
    return np.zeros((inputs + 1, units), np.float32)
