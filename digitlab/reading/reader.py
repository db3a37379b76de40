"""Reading a page: each possible line is read, and the best reading of each place is kept."""

from dataclasses import replace
from functools import cache
from math import exp

import cv2
import numpy as np

from digitlab.model.file import Model
from digitlab.pictures.fitting import as_it_stands, fit
from digitlab.pictures.ink import dark_on_light, is_empty_in_the_middle, lone_character
from digitlab.pictures.opening import PictureError
from digitlab.pictures.raster import Box, Grey, Points, around, resized, scaled
from digitlab.reading.answers import Number
from digitlab.reading.choosing import Reading, best_numbers, choose
from digitlab.reading.layout import Page, find_text, in_rows, slant, turn
from digitlab.reading.line import read_line
from digitlab.reading.marks import CONTEXT, Mark, find_marks
from digitlab.reading.naming import Namer
from digitlab.reading.ocr import HEIGHT, LEAST_WIDTH
from digitlab.support.form import MNIST_FORM

MOST_TEXT = 300_000  # pixels along all of a page's possible lines, which bounds its time
CROP_HEIGHT = 100  # a picture that is no higher than this may be one line as it stands
SAMPLE = 6  # so many lines tell which way up a page is
UNDETECTED = 0.8  # the probability that a mark is writing, although the detector missed it
SHADOW = 0.15  # such a mark is no writing if even the shipped model is this unsure of it
SPECK = 0.04  # a lone mark under this fraction of a picture's side is left to the detector
MOST_PARTS = 4  # marks side by side, in one character of another script


