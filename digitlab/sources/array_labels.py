"""Where the labels are for images in a table or array: in it, in a second file, or its name."""

import io
import os
import re
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from digitlab.pictures.suffixes import is_picture
from digitlab.sources.archive import File
from digitlab.sources.classes import MAX_CLASSES
from digitlab.sources.column_labels import (
    Reading,
    data_columns,
    find_reading,
    images_of,
    is_one_hot,
    labels_among,
    named_label,
)
from digitlab.sources.parts import (
    Part,
    role_in,
    role_of,
    roles_of_rows,
    split_column,
    unclear_parts,
    words_of,
)
from digitlab.sources.read_text import NARROW
from digitlab.sources.source import About
from digitlab.sources.table import Table
from digitlab.support.errors import DigitlabError, listed

LABEL_WORDS = "labels?|lbls?|targets?|y"
KIND_WORDS = f"{LABEL_WORDS}|images?|imgs?|x|data|features?|inputs?|pixels"
FORMAT_WORDS = "idx|ubyte|int|gz|xz|bz|npy|npz|csv|tsv|txt|arr|bin|dat|parquet"
PIECE_WORDS = "part|batch|shard|chunk|fold|of"
LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def holds_images(table: Table) -> bool:
    if not table.is_flat or _picture_column(table) is not None:
        return True
    numeric = sum(block.shape[1] for block in table.blocks if block.dtype != object)
    wide = table.width >= NARROW and numeric > table.width / 3
    names_pictures = (
        wide and is_picture(PurePosixPath(str(table.column(0)[0]))) and table.width <= MAX_CLASSES
    )
    return wide and not names_pictures and not _all_one_hot(table)


def _all_one_hot(table: Table) -> bool:
    if any(block.dtype != object and block[:50].max(initial=0) > 1 for block in table.blocks):
        return False
    try:
        return is_one_hot(table.numbers(0, table.width))
    except DigitlabError:  # it holds text
        return False


def label_arrays(tables: list[Table], about: About, notes: list[str]) -> list[Part]:
    """The labelled parts that these tables hold."""
    others = [table for table in tables if not holds_images(table)]
    others = [table for table in others if "submission" not in words_of(table.path.name)]
    parts, unlabelled, readings = list[Part](), list[Part](), dict[Any, Reading]()
    for table in sorted(
        filter(holds_images, tables), key=lambda t: role_of(t.path, about) == "test"
    ):
        images, labels, where = unpack(table, about, readings)
        if labels is None and (partner := _partner(table, others, about)):
            labels, where = _labels_in(partner, about), str(partner.path)
        part = Part(role_of(table.path, about), str(table.path), images, np.array([]), table.lines)
        if labels is None:
            unlabelled.append(part)
        else:
            notes += [] if parts else [f"The labels of {table.path} are in {where}."]
            parts += _divided(replace(part, labels=labels), table, about)

    if not parts and (parts := _one_class_each(unlabelled)):
        notes.append("Each file is a class, named after it.")
        return parts
    for part in unlabelled:
        if part.role == "train" or not parts:
            found = f" Beside it are {listed([t.path for t in others])}." if others else ""
            found += " The pattern under `parts` must match that file too." if about.parts else ""
            raise DigitlabError(
                f"{part.name} has images and no labels. They belong in a column at either end, or "
                f"in a second file with a like name and one label for each image.{found}"
            )
        notes.append(f"{part.name} has no labels, so it is left out. `digitlab predict` reads it.")
    for table in (t for t in others if _is_named(t.path, LABEL_WORDS) and role_of(t.path, about)):
        if role_of(table.path, about) not in {part.role for part in parts}:
            raise DigitlabError(f"{table.path} has labels, and there are no images to match.")
    return _merged(parts, about)


def _divided(part: Part, table: Table, about: About) -> list[Part]:
    if split_column(table) is None:
        return [part]
    roles, parts = roles_of_rows(table, about), []
    for role in dict.fromkeys(roles):
        rows = np.flatnonzero(roles == role)
        images = [part.pictures[row] for row in rows] if part.pictures else part.images[rows]
        parts.append(Part(role, part.name, images, part.labels[rows]))
    return parts


def unpack(
    table: Table, about: About, readings: dict[Any, Reading]
) -> tuple[Any, NDArray[Any] | None, str]:
    """A table's images, any labels that it holds itself, and where those are.

    `readings` remembers how earlier tables were read, so that parts with like columns agree.
    """
    if not table.is_flat:
        return _grey(table), None, ""
    if (column := _picture_column(table)) is not None:
        contents = enumerate(table.column(column))
        files = [File(table.path / str(n), partial(io.BytesIO, each)) for n, each in contents]
        rest = [n for n in data_columns(table, about) if n != column]
        labels = table.labels(label := named_label(table, rest, about)) if rest else None
        if labels is None or set(labels) == {"-1"}:  # Hugging Face's mark for none
            return files, None, ""
        return files, labels, f"the column {table.names[label]!r}"
    key = tuple(data_columns(table, about)), tuple(table.names)
    reading = readings[key] = readings.get(key) or find_reading(table, about)
    return images_of(table, reading.pixels, about), reading.labels(table), reading.words


