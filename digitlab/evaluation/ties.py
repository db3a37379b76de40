"""Which of several settings cannot be told from the best."""

from math import sqrt
from statistics import fmean

from scipy.special import ndtr, stdtr  # scipy.stats takes three times as long to import

SIGNIFICANCE = 0.05


def is_tied(best: list[float], other: list[float], images: int) -> bool:
    """From each one's accuracies on so many images, one for each seed.

    Student's t-test judges by the spread over seeds. Without repeats there is none, and the test
    for two shares judges by the number of images.
    """
    gap, freedom = fmean(best) - fmean(other), len(best) + len(other) - 2
    if freedom:
        squares = sum((x - fmean(some)) ** 2 for some in (best, other) for x in some)
        variance = squares / freedom * (1 / len(best) + 1 / len(other))
    else:
        variance = 2 * fmean(best + other) * (1 - fmean(best + other)) / images
    ratio = abs(gap) / sqrt(variance + 1e-18)
    return bool(2 * (stdtr(freedom, -ratio) if freedom else ndtr(-ratio)) >= SIGNIFICANCE)
