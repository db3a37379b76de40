"""From the arrays that a user has to images as the pipeline knows them."""

import math
import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from digitlab.settings.recipes import SAMPLE
from digitlab.sources.decode import decode
from digitlab.sources.levels import as_grey, channels_last, paper_is_bright, usual_range
from digitlab.sources.table import SMALLEST_SIDE
from digitlab.support.form import Form, Levels, apply_levels, looks_handwritten, measure_form
from digitlab.support.project import packed_files
from digitlab.support.splits import SPLITS

JUDGED = 2000  # images on which the ink is judged
OUTLIERS = 0.001  # the fraction of pixels at each end that may lie far off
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


def find_form(values: NDArray[Any]) -> Form:
    """Work out what the training images' numbers mean, as the pipeline does for an array."""
    values = channels_last(values, "X")
    sample = values[:: max(1, len(values) // JUDGED)]
    low, high = usual_range(*_extremes(values))
    levels = Levels(low=low, high=max(high, low + 1e-6), dark=False, transposed=False)
    is_colour = sample.ndim == 4 and bool(np.any(sample[..., 1:] != sample[..., :1]))
    levels["dark"] = not is_colour and paper_is_bright(apply_levels(as_grey(sample), levels))
    grey = apply_levels(as_grey(sample), levels)
    form = measure_form(grey, not is_colour and looks_handwritten(grey))
    return form | {"levels": levels, "color": is_colour, "keeps_shape": True}


def as_images(values: NDArray[Any], form: Form) -> NDArray[np.uint8]:
    """Return images from 0 to 255, on the scale of the training images."""
    values, levels = channels_last(values, "X"), form["levels"]
    low, high = _extremes(values)
    span = (high - low) / (levels["high"] - levels["low"])
    if span and values[0].size >= SMALLEST_SIDE**2 and not 1 / OTHER_SCALE < span < OTHER_SCALE:
        warnings.warn(
            f"These pixels run from {low:g} to {high:g}, and those in training ran from "
            f"{levels['low']:g} to {levels['high']:g}. Are they on another scale?",
            stacklevel=2,
        )
    return apply_levels(values if form["color"] else as_grey(values), levels)


def _extremes(values: NDArray[Any]) -> tuple[float, float]:
    """Standardising makes rare pixels huge, and they must not squeeze all others into one level."""
    low, high = float(values.min()), float(values.max())
    if low >= 0:
        return low, high
    sample = values[:: max(1, len(values) // JUDGED)]
    usual_low, usual_high = map(float, np.quantile(sample, [OUTLIERS, 1 - OUTLIERS]))
    has_outliers = 0 < usual_high - usual_low < (high - low) / 2
    return (usual_low, usual_high) if has_outliers else (low, high)
