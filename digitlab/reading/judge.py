"""The judge: a small network that says what a candidate is, seeing it in its surroundings.

It decides where characters are, and never which they are: that is left to the user's model.
`synthetic/` trains it.
"""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from digitlab.model.file import Model
from digitlab.model.network import Network
from digitlab.network.layers import Matrix
from digitlab.pictures.candidates import Candidate
from digitlab.pictures.cleaning import Page, as_page
from digitlab.pictures.raster import Box, bounds, dilated, resized

FILE = Path(__file__).with_name("judge.npz")
DIGITS = list("0123456789")
KINDS = [*DIGITS, "letter", "miscut", "nothing"]
# Any other character; part of one, or more than one; paper, lines, dots and other things.
LETTER, MISCUT, NOTHING = range(len(DIGITS), len(KINDS))

SIDE = 32  # of a view, in pixels
SURROUNDINGS = 1.6  # a view spans so many times the candidate's length
THINNEST = 1.4  # pixels of a view; thinner strokes are widened
PAPER = 96  # the candidate's ink is lighter than this in a view, and all other marks are darker
OUTSIDE = 0.35  # beyond the picture's edge, as a share of a dark mark


def view(page: Page, candidate: Candidate) -> NDArray[np.uint8]:
    box, (height, width) = candidate.box, page.marks.shape
    side = round(SURROUNDINGS * box.length)
    left, top = box.left - (side - box.width) // 2, box.top - (side - box.height) // 2
    seen = Box(max(left, 0), max(top, 0), min(left + side, width), min(top + side, height))
    own, others = np.zeros((side, side), np.float32), np.full((side, side), OUTSIDE, np.float32)
    own[box.moved(-left, -top).slices] = candidate.ink
    others[seen.moved(-left, -top).slices] = page.marks[seen.slices]
    if (growth := round(THINNEST * side / SIDE - page.pen)) > 1:
        own, others = dilated(own, growth, growth), dilated(others, growth, growth)
    others[dilated(own, 3, 3) > 0] = 0
    return (PAPER + resized((255 - PAPER) * own - PAPER * others, SIDE, SIDE)).astype(np.uint8)


def whole_view(image: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Of an image in a data set's form, which is one character and needs no cleaning."""
    box = bounds((page := as_page(image)).strokes)
    return view(page, Candidate(box, page.ink[box.slices]))


def judge(views: list[NDArray[np.uint8]]) -> Matrix:
    """For each view, the probability of each of `KINDS`."""
    return _network().scores(np.array(views, np.uint8).reshape(-1, SIDE, SIDE))


@cache
def _network() -> Network:
    return Model.load(FILE).network
