"""Lifting one handwritten character off its page."""

import numpy as np
from scipy import ndimage

from digitlab.pictures.ink import dark_on_light, ink_share, without_padding, without_table
from digitlab.pictures.opening import Blank, Grey, PictureError
from digitlab.pictures.quick import percentiles
from digitlab.pictures.strokes import Mask, bounds, find_character, is_mesh, length
from digitlab.support.form import pen_width

FAINTEST = 0.025  # ink takes away at least this share of the paper's light
PLAIN_INK = 0.17  # a mark that takes this share is ink, however patterned the paper
BLANK = "it is blank: no writing stands out from the background"


def find_writing(grey: Grey) -> Grey:
    """The character alone and closely cropped: 0 for paper, 1 for ink."""
    if min(grey.shape) < 3:
        raise PictureError("it is too small to hold any writing")
    grey = dark_on_light(without_table(without_padding(grey)))
    if max(grey.shape) > 100:
        grey = ndimage.uniform_filter(grey, 2 + (max(grey.shape) > 300))  # calms a camera's noise

    # The first look allows for the fattest strokes and the darkest marks. Later ones know the
    # pen and its ink, so they are fooled less by shadows and keep more of a faint stroke.
    span, level = max(grey.shape) // 3 + 1, None
    narrow = max(grey.shape) > 2 * min(grey.shape)  # a 1, cropped so tightly that it is all edge
    for _ in range(3):
        share, noise = ink_share(grey, span, up_to_edges=narrow or level is not None)
        floor = min(max(FAINTEST, 4 * noise), PLAIN_INK)
        threshold = max(floor, 0.25 * share.max() if level is None else 0.35 * level)
        if not (share > threshold).any():
            raise Blank(BLANK)
        strokes, threshold = _strokes(share, threshold)
        pen = pen_width(strokes)
        needed = round(5 * pen) + 5
        settled = level is not None and needed > 0.7 * span
        span, level = min(span, needed), percentiles(share[strokes], 80)[0]
        if settled:
            break

    assert level is not None
    size = length(bounds(strokes))
    least_ink = max(0.6 * size * pen, max(grey.shape) / 8)
    specks = size < max(5, max(grey.shape) / 60, 2 * pen) or strokes.sum() < least_ink
    if (specks and size < max(grey.shape) / 3) or level < 1.4 * floor:
        raise Blank(BLANK)
    soft = ((share - threshold / 2) / (0.9 * level - threshold / 2)).clip(0, 1)
    writing = soft * ndimage.maximum_filter(strokes, 3)
    return np.asarray(writing[bounds(writing > 0.2)], np.float32)


def _strokes(share: Grey, threshold: float) -> tuple[Mask, float]:
    """The character's strokes, and a threshold that lies above any squared paper's lines."""
    while True:
        marks = share > threshold
        strokes = find_character(marks)
        if not is_mesh(strokes, marks) or not (share > 1.25 * threshold).any():
            return strokes, threshold
        threshold *= 1.25
