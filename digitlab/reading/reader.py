"""Reading pictures with a model: it names each character that was found, and says how surely."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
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
from digitlab.reading.answers import Character, Prediction
from digitlab.reading.finding import Writing, find_writing
from digitlab.reading.judge import DIGITS, LETTER, NOTHING, judge, whole_view
from digitlab.splits.shrinking import shrink

SPECIMENS = Path(__file__).with_name("specimens.npz")  # a few digits, to try a model on
SURE = 0.9  # the least confidence that is sure...
AGREED = 0.7  # ...if the judge gives the same digit at least this probability
# In another script, writing is one character unless it is wider than this, or has more parts.
WIDEST, MOST_PARTS = 1.5, 4

Image = NDArray[np.uint8]


class Found(NamedTuple):
    """A character that has yet to be named."""

    image: Image
    box: Box
    belief: float = 1  # the chance that it is of the model's kind at all
    digits: Matrix | None = None  # the judge's probability for each, if they are the classes
    before: str = ""


class Reader:
    """It changes nothing as it reads, so threads may share one."""

    def __init__(self, model: Model) -> None:
        self.model = model

    @cached_property
    def knows_digits(self) -> bool:
        """Whether the classes are the judge's digits. Other scripts have a class named 7 too."""
        form, classes = self.model.form, self.model.classes
        if not (form["handwriting"] and set(classes) <= set(DIGITS)):
            return False
        with np.load(SPECIMENS) as file:
            known = [(name, ink) for name in classes for ink in file[name] / np.float32(255)]
        _, scores = self._scores([fit(ink[bounds(ink > 0).slices], form) for _, ink in known])
        answers = np.array(classes)[scores.argmax(axis=1)]
        return bool(np.mean(answers == [name for name, _ in known]) > 0.5)

    def read(self, pictures: Sequence[Picture]) -> list[Prediction]:
        found = list(self._find(pictures))
        named = self._named([each for some in found for each in some])
        return [Prediction(list(islice(named, len(some)))) for some in found]

    def _find(self, pictures: Sequence[Picture]) -> Iterator[list[Found]]:
        pairs = [(picture, as_it_stands(picture.grey, self.model.form)) for picture in pictures]
        ready = [image for _, image in pairs if image is not None and self.knows_digits]
        verdicts = iter(judge([whole_view(image) for image in ready]))
        pages = [picture.grey for picture, image in pairs if image is None]
        writings = iter(find_writing(pages, cutting=self.knows_digits))
        for picture, image in pairs:
            if image is None:
                found = list(self._fitted(next(writings), picture))
                yield found if self.knows_digits else self._in_another_script(found, picture)
            elif self.knows_digits:
                yield [self._judged(image, _frame(picture), next(verdicts))]
            else:
                yield [Found(image, _frame(picture))]

    def _fitted(self, writing: Writing, picture: Picture) -> Iterator[Found]:
        factor, ends = picture.reduction / writing.page.scale, _frame(picture)[2:] * 2
        trust, partings = writing.trust, writing.partings
        if any(len(name) > 1 for name in self.model.classes):  # which must not run together
            partings = partings[:1] + [p._replace(text=p.text or " ") for p in partings[1:]]
        for ((box, ink), kinds), parting in zip(writing.characters, partings, strict=True):
            box = Box(*(min(round(factor * x), end) for x, end in zip(box, ends, strict=True)))
            found = self._judged(fit(ink, self.model.form), box, kinds)
            yield found._replace(belief=trust * parting.belief * found.belief, before=parting.text)

    def _judged(self, image: Image, box: Box, kinds: Matrix) -> Found:
        if self.knows_digits:
            return Found(image, box, min(float(kinds[:LETTER].sum()), 1), kinds[:LETTER])
        return Found(image, box, 1 - float(kinds[NOTHING]))

    def _in_another_script(self, found: list[Found], picture: Picture) -> list[Found]:
        """The judge may take such a character for several, or for none. So a lone one is found
        just as those of the model's source were."""
        box = around([each.box for each in found] or [_frame(picture)])
        if len(found) > MOST_PARTS or (len(found) > 1 and box.width > WIDEST * box.height):
            return found
        image = single_image(picture.grey, self.model.form)
        belief = max((each.belief for each in found), default=0)
        return [Found(image, box, belief)] if image.any() else []

    def _scores(self, images: list[Image]) -> tuple[Image, Matrix]:
        form, network = self.model.form, self.model.network
        stack = np.array(images, np.uint8).reshape(-1, form["height"], form["width"])
        inputs = shrink(stack, network.size, self.model.threshold)
        return inputs, network.scores(inputs)

    def _named(self, found: list[Found]) -> Iterator[Character]:
        inputs, scores = self._scores([each.image for each in found])
        chances, classes = confidences(scores, self.model.temperature).tolist(), self.model.classes
        for each, seen, row, chance in zip(found, inputs, scores, chances, strict=True):
            name, confidence = classes[row.argmax()], each.belief * chance
            agreed = each.digits is None or bool(each.digits[DIGITS.index(name)] >= AGREED)
            named = dict(zip(classes, row.tolist(), strict=True))
            sure = agreed and confidence >= SURE
            yield Character(name, confidence, sure, each.box, each.before, named, each.image, seen)


def _frame(picture: Picture) -> Box:
    height, width = (round(side * picture.reduction) for side in picture.grey.shape)
    return Box(0, 0, width, height)
