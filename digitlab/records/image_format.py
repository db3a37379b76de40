"""What a data set's images have in common: their shape, and how handwriting sits in them."""

from typing import NotRequired, TypedDict


class Levels(TypedDict):
    """How the numbers in a source's tables become bright ink from 0 to 255."""

    low: float
    high: float
    dark: bool
    transposed: bool


class ImageFormat(TypedDict):
    height: int
    width: int
    handwriting: bool
    box: int  # the usual length of the ink's longer side, in pixels
    shortest: int  # the least such length
    longest: int  # the greatest such length
    slack: float  # how far the ink's centre of mass strays from the middle, in pixels
    levels: NotRequired[Levels]  # unless the source was pictures
    color: NotRequired[bool]  # whether images have a last axis for red, green and blue
    keeps_shape: NotRequired[bool]  # otherwise pictures and inputs are stretched to fit


MNIST_FORMAT = ImageFormat(
    height=28, width=28, handwriting=True, box=20, shortest=16, longest=20, slack=0.5
)


def image_shape(image_format: ImageFormat) -> tuple[int, ...]:
    """Return the shape of one image. A grey one has no axis for channels."""
    height, width = image_format["height"], image_format["width"]
    return (height, width, 3) if image_format.get("color") else (height, width)


def input_sides(image_format: ImageFormat, size: int) -> tuple[int, int]:
    """Return the height and width of the network's input, whose longer side is `size`."""
    if not image_format.get("keeps_shape"):
        return size, size
    scale = size / max(image_format["height"], image_format["width"])
    return max(1, round(scale * image_format["height"])), max(
        1, round(scale * image_format["width"])
    )


def writing_fraction(image_format: ImageFormat) -> float:
    """Return the fraction of an image's longer side that its writing usually spans."""
    return image_format["box"] / max(image_format["height"], image_format["width"])
