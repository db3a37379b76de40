"""Finding the images that a source holds more than once: re-saved, resized or slightly shifted.

Each image gets a fingerprint, which is a small, blurred copy centred on its ink. Two images of one
class are duplicates if their fingerprints are nearly the same, and also far closer to each other
than to the other images around them. The second condition spares a crowd of plain 1s.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray

from digitlab.errors import listed

Images = NDArray[np.uint8]
Rows = NDArray[np.int64]
Floats = NDArray[np.float32]

# A fingerprint samples these places around the ink's centre, in fractions of the image's side.
SAMPLES = np.linspace(-0.38, 0.38, 12)
# This is the standard deviation of the blur at each sample.
BLUR = 0.04
# Most of this wider blur is taken away again, so that strokes count and shading does not.
WIDE_BLUR = 0.1
# The ink's centre is rounded to one of these places.
CENTRES = np.linspace(-0.5, 0.5, 513)

# Fingerprints have length 1, and those of two duplicates are at most this far apart.
MAX_DISTANCE = 0.11
# The distance to this nearest neighbour tells how crowded an image's surroundings are.
NEIGHBOUR = 32
# A duplicate lies within this fraction of that distance.
MAX_RATIO = 0.23

# At most so many images are compared with each other, pair by pair.
BLOCK = 200
# The two halves of a larger block each reach this far past its middle.
OVERLAP = 0.04
PIXELS_AT_ONCE = 2**18


def find_originals(
    images: Images, ids: NDArray[np.uint64], labels: Rows, parts: NDArray[np.int8]
) -> Rows:
    """Return, for each image, the row of the one that stands for all its duplicates.

    That is the one with the lowest id, from the test part if possible and else from validation.
    """
    _, first_rows, groups = np.unique(ids, return_index=True, return_inverse=True)
    pairs = [np.empty((0, 2), np.int64)]
    for label in np.unique(labels):
        members = np.unique(groups[labels == label])
        prints = fingerprints(images, first_rows[members])
        for block in _blocks(prints):
            pairs.append(members[block][_close_pairs(prints[block])])
    groups = _connected(np.concatenate(pairs), len(first_rows))[groups]

    preferred = np.lexsort((labels, ids, -parts))
    _, first_places = np.unique(groups[preferred], return_index=True)
    return np.asarray(preferred[first_places][groups])


def fingerprints(images: Images, rows: Rows) -> Floats:
    """Return a row of length 1 for each of these images, or a row of zeros for a blank one."""
    height, width = images.shape[1:3]
    down, across = _samplers(height), _samplers(width).swapaxes(1, 2).copy()
    chunks = []
    for some in np.array_split(rows, len(rows) * height * width // PIXELS_AT_ONCE + 1):
        ink = _less_background(images[some])
        y = _centres(np.einsum("nyx,nyx->ny", ink, ink))
        x = _centres(np.einsum("nyx,nyx->nx", ink, ink))
        chunks.append(down[y] @ ink @ across[x])
    prints = np.concatenate(chunks).reshape(len(rows), -1)
    return np.asarray(prints / np.linalg.norm(prints, axis=1, keepdims=True).clip(min=1e-9))


def _less_background(images: Images) -> Floats:
    """Subtract the background, which is the median of an image's rim. Colour is averaged away."""
    if images.ndim == 4:
        images = images.mean(axis=3, dtype=np.float32)
    rim = np.hstack([images[:, 0], images[:, -1], images[:, :, 0], images[:, :, -1]])
    background = np.sort(rim.astype(np.float32))[:, rim.shape[1] // 2]
    return np.asarray(images - background[:, None, None])


def _places(side: int) -> Floats:
    """Return the middle of each pixel along a side."""
    return ((np.arange(side) + 0.5) / side - 0.5).astype(np.float32)


def _centres(profiles: Floats) -> Rows:
    """Return each profile's centre of mass, as a position in `CENTRES`.

    Ink far from the centre counts for little, since a shift may have pushed it off the image.
    """
    places = _places(profiles.shape[1])
    centres = np.zeros((len(profiles), 1), np.float32)
    for _ in range(4):
        weights = profiles * np.maximum(0.3 - (places - centres) ** 2, 0)
        centres = weights @ places[:, None] / (weights.sum(axis=1, keepdims=True) + 1e-6)
    return np.asarray(np.rint((centres[:, 0] + 0.5) * (len(CENTRES) - 1)), np.int64)


@cache
def _samplers(side: int) -> Floats:
    """Return each pixel's weight in each sample, for each centre. Weights fade at the edges."""
    offsets = _places(side) - CENTRES[:, None, None]

    def gaussian(width: float) -> Floats:
        return np.asarray(np.exp(-0.5 * ((offsets - SAMPLES[:, None]) / width) ** 2) / width)

    fading = np.cos(np.pi * offsets / 0.95).clip(min=0)
    return np.asarray((gaussian(BLUR) - 0.7 * gaussian(WIDE_BLUR)) * fading, np.float32)


def _blocks(prints: Floats) -> Iterator[Rows]:
    """Yield small, overlapping sets of rows, such that close fingerprints nearly always meet.

    As in a k-d tree, a set is halved along the principal component in which it varies most.
    """
    centred = prints - prints.mean(axis=0)
    _, directions = np.linalg.eigh(centred.T @ centred)
    components = centred @ directions[:, -16:]
    waiting = [np.arange(len(prints))]
    while waiting:
        rows = waiting.pop()
        if len(rows) <= BLOCK:
            yield rows
            continue
        widest = components[rows[:: len(rows) // BLOCK]].var(axis=0).argmax()
        rows = rows[np.argsort(components[rows, widest])]
        half = round((0.5 + OVERLAP) * len(rows))
        waiting += [rows[:half], rows[-half:]]


def _close_pairs(prints: Floats) -> Rows:
    """Return pairs of rows that are duplicates. There are enough of them to connect each group."""
    # Between rows of length 1, half the squared distance is 1 minus their dot product.
    gaps = 1 - prints @ prints.T
    np.fill_diagonal(gaps, np.inf)
    rows = np.flatnonzero(gaps.min(axis=1) < MAX_DISTANCE**2 / 2)
    if not len(rows):
        return np.empty((0, 2), np.int64)
    gaps = gaps[rows]

    rank = min(NEIGHBOUR, max(1, len(prints) // 2)) - 1
    limits = np.minimum(MAX_RATIO**2 * np.partition(gaps, rank)[:, rank], MAX_DISTANCE**2 / 2)
    is_close = (gaps < limits[:, None]).take(rows, axis=1)
    is_close &= is_close.T
    # Each row is paired with the first of its group, which makes most other pairs needless.
    np.fill_diagonal(is_close, val=True)
    firsts = is_close.argmax(axis=1)
    with_first = np.column_stack([np.arange(len(rows)), firsts])
    between_groups = np.argwhere(is_close & (firsts[:, None] < firsts))
    return np.asarray(rows[np.vstack([with_first, between_groups])])


def _connected(pairs: Rows, count: int) -> Rows:
    """Number so many things from 0 on, giving one number to all that a chain of pairs joins."""
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    if not len(pairs):
        return np.arange(count)
    # These are slow to import, and most sources have no duplicates.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(pairs), bool), pairs.T), shape=(count, count))
    return np.asarray(connected_components(links, directed=False)[1])


def describe_duplicates(
    originals: Rows, labels: Rows, parts: NDArray[np.int8], files: list[str]
) -> list[str]:
    def name(row: int) -> str:
        return files[row] if files else f"image {row}"

    def examples(rows: Rows) -> str:
        return listed(rows.tolist(), 3, lambda row: f"{name(originals[row])} and {name(row)}")

    notes = []
    duplicates = np.flatnonzero(originals != np.arange(len(originals)))
    if len(duplicates):
        notes.append(
            f"Images that are duplicates of another: {len(duplicates):,}, such as "
            f"{examples(duplicates[:1])}. Duplicates stay in one split, and count once."
        )
    shared = np.flatnonzero(parts != parts[originals])
    if len(shared):
        notes.append(
            f"The source's own parts share some of those. Duplicates of a validation or test "
            f"image that lie in another part are not used: {len(shared):,}."
        )
    conflicting = np.flatnonzero(labels != labels[originals])
    if len(conflicting):
        notes.append(
            f"These duplicates have different labels, so one is wrong: {examples(conflicting)}."
        )
    return notes
