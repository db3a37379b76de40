"""The three readers. Each obeys a layout, and gives every image its label, part and writer."""

import math
import posixpath
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from digitlab.errors import DigitlabError
from digitlab.records.dataset import TEST, TRAIN, UNUSED, VALIDATION
from digitlab.sources.files import File
from digitlab.sources.layout import Layout
from digitlab.sources.parts import Parts, part_in_path, parts_of, parts_of_rows
from digitlab.sources.source import Source
from digitlab.sources.table import Table, Texts, as_labels, one_hot_positions


@dataclass(frozen=True)
class Reading:
    """What a layout makes of a source. Each array has an entry for each image, used or not."""

    layout: Layout
    labels: Texts  # empty where there is none
    parts: Parts
    writers: Texts  # empty where there is none
    pictures: list[File]  # empty if the images are the pixels of the tables
    tables: list[Table]  # those that hold images
    label_tables: list[Table] = field(default_factory=list)

    @cached_property
    def is_used(self) -> NDArray[np.bool_]:
        """A part that shares no class with the training part, as in test/unknown/, is not used."""
        is_used = (self.labels != "") & (self.parts != UNUSED)
        for part in VALIDATION, TEST:
            inside = self.parts == part
            known = self.labels[is_used & (self.parts == TRAIN)]
            if inside.any() and not np.isin(np.unique(self.labels[inside]), known).any():
                is_used[inside] = False
        return np.asarray(is_used)

    @cached_property
    def counts(self) -> dict[str, int]:
        """This gives the number of images in each class."""
        labels, counts = np.unique(self.labels[self.is_used], return_counts=True)
        return dict(zip(labels.tolist(), counts.tolist(), strict=True))

    @cached_property
    def files(self) -> list[File]:
        """The files that are read."""
        files = [table.file for table in self.tables + self.label_tables]
        if not self.tables:
            files += [self.pictures[row] for row in np.flatnonzero(self.is_used)]
        return files

    def place(self, row: int) -> str:
        """Say where an image is, for a message."""
        for table in self.tables:
            if row < len(table):
                return table.place(row)
            row -= len(table)
        return self.pictures[row].path


def read(source: Source, layout: Layout) -> Reading:
    if layout.reader == "pictures":
        return _read_pictures(source, layout)
    parts = parts_of([file.path for file in source.files], layout)
    files = [source.files[n] for n in np.argsort(parts, stable=True) if parts[n] != UNUSED]
    tables = [table for table in source.tables(files) if table.has_images]
    if not tables:
        raise DigitlabError("in source.yaml, `parts` names no file that holds images.")
    if layout.reader == "pair":
        others = {table.path: table for table in source.tables(files)}
        label_tables = [others[layout.pairs[table.path]] for table in tables]
        return replace(_read_tables(tables, label_tables, layout), label_tables=label_tables)
    return _read_tables(tables, tables, layout)


def _read_tables(tables: list[Table], label_tables: list[Table], layout: Layout) -> Reading:
    """Each table's labels are in the table that is paired with it, which may be itself."""
    labels = np.concatenate([_labels(table, layout) for table in label_tables])
    parts = np.concatenate([parts_of_rows(table, layout) for table in label_tables])
    writers = np.concatenate([_column(table, layout.writer) for table in label_tables])
    pictures = [picture for table in tables for picture in table.pictures]
    return Reading(layout, labels, parts, writers, pictures, tables)


def _column(table: Table, name: object) -> Texts:
    return as_labels(table.columns[str(name)]) if name in table.columns else np.full(len(table), "")


def _labels(table: Table, layout: Layout) -> Texts:
    if layout.pattern:
        return apply_pattern(layout.pattern, [table.path]).repeat(len(table))
    _, ends = split_rows(table, layout)
    if ends is None:
        return _column(table, layout.label)
    if ends.shape[1] == 1:
        return as_labels(ends[:, 0])
    positions = one_hot_positions(ends)
    return as_labels(np.where(positions >= 0, positions, np.nan))


