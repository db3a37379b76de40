"""Stand-ins for NumPy functions whose fixed cost is most of the time that a small picture takes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def percentiles(values: NDArray[Any], *percents: float) -> list[float]:
    """As `np.percentile`, with a list for a result."""
    ordered, results = np.sort(values, axis=None), []
    for percent in percents:
        below, rest = divmod((len(ordered) - 1) * percent / 100, 1)
        low, high = ordered[int(below)], ordered[min(int(below) + 1, len(ordered) - 1)]
        results.append(float(low) + rest * float(high - low))
    return results


def median(values: NDArray[Any]) -> float:
    return percentiles(values, 50)[0]


def padded(image: NDArray[Any], margin: int, edge: bool = False) -> NDArray[Any]:
    """As `np.pad`, with zeros or with the edge's values."""
    height, width = image.shape
    if edge:
        rows = image.take(np.arange(-margin, height + margin), 0, mode="clip")
        return rows.take(np.arange(-margin, width + margin), 1, mode="clip")
    result = np.zeros((height + 2 * margin, width + 2 * margin), image.dtype)
    result[margin : margin + height, margin : margin + width] = image
    return result
