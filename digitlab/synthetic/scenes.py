"""Small pictures of numbers, boxes, words and other things, with the truth about each pixel."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from digitlab.pictures.raster import Box, Grey, Labels, bounds, scaled
from digitlab.reading.judge import NOTHING
from digitlab.synthetic.glyphs import HEIGHT, Glyph, Writer
from digitlab.synthetic.paper import clouds, pattern, photographed, things

CONTENTS = {"number": 0.46, "digit": 0.16, "boxes": 0.16, "letters": 0.12, "things": 0.1}
MARGINS = (-0.12, 0.1), (0, 0.2), (0, 0.6), (0, 1.2), (0.4, 0.8), (0.4, 0.8)  # in heights


class Scene(NamedTuple):
    grey: Grey
    owners: Labels  # for each pixel, its glyph's number from 1 on
    kinds: list[int]  # for each number from 0 on, a position in the judge's KINDS
    light: bool  # whether the ink is
    blur: float


class Sheet:
    """Ink on a canvas with room to spare."""

    def __init__(self, height: float, glyphs: int, rng: Generator) -> None:
        self.height, self.rng, self.kinds = height, rng, [NOTHING]
        self.ink = np.zeros((round(7 * height), round((5 + 3.5 * glyphs) * height)), np.float32)
        self.owners = np.zeros(self.ink.shape, np.int32)
        self.middle, self.start = len(self.ink) / 2, 2 * height

    def sized(self, glyph: Glyph, spread: float) -> Grey:
        ink = scaled(glyph.ink, self.height / HEIGHT * float(np.exp(self.rng.normal(0, spread))))
        return np.asarray(ink / ink.max(), np.float32)

    def put(self, ink: Grey, kind: int, left: float, middle: float) -> Box:
        top = min(max(round(middle - len(ink) / 2), 0), len(self.ink) - len(ink))
        box = Box(0, 0, *ink.shape[::-1]).moved(round(left), top)
        self.kinds.append(kind)
        self.owners[box.slices][ink > np.maximum(self.ink[box.slices], 0.4)] = len(self.kinds) - 1
        np.maximum(self.ink[box.slices], ink, out=self.ink[box.slices])
        return box

    def write(self, glyphs: list[Glyph], middle: float, touching: float, spread: float) -> Box:
        """A line of glyphs, of which a share touch the one before."""
        rng, right = self.rng, self.start
        spacing, slope = self.height * np.exp(rng.uniform(-2.8, 0)), rng.normal(0, 0.04)
        for glyph in glyphs:
            ink = self.sized(glyph, spread)
            y = middle + slope * (right - self.start) + glyph.drop * self.height
            y += rng.normal(0, spread / 2) * self.height
            left = right + spacing * rng.uniform(-0.3, 1.7)
            if right > self.start and rng.random() < touching:
                left = self._contact(ink, right, y) - rng.uniform(0, 0.05) * self.height
            right = max(right, self.put(ink, glyph.kind, left, y).right)
        return bounds(self.ink > 0.3)

    def _contact(self, ink: Grey, right: float, middle: float) -> int:
        """Slide a glyph to the left until it meets ink."""
        rows = self.ink[max(round(middle - len(ink) / 2), 0) :][: len(ink)]
        for left in range(round(right), round(right - self.height / 2), -1):
            if (np.minimum(rows[:, left : left + ink.shape[1]], ink[: len(rows)]) > 0.5).any():
                break
        return left


def scene(writer: Writer, rng: Generator) -> Scene:
    content = rng.choice(list(CONTENTS), p=list(CONTENTS.values()))
    height = float(np.exp(rng.uniform(np.log(19), np.log(64))))
    height = max(height, HEIGHT / writer.pen)  # a stroke is at least a pixel wide
    blur = rng.uniform(0.3, 0.9)
    if rng.random() < (0.5 if writer.hand == "print" else 0.15):  # out of focus
        blur = height * rng.uniform(
            0.02, 0.11 if writer.hand == "print" else writer.pen / 150 + 0.02
        )
    light = bool(rng.random() < 0.1)
    if content == "things":
        darkness = things(tuple(rng.integers(28, 200, 2)), rng)
        owners, kinds = np.zeros(darkness.shape, np.int32), [NOTHING]
    else:
        sheet, frame = (_boxes if content == "boxes" else _line)(writer, content, height, rng)
        darkness, owners, kinds = sheet.ink[frame.slices], sheet.owners[frame.slices], sheet.kinds
        whole = np.bincount(sheet.owners.ravel(), minlength=len(kinds))
        shown = np.bincount(owners.ravel(), minlength=len(kinds))
        kinds = [k if 2 * n > m else NOTHING for k, n, m in zip(kinds, shown, whole, strict=True)]
        pressure = 1 + clouds(darkness.shape, height / 3, rng) * rng.uniform(0, 0.55) ** 2
        darkness = darkness * pressure.clip(0.2, 1)
        darkness = 1 - (1 - darkness) * (1 - pattern(darkness.shape, height, rng))
    grey = photographed(darkness, blur, rng)
    return Scene(grey.max() - grey if light else grey, owners, kinds, light, blur)


def _line(writer: Writer, content: str, height: float, rng: Generator) -> tuple[Sheet, Box]:
    count = 1 if content == "digit" or rng.random() < 0.15 else int(rng.integers(2, 7))
    glyphs = []
    for _ in range(count if content != "letters" or rng.random() < 0.5 else 1):
        glyphs.append(writer.letter() if content == "letters" else writer.digit())
        glyphs += [writer.mark()] if count > 1 and rng.random() < 0.12 else []
    sheet = Sheet(height, len(glyphs), rng)
    touching = 0 if writer.hand == "print" else rng.choice([0, 0.25, 0.5])
    spread = 0.01 if writer.hand == "print" else rng.uniform(0.02, 0.17)
    box = sheet.write(glyphs, sheet.middle, touching, spread)
    if content == "number" and rng.random() < 0.15:  # another line, which the frame may cut
        offset = rng.choice([-1, 1]) * rng.uniform(1.2, 1.7) * height
        sheet.write([writer.digit() for _ in glyphs], sheet.middle + offset, touching, spread)
    if rng.random() < 0.1:  # underlining
        left, right = (round(box.bottom + height * rng.normal(0, 0.08)) for _ in range(2))
        cv2.line(sheet.ink, (box.left - 9, left), (box.right + 9, right), rng.uniform(0.5, 1), 1)
    least, most = rng.choice(MARGINS)
    margins = rng.uniform(least, rng.uniform(least, most), 4) * height
    margins = np.maximum(margins, [-box.width / 8, -box.height / 8] * 2)
    return sheet, _framed(sheet, box, margins.tolist())


def _boxes(writer: Writer, _: str, height: float, rng: Generator) -> tuple[Sheet, Box]:
    """One cell of a grid or a few, some of them empty."""
    count = 1 if rng.random() < 0.6 else int(rng.integers(2, 5))
    sheet, cell = Sheet(height, count + 1, rng), height * rng.uniform(1.15, 2.4)
    width = cell * rng.uniform(0.7, 1.1)
    top, left = sheet.middle - cell / 2, sheet.start
    for number in np.flatnonzero(rng.random(count) < 0.6):
        ink = sheet.sized(glyph := writer.digit(), 0.05)
        x, y = rng.normal(0, 0.06 * cell, 2)
        x += left + (number + 0.5) * width - ink.shape[1] / 2
        sheet.put(ink, glyph.kind, x, sheet.middle + y)

    reach, darkness = rng.choice([0, cell]), rng.uniform(0.3, 1)  # a grid's lines go on
    right, rise = left + count * width, rng.choice([0, 0, 0, 0, 0.7 * cell])  # a comb's are short
    ends = [(left - reach, y, right + reach, y) for y in (top, top + cell)[bool(rise) :]]
    sides = left + width * np.arange(count + 1)
    ends += [(x, top + (rise or -reach), x, top + cell + reach) for x in sides]
    lines = np.zeros(sheet.ink.shape, np.uint8)
    for line in np.array(ends)[rng.random(len(ends)) < 0.9]:
        x1, y1, x2, y2 = np.rint(line + rng.normal(0, 0.015 * cell, 4)).astype(int).tolist()
        shade, thickness = 255 * darkness * rng.uniform(0.5, 1), 1 + rng.poisson(0.4 * cell / 50)
        cv2.line(lines, (x1, y1), (x2, y2), shade, int(thickness), cv2.LINE_AA)
    np.maximum(sheet.ink, lines / np.float32(255), out=sheet.ink)
    margins = rng.normal(0.04, 0.08, 4) + rng.choice([0, 0, 0, 0.3])
    box = Box(*map(round, (left, top, right, top + cell)))
    return sheet, _framed(sheet, box, (margins.clip(min=-0.12) * cell).tolist())


def _framed(sheet: Sheet, box: Box, margins: list[float]) -> Box:
    left, top, right, bottom = map(round, margins)
    corner = max(box.left - left, 0), max(box.top - top, 0)
    return Box(
        *corner, max(box.right + right, corner[0] + 3), max(box.bottom + bottom, corner[1] + 3)
    )
