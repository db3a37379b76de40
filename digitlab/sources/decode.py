"""Turning a source, in whichever form, into a `Dataset`.

Four questions are each answered once, for every format: what the files are (`archive.py` and
`formats.py`), which part each belongs to (`parts.py`), where the labels are (`*_labels.py`), and
what the numbers mean (`levels.py`).
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from digitlab.sources.archive import files_of
from digitlab.sources.classes import number_classes
from digitlab.sources.duplicates import describe_duplicates, find_originals
from digitlab.sources.finding import find_parts
from digitlab.sources.levels import find_levels, scaled
from digitlab.sources.parts import Part, unclear_parts
from digitlab.sources.source import ABOUT, About
from digitlab.support.dataset import TRAIN, Dataset, image_id
from digitlab.support.errors import DigitlabError
from digitlab.support.form import Form, measure_form
from digitlab.support.splits import SPLITS

MAX_SIDE = 256


def decode(source: Path) -> Dataset:
    files, folders = files_of(source)
    settings = [file for file in files if file.path.name == ABOUT]
    settings.sort(key=lambda file: len(file.path.parts))
    about = About.parse(settings[0].read(), ABOUT) if settings else About()
    notes = [about.credit] if about.credit else []
    parts = _in_order(find_parts([f for f in files if f not in settings], folders, about, notes))

    labels, classes = number_classes(parts, [str(name) for name in about.classes])
    roles = np.concatenate([np.full(len(p.labels), _number(p), np.int8) for p in parts])
    pictures = [file for part in parts for file in part.pictures]
    thumbnails = None
    if pictures:
        from digitlab.sources.from_pictures import load_pictures  # slow to import

        names = [classes[label] for label in labels]
        images, thumbnails, ids, form = load_pictures(pictures, names, about.handwriting, notes)
        images = images.swapaxes(1, 2) if about.transposed else images
    else:
        images, form = _from_arrays(parts, about, notes)
        ids = np.fromiter(map(image_id, images), np.uint64)

    indices = np.arange(len(roles)) - np.searchsorted(roles, roles)
    originals = find_originals(images if thumbnails is None else thumbnails, ids, labels, roles)
    paths = [str(file.path) for file in pictures]
    notes += describe_duplicates(originals, labels, roles, paths)
    if about.handwriting is None:
        kind, other = ("", "false") if form["handwriting"] else ("not ", "true")
        notes.append(
            f"The images are taken {kind}to be handwriting. "
            f"If that is wrong, put 'handwriting: {other}' in a {ABOUT} beside them."
        )
    images = np.ascontiguousarray(images)
    return Dataset(
        images, labels, indices, ids, originals, roles, paths, classes, form, notes, thumbnails
    )


def _number(part: Part) -> int:
    return SPLITS.index(part.role or "train")


def _in_order(parts: list[Part]) -> list[Part]:
    """Train, validation, test. What no name marks is the training part, if there is no other."""
    roles = {part.role for part in parts}
    if {"train", None} <= roles:
        unclear = (part for role in ("train", None) for part in parts if part.role == role)
        names = [str(p.pictures[0].path.parent) if p.pictures else p.name for p in unclear]
        raise unclear_parts("not every name tells its part", names)
    if len({bool(part.pictures) for part in parts}) > 1:
        raise unclear_parts("the source has both arrays and pictures", [p.name for p in parts])
    if roles.isdisjoint(["train", None]):
        if len(roles) > 1:
            raise unclear_parts("the source has no training part", [part.name for part in parts])
        return [replace(part, role="train") for part in parts]
    return sorted(parts, key=_number)


def _from_arrays(
    parts: list[Part], about: About, notes: list[str]
) -> tuple[NDArray[np.uint8], Form]:
    shapes = [part.images.shape[1:] for part in parts]
    if len(set(shapes)) > 1 or max(shapes[0]) > MAX_SIDE:
        sizes = (f"{p.name} has {h} x {w}" for p, (h, w) in zip(parts, shapes, strict=True))
        raise DigitlabError(
            f"images must share one size of at most {MAX_SIDE} pixels a side: {', '.join(sizes)}."
        )
    levels = find_levels([part for part in parts if _number(part) == TRAIN], about, notes)
    images = np.concatenate([scaled(part, levels, about) for part in parts])
    return images, measure_form(images, about.handwriting) | {"levels": levels}
