"""A network's shape, its layers, and the scores that it gives to inputs."""

import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from digitlab.network import epoch
from digitlab.network.backprop import Settings
from digitlab.network.layers import Layer, Matrix
from digitlab.support.cores import usable_cores

Engine = Callable[..., Matrix]  # `epoch.run`, as it stands or compiled
Inputs = NDArray[np.uint8]  # (images, side, side), from 0 to 255
SCORING_NUMBERS = 2**19  # outputs in a batch, so that it stays in the CPU's cache
SCORING_BATCH, SCORING_BATCHES = 256, 32


class Shape(NamedTuple):
    """A layer without its weights."""

    inputs: int  # in a window
    units: int
    side: int = 1
    window: int = 1
    stride: int = 1

    @property
    def outputs(self) -> int:
        return len(range(0, self.side, self.stride)) ** 2 * self.units


def shapes_of(side: int, convolutions: str, dense: list[int]) -> list[Shape]:
    """For convolutions such as 24c5s2-48c3, and then dense layers of so many units."""
    shapes, channels, inputs = [], 1, side * side
    for units, window, stride in re.findall(r"(\d+)c(\d+)(?:s(\d+))?", convolutions):
        shape = Shape(int(window) ** 2 * channels, int(units), side, int(window), int(stride or 1))
        shapes.append(shape)
        side, channels, inputs = len(range(0, side, shape.stride)), shape.units, shape.outputs
    return shapes + [Shape(*pair) for pair in zip([inputs, *dense], dense, strict=False)]


def random_weights(
    shapes: list[Shape], scaled: bool, generator: np.random.Generator
) -> list[Matrix]:
    """Uniform within 1 of zero, or within Glorot's bound, which keeps signals from fading."""
    weights = []
    for shape in shapes:
        matrix = generator.random((shape.inputs + 1, shape.units), np.float32) * 2 - 1
        if scaled:
            matrix *= np.float32(np.sqrt(6 / (shape.inputs + shape.units)))
            matrix[-1] = 0
        weights.append(matrix)
    return weights


@dataclass(frozen=True)
class Network:
    weights: list[Matrix]  # one (inputs + 1, units) matrix per layer; the last row is the bias
    activation: str
    softmax: bool
    size: int  # the input's side
    convolutions: str = "none"

    @property
    def shapes(self) -> list[Shape]:
        dense = self.weights[self.convolutions.count("c") :]
        return shapes_of(self.size, self.convolutions, [matrix.shape[1] for matrix in dense])

    @property
    def layers(self) -> list[Layer]:
        activations = [self.activation] * len(self.weights)
        activations[-1] = "linear" if self.softmax else "sigmoid"
        parts = zip(self.weights, activations, self.shapes, strict=True)
        return [Layer(matrix, activation, *shape[2:]) for matrix, activation, shape in parts]

    def scores(self, inputs: Inputs, engine: Engine = epoch.run) -> Matrix:
        """One row of class scores for each input."""
        images = inputs.reshape(len(inputs), self.size**2)
        fitting = SCORING_NUMBERS // sum(shape.outputs for shape in self.shapes)
        size = min(max(1, fitting), SCORING_BATCH)
        layers, settings, unused = self.layers, Settings(self.softmax), np.random.default_rng(0)
        parts = np.split(images, range(0, len(images), size * SCORING_BATCHES)[1:])

        def work(part: Inputs) -> Matrix:
            return engine(layers, [], epoch.Batches(part, size), settings, unused)

        if engine is not epoch.run or len(parts) == 1:
            return np.concatenate([work(part) for part in parts])

        # Compiled code has threads of its own. BLAS's would speed up only a part of NumPy's work.
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(usable_cores()) as pool:
            return np.concatenate(list(pool.map(work, parts)))

    def accuracy(self, inputs: Inputs, labels: NDArray[np.int64], engine: Engine) -> float:
        """It is NaN if there are no images."""
        if not len(labels):
            return np.nan
        return float(np.mean(self.scores(inputs, engine).argmax(axis=1) == labels))