def split_rows(table: Table, layout: Layout) -> tuple[Any, NDArray[Any] | None]:
    """Return a table's images, and the columns at the label's end that the shape leaves over."""
    rows = table.pixels
    if rows is None or rows.ndim > 2:
        return rows, None
    shape, label = layout.shape or [], layout.label or ""
    count = math.prod(shape)
    if rows.shape[1] == count:
        return rows.reshape(-1, *shape), None
    if rows.shape[1] > count and label in ("first", "one-hot first"):
        return rows[:, -count:].reshape(-1, *shape), rows[:, :-count]
    if rows.shape[1] > count and label in ("last", "one-hot last"):
        return rows[:, :count].reshape(-1, *shape), rows[:, count:]
    raise DigitlabError(f"{table.path} has {rows.shape[1]:,} pixels in a row, and not {count:,}.")


def _read_pictures(source: Source, layout: Layout) -> Reading:
    paths = [picture.path for picture in source.pictures]
    parts = parts_of(paths, layout)
    if layout.pattern:
        labels, writers = (apply_pattern(layout.pattern, paths, n) for n in ("label", "writer"))
        return Reading(layout, labels, parts, writers, source.pictures, [])

    tables = source.tables([file for file in source.files if file.path in layout.lists])
    labels, writers = np.full((2, len(paths)), "", object)
    is_placed = parts != UNUSED  # A picture that its own path does not place goes by its table.
    for table in tables:
        named = named_pictures(table, layout.lists[table.path], paths)
        given = _column(table, layout.label), _column(table, layout.writer)
        cells = zip(named, *given, parts_of_rows(table, layout), strict=True)
        for row, (picture, label, writer, part) in enumerate(cells):
            if picture is None or not label:
                continue
            if labels[picture] not in ("", label):
                raise DigitlabError(f"{table.place(row)}: {paths[picture]} has two labels.")
            if layout.part_column or not is_placed[picture]:
                if labels[picture] and parts[picture] != part:
                    raise DigitlabError(f"{table.place(row)}: {paths[picture]} is in two parts.")
                parts[picture] = part
            labels[picture], writers[picture] = label, writer
    labels, writers = labels.astype(str), writers.astype(str)
    return Reading(layout, labels, parts, writers, source.pictures, [], tables)


def pattern_expression(pattern: str) -> re.Pattern[str]:
    """A pattern matches the end of a path. `*` stays within one name, and `**` does not."""
    expression = re.escape(pattern).replace(r"\*\*", ".*").replace(r"\*", "[^/]*")
    expression = expression.replace(r"\{number\}", r"\d+")
    # A field that starts a name ends as early as it can. Any other holds no dot.
    expression = re.sub(r"(^|/)\\\{(label|writer)\\\}", r"\1(?P<\2>[^/]+?)", expression)
    expression = re.sub(r"\\\{(label|writer)\\\}", r"(?P<\1>[^/.]+)", expression)
    try:
        return re.compile(f"(?:^|/){expression}$")
    except re.PatternError:
        raise DigitlabError(f"the pattern {pattern!r} names one field twice.") from None


def apply_pattern(pattern: str, paths: list[str], name: str = "label") -> Texts:
    """Return what one field of a pattern stands for in each path."""
    expression = pattern_expression(pattern)
    if name not in expression.groupindex:
        return np.full(len(paths), "")
    matches = map(expression.search, paths)
    return np.array([match[name] if match else "" for match in matches], str)


def named_pictures(table: Table, column: str, paths: list[str]) -> list[int | None]:
    """Return the picture that each cell names, with its suffix or without."""
    by_name = defaultdict(list)
    for number, path in enumerate(paths):
        name = posixpath.basename(path).lower()
        by_name[name].append(number)
        by_name[name.rpartition(".")[0]].append(number)

    home, part = posixpath.dirname(table.path), part_in_path(table.path)
    named = []
    for cell in table.columns[column]:
        folder, name = posixpath.split(str(cell).strip().replace("\\", "/").lower())
        found = by_name.get(name, [])
        if len(found) > 1 and folder:
            ending = "/" + folder.lstrip("./")
            found = [n for n in found if posixpath.dirname(f"/{paths[n]}").lower().endswith(ending)]
        if len(found) > 1:  # The table then means those in its own part, or its own folder.
            found = [n for n in found if part_in_path(paths[n]) == part]
        if len(found) > 1:
            found = [n for n in found if posixpath.dirname(paths[n]) == home]
        named.append(found[0] if len(found) == 1 else None)
    return named
