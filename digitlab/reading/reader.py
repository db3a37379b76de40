"""Reading a page: each possible line is read, and the best reading of each place is kept."""

from dataclasses import replace
from functools import cache
from math import exp

import cv2
import numpy as np
from numpy.typing import NDArray

from digitlab.model.file import Model
from digitlab.pictures.fitting import as_it_stands, fit
from digitlab.pictures.ink import dark_on_light, is_empty_in_the_middle, lone_character
from digitlab.pictures.opening import PictureError
from digitlab.pictures.raster import Box, Grey, Points, around, resized, scaled
from digitlab.reading.answers import Number
from digitlab.reading.candidates import Candidate, best_numbers, choose
from digitlab.reading.line import read_line
from digitlab.reading.marks import CONTEXT, Mark, find_marks
from digitlab.reading.naming import Namer
from digitlab.reading.ocr import HEIGHT, LEAST_WIDTH
from digitlab.reading.page import Page, find_text, in_rows, slant, turn
from digitlab.records.image_format import MNIST_FORMAT

# A page's possible lines may be so many pixels long together, which bounds its time.
MOST_TEXT = 300_000
# A picture that is no higher than this may be one line as it stands.
CROP_HEIGHT = 100
# So many lines tell which way up a page is.
SAMPLE = 6
# This is the probability that a mark is writing, although the detector missed it.
UNDETECTED = 0.8
# Such a mark is no writing if even the shipped model has a lower confidence than this.
SHADOW = 0.15
# A lone mark under this fraction of a picture's side is left to the detector.
SPECK = 0.04
# One character of another script may have so many marks side by side.
MOST_PARTS = 4


