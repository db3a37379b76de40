"""Taking an array of pixels for one picture, or for a batch of them."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from digitlab.pictures.opening import MAX_PIXELS, TOO_LARGE, PictureError
from digitlab.support.form import Form, image_shape

CHANNELS = 1, 2, 3, 4  # grey and RGB, each with alpha or without
ROUNDING = 0.05  # levels may stray past their range by this share of it, as after resizing


def as_images(array: NDArray[Any], form: Form) -> tuple[list[Image.Image], bool]:
    """The pictures, and whether the array is a batch."""
    shape = image_shape(form)
    if array.ndim in (1, 2) and array.shape[-1] == math.prod(shape) != shape[1]:  # flat rows
        array = array.reshape(*array.shape[:-1], *shape)
    if array.ndim == 4 and array.shape[-1] not in CHANNELS:  # channels first, as in PyTorch
        array = np.moveaxis(array, 1, -1)
    if array.ndim == 2 or (array.ndim == 3 and array.shape[-1] not in CHANNELS):
        array = array[..., None]
    if array.ndim not in (3, 4) or array.shape[-1] not in CHANNELS or 0 in array.shape[-3:]:
        raise PictureError(
            f"an array of shape {array.shape} is no picture. Give (height, width), with an axis "
            "for colours after those or one for a batch before them."
        )
    if array.shape[-3] * array.shape[-2] > MAX_PIXELS:
        raise PictureError(TOO_LARGE)
    pixels = _as_bytes(array).reshape(-1, *array.shape[-3:])
    pixels = pixels[..., 0] if pixels.shape[-1] == 1 else pixels
    return [Image.fromarray(each) for each in pixels], array.ndim == 4


def _as_bytes(array: NDArray[Any]) -> NDArray[np.uint8]:
    if array.dtype.kind not in "biuf":
        raise PictureError(f"pixels must be numbers, and this array holds {array.dtype}")
    low, high = float(array.min(initial=0)), float(array.max(initial=0))
    top = 1 if high <= 1 + ROUNDING else 255
    if not -ROUNDING * top <= low <= high <= (1 + ROUNDING) * top:  # also if any is not a number
        raise PictureError(
            f"pixels must run from 0 to 1 or from 0 to 255, and these run from {low:g} to {high:g}"
        )
    if array.dtype == np.uint8 and top == 255:
        return array
    return np.asarray(np.rint((array * np.float32(255 / top)).clip(0, 255)), np.uint8)
