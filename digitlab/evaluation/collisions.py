"""Errors that preprocessing made unavoidable: images of different classes with the same input."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from digitlab.records.splits import SPLITS, Splits


@dataclass(frozen=True)
class Collisions:
    groups: list[NDArray[np.int64]]  # each holds the images that have one input
    unavoidable: dict[str, int]  # for each split, the errors that no network could get below


def find_collisions(splits: Splits) -> Collisions:
    # Each distinct input gets a number, and so does each pair of an input and a label.
    _, inputs = np.unique([hash(image.tobytes()) for image in splits.inputs], return_inverse=True)
    classes = len(splits.classes)
    pairs = np.unique(inputs * classes + splits.labels)
    labels_per_input = np.bincount(pairs // classes)

    by_input = defaultdict(list)
    for row in np.flatnonzero(labels_per_input[inputs] > 1):
        by_input[inputs[row]].append(row)
    groups = [np.array(rows) for rows in by_input.values()]

    unavoidable, split_names = dict.fromkeys(SPLITS, 0), splits.names
    for group in groups:
        for split in SPLITS:
            # One input gets one answer, which at best suits the most common label.
            labels = splits.labels[group[split_names[group] == split]]
            unavoidable[split] += len(labels) - int(np.bincount(labels, minlength=1).max())
    return Collisions(groups, unavoidable)
