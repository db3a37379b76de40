"""Choosing the images of each split, and shrinking them to the network's input."""

import numpy as np
from numpy.typing import NDArray

from digitlab.datasets.dataset import Dataset
from digitlab.datasets.splits import Splits
from digitlab.errors import DigitlabError
from digitlab.params import Preprocess
from digitlab.pictures.shrinking import shrink

Rows = NDArray[np.int64]
CHUNK = 2000
DARKEST_INK = 16  # a source that stays below this has another scale than 0 to 255


def preprocess(dataset: Dataset, params: Preprocess) -> Splits:
    side = min(dataset.images.shape[1:])
    if params.size > side:
        raise DigitlabError(f"preprocess.size is {params.size}, but the images' side is {side}.")
    by_class = [_choose(dataset, label, params) for label in range(len(dataset.classes))]
    chosen = [_take_turns(rows) for rows in zip(*by_class, strict=True)]
    rows = np.concatenate(chosen)

    threshold = None if params.threshold == "none" else params.threshold
    inputs = np.empty((len(rows), params.size, params.size), np.uint8)
    for start in range(0, len(rows), CHUNK):
        part = slice(start, start + CHUNK)
        inputs[part] = shrink(dataset.images[rows[part]], params.size, threshold)
    if inputs.max() <= DARKEST_INK:
        raise DigitlabError(
            f"every input is blank or nearly so at preprocess.threshold {params.threshold}. "
            f"The source's pixels run from {dataset.images.min()} to {dataset.images.max()}, "
            "and full ink should be 255."
        )
    return Splits(
        inputs=inputs,
        labels=dataset.labels[rows],
        rows=rows,
        indices=dataset.indices[rows],
        ids=dataset.ids[rows],
        files=[dataset.files[row] for row in rows] if dataset.files else [],
        counts=[len(split) for split in chosen],
        classes=dataset.classes,
        form=dataset.form,
        threshold=threshold,
    )


def _choose(dataset: Dataset, label: int, params: Preprocess) -> tuple[Rows, Rows, Rows]:
    """One class's train, validation and test images."""
    pool = np.flatnonzero((dataset.labels == label) & ~dataset.for_test)
    tests = np.flatnonzero((dataset.labels == label) & dataset.for_test)
    validation = params.validation_per_class
    if isinstance(validation, str):
        validation = max(1, round(len(pool) * float(validation[:-1]) / 100))
    train = params.train_per_class
    train = max(1, len(pool) - validation) if train == "all" else train
    test = len(tests) if params.test_per_class == "all" else params.test_per_class

    for keys, part, wanted, there in (
        ("train_per_class and validation_per_class", "training", train + validation, len(pool)),
        ("test_per_class", "test", test, len(tests)),
    ):
        if wanted > there:
            raise DigitlabError(
                f"preprocess.{keys}: {wanted:,} {part} images of the class "
                f"{dataset.classes[label]!r} are needed, and the source has {there:,}. Ask for "
                "fewer, or run `digitlab recipe fast`, which fits any class of three or more. "
                "For full MNIST, set data.source to data/sources/mnist.yaml."
            )
    return pool[:train], pool[train : train + validation], tests[:test]


def _take_turns(by_class: tuple[Rows, ...]) -> Rows:
    """The first image of each class, then the second of each, and so on, as in the article."""
    turns = np.concatenate([np.arange(len(rows)) for rows in by_class])
    return np.concatenate(by_class)[np.argsort(turns, kind="stable")]
