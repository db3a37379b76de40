"""Naming the characters that were found: by the model, by the OCR, or by both."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from digitlab.model.calibration import confidences
from digitlab.model.file import Model, shipped_model
from digitlab.pictures.fitting import fit
from digitlab.pictures.raster import Box, bounds
from digitlab.preprocessing.downsampling import downsample
from digitlab.reading.answers import Character
from digitlab.reading.marks import Mark
from digitlab.reading.ocr import DIGITS
from digitlab.records.image_format import image_shape


class Namer:
    def __init__(self, model: Model) -> None:
        self.model = model

    def name(self, marks: list[Mark]) -> list[Character]:
        """The model names each mark. The OCR's token has a say where the model knows digits."""
        image_format = self.model.image_format
        characters = self.ask(
            [fit(mark.ink, image_format) for mark in marks], [mark.box for mark in marks]
        )
        if not self.knows_digits:
            return characters
        return [self._with_ocr(*each) for each in zip(characters, marks, strict=True)]

    def ask(self, images: list[NDArray[np.uint8]], boxes: list[Box]) -> list[Character]:
        """Return the model's own answer for each image, which is in its source's image format."""
        image_format, network, classes = (
            self.model.image_format,
            self.model.network,
            self.model.classes,
        )
        stack = np.array(images, np.uint8).reshape(-1, *image_shape(image_format))
        inputs = downsample(stack, network.shape[:2], self.model.threshold)
        scores = network.scores(inputs)
        return [
            Character(
                predicted=classes[scores[n].argmax()],
                confidence=float(confidence),
                box=boxes[n],
                stands_alone=True,
                scores=dict(zip(classes, scores[n].tolist(), strict=True)),
                image=images[n],
                input=inputs[n],
            )
            for n, confidence in enumerate(confidences(scores, self.model.temperature))
        ]

    def _with_ocr(self, character: Character, mark: Mark) -> Character:
        assert mark.token
        by_ocr = mark.token.digits / mark.token.digits.sum()
        # This is the probability that the mark is a digit at all.
        is_digit = 1 if mark.text in DIGITS else min(0.5, 0.2 + float(mark.token.digits.sum()))
        if mark.stands_alone and not self.is_shipped:
            agreement = 0.5 + 0.5 * float(by_ocr[int(character.predicted)])
            return replace(character, confidence=is_digit * agreement * character.confidence)

        # Neither reader may rule a digit out, and a mark that was cut from another counts less.
        scores = np.array([character.scores.get(digit, 0) + 1e-30 for digit in DIGITS])
        by_model = (scores / scores.max()) ** (1 / self.model.temperature)
        if mark.stands_alone:
            weight = 1.0
        elif self.is_shipped and mark.ink.any():
            weight = 0.3
        else:
            weight = 0.0
        both = (by_ocr + (0.001 if mark.text in DIGITS else 0.2)) * (by_model + 0.01) ** weight
        return replace(
            character,
            predicted=DIGITS[both.argmax()],
            confidence=is_digit * float(both.max() / both.sum()),
            stands_alone=mark.stands_alone,
        )

    @cached_property
    def is_shipped(self) -> bool:
        """Compare the weights. The shipped model is not loaded, since an edit may prevent that."""
        with np.load(shipped_model()) as shipped:
            top = self.model.network.arrays[-1]
            same_weights = any(np.array_equal(top, shipped[name]) for name in shipped)
        return same_weights and self.model.classes == list(DIGITS)

    @cached_property
    def knows_digits(self) -> bool:
        """Try the model on Western digits, since another script may have classes 0 to 9 too."""
        if not set(self.model.classes) <= set(DIGITS):
            return False
        # Each row of the picture holds ten examples of one digit, from MNIST's training set.
        sheet = np.asarray(Image.open(Path(__file__).with_name("digits.png")), np.float32) / 255
        examples = sheet.reshape(10, 28, 10, 28).swapaxes(1, 2)
        right = []
        for digit in self.model.classes:
            cropped = [ink[bounds(ink > 0.3).slices] for ink in examples[int(digit)]]
            images = [fit(ink, self.model.image_format) for ink in cropped]
            answers = self.ask(images, [Box(0, 0, 0, 0)] * len(images))
            right += [answer.predicted == digit for answer in answers]
        return bool(np.mean(right) >= 0.4)
