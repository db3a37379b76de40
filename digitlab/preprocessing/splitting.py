"""Choosing the images of each split.

A count takes images in the source's order, as the article does. A fraction takes those with the
lowest ids. An id is a hash of the pixels, so that choice is as good as random, whatever the files
are called, and a new image moves hardly any other. Where a source names enough writers, a
fraction takes whole writers, by a hash of their names.
"""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from digitlab.errors import DigitlabError
from digitlab.records.dataset import TEST, TRAIN, UNUSED, VALIDATION, Dataset
from digitlab.records.splits import SPLITS
from digitlab.settings.params import FOLDS, Preprocess

Rows = NDArray[np.int64]
Mask = NDArray[np.bool_]
# Where the source has no test part, this fraction of each class is held out.
TEST_FRACTION = 1 / FOLDS
# With fewer writers, a whole writer would be more than that fraction.
FEWEST_WRITERS = 5


def choose_splits(dataset: Dataset, params: Preprocess) -> list[Rows]:
    """Return the train, validation and test rows. Duplicates follow their originals."""
    parts, order = parts_with_test(dataset, params.fold), _source_order(dataset)
    if params.fold and TEST in dataset.parts and VALIDATION in dataset.parts:
        raise DigitlabError(
            "preprocess.fold has nothing to choose, since the source gives its own validation "
            "and test parts. Set it to 0."
        )
    wanted = params.validation_per_class
    if isinstance(wanted, str) and VALIDATION not in parts:
        fraction = float(wanted.removesuffix("%")) / 100
        is_held_out = _hold_out(dataset, parts, fraction, params.fold)
        parts = np.where(is_held_out, np.int8(VALIDATION), parts)
    originals = order[dataset.is_original[order]]
    split = np.full(len(order), UNUSED)
    for label, name in enumerate(dataset.classes):
        rows = originals[dataset.labels[originals] == label]
        given = [rows[parts[rows] == part] for part in (TRAIN, VALIDATION, TEST)]
        for number, chosen in enumerate(_split_class(dataset, given, name, params)):
            split[chosen] = number
    # A duplicate that lies in another part than its original is not used.
    split = np.where(parts == parts[dataset.originals], split[dataset.originals], UNUSED)

    splits = []
    for number, name in enumerate(SPLITS):
        rows = order[split[order] == number]
        if not len(rows):
            raise DigitlabError(f"the source has too few distinct images to spare any for {name}.")
        splits.append(take_turns(rows, dataset.labels[rows]))
    return splits


def parts_with_test(dataset: Dataset, fold: int = 0) -> NDArray[np.int8]:
    """Return each image's part of the source. If there is no test part, one is held out."""
    if TEST in dataset.parts:
        return dataset.parts
    is_held_out = _hold_out(dataset, dataset.parts, TEST_FRACTION, fold)
    return np.where(is_held_out, np.int8(TEST), dataset.parts)


def describe_parts(dataset: Dataset) -> list[str]:
    if TEST in dataset.parts:
        return []
    held_out = f"The source has no test part, so {TEST_FRACTION:.0%} of"
    if _whole_writers(dataset, _free_images(dataset, dataset.parts), TEST_FRACTION, 0) is not None:
        return [f"{held_out} the writers are held out."]
    if dataset.writers is None:
        return [f"{held_out} each class is held out."]
    return [
        f"{held_out} each class is held out. Whole writers are held out only if there are at "
        f"least {FEWEST_WRITERS}, and if every class then keeps some training images."
    ]


def _source_order(dataset: Dataset) -> Rows:
    """Picture files have no order but that of their names, which must not decide anything."""
    if dataset.files:
        return np.lexsort((dataset.labels, dataset.ids))
    return np.arange(len(dataset.ids))


def _free_images(dataset: Dataset, parts: NDArray[np.int8]) -> Mask:
    """Mark the images that may be held out of training. Duplicates only follow these."""
    return np.asarray(dataset.is_original & (parts == TRAIN))


