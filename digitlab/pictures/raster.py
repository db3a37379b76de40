"""Boxes, and the few operations on images that all steps share."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

Grey = NDArray[np.float32]
Points = NDArray[np.float32]  # a row of x and y for each
Mask = NDArray[np.bool_]


class Box(NamedTuple):
    """A rectangle of pixels. Its right and bottom lie just outside it."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def of(cls, image: Grey) -> Box:
        return cls(0, 0, image.shape[1], image.shape[0])

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(max(self.top, 0), self.bottom), slice(max(self.left, 0), self.right)

    def grown(self, across: float, down: float) -> Box:
        x, y = round(across), round(down)
        return Box(self.left - x, self.top - y, self.right + x, self.bottom + y)

    def shared(self, other: Box) -> tuple[int, int]:
        """Return the width and the height that two boxes share. A negative one is a gap."""
        across = min(self.right, other.right) - max(self.left, other.left)
        return across, min(self.bottom, other.bottom) - max(self.top, other.top)

    def gap(self, other: Box) -> int:
        return -min(self.shared(other))

    def overlaps(self, other: Box) -> bool:
        """Two lines of text that only graze each other do not count as overlapping."""
        across, down = self.shared(other)
        return across > 0 and down > 0.3 * min(self.height, other.height)

    def holds(self, other: Box) -> bool:
        return around([self, other]) == self

    def moved(self, matrix: Points) -> Box:
        corners = [(x, y) for x in (self.left, self.right) for y in (self.top, self.bottom)]
        return around_points(np.array(corners), matrix)


def around_points(points: Points, matrix: Points) -> Box:
    """Return the box around these points, after an affine matrix has moved them."""
    places = points @ matrix[:, :2].T + matrix[:, 2]
    return Box(*map(round, [*places.min(axis=0), *places.max(axis=0)]))


def around(boxes: list[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return Box(min(lefts), min(tops), max(rights), max(bottoms))


def bounds(mask: Mask) -> Box:
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return Box(left, top, left + width, top + height)


def components(mask: Mask) -> tuple[NDArray[np.int32], dict[int, Box]]:
    """Return each pixel's connected component, numbered from 1, and each component's box."""
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    rows = enumerate(statistics[1:].tolist(), start=1)
    return np.asarray(labels, np.int32), {n: Box(x, y, x + w, y + h) for n, (x, y, w, h, _) in rows}


def resized(image: Grey, height: float, width: float) -> Grey:
    size = max(1, round(width)), max(1, round(height))
    is_shrinking = height * width < image.shape[0] * image.shape[1]
    method = cv2.INTER_AREA if is_shrinking else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image, size, interpolation=method), np.float32)


def scaled(image: Grey, factor: float) -> Grey:
    return resized(image, image.shape[0] * factor, image.shape[1] * factor)


def morphed(image: Grey, operation: int, height: float, width: float) -> Grey:
    """Apply one of OpenCV's morphological operations, with a rectangle of about this size."""
    window = np.ones((odd(height), odd(width)), np.uint8)
    return np.asarray(cv2.morphologyEx(image, operation, window), np.float32)


def odd(side: float) -> int:
    """Return a window's side as an odd number, so that the window has a middle pixel."""
    return round(side) // 2 * 2 + 1
