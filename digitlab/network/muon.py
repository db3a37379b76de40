"""Muon, an optimiser that looks at a whole matrix of weights at once (Jordan et al. 2024).

A layer's gradient is large in a few directions and tiny in most, so plain steps neglect most of
what there is to learn. Muon takes a step of about the same length in every direction.
"""

import numpy as np

from digitlab.network.arrays import Matrix
from digitlab.network.optimizers import Step

SMALL_SIDE = 16  # A matrix with no more rows or columns than this is left to AdamW.
MOMENTUM = 0.9
ADAM_STEP = 0.2  # AdamW's steps have about this size, so both can use one learning rate.
ITERATIONS = 3
A, B, C = 3.4445, -4.7750, 2.0315  # These are from the paper.


def muon(weights: Matrix, gradient: Matrix, mean: Matrix, step: Step) -> None:
    """Primitive. Move the weights, in place, against the orthogonalised momentum."""
    mean[:] = MOMENTUM * mean + gradient
    direction = orthogonalized(gradient + MOMENTUM * mean)
    length = ADAM_STEP * max(weights.shape) ** 0.5
    weights -= step.rate * (length * direction + step.weight_decay * weights)


def orthogonalized(x: Matrix) -> Matrix:
    """Bring all singular values of x closer to 1, by the Newton-Schulz iteration."""
    x = x / (np.linalg.norm(x) + 1e-7)
    for _ in range(ITERATIONS):
        gram = x.T @ x
        x = A * x + x @ (B * gram + C * gram @ gram)
    return np.asarray(x)
