"""How a weight moves against its gradient.

An optimiser gets a weight, its gradient, and the optimiser's state for that weight. The state is
two numbers that start at zero, and usually hold running means of the gradient and of its square.
It returns the new weight and the new state. To add one, write such a function and list it in
`OPTIMIZERS`. One that divides by the gradient's size, as Adam does, wants a rate near 0.001.

Plain Python passes whole matrices, but the formula should treat each weight on its own. What needs
the whole matrix, such as clipping by its norm, belongs in `update` in `backprop.py`.
"""

from typing import NamedTuple

import numpy as np

from digitlab.network.arrays import Matrix, Numbers

# Adam's usual constants: how slowly its two running means forget, and a guard against 1 / 0.
BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8


class Step(NamedTuple):
    """What an optimiser knows of this update."""

    optimizer: str  # a name in OPTIMIZERS
    number: float  # from 1 on
    rate: np.float32
    momentum: np.float32
    weight_decay: np.float32


def sgd(weight: Numbers, gradient: Numbers, mean: Numbers, square: Numbers, step: Step) -> Numbers:
    mean = step.momentum * mean + gradient
    return weight - step.rate * mean, mean, square


def adamw(
    weight: Numbers, gradient: Numbers, mean: Numbers, square: Numbers, step: Step
) -> Numbers:
    # np.float32 is only for speed: Numba would take these factors, and so all else, as float64.
    mean = mean + np.float32(1 - BETA1) * (gradient - mean)
    square = square + np.float32(1 - BETA2) * (gradient * gradient - square)
    # Both means start at zero, and these factors make up for that in the first steps.
    true_mean = mean * np.float32(1 / (1 - BETA1**step.number))
    true_square = square * np.float32(1 / (1 - BETA2**step.number))
    direction = true_mean / (np.sqrt(true_square) + np.float32(EPSILON))
    return weight - step.rate * (direction + step.weight_decay * weight), mean, square


# `update` gives large matrices to muon.py, if that is asked for. AdamW then takes the small ones.
OPTIMIZERS = {"sgd": sgd, "adamw": adamw, "muon": adamw}


def optimize(weights: Matrix, gradient: Matrix, mean: Matrix, square: Matrix, step: Step) -> None:
    """Primitive. Apply the step's optimiser to each weight, in place."""
    optimizer = OPTIMIZERS[step.optimizer]
    weights[:], mean[:], square[:] = optimizer(weights, gradient, mean, square, step)
