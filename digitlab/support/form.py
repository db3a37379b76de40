"""The form that a data set's images share: their shape, and how handwriting sits in them."""

from typing import Any, NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray

CHUNK = 10_000
PIXELS_AT_ONCE = 2**20
WIDEST_PEN = 0.18  # as a share of a character's length


class Levels(TypedDict):
    """How the numbers in a source's tables become bright ink from 0 to 255."""

    low: float
    high: float
    dark: bool
    transposed: bool


class Form(TypedDict):
    height: int
    width: int
    handwriting: bool
    box: int  # the usual length of the ink's longer side...
    shortest: int  # ...and its extremes
    longest: int
    slack: float  # how far the ink's centre of mass strays from the middle, in pixels
    levels: NotRequired[Levels]  # unless the source was pictures
    color: NotRequired[bool]  # whether images have a last axis for red, green and blue
    keeps_shape: NotRequired[bool]  # otherwise pictures and inputs are stretched to fit


MNIST_FORM = Form(height=28, width=28, handwriting=True, box=20, shortest=16, longest=20, slack=0.5)


def image_shape(form: Form) -> tuple[int, ...]:
    """Return the shape of one image. A grey one has no axis for channels."""
    height, width = form["height"], form["width"]
    return (height, width, 3) if form.get("color") else (height, width)


def input_sides(form: Form, size: int) -> tuple[int, int]:
    """Return the height and width of the network's input, whose longer side is `size`."""
    if not form.get("keeps_shape"):
        return size, size
    scale = size / max(form["height"], form["width"])
    return max(1, round(scale * form["height"])), max(1, round(scale * form["width"]))


def apply_levels(values: NDArray[Any], levels: Levels) -> NDArray[np.uint8]:
    images, low, high = values, levels["low"], levels["high"]
    if values.dtype != np.uint8 or (low, high) != (0, 255):
        images = np.empty(values.shape, np.uint8)
        count = max(1, PIXELS_AT_ONCE // values[0].size)
        for start in range(0, len(values), count):
            part = (values[start : start + count].astype(np.float32) - low) * (255 / (high - low))
            images[start : start + count] = np.rint(part.clip(0, 255))
    images = 255 - images if levels["dark"] else images
    return images.swapaxes(1, 2) if levels["transposed"] else images


def placement(images: NDArray[np.uint8]) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """The longer side of each image's ink, and how far its centre of mass is off the middle."""
    sides, offsets = [], []
    for profile in (
        np.einsum("nyx->ny", images, dtype="u2"),
        np.einsum("nyx->nx", images, dtype="u2"),
    ):
        length, inked = profile.shape[1], profile > 0
        sides.append(length - inked.argmax(axis=1) - inked[:, ::-1].argmax(axis=1))
        centres = profile @ np.arange(length) / profile.sum(axis=1).clip(min=1)
        offsets.append(np.abs(centres - length // 2) * inked.any(axis=1))
    return np.maximum(*sides), np.maximum(*offsets)


def pen_width(ink: NDArray[np.bool_]) -> float:
    """Twice the area over the outline, which on a grid of pixels is 4 / pi times too long."""
    area = int(np.count_nonzero(ink))
    joins = np.count_nonzero(ink[1:] & ink[:-1]) + np.count_nonzero(ink[:, 1:] & ink[:, :-1])
    return 2.5 * area / max(4 * area - 2 * int(joins), 1)


def looks_handwritten(images: NDArray[np.uint8]) -> bool:
    """Whether the ink mostly forms thin strokes."""
    sample = images[:: max(1, len(images) // 500)]
    widths = np.array([*map(pen_width, sample > sample.max() // 6)]) - 1  # less the blurred edge
    return bool(np.median(widths / placement(sample)[0]) < WIDEST_PEN)


def measure_form(images: NDArray[np.uint8], handwriting: bool) -> Form:
    chunks = [placement(images[start : start + CHUNK]) for start in range(0, len(images), CHUNK)]
    sides, offsets = map(np.concatenate, zip(*chunks, strict=True))
    return Form(
        height=images.shape[1],
        width=images.shape[2],
        handwriting=handwriting,
        box=int(np.median(sides)),
        shortest=int(sides.min()),
        longest=int(sides.max()),
        slack=float(offsets.max()),
    )
