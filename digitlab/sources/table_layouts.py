"""The layouts that could describe images in tables and arrays."""

import glob
import math
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from digitlab.errors import DigitlabError
from digitlab.pictures.pixels import some_of
from digitlab.records.splits import SPLITS
from digitlab.sources.classes import MAX_CLASSES
from digitlab.sources.layout import Layout, settled_by
from digitlab.sources.parts import part_in_path, part_named, parts_of, words_of
from digitlab.sources.table import LABEL, SMALLEST_SIDE, Columns, Table, one_hot_positions

# These words of a file's name tell its content or its format, and not which data set it is.
CONTENT_WORD = re.compile(
    "labels?|lbls?|targets?|y|images?|imgs?|x|data|features?|inputs?|pixels|arr|of"
    "|idx|ubyte|int|gz|xz|bz|npy|npz|csv|tsv|txt|bin|dat|parquet"
)
TECHNICAL_NUMBER = re.compile(r"idx\d|t10k|-of-\d+(-[\da-f]+)?|arr_\d+|\d+x\d+", re.I)
MOST_PAIRINGS = 6
# The Kolmogorov-Smirnov distance between the values of two neighbouring pixels is under this.
ALIKE = 0.3
# That between a label and the pixel beside it is over this.
UNLIKE = 0.5


def table_layouts(tables: list[Table], given: Layout) -> Iterator[Layout]:
    """Yield a layout for each data set among these tables, and each place for its labels."""
    images = _without_duplicates([table for table in tables if table.has_images])
    others = [table for table in tables if not table.has_images]
    data_sets = _data_sets(images, given)
    for data_set in data_sets:
        main = min(data_set, key=lambda table: SPLITS.index(_part(table, given)))
        own_labels = own_label_layouts(main, given)
        for layout in own_labels:
            yield layout.changed(reader="table", parts=_parts(data_set, given))

        shape = None if main.pictures else shape_of(main, given, spare_columns=0)
        if main.pictures or shape:
            yield from _pair_layouts(data_set, main, others, given.changed(shape=shape))
        elif not own_labels and len(data_sets) == 1:
            raise DigitlabError(
                f"{main.path} has {main.pixels.shape[1]:,} columns of numbers, which make no "
                f"{'image of that shape' if given.shape else 'square image'}, with a label or "
                "without. Colour needs [HEIGHT, WIDTH, 3] if red, green and blue take turns, and "
                "[3, HEIGHT, WIDTH] if all red comes first." + settled_by("shape: [HEIGHT, WIDTH]")
            )
    yield from _class_file_layouts(images, given)


def data_set_of(path: str) -> tuple[str, ...]:
    """Return what a path says besides its part, its content, its format and any numbers."""
    words = words_of(TECHNICAL_NUMBER.sub(" ", path))
    words = [word for word in words if not (CONTENT_WORD.fullmatch(word) or part_named(word))]
    return tuple(dict.fromkeys(words))


def _part(table: Table, given: Layout) -> str:
    if given.parts:
        return SPLITS[parts_of([table.path], given)[0]]
    return part_in_path(table.path) or "train"


def _parts(tables: list[Table], given: Layout) -> dict[str, list[str]]:
    """Name each part's files. Without a training part, they all are training images."""
    has_training = any(_part(table, given) == "train" for table in tables)
    parts = defaultdict(list)
    for table in tables:
        part = _part(table, given) if has_training else "train"
        parts[part].append(f"/{glob.escape(table.path)}")
    return {part: parts[part] for part in SPLITS if part in parts}


def _without_duplicates(tables: list[Table]) -> list[Table]:
    """Some downloads hold each file both packed and unpacked."""

    def is_duplicate(a: Table, b: Table) -> bool:
        is_comparable = a.pixels is not None and b.pixels is not None
        if not is_comparable or part_in_path(a.path) != part_in_path(b.path):
            return False
        return np.array_equal(a.pixels[:9], b.pixels[:9]) and np.array_equal(a.pixels, b.pixels)

    return [a for n, a in enumerate(tables) if not any(is_duplicate(a, b) for b in tables[:n])]


def _data_sets(tables: list[Table], given: Layout) -> list[list[Table]]:
    """If differently named files compete for one part, each name is a choice, and so is all."""
    by_name = defaultdict(list)
    for table in tables:
        by_name[data_set_of(table.path)].append(table)
    places = {(_part(table, given), data_set_of(table.path)) for table in tables}
    if given.parts or len(places) == len({part for part, _ in places}):
        return [tables] if tables else []
    return [*by_name.values(), tables]


def shape_of(table: Table, given: Layout, spare_columns: int) -> list[int] | None:
    """Return the shape of an image, if the rows hold one and so many further columns."""
    _, *shape = table.pixels.shape
    if len(shape) > 1:
        return None if spare_columns else shape
    count = shape[0] - spare_columns
    shape = given.shape or [max(SMALLEST_SIDE, math.isqrt(max(count, 0)))] * 2
    return shape if math.prod(shape) == count else None


