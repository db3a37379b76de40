"""Finding candidates: the sets of a page's marks that might each be one character."""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from digitlab.pictures.cleaning import Page
from digitlab.pictures.cutting import cut
from digitlab.pictures.raster import Box, Grey, around, bounds, components, dilated

MOST_MARKS = 5000  # on a page; the smallest of any more are passed over
SPECK = 2  # a mark shorter than so many pens is a crumb of a stroke nearby, or else a dot
SMALLEST = 7  # pixels; no shorter mark could be read
# These are shares of a mark's length.
NEAR = 0.4  # a stroke may stand well apart, like the roof of a 5
LONGEST = 2.6  # what marks may add up to
WIDEST = 1.7  # a character, as a share of its height
MOST_PIECES, MOST_GROUPS = 6, 24  # in one candidate, and around one piece

Group = frozenset[int]  # numbers of pieces


class Candidate(NamedTuple):
    box: Box
    ink: Grey  # within the box


class Pieces:
    """A page's connected marks, of which some may have been cut into slices."""

    def __init__(self, page: Page) -> None:
        self.page = page
        self.labels, boxes = components(page.strokes)
        self.boxes = dict(sorted(boxes.items(), key=lambda item: -item[1].length)[:MOST_MARKS])
        self.dots: list[Box] = []
        self._sweep_up_specks(max(SMALLEST, SPECK * page.pen))
        self.marks = dict(self.boxes)  # for each piece, the box of its whole mark
        self.slices: dict[int, list[int]] = {}  # for each slice, all of its mark's in order
        self.count = len(boxes)

    def _sweep_up_specks(self, shortest: float) -> None:
        specks = {number: box for number, box in self.boxes.items() if box.length < shortest}
        self.boxes = {number: box for number, box in self.boxes.items() if number not in specks}
        reach = round(self.page.pen / 2) + 2
        for number, box in specks.items():
            corner = max(box.left - reach, 0), max(box.top - reach, 0)
            labels = self.labels[Box(*corner, box.right + reach, box.bottom + reach).slices]
            speck = labels == number
            near = set(labels[dilated(speck, 2 * reach, 2 * reach)].tolist()) & self.boxes.keys()
            if len(near) == 1 and box.gap(self.boxes[owner := near.pop()]) <= 0:
                labels[speck] = owner
                self.boxes[owner] = around([box, self.boxes[owner]])
            else:
                self.dots.append(box)

    def candidate(self, group: Group) -> Candidate:
        box = around([self.boxes[piece] for piece in group])
        own = np.zeros(self.count + 1, bool)
        own[list(group)] = True
        return Candidate(box, self.page.ink[box.slices] * own.take(self.labels[box.slices]))

    def slice(self, piece: int) -> Group:
        """Cut a mark wherever two characters might touch in it. The slices take its place."""
        box = self.boxes[piece]
        labels = self.labels[box.slices]
        own = labels == piece
        parts = cut(self.page.ink[box.slices] * own, self.page.pen)
        numbers = list(range(self.count + 1, self.count + 1 + len(parts)))
        for number, part in zip(numbers, parts, strict=True):
            labels[part] = number
            self.boxes[number] = bounds(part).moved(box.left, box.top)
            self.marks[number], self.slices[number] = box, numbers
        self.count += len(parts)
        del self.boxes[piece]
        return frozenset(numbers)

    def groups(self, seeds: Iterable[int]) -> set[Group]:
        """Each of these pieces, alone and with such of its neighbours as could form a character."""
        numbers, boxes = np.array(list(self.boxes)), np.array(list(self.boxes.values()))
        lengths = np.array([self.marks[piece].length for piece in self.boxes])
        fits = cache(self._fits)

        @cache
        def near(piece: int) -> list[int]:
            box, row = np.array(self.boxes[piece]), self.slices.get(piece, [piece])
            gaps = np.maximum(boxes[:, :2] - box[2:], box[:2] - boxes[:, 2:]).max(axis=1)
            close = gaps <= NEAR * np.maximum(lengths, self.marks[piece].length)
            others = numbers[close][gaps[close].argsort(kind="stable")[:MOST_GROUPS]].tolist()
            return [other for other in others if other not in row or abs(other - piece) == 1]

        def grow(seed: int) -> Iterator[Group]:
            seen, waiting = {frozenset([seed])}, deque([frozenset([seed])])
            while waiting and len(seen) < MOST_GROUPS:
                group = waiting.popleft()
                for larger in (group | {other} for piece in group for other in near(piece)):
                    if larger not in seen and len(seen) < MOST_GROUPS and fits(larger):
                        seen.add(larger)
                        waiting += [larger] if len(larger) < MOST_PIECES else []
            yield from seen
            whole = frozenset([seed])  # all that fits at once, for a character in many crumbs
            while more := [n for piece in whole for n in near(piece) if n not in whole]:
                if not fits(whole.union(more)):
                    break
                whole = whole.union(more)
            yield whole

        return {group for seed in seeds for group in grow(seed)}

    def _fits(self, group: Group) -> bool:
        box, marks = around([self.boxes[n] for n in group]), [self.marks[n] for n in group]
        height = max(box.height, *(mark.height for mark in marks))
        return box.width <= WIDEST * height and box.height <= LONGEST * max(m.length for m in marks)