def _hold_out(dataset: Dataset, parts: NDArray[np.int8], fraction: float, fold: int) -> Mask:
    """Mark that fraction of the training part: of its writers if possible, else of each class."""
    is_free = _free_images(dataset, parts)
    is_held_out = _whole_writers(dataset, is_free, fraction, fold)
    if is_held_out is None:
        is_held_out = np.zeros_like(is_free)
        for label in range(len(dataset.classes)):
            rows = np.flatnonzero(is_free & (dataset.labels == label))
            is_held_out[rows[_fold_of(dataset.ids[rows], fraction, fold)]] = True
    # A duplicate in another part of the source stays there.
    return np.asarray(is_held_out[dataset.originals] & (parts == TRAIN))


def _whole_writers(dataset: Dataset, is_free: Mask, fraction: float, fold: int) -> Mask | None:
    """Mark the images of that fraction of the writers, if no fold would take a whole class."""
    if dataset.writers is None or len(np.unique(dataset.writers)) < FEWEST_WRITERS:
        return None
    names = np.unique(dataset.writers[is_free])
    hashes = np.array([hashlib.sha256(name.encode()).hexdigest() for name in names])
    folds = [np.isin(dataset.writers, names[_fold_of(hashes, fraction, n)]) for n in range(FOLDS)]
    for is_held_out in folds:
        if len(np.unique(dataset.labels[is_free & ~is_held_out])) < len(dataset.classes):
            return None
    return np.asarray(is_free & folds[fold])


def _fold_of(hashes: NDArray[Any], fraction: float, fold: int) -> Rows:
    """Return the positions of that fraction, which starts a fifth further on with each fold.

    The five fifths share no position, and leave none out. Any other fraction has at least one.
    """
    total, order = len(hashes), np.argsort(hashes)
    if total < 2:  # The only one is needed for training.
        return order[:0]
    starts = [0] + [max(1, round(total * n / FOLDS)) for n in range(1, FOLDS + 1)]
    if fraction == TEST_FRACTION:
        return order[starts[fold] : starts[fold + 1]]
    count = min(max(1, round(fraction * total)), total - 1)
    return np.roll(order, -starts[fold])[:count]


def _split_class(dataset: Dataset, given: list[Rows], name: str, params: Preprocess) -> list[Rows]:
    """Choose one class's train, validation and test images from its images in each part."""
    pool, validation, test = given
    if not len(pool):
        raise DigitlabError(
            f"every training image of the class {name!r} is a duplicate of a held-out image, or "
            "of one in another class. Remove the duplicates that do not belong."
        )

    def first(count: int, rows: Rows, part: str, keys: str) -> Rows:
        if count > len(rows):
            raise DigitlabError(
                f"preprocess.{keys}: {count:,} {part} images of the class {name!r} are needed, "
                f"and the source has {len(rows):,} distinct ones. Ask for fewer, or run "
                "`digitlab recipe fast`, which takes what there is. "
                "For full MNIST, set data.source to data/sources/mnist.yaml."
            )
        return rows[:count]

    if params.test_per_class != "all":
        test = first(params.test_per_class, test, "test", "test_per_class")

    wanted, following = params.validation_per_class, 0
    if isinstance(wanted, int) and VALIDATION in dataset.parts:
        validation = first(wanted, validation, "validation", "validation_per_class")
    elif isinstance(wanted, int):
        following = wanted  # So many validation images follow the training images.

    count = params.train_per_class
    if count == "all":
        count = max(1, len(pool) - following)
    pool = first(count + following, pool, "training", "train_per_class and validation_per_class")
    if following:
        pool = np.roll(pool, params.fold * len(pool) // FOLDS)
        validation = pool[count:]
    return [pool[:count], validation, test]


def take_turns(rows: Rows, labels: Rows) -> Rows:
    """Order the rows as the article does: the first image of each class, then the second."""
    by_class = np.argsort(labels, kind="stable")
    # An image's turn is its position within its class.
    turns = np.arange(len(rows)) - np.searchsorted(labels[by_class], labels[by_class])
    return rows[by_class][np.argsort(turns, kind="stable")]
