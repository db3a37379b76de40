"""Reading pictures with a model: it names each character that was found, and says how surely."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, pairwise, repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from digitlab.model.calibration import confidences
from digitlab.model.file import Model
from digitlab.network.layers import Matrix
from digitlab.pictures.fitting import as_it_stands, fit
from digitlab.pictures.opening import Picture
from digitlab.pictures.raster import Box, around, bounds
from digitlab.pictures.single import single_image
from digitlab.reading.finding import Writing, find_writing
from digitlab.reading.judge import DIGITS, LETTER, NOTHING, judge, whole_view
from digitlab.splits.shrinking import shrink

SPECIMENS = Path(__file__).with_name("specimens.npz")  # a few digits, to try a model on
SURE = 0.9  # the least confidence that is sure...
AGREED = 0.7  # ...if the judge gives the same digit at least this probability
ONE_CHARACTER = 1.5  # in another script, writing that is no wider than this times its height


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


class Found(NamedTuple):
    """A character that has yet to be named."""

    image: NDArray[np.uint8]
    box: Box
    kinds: Matrix | None = None  # as the judge sees it, where it has a say
    before: str = ""


class Reader:
    """It changes nothing as it reads, so threads may share one."""

    def __init__(self, model: Model) -> None:
        self.model = model

    @cached_property
    def knows_digits(self) -> bool:
        """Whether the classes are the judge's digits. Other scripts have a class named 7 too."""
        if not (self.model.form["handwriting"] and set(self.model.classes) <= set(DIGITS)):
            return False
        with np.load(SPECIMENS) as file:
            known = [
                (name, ink) for name in self.model.classes for ink in file[name] / np.float32(255)
            ]
        images = [fit(ink[bounds(ink > 0).slices], self.model.form) for _, ink in known]
        answers = np.array(self.model.classes)[self._scores(images)[1].argmax(axis=1)]
        return bool(np.mean(answers == [name for name, _ in known]) > 0.5)

    def read(self, pictures: Sequence[Picture]) -> list[Prediction]:
        images = [as_it_stands(picture.grey, self.model.form) for picture in pictures]
        ready = [image for image in images if image is not None]
        kinds = iter(judge([*map(whole_view, ready)])) if self.knows_digits else repeat(None)
        others = [picture.grey for picture, x in zip(pictures, images, strict=True) if x is None]
        writings = iter(find_writing(others, cutting=self.knows_digits))
        found = [
            self._found(next(writings), picture)
            if image is None
            else [Found(image, _frame(picture), next(kinds))]
            for picture, image in zip(pictures, images, strict=True)
        ]
        named = iter(self._named([each for some in found for each in some]))
        return [Prediction(list(islice(named, len(some)))) for some in found]

    def _found(self, writing: Writing, picture: Picture) -> list[Found]:
        form, factor = self.model.form, picture.reduction / writing.page.scale
        frame = _frame(picture)
        found = [
            Found(
                fit(ink, form),
                Box(
                    *(
                        min(round(factor * x), end)
                        for x, end in zip(box, 2 * frame[2:], strict=True)
                    )
                ),
                kinds,
                before,
            )
            for ((box, ink), kinds), before in zip(writing.characters, writing.before, strict=True)
        ]
        if self.knows_digits:
            return found
        # The judge may take another script's character for several, or for none. So a lone one is
        # found just as those of the model's source were.
        box = around([each.box for each in found] or [frame])
        several_lines = any("\n" in each.before for each in found) and len(found) > 4
        if found and (box.width > ONE_CHARACTER * box.height or several_lines):
            return found
        image = single_image(picture.grey, form)
        kinds = found[0].kinds if found else np.eye(NOTHING + 1, dtype=np.float32)[NOTHING]
        return [Found(image, box, kinds)] if image.any() else []

    def _scores(self, images: list[NDArray[np.uint8]]) -> tuple[NDArray[np.uint8], Matrix]:
        form, network = self.model.form, self.model.network
        stack = np.array(images, np.uint8).reshape(-1, form["height"], form["width"])
        inputs = shrink(stack, network.size, self.model.threshold)
        return inputs, network.scores(inputs)

    def _named(self, found: list[Found]) -> list[Character]:
        inputs, scores = self._scores([each.image for each in found])
        chances, classes = confidences(scores, self.model.temperature), self.model.classes
        characters = []
        for each, seen, row, confidence in zip(
            found, inputs, scores, chances.tolist(), strict=True
        ):
            name, agreed = classes[row.argmax()], True
            if each.kinds is not None and self.knows_digits:
                confidence *= min(float(each.kinds[:LETTER].sum()), 1)
                agreed = bool(each.kinds[DIGITS.index(name)] >= AGREED)
            elif each.kinds is not None:
                confidence *= 1 - float(each.kinds[NOTHING])
            named = dict(zip(classes, row.tolist(), strict=True))
            sure = agreed and confidence >= SURE
            characters.append(
                Character(name, confidence, sure, each.box, each.before, named, each.image, seen)
            )
        return characters


def _frame(picture: Picture) -> Box:
    height, width = (round(side * picture.reduction) for side in picture.grey.shape)
    return Box(0, 0, width, height)
