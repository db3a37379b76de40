"""Turning scores into the probability that an answer is right, by temperature scaling.

Raising all scores to one power and making them add up to 1 changes no answer. The power is chosen
on the validation split (Guo et al. 2017), so it undoes label smoothing as well as overconfidence.
"""

import math

import numpy as np
from numpy.typing import NDArray

from digitlab.network.arrays import Matrix

LOWEST_TEMPERATURE, HIGHEST_TEMPERATURE = 0.02, 20.0
HALVINGS = 10
MOST_SCORES = 200_000  # More would hardly change the result.


def probabilities(scores: Matrix, temperature: float) -> NDArray[np.float64]:
    """Return each class's probability, for each row of scores."""
    ratios = (scores + 1e-30) / (scores.max(axis=1, keepdims=True) + 1e-30)
    powers = np.power(ratios, 1 / temperature, dtype=float)
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))


def confidences(scores: Matrix, temperature: float) -> NDArray[np.float64]:
    """Return the probability of each row's answer."""
    return np.asarray(probabilities(scores, temperature).max(axis=1))


def fit_temperature(scores: Matrix, labels: NDArray[np.int64]) -> float:
    """Return the temperature under which the confidences best predict which answers are right."""
    every = math.ceil(scores.size / MOST_SCORES)
    scores, labels = scores[::every], labels[::every]
    # As in Platt's method, a few images that are all right do not prove that all others will be.
    smoothing = 1 / (len(labels) + 2)
    targets = np.where(scores.argmax(axis=1) == labels, 1 - smoothing, smoothing)

    def loss(temperature: float) -> float:
        confidence = confidences(scores, temperature).clip(1e-12, 1 - 1e-12)
        return float(-np.sum(targets * np.log(confidence) + (1 - targets) * np.log1p(-confidence)))

    # This is a bisection. scipy.optimize would take longer to import than `article` to train.
    low, high = LOWEST_TEMPERATURE, HIGHEST_TEMPERATURE
    for _ in range(HALVINGS):
        middle = math.sqrt(low * high)
        if loss(middle) <= loss(1.01 * middle):
            high = middle
        else:
            low = middle
    return float(f"{low:.3g}")
