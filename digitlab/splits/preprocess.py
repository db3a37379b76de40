"""Choosing the images of each split, and shrinking them to the network's input."""

import numpy as np
from numpy.typing import NDArray

from digitlab.settings.params import Preprocess
from digitlab.splits.corrections import COLUMNS, CORRECTIONS, Sheet, match
from digitlab.splits.shrinking import shrink, shrink_rows
from digitlab.support.copies import originals
from digitlab.support.dataset import VALIDATION, Dataset
from digitlab.support.errors import DigitlabError
from digitlab.support.splits import SPLITS, Splits

Rows = NDArray[np.int64]
UNUSED = -1


def preprocess(dataset: Dataset, params: Preprocess, sheet: Sheet | None = None) -> Splits:
    """Corrections apply after the splits are chosen, so they move no other image."""
    sheet = sheet or Sheet(COLUMNS, {})
    original, corrections = originals(dataset.ids, dataset.parts), match(sheet, dataset)
    *_, tests = chosen = choose_splits(dataset, original, params)
    dropped = tests[corrections.dropped[tests] & (original[tests] == tests)]
    chosen = [rows[~corrections.dropped[rows]] for rows in chosen]
    if empty := [name for name, rows in zip(SPLITS, chosen, strict=True) if not len(rows)]:
        raise DigitlabError(f"{CORRECTIONS} drops every {empty[0]} image.")
    rows = np.concatenate(chosen)

    return Splits(
        inputs=shrink_rows(dataset.images, rows, params.size, params.level),
        labels=corrections.labels[rows],
        source_labels=dataset.labels[rows],
        reviewed=corrections.reviewed[rows],
        dropped_inputs=shrink(dataset.images[dropped], params.size, params.level),
        dropped_labels=dataset.labels[dropped],
        corrections=[sheet.header, *sheet.rows.values()],
        notes=corrections.notes,
        rows=rows,
        indices=dataset.indices[rows],
        ids=dataset.ids[rows],
        distinct=original[rows] == rows,
        files=[dataset.files[row] for row in rows] if dataset.files else [],
        counts=[len(split) for split in chosen],
        classes=dataset.classes,
        form=dataset.form,
        threshold=params.level,
    )


def choose_splits(dataset: Dataset, original: Rows, params: Preprocess) -> list[Rows]:
    """The train, validation and test images. Distinct ones are chosen, and their copies follow."""
    split = np.full(len(original), UNUSED)
    distinct = original == np.arange(len(original))
    has_validation = VALIDATION in dataset.parts
    for label, name in enumerate(dataset.classes):
        mine = distinct & (dataset.labels == label)
        given = [np.flatnonzero(mine & (dataset.parts == part)) for part in range(len(SPLITS))]
        for number, rows in enumerate(_choose(given, has_validation, name, params)):
            split[rows] = number
    # A training image that is also held out gives way.
    split = np.where(dataset.parts == dataset.parts[original], split[original], UNUSED)

    chosen = [np.flatnonzero(split == number) for number in range(len(SPLITS))]
    if empty := [name for name, rows in zip(SPLITS, chosen, strict=True) if not len(rows)]:
        raise DigitlabError(f"the source has too few distinct images to spare any for {empty[0]}.")
    return [_take_turns(rows, dataset.labels[rows]) for rows in chosen]


def _choose(given: list[Rows], has_validation: bool, name: str, params: Preprocess) -> list[Rows]:
    """One class's train, validation and test images, from those in each part of the source."""
    pool, own, tests = given
    if not len(pool):
        raise DigitlabError(
            f"every training image of the class {name!r} is a copy of a held-out image, or of "
            "one in another class. Remove the copies that do not belong."
        )
    validation = params.validation_per_class
    own_count = len(own) if isinstance(validation, str) else validation
    if has_validation:
        validation = 0
    elif isinstance(validation, str):
        validation = min(max(1, round(len(pool) * float(validation[:-1]) / 100)), len(pool) - 1)
    train = params.train_per_class
    train = max(1, len(pool) - validation) if train == "all" else train
    test = len(tests) if params.test_per_class == "all" else params.test_per_class

    for keys, part, wanted, there in (
        ("train_per_class and validation_per_class", "training", train + validation, len(pool)),
        ("validation_per_class", "validation", own_count if has_validation else 0, len(own)),
        ("test_per_class", "test", test, len(tests)),
    ):
        if wanted > there:
            raise DigitlabError(
                f"preprocess.{keys}: {wanted:,} {part} images of the class {name!r} are needed, "
                f"and the source has {there:,} distinct ones. Ask for fewer, or run "
                "`digitlab recipe fast`, which takes what there is. "
                "For full MNIST, set data.source to data/sources/mnist.yaml."
            )
    held_out = own[:own_count] if has_validation else pool[train : train + validation]
    return [pool[:train], held_out, tests[:test]]


def _take_turns(rows: Rows, labels: Rows) -> Rows:
    """The first image of each class, then the second of each, and so on, as in the article."""
    by_class = np.argsort(labels, kind="stable")
    turns = np.arange(len(rows)) - np.searchsorted(labels[by_class], labels[by_class])
    return rows[by_class][np.argsort(turns, kind="stable")]