class Reader:
    """It changes nothing as it reads, so threads may share one."""

    def __init__(self, model: Model) -> None:
        self.model, self.namer = model, Namer(model)

    def read(self, grey: Grey) -> list[Number]:
        """A page's numbers in reading order, with their boxes in its pixels."""
        image = as_it_stands(grey, self.model.form)
        if image is not None:
            [character] = self.namer.ask([image], [Box.of(grey)])
            return [Number(character.predicted, character.confidence, character.box, [character])]

        grey = dark_on_light(grey)
        page, readings, is_upright = self._read_upright(grey, find_text(grey))
        if len(page.grey) <= CROP_HEIGHT:
            readings.append(self._read_line(page, Box.of(page.grey)))
        numbers = best_numbers(readings)
        if abs(page.degrees) < 45:
            numbers = self._with_lone_character(grey, page, readings, numbers)
        if len(numbers) <= 2 and is_empty_in_the_middle(page.grey):
            numbers = [number for number in numbers if not _is_frame(number, page)]

        back = np.asarray(cv2.invertAffineTransform(page.matrix), np.float32)
        rows = in_rows([number.box for number in numbers], reach=np.inf)
        return [
            replace(number.moved(back), line=line, confidence=is_upright * number.confidence)
            for line, row in enumerate(rows, start=1)
            for number in (numbers[position] for position in row)
        ]

    def _read_upright(
        self, grey: Grey, found: list[list[Points]]
    ) -> tuple[Page, list[Reading], float]:
        """The page as it reads best, its lines' readings, and how surely it is upright."""
        # At a small size, a table's column looks like a line. So the largest size decides.
        angle = next((angle for angle in map(slant, found[::-1]) if angle is not None), None)
        usual = angle if angle and 3 < abs(angle) < 45 else 0
        pages = {usual: turn(grey, usual, found)}
        read = cache(lambda degrees, box: self._read_line(pages[degrees], box))

        def legibility(degrees: float) -> tuple[float, int]:
            """The merit of the longest lines, and how many of their characters are sure."""
            longest = sorted(pages[degrees].lines, key=lambda box: box.height / box.width)
            sample = choose([read(degrees, box) for box in longest[:SAMPLE]])
            sure = sum(len(n.characters) for each in sample for n in each.numbers if n.sure)
            return sum(reading.merit for reading in sample) + sure / 2, sure

        merit, sure = legibility(usual)
        merits = {usual: 1.3 * max(merit, 0) + 1.5}  # the usual way up gets a head start
        if (
            angle is not None
            and self.namer.knows_digits
            and (abs(angle) > 45 or sure <= 0.8 * abs(merit))
        ):
            for degrees in [angle, angle + 180] if abs(angle) > 45 else [usual + 180]:
                pages[degrees] = turn(grey, degrees, found)
                merits[degrees], _ = legibility(degrees)
        best = max(merits, key=lambda degrees: merits[degrees])
        odds = sum(exp(3 * (merit - merits[best])) for merit in merits.values())

        lines = pages[best].lines
        if sum(max(LEAST_WIDTH, HEIGHT * box.width / box.height) for box in lines) > MOST_TEXT:
            raise PictureError("it holds more text than the limit for one page. Cut it in two")
        return pages[best], [read(best, box) for box in lines], 1 if best == usual else 1 / odds

    def _read_line(self, page: Page, box: Box) -> Reading:
        area = box.grown(0, box.height * CONTEXT / HEIGHT)
        middle = (area.left + area.right - 1) / 2, (area.top + area.bottom - 1) / 2
        crop = cv2.getRectSubPix(page.grey, (area.width, area.height), middle)
        zoom = area.height / (HEIGHT + 2 * CONTEXT)
        line, marks = find_marks(scaled(np.asarray(crop, np.float32), 1 / zoom))
        numbers, merit = read_line(line, marks, self.namer)
        back = np.array([[zoom, 0, area.left], [0, zoom, area.top]], np.float32)
        numbers = [number.moved(back) for number in numbers]
        return Reading(numbers, merit, around([number.box for number in numbers] or [box]))

    def _with_lone_character(
        self, grey: Grey, page: Page, readings: list[Reading], numbers: list[Number]
    ) -> list[Number]:
        """The detector misses a huge or hairline digit, so one is also cut out as `add` does."""
        ink, box = lone_character(grey)
        if box.width >= 1.5 * box.height or box.height < SPECK * min(grey.shape):
            return numbers
        line = 255 - resized(fit(ink, MNIST_FORM).astype(np.float32), HEIGHT, HEIGHT)
        found, merit = read_line(line, [Mark(Box.of(line), ink)], self.namer)
        if not found or found[0].predicted not in self.model.classes:
            return numbers
        box, trust = box.moved(page.matrix), 1.0
        if self.namer.knows_digits and not any(box.overlaps(line) for line in page.lines):
            if self.namer.is_shipped and not numbers and found[0].confidence < SHADOW:
                return numbers
            trust = UNDETECTED
        if found[0].predicted == "0" and any(_is_circled(number, box) for number in numbers):
            return numbers
        character = replace(found[0].characters[0], box=box, confidence=trust * found[0].confidence)
        lone = [Number(character.predicted, character.confidence, box, [character])]

        # A user's model must get a lone character just as it got those that it was trained on.
        if not self.namer.is_shipped and all(number.box.overlaps(box) for number in numbers):
            letters = sum(len(number.predicted) for number in numbers)
            parts = sum(len(number.characters) for number in numbers)
            if letters <= 1 or (parts <= MOST_PARTS and not self.namer.knows_digits):
                return lone
        return best_numbers([*readings, Reading(lone, trust * max(merit, 0.01), box)])


def _is_circled(number: Number, circle: Box) -> bool:
    inside = circle.grown(-0.1 * circle.width, -0.1 * circle.height)
    return inside.holds(number.box) and number.confidence > 0.5


def _is_frame(number: Number, page: Page) -> bool:
    """The sides of an empty box, at the edge of its picture, look like a 1 or like nothing much."""
    is_at_edge = not Box.of(page.grey).grown(-2, -2).holds(number.box)
    is_tight_zero = number.predicted == "0" and number.box.height > 1.2 * number.box.width
    is_nothing_much = number.confidence < 0.5 and not is_tight_zero
    return is_at_edge and (set(number.predicted) == {"1"} or is_nothing_much)
