"""What reading a picture gives."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from digitlab.pictures.raster import Box


@dataclass(frozen=True)
class Character:
    predicted: str
    confidence: float  # the chance that it is right
    sure: bool
    box: Box  # left, top, right and bottom, in pixels of the upright picture
    before: str = field(repr=False)  # what parts it from the last: a space, a newline, a point...
    scores: dict[str, float] = field(repr=False)  # the network's outputs, by class
    image: NDArray[np.uint8] = field(repr=False, compare=False)  # in the source's form...
    input: NDArray[np.uint8] = field(repr=False, compare=False)  # ...and as the network saw it


@dataclass(frozen=True)
class Prediction:
    characters: list[Character]  # in reading order; none if nothing is written

    @property
    def predicted(self) -> str:
        return "".join(each.before + each.predicted for each in self.characters)

    @property
    def lines(self) -> list[list[Character]]:
        starts = [n for n, each in enumerate(self.characters) if n == 0 or "\n" in each.before]
        return [self.characters[start:end] for start, end in pairwise([*starts, None])]

    @property
    def sure(self) -> bool:
        return bool(self.characters) and all(each.sure for each in self.characters)

    @property
    def scores(self) -> dict[str, float]:
        """Empty unless there is just one character."""
        return self.characters[0].scores if len(self.characters) == 1 else {}