def _picture_column(table: Table) -> int | None:
    columns = range(min(table.width, NARROW) if table.is_flat and len(table) else 0)
    return next((n for n in columns if isinstance(table.column(n)[0], bytes)), None)


def _grey(table: Table) -> NDArray[Any]:
    [array] = table.blocks
    if array.ndim == 4 and array.shape[1] in (1, 3) and array.shape[3] > 4:  # channels first
        array = np.moveaxis(array, 1, 3)
    if array.ndim == 4 and array.shape[3] in (1, 3, 4):
        grey = array[..., 0] if array.shape[3] == 1 else array[..., :3] @ LUMA
        array = np.rint(grey).astype(array.dtype) if grey.dtype.kind != array.dtype.kind else grey
    if array.ndim != 3 or not array.size or array.dtype == object:
        raise DigitlabError(f"{table.path} has the shape {array.shape}, which is no row of images.")
    if _is_named(table.path, LABEL_WORDS) and not _is_named(table.path, "images?|x"):
        raise DigitlabError(
            f"{table.path} should hold labels, but its shape is {array.shape}. "
            "Are the image and label files swapped?"
        )
    return array


def _is_named(path: PurePosixPath, words: str) -> bool:
    return any(re.fullmatch(words, word) for word in words_of(path.name))


def _stem(path: PurePosixPath | str, numbers: bool = False) -> tuple[str, ...]:
    """What a name says besides the part, the kind of content and the format."""
    text = re.sub(r"idx\d|t10k|-of-\d+(-[\da-f]+)?|arr_\d+|\d+x\d+", " ", str(path), flags=re.I)
    words = (w for w in words_of(text) if not re.fullmatch(f"{KIND_WORDS}|{FORMAT_WORDS}", w))
    found = [word for word in words if not role_in(word)] + re.findall(r"\d+", text) * numbers
    return tuple(dict.fromkeys(found))


def _partner(table: Table, others: list[Table], about: About) -> Table | None:
    """The file of labels for some images: in the same part, as long, and named most alike."""
    same = [each for each in others if role_of(each.path, about) == role_of(table.path, about)]
    alike = [each for each in same if _stem(each.path) == _stem(table.path)]
    named = [each for each in same if _is_named(each.path, LABEL_WORDS)]
    fitting = [each for each in alike or named or same if len(each) == len(table)]
    if not fitting and (wrong := [each for each in alike if each in named] or named):
        raise DigitlabError(
            f"{table.path} has {len(table):,} images, but {wrong[0].path} has "
            f"{len(wrong[0]):,} labels. Use two files that belong together."
        )
    fitting = [e for e in fitting if _stem(e.path, True) == _stem(table.path, True)] or fitting
    fitting = [each for each in fitting if each in named] or fitting
    if len(fitting) > 1 and len({_labels_in(each, about).tobytes() for each in fitting}) > 1:
        names = [str(each.path) for each in fitting]
        raise unclear_parts(f"these files differ, and could each label {table.path}", names)
    return next(iter(fitting), None)


def _labels_in(table: Table, about: About) -> NDArray[Any]:
    if table.width == 1 or "idx2" in table.path.name:  # QMNIST's table starts with the class
        return table.labels(0)
    return labels_among(table, data_columns(table, about), about)


def _one_class_each(parts: list[Part]) -> list[Part]:
    """Files such as cat.npy and dog.npy, but not part1.npy and part2.npy."""
    paths = [PurePosixPath(part.name) for part in parts]
    names = [path.name.split(".")[0] for path in paths]
    common = re.sub(r"[^\W_]*$", "", os.path.commonprefix(names))  # noqa: RUF071
    names = [name.removeprefix(common) for name in names]
    if len(set(names)) < 2 or any(
        _is_named(path, f"{KIND_WORDS}|{PIECE_WORDS}|arr") for path in paths
    ):
        return []
    if sum(bool(role_in(name)) for name in set(names)) > 1:  # one may be a railway train
        return []
    return [
        Part(role_of(path.parent, About()), part.name, part.images, np.full(len(part.images), name))
        for part, path, name in zip(parts, paths, names, strict=True)
    ]


def _merged(parts: list[Part], about: About) -> list[Part]:
    """Numbered pieces of one part stay, and a second copy of a file goes."""
    kept: list[Part] = []
    for part in parts:
        rivals = [each for each in kept if each.role == part.role]
        twins = (each for each in rivals if np.array_equal(each.labels, part.labels))
        if not part.pictures and any(np.array_equal(each.images, part.images) for each in twins):
            continue
        for rival in [] if about.parts else rivals:
            stems, numbered = ({_stem(e.name, n) for e in (rival, part)} for n in (False, True))
            if len(stems) > 1 or len(numbered) == 1:
                raise unclear_parts("the source holds several data sets", [rival.name, part.name])
        kept.append(part)
    return kept
