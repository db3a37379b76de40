"""Bringing one character to a data set's image format, the way that MNIST itself was made."""

import cv2
import numpy as np
from numpy.typing import NDArray

from digitlab.pictures.ink import dark_on_light, lone_character
from digitlab.pictures.raster import Grey, Mask, bounds, resized, scaled
from digitlab.pictures.strokes import pen_width, placement
from digitlab.records.image_format import ImageFormat, image_shape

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
        height, width = image_format["height"], image_format["width"]
        grey = fit_frame(grey, height, width, keeps_shape=image_format.get("keeps_shape", False))
        return _as_bytes(255 - grey if _has_dark_ink(image_format) else grey)
    if grey.shape != image_shape(image_format):
        return None
    image = _as_bytes(grey)
    [is_ready] = are_in_format(image[None], image_format)
    return image if is_ready else None


def are_in_format(images: NDArray[np.uint8], image_format: ImageFormat) -> Mask:
    """Mark the images that need no change at all to be like the data set's own."""
    if images.shape[1:] != image_shape(image_format):
        return np.zeros(len(images), bool)
    if not image_format["handwriting"]:
        return np.full(len(images), not _has_dark_ink(image_format))
    # Writing must be bright on black, and placed as in the data set.
    sides, offsets = placement(images)
    ink_fractions = np.mean(images > 0, axis=(1, 2))
    return np.asarray(
        (images.max(axis=(1, 2)) >= 128)
        & (ink_fractions < 1 - LEAST_BACKGROUND)
        & (sides >= image_format["shortest"])
        & (sides <= image_format["longest"])
        & (offsets <= image_format["slack"] + 1e-6)
    )


def _has_dark_ink(image_format: ImageFormat) -> bool:
    """Return whether the source's own arrays had dark ink, and so were inverted."""
    return "levels" in image_format and image_format["levels"]["dark"]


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
