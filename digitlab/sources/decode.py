"""Turning a folder or archive of data, in whichever format, into a `Dataset`."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray

from digitlab.pictures.suffixes import is_picture
from digitlab.sources import from_csv, from_idx
from digitlab.sources.classes import number_classes
from digitlab.sources.listing import contents
from digitlab.sources.part import TEST, Part
from digitlab.sources.source import ABOUT, About
from digitlab.support.copies import describe_copies, originals
from digitlab.support.dataset import Dataset, image_id
from digitlab.support.errors import DigitlabError, listed
from digitlab.support.form import Form, measure_form

MAX_SIDE = 256
HELD_OUT = 0.2
FEWEST = 3  # images in a class: one for each split


def decode(folder: Path) -> Dataset:
    if folder.is_file():
        with TemporaryDirectory() as unpacked, ZipFile(folder) as archive:
            archive.extractall(unpacked)
            return decode(Path(unpacked))

    about = About.load(folder / ABOUT) if (folder / ABOUT).exists() else About()
    found, form = _read(folder, about)
    parts = [found[part] for part in sorted(found, key=lambda part: part == TEST)]
    shapes = [part.images.shape[1:] for part in parts]
    if len(set(shapes)) > 1 or max(shapes[0]) > MAX_SIDE:
        sizes = (f"{p.name} has {h} x {w}" for p, (h, w) in zip(parts, shapes, strict=True))
        raise DigitlabError(
            f"images must share one size of at most {MAX_SIDE} pixels a side: {', '.join(sizes)}."
        )

    images = np.concatenate([part.images for part in parts])
    labels, classes = number_classes(parts, [str(name) for name in about.classes])
    if small := [name for name, n in zip(classes, np.bincount(labels), strict=True) if n < FEWEST]:
        raise DigitlabError(
            f"a class needs at least {FEWEST} images, and these have fewer: {listed(small)}. "
            "Add images to them, or leave them out."
        )
    ids = [list(map(image_id, p.images)) if p.ids is None else p.ids for p in parts]
    all_ids = np.concatenate([np.array(some, np.uint64) for some in ids])
    form = form or measure_form(images, about.handwriting)

    notes = [about.credit] if about.credit else []
    for_test = np.arange(len(images)) >= len(parts[0].images)
    if len(parts) == 1:
        for_test = _hold_out(labels, all_ids)
        notes.append(f"The source has no test part, so {HELD_OUT:.0%} of each class is held out.")
    notes += describe_copies(all_ids, labels, for_test)
    if about.handwriting is None:
        kind, other = ("", "false") if form["handwriting"] else ("not ", "true")
        notes.append(
            f"The images are taken {kind}to be handwriting. "
            f"If that is wrong, put 'handwriting: {other}' in a {ABOUT} beside them."
        )
    return Dataset(
        images=np.ascontiguousarray(images),
        labels=labels,
        indices=np.concatenate([np.arange(len(part.images)) for part in parts]),
        ids=all_ids,
        for_test=for_test,
        files=[file for part in parts for file in part.files],
        classes=classes,
        form=form,
        notes=notes,
    )


def _read(folder: Path, about: About) -> tuple[dict[str, Part], Form | None]:
    paths = contents(folder)
    pictures = [path for path in paths if is_picture(path) and (folder / path).is_file()]
    class_folders = len({path.parent for path in pictures}) > 1
    idx_files = from_idx.find(folder, paths)
    tables = from_csv.find(folder, paths, beside_pictures=class_folders)
    if (idx_files or tables) and not class_folders:
        pictures = []  # previews

    names = [table.name for table in tables]
    formats: dict[str, Sequence[object]] = {"IDX": idx_files, "CSV": names, "pictures": pictures}
    present = [f"{kind} ({listed(files, 3)})" for kind, files in formats.items() if files]
    if len(present) > 1:
        raise DigitlabError(f"data.source holds {' and '.join(present)}. Keep one format.")
    if not present:
        raise DigitlabError(
            "data.source holds no IDX files, labelled CSV or folders of pictures. "
            f"Found: {listed(paths) or 'nothing'}. An archive must be unpacked first."
        )
    if pictures:
        from digitlab.sources import from_pictures  # slow to import

        return from_pictures.read(folder, paths, pictures, about.handwriting)
    return from_idx.read(folder, idx_files) if idx_files else from_csv.read(tables), None


def _hold_out(labels: NDArray[np.int64], ids: NDArray[np.uint64]) -> NDArray[np.bool_]:
    """The lowest ids of each class. A new image moves at most one other; copies stay together."""
    original = originals(ids, np.zeros(len(ids), bool))
    for_test = np.zeros(len(labels), bool)
    for label in range(labels.max() + 1):
        rows = np.flatnonzero((labels == label) & (original == np.arange(len(ids))))
        count = min(max(1, round(HELD_OUT * len(rows))), len(rows) - 1)
        for_test[rows[np.argsort(ids[rows])[:count]]] = True
    return for_test[original]
