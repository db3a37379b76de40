"""From the arrays that a user has to images as the pipeline knows them."""

import math
import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from digitlab.pictures.pixels import (
    apply_levels,
    as_grey,
    has_colour,
    paper_is_bright,
    scale_mismatch,
    some_of,
    usual_range,
)
from digitlab.pictures.strokes import looks_handwritten, measure_format
from digitlab.project.library import packed_files
from digitlab.records.image_format import ImageFormat, Levels
from digitlab.records.splits import SPLITS
from digitlab.settings.recipes import SAMPLE
from digitlab.sources.decode import decode
from digitlab.sources.levels import grey_or_rgb
from digitlab.sources.table import SMALLEST_SIDE

OUTLIERS = 0.001  # This fraction of the pixels may lie far off, at each end of their range.
OTHER_SCALE = 8  # New images whose range is so many times wider or narrower get a warning.


def load_source(
    path: str | os.PathLike[str] | None = None,
) -> dict[str, tuple[NDArray[np.uint8], NDArray[np.str_]]]:
    """Return the images and labels of each part of a source, as `digitlab add` would read it.

    The parts are "train" and, if the source has them, "validation" and "test". Without a path, it
    is the sample of MNIST that comes with digitlab.
    """
    dataset = decode(Path(path) if path else packed_files() / SAMPLE)
    labels = np.array(dataset.classes)[dataset.labels]
    masks = {SPLITS[part]: dataset.parts == part for part in np.unique(dataset.parts)}
    return {name: (dataset.images[mask], labels[mask]) for name, mask in masks.items()}


def image_shape_of(shape: tuple[int, ...], given: tuple[int, ...] | None) -> tuple[int, ...]:
    """Return the shape of one image, from that of one sample of X."""
    count = math.prod(shape)
    if given and math.prod(given) != count:
        raise ValueError(f"shape is {given}, but each image has {count:,} values.")
    if given or len(shape) > 1:
        return tuple(given or shape)
    if math.isqrt(count) ** 2 == count:
        return math.isqrt(count), math.isqrt(count)
    if count < SMALLEST_SIDE**2:  # So few numbers are taken for one row of pixels.
        return 1, count
    raise ValueError(
        f"rows of {count:,} pixels are no square images. Pass X as (images, height, width), "
        "or give shape=(height, width)."
    )


def find_format(values: NDArray[Any]) -> ImageFormat:
    """Work out what the training images' numbers mean, as the pipeline does for an array."""
    values = grey_or_rgb(values, "X")
    low, high = usual_range(*_extremes(values))
    levels = Levels(low=low, high=max(high, low + 1e-6), dark=False, transposed=False)
    color, grey = has_colour(some_of(values)), as_grey(some_of(values))
    levels["dark"] = not color and paper_is_bright(apply_levels(grey, levels))
    images = apply_levels(grey, levels)
    image_format = measure_format(images, handwriting=not color and looks_handwritten(images))
    return image_format | {"levels": levels, "color": color, "keeps_shape": True}


def as_images(values: NDArray[Any], image_format: ImageFormat) -> NDArray[np.uint8]:
    """Return images from 0 to 255, on the scale of the training images."""
    values, levels = grey_or_rgb(values, "X"), image_format["levels"]
    mismatch = scale_mismatch(*_extremes(values), levels, OTHER_SCALE)
    if mismatch and values[0].size >= SMALLEST_SIDE**2:
        warnings.warn(f"These pixels {mismatch}. Are they on another scale?", stacklevel=2)
    return apply_levels(values if image_format["color"] else as_grey(values), levels)


def _extremes(values: NDArray[Any]) -> tuple[float, float]:
    """Standardising makes rare pixels huge, and they must not squeeze all others into one level."""
    low, high = float(values.min()), float(values.max())
    if low >= 0:
        return low, high
    usual_low, usual_high = map(float, np.quantile(some_of(values), [OUTLIERS, 1 - OUTLIERS]))
    has_outliers = 0 < usual_high - usual_low < (high - low) / 2
    return (usual_low, usual_high) if has_outliers else (low, high)
