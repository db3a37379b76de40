"""Finding a source's classes from its labels."""

import re
import string
import unicodedata
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from digitlab.sources.parts import Part
from digitlab.support.errors import DigitlabError, listed

MAX_CLASSES = 200
FEWEST = 3  # images in a class: one for each split
EMNIST_CLASSES = {
    "letters": " " + string.ascii_uppercase,  # these count from 1
    "byclass": string.digits + string.ascii_uppercase + string.ascii_lowercase,
    "b(ymerge|alanced)": string.digits + string.ascii_uppercase + "abdefghnqrt",
}


def number_classes(parts: list[Part], names: Sequence[str]) -> tuple[NDArray[np.int64], list[str]]:
    """Each image's class number, and the classes' names in natural order."""
    values, positions = np.unique(np.concatenate([p.labels for p in parts]), return_inverse=True)
    texts = [unicodedata.normalize("NFC", str(value)) for value in values]
    if len(set(texts)) > MAX_CLASSES or len(set(texts)) < 2:
        raise DigitlabError(
            f"a data set needs 2 to {MAX_CLASSES} classes, and {parts[0].name} has "
            f"{len(set(texts)):,}: {listed(texts)}."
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
    counts = [len(part.labels) for part in parts]
    training = np.repeat([part.role in ("train", None) for part in parts], counts)
    for image in np.flatnonzero(~np.isin(labels, labels[training]))[:1]:
        part = parts[np.searchsorted(np.cumsum(counts), image, "right")]
        raise DigitlabError(
            f"the class {classes[labels[image]]!r} is in {part.name}, but not in {parts[0].name}."
        )
    if small := [name for name, n in zip(classes, np.bincount(labels), strict=True) if n < FEWEST]:
        raise DigitlabError(
            f"a class needs at least {FEWEST} images, and these have fewer: {listed(small)}. "
            "Add images to them, or leave them out."
        )
    sets = (key for key in EMNIST_CLASSES if re.search(f"emnist-{key}", parts[0].name.lower()))
    if names := names or EMNIST_CLASSES.get(next(sets, ""), ""):
        if unnamed := [c for c in classes if not c.isdecimal() or int(c) >= len(names)]:
            raise DigitlabError(
                f"the source names the labels 0 to {len(names) - 1}, "
                f"but it also has the label {unnamed[0]!r}."
            )
        classes = [names[int(number)] for number in classes]
        if len(set(classes)) < len(classes):
            raise DigitlabError(f"the source gives two classes one name: {listed(classes)}.")
    return labels, classes
