"""What paper, neighbouring digits and a camera do to a digit."""

import cv2
import numpy as np
from numpy.random import Generator

from digitlab.pictures.raster import Grey, scaled
from shipping.glyphs import HEIGHT


def photograph(left: Grey, digit: Grey, right: Grey, rng: Generator) -> Grey:
    """Return a small, grey picture of a digit. Its edges may cut through its neighbours."""
    ink = _cropped(left, digit, right, rng)
    height = np.exp(rng.uniform(np.log(13), np.log(60)))
    ink = scaled(ink, height / HEIGHT)
    pressure = 1 + _clouds(ink.shape, height / 3, rng) * rng.uniform(0, 0.5) ** 2
    ink = ink / ink.max() * pressure.clip(0.3, 1)
    darkness = 1 - (1 - ink) * (1 - _pattern(ink.shape, rng))

    darkness = cv2.GaussianBlur(darkness, (0, 0), rng.uniform(0.3, 0.6 + height / 40))
    contrast = rng.uniform(0.25, 1)
    grey = rng.uniform(120, 245) * (1 - contrast * darkness / darkness.max())
    grey += rng.standard_normal(ink.shape) * rng.uniform(0, 6) * contrast
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 100))]
    _, file = cv2.imencode(".jpg", grey.clip(0, 255).astype(np.uint8), quality)
    return np.asarray(cv2.imdecode(file, cv2.IMREAD_GRAYSCALE), np.float32)


def _cropped(left: Grey, digit: Grey, right: Grey, rng: Generator) -> Grey:
    """The digit's ink with a margin, into which a neighbour or a ruled line may reach."""
    room = 3 * HEIGHT
    ink = np.pad(digit, room)
    if rng.random() < 0.4:
        starts = room - left.shape[1], room + digit.shape[1]
        for neighbour, start in zip((left, right), starts, strict=True):
            y, x = room + rng.integers(-8, 9), start + rng.integers(-7, 8)
            place = ink[y : y + neighbour.shape[0], x : x + neighbour.shape[1]]
            if rng.random() < 0.7:
                np.maximum(place, neighbour, out=place)
        margins = rng.integers(-2, 7, 4)
    else:
        margins = rng.integers(-2, rng.choice([8, 30]), 4)
    if rng.random() < 0.06:
        line = room + len(digit) + int(rng.integers(-6, 4))
        ink[line : line + 2] = np.maximum(ink[line : line + 2], rng.uniform(0.4, 1))
    top, bottom, before, after = margins + 2
    return ink[room - top : room + len(digit) + bottom, room - before : after - room]


def _pattern(shape: tuple[int, ...], rng: Generator) -> Grey:
    """Mostly nothing, and otherwise a cheque's fine, wavy lines."""
    pattern = np.zeros(shape, np.float32)
    y, x = np.indices(shape, np.float32)
    for _ in range(rng.choice(3, p=[0.65, 0.2, 0.15])):
        angle, period = rng.uniform(0, np.pi), rng.uniform(3, 9)
        waves = _clouds(shape, rng.uniform(20, 60), rng) * rng.uniform(0, 4)
        across = (y * np.cos(angle) + x * np.sin(angle) + waves) % period
        lines = (rng.uniform(0.8, 1.3) - np.abs(across - period / 2)).clip(0, 1)
        pattern = np.maximum(pattern, lines * rng.uniform(0.1, 0.5))
    return pattern


def _clouds(shape: tuple[int, ...], size: float, rng: Generator) -> Grey:
    """Smooth noise, with features of about this size and a deviation of about 1."""
    coarse = rng.standard_normal([int(side / size) + 2 for side in shape], np.float32)
    return np.asarray(cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC), np.float32)
