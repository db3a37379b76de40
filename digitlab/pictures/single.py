"""The image of a picture that is known to hold one character, as a source's pictures are."""

import numpy as np
from numpy.typing import NDArray

from digitlab.pictures.candidates import NEAR, Pieces
from digitlab.pictures.cleaning import Cleaning, clean, unpadded
from digitlab.pictures.fitting import as_it_stands, fit
from digitlab.pictures.pen import find_pens
from digitlab.pictures.raster import Box, Grey, around
from digitlab.support.form import Form

RIM = 0.25  # a mark at the edge whose middle is no deeper than this is a neighbour's, or a box's
# As shares of the picture's shorter side: beside a mark in the middle that is longer than the
# first, one at the edge that is longer than the second is a box.
SMALLEST, FRAME = 0.25, 0.75
MIDDLE = 0.5  # a depth
SHORTEST_STROKE = 0.2  # as a share of the character's length


def single_image(grey: Grey, form: Form) -> NDArray[np.uint8]:
    """It is blank if no writing stands out."""
    if (image := as_it_stands(grey, form)) is not None:
        return image
    grey = unpadded(grey)
    pieces = Pieces(clean(grey, find_pens(grey), Cleaning()))
    if not pieces.boxes:
        return np.zeros((form["height"], form["width"]), np.uint8)
    return fit(pieces.candidate(_main_marks(pieces)).ink, form)


def _main_marks(pieces: Pieces) -> frozenset[int]:
    """The most prominent mark, with the loose strokes that belong to it."""
    height, width = pieces.labels.shape
    areas = np.bincount(pieces.labels.ravel())

    def depth(box: Box) -> float:
        """0 at the picture's edge and 1 in its middle."""
        offsets = (box.left + box.right) / width - 1, (box.top + box.bottom) / height - 1
        return float(1 - max(map(abs, offsets)))

    boxes, side = pieces.boxes, min(height, width)
    inner = {n: box for n, box in boxes.items() if not box.is_at_edge(height, width)}
    if any(depth(box) > MIDDLE and box.length > SMALLEST * side for box in inner.values()):
        boxes = {n: box for n, box in boxes.items() if n in inner or box.length <= FRAME * side}
    boxes = {n: box for n, box in boxes.items() if n in inner or depth(box) >= RIM} or boxes
    group = {max(boxes, key=lambda n: boxes[n].length * areas[n] ** 0.5 * (depth(boxes[n]) + RIM))}
    while True:
        whole = around([boxes[number] for number in group])
        strokes = (
            n for n in boxes.keys() - group if boxes[n].length > SHORTEST_STROKE * whole.length
        )
        joining = {n for n in strokes if boxes[n].gap(whole) < NEAR * whole.length}
        if not joining:
            return frozenset(group)
        group |= joining
