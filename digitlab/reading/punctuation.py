"""Telling decimal points, commas and dashes by their size and their place beside characters."""

from digitlab.pictures.cleaning import Page
from digitlab.pictures.raster import Box

DARK = 0.7  # as a share of the page's usual ink
# These are shares of the characters' height, with depths counted from their top.
POINT_LENGTHS, POINT_DEPTHS = (0.07, 0.33), (0.72, 1.25)
COMMA_LENGTHS, COMMA_DEPTHS = (0.2, 0.7), (0.85, 1.3)
DASH_LENGTHS, DASH_DEPTHS = (0.25, 1.2), (0.3, 0.72)
MINUS_GAP = 0.7
OBLONG = 1.6  # the ratio of a mark's sides


def mark_before(box: Box, previous: Box | None, marks: list[Box], page: Page) -> str:
    """The punctuation between two characters, or a minus sign before the first of a number."""
    other = previous or box
    top, height = (box.top + other.top) / 2, (box.height + other.height) / 2
    start = (
        (previous.left + 3 * previous.right) / 4
        if previous
        else box.left - (1 + MINUS_GAP) * height
    )
    for mark in marks:
        beside = start < (mark.left + mark.right) / 2 < (3 * box.left + box.right) / 4
        if beside and page.marks[mark.slices].max() > DARK:
            sign = _sign(mark, mark.length / height, ((mark.top + mark.bottom) / 2 - top) / height)
            if sign and (previous or (sign == "-" and box.left - mark.right < MINUS_GAP * height)):
                return sign
    return ""


def _sign(mark: Box, length: float, depth: float) -> str:
    if mark.width > OBLONG * mark.height:
        sign, lengths, depths = "-", DASH_LENGTHS, DASH_DEPTHS
    elif mark.height > OBLONG * mark.width or length > POINT_LENGTHS[1]:
        sign, lengths, depths = ",", COMMA_LENGTHS, COMMA_DEPTHS
    else:
        sign, lengths, depths = ".", POINT_LENGTHS, POINT_DEPTHS
    return sign if lengths[0] <= length <= lengths[1] and depths[0] <= depth <= depths[1] else ""
