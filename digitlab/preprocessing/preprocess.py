"""From a decoded source to the network's inputs: split, corrected and shrunk."""

from dataclasses import replace

import numpy as np

from digitlab.errors import DigitlabError
from digitlab.preprocessing.corrections import COLUMNS, CORRECTIONS, CorrectionsFile, match
from digitlab.preprocessing.downsampling import downsample, downsample_rows
from digitlab.preprocessing.splitting import Rows, choose_splits, describe_parts
from digitlab.records.dataset import Dataset
from digitlab.records.image_format import input_sides
from digitlab.records.splits import SPLITS, Splits
from digitlab.settings.params import Preprocess


def preprocess(dataset: Dataset, params: Preprocess, file: CorrectionsFile | None = None) -> Splits:
    """Choose the splits, and then apply the corrections, so that those move no other image."""
    splits = splits_of(dataset, choose_splits(dataset, params), params, file)
    for name, count in zip(SPLITS, splits.counts, strict=True):
        if not count:
            raise DigitlabError(f"{CORRECTIONS} drops every {name} image.")
    return replace(splits, notes=describe_parts(dataset) + splits.notes)


def splits_of(
    dataset: Dataset, chosen: list[Rows], params: Preprocess, file: CorrectionsFile | None = None
) -> Splits:
    """Correct and shrink these train, validation and test images."""
    file = file or CorrectionsFile(COLUMNS, {})
    corrections = match(file, dataset)
    tests = chosen[-1]
    dropped = tests[corrections.dropped[tests] & dataset.is_original[tests]]
    chosen = [rows[~corrections.dropped[rows]] for rows in chosen]
    rows = np.concatenate(chosen)
    # The original counts for its duplicates. If a correction dropped it alone, the next one does.
    groups = dataset.originals[rows]
    preferred = np.argsort(groups != rows, kind="stable")
    is_counted = np.zeros(len(rows), bool)
    _, first_of_each_group = np.unique(groups[preferred], return_index=True)
    is_counted[preferred[first_of_each_group]] = True

    sides = input_sides(dataset.image_format, params.size)
    return Splits(
        inputs=downsample_rows(dataset.images, rows, sides, params.level),
        labels=corrections.labels[rows],
        source_labels=dataset.labels[rows],
        reviewed=corrections.reviewed[rows],
        dropped_inputs=downsample(dataset.images[dropped], sides, params.level),
        dropped_labels=dataset.labels[dropped],
        dropped_ids=dataset.ids[dropped],
        corrections=[file.header, *file.rows.values()],
        notes=corrections.notes,
        rows=rows,
        indices=dataset.indices[rows],
        ids=dataset.ids[rows],
        groups=groups,
        is_counted=is_counted,
        files=[dataset.files[row] for row in rows] if dataset.files else [],
        counts=[len(split) for split in chosen],
        classes=dataset.classes,
        image_format=dataset.image_format,
        threshold=params.level,
        writers=None if dataset.writers is None else dataset.writers[rows],
    )
