"""From a decoded source to the network's inputs: split, corrected and shrunk."""

from dataclasses import replace

import numpy as np

from digitlab.settings.params import Preprocess
from digitlab.splits.choosing import Rows, choose_splits, describe_parts
from digitlab.splits.corrections import COLUMNS, CORRECTIONS, Sheet, match
from digitlab.splits.shrinking import shrink, shrink_rows
from digitlab.support.dataset import Dataset
from digitlab.support.errors import DigitlabError
from digitlab.support.form import input_sides
from digitlab.support.splits import SPLITS, Splits


def preprocess(dataset: Dataset, params: Preprocess, sheet: Sheet | None = None) -> Splits:
    """Corrections apply after the splits are chosen, so they move no other image."""
    splits = splits_of(dataset, choose_splits(dataset, params), params, sheet)
    for name, count in zip(SPLITS, splits.counts, strict=True):
        if not count:
            raise DigitlabError(f"{CORRECTIONS} drops every {name} image.")
    return replace(splits, notes=describe_parts(dataset) + splits.notes)


def splits_of(
    dataset: Dataset, chosen: list[Rows], params: Preprocess, sheet: Sheet | None = None
) -> Splits:
    """Correct and shrink these train, validation and test images."""
    sheet = sheet or Sheet(COLUMNS, {})
    corrections = match(sheet, dataset)
    tests = chosen[-1]
    dropped = tests[corrections.dropped[tests] & dataset.is_original[tests]]
    chosen = [rows[~corrections.dropped[rows]] for rows in chosen]
    rows = np.concatenate(chosen)
    # The original counts for its duplicates. If a correction dropped it alone, the next one does.
    groups = dataset.originals[rows]
    preferred = np.argsort(groups != rows, kind="stable")
    is_counted = np.zeros(len(rows), bool)
    is_counted[preferred[np.unique(groups[preferred], return_index=True)[1]]] = True

    sides = input_sides(dataset.form, params.size)
    return Splits(
        inputs=shrink_rows(dataset.images, rows, sides, params.level),
        labels=corrections.labels[rows],
        source_labels=dataset.labels[rows],
        reviewed=corrections.reviewed[rows],
        dropped_inputs=shrink(dataset.images[dropped], sides, params.level),
        dropped_labels=dataset.labels[dropped],
        dropped_ids=dataset.ids[dropped],
        corrections=[sheet.header, *sheet.rows.values()],
        notes=corrections.notes,
        rows=rows,
        indices=dataset.indices[rows],
        ids=dataset.ids[rows],
        groups=groups,
        is_counted=is_counted,
        files=[dataset.files[row] for row in rows] if dataset.files else [],
        counts=[len(split) for split in chosen],
        classes=dataset.classes,
        form=dataset.form,
        threshold=params.level,
        writers=None if dataset.writers is None else dataset.writers[rows],
    )
