"""What a unit makes of its weighted sum z.

Each activation returns its output and its derivative, d output / d z. To add one, write such a
function and list it in `ACTIVATIONS`. z is an array, so choose between cases with `np.where` and
not with `if`. An output may depend only on its own z.
"""

import numpy as np

from digitlab.network.arrays import Matrix, Numbers


def sigmoid(z: Numbers) -> tuple[Numbers, Numbers]:
    y = 1 / (1 + exp(-z))
    y = np.where(z > 10, 0.99999, np.where(z < -10, 0.00001, y))  # The article clips it too.
    return y, y * (1 - y)


def tanh(z: Numbers) -> tuple[Numbers, Numbers]:
    y = 2 / (1 + exp(-z - z)) - 1
    return y, 1 - y * y


def relu(z: Numbers) -> tuple[Numbers, Numbers]:
    return np.maximum(z, 0), z > 0


def linear(z: Numbers) -> tuple[Numbers, Numbers]:
    return z, 1


ACTIVATIONS = {"sigmoid": sigmoid, "tanh": tanh, "relu": relu, "linear": linear}


def softmax(z: Matrix) -> Matrix:
    """Primitive. Turn each row into probabilities that add up to 1."""
    powers: Matrix = exp(z - z.max(axis=1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))


def exp(z: Numbers) -> Numbers:
    """Primitive. Return e to the z, kept well within what float32 can hold."""
    return np.exp(np.minimum(np.maximum(z, -40), 40))
