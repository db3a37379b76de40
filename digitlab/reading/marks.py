"""The marks of ink on a line of text, and which of them belongs to each token."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from digitlab.pictures.ink import THRESHOLD, find_ink
from digitlab.pictures.raster import Box, Grey, around, bounds, components, morphed
from digitlab.reading.ocr import HEIGHT, Token

CONTEXT = HEIGHT // 2  # So many pixels above and below a line are looked at too.


@dataclass(frozen=True, eq=False)
class Mark:
    """Ink, or a token, or both if the recogniser read this ink."""

    box: Box
    ink: Grey  # within the box; all 0 if no ink was found
    token: Token | None = None
    stands_alone: bool = True

    @property
    def text(self) -> str:
        return self.token.text if self.token else "unread"

    @property
    def is_letter(self) -> bool:
        return bool(self.token and self.token.is_letter)


def find_marks(strip: Grey) -> tuple[Grey, list[Mark]]:
    """Return the line without any frames, and its marks. Parts above each other are one mark."""
    ink = find_ink(strip, HEIGHT / 2)
    strokes = (ink > THRESHOLD).astype(np.float32)
    # What is level and much longer than a character is a ruled line.
    ruling = morphed(morphed(strokes, cv2.MORPH_DILATE, 3, 1), cv2.MORPH_OPEN, 1, 1.5 * HEIGHT)
    labels, boxes = components(strokes > ruling)
    on_line = {
        number: box
        for number, box in sorted(boxes.items(), key=lambda item: item[1].left)
        if CONTEXT < (box.top + box.bottom) / 2 < CONTEXT + HEIGHT and box.width * box.height > 5
    }
    tall = [box for box in on_line.values() if box.height > HEIGHT / 5]

    groups: list[list[int]] = []
    for number, box in on_line.items():
        if any(box.holds(inner.grown(2, 2)) for inner in tall):
            # A frame or a circle around the writing would be read as a 0.
            frame = morphed((labels == number).astype(np.float32), cv2.MORPH_DILATE, 5, 5)
            strip = np.where(frame > 0, np.median(strip), strip)
            continue
        last = around([boxes[n] for n in groups[-1]]) if groups else Box(0, 0, 0, 0)
        if box.shared(last)[0] > 0.5 * min(box.width, last.width) > 0:
            groups[-1].append(number)
        else:
            groups.append([number])
    marks = []
    for group in groups:
        box = around([boxes[number] for number in group])
        marks.append(Mark(box, ink[box.slices] * np.isin(labels[box.slices], group)))
    return strip[CONTEXT:-CONTEXT], marks


def pair(marks: list[Mark], tokens: list[Token]) -> list[Mark]:
    """Give each token to the nearest mark. A mark that gets several is cut between them."""
    owned: dict[int, list[Token]] = {number: [] for number in range(len(marks))}
    paired = []
    for token in tokens:
        x = token.place
        gaps = [max(mark.box.left - x, x - mark.box.right) for mark in marks]
        if min(gaps, default=HEIGHT) < HEIGHT / 4:
            owned[int(np.argmin(gaps))].append(token)
        else:
            box = Box(x - HEIGHT // 6, CONTEXT + 6, x + HEIGHT // 6, CONTEXT + HEIGHT - 6)
            paired.append(Mark(box, np.zeros((1, 1), np.float32), token, stands_alone=False))

    for number, mark in enumerate(marks):
        own = owned[number]
        if len(own) < 2:
            paired.append(Mark(mark.box, mark.ink, own[0] if own else None))
        else:
            paired += _cut(mark, own)
    return sorted(paired, key=lambda mark: mark.box.left + mark.box.right)


def _cut(mark: Mark, tokens: list[Token]) -> Iterator[Mark]:
    """Cut touching characters apart, halfway between their tokens."""
    box = mark.box
    centres = np.array([token.place for token in tokens])
    centres = centres - centres.mean() + box.width / 2
    halfway = ((centres[1:] + centres[:-1]) / 2).clip(0, box.width).astype(int)
    for token, (left, right) in zip(tokens, pairwise([0, *halfway, box.width]), strict=True):
        ink = mark.ink[:, left:right]
        part = bounds(ink > 0) if left < right else Box(0, 0, 0, 0)
        place = Box(box.left + left, box.top + part.top, box.left + right, box.top + part.bottom)
        yield Mark(place, ink[part.slices], token, stands_alone=False)
