"""Measuring handwriting: where its ink lies, and how thick its strokes are."""

import numpy as np
from numpy.typing import NDArray

from digitlab.records.image_format import ImageFormat

IMAGES_AT_ONCE = 10_000
# A pen's stroke is at most this fraction of a character's length.
WIDEST_PEN = 0.18


def placement(images: NDArray[np.uint8]) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Return the longer side of each image's ink, and how far its centre is from the middle."""
    ink_in_rows = np.einsum("nyx->ny", images, dtype=np.uint16)
    ink_in_columns = np.einsum("nyx->nx", images, dtype=np.uint16)
    sides, offsets = [], []
    for profile in ink_in_rows, ink_in_columns:
        length, has_ink = profile.shape[1], profile > 0
        margins = has_ink.argmax(axis=1) + has_ink[:, ::-1].argmax(axis=1)
        sides.append(length - margins)
        centres = profile @ np.arange(length) / profile.sum(axis=1).clip(min=1)
        offsets.append(np.where(has_ink.any(axis=1), np.abs(centres - length // 2), 0))
    return np.maximum(*sides), np.maximum(*offsets)


def pen_width(ink: NDArray[np.bool_]) -> float:
    """Return the usual width of the strokes, which is twice their area over their outline."""
    area = int(np.count_nonzero(ink))
    joins = np.count_nonzero(ink[1:] & ink[:-1]) + np.count_nonzero(ink[:, 1:] & ink[:, :-1])
    outline = 4 * area - 2 * int(joins)
    # An outline along a grid of pixels is a quarter too long, hence 2.5 and not 2.
    return 2.5 * area / max(outline, 1)


def looks_handwritten(images: NDArray[np.uint8]) -> bool:
    """Return whether the ink mostly forms thin strokes."""
    sample = images[:: max(1, len(images) // 500)]
    inks = sample > sample.max() // 6
    # A stroke's blurred edges add about one pixel to its width.
    widths = np.array([pen_width(ink) - 1 for ink in inks])
    lengths, _ = placement(sample)
    return bool(np.median(widths / lengths) < WIDEST_PEN)


def measure_format(images: NDArray[np.uint8], *, handwriting: bool) -> ImageFormat:
    starts = range(0, len(images), IMAGES_AT_ONCE)
    chunks = [placement(images[start : start + IMAGES_AT_ONCE]) for start in starts]
    sides, offsets = np.hstack(chunks)
    return ImageFormat(
        height=images.shape[1],
        width=images.shape[2],
        handwriting=handwriting,
        box=int(np.median(sides)),
        shortest=int(sides.min()),
        longest=int(sides.max()),
        slack=float(offsets.max()),
    )
