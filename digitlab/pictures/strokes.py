"""Picking a character's strokes out of all the marks on a page."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

Mask = NDArray[np.bool_]
Box = tuple[slice, slice]
TOUCHING = np.ones((3, 3))  # pixels that meet at a corner are connected


def bounds(mask: Mask) -> Box:
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)


def length(box: Box) -> int:
    return int(max(side.stop - side.start for side in box))


def pen_width(mask: Mask) -> float:
    """Twice the area over the outline, which on a grid of pixels is 4 / pi times too long."""
    padded = np.pad(mask, 1)
    outline = np.count_nonzero(np.diff(padded, axis=0)) + np.count_nonzero(np.diff(padded, axis=1))
    return float(2.5 * mask.sum() / outline)


def without_lines(mask: Mask) -> Mask:
    """Remove a form's edges and a page's ruling, if something is left that stands on its own."""
    box = bounds(mask)
    for region, is_frame in ((slice(None), slice(None)), False), (box, True):
        part = mask[region]
        rows, columns = _ruled(part), _ruled(part.T)
        if is_frame and not all(_at_both_ends(lines) for lines in (rows, columns)):
            continue
        if not rows.any() and not columns.any():
            continue
        rest = part & ~rows[:, None] & ~columns
        if not rest.any():
            continue
        # Mend the strokes that crossed a line.
        rest |= part & (_bridge(rest, rows) | _bridge(rest.T, columns).T)
        main = character(rest)
        tall, _ = bounds(main)
        reaches_out = main[[0, -1]].any() or main[:, [0, -1]].any()  # so the crop is just tight
        joined = (ndimage.maximum_filter(main, 3) & part & ~rest).any()
        if tall.stop - tall.start > len(part) / (4 if joined else 12) and not (
            reaches_out and joined
        ):
            mask = np.zeros_like(mask)
            mask[region] = rest
            return mask
    return mask


def _ruled(mask: Mask) -> Mask:
    """The rows that hold a line from one side to the other, be it slightly askew."""
    reach = 2 * (mask.shape[1] // 50) + 3
    rows = ndimage.maximum_filter1d(mask, reach, axis=0).mean(axis=1) > 0.9
    return np.asarray(ndimage.maximum_filter1d(rows, reach - 2) & mask.any(axis=1))


def _at_both_ends(lines: Mask) -> bool:
    end = len(lines) // 10 + 1
    return bool(lines[:end].any() and lines[-end:].any() and lines.mean() < 0.5)


def _bridge(mask: Mask, rows: Mask) -> Mask:
    """Within each band of rows, the columns that have ink on both sides of it."""
    bridges = np.zeros_like(mask)
    for (band,) in ndimage.find_objects(ndimage.label(rows)[0]):
        if band.start > 0 and band.stop < len(mask):
            sides = mask[[band.start - 1, band.stop]]
            near = ndimage.maximum_filter1d(sides, 2 * (band.stop - band.start) + 1, axis=1)
            bridges[band] = near.all(axis=0)
    return bridges


def character(mask: Mask) -> Mask:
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
        group = np.append(False, kept)[marks]
        size = length(bounds(group))
        joins = np.zeros(count, bool)
        # A stroke may stand well apart, like the roof of a 5. A crumb must almost touch.
        for gap, shortest in (0.3, 0.22), (0.07, 0):
            near = ndimage.maximum_filter(group, 2 * round(gap * size + 0.5) + 1)
            joins |= (np.bincount(which, near[y, x]) > 0) & (lengths >= shortest * size)
        if not (joins & eligible & ~kept).any():
            return np.asarray(group)
        kept |= joins & eligible
