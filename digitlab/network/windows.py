"""The windows that slide over an image in a convolution, and the blocks of a pooling.

Numba cannot compile these functions. A new kind of layer that calls them runs as plain Python.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from digitlab.network.arrays import Batch, Matrix


def windows(x: Batch, window: int, stride: int) -> Matrix:
    """Return one row for each place of the window on each image. Past the edge, it sees zeros.

    A 3 x 3 window with a stride of 2 has 4 x 4 places on a grey image of 7 x 7. So ten such images
    give 160 rows of 9 pixels.
    """
    margins = (window - 1) // 2, window // 2
    padded = np.pad(x, [(0, 0), margins, margins, (0, 0)])
    views = sliding_window_view(padded, (window, window), axis=(1, 2))[:, ::stride, ::stride]
    # The axes are now (images, places down, places across, channels, window rows, window columns).
    channels_last = np.moveaxis(views, 3, -1)
    return channels_last.reshape(-1, window * window * x.shape[3])


def add_windows(rows: Matrix, x: Batch, window: int, stride: int) -> Batch:
    """Put each row back where its window lay on x, and add up where windows overlap."""
    images, height, width, channels = x.shape
    places_down = len(range(0, height, stride))
    views = rows.reshape(images, places_down, -1, window, window, channels)
    padded = np.zeros((images, height + window - 1, width + window - 1, channels), rows.dtype)
    # Each turn takes one pixel of the window, at all of the window's places at once.
    for top, left in np.ndindex(window, window):
        pixels = padded[:, top : top + height : stride, left : left + width : stride]
        pixels += views[:, :, :, top, left]
    margin = (window - 1) // 2
    return padded[:, margin : margin + height, margin : margin + width]


def blocks(x: Batch, side: int, fill: float) -> Batch:
    """Cut x into square blocks: (images, blocks down, blocks across, pixels, channels).

    With a side of 2, an image of 7 x 7 gives 4 x 4 blocks of 4 pixels. The last ones reach past the
    edge, and their missing pixels get the value `fill`.
    """
    images, height, width, channels = x.shape
    down, across = math.ceil(height / side), math.ceil(width / side)
    margins = [(0, 0), (0, down * side - height), (0, across * side - width), (0, 0)]
    padded = np.pad(x, margins, constant_values=fill)
    squares = padded.reshape(images, down, side, across, side, channels).swapaxes(2, 3)
    return squares.reshape(images, down, across, side * side, channels)


def join_blocks(parts: Batch, x: Batch, side: int) -> Batch:
    """Undo `blocks`, and return an array with the shape of x."""
    images, down, across, _, channels = parts.shape
    squares = parts.reshape(images, down, across, side, side, channels).swapaxes(2, 3)
    padded = squares.reshape(images, down * side, across * side, channels)
    return padded[:, : x.shape[1], : x.shape[2]]
