"""Cutting a mark along the paths from top to bottom that cross the least ink."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from digitlab.pictures.raster import Grey, Mask, padded, resized

ROWS = 24  # paths are sought in a copy of this height
SIDESTEP = 0.2  # the cost of moving by one column, where a pixel of ink costs 1
NARROWEST = 0.25  # a mark that is cut, as a share of its height
LEAST_SLICE = 0.18  # its ink makes a stroke of this share of the mark's height
MOST_CROSSED = 4  # pens' widths of ink
LONGEST_NUMBER = 20  # a mark that is wider than so many times its height is not cut


def cut(ink: Grey, pen: float) -> list[Mask]:
    """The mark's slices, from left to right."""
    height, width = ink.shape
    left = ink > 0
    if not NARROWEST * height < width < LONGEST_NUMBER * height:
        return [left]
    scale = ROWS / height
    small = resized(ink, ROWS, max(3, round(width * scale)))
    paths, costs = _cheapest_paths(small)

    # The cheapest first, as long as each leaves a slice's worth of ink beside those before it.
    before = small.cumsum(axis=1)[np.arange(ROWS)[:, None], paths].sum(axis=0)
    least, taken = LEAST_SLICE * ROWS * pen * scale, [0, small.sum()]
    chosen: list[int] = []
    for number in np.argsort(costs, kind="stable").tolist():
        if costs[number] > MOST_CROSSED * pen * scale:
            break
        if all(abs(before[number] - amount) > least for amount in taken):
            chosen.append(number)
            taken.append(before[number])

    rows, columns = (np.arange(height) + 0.5) * scale - 0.5, np.arange(width)
    sides = [np.zeros_like(left)]
    for number in sorted(chosen, key=lambda number: before[number]):
        edge = np.interp(rows, np.arange(ROWS), paths[:, number] + 0.5) * width / small.shape[1]
        sides.append(sides[-1] | (columns < edge[:, None]))
    parts = (left & later & ~earlier for earlier, later in pairwise([*sides, left]))
    return [part for part in parts if part.any()]


def _cheapest_paths(ink: Grey) -> tuple[NDArray[np.int64], Grey]:
    """Through each pixel of the middle row: the path's column in every row, and its cost."""
    middle = len(ink) // 2
    upper, above = _descend(ink[: middle + 1])
    lower, below = _descend(ink[: middle - 1 : -1])
    return np.vstack([upper, lower[-2::-1]]), above + below - ink[middle]


def _descend(ink: Grey) -> tuple[NDArray[np.int64], Grey]:
    """The cheapest path from the first row to each pixel of the last, as in seam carving."""
    costs, steps, columns = ink[0], [], np.arange(ink.shape[1])
    for row in ink[1:]:
        wide = padded(costs[None], 0, 1, repeat=True)[0] + SIDESTEP
        options = np.stack([wide[:-2], costs, wide[2:]])
        steps.append(options.argmin(axis=0) - 1)
        costs = row + options.min(axis=0)
    path = [columns]
    for step in reversed(steps):
        path.append(path[-1] + step[path[-1]])
    return np.array(path[::-1]), costs
