"""Which images the page lists, and which of those it has room to show."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from digitlab.evaluation.results import Results
from digitlab.evaluation.suspects import Suspects
from digitlab.evaluation.twins import Twins
from digitlab.support.splits import SPLITS

Images = NDArray[np.int64]
CELL_IMAGES, GALLERY_IMAGES, EXAMPLES, TWIN_GROUPS, UNFLAGGED = 3000, 720, 4, 12, 12
MOST_LISTED = 20_000  # flagged images, and as many mistakes
MOST_NAMED = 50_000


@dataclass(frozen=True)
class Selection:
    lists: dict[str, Any]  # of images' positions in the splits
    order: Images  # every listed image once: those that most need a picture first
    twin_of: dict[int, int]


def select(results: Results, suspects: Suspects, twins: Twins, room: int) -> Selection:
    """`room` is the number of images that can have a picture."""
    labels, classes = results.splits.labels, len(results.splits.classes)
    each = min(12, max(1, GALLERY_IMAGES // (6 * classes)))
    ranked = {split: results.ranked(split) for split in SPLITS}
    sure = suspects.order[::-1][~(results.wrong | suspects.flagged)[suspects.order[::-1]]]
    hardest = {split: [images[:each] for images in ranked[split]] for split in SPLITS}
    # In a small class, the ideal images are sought among those that are not shown as hardest.
    easiest = {s: [x[min(each, len(x) // 2) :][::-1] for x in ranked[s]] for s in SPLITS}
    ideal = {s: [x[~results.wrong[x]][:each] for x in easiest[s]] for s in SPLITS}
    for split in SPLITS:
        pairs = zip(hardest[split], ideal[split], strict=True)
        hardest[split] = [hard[~np.isin(hard, easy)] for hard, easy in pairs]
    tests = results.splits.counted("test")
    test_mistakes = tests[np.argsort(-results.errors[tests], kind="stable")]
    lists: dict[str, Any] = {
        # These come first, so that each has a picture of what decided it.
        "testMistakes": test_mistakes[results.wrong[test_mistakes]][: min(1000, room // 4)],
        "examples": [sure[labels[sure] == label][:EXAMPLES] for label in range(classes)],
        "hardest": hardest,
        "ideal": ideal,
        "twins": [
            g[np.unique(labels[g], return_index=True)[1]] for g in twins.groups[:TWIN_GROUPS]
        ],
    }
    room = max(0, room - len(_flattened(lists)))

    open_ones = suspects.order[~results.splits.reviewed[suspects.order]]
    flagged = open_ones[suspects.flagged[open_ones]]
    unflagged = open_ones[~suspects.flagged[open_ones]][: max(0, UNFLAGGED - len(flagged))]
    # Flagged images come first, but leave each confusion cell its worst few.
    lists["suspects"] = np.concatenate([flagged, unflagged])[: min(MOST_LISTED, room * 9 // 10)]
    lists["cells"] = _cell_images(results, min(CELL_IMAGES, room - len(lists["suspects"])))

    pictured = _flattened(lists)
    shown, twin_of = set(pictured.tolist()), {}
    for group in twins.groups:
        for image in shown.intersection(group.tolist()):
            twin_of[image] = int(group[np.argmax(labels[group] != labels[image])])
    mistakes = np.flatnonzero(results.wrong & results.splits.is_counted)
    lists["mistakes"] = mistakes[np.argsort(-results.errors[mistakes], kind="stable")][:MOST_LISTED]
    # Any picture file can be looked up by its name.
    named = np.arange(min(len(results.splits.files), MOST_NAMED))
    order = np.concatenate([pictured, [*twin_of.values()], lists["mistakes"], named]).astype(
        np.int64
    )
    return Selection(lists, order[np.sort(np.unique(order, return_index=True)[1])], twin_of)


def _flattened(nested: Any) -> Images:
    if isinstance(nested, np.ndarray):
        return nested
    items = nested.values() if isinstance(nested, dict) else nested
    return np.concatenate([np.zeros(0, np.int64), *map(_flattened, items)])


def _cell_images(results: Results, count: int) -> Images:
    """The worst images of each confusion cell, in that order."""
    splits, classes = results.splits, len(results.splits.classes)
    split = np.repeat(range(len(SPLITS)), splits.counts)
    cells = (split * classes + splits.labels) * classes + results.predicted
    order = np.lexsort((-results.errors, cells))
    order = order[splits.is_counted[order]]
    places = np.arange(len(order)) - np.searchsorted(cells[order], cells[order])
    # Every cell gets its first image before any gets its second. Mistakes get four times the room.
    turns = places * np.where(results.wrong[order], 1, 4)
    chosen = np.lexsort((-split[order], turns))[:count]
    return np.asarray(order[np.sort(chosen)])
