"""Telling points, commas, colons, dashes and slashes by their shape and their place on a line."""

from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from digitlab.pictures.candidates import Candidate
from digitlab.pictures.cleaning import Page
from digitlab.pictures.raster import Box, elongation, slant

DARK = 0.7  # as a share of the page's usual ink
# These are shares of the characters' height, with depths counted from their top.
POINT_LENGTHS, POINT_DEPTHS, COLON_DEPTHS = (0.07, 0.33), (0.72, 1.25), (0.15, 0.62)
COMMA_LENGTHS, COMMA_DEPTHS = (0.2, 0.7), (0.85, 1.3)
DASH_LENGTHS, DASH_DEPTHS = (0.25, 1.2), (0.3, 0.8)
LEADING_GAPS = {"-": 0.7, ".": 0.4}  # the widest, between a sign and what it stands before
SPACE = 0.25  # a dash that is so much nearer to what follows it is a minus sign
OBLONG, STRAIGHT = 1.6, 7  # ratios of a mark's length to its breadth
# Beside the other characters of its line: surely a 1, as likely a slash, and surely a slash.
SLASH_SLANTS, SLASH_HEIGHTS = (0.1, 0.2, 0.3), (0.9, 1.2, 1.25)
UNEXPLAINED = 0.8  # the belief in a number that holds a mark of no known kind


class Parting(NamedTuple):
    """What stands before a character, and the chance that this is right."""

    text: str = ""
    belief: float = 1


def sign_of(mark: Box, neighbours: list[Box], page: Page) -> str:
    """What a mark would be beside these characters: "?" if of no kind, and "" if of no account."""
    top, height = fmean(box.top for box in neighbours), fmean(box.height for box in neighbours)
    length, depth = mark.length / height, ((mark.top + mark.bottom) / 2 - top) / height
    on_line = 0 < depth < COMMA_DEPTHS[1] and length >= POINT_LENGTHS[0]
    if not on_line or page.marks[mark.slices].max() <= DARK:
        return ""
    if mark.width > OBLONG * mark.height:
        kinds = [("-", DASH_LENGTHS, DASH_DEPTHS)]
    elif elongation(page.ink[mark.slices]) > OBLONG or length > POINT_LENGTHS[1]:
        kinds = [(",", COMMA_LENGTHS, COMMA_DEPTHS)]
    else:
        kinds = []
    kinds += [(".", POINT_LENGTHS, POINT_DEPTHS), (":", POINT_LENGTHS, COLON_DEPTHS)]
    for sign, lengths, depths in kinds:
        if lengths[0] <= length <= lengths[1] and depths[0] <= depth <= depths[1]:
            return sign
    return "?"


def between(previous: Box, box: Box, marks: list[Box], page: Page) -> Parting:
    """Within a number."""
    start, end = (previous.left + 3 * previous.right) / 4, (3 * box.left + box.right) / 4
    inside = (mark for mark in marks if start < (mark.left + mark.right) / 2 < end)
    signs = {sign_of(mark, [previous, box], page): mark for mark in inside}
    if {".", ":"} <= signs.keys():
        return Parting(":")
    if dash := signs.get("-"):
        nearer = (dash.left - previous.right) - (box.left - dash.right)
        if nearer > SPACE * box.height:
            return Parting(" " + leading(box, marks, page))
    text = next((sign for sign in "-,." if sign in signs), "")
    return Parting(text, UNEXPLAINED if "?" in signs else 1)


def leading(box: Box, marks: list[Box], page: Page) -> str:
    """Before a number, as in -.5. Where other specks lie about, a point is one of them."""
    # What the picture's edge cuts off is the rest of something else.
    near = [mark for mark in marks if mark.left > 0 and box.gap(mark) < 2 * box.height]
    specks = sum(mark.length < POINT_LENGTHS[1] * box.height for mark in near if box.gap(mark) > 0)
    signs = [(mark, sign_of(mark, [box], page)) for mark in near]
    speckled = specks > sum(sign in (".", ",", "-") for _, sign in signs)
    text, edge = "", box.left
    for wanted in "-" if speckled else ".-":
        for mark, sign in signs:
            ahead = mark.left < edge  # a crumb within the character's own box is no sign
            if sign == wanted and ahead and edge - mark.right < LEADING_GAPS[sign] * box.height:
                text, edge = sign + text, mark.left
                break
    return text


def slash_chance(line: list[Candidate], position: int) -> float:
    """A slash is a straight stroke that leans further than its line, and is taller."""
    (box, ink), others = line[position], line[:position] + line[position + 1 :]
    if not 0 < position < len(others) or elongation(ink) < STRAIGHT:
        return 0
    height = box.height / max(line[position + side].box.height for side in (-1, 1))
    lean = slant(ink) - median(slant(other.ink) for other in others)
    chances = 0, 0.5, 1
    return float(np.interp(lean, SLASH_SLANTS, chances) * np.interp(height, SLASH_HEIGHTS, chances))
