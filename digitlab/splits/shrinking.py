"""Downsampling and binarization: the last step before the network."""

import numpy as np
from numpy.typing import NDArray


def shrink(images: NDArray[np.uint8], size: int, threshold: int | None) -> NDArray[np.uint8]:
    """Average each image over a size x size grid. With a threshold, pixels become 0 or 255."""
    _, height, width = images.shape
    if height == width == size and threshold is None:
        return images
    # Whole numbers under 2^24 are exact in float32, so the sums are the same on every machine.
    sums = overlaps(height, size) @ images.astype(np.float32) @ overlaps(width, size).T
    if threshold is None:
        return np.asarray(np.rint(sums / np.float32(height * width)), np.uint8)
    return np.asarray(sums >= threshold * height * width, np.uint8) * np.uint8(255)


def overlaps(side: int, size: int) -> NDArray[np.float32]:
    """How much of each old pixel lies in each new one, in units of 1 / size of an old pixel."""
    new, old = np.arange(size)[:, None] * side, np.arange(side) * size
    shared = np.minimum(new + side, old + size) - np.maximum(new, old)
    return np.asarray(shared.clip(min=0), np.float32)
