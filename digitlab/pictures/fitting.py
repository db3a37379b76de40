"""Bringing one character to a data set's image format, the way that MNIST itself was made."""

import cv2
import numpy as np
from numpy.typing import NDArray

from digitlab.pictures.ink import dark_on_light, lone_character
from digitlab.pictures.raster import Grey, bounds, resized, scaled
from digitlab.pictures.strokes import pen_width, placement
from digitlab.records.image_format import ImageFormat

# MNIST's usual stroke is this fraction of a digit's length wide.
PEN = 0.125
# A character is scaled to this length, in pixels, while its strokes are thickened.
WORKING_LENGTH = 60
# At least this fraction of a data set's image is pure background.
LEAST_BACKGROUND = 0.2


def single_image(grey: Grey, image_format: ImageFormat) -> NDArray[np.uint8]:
    """Return the image of a picture of one character. It is blank if no ink stands out."""
    image = as_it_stands(grey, image_format)
    if image is not None:
        return image
    ink, _ = lone_character(dark_on_light(grey))
    return fit(ink, image_format)


def fit(ink: Grey, image_format: ImageFormat) -> NDArray[np.uint8]:
    """Return the image of a closely cropped character, whose paper is 0 and whose ink is 1."""
    if not ink.any():
        return np.zeros((image_format["height"], image_format["width"]), np.uint8)
    return _as_bytes(255 * _centred(_thickened(ink), image_format))


def as_it_stands(grey: Grey, image_format: ImageFormat) -> NDArray[np.uint8] | None:
    """Return the picture as an image, or None if writing must first be found in it.

    For an image format with colour, the picture has a last axis for red, green and blue.
    """
    if not image_format["handwriting"]:
        grey = fit_frame(
            grey,
            image_format["height"],
            image_format["width"],
            keeps_shape=image_format.get("keeps_shape", False),
        )
        return _as_bytes(
            255 - grey if "levels" in image_format and image_format["levels"]["dark"] else grey
        )
    if grey.shape != (image_format["height"], image_format["width"]) or grey.max() < 128:
        return None
    # It must have bright ink on black, placed as in the data set's own images.
    image = _as_bytes(grey)
    [side], [offset] = placement(image[None])
    placed = (
        image_format["shortest"] <= side <= image_format["longest"]
        and offset <= image_format["slack"] + 1e-6
    )
    has_background = np.count_nonzero(image) < (1 - LEAST_BACKGROUND) * image.size
    return image if placed and has_background else None


def fit_frame(pixels: Grey, height: int, width: int, *, keeps_shape: bool) -> Grey:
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
    ink = scaled(ink, WORKING_LENGTH / max(ink.shape))
    ink = np.asarray(ink / ink.max(), np.float32)
    growth = round(PEN * WORKING_LENGTH - pen_width(ink > 0.25))
    if growth < 2:
        return ink
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (growth + 1, growth + 1))
    thick = np.asarray(cv2.dilate(np.pad(ink, growth), disc), np.float32)
    return thick[bounds(thick > 0.1).slices]


def _centred(ink: Grey, image_format: ImageFormat) -> Grey:
    """Scale the ink to the usual length, and move its centre of mass to the middle."""
    canvas = np.zeros((image_format["height"], image_format["width"]), np.float32)
    small = scaled(ink, min(image_format["box"], *canvas.shape) / max(ink.shape))
    corner = []
    for axis in 0, 1:
        room, side, profile = canvas.shape[axis], small.shape[axis], small.sum(axis=1 - axis)
        centre = float(profile @ np.arange(side) / profile.sum())
        corner.append(min(max(round(room // 2 - centre), 0), room - side))
    top, left = corner
    canvas[top : top + len(small), left : left + small.shape[1]] = small / small.max()
    return canvas
