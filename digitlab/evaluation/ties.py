"""Which of several settings cannot be told from the best."""

from math import sqrt
from statistics import fmean, pvariance

from scipy.special import ndtr, stdtr  # scipy.stats takes three times as long to import

SIGNIFICANCE = 0.05


def is_tied(best: list[float], other: list[float], images: int) -> bool:
    """Return whether two settings differ by no more than chance would explain.

    Each has an accuracy on so many images for each seed. With several seeds, Student's t-test
    judges by their spread. With one seed, a two-proportion z-test is used.
    """
    gap = abs(fmean(best) - fmean(other))
    degrees_of_freedom = len(best) + len(other) - 2
    if degrees_of_freedom:
        squares = len(best) * pvariance(best) + len(other) * pvariance(other)
        variance = squares / degrees_of_freedom * (1 / len(best) + 1 / len(other))
        p_value = 2 * stdtr(degrees_of_freedom, -gap / sqrt(variance + 1e-18))
    else:
        accuracy = fmean(best + other)
        variance = 2 * accuracy * (1 - accuracy) / images
        p_value = 2 * ndtr(-gap / sqrt(variance + 1e-18))
    return bool(p_value >= SIGNIFICANCE)
