"""Bringing a picture to a data set's form, the way that MNIST itself was made."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from digitlab.pictures.ink import resized
from digitlab.pictures.opening import Grey
from digitlab.pictures.quick import padded
from digitlab.pictures.strokes import bounds
from digitlab.pictures.writing import find_writing
from digitlab.support.form import Form, pen_width, placement

PEN = 0.125  # MNIST's usual stroke width, as a share of the digit's length
DRAFT = 60  # the length at which strokes are thickened, in pixels


def fit(grey: Grey, form: Form) -> NDArray[np.uint8]:
    shape = form["height"], form["width"]
    if not form["handwriting"]:
        image = resized(grey, shape, smoothly=grey.size < shape[0] * shape[1])
        image = 255 - image if "levels" in form and form["levels"]["dark"] else image
    elif _in_form(grey, form):
        image = grey
    else:
        image = 255 * _centred(_thickened(find_writing(grey)), form)
    return np.asarray(np.rint(image.clip(0, 255)), np.uint8)


def _in_form(grey: Grey, form: Form) -> bool:
    """Whether the picture is bright ink on black, placed as the data set's own images are."""
    if grey.shape != (form["height"], form["width"]) or grey.max() < 128:
        return False
    [side], [offset] = placement(np.rint(grey[None]).astype(np.uint8))
    placed = form["shortest"] <= side <= form["longest"] and offset <= form["slack"] + 1e-6
    return bool(placed and np.mean(grey == 0) > 0.2)


def _thickened(writing: Grey) -> Grey:
    """Widen strokes that are thinner than a pen's."""
    scale = DRAFT / max(writing.shape)
    if scale < 1 and pen_width(writing > 0.3) * scale < 2:  # a hairline must survive the reduction
        writing = ndimage.maximum_filter(writing, round(1.5 / scale))
    writing = resized(writing, (side * scale for side in writing.shape))
    core = writing > 0.45 * writing.max()
    pen = pen_width(core)
    growth = (PEN * DRAFT - pen) / (2 - 2 * PEN)  # the digit grows with its strokes
    if growth < 0.3:
        return writing
    margin = int(growth) + 1
    faint = padded(writing > 0.3 * writing.max(), margin)
    growth -= (pen_width(faint) - pen) / 2
    thick = (growth + 1 - ndimage.distance_transform_edt(~faint)).clip(0, 1)
    thick = np.maximum(thick, padded(writing, margin))
    return np.asarray(thick[bounds(thick > 0.2)], np.float32)


def _centred(writing: Grey, form: Form) -> Grey:
    """Fit the writing into the form's box, and move its centre of mass to the middle."""
    canvas = np.zeros((form["height"], form["width"]), np.float32)
    scale = min(form["box"], *canvas.shape) / max(writing.shape)
    small = resized(writing, (side * scale for side in writing.shape), smoothly=False)
    top, left = (
        min(max(round(room // 2 - centre), 0), room - side)
        for room, centre, side in zip(
            canvas.shape, ndimage.center_of_mass(small), small.shape, strict=True
        )
    )
    canvas[top : top + len(small), left : left + small.shape[1]] = small / small.max()
    return canvas
