"""Turning scores into the chance that an answer is right, by temperature scaling.

Raising all scores to one power and making them add up to 1 changes no answer. The power is chosen
on the validation split (Guo et al. 2017), so it undoes label smoothing as well as overconfidence.
"""

import numpy as np
from numpy.typing import NDArray

from digitlab.network.arrays import Matrix

COLDEST, HOTTEST, STEPS = 0.02, 20.0, 10
MOST_SCORES = 200_000  # more would hardly change the result


def probabilities(scores: Matrix, temperature: float) -> NDArray[np.float64]:
    """Return each class's probability, for each row of scores."""
    ratios = (scores + 1e-30) / (scores.max(axis=1, keepdims=True) + 1e-30)
    powers = np.power(ratios, 1 / temperature, dtype=float)
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))


def confidences(scores: Matrix, temperature: float) -> NDArray[np.float64]:
    """Return the probability of each row's answer."""
    return np.asarray(probabilities(scores, temperature).max(axis=1))


def fit_temperature(scores: Matrix, labels: NDArray[np.int64]) -> float:
    """The one under which the confidences best foretell which answers are right."""
    every = -(-scores.size // MOST_SCORES)
    scores, labels = scores[::every], labels[::every]
    # As in Platt's method, a few images that are all right do not prove that all others will be.
    doubt = 1 / (len(labels) + 2)
    right = np.where(scores.argmax(axis=1) == labels, 1 - doubt, doubt)

    def loss(temperature: float) -> float:
        chances = confidences(scores, temperature).clip(1e-12, 1 - 1e-12)
        return float(-np.sum(right * np.log(chances) + (1 - right) * np.log1p(-chances)))

    low, high = COLDEST, HOTTEST
    for _ in range(STEPS):  # scipy.optimize would take longer to import than `article` to train
        middle = float(np.sqrt(low * high))
        low, high = (low, middle) if loss(middle) <= loss(1.01 * middle) else (middle, high)
    return float(f"{low:.3g}")
