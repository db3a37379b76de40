"""The layouts that could describe picture files: a pattern for their paths, or a list of them."""

import glob
import os
from collections import Counter
from collections.abc import Iterator
from itertools import product
from statistics import mode
from typing import Any

import numpy as np

from digitlab.sources.classes import FEWEST
from digitlab.sources.layout import Layout
from digitlab.sources.parts import part_in_path, part_named, words_of
from digitlab.sources.readers import Reading, apply_pattern, named_pictures
from digitlab.sources.table import LABEL, Table
from digitlab.sources.table_layouts import column_layouts

OWN_FOLDER = "{label}/*"
NAME_SEPARATORS = "_- ."
FEW = 0.1  # Up to this fraction of the images may be strays.

Division = dict[str, list[str]]  # the patterns of each part


def picture_layouts(paths: list[str], tables: list[Table], given: Layout) -> Iterator[Layout]:
    given = given.changed(reader="pictures")
    divisions = [given.parts] if given.parts else _divisions(paths)
    listed = [] if given.pattern else list(_list_layouts(paths, tables, divisions, given))
    yield from listed
    if given.pattern:
        patterns = [given.pattern]
    elif given.label:
        patterns = []
    elif any(LABEL.fullmatch(layout.label or "") for layout in listed):
        patterns = [OWN_FOLDER]  # Nothing else competes with a column that is called the label.
    else:
        patterns = [*_folder_patterns(paths), *_name_patterns(paths)]
    for pattern, parts in product(patterns, divisions):
        yield given.changed(label=pattern, parts=parts)


def _folder_patterns(paths: list[str]) -> list[str]:
    """Return a pattern for each level of folders, counted from below and from above."""
    depths = {path.count("/") for path in paths}
    from_below = ["{label}" + "/*" * level for level in range(1, max(depths) + 1)]
    from_above = ["*/" * level + "{label}/**" for level in range(max(depths) - 1)]
    if len(depths) == 1:
        return from_below
    # The classes may also be just those folders that lie side by side.
    parents = [folder.rpartition("/")[0] for folder in {path.rpartition("/")[0] for path in paths}]
    usual = mode(sorted(parents))
    side_by_side = [f"{usual}/{OWN_FOLDER}"] if usual else []
    return from_below + from_above + side_by_side


def _name_patterns(paths: list[str]) -> list[str]:
    """Return a pattern for each field of a usual name, such as the three of CAP_A_0.png."""
    stems = [path.rpartition("/")[2].rpartition(".")[0] for path in paths]
    usual = mode("".join(letter for letter in stem if letter in NAME_SEPARATORS) for stem in stems)
    if not usual:
        return ["{label}.*"]
    present = [separator for separator in NAME_SEPARATORS if separator in usual]
    patterns = [f"{{label}}{separator}*" for separator in present]
    patterns += [f"*{separator}{{label}}.*" for separator in present]
    for field in range(1, min(len(usual), 9)):
        before, after = usual[:field], usual[field:]
        patterns.append("*" + "*".join(before) + "{label}" + "*".join(after) + "*.*")
    return [*patterns, f"{{label}}{usual[-1]}{{number}}.*"]


def _divisions(paths: list[str]) -> list[Division]:
    """List the ways in which the names of folders may divide these pictures into parts."""
    shared = os.path.commonprefix(paths).count("/")  # noqa: RUF071
    depths = {}  # For each folder that is named like a part, this says how deep its pictures lie.
    unnamed = Counter[int]()  # This counts the other pictures, by their depth.
    for folder, count in Counter(path.rpartition("/")[0] for path in paths).items():
        names = folder.split("/") if folder else []
        levels = [n for n in range(shared, len(names)) if part_named(names[n])]
        if levels:
            depths["/".join(names[: levels[0] + 1])] = len(names)
        else:
            unnamed[len(names)] += count

    # A class or a writer may be called `train` too, but it then lies among others of its kind.
    plain = [folder for folder, depth in depths.items() if depth not in unnamed]
    if len(plain) < len(depths):
        return _divided_by(plain) + _divided_by(list(depths))
    training = {_other_words(folder) for folder in plain if part_in_path(folder) == "train"}
    if not training:
        return _divided_by(plain) if unnamed else [{}]
    # The parts of one set are named alike, as seg_train and seg_test are.
    alike = _divided_by([folder for folder in plain if _other_words(folder) in training])
    if len(alike[0]) > 1 or (len(plain) == 1 and unnamed.total() <= FEW * len(paths)):
        return alike[:1]
    return [*_divided_by(plain), {}]


def _other_words(folder: str) -> tuple[str, ...]:
    return tuple(word for word in words_of(folder.rpartition("/")[2]) if not part_named(word))


def _divided_by(folders: list[str]) -> list[Division]:
    """Take these folders for parts. All other pictures are left out, or else trained on."""
    named: Division = {}
    for folder in folders:
        named.setdefault(str(part_in_path(folder)), []).append(f"/{glob.escape(folder)}")
    held_out = {part: patterns for part, patterns in named.items() if part != "train"}
    joined = held_out | {"train": ["*"]} if held_out else {}
    return [named, joined] if "train" in named else [joined]


def _list_layouts(
    paths: list[str], tables: list[Table], divisions: list[Any], given: Layout
) -> Iterator[Layout]:
    """Yield a layout for each column that may label the pictures which these tables list."""
    lists = {}
    for table in tables:
        if len(table.columns) < 2 or len(table) < 2 or "submission" in table.path.lower():
            continue
        # The column of file names is the one that names the most pictures.
        counts = {n: len(set(named_pictures(table, n, paths)) - {None}) for n in table.columns}
        column = max(counts, key=lambda name: counts[name])
        if 2 * counts[column] > min(len(table), len(paths)):
            lists[table.path] = column
    tables = [table for table in tables if table.path in lists]
    columns = {n: c for t in tables for n, c in t.columns.items() if n != lists[t.path]}

    for layout in column_layouts(columns, given):
        # A table without that column is not read, and so stays out of the snapshot.
        used = {table.path: lists[table.path] for table in tables if layout.label in table.columns}
        by_table: Division = {}
        for path in used:
            by_table.setdefault(part_in_path(path) or "train", []).append(f"/{glob.escape(path)}")
        is_by_table = divisions == [{}] and "train" in map(part_in_path, used)
        for parts in [by_table] if is_by_table else divisions:
            yield layout.changed(lists=used, parts=parts)


def with_writer(reading: Reading) -> str:
    """Return the pattern, with `{writer}` for a level of folders that each hold several classes."""
    pattern, rows = str(reading.layout.pattern), np.flatnonzero(reading.is_used)
    paths = [reading.pictures[row].path for row in rows]
    for candidate in "{writer}/" + pattern, pattern.replace("/*/", "/{writer}/", 1):
        writers = apply_pattern(candidate, paths, "writer")
        names = set(writers.tolist())
        pairs = set(zip(writers.tolist(), reading.labels[rows].tolist(), strict=True))
        are_names = all(name and not part_named(name) for name in names)
        is_crossed = len(pairs) >= 2 * len(names) and len(paths) >= FEWEST * len(names)
        if len(names) > 1 and are_names and is_crossed and "**" not in pattern:
            return candidate
    return pattern
