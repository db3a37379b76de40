"""Finding a source's classes from its labels."""

import unicodedata
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from digitlab.sources.part import Part
from digitlab.support.errors import DigitlabError, listed

MAX_CLASSES = 200


def number_classes(parts: list[Part], names: Sequence[str]) -> tuple[NDArray[np.int64], list[str]]:
    """Each image's class number, and the classes' names in natural order."""
    values, positions = np.unique(np.concatenate([p.labels for p in parts]), return_inverse=True)
    texts = [unicodedata.normalize("NFC", str(value)) for value in values]
    if len(set(texts)) > MAX_CLASSES or len(set(texts)) < 2:
        raise DigitlabError(
            f"a data set needs 2 to {MAX_CLASSES} classes, and {parts[0].name} has "
            f"{len(set(texts)):,}: {listed(texts)}. In a CSV file, the label is the first column "
            "or the one named label."
        )
    classes = sorted(set(texts), key=lambda text: (len(text) if text.isdecimal() else 99, text))
    spellings: dict[str, str] = {}
    for name in classes:  # single letters may differ by case alone, and words may not
        other = spellings.setdefault(name.casefold().rstrip(".") if len(name) > 1 else name, name)
        if other != name:
            raise DigitlabError(
                f"the labels {other!r} and {name!r} look alike. Spell them one way."
            )
    labels = np.array([classes.index(text) for text in texts])[positions]
    if unseen := set(labels.tolist()) - set(labels[: len(parts[0].labels)].tolist()):
        raise DigitlabError(
            f"{parts[1].name} has the class {classes[min(unseen)]!r}, which {parts[0].name} lacks."
        )
    if names := names or parts[0].class_names:
        if unnamed := [c for c in classes if not c.isdecimal() or int(c) >= len(names)]:
            raise DigitlabError(
                f"the source names the labels 0 to {len(names) - 1}, "
                f"but it also has the label {unnamed[0]!r}."
            )
        classes = [names[int(number)] for number in classes]
        if len(set(classes)) < len(classes):
            raise DigitlabError(f"the source gives two classes one name: {listed(classes)}.")
    return labels, classes
