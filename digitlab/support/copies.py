"""Images that a source holds more than once."""

import numpy as np
from numpy.typing import NDArray

from digitlab.support.errors import listed


def originals(ids: NDArray[np.uint64], parts: NDArray[np.int8]) -> NDArray[np.int64]:
    """For each image, the one that stands for its copies: the first in test, validation, train."""
    order = np.argsort(-parts, kind="stable")
    _, first, group = np.unique(ids[order], return_index=True, return_inverse=True)
    standing = np.empty_like(order)
    standing[order] = order[first][group]
    return standing


def describe_copies(
    ids: NDArray[np.uint64], labels: NDArray[np.int64], parts: NDArray[np.int8], files: list[str]
) -> list[str]:
    original, notes = originals(ids, parts), []
    if count := np.sum(original != np.arange(len(ids))):
        notes.append(
            f"Images that are copies of another: {count:,}. Copies stay in one split, and count "
            "once in an accuracy."
        )
    if count := np.sum(parts != parts[original]):
        notes.append(f"Of those, copies of held-out images, which are not trained on: {count:,}.")
    if rows := np.flatnonzero(labels != labels[original]).tolist():
        pairs = [
            " and ".join(files[n] if files else f"image {n}" for n in (original[r], r))
            for r in rows
        ]
        notes.append(f"These copies have different labels, so one is wrong: {listed(pairs, 3)}.")
    return notes
