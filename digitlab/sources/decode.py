"""The second step: turn a reading's images into a `Dataset`, just as its layout says."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from digitlab.errors import DigitlabError, listed
from digitlab.pictures.duplicates import describe_duplicates, find_originals
from digitlab.pictures.pixels import apply_levels, as_grey
from digitlab.pictures.strokes import measure_format
from digitlab.records.dataset import Dataset, image_id
from digitlab.records.image_format import MNIST_FORMAT, ImageFormat
from digitlab.sources.classes import number_classes
from digitlab.sources.detection import find_reading, left_out
from digitlab.sources.files import File
from digitlab.sources.layout import Layout
from digitlab.sources.levels import images_of, in_shade, levels_of
from digitlab.sources.readers import Reading
from digitlab.sources.source import open_source

Ids = NDArray[np.uint64]


class Decoded(NamedTuple):
    images: NDArray[np.uint8]
    thumbnails: NDArray[np.uint8] | None
    ids: Ids  # These are taken in grey, so they stay the same whether or not colour is kept.
    image_format: ImageFormat
    notes: list[str]


def decode(path: Path) -> Dataset:
    """Take both steps. For a snapshot, which has a complete layout, the first is no work."""
    with open_source(path) as source:
        reading = find_reading(source)
        return dataset_of(reading, left_out(source, reading))


def dataset_of(reading: Reading, notes: list[str]) -> Dataset:
    """Return the images in the order train, validation, test, and otherwise as in the source."""
    layout = reading.layout
    labels, classes = number_classes(reading)
    used = np.flatnonzero(reading.is_used)
    by_part = np.argsort(reading.parts[used], stable=True)
    rows, labels = used[by_part], labels[by_part]
    parts = reading.parts[rows]

    files = [reading.pictures[row] for row in rows] if reading.pictures else []
    decoded = _from_pictures(files, layout) if files else _from_arrays(reading, rows)
    images, thumbnails = decoded.images, decoded.thumbnails
    paths = [file.path for file in files]
    ids = _told_apart_by_colour(decoded.ids, images) if layout.color else decoded.ids
    originals = find_originals(images if thumbnails is None else thumbnails, ids, labels, parts)

    notes = [layout.credit, _summary(layout, decoded.image_format), *decoded.notes, *notes]
    notes += describe_duplicates(originals, labels, parts, paths)
    writers = reading.writers[rows]
    return Dataset(
        images=np.ascontiguousarray(images),
        labels=labels,
        indices=_indices(reading)[rows],
        ids=ids,
        originals=originals,
        parts=parts,
        files=paths,
        classes=classes,
        image_format=decoded.image_format,
        notes=[note for note in notes if note],
        thumbnails=thumbnails,
        writers=writers if np.any(writers != "") else None,
    )


def _indices(reading: Reading) -> NDArray[np.int64]:
    """Return each image's position in its part. A table's rows count even if they have no label."""
    indices = np.zeros(len(reading.parts), np.int64)
    for part in np.unique(reading.parts):
        is_counted = reading.parts == part
        if not reading.tables:
            is_counted &= reading.is_used
        indices[is_counted] = np.arange(is_counted.sum())
    return indices


def _from_pictures(files: list[File], layout: Layout) -> Decoded:
    from digitlab.sources.loading import load_pictures  # slow to import

    height, width, *_ = layout.shape or []
    image_format = MNIST_FORMAT.copy()
    if not layout.handwriting:
        image_format |= {"height": height, "width": width, "handwriting": False}
        image_format |= {"color": bool(layout.color), "keeps_shape": not layout.stretch}
    loaded = load_pictures(files, image_format)
    images = np.array([each.image for each in loaded])
    if image_format.get("keeps_shape"):
        thumbnails = None if layout.color else 255 - images
    else:
        thumbnails = np.array([each.thumbnail for each in loaded])
    if layout.transposed:
        images = images.swapaxes(1, 2)
        image_format |= {"height": width, "width": height}

    notes = []
    blank = [file.path for file, image in zip(files, images, strict=True) if not image.any()]
    if blank and layout.handwriting:
        notes.append(f"No writing was found in these, so they are blank: {listed(blank, 4)}.")
    paged = [file.path for file, each in zip(files, loaded, strict=True) if each.has_more_pages]
    if paged:
        notes.append(f"These have several pages, and only the first is read: {listed(paged, 4)}.")
    return Decoded(
        images, thumbnails, np.array([x.id for x in loaded], np.uint64), image_format, notes
    )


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
    image_format = measure_format(images, handwriting=bool(layout.handwriting))
    if layout.color:
        levels["dark"] = False  # Colours are never inverted.
        images = joined([apply_levels(array, levels) for array in arrays])
    image_format |= {
        "levels": levels,
        "color": bool(layout.color),
        "keeps_shape": not layout.stretch,
    }
    note = f"Pixels run from {levels['low']:g} to {levels['high']:g}"
    note += "." if layout.color else f", and ink is {layout.ink}."
    return Decoded(images, None, ids, image_format, [note])


def _told_apart_by_colour(ids: Ids, images: NDArray[np.uint8]) -> Ids:
    """Images that are the same in grey, and differ in colour, get the ids of their colours."""
    in_colour = np.fromiter(map(image_id, images), np.uint64)
    grey_ids = np.unique(np.column_stack([ids, in_colour]), axis=0)[:, 0]
    shared = grey_ids[1:][grey_ids[1:] == grey_ids[:-1]]
    return np.where(np.isin(ids, shared), in_colour, ids)


def _summary(layout: Layout, image_format: ImageFormat) -> str:
    size = f"{image_format['height']} pixels high and {image_format['width']} wide"
    if layout.handwriting:
        kind = f"to be handwriting, so they are grey and {size}"
    else:
        fitted = "stretched" if layout.stretch else "padded"
        kind = f"not to be handwriting. They are {'in colour' if layout.color else 'grey'}, {size}"
        if "levels" not in image_format:
            kind += f", and any of another shape are {fitted}"
    return f"The images are taken {kind}."
