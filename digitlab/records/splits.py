"""The chosen images, as the network sees them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from digitlab.records.dataset import short_ids
from digitlab.records.image_format import ImageFormat
from digitlab.records.stored import Stored

SPLITS = ("train", "validation", "test")


@dataclass(frozen=True)
class Splits(Stored):
    """Every array runs through the train, validation and test images, in that order."""

    inputs: NDArray[np.uint8]  # (count, height, width), with an axis for any colour; 0 to 255
    labels: NDArray[np.int64]
    rows: NDArray[np.int64]  # positions in the `Dataset`
    indices: NDArray[np.int64]
    ids: NDArray[np.uint64]
    groups: NDArray[np.int64]  # a number that duplicates share
    is_counted: NDArray[np.bool_]  # whether an image counts in the figures, as one of a group does
    source_labels: NDArray[np.int64]  # before any correction
    reviewed: NDArray[np.bool_]  # whether a correction names the image
    # Test images that a correction dropped count only in the accuracy on the source's labels.
    dropped_inputs: NDArray[np.uint8]
    dropped_labels: NDArray[np.int64]
    dropped_ids: NDArray[np.uint64]
    corrections: list[list[str]]  # that file's header and rows
    notes: list[str]
    files: list[str]
    counts: list[int]
    classes: list[str]
    image_format: ImageFormat
    threshold: int | None
    writers: NDArray[np.str_] | None = None
    learnt_counts: tuple[int, int] = (0, 0)  # validation and test images that `new_to` left out

    def new_to(self, learnt: NDArray[np.bytes_]) -> Self:
        """Return these splits for judging a model that has learnt the images with these short ids.

        No such image counts for validation or test, and nor does any duplicate of one.
        """
        is_learnt = np.isin(short_ids(self.ids), learnt)
        is_known = np.isin(self.groups, self.groups[is_learnt])
        is_known[self.span("train")] = False
        is_new = ~np.isin(short_ids(self.dropped_ids), learnt)
        validation, test = (int(is_known[self.counted(split)].sum()) for split in SPLITS[1:])
        return replace(
            self,
            is_counted=self.is_counted & ~is_known,
            dropped_inputs=self.dropped_inputs[is_new],
            dropped_labels=self.dropped_labels[is_new],
            dropped_ids=self.dropped_ids[is_new],
            learnt_counts=(validation, test),
        )

    def span(self, split: str) -> slice:
        """Return where a split lies in the arrays."""
        start = sum(self.counts[: SPLITS.index(split)])
        return slice(start, start + self.counts[SPLITS.index(split)])

    def counted(self, split: str) -> NDArray[np.int64]:
        """Return the rows that an accuracy is taken on. Duplicates count once."""
        span = self.span(split)
        return np.arange(span.start, span.stop)[self.is_counted[span]]

    def examples(self, split: str) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
        """Return inputs and labels. Duplicates are trained on, but play no part in judging."""
        rows = self.span(split) if split == "train" else self.counted(split)
        return self.inputs[rows], self.labels[rows]

    @property
    def names(self) -> NDArray[np.str_]:
        """This gives the name of each image's split."""
        return np.repeat(SPLITS, self.counts)