class Reader:
    """A reader changes nothing as it reads, so threads may share one."""

    def __init__(self, model: Model) -> None:
        self.model, self.namer = model, Namer(model)

    def read(self, grey: Grey) -> list[Number]:
        """Return a page's numbers in reading order, with their boxes in its pixels."""
        image = as_it_stands(grey, self.model.image_format)
        if image is not None:
            return self.read_whole(image[None], Box.of(grey))

        grey = dark_on_light(grey)
        page, candidates, p_upright = self._read_upright(grey, find_text(grey))
        if len(page.grey) <= CROP_HEIGHT:
            candidates.append(self._read_line(page, Box.of(page.grey)))
        numbers = best_numbers(candidates)
        if abs(page.degrees) < 45:
            numbers = self._with_lone_character(grey, page, candidates, numbers)
        if len(numbers) <= 2 and is_empty_in_the_middle(page.grey):
            numbers = [number for number in numbers if not _is_frame(number, page)]

        back = np.asarray(cv2.invertAffineTransform(page.matrix), np.float32)
        rows = in_rows([number.box for number in numbers], reach=np.inf)
        in_order = []
        for line, row in enumerate(rows, start=1):
            for position in row:
                number = numbers[position].moved(back)
                confidence = p_upright * number.confidence
                in_order.append(replace(number, line=line, confidence=confidence))
        return in_order

    def read_whole(self, images: NDArray[np.uint8], box: Box) -> list[Number]:
        """Name each of these images, which are in the model's image format, as one character."""
        characters = self.namer.ask(list(images), [box] * len(images))
        return [Number(each.predicted, each.confidence, box, [each]) for each in characters]

    def _read_upright(
        self, grey: Grey, found: list[list[Points]]
    ) -> tuple[Page, list[Candidate], float]:
        """Return the page as it reads best, its lines, and the probability that it is upright."""
        # At a small size, a table's column looks like a line. So the largest size decides.
        angles = [slant(patches) for patches in reversed(found)]
        angle = next((angle for angle in angles if angle is not None), None)
        usual = angle if angle and 3 < abs(angle) < 45 else 0
        pages = {usual: turn(grey, usual, found)}

        @cache
        def read(degrees: float, box: Box) -> Candidate:
            return self._read_line(pages[degrees], box)

        def try_longest_lines(degrees: float) -> tuple[float, int]:
            """Return their legibility, and how many of their characters are sure."""
            longest = sorted(pages[degrees].lines, key=lambda box: box.height / box.width)
            sample = choose([read(degrees, box) for box in longest[:SAMPLE]])
            sure = sum(len(n.characters) for each in sample for n in each.numbers if n.sure)
            return sum(each.legibility for each in sample) + sure / 2, sure

        legibility, sure = try_longest_lines(usual)
        legibilities = {usual: 1.3 * max(legibility, 0) + 1.5}  # The usual way gets a head start.
        other_ways = []
        if angle is not None and self.namer.knows_digits:
            if abs(angle) > 45:
                other_ways = [angle, angle + 180]
            elif sure <= 0.8 * abs(legibility):
                other_ways = [usual + 180]
        for degrees in other_ways:
            pages[degrees] = turn(grey, degrees, found)
            legibilities[degrees], _ = try_longest_lines(degrees)
        best = max(legibilities, key=lambda degrees: legibilities[degrees])
        softmax = 1 / sum(exp(3 * (each - legibilities[best])) for each in legibilities.values())

        lines = pages[best].lines
        if sum(max(LEAST_WIDTH, HEIGHT * box.width / box.height) for box in lines) > MOST_TEXT:
            raise PictureError("it holds more text than the limit for one page. Cut it in two")
        return pages[best], [read(best, box) for box in lines], 1 if best == usual else softmax

    def _read_line(self, page: Page, box: Box) -> Candidate:
        area = box.grown(0, box.height * CONTEXT / HEIGHT)
        middle = (area.left + area.right - 1) / 2, (area.top + area.bottom - 1) / 2
        crop = cv2.getRectSubPix(page.grey, (area.width, area.height), middle)
        zoom = area.height / (HEIGHT + 2 * CONTEXT)
        line, marks = find_marks(scaled(np.asarray(crop, np.float32), 1 / zoom))
        numbers, legibility = read_line(line, marks, self.namer)
        back = np.array([[zoom, 0, area.left], [0, zoom, area.top]], np.float32)
        numbers = [number.moved(back) for number in numbers]
        return Candidate(numbers, legibility, around([number.box for number in numbers] or [box]))

    def _with_lone_character(
        self, grey: Grey, page: Page, candidates: list[Candidate], numbers: list[Number]
    ) -> list[Number]:
        """The detector misses a huge or hairline digit, so one is also cut out as `add` does."""
        ink, box = lone_character(grey)
        if box.width >= 1.5 * box.height or box.height < SPECK * min(grey.shape):
            return numbers
        line = 255 - resized(fit(ink, MNIST_FORMAT).astype(np.float32), HEIGHT, HEIGHT)
        found, legibility = read_line(line, [Mark(Box.of(line), ink)], self.namer)
        if not found or found[0].predicted not in self.model.classes:
            return numbers
        box = box.moved(page.matrix)
        p_writing = 1.0
        if self.namer.knows_digits and not any(box.overlaps(line) for line in page.lines):
            if self.namer.is_shipped and not numbers and found[0].confidence < SHADOW:
                return numbers
            p_writing = UNDETECTED
        if found[0].predicted == "0" and any(_is_circled(number, box) for number in numbers):
            return numbers
        character = replace(
            found[0].characters[0], box=box, confidence=p_writing * found[0].confidence
        )
        lone = [Number(character.predicted, character.confidence, box, [character])]

        # A user's model must get a lone character just as it got those that it was trained on.
        if not self.namer.is_shipped and all(number.box.overlaps(box) for number in numbers):
            letters = sum(len(number.predicted) for number in numbers)
            parts = sum(len(number.characters) for number in numbers)
            if letters <= 1 or (parts <= MOST_PARTS and not self.namer.knows_digits):
                return lone
        return best_numbers([*candidates, Candidate(lone, p_writing * max(legibility, 0.01), box)])


def _is_circled(number: Number, circle: Box) -> bool:
    inside = circle.grown(-0.1 * circle.width, -0.1 * circle.height)
    return inside.holds(number.box) and number.confidence > 0.5


def _is_frame(number: Number, page: Page) -> bool:
    """The sides of an empty box, at the edge of its picture, look like a 1 or like nothing much."""
    is_at_edge = not Box.of(page.grey).grown(-2, -2).holds(number.box)
    is_tight_zero = number.predicted == "0" and number.box.height > 1.2 * number.box.width
    is_nothing_much = number.confidence < 0.5 and not is_tight_zero
    return is_at_edge and (set(number.predicted) == {"1"} or is_nothing_much)
