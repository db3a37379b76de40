"""A network's weights, and the scores that it gives to inputs."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from digitlab.engine.layout import Matrix
from digitlab.engine.runner import Runner


@dataclass(frozen=True)
class Network:
    weights: list[Matrix]  # one (inputs + 1, units) matrix per layer; the last row is the bias
    activation: str
    softmax: bool

    def scores(self, inputs: NDArray[np.uint8]) -> Matrix:
        """One row of class scores for each (side, side) input, whose pixels run from 0 to 255."""
        runner = Runner(self.weights, inputs, activation=self.activation, softmax=self.softmax)
        runner.run(0, len(inputs))
        return runner.job.scores


def random_weights(sizes: list[int], scaled: bool, generator: np.random.Generator) -> list[Matrix]:
    """Uniform within 1 of zero, or within Glorot's bound, which keeps signals from fading."""
    weights = []
    for inputs, units in pairwise(sizes):
        matrix = generator.random((inputs + 1, units), np.float32) * 2 - 1
        if scaled:
            matrix *= np.float32(np.sqrt(6 / (inputs + units)))
            matrix[-1] = 0
        weights.append(matrix)
    return weights
