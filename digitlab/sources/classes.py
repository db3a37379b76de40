"""A reading's classes, and whether a network could be trained on them."""

import math
import unicodedata

import numpy as np
from numpy.typing import NDArray

from digitlab.errors import DigitlabError, listed
from digitlab.records.dataset import TRAIN
from digitlab.sources.readers import Reading

MAX_CLASSES = 200
FEWEST = 3  # A class needs an image for each split.


def number_classes(reading: Reading) -> tuple[NDArray[np.int64], list[str]]:
    """Return each used image's class number, and the classes' names in natural order."""
    texts = [unicodedata.normalize("NFC", label) for label in reading.counts]
    classes = sorted(set(texts), key=_natural_order)
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise DigitlabError(
            f"a data set needs 2 to {MAX_CLASSES} classes, and the label "
            f"{reading.layout.label!r} gives {len(classes):,}: {listed(classes) or 'none'}."
        )
    rows = np.flatnonzero(reading.is_used)
    positions = np.searchsorted(list(reading.counts), reading.labels[rows])
    labels = np.array([classes.index(text) for text in texts])[positions]

    spellings: dict[str, str] = {}
    for name in classes:  # Single letters may differ by case alone, and words may not.
        other = spellings.setdefault(name.casefold().rstrip(".") if len(name) > 1 else name, name)
        if other != name:
            raise DigitlabError(f"the labels {other!r} and {name!r} look alike. Use one of them.")
    is_untrained = ~np.isin(labels, labels[reading.parts[rows] == TRAIN])
    if is_untrained.any():
        first = is_untrained.argmax()
        raise DigitlabError(
            f"{reading.place(rows[first])}: the training part lacks the class "
            f"{classes[labels[first]]!r}."
        )
    small = [classes[label] for label in np.flatnonzero(np.bincount(labels) < FEWEST)]
    if small:
        raise DigitlabError(
            f"a class needs at least {FEWEST} images, and these have fewer: {listed(small)}. "
            "Add images to them, or leave them out."
        )
    names = [str(name) for name in reading.layout.classes or []]
    return labels, _renamed(classes, names) if names else classes


def _natural_order(name: str) -> tuple[float, str]:
    """Numbers come first, with 9 before 10. Other names follow in the order of their letters."""
    return len(name) if name.isdecimal() else math.inf, name


def _renamed(numbers: list[str], names: list[str]) -> list[str]:
    unnamed = [each for each in numbers if not each.isdecimal() or int(each) >= len(names)]
    if unnamed:
        raise DigitlabError(
            f"the source names the labels 0 to {len(names) - 1}, "
            f"but it also has the label {unnamed[0]!r}."
        )
    classes = [names[int(number)] for number in numbers]
    if len(set(classes)) < len(classes):
        raise DigitlabError(f"the source gives two classes one name: {listed(classes)}.")
    return classes
