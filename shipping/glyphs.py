"""Single digits: from MNIST, from pen strokes and from fonts."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
from matplotlib import get_data_path
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from scipy.interpolate import CubicSpline

from digitlab.pictures.raster import Grey, Mask, bounds, scaled
from shipping.styles import STYLES

HEIGHT, CANVAS = 60, 112  # of a glyph and of its drawing, in pixels
FONTS = "DejaVuS*[!y].ttf", "STIXGeneral*.ttf", "cm[brst][!y]*.ttf"  # those that Matplotlib ships


class Writer:
    """One hand, or one font: its characters share a pen and a slant."""

    def __init__(self, images: NDArray[np.uint8], labels: NDArray[np.int64], rng: Generator):
        self.images, self.labels, self.rng = images, labels, rng
        self.hand = rng.choice(
            ["as it is", "redrawn", "styled", "print"], p=[0.25, 0.17, 0.48, 0.1]
        )
        self.pen = float(np.exp(rng.uniform(np.log(1.8), np.log(10))))
        self.slant = rng.normal(0.15, 0.22) if self.hand == "styled" else rng.normal(0, 0.1)
        self.width = float(np.exp(rng.normal(0, 0.1 if self.hand == "print" else 0.15)))
        self.font = _fonts()[rng.integers(len(_fonts()))], int(rng.integers(3))  # and its weight

    def digit(self) -> tuple[Grey, int]:
        """Closely cropped ink, about HEIGHT high, and its label."""
        number = self.rng.integers(len(self.labels))
        label = int(self.labels[number])
        if self.hand == "print":
            drawing = _typeset(str(label), *self.font)
        elif self.hand == "styled":
            drawing = self._stroked(self.rng.choice(STYLES[str(label)]))
        else:
            drawing = _enlarged(self.images[number])
        return self._written(drawing), label

    def _stroked(self, style: str) -> Grey:
        drawing = np.zeros((CANVAS, CANVAS), np.uint8)
        size = HEIGHT * np.array([self.rng.uniform(0.45, 0.85), 1])
        shaken = np.moveaxis(np.indices((10, 10)), 0, -1) + self.rng.normal(0, 0.38, (10, 10, 2))
        for stroke in style.split("|"):
            points = np.array([shaken[divmod(int(point), 10)] for point in stroke.split()])
            along = np.cumsum([0, *(np.hypot(*np.diff(points, axis=0).T) + 0.1) ** 0.5])
            curve = CubicSpline(along, points, bc_type="natural")(np.linspace(0, along[-1], 40))
            pixels = np.rint((curve / 9 - 0.5) * size + CANVAS / 2).astype(np.int32)
            cv2.polylines(
                drawing, [pixels], isClosed=False, color=255, thickness=3, lineType=cv2.LINE_AA
            )
        return np.asarray(drawing / 255, np.float32)

    def _written(self, drawing: Grey) -> Grey:
        """Slant and bend a drawing, and go over it with this writer's pen."""
        rng, printed = self.rng, self.hand == "print"
        y, x = np.indices(drawing.shape, np.float32) - CANVAS / 2
        turn = rng.normal(0, 0.02 if printed else 0.08)
        places = np.dstack([(x + (self.slant + turn) * y) / self.width, y - turn * x])
        bends = rng.normal(0, 0.3 if printed else 1.8, (6, 6, 2))
        places += cv2.resize(bends, drawing.shape, interpolation=cv2.INTER_CUBIC) + CANVAS / 2
        ink = np.asarray(
            cv2.remap(drawing, places.astype(np.float32), None, cv2.INTER_LINEAR), np.float32
        )
        if not printed and self.hand != "as it is":
            ink = _redrawn(ink, self.pen)
        return np.asarray(ink[bounds(ink > 0.3 * ink.max()).slices] / ink.max(), np.float32)


def _enlarged(image: NDArray[np.uint8]) -> Grey:
    large = cv2.resize(image / np.float32(255), None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC)
    margin = (CANVAS - len(large)) // 2
    return np.asarray(np.pad(large.clip(0, 1), margin), np.float32)


def _redrawn(ink: Grey, pen: float) -> Grey:
    line = centre_line(ink > 0.45 * ink.max())
    distance = cv2.distanceTransform((~line).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    return np.asarray((pen / 2 + 0.5 - distance).clip(0, 1), np.float32)


def centre_line(mask: Mask) -> Mask:
    """Guo and Hall's thinning: peel pixels off two sides in turn, until a line is left."""
    neighbours = np.array([[8, 4, 2], [16, 0, 1], [32, 64, 128]], np.float32)
    line, before = mask.astype(np.uint8), -1
    while before != cv2.countNonZero(line):
        before = cv2.countNonZero(line)
        for stays in _thinning_tables():
            rings = cv2.filter2D(line, -1, neighbours, borderType=cv2.BORDER_CONSTANT)
            line &= np.asarray(cv2.LUT(rings, stays), np.uint8)
    return line.view(bool)


@cache
def _thinning_tables() -> list[NDArray[np.uint8]]:
    """Return whether a pixel stays, for each turn and each ring of its eight neighbours."""
    ring = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(bool)
    sides, corners, next_sides = ring[:, 0::2], ring[:, 1::2], np.roll(ring[:, 0::2], -1, axis=1)
    simple = (~sides & (corners | next_sides)).sum(axis=1) == 1
    count = np.minimum((sides | corners).sum(axis=1), (corners | next_sides).sum(axis=1))
    turns = (np.roll(ring, shift, axis=1).T for shift in (0, 4))
    exposed = (~((x[1] | x[2] | ~x[7]) & x[0]) for x in turns)
    return [(~(simple & (count >= 2) & (count <= 3) & side)).astype(np.uint8) for side in exposed]


@cache
def _fonts() -> list[ImageFont.FreeTypeFont]:
    folder = Path(get_data_path(), "fonts/ttf")
    fonts = [ImageFont.truetype(path, 80) for name in FONTS for path in sorted(folder.glob(name))]
    plain = ImageFont.load_default(80)  # Pillow's is the only one whose 1 has no foot
    assert isinstance(plain, ImageFont.FreeTypeFont)
    return fonts + [plain] * (len(fonts) // 2)


@cache
def _typeset(letter: str, font: ImageFont.FreeTypeFont, weight: int) -> Grey:
    picture = Image.new("L", (2 * CANVAS, 2 * CANVAS))
    ImageDraw.Draw(picture).text((CANVAS, CANVAS), letter, 255, font, "mm", stroke_width=weight)
    ink = np.divide(np.asarray(picture), 255, dtype=np.float32)
    ink = ink[bounds(ink > 0).slices]
    ink = scaled(ink, HEIGHT / max(len(ink), ink.shape[1] / 1.3))
    drawing = np.zeros((CANVAS, CANVAS), np.float32)
    top, left = ((CANVAS - side) // 2 for side in ink.shape)
    drawing[top : top + len(ink), left : left + ink.shape[1]] = ink
    return drawing
