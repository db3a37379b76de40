"""Images that a source holds more than once."""

import numpy as np
from numpy.typing import NDArray


def originals(ids: NDArray[np.uint64], preferred: NDArray[np.bool_]) -> NDArray[np.int64]:
    """For each image, the one that stands for its copies: the first, of the preferred if any."""
    order = np.argsort(~preferred, kind="stable")
    _, first, group = np.unique(ids[order], return_index=True, return_inverse=True)
    standing = np.empty_like(order)
    standing[order] = order[first][group]
    return standing


def describe_copies(
    ids: NDArray[np.uint64], labels: NDArray[np.int64], for_test: NDArray[np.bool_]
) -> list[str]:
    original = originals(ids, for_test)
    sentences = {
        "Images that are copies of another: {:,}. Copies stay in one split, and count once in "
        "an accuracy.": original != np.arange(len(ids)),
        "Of those, training images that are also test images, and so are not trained on: {:,}.": (
            for_test != for_test[original]
        ),
        "Copies whose label differs from their original's: {:,}.": labels != labels[original],
    }
    return [text.format(found.sum()) for text, found in sentences.items() if found.any()]
