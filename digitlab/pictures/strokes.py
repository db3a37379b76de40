"""Picking a character's strokes out of all the marks on a page."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from digitlab.support.form import pen_width

Mask = NDArray[np.bool_]
Box = tuple[slice, ...]
TOUCHING = np.ones((3, 3))  # pixels that meet at a corner are connected


def bounds(mask: Mask) -> Box:
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)


def length(box: Box) -> int:
    return int(max(side.stop - side.start for side in box))


def is_mesh(strokes: Mask, marks: Mask) -> bool:
    """Whether the strokes run across the page, among far more lines than a box has."""
    across = length(bounds(strokes)) > 0.8 * min(marks.shape)
    return bool(across and marks.sum() / pen_width(marks) > 7 * min(marks.shape))


def find_character(mask: Mask) -> Mask:
    """The character's strokes, without a form's edges, a page's ruling or a printed box."""
    # Lines from one side of the picture to the other. An upright one in the middle is a 1.
    rest = _rub_out(mask, _ruled(mask, 0.9), _ruled(mask.T, 0.9) & _ends(mask.shape[1], 3))
    if rest is not None:
        main = _main_marks(rest)
        joined = (ndimage.maximum_filter(main, 3) & mask & ~rest).any()
        # In a tight crop, the bar of a 7 runs from side to side too.
        tight = joined and (main[[0, -1]].any() or main[:, [0, -1]].any())
        if not tight and _height(main) > len(mask) / (4 if joined else 12):
            return main

    box = bounds(mask)
    rows, columns = (_ruled(side, 0.8) & _ends(len(side), 6) for side in (mask[box], mask[box].T))
    halves = (half for lines in (rows, columns) for half in np.array_split(lines, 2))
    if rows.any() and all(half.any() and half.mean() < 0.25 for half in halves):  # four thin sides
        inside = _rub_out(mask[box], rows, columns)
        if inside is not None and _height(main := _main_marks(inside)) > len(inside) / 6:
            mask = np.zeros_like(mask)
            mask[box] = main
            return mask
    return _main_marks(mask)


def _height(mask: Mask) -> int:
    return length(bounds(mask)[:1])


@cache
def _ends(count: int, parts: int) -> Mask:
    """The first and the last of so many parts of a line."""
    return np.minimum(np.arange(count), np.arange(count)[::-1]) < count / parts


def _rub_out(mask: Mask, rows: Mask, columns: Mask) -> Mask | None:
    """What is left without these lines, or None if that is everything or nothing."""
    if not (rows.any() or columns.any()) or not (rest := mask & ~rows[:, None] & ~columns).any():
        return None
    return rest | mask & (_bridge(rest, rows) | _bridge(rest.T, columns).T)


def _ruled(mask: Mask, share: float) -> Mask:
    """The rows that hold a line across this share of the width, be it slightly askew."""
    reach = 2 * (mask.shape[1] // 50) + 3
    if np.count_nonzero(mask.any(axis=0)) <= share * mask.shape[1]:  # the usual case, quick to see
        return np.zeros(len(mask), bool)
    rows = ndimage.maximum_filter1d(mask, reach, axis=0).mean(axis=1) > share
    return np.asarray(ndimage.maximum_filter1d(rows, reach - 2) & mask.any(axis=1))


def _bridge(mask: Mask, rows: Mask) -> Mask:
    """Within each band of rows, the columns that have ink on both sides: a stroke crossed there."""
    bridges = np.zeros_like(mask)
    for (band,) in ndimage.find_objects(ndimage.label(rows)[0]):
        if band.start > 0 and band.stop < len(mask):
            sides = mask[[band.start - 1, band.stop]]
            near = ndimage.maximum_filter1d(sides, 2 * (band.stop - band.start) + 1, axis=1)
            bridges[band] = near.all(axis=0)
    return bridges


def _main_marks(mask: Mask) -> Mask:
    """The most prominent mark, with the loose strokes and crumbs that belong to it."""
    marks, count = ndimage.label(mask, TOUCHING)
    if count == 1:
        return mask
    boxes = ndimage.find_objects(marks)
    lengths = np.array([length(box) for box in boxes])
    y, x = np.nonzero(mask)
    which = marks[y, x] - 1
    areas = np.bincount(which)
    # 0 at the picture's edge and 1 in its middle.
    height, width = mask.shape
    inward = 1 - np.maximum(np.abs((2 * y + 1) / height - 1), np.abs((2 * x + 1) / width - 1))
    depth = np.bincount(which, inward) / areas
    at_edge = np.zeros(count + 1, bool)
    at_edge[np.concatenate([marks[[0, -1]].ravel(), marks[:, [0, -1]].ravel()])] = True
    at_edge = at_edge[1:]
    rim = at_edge & (depth < 0.25)  # what is left of a box, a table top or a neighbour

    main = np.argmax(lengths * np.sqrt(areas) * (depth + 0.2) * np.where(rim, 0.03, 1))
    kept = np.arange(count) == main
    eligible = ~rim | at_edge[main]
    while True:
        group = np.zeros_like(mask)
        group[y, x] = kept[which]
        size = length(bounds(group))
        joins = np.zeros(count, bool)
        # A stroke may stand well apart, like the roof of a 5. A crumb must almost touch.
        for gap, shortest in (0.36, 0.22), (0.07, 0):
            if (candidates := eligible & ~kept & (lengths >= shortest * size)).any():
                near = ndimage.maximum_filter(group, 2 * round(gap * size + 0.5) + 1)
                joins |= candidates & (np.bincount(which, near[y, x]) > 0)
        if not joins.any():
            return group
        kept |= joins
