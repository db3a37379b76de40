"""Bringing a picture to a data set's form, the way that MNIST itself was made."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from digitlab.pictures.form import Form, placement
from digitlab.pictures.ink import dark_on_light, ink_share, resized, without_padding, without_table
from digitlab.pictures.opening import Grey, PictureError
from digitlab.pictures.strokes import bounds, find_character, is_mesh, length, pen_width

PEN = 0.125  # MNIST's usual stroke width, as a share of the digit's length
DRAFT = 60  # the length at which strokes are thickened, in pixels
FAINTEST = 0.025  # ink takes away at least this share of the paper's light
BLANK = "it is blank: no writing stands out from the background"


def fit(grey: Grey, form: Form) -> NDArray[np.uint8]:
    shape = form["height"], form["width"]
    if not form["handwriting"]:
        if np.ptp(grey) == 0:
            raise PictureError("it is blank: all its pixels are the same")
        image = resized(grey, shape, smoothly=grey.size < shape[0] * shape[1])
    elif _in_form(grey, form):
        image = grey
    else:
        image = 255 * _centred(_thickened(_writing(grey)), form)
    return np.asarray(np.rint(image.clip(0, 255)), np.uint8)


def _in_form(grey: Grey, form: Form) -> bool:
    """Whether the picture is bright ink on black, placed as the data set's own images are."""
    if grey.shape != (form["height"], form["width"]) or grey.max() < 128:
        return False
    [side], [offset] = placement(np.rint(grey[None]).astype(np.uint8))
    placed = form["shortest"] <= side <= form["longest"] and offset <= form["slack"] + 1e-6
    return bool(placed and np.mean(grey == 0) > 0.2)


def _writing(grey: Grey) -> Grey:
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
        floor = max(FAINTEST, 4 * noise)
        threshold = max(floor, 0.25 * share.max() if level is None else 0.35 * level)
        marks = share > threshold
        if not marks.any():
            raise PictureError(BLANK)
        strokes = find_character(marks)
        while (
            is_mesh(strokes, share > threshold) and 1.25 * threshold < share.max()
        ):  # squared paper
            threshold *= 1.25
            strokes = find_character(share > threshold)
        needed = round(5 * pen_width(strokes)) + 5
        settled = level is not None and needed > 0.7 * span
        span, level = min(span, needed), float(np.percentile(share[strokes], 80))
        if settled:
            break

    assert level is not None
    size, pen = length(bounds(strokes)), pen_width(strokes)
    specks = size < max(5, max(grey.shape) / 60, 2 * pen) or strokes.sum() < 0.6 * size * pen
    if specks or level < 1.4 * floor:
        raise PictureError(BLANK)
    soft = ((share - threshold / 2) / (0.9 * level - threshold / 2)).clip(0, 1)
    writing = soft * ndimage.maximum_filter(strokes, 3)
    return np.asarray(writing[bounds(writing > 0.2)], np.float32)


def _thickened(writing: Grey) -> Grey:
    """Widen strokes that are thinner than a pen's."""
    scale = DRAFT / max(writing.shape)
    if scale < 1 and pen_width(writing > 0.3) * scale < 2:  # a hairline must survive the reduction
        writing = ndimage.maximum_filter(writing, round(1.5 / scale))
    writing = resized(writing, (side * scale for side in writing.shape))
    core = writing > 0.45 * writing.max()
    growth = (PEN * DRAFT - pen_width(core)) / (2 - 2 * PEN)  # the digit grows with its strokes
    if growth < 0.3:
        return writing
    margin = int(growth) + 1
    faint = np.pad(writing > 0.3 * writing.max(), margin)
    growth -= (pen_width(faint) - pen_width(core)) / 2
    thick = (growth + 1 - ndimage.distance_transform_edt(~faint)).clip(0, 1)
    thick = np.maximum(thick, np.pad(writing, margin))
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
