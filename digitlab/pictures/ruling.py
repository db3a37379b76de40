"""Finding the lines of ruled paper, grids, boxes and underlining.

A straight run of ink is ruling if it is much longer than the characters are. If it runs from one
line or edge to another, it need be only a little longer. Rubbing it out spares each place where it
is thicker than elsewhere, since a stroke crosses there.
"""

from typing import NamedTuple

import cv2
import numpy as np

from digitlab.pictures.raster import Box, Grey, Labels, Mask, components, dilated, opened, padded

SHORTEST = 31  # pixels, at the pen widths that cleaning works with
SLACK = 3  # pixels that a run may stray sideways, and fall short of another by
AS_LONG, LONGER, MUCH_LONGER = 1.05, 1.3, 2.5  # times the characters' size
PAGE, ALIGNED, STEEP = 250, 0.25, 3  # pixels; the share of edges at one angle; degrees
GRID = 4  # crossings; an upright line with fewer may be a 1, unless it ends at others
SLENDER = 8  # a line is at least so many times as long as it is thick


class Line(NamedTuple):
    """Upright lines are found, and described, in the transposed picture."""

    upright: bool
    box: Box
    pixels: Mask  # within the box...
    bare: Mask  # ...and those of them that no stroke crosses


def find_ruling(share: Grey, threshold: float) -> Mask | None:
    """The pixels to rub out, if there are any."""
    if not (angle := _skew(share > threshold)):
        return _level_ruling(share, threshold)
    side, middle = round(np.hypot(*share.shape)), np.array(share.shape[::-1]) / 2
    turn = cv2.getRotationMatrix2D(middle.tolist(), angle, 1)
    turn[:, 2] += side / 2 - middle
    level = np.asarray(cv2.warpAffine(share, turn, (side, side)), np.float32)
    frame = cv2.warpAffine(np.ones(share.shape, np.uint8), turn, (side, side)) == 0
    if (ruling := _level_ruling(level, threshold, frame)) is None:
        return None
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(ruling.astype(np.float32), turn, share.shape[::-1], flags=flags) > 0.2


def _skew(mask: Mask) -> float:
    """The angle of a page's ruling in degrees, if it is clear and too steep to leave."""
    if max(mask.shape) < PAGE:
        return 0
    soft = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 1.2)
    across, down = (cv2.Scharr(soft, -1, dx, 1 - dx)[::2, ::2].ravel() for dx in (1, 0))
    edges = (across + 1j * down)[np.abs(across) + np.abs(down) > 1]
    # Four times an edge's angle is the same for both sides of both ways of a grid.
    mean = complex(np.sum((edges / np.abs(edges)) ** 4)) / max(len(edges), 1)
    angle = float(np.angle(mean, deg=True)) / 4
    return angle if abs(mean) > ALIGNED and abs(angle) > STEEP else 0


def _level_ruling(share: Grey, threshold: float, outside: Mask | bool = False) -> Mask | None:
    mask = share > threshold
    lines = _lines(mask, False) + _lines(np.ascontiguousarray(mask.T), True)
    if not lines:
        return None
    drawn = [_drawn(mask, [line for line in lines if line.upright == way]) for way in (False, True)]
    ends = [dilated(each | outside, 2 * SLACK, 2 * SLACK) for each in (drawn[1], drawn[0])]
    ends[1] = ends[1].T
    factors = [_least_length(line, ends[line.upright]) for line in lines]
    possible = [(line, factor) for line, factor in zip(lines, factors, strict=True) if factor]
    if not possible:
        return None

    size = _character_size(share, mask & ~_rubbed(mask, [line for line, _ in possible]))
    rules = [line for line, factor in possible if line.box.width > factor * size]
    if len(rules) == 1 and rules[0].upright and _is_central(rules[0].box, mask.shape[1]):
        return None  # a 1 that was cropped closely
    return _rubbed(mask, rules) if rules else None


def _lines(mask: Mask, upright: bool) -> list[Line]:
    """Those that run from left to right."""
    length = min(SHORTEST, max(3 * mask.shape[1] // 4, 2 * SLENDER)) | 1
    runs = opened(padded(dilated(mask, SLACK, 1).view(np.uint8), 0, 1), 1, length)[:, 1:-1]
    if not runs.any():
        return []
    labels, boxes = components(runs.view(bool))
    lines = (_line(mask, labels, number, box, upright) for number, box in boxes.items())
    return [line for line in lines if line]


def _line(mask: Mask, labels: Labels, number: int, box: Box, upright: bool) -> Line | None:
    box = box._replace(top=max(box.top - SLACK, 0), bottom=min(box.bottom + SLACK, len(mask)))
    area = mask[box.slices]
    pixels = area & (labels[box.slices] == number)
    thickness = int(np.sort(pixels.sum(axis=0))[box.width // 2])
    if thickness * SLENDER > box.width:
        return None
    crossed = opened(padded(area.view(np.uint8), 1, 0), int(1.3 * thickness) + 2, 1)[1:-1]
    return Line(upright, box, pixels, pixels & ~crossed.view(bool))


def _least_length(line: Line, crossing: Mask) -> float | None:
    """How many times the characters' size it must be to be ruling, if it can be at all."""
    met = np.asarray((crossing[line.box.slices] & line.pixels).any(axis=0))
    left, right = met[: 2 * SLACK].any(), met[-2 * SLACK :].any()
    if left and right:  # the side of a box
        return AS_LONG
    if (left or line.box.left <= 1) and (right or line.box.right >= crossing.shape[1] - 1):
        return LONGER
    return MUCH_LONGER if not line.upright or np.sum(met[1:] > met[:-1]) >= GRID else None


def _drawn(mask: Mask, lines: list[Line], bare: bool = False) -> Mask:
    drawn = np.zeros_like(mask)
    for line in lines:
        (drawn.T if line.upright else drawn)[line.box.slices] |= line.bare if bare else line.pixels
    return drawn


def _rubbed(mask: Mask, lines: list[Line]) -> Mask:
    """The lines where they are bare, and where they cross each other."""
    level, upright = (_drawn(mask, [x for x in lines if x.upright == way]) for way in (False, True))
    return _drawn(mask, lines, bare=True) | (level & upright)


def _character_size(share: Grey, rest: Mask) -> int:
    """The height of the mark in which the middle of all dark ink lies, with marks by height."""
    labels, boxes = components(rest)
    if not boxes:
        return 0
    heights = np.array([box.height for box in boxes.values()])
    order = heights.argsort()
    ink = np.bincount(labels[rest], share[rest] ** 2)[1:][order].cumsum()
    return int(heights[order[np.searchsorted(ink, ink[-1] / 2)]])


def _is_central(box: Box, side: int) -> bool:
    return side / 2 < box.top + box.bottom < 3 * side / 2
