"""The windows that slide over an image in a convolution, and the blocks of a pooling."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from digitlab.network.arrays import Batch, Matrix


def windows(x: Batch, window: int, stride: int) -> Matrix:
    """Return one row for each place of the window on each image. Past the edge, it sees zeros."""
    margins = (window - 1) // 2, window // 2
    padded = np.pad(x, [(0, 0), margins, margins, (0, 0)])
    views = sliding_window_view(padded, (window, window), axis=(1, 2))[:, ::stride, ::stride]
    channels_last = np.moveaxis(views, 3, -1)
    return channels_last.reshape(-1, window * window * x.shape[3])


def add_windows(rows: Matrix, x: Batch, window: int, stride: int) -> Batch:
    """Put each row back where its window lay on x, and add up where windows overlap."""
    images, height, width, channels = x.shape
    places_down = len(range(0, height, stride))
    views = rows.reshape(images, places_down, -1, window, window, channels)
    padded = np.zeros((images, height + window - 1, width + window - 1, channels), rows.dtype)
    for top, left in np.ndindex(window, window):
        pixels = padded[:, top : top + height : stride, left : left + width : stride]
        pixels += views[:, :, :, top, left]
    margin = (window - 1) // 2
    return padded[:, margin : margin + height, margin : margin + width]


def blocks(x: Batch, side: int) -> Batch:
    """Cut x into square blocks: (images, blocks down, blocks across, pixels, channels).

    A block that reaches past the edge is filled up with minus infinity, which is never largest.
    """
    images, height, width, channels = x.shape
    margins = [(0, 0), (0, -height % side), (0, -width % side), (0, 0)]
    padded = np.pad(x, margins, constant_values=-np.inf)
    down, across = padded.shape[1] // side, padded.shape[2] // side
    squares = padded.reshape(images, down, side, across, side, channels).swapaxes(2, 3)
    return squares.reshape(images, down, across, side * side, channels)


def join_blocks(parts: Batch, x: Batch, side: int) -> Batch:
    """Undo `blocks`, and return an array with the shape of x."""
    images, down, across, _, channels = parts.shape
    squares = parts.reshape(images, down, across, side, side, channels).swapaxes(2, 3)
    padded = squares.reshape(images, down * side, across * side, channels)
    return padded[:, : x.shape[1], : x.shape[2]]
