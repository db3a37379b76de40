"""The second step: turn a reading's images into a `Dataset`, just as its layout says."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from digitlab.pictures.duplicates import describe_duplicates, find_originals
from digitlab.sources.classes import number_classes
from digitlab.sources.files import File
from digitlab.sources.finding import left_out, settle
from digitlab.sources.layout import Layout
from digitlab.sources.levels import as_grey, images_of, in_shade, levels_of
from digitlab.sources.readers import Reading
from digitlab.sources.source import open_source
from digitlab.support.dataset import Dataset, image_id
from digitlab.support.errors import DigitlabError, listed
from digitlab.support.form import MNIST_FORM, Form, apply_levels, measure_form

Ids = NDArray[np.uint64]


class Decoded(NamedTuple):
    images: NDArray[np.uint8]
    thumbnails: NDArray[np.uint8] | None
    ids: Ids  # These are taken in grey, so they stay the same whether or not colour is kept.
    form: Form
    notes: list[str]


def decode(path: Path) -> Dataset:
    """Take both steps. For a snapshot, which has a complete layout, the first is no work."""
    with open_source(path) as source:
        reading = settle(source)
        return dataset_of(reading, left_out(source, reading))


def dataset_of(reading: Reading, notes: list[str]) -> Dataset:
    """The images come in the order train, validation, test, and otherwise as in the source."""
    layout, (labels, classes) = reading.layout, number_classes(reading)
    by_part = np.argsort(reading.parts, stable=True)
    rows = by_part[reading.is_used[by_part]]
    labels, parts = (
        labels[np.argsort(reading.parts[reading.is_used], stable=True)],
        reading.parts[rows],
    )
    # A table's rows keep their numbers, even if some have no label.
    counted = reading.parts[by_part] if reading.tables else parts
    indices = np.arange(len(counted)) - np.searchsorted(counted, counted)
    indices = indices[reading.is_used[by_part]] if reading.tables else indices

    files = [reading.pictures[row] for row in rows] if reading.pictures else []
    decoded = _from_pictures(files, layout) if files else _from_arrays(reading, rows)
    images, thumbnails, paths = decoded.images, decoded.thumbnails, [file.path for file in files]
    ids = _told_apart_by_colour(decoded.ids, images) if layout.color else decoded.ids
    originals = find_originals(images if thumbnails is None else thumbnails, ids, labels, parts)

    notes = [layout.credit, _summary(layout, decoded.form), *decoded.notes, *notes]
    notes += describe_duplicates(originals, labels, parts, paths)
    writers = reading.writers[rows]
    return Dataset(
        images=np.ascontiguousarray(images),
        labels=labels,
        indices=indices,
        ids=ids,
        originals=originals,
        parts=parts,
        files=paths,
        classes=classes,
        form=decoded.form,
        notes=[note for note in notes if note],
        thumbnails=thumbnails,
        writers=writers if np.any(writers != "") else None,
    )


def _from_pictures(files: list[File], layout: Layout) -> Decoded:
    from digitlab.sources.loading import load_pictures  # slow to import

    height, width, *_ = layout.shape or []
    form = MNIST_FORM.copy()
    if not layout.handwriting:
        form |= {"height": height, "width": width, "handwriting": False}
        form |= {"color": bool(layout.color), "keeps_shape": not layout.stretch}
    loaded = load_pictures(files, form)
    images = np.array([each.image for each in loaded])
    if form.get("keeps_shape"):
        thumbnails = None if layout.color else 255 - images
    else:
        thumbnails = np.array([each.thumbnail for each in loaded])
    if layout.transposed:
        images = images.swapaxes(1, 2)
        form |= {"height": width, "width": height}

    notes = []
    blank = [file.path for file, image in zip(files, images, strict=True) if not image.any()]
    if blank and layout.handwriting:
        notes.append(f"No writing was found in these, so they are blank: {listed(blank, 4)}.")
    paged = [file.path for file, each in zip(files, loaded, strict=True) if each.has_more_pages]
    if paged:
        notes.append(f"These have several pages, and only the first is read: {listed(paged, 4)}.")
    return Decoded(images, thumbnails, np.array([x.id for x in loaded], np.uint64), form, notes)


def _from_arrays(reading: Reading, rows: NDArray[np.int64]) -> Decoded:
    layout, levels = reading.layout, levels_of(reading.layout)
    arrays = [in_shade(images_of(table, layout), layout) for table in reading.tables]
    if len({array.shape[1:] for array in arrays}) > 1:
        sizes = [
            f"{t.path} has {a.shape[1:3]}" for t, a in zip(reading.tables, arrays, strict=True)
        ]
        raise DigitlabError(f"all images must have one size: {listed(sizes)}.")

    def joined(parts: list[NDArray[np.uint8]]) -> NDArray[np.uint8]:
        is_in_order = np.array_equal(rows, np.arange(len(reading.labels)))
        return np.concatenate(parts) if is_in_order else np.concatenate(parts)[rows]

    images = joined([apply_levels(as_grey(array), levels) for array in arrays])
    ids = np.fromiter(map(image_id, images), np.uint64)
    form = measure_form(images, bool(layout.handwriting))
    if layout.color:
        levels["dark"] = False  # Colours are never inverted.
        images = joined([apply_levels(array, levels) for array in arrays])
    form |= {"levels": levels, "color": bool(layout.color), "keeps_shape": not layout.stretch}
    note = f"Pixels run from {levels['low']:g} to {levels['high']:g}"
    note += "." if layout.color else f", and ink is {layout.ink}."
    return Decoded(images, None, ids, form, [note])


def _told_apart_by_colour(ids: Ids, images: NDArray[np.uint8]) -> Ids:
    """Images that are the same in grey, and differ in colour, get the ids of their colours."""
    in_colour = np.fromiter(map(image_id, images), np.uint64)
    grey_ids = np.unique(np.column_stack([ids, in_colour]), axis=0)[:, 0]
    shared = grey_ids[1:][grey_ids[1:] == grey_ids[:-1]]
    return np.where(np.isin(ids, shared), in_colour, ids)


def _summary(layout: Layout, form: Form) -> str:
    size = f"{form['height']} pixels high and {form['width']} wide"
    if layout.handwriting:
        kind = f"to be handwriting, so they are grey and {size}"
    else:
        fitted = "stretched" if layout.stretch else "padded"
        kind = f"not to be handwriting. They are {'in colour' if layout.color else 'grey'}, {size}"
        kind += "" if "levels" in form else f", and any of another shape are {fitted}"
    return f"The images are taken {kind}."
