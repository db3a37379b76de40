"""What reading a picture gives."""

from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Self

import numpy as np
from numpy.typing import NDArray

from digitlab.pictures.raster import Box, Points

SURE = 0.9  # An answer is sure from this confidence up.


@dataclass(frozen=True)
class Character:
    predicted: str
    confidence: float  # the probability that it is right
    box: Box  # in the pixels of the picture or page, as a viewer shows it
    stands_alone: bool = field(repr=False)  # whether it could be cut out cleanly
    scores: dict[str, float] = field(repr=False)  # the network's outputs, by class
    image: NDArray[np.uint8] = field(repr=False, compare=False)  # in the source's image format
    input: NDArray[np.uint8] = field(repr=False, compare=False)  # as the network saw it

    @property
    def sure(self) -> bool:
        return self.confidence >= SURE


@dataclass(frozen=True)
class Number:
    predicted: str  # with its signs
    confidence: float  # the probability that all of it is right, and that nothing is missing
    box: Box
    characters: list[Character] = field(repr=False)  # without the signs
    page: int = 1
    line: int = 1  # on its page

    @property
    def sure(self) -> bool:
        return self.confidence >= SURE

    def moved(self, matrix: Points) -> Self:
        characters = [replace(c, box=c.box.moved(matrix)) for c in self.characters]
        return replace(self, box=self.box.moved(matrix), characters=characters)


@dataclass(frozen=True)
class Prediction:
    numbers: list[Number]  # in reading order; none if nothing is written

    @property
    def predicted(self) -> str:
        """This is all the text. A space parts two numbers, and an empty line parts two pages."""
        pages = []
        for _, numbers in groupby(self.numbers, lambda number: number.page):
            lines = groupby(numbers, lambda number: number.line)
            pages.append("\n".join(" ".join(n.predicted for n in line) for _, line in lines))
        return "\n\n".join(pages)

    @property
    def characters(self) -> list[Character]:
        return [character for number in self.numbers for character in number.characters]

    @property
    def sure(self) -> bool:
        return bool(self.numbers) and all(number.sure for number in self.numbers)

    @property
    def scores(self) -> dict[str, float]:
        """These are the network's outputs, if there is just one character."""
        return self.characters[0].scores if len(self.characters) == 1 else {}
