"""Bringing one character to a data set's form, the way that MNIST itself was made."""

import cv2
import numpy as np
from numpy.typing import NDArray

from digitlab.pictures.raster import Grey, bounds, dilated, padded, resized, scaled
from digitlab.support.form import Form, pen_width, placement

PEN = 0.125  # MNIST's usual stroke width, as a share of the digit's length
DRAFT = 60  # the length at which strokes are thickened, in pixels
INK, FAINT_INK = 0.45, 0.25  # shares of the darkest
BARE_SHARE = 0.2  # at least so much of an image in form is pure background


def fit(ink: Grey, form: Form) -> NDArray[np.uint8]:
    """From a character that is closely cropped, with 0 for paper and 1 for ink."""
    return _as_bytes(255 * _centred(_thickened(ink), form))


def as_it_stands(grey: Grey, form: Form) -> NDArray[np.uint8] | None:
    """The picture as an image, unless writing must first be found in it."""
    if not form["handwriting"]:
        grey = resized(grey, form["height"], form["width"])
        return _as_bytes(255 - grey if "levels" in form and form["levels"]["dark"] else grey)
    if grey.shape != (form["height"], form["width"]) or grey.max() < 128:
        return None
    # Bright ink on black, placed as the data set's own images are.
    image = _as_bytes(grey)
    [side], [offset] = placement(image[None])
    placed = form["shortest"] <= side <= form["longest"] and offset <= form["slack"] + 1e-6
    return image if placed and np.count_nonzero(image) < (1 - BARE_SHARE) * image.size else None


def _as_bytes(image: Grey) -> NDArray[np.uint8]:
    return np.asarray(np.rint(image.clip(0, 255)), np.uint8)


def _thickened(ink: Grey) -> Grey:
    """Widen strokes that are thinner than a pen's."""
    scale, pen = DRAFT / max(ink.shape), pen_width(ink > INK * ink.max())
    if pen * scale > PEN * DRAFT:
        return ink
    if scale < 1 and pen * scale < 2:  # a hairline must survive the reduction
        width = round(1.5 / scale)
        ink = dilated(padded(ink, width, width), width, width)
    ink = scaled(ink, DRAFT / max(ink.shape))
    faint = ink > FAINT_INK * ink.max()
    growth = (PEN * DRAFT - pen_width(faint)) / (2 - 2 * PEN)  # the digit grows with its strokes
    margin = int(max(growth, 0)) + 1
    paper = 1 - padded(faint.view(np.uint8), margin, margin)
    distance = cv2.distanceTransform(paper, cv2.DIST_L2, cv2.DIST_MASK_5)
    # Ink that was there keeps some of its shading, which may be all that shows a blurred loop.
    thick = (growth + 1 - distance).clip(0, 1) * min(1, max(growth, 0))
    thick = np.maximum(thick, padded(ink, margin, margin))
    return np.asarray(thick[bounds(thick > FAINT_INK * thick.max()).slices], np.float32)


def _centred(ink: Grey, form: Form) -> Grey:
    """Fit the ink into the form's box, and move its centre of mass to the middle."""
    canvas = np.zeros((form["height"], form["width"]), np.float32)
    small = scaled(ink, min(form["box"], *canvas.shape) / max(ink.shape))
    profiles = small.sum(axis=1), small.sum(axis=0)
    centres = (float(each @ np.arange(len(each)) / each.sum()) for each in profiles)
    top, left = (
        min(max(round(room // 2 - centre), 0), room - side)
        for room, centre, side in zip(canvas.shape, centres, small.shape, strict=True)
    )
    canvas[top : top + len(small), left : left + small.shape[1]] = small / small.max()
    return canvas
