"""Choosing the best of several readings of one place."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from digitlab.pictures.raster import Box
from digitlab.reading.answers import Number

DOUBT = 2  # the OCR is about twice as often wrong on handwritten numbers as it believes
SMALL_PRINT = 0.15  # a number under this fraction of the page's usual height is left out


class Reading(NamedTuple):
    numbers: list[Number]
    merit: float
    box: Box

    @property
    def worth(self) -> float:
        """Large writing counts for more, so that a digit is not outdone by its own fragments."""
        return float((self.merit - 0.05) * (self.box.height**0.5 if self.merit > 0 else 1))


def choose(readings: list[Reading]) -> list[Reading]:
    """A reading takes the place of those that it overlaps, if it is worth more than all of them."""
    chosen: list[Reading] = []
    # The second round fills any place that was left bare when a long reading lost its own.
    for reading in 2 * sorted(readings, key=lambda reading: reading.worth):
        worth = sum(max(each.worth, 0) for each in chosen if each.box.overlaps(reading.box))
        if (reading.numbers or reading.merit > 0) and (worth == 0 or reading.worth > worth):
            chosen = [each for each in chosen if not each.box.overlaps(reading.box)] + [reading]
    return chosen


def best_numbers(readings: list[Reading]) -> list[Number]:
    """Those of the chosen readings. Another reading of a number, as long or longer, casts doubt."""
    everything = [number for reading in readings for number in reading.numbers]
    numbers = []
    for number in (number for reading in choose(readings) for number in reading.numbers):
        here = [each for each in everything if each is number or each.box.overlaps(number.box)]
        same = [each.confidence for each in here if each.predicted == number.predicted]
        total = sum(
            each.confidence for each in here if len(each.predicted) >= len(number.predicted)
        )
        confidence = max(same) * sum(same) / max(total, 1e-12)
        power = DOUBT if len(number.predicted) > 1 else 1
        numbers.append(replace(number, confidence=confidence**power))

    # The usual height is the median by area, of the numbers that are likely to be real.
    heights = np.sort([number.box.height for number in numbers if number.confidence > 0.3] or [0])
    usual = heights[np.searchsorted(np.cumsum(heights**2), np.sum(heights**2) / 2)]
    return [number for number in numbers if number.box.height > SMALL_PRINT * usual]
