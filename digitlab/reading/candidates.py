"""Choosing the best of several readings of one place on a page."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from digitlab.pictures.raster import Box
from digitlab.reading.answers import Number

# The OCR is about twice as often wrong on handwritten numbers as it believes, so the confidence
# of a number with several characters is raised to this power.
OVERCONFIDENCE = 2
# A number under this fraction of the page's usual height is left out.
SMALL_PRINT = 0.15


class Candidate(NamedTuple):
    """One reading of one line."""

    numbers: list[Number]
    legibility: float  # Clear characters add to this, and unclear ones take away.
    box: Box

    @property
    def weight(self) -> float:
        """Large writing counts for more, so that a digit is not outdone by its own fragments."""
        size = self.box.height**0.5 if self.legibility > 0 else 1
        return float((self.legibility - 0.05) * size)


def choose(candidates: list[Candidate]) -> list[Candidate]:
    """Let each candidate replace those that it overlaps, if it outweighs them all together."""
    ranked = sorted(candidates, key=lambda candidate: candidate.weight)
    ranked = [each for each in ranked if each.numbers or each.legibility > 0]
    chosen: list[Candidate] = []
    # The second round fills any place that was left bare when a long candidate lost its own.
    for candidate in ranked + ranked:
        rivals = [each for each in chosen if each.box.overlaps(candidate.box)]
        weight = sum(max(rival.weight, 0) for rival in rivals)
        if weight == 0 or candidate.weight > weight:
            chosen = [each for each in chosen if not each.box.overlaps(candidate.box)]
            chosen.append(candidate)
    return chosen


def best_numbers(candidates: list[Candidate]) -> list[Number]:
    """Return the numbers of the chosen candidates, without any small print."""
    everything = [number for candidate in candidates for number in candidate.numbers]
    chosen = [number for candidate in choose(candidates) for number in candidate.numbers]
    numbers = [replace(number, confidence=_confidence(number, everything)) for number in chosen]

    # The usual height is the median by area, of the numbers that are likely to be real.
    heights = np.sort([number.box.height for number in numbers if number.confidence > 0.3] or [0])
    usual = heights[np.searchsorted(np.cumsum(heights**2), np.sum(heights**2) / 2)]
    return [number for number in numbers if number.box.height > SMALL_PRINT * usual]


def _confidence(number: Number, everything: list[Number]) -> float:
    """Another reading of the same place lowers the confidence, unless it is shorter."""
    here = [each for each in everything if each is number or each.box.overlaps(number.box)]
    same = [each.confidence for each in here if each.predicted == number.predicted]
    total = sum(each.confidence for each in here if len(each.predicted) >= len(number.predicted))
    confidence = max(same) * sum(same) / max(total, 1e-12)
    return confidence**OVERCONFIDENCE if len(number.predicted) > 1 else confidence