def column_layouts(contents: Columns, given: Layout) -> list[Layout]:
    """Return a layout for each of these columns that may be the label."""
    columns = list(contents)
    parts = [name for name in columns if _names_parts(contents[name])]
    writers = [name for name in columns if name.lower() == "writer"]
    layout = given.completed(part_column=next(iter(parts), None), writer=next(iter(writers), None))
    if given.label in columns:
        return [layout]
    columns = [name for name in columns if name not in (layout.part_column, layout.writer)]
    if not given.label:
        chosen = [name for name in columns if LABEL.fullmatch(name)] or columns
    elif given.label in ("first", "one-hot first"):
        chosen = columns[:1]
    elif given.label in ("last", "one-hot last"):
        chosen = columns[-1:]
    else:
        chosen = []
    return [layout.changed(label=name) for name in chosen]


def _names_parts(column: NDArray[Any]) -> bool:
    cells = set(column.tolist()) if column.dtype.kind in "OU" else set()
    parts = {part_named(str(cell)) for cell in cells} if len(cells) < 9 else set()
    return "train" in parts and None not in parts


def own_label_layouts(table: Table, given: Layout) -> list[Layout]:
    """Return a layout for each place in a table of images that may hold their labels."""
    if table.pictures:
        return column_layouts(table.columns, given)
    layouts = []
    shape = shape_of(table, given, spare_columns=0)
    if shape:
        layouts += column_layouts(table.columns, given.changed(shape=shape))

    rows = some_of(table.pixels)
    for spare in range(1, MAX_CLASSES + 1):
        shape = shape_of(table, given, spare)
        if shape and spare == 1:
            ends = ["first", "last"] if given.label else _possible_ends(rows)
        elif shape:
            blocks = {"one-hot first": rows[:, :spare], "one-hot last": rows[:, -spare:]}
            ends = [end for end in blocks if np.mean(one_hot_positions(blocks[end]) < 0) < 0.1]
        else:
            continue
        layouts += [given.changed(shape=shape, label=e) for e in ends if given.label in (None, e)]
    return layouts


def _possible_ends(rows: NDArray[Any]) -> list[str]:
    """A reading does not fit if it leaves a column among the pixels that is plainly no pixel."""
    first, last = _distance(rows[:, 0], rows[:, 1]), _distance(rows[:, -1], rows[:, -2])
    unlike = UNLIKE + len(rows) ** -0.5  # Few rows differ more by chance.
    if first > unlike and last < ALIKE:
        return ["first"]
    if last > unlike and first < ALIKE:
        return ["last"]
    return ["first", "last"]


def _distance(a: NDArray[Any], b: NDArray[Any]) -> float:
    """Return the Kolmogorov-Smirnov distance. scipy.stats is slow to import."""
    both = np.concatenate([a, b])
    a_below = np.searchsorted(np.sort(a), both, "right") / len(a)
    b_below = np.searchsorted(np.sort(b), both, "right") / len(b)
    return float(np.abs(a_below - b_below).max())


def _pair_layouts(
    tables: list[Table], main: Table, others: list[Table], given: Layout
) -> Iterator[Layout]:
    """Yield the ways to give each file of images a file of labels. One with none is left out."""
    choices = {table.path: _label_files(table, others, given) for table in tables}
    paired = [table for table in tables if choices[table.path]]
    if not choices[main.path]:
        return
    for partners in islice(product(*(choices[table.path] for table in paired)), MOST_PAIRINGS):
        pairs = {table.path: partner.path for table, partner in zip(paired, partners, strict=True)}
        layout = given.changed(
            reader="pair", pairs=pairs, parts=_parts([*paired, *partners], given)
        )
        yield from column_layouts(partners[0].columns, layout)


def _label_files(table: Table, others: list[Table], given: Layout) -> list[Table]:
    """Return those of the same part and length. If some have the images' name, only they count."""

    def name(each: Table) -> tuple[object, ...]:
        return data_set_of(each.path), re.findall(r"\d+", TECHNICAL_NUMBER.sub(" ", each.path))

    same_part = [other for other in others if _part(other, given) == _part(table, given)]
    namesakes = [other for other in same_part if name(other) == name(table)]
    fitting = [other for other in namesakes or same_part if len(other) == len(table)]
    if namesakes and not fitting and not table.columns:
        raise DigitlabError(
            f"{table.path} has {len(table):,} images, but {namesakes[0].path} has "
            f"{len(namesakes[0]):,} labels. Use two files that belong together."
        )
    return fitting


def _class_file_layouts(tables: list[Table], given: Layout) -> Iterator[Layout]:
    """Each file may be a class, as cat.npy and dog.npy are, and part1.npy and part2.npy are not."""
    if not tables or tables[0].pictures or tables[0].columns:
        return
    names = [table.file.name.split(".")[0] for table in tables]
    start = re.sub(r"[^\W_]*$", "", os.path.commonprefix(names))  # noqa: RUF071
    names = [name.removeprefix(start) for name in names]
    are_words = len({data_set_of(name) for name in names}) > 1
    are_contents = any(CONTENT_WORD.fullmatch(w) for n in names if len(n) > 1 for w in words_of(n))
    shape = shape_of(tables[0], given, spare_columns=0)
    are_classes = (are_words and not are_contents) or all(map(str.isdigit, names))
    if shape and (given.pattern or (are_classes and not given.label)):
        parts = defaultdict(list)
        for table in tables:
            folder = table.path.rpartition("/")[0]
            parts[part_in_path(folder) or "train"].append(f"/{glob.escape(table.path)}")
        layout = given.changed(reader="table", shape=shape, parts=given.parts or dict(parts))
        yield layout.completed(label=start + "{label}.*")
