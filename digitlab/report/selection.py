"""Which images the page lists, and which of those it has room to show."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from digitlab.evaluation.collisions import Collisions
from digitlab.evaluation.results import Results
from digitlab.evaluation.suspects import Suspects
from digitlab.records.splits import SPLITS

Rows = NDArray[np.int64]  # positions in the splits
CELL_IMAGES = 3000  # The confusion matrices show so many images together.
GALLERY_IMAGES = 720  # The galleries show so many images together.
EXAMPLES = 4  # Each class has so many examples, to compare a suspect with.
COLLISION_GROUPS = 12
FEWEST_SUSPECTS = 12  # If fewer are flagged, the next most suspect fill the list.
MOST_LISTED = 20_000  # So many flagged images are listed, and as many mistakes.
MOST_NAMED = 50_000  # So many picture files can be looked up by name.


@dataclass(frozen=True)
class Selection:
    lists: dict[str, Any]  # rows, in lists and dictionaries
    order: Rows  # This has every listed image once. Those that most need a picture come first.
    collides_with: dict[int, int]  # an image of another class that has the same input


def select(results: Results, suspects: Suspects, collisions: Collisions, room: int) -> Selection:
    """Choose the images. `room` is the number of them that can have a picture."""
    splits, labels = results.splits, results.splits.labels
    least_suspect = suspects.order[::-1]
    clear = least_suspect[~(results.wrong | suspects.flagged)[least_suspect]]
    hardest, ideal = _galleries(results)
    lists: dict[str, Any] = {
        # These come first, so that each has a picture of what decided it.
        "testMistakes": _mistakes(results, splits.counted("test"))[: min(1000, room // 4)],
        "examples": [clear[labels[clear] == n][:EXAMPLES] for n in range(len(splits.classes))],
        "hardest": hardest,
        "ideal": ideal,
        "collisions": [
            group[np.unique(labels[group], return_index=True)[1]]  # one image of each class
            for group in collisions.groups[:COLLISION_GROUPS]
        ],
    }
    room = max(0, room - len(_flattened(lists)))

    undecided = suspects.order[~splits.reviewed[suspects.order]]
    flagged = undecided[suspects.flagged[undecided]]
    unflagged = undecided[~suspects.flagged[undecided]][: max(0, FEWEST_SUSPECTS - len(flagged))]
    # Flagged images come first, but leave each confusion cell its worst few.
    lists["suspects"] = np.concatenate([flagged, unflagged])[: min(MOST_LISTED, room * 9 // 10)]
    lists["cells"] = _cell_images(results, min(CELL_IMAGES, room - len(lists["suspects"])))

    pictured = _flattened(lists)
    shown, collides_with = set(pictured.tolist()), {}
    for group in collisions.groups:
        for image in shown.intersection(group.tolist()):
            collides_with[image] = int(group[np.argmax(labels[group] != labels[image])])
    lists["mistakes"] = _mistakes(results, np.flatnonzero(splits.is_counted))[:MOST_LISTED]

    partners = np.array(list(collides_with.values()), np.int64)
    named = np.arange(min(len(splits.files), MOST_NAMED))
    order = np.concatenate([pictured, partners, lists["mistakes"], named])
    _, first_places = np.unique(order, return_index=True)
    return Selection(lists, order[np.sort(first_places)], collides_with)


def _mistakes(results: Results, rows: Rows) -> Rows:
    """Return those of these images that are read wrongly, with the largest error first."""
    wrong = rows[results.wrong[rows]]
    return wrong[np.argsort(-results.errors[wrong], kind="stable")]


def _galleries(results: Results) -> tuple[dict[str, list[Rows]], dict[str, list[Rows]]]:
    """Return the hardest and the most ideal images, for each split and each class."""
    galleries = 2 * len(SPLITS) * len(results.splits.classes)
    count = min(12, max(1, GALLERY_IMAGES // galleries))
    hardest, ideal = defaultdict(list), defaultdict(list)
    for split in SPLITS:
        for ranked in results.ranked(split):
            # A small class is cut in half, so that no image is in both galleries.
            easiest = ranked[min(count, len(ranked) // 2) :][::-1]
            easy = easiest[~results.wrong[easiest]][:count]
            hard = ranked[:count]
            ideal[split].append(easy)
            hardest[split].append(hard[~np.isin(hard, easy)])
    return hardest, ideal


def _flattened(nested: Any) -> Rows:
    if isinstance(nested, np.ndarray):
        return nested
    items = nested.values() if isinstance(nested, dict) else nested
    return np.concatenate([np.zeros(0, np.int64), *map(_flattened, items)])


def _cell_images(results: Results, count: int) -> Rows:
    """Return the worst images of each confusion cell, cell by cell."""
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
