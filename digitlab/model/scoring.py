"""A network as a whole, and the scores that it gives to inputs."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from digitlab.network import epoch
from digitlab.network.architecture import Architecture
from digitlab.network.arrays import Matrix, Shape
from digitlab.network.backprop import Settings
from digitlab.network.layers import Layer

Engine = Callable[..., Matrix]  # `epoch.run`, as it stands or compiled
# These are (images, height, width), or (images, height, width, channels), from 0 to 255.
Inputs = NDArray[np.uint8]
# A batch has at most so many outputs over all layers, so that it stays in the CPU's cache.
BATCH_OUTPUTS = 2**20
LARGEST_BATCH = 256
BATCHES_IN_A_CHUNK = 32


def choose_engine(*, compiled: bool) -> Engine:
    if not compiled:
        return epoch.run
    from digitlab.compiled import engine  # slow to import

    return engine.run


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
        """This is the input's longer side."""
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
        """This is all that it has learnt, from the lowest layer up: weights and statistics."""
        fields = (value for layer in self.layers for value in layer)
        return [value for value in fields if isinstance(value, np.ndarray) and value.size]

    def fill(self, arrays: list[Matrix]) -> None:
        """Overwrite what it has learnt with these arrays."""
        if [each.shape for each in arrays] != [each.shape for each in self.arrays]:
            raise ValueError("the arrays do not fit the layers")
        for ours, given in zip(self.arrays, arrays, strict=True):
            ours[:] = given

    def scores(self, inputs: Inputs, engine: Engine = epoch.run) -> Matrix:
        """Return one row of class scores for each input."""
        images = inputs.reshape(len(inputs), *self.shape)
        batch_size = min(max(1, BATCH_OUTPUTS // self.outputs_per_image), LARGEST_BATCH)
        chunk_size = batch_size * BATCHES_IN_A_CHUNK
        chunks = np.split(images, range(chunk_size, len(images), chunk_size))
        settings, generator = Settings(cross_entropy=self.softmax), np.random.default_rng(0)

        def score(chunk: Inputs) -> Matrix:
            return engine(self.layers, [], epoch.Batches(chunk, batch_size), settings, generator)

        is_compiled = engine is not epoch.run  # Compiled code has threads of its own.
        if is_compiled or len(chunks) == 1:
            return np.concatenate([score(chunk) for chunk in chunks])

        from joblib import Parallel, delayed  # slow to import

        # BLAS's own threads would speed up only a part of NumPy's work.
        with threadpool_limits(1, "blas"):
            on_all_cores = Parallel(n_jobs=-1, require="sharedmem")
            return np.concatenate(on_all_cores(delayed(score)(chunk) for chunk in chunks))

    def probe(self, engine: Engine = epoch.run) -> list[float]:
        """Return the scores of a fixed pattern. Code that runs the layers otherwise gets others."""
        pattern = np.arange(math.prod(self.shape)) ** 2 % 251
        [scores] = self.scores(pattern.astype(np.uint8).reshape(1, *self.shape), engine)
        return [float(score) for score in scores]

    def accuracy(self, inputs: Inputs, labels: NDArray[np.int64], engine: Engine) -> float:
        """Return the fraction of answers that are right, or NaN if there are no images."""
        if not len(labels):
            return np.nan
        return float(np.mean(self.scores(inputs, engine).argmax(axis=1) == labels))
