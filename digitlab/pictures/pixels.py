"""What the numbers in an array of images mean: their range, their channels, and the ink's shade."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from digitlab.records.image_format import Levels

# White has one of these levels in pictures of 1, 8, 10, 12, 14 and 16 bits.
WHITES = 1, 255, 1023, 4095, 16383, 65535
# These are the parts of red, green and blue in a grey level.
LUMA = np.array([0.299, 0.587, 0.114], np.float32)
MOST_CHANNELS = 4  # red, green, blue and alpha
JUDGED_IMAGES = 2000
PIXELS_AT_ONCE = 2**20


def white_level(brightest: float) -> float:
    """Return the lowest usual level of white that is no darker than this pixel."""
    for white in WHITES:
        if brightest <= white:
            return float(white)
    return brightest


def usual_range(low: float, high: float) -> list[float]:
    """Return 0 to 1 or 0 to 255 where these extremes fill most of that, or else the extremes."""
    white = white_level(high)
    if white <= 255 and low >= 0 and high > white / 2:
        return [0.0, white]
    return [low, high]


def scale_mismatch(low: float, high: float, levels: Levels, factor: float) -> str:
    """Describe the mismatch if this range is so many times wider or narrower than the levels'."""
    ratio = (high - low) / (levels["high"] - levels["low"])
    if ratio == 0 or 1 / factor < ratio < factor:
        return ""
    return (
        f"run from {low:g} to {high:g}, and the training images' "
        f"from {levels['low']:g} to {levels['high']:g}"
    )


def apply_levels(values: NDArray[Any], levels: Levels) -> NDArray[np.uint8]:
    """Return upright images with bright ink, from 0 to 255."""
    images, low, high = values, levels["low"], levels["high"]
    if values.dtype != np.uint8 or (low, high) != (0, 255):
        images = np.empty(values.shape, np.uint8)
        count = max(1, PIXELS_AT_ONCE // values[0].size)
        for start in range(0, len(values), count):
            part = (values[start : start + count].astype(np.float32) - low) * (255 / (high - low))
            images[start : start + count] = np.rint(part.clip(0, 255))
    if levels["dark"]:
        images = 255 - images
    return images.swapaxes(1, 2) if levels["transposed"] else images


def channels_last(images: NDArray[Any]) -> NDArray[Any]:
    """Move the channels of a batch to its last axis, if they come first as they do in PyTorch."""
    if images.ndim == 4 and images.shape[1] <= MOST_CHANNELS < images.shape[3]:
        return np.moveaxis(images, 1, 3)
    return images


def as_grey(images: NDArray[Any]) -> NDArray[Any]:
    if images.ndim == 3:
        return images
    grey = np.array([image @ LUMA for image in images])
    return grey if images.dtype.kind == "f" else np.rint(grey).astype(images.dtype)


def some_of(images: NDArray[Any]) -> NDArray[Any]:
    """Return an even sample of the images, which is enough to judge them all by."""
    return images[:: max(1, len(images) // JUDGED_IMAGES)]


def has_colour(images: NDArray[Any]) -> bool:
    return images.ndim == 4 and bool(np.any(images[..., 1:] != images[..., :1]))


def paper_is_bright(images: NDArray[np.uint8]) -> bool:
    """Return whether most pixels are bright, and those at the rim are brighter than the rest."""
    rim = np.concatenate([images[:, [0, -1]], images[:, :, [0, -1]].swapaxes(1, 2)], axis=2)
    return bool(np.median(images) > 127 and rim.mean() > images.mean())
