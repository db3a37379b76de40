"""Downsampling and binarization: the last step before the network."""

import numpy as np
from numpy.typing import NDArray

from digitlab.errors import DigitlabError

PIXELS_AT_ONCE = 2**21
BLANK_LEVEL = 16  # An input with no brighter pixel is as good as blank.


def downsample_rows(
    images: NDArray[np.uint8], rows: NDArray[np.int64], size: tuple[int, int], threshold: int | None
) -> NDArray[np.uint8]:
    """Downsample these rows of a data set's images, a few at a time to spare memory."""
    inputs = np.empty((len(rows), *size, *images.shape[3:]), np.uint8)
    count = PIXELS_AT_ONCE // max(images[0].size, inputs[0].size)
    for start in range(0, len(rows), count):
        part = slice(start, start + count)
        inputs[part] = downsample(images[rows[part]], size, threshold)
    if inputs.max() <= BLANK_LEVEL:
        raise DigitlabError(
            f"every input is blank or nearly so at preprocess.threshold {threshold or 'none'}. "
            "Lower it, or set it to none."
        )
    return inputs


def downsample(
    images: NDArray[np.uint8], size: int | tuple[int, int], threshold: int | None
) -> NDArray[np.uint8]:
    """Average each image over a grid with this side, or this height and width.

    With a threshold, pixels become 0 or 255. Each channel of a colour image is shrunk on its own.
    """
    if images.ndim == 4:
        channels = [downsample(channel, size, threshold) for channel in np.moveaxis(images, 3, 0)]
        return np.stack(channels, axis=3)
    _, height, width = images.shape
    rows, columns = size if isinstance(size, tuple) else (size, size)
    if (height, width) == (rows, columns) and threshold is None:
        return images
    # Whole numbers under 2^24 are exact in float32, so the sums are the same on every machine.
    sums = overlaps(height, rows) @ images.astype(np.float32) @ overlaps(width, columns).T
    if threshold is None:
        return np.asarray(np.rint(sums / np.float32(height * width)), np.uint8)
    return np.asarray(sums >= threshold * height * width, np.uint8) * np.uint8(255)


def overlaps(side: int, size: int) -> NDArray[np.float32]:
    """Return how much of each old pixel lies in each new one, in units of 1 / size of a pixel."""
    new, old = np.arange(size)[:, None] * side, np.arange(side) * size
    shared = np.minimum(new + side, old + size) - np.maximum(new, old)
    return np.asarray(shared.clip(min=0), np.float32)
