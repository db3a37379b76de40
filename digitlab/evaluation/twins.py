"""Errors that preprocessing made unavoidable: images of different classes with the same input."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from digitlab.support.splits import SPLITS, Splits


@dataclass(frozen=True)
class Twins:
    groups: list[NDArray[np.int64]]  # each holds the images that share one input
    unavoidable: dict[str, int]  # per split, the errors that no network could get below


def find_twins(splits: Splits) -> Twins:
    _, inputs = np.unique([hash(image.tobytes()) for image in splits.inputs], return_inverse=True)
    classes = len(splits.classes)
    pairs = inputs * classes + splits.labels
    clashing = np.flatnonzero(np.bincount(np.unique(pairs) // classes)[inputs] > 1)

    groups: dict[int, list[int]] = {}
    for image in clashing.tolist():
        groups.setdefault(inputs[image], []).append(image)
    unavoidable = dict.fromkeys(SPLITS, 0)
    names = splits.names
    for group in map(np.array, groups.values()):
        for split in SPLITS:
            # One input gets one answer, which at best suits the most common label.
            labels = splits.labels[group[names[group] == split]]
            unavoidable[split] += len(labels) - int(np.bincount(labels, minlength=1).max())
    return Twins([np.array(group) for group in groups.values()], unavoidable)
