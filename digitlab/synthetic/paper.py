"""What lies behind writing and what a camera does to it, and pictures of other things."""

import cv2
import numpy as np
from numpy.random import Generator

from digitlab.pictures.raster import Grey

Shape = tuple[int, ...]


def clouds(shape: Shape, size: float, rng: Generator) -> Grey:
    """Smooth noise, with features of about this size and a deviation of about 1."""
    coarse = rng.standard_normal([int(side / size) + 2 for side in shape], np.float32)
    return np.asarray(cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC), np.float32)


def stripes(shape: Shape, angle: float, period: float, width: float, waves: Grey | float) -> Grey:
    y, x = np.indices(shape, np.float32)
    across = (y * np.cos(angle) + x * np.sin(angle) + waves) % period
    return np.asarray((width / 2 + 0.5 - np.abs(across - period / 2)).clip(0, 1), np.float32)


def pattern(shape: Shape, height: float, rng: Generator) -> Grey:
    """Nothing, a cheque's fine lines, ruling, squares or grain, as a share of the ink."""
    marks, choice = np.zeros(shape, np.float32), rng.random()
    if choice < 0.25:
        for _ in range(rng.integers(1, 3)):
            angle = rng.normal(0, 0.1) if rng.random() < 0.5 else rng.uniform(0, np.pi)
            waves = clouds(shape, rng.uniform(20, 60), rng) * rng.uniform(0, 4)
            lines = stripes(shape, angle, rng.uniform(3, 9), rng.uniform(0.7, 1.6), waves)
            marks = np.maximum(marks, lines * rng.uniform(0.1, 0.55))
    elif choice < 0.42:
        angle, period = rng.normal(0, 0.03), height * rng.uniform(0.5, 2.2)
        width, darkness = rng.uniform(0.8, 2), rng.uniform(0.15, 0.9)
        for turn in (0, np.pi / 2)[: rng.integers(1, 3)]:
            lines = stripes(shape, angle + turn, period, width, rng.uniform(0, period))
            marks = np.maximum(marks, lines * darkness)
    elif choice < 0.52:
        marks += np.abs(clouds(shape, rng.uniform(1.5, 5), rng)) * rng.uniform(0.03, 0.15)
    for _ in range(rng.poisson(2) if rng.random() < 0.3 else 0):  # specks and slips of the pen
        start = rng.integers(shape[::-1])
        end = start + np.rint(rng.normal(0, height / 16, 2)).astype(int)
        cv2.line(marks, start.tolist(), end.tolist(), rng.uniform(0.3, 1), int(rng.integers(1, 3)))
    return marks


def things(shape: Shape, rng: Generator) -> Grey:
    """Overlapping shapes of all sizes, whose statistics are close to those of photos."""
    picture = np.full(shape, rng.choice([0, 1, rng.random()]), np.float32)
    for _ in range(int(np.exp(rng.uniform(0, 5.5)))):
        middle, shade = rng.uniform(0.1, 0.9, 2) * shape[::-1], rng.random()
        radii = np.exp(rng.uniform(np.log(3), np.log(max(shape) / 2)) + rng.normal(0, 0.4, 2))
        if rng.random() < 0.5:
            cv2.ellipse(picture, (middle.tolist(), (2 * radii).tolist(), 180 * shade), shade, -1)
        else:
            corners = middle + radii * rng.normal(size=(rng.integers(3, 8), 2))
            cv2.fillPoly(picture, [corners.astype(np.int32)], shade)
    roughness, slope = rng.uniform(0, 0.1), rng.uniform(-0.2, 0.5)
    for size in 2, 4, 8, 16, 32:
        picture += clouds(shape, size, rng) * roughness * (size / 8) ** slope
    return picture.clip(0, 1)


def photographed(darkness: Grey, blur: float, rng: Generator) -> Grey:
    """From 0 for paper and 1 for ink to grey levels, with shade, blur, noise and JPEG's faults."""
    shape, contrast = darkness.shape, rng.uniform(0.25, 1)
    if rng.random() < 0.15:  # drawn on a screen
        return np.asarray(np.rint(255 * (1 - darkness)), np.float32)
    light = rng.uniform(120, 245) * (1 + rng.uniform(0, 0.07) * clouds(shape, max(shape), rng))
    if rng.random() < 0.15:  # a shadow, or the edge of the sheet
        edge = np.tanh((clouds(shape, 2 * max(shape), rng) - 0.7) * rng.uniform(5, 100))
        light *= 1 - rng.uniform(0.1, 0.8) * (1 + edge) / 2
    grey = cv2.GaussianBlur(light * (1 - contrast * darkness), (0, 0), blur)
    grey += rng.standard_normal(shape, np.float32) * rng.uniform(0, 7) * contrast
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(40, 100))]
    _, file = cv2.imencode(".jpg", grey.clip(0, 255).astype(np.uint8), quality)
    return np.asarray(cv2.imdecode(file, cv2.IMREAD_GRAYSCALE), np.float32)
