"""The first look at a picture: is its ink dark or light, and how wide is the pen?

The picture is halved again and again. At each size, strokes of up to `WINDOW` pixels are measured
against their surroundings. Writing is long and has much contrast, so it stands out most at the size
where its pen just fits.
"""

from typing import NamedTuple

import cv2
import numpy as np

from digitlab.pictures.raster import Grey, closed, opened, padded, scaled

WINDOW = 7  # in pixels of each halving
WIDEST_PEN = 1 / 2.6  # as a share of the picture's length
FAVOUR_WIDE = 1.5  # at 1, strokes would count by their length alone, and ruling is long
FAVOUR_WIDE_LIGHT = 0.8  # what is light and wide is often a sheet or a patch of sun...
NEARLY_BLACK = 0.02  # ...unless the corners are within this share of the range from the darkest
FAVOUR_DARK = 3  # most ink is dark...
FAVOUR_DARK_ON_WHITE = 100  # ...and more so if the corners are...
NEARLY_WHITE = 0.1  # ...within this share of the picture's range from its lightest


class Pen(NamedTuple):
    light: bool
    width: int  # at least that of the strokes, and at most about twice that


def find_pens(grey: Grey) -> list[Pen]:
    """The likeliest pen of dark ink and that of light ink, with the likelier first."""
    corners = sorted([grey[0, 0], grey[0, -1], grey[-1, 0], grey[-1, -1]])
    grey = grey - (corners[1] + corners[2]) / 2  # so that what lies outside can count as 0
    on_white = grey.max() <= NEARLY_WHITE * np.ptp(grey)
    on_black = -grey.min() <= NEARLY_BLACK * np.ptp(grey)
    favour_wide_light = FAVOUR_WIDE if on_black else FAVOUR_WIDE_LIGHT
    strengths, factor, favour = {}, 1, FAVOUR_DARK_ON_WHITE if on_white else FAVOUR_DARK
    while True:
        dark, light = _strengths(grey)
        strengths[Pen(False, WINDOW * factor)] = favour * dark * factor**FAVOUR_WIDE
        strengths[Pen(True, WINDOW * factor)] = light * factor**favour_wide_light
        if WIDEST_PEN * max(grey.shape) < 2 * WINDOW:
            break
        grey, factor = scaled(grey, 0.5), 2 * factor
    first, *others = sorted(strengths, key=lambda pen: (-strengths[pen], -pen.width))
    return [first, next(pen for pen in others if pen.light != first.light)]


def _strengths(grey: Grey) -> list[float]:
    """How much the dark strokes stand out, and how much the light ones."""
    # A dark edge may be the start of a table top, so it is continued. But a 1 can be all edge.
    height, width = grey.shape
    down, across = WINDOW // 2, WINDOW // 2 if height < 2 * width else 0
    framed, inside = padded(grey, down, across, True), np.s_[down:-down, across : across + width]
    mean = cv2.blur(grey, (2 * WINDOW + 1,) * 2, borderType=cv2.BORDER_CONSTANT)
    dark = np.minimum(closed(framed, WINDOW, WINDOW)[inside], mean) - grey
    light = grey - np.maximum(opened(framed, WINDOW, WINDOW)[inside], mean)
    # The fourth power lets a little ink outweigh much faint pattern.
    squares = (np.square(np.maximum(marks, 0)) for marks in (dark, light))
    return [float(np.vdot(each, each)) for each in squares]
