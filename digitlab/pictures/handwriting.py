"""Guessing whether a source's pictures are handwriting, and whether of single characters."""

import cv2
import numpy as np

from digitlab.pictures.ink import THRESHOLD, dark_on_light
from digitlab.pictures.raster import Grey, morphed, resized
from digitlab.pictures.strokes import pen_width

# A thin stroke is under this fraction of a picture's length wide.
THIN_PEN = 0.1
# Thin strokes cover less than this fraction of a picture.
MOST_INK = 0.28
# Marks on paper cover less than this fraction of it.
FEW_MARKS = 0.1
# At so many pixels along a side, only large shapes show.
COARSE = 24
# A step between two large shapes is sharp from this fraction of the darkest mark's darkness.
SHARP = 0.14
# A source is handwriting if this fraction of its pictures show marks on paper.
ON_PAPER = 0.5
# It is also handwriting if this fraction of them have thin strokes.
THIN = 0.6


def signs_of_writing(grey: Grey) -> tuple[bool, bool]:
    """Return whether a picture shows marks on paper, and whether it has thin strokes."""
    upright = dark_on_light(grey)
    return _is_marks_on_paper(upright), _has_thin_strokes(upright)


def is_handwriting(signs: list[tuple[bool, bool]]) -> bool:
    """Judge a source by the signs of writing in some of its pictures."""
    on_paper, thin = np.mean(signs or [(True, True)], axis=0)
    return bool(on_paper >= ON_PAPER or thin >= THIN)


def characters_in(ink: Grey) -> int:
    """Count the marks that stand side by side in a piece of ink."""
    inked = (ink > THRESHOLD).any(axis=0)
    return int(np.sum(np.diff(inked, prepend=False) & inked))


def _is_marks_on_paper(grey: Grey) -> bool:
    """Return False for a picture that is busy and also holds large, sharp shapes."""
    paper = morphed(grey, cv2.MORPH_CLOSE, max(grey.shape) // 4, max(grey.shape) // 4)
    marks = paper - grey - np.median(paper - grey)
    coarse = resized(paper, COARSE, COARSE)
    sharpest = max(np.abs(np.diff(coarse, axis=axis)).max() for axis in (0, 1))
    return bool(np.mean(marks > marks.max() / 4) < FEW_MARKS or sharpest < SHARP * marks.max())


def _has_thin_strokes(grey: Grey) -> bool:
    """Return whether the darker tones form thin lines, as writing does even on a pattern."""
    ink = grey < (grey.min() + np.quantile(grey, 0.8)) / 2
    return bool(pen_width(ink) < THIN_PEN * max(grey.shape) and ink.mean() < MOST_INK)
