"""The few operations on images that all steps share, as OpenCV does them."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

Grey = NDArray[np.float32]
Mask = NDArray[np.bool_]
Labels = NDArray[np.int32]  # 0 for the background, and a number for each part
Image = NDArray[Any]

SAMPLE = 2500  # pixels that are enough for a quantile

cv2.setNumThreads(1)  # pictures are small, and the cores go to several at once


class Box(NamedTuple):
    left: int
    top: int
    right: int  # these two lie just outside
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def length(self) -> int:
        return max(self.right - self.left, self.bottom - self.top)

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def moved(self, x: int, y: int) -> "Box":
        return Box(self.left + x, self.top + y, self.right + x, self.bottom + y)

    def is_at_edge(self, height: int, width: int) -> bool:
        return 0 in (self.left, self.top, width - self.right, height - self.bottom)

    def gap(self, other: "Box") -> int:
        """Negative if the two overlap."""
        across = max(self.left - other.right, other.left - self.right)
        return max(across, self.top - other.bottom, other.top - self.bottom)


def around(boxes: list[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return Box(min(lefts), min(tops), max(rights), max(bottoms))


def bounds(mask: Mask) -> Box:
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return Box(left, top, left + width, top + height)


def components(mask: Mask) -> tuple[Labels, dict[int, Box]]:
    """The connected parts, and the box of each. OpenCV's own statistics are far slower."""
    labels = np.asarray(cv2.connectedComponents(mask.view(np.uint8))[1], np.int32)
    outlines, tree = cv2.findContours(mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    boxes = {}
    for number, outline in enumerate(outlines):
        if tree[0, number, 3] < 0:  # not a hole's
            (x, y), (left, top, width, height) = outline[0, 0], cv2.boundingRect(outline)
            boxes[int(labels[y, x])] = Box(left, top, left + width, top + height)
    return labels, dict(sorted(boxes.items()))


def slant(ink: Grey) -> float:
    """How far it leans to the right, as a share of its height."""
    moments = cv2.moments(ink)
    return -moments["mu11"] / max(moments["mu02"], 1e-6)


def elongation(ink: Grey) -> float:
    """Its length over its breadth, in whichever direction it lies."""
    moments = cv2.moments(ink)
    spread = [[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]]
    least, most = np.linalg.eigvalsh(spread).clip(min=1e-6)
    return float(np.sqrt(most / least))


def scaled(image: Grey, factor: float) -> Grey:
    return resized(image, *(max(1, round(side * factor)) for side in image.shape))


def resized(image: Grey, height: int, width: int) -> Grey:
    if image.shape == (height, width):
        return image
    method = cv2.INTER_AREA if height * width < image.size else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image, (width, height), interpolation=method), np.float32)


def padded(image: Image, down: int, across: int, repeat: bool = False) -> Image:
    """With zeros, or with the edge repeated."""
    border = cv2.BORDER_REPLICATE if repeat else cv2.BORDER_CONSTANT
    return cv2.copyMakeBorder(image, down, down, across, across, border)


def dilated(image: Image, height: int, width: int) -> Image:
    """Each pixel becomes the highest within a window."""
    return _morphed(image, cv2.MORPH_DILATE, height, width)


def closed(image: Image, height: int, width: int) -> Image:
    """Paint over whatever is dark and too narrow to hold the window."""
    return _morphed(image, cv2.MORPH_CLOSE, height, width)


def opened(image: Image, height: int, width: int) -> Image:
    """The same for whatever is light."""
    return _morphed(image, cv2.MORPH_OPEN, height, width)


def _morphed(image: Image, operation: int, height: int, width: int) -> Image:
    window = np.ones((height | 1, width | 1), np.uint8)  # odd, so that it has a middle
    numbers = image.view(np.uint8) if image.dtype == bool else image
    return cv2.morphologyEx(numbers, operation, window).view(image.dtype)


def quantiles(values: Image, *shares: float) -> list[float]:
    """Close to `np.quantile`, whose fixed cost would be most of a small picture's time."""
    ordered = np.sort(values.ravel()[:: values.size // SAMPLE | 1])
    return [float(ordered[round(share * (len(ordered) - 1))]) for share in shares]
