"""A network's layers, and the scores that it gives to inputs."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from digitlab.network import epoch
from digitlab.network.architecture import Architecture
from digitlab.network.arrays import Matrix, Shape
from digitlab.network.backprop import Settings
from digitlab.network.layers import Layer
from digitlab.support.cores import usable_cores

Engine = Callable[..., Matrix]  # `epoch.run`, as it stands or compiled
# These are (images, height, width), or (images, height, width, channels), from 0 to 255.
Inputs = NDArray[np.uint8]
SCORING_NUMBERS = 2**20  # outputs in a batch, so that it stays in the CPU's cache
SCORING_BATCH, SCORING_BATCHES = 256, 32


def shape_of(inputs: Inputs) -> Shape:
    height, width, *channels = inputs.shape[1:]
    return height, width, channels[0] if channels else 1


@dataclass(frozen=True)
class Network:
    layers: list[Layer]
    shape: Shape  # of one input
    architecture: Architecture  # what the layers were built from

    @property
    def size(self) -> int:
        """The input's longer side."""
        return max(self.shape[:2])

    @property
    def softmax(self) -> bool:
        """Whether the scores are the softmax of the outputs, or the outputs themselves."""
        return self.architecture.loss == "cross_entropy"

    @property
    def outputs_per_image(self) -> int:
        return sum(math.prod(layer.shape) for layer in self.layers)

    @property
    def arrays(self) -> list[Matrix]:
        """All that it has learnt, from the lowest layer up: weights, and any statistics."""
        fields = (value for layer in self.layers for value in layer)
        return [value for value in fields if isinstance(value, np.ndarray) and value.size]

    def fill(self, arrays: list[Matrix]) -> None:
        """Overwrite `arrays` with these."""
        if [each.shape for each in arrays] != [each.shape for each in self.arrays]:
            raise ValueError("the arrays do not fit the layers")
        for ours, given in zip(self.arrays, arrays, strict=True):
            ours[:] = given

    def scores(self, inputs: Inputs, engine: Engine = epoch.run) -> Matrix:
        """Return one row of class scores for each input."""
        images = inputs.reshape(len(inputs), *self.shape)
        size = min(max(1, SCORING_NUMBERS // self.outputs_per_image), SCORING_BATCH)
        settings, unused = Settings(cross_entropy=self.softmax), np.random.default_rng(0)
        parts = np.split(images, range(0, len(images), size * SCORING_BATCHES)[1:])

        def work(part: Inputs) -> Matrix:
            return engine(self.layers, [], epoch.Batches(part, size), settings, unused)

        if engine is not epoch.run or len(parts) == 1:
            return np.concatenate([work(part) for part in parts])

        # Compiled code has threads of its own. BLAS's would speed up only a part of NumPy's work.
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(usable_cores()) as pool:
            return np.concatenate(list(pool.map(work, parts)))

    def probe(self, engine: Engine = epoch.run) -> list[float]:
        """Return the scores of a fixed pattern. Code that runs the layers otherwise gets others."""
        pattern = np.arange(math.prod(self.shape)) ** 2 % 251
        [scores] = self.scores(pattern.astype(np.uint8).reshape(1, *self.shape), engine)
        return [float(score) for score in scores]

    def accuracy(self, inputs: Inputs, labels: NDArray[np.int64], engine: Engine) -> float:
        """It is NaN if there are no images."""
        if not len(labels):
            return np.nan
        return float(np.mean(self.scores(inputs, engine).argmax(axis=1) == labels))
