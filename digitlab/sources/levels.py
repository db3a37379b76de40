"""Finding the range and the kind of the images in a source's tables and arrays."""

import re
import string
from typing import Any

import numpy as np
from numpy.typing import NDArray

from digitlab.errors import DigitlabError
from digitlab.pictures.pixels import (
    JUDGED_IMAGES,
    apply_levels,
    as_grey,
    channels_last,
    has_colour,
    paper_is_bright,
    scale_mismatch,
    some_of,
    usual_range,
)
from digitlab.pictures.strokes import looks_handwritten
from digitlab.records.dataset import TRAIN
from digitlab.records.image_format import Levels
from digitlab.sources.layout import MAX_SIDE, Layout, settled_by
from digitlab.sources.parts import parts_of
from digitlab.sources.readers import Reading, split_rows
from digitlab.sources.table import Table

STRAY = 0.001  # When no more images than this fraction break a rule, those are mistakes.
OTHER_SCALE = 4  # A part whose range is so many times wider or narrower has another scale.
EMNIST_CLASSES = {
    "letters": "-" + string.ascii_uppercase,  # These count from 1.
    "byclass": string.digits + string.ascii_uppercase + string.ascii_lowercase,
    "bymerge": string.digits + string.ascii_uppercase + "abdefghnqrt",
    "balanced": string.digits + string.ascii_uppercase + "abdefghnqrt",
}


def describe_arrays(reading: Reading) -> Layout:
    """Complete a layout with what its training images show."""
    layout, first = reading.layout, reading.tables[0]
    emnist = re.match(r"emnist-(\w+)", first.file.name.lower())
    if emnist and emnist[1] in EMNIST_CLASSES and not layout.classes:
        layout = layout.changed(classes=list(EMNIST_CLASSES[emnist[1]]))

    sample = some_of(images_of(first, layout))
    color = has_colour(sample) and not layout.handwriting
    layout = layout.completed(color=color, transposed=bool(emnist))
    if not layout.levels:
        training = [each for each in reading.tables if parts_of([each.path], layout)[0] == TRAIN]
        layout = layout.changed(levels=_training_range(training, layout))
        for table in reading.tables:
            require_same_scale(table, in_shade(images_of(table, layout), layout), levels_of(layout))

    grey = as_grey(sample)
    is_dark = paper_is_bright(apply_levels(grey, levels_of(layout)))
    layout = layout.completed(ink="dark" if is_dark else "bright")
    is_writing = not layout.color and looks_handwritten(apply_levels(grey, levels_of(layout)))
    return layout.completed(handwriting=is_writing)


def levels_of(layout: Layout) -> Levels:
    low, high = layout.levels or (0, 255)
    return Levels(low=low, high=high, dark=layout.ink == "dark", transposed=bool(layout.transposed))


def images_of(table: Table, layout: Layout) -> NDArray[Any]:
    """Return a table's images as (count, height, width), or with red, green and blue last."""
    images = grey_or_rgb(split_rows(table, layout)[0], table.path)
    if images.dtype.kind == "f" and not np.isfinite(images.min() + images.max()):
        raise DigitlabError(_first_pixel(table, images, ~np.isfinite(images)) + "is not a number.")
    return images


def grey_or_rgb(images: NDArray[Any], name: str) -> NDArray[Any]:
    """Return images with no axis for channels, or with red, green and blue last."""
    images = channels_last(images)
    if images.ndim == 4 and images.shape[3] in (1, 3, 4):
        images = images[..., 0] if images.shape[3] == 1 else images[..., :3]
    if images.shape[3:] not in ((), (3,)) or max(images.shape[1:3]) > MAX_SIDE:
        raise DigitlabError(
            f"{name} has the shape {images.shape}, which is no row of images of at most "
            f"{MAX_SIDE} pixels a side."
        )
    return images


def in_shade(images: NDArray[Any], layout: Layout) -> NDArray[Any]:
    """Return images in colour or in grey, as the layout says."""
    if not layout.color:
        return as_grey(images)
    return images if images.ndim == 4 else np.stack([images] * 3, axis=3)


def require_same_scale(table: Table, images: NDArray[Any], levels: Levels) -> None:
    mismatch = scale_mismatch(float(images.min()), float(images.max()), levels, OTHER_SCALE)
    if mismatch:
        raise DigitlabError(f"the pixels of {table.path} {mismatch}. Save all parts on one scale.")


def _training_range(tables: list[Table], layout: Layout) -> list[float]:
    """Return the range of the pixels. A few odd values among bytes are refused as mistakes."""
    arrays = [in_shade(images_of(table, layout), layout) for table in tables]
    low, high = float(min(map(np.min, arrays))), float(max(map(np.max, arrays)))
    if low == high:
        raise DigitlabError(f"every pixel of {tables[0].path} is {low:g}.")
    for table, images in zip(tables, arrays, strict=True):
        if images.dtype == np.uint8 or high <= 127:
            continue
        if np.mean(_are_no_bytes(images[:JUDGED_IMAGES])) < STRAY:
            is_odd = _are_no_bytes(images)
            odd_images = is_odd.reshape(len(images), -1).any(axis=1).sum()
            if 0 < odd_images <= max(1, STRAY * len(images)):
                raise DigitlabError(
                    _first_pixel(table, images, is_odd)
                    + "is not a whole number from 0 to 255, as all others are. Is it a mistake?"
                    + settled_by(f"levels: [{low:g}, {high:g}]")
                )
    return usual_range(low, high)


def _are_no_bytes(values: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray((values < 0) | (values > 255) | (values != np.floor(values)))


def _first_pixel(table: Table, images: NDArray[Any], odd: NDArray[np.bool_]) -> str:
    row, pixel = divmod(int(odd.argmax()), odd[0].size)
    return f"{table.place(row)}: pixel {pixel} is {images[row].flat[pixel]:g}, which "
