"""Bringing one character to a data set's form, the way that MNIST itself was made."""

import cv2
import numpy as np
from numpy.typing import NDArray

from digitlab.pictures.ink import dark_on_light, lone_character
from digitlab.pictures.raster import Grey, bounds, resized, scaled
from digitlab.support.form import Form, pen_width, placement

PEN = 0.125  # MNIST's usual stroke width, as a share of the digit's length
DRAFT = 60  # the length at which strokes are thickened, in pixels
BARE_SHARE = 0.2  # at least so much of an image in form is pure background


def single_image(grey: Grey, form: Form) -> NDArray[np.uint8]:
    """The image of a picture that holds one character. It is blank if no ink stands out."""
    image = as_it_stands(grey, form)
    if image is not None:
        return image
    ink, _ = lone_character(dark_on_light(grey))
    return fit(ink, form)


def fit(ink: Grey, form: Form) -> NDArray[np.uint8]:
    """From a character that is closely cropped, with 0 for paper and 1 for ink."""
    if not ink.any():
        return np.zeros((form["height"], form["width"]), np.uint8)
    return _as_bytes(255 * _centred(_thickened(ink), form))


def as_it_stands(grey: Grey, form: Form) -> NDArray[np.uint8] | None:
    """The picture as an image, unless writing must first be found in it.

    For a form with colour, the picture has a last axis for red, green and blue.
    """
    if not form["handwriting"]:
        grey = fit_frame(grey, form["height"], form["width"], form.get("keeps_shape", False))
        return _as_bytes(255 - grey if "levels" in form and form["levels"]["dark"] else grey)
    if grey.shape != (form["height"], form["width"]) or grey.max() < 128:
        return None
    # Bright ink on black, placed as the data set's own images are.
    image = _as_bytes(grey)
    [side], [offset] = placement(image[None])
    placed = form["shortest"] <= side <= form["longest"] and offset <= form["slack"] + 1e-6
    return image if placed and np.count_nonzero(image) < (1 - BARE_SHARE) * image.size else None


def fit_frame(pixels: Grey, height: int, width: int, keeps_shape: bool) -> Grey:
    """Resize a picture to a frame. To keep its shape, pad it with the colour of its edges."""
    if not keeps_shape:
        return resized(pixels, height, width)
    small = scaled(pixels, min(height / pixels.shape[0], width / pixels.shape[1]))
    if small.shape[:2] == (height, width):
        return small
    edges = np.concatenate([small[0], small[-1], small[:, 0], small[:, -1]])
    frame = np.full((height, width, *small.shape[2:]), np.median(edges, axis=0), np.float32)
    top, left = (height - small.shape[0]) // 2, (width - small.shape[1]) // 2
    frame[top : top + small.shape[0], left : left + small.shape[1]] = small
    return frame


def _as_bytes(image: Grey) -> NDArray[np.uint8]:
    return np.asarray(np.rint(image.clip(0, 255)), np.uint8)


def _thickened(ink: Grey) -> Grey:
    """Widen strokes that are thinner than a pen's."""
    ink = scaled(ink, DRAFT / max(ink.shape))
    ink = np.asarray(ink / ink.max(), np.float32)
    growth = round(PEN * DRAFT - pen_width(ink > 0.25))
    if growth < 2:
        return ink
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (growth + 1, growth + 1))
    thick = np.asarray(cv2.dilate(np.pad(ink, growth), disc), np.float32)
    return thick[bounds(thick > 0.1).slices]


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
