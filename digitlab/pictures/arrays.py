"""Taking an array of pixels for one picture, or for a batch of them."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from digitlab.pictures.opening import MAX_PIXELS, TOO_LARGE, PictureError
from digitlab.pictures.pixels import MOST_CHANNELS, channels_last, white_level
from digitlab.records.image_format import ImageFormat, image_shape

# Levels may stray past their range by this fraction of it, as they do after resizing.
ROUNDING = 0.05


def as_pixels(array: NDArray[Any], image_format: ImageFormat) -> tuple[NDArray[np.uint8], bool]:
    """Return a stack of pictures from 0 to 255, and whether the array was a batch."""
    shape = image_shape(image_format)
    is_flat = array.ndim in (1, 2) and array.shape[-1] == math.prod(shape) != shape[1]
    if is_flat:
        array = array.reshape(*array.shape[:-1], *shape)
    array = channels_last(array)
    if array.ndim == 2 or (array.ndim == 3 and array.shape[-1] > MOST_CHANNELS):
        array = array[..., None]
    if array.ndim not in (3, 4) or array.shape[-1] > MOST_CHANNELS or 0 in array.shape[-3:]:
        raise PictureError(
            f"an array of shape {array.shape} is no picture. Give (height, width), with an axis "
            "for colours after those or one for a batch before them."
        )
    if array.shape[-3] * array.shape[-2] > MAX_PIXELS:
        raise PictureError(TOO_LARGE)
    pixels = _as_bytes(array).reshape(-1, *array.shape[-3:])
    pixels = pixels[..., 0] if pixels.shape[-1] == 1 else pixels
    return pixels, array.ndim == 4


def _as_bytes(array: NDArray[Any]) -> NDArray[np.uint8]:
    if array.dtype.kind not in "biuf":
        raise PictureError(f"pixels must be numbers, and this array holds {array.dtype}")
    low, high = float(array.min(initial=0)), float(array.max(initial=0))
    top = white_level(high / (1 + ROUNDING))
    if not (top <= 255 and low >= -ROUNDING * top):  # A NaN fails both of these.
        raise PictureError(
            f"pixels must run from 0 to 1 or from 0 to 255, and these run from {low:g} to {high:g}"
        )
    if array.dtype == np.uint8 and top == 255:
        return array
    return np.asarray(np.rint((array * np.float32(255 / top)).clip(0, 255)), np.uint8)
