"""The chosen images, as the network sees them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from digitlab.support.form import Form
from digitlab.support.store import Stored

SPLITS = ("train", "validation", "test")


@dataclass(frozen=True)
class Splits(Stored):
    """Every array runs through the train, validation and test images, in that order."""

    inputs: NDArray[np.uint8]  # (count, size, size), from 0 to 255
    labels: NDArray[np.int64]
    rows: NDArray[np.int64]  # positions in the `Dataset`
    indices: NDArray[np.int64]
    ids: NDArray[np.uint64]
    distinct: NDArray[np.bool_]  # false for all but one of an image's copies
    source_labels: NDArray[np.int64]  # before any correction
    reviewed: NDArray[np.bool_]  # whether a correction names the image
    dropped_inputs: NDArray[np.uint8]  # test images that a correction dropped...
    dropped_labels: NDArray[np.int64]  # ...which count only in the accuracy on the source's labels
    corrections: list[list[str]]  # that file's header and rows
    notes: list[str]
    files: list[str]
    counts: list[int]
    classes: list[str]
    form: Form
    threshold: int | None

    def span(self, split: str) -> slice:
        start = sum(self.counts[: SPLITS.index(split)])
        return slice(start, start + self.counts[SPLITS.index(split)])

    def counted(self, split: str) -> NDArray[np.int64]:
        """The images that an accuracy is taken on: each once, however many copies it has."""
        span = self.span(split)
        return np.arange(span.start, span.stop)[self.distinct[span]]

    def examples(self, split: str) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
        """Inputs and labels. Copies are trained on, but play no part in judging."""
        rows = self.span(split) if split == "train" else self.counted(split)
        return self.inputs[rows], self.labels[rows]

    @property
    def names(self) -> NDArray[np.str_]:
        """The name of each image's split."""
        return np.repeat(SPLITS, self.counts)
