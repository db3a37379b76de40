"""Guessing whether a source's pictures are handwriting, and whether of single characters."""

import cv2
import numpy as np

from digitlab.pictures.ink import THRESHOLD, dark_on_light
from digitlab.pictures.raster import Grey, morphed, resized
from digitlab.support.form import pen_width

THIN_PEN, MOST_INK = 0.1, 0.28  # shares of a picture's length, and of its area
FEW_MARKS = 0.1  # a share of the area
SHARP = 0.14  # a step between large shapes, as a share of the darkest mark
COARSE = 24  # pixels along a side, at which only large shapes show
ON_PAPER, THIN = 0.5, 0.6  # shares of the pictures; either is enough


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
    """Other things are busy, and also hold large, sharp shapes."""
    paper = morphed(grey, cv2.MORPH_CLOSE, max(grey.shape) // 4, max(grey.shape) // 4)
    marks = paper - grey - np.median(paper - grey)
    coarse = resized(paper, COARSE, COARSE)
    sharpest = max(np.abs(np.diff(coarse, axis=axis)).max() for axis in (0, 1))
    return bool(np.mean(marks > marks.max() / 4) < FEW_MARKS or sharpest < SHARP * marks.max())


def _has_thin_strokes(grey: Grey) -> bool:
    """Whether the darker tones form thin lines, as writing does even in a crop or on a pattern."""
    ink = grey < (grey.min() + np.quantile(grey, 0.8)) / 2
    return bool(pen_width(ink) < THIN_PEN * max(grey.shape) and ink.mean() < MOST_INK)
