"""The first step: list every reading that fits a source, and take it if there is just one."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from digitlab.errors import DigitlabError, listed
from digitlab.records.dataset import TRAIN, UNUSED
from digitlab.records.splits import SPLITS
from digitlab.sources.classes import FEWEST, MAX_CLASSES, number_classes
from digitlab.sources.layout import LAYOUT, Layout
from digitlab.sources.levels import describe_arrays
from digitlab.sources.parts import part_in_path, part_named, parts_of
from digitlab.sources.picture_layouts import FEW, OWN_FOLDER, picture_layouts, with_writer
from digitlab.sources.question import Question
from digitlab.sources.readers import Reading, read
from digitlab.sources.source import Source
from digitlab.sources.table import Texts
from digitlab.sources.table_layouts import data_set_of, table_layouts

if TYPE_CHECKING:
    from digitlab.pictures.sample import Sample


def find_reading(source: Source) -> Reading:
    """Return the source's one reading, whose layout is complete. Several raise a `Question`."""
    given = source.given
    if given.reader:
        return read(source, given)

    @cache
    def sample() -> Sample:
        from digitlab.sources.loading import sample_of  # slow to import

        return sample_of(source.pictures)

    candidates, problems = _candidates(source)
    readings = _distinct([each for each in candidates if _fits(each)])
    readings = [each for each in readings if not _repeats_a_list(each, readings)]
    if given.label and not readings:
        readings = _distinct(candidates)
    using_every_part = [each for each in readings if not _wastes_a_part(each)]
    if using_every_part:
        readings = using_every_part
    readings = _borne_out(readings, sample)
    if not readings:
        _explain(source, candidates, problems)
    if not given.label and given.writer is None:
        readings = [_with_writers(source, reading) for reading in readings]
    if len(readings) > 1 or (not given.label and _is_doubtful(readings[0])):
        raise Question(readings)

    [reading] = readings
    _refuse_lost_files(source, reading)
    number_classes(reading)  # This refuses classes that could not be trained on.
    if given.writer and not np.any(reading.writers != ""):
        raise DigitlabError(f"in {LAYOUT}, no column {given.writer!r} lies beside the labels.")
    return _completed(reading, sample)


def _completed(reading: Reading, sample: Callable[[], Sample]) -> Reading:
    """Fill in the rest of the layout: the classes' names, and what the images are like."""
    if reading.tables:
        names = reading.tables[0].class_names.get(str(reading.layout.label))
        reading = replace(reading, layout=reading.layout.completed(classes=names))
    if not reading.pictures:
        return replace(reading, layout=describe_arrays(reading))
    from digitlab.sources.loading import describe_pictures, sample_of  # slow to import

    pictures = sample_of(reading.pictures) if reading.tables else sample()
    return replace(reading, layout=describe_pictures(reading, pictures))


def _candidates(source: Source) -> tuple[list[Reading], list[DigitlabError]]:
    """Return the reading of every layout that comes into question, and why others do not."""
    given = source.given
    paths = [file.path for file in source.files]
    for part, patterns in given.parts.items():
        if np.all(parts_of(paths, given.changed(parts={part: patterns})) == UNUSED):
            raise DigitlabError(f"in {LAYOUT}, {patterns!r} for {part} matches no file.")
    is_named = parts_of(paths, given) != UNUSED
    named = [file for file, keep in zip(source.files, is_named, strict=True) if keep]

    layouts: list[Layout] = []
    readings, problems = [], []
    try:
        layouts += table_layouts(source.tables(named), given)
    except DigitlabError as error:
        problems.append(error)
    if source.pictures:
        pictures = [file.path for file in source.pictures]
        layouts += picture_layouts(pictures, source.tables(source.files), given)
    for layout in layouts:
        try:
            readings.append(read(source, layout))
        except DigitlabError as error:
            problems.append(error)
    return readings, problems


def _fits(reading: Reading) -> bool:
    """Return whether most images have a label, and the labels could be classes."""
    counts = np.array(list(reading.counts.values()))
    if len(counts) < 2 or _unlabelled_fraction(reading) >= 0.5:
        return False
    if reading.layout.label == OWN_FOLDER:  # This is the custom, so its faults are worth naming.
        return bool(counts.mean() >= 2)
    return bool(len(counts) <= MAX_CLASSES and np.mean(counts >= FEWEST) >= 0.75)


def _unlabelled_fraction(reading: Reading) -> float:
    in_used_part = np.isin(reading.parts, reading.parts[reading.is_used])
    return float(1 - reading.is_used[in_used_part].mean())


def _is_doubtful(reading: Reading) -> bool:
    """Return whether many images would be left out, or the classes are named like parts."""
    has_many_strays = _unlabelled_fraction(reading) > FEW and np.sum(~reading.is_used) > FEWEST
    return bool(has_many_strays) or all(map(part_named, reading.counts))


def _distinct(readings: list[Reading]) -> list[Reading]:
    """Of the readings that group the same training images alike, keep the one that uses most."""
    distinct: dict[object, Reading] = {}
    for reading in readings:
        rows = np.flatnonzero(reading.is_used & (reading.parts == TRAIN))
        paths = tuple(table.path for table in reading.tables)
        grouping = _grouping(reading.labels[rows])
        key = paths, rows.tobytes(), reading.parts.tobytes(), grouping.tobytes()
        if key not in distinct or reading.is_used.sum() > distinct[key].is_used.sum():
            distinct[key] = reading
    return list(distinct.values())


def _grouping(labels: Texts) -> NDArray[np.int64]:
    """Return the first image of each image's class, which does not depend on the class's name."""
    _, firsts, classes = np.unique(labels, return_index=True, return_inverse=True)
    return firsts[classes]


def _repeats_a_list(reading: Reading, readings: list[Reading]) -> bool:
    """Folders add nothing to a table of labels that they agree with, even if it lacks a few."""
    for other in readings:
        if other.layout.lists and reading.layout.pattern and not reading.tables:
            rows = other.is_used & (other.parts == TRAIN)
            if np.array_equal(_grouping(reading.labels[rows]), _grouping(other.labels[rows])):
                return _unlabelled_fraction(other) <= FEW
    return False


def _wastes_a_part(reading: Reading) -> bool:
    """Only a plain `test` folder is expected to have no labels. `valid` may well be a class."""
    for part, patterns in reading.layout.parts.items():
        is_plain_test = any(pattern.lower().endswith("/test") for pattern in patterns)
        is_wasted = not reading.is_used[reading.parts == SPLITS.index(part)].any()
        if is_wasted and not is_plain_test and not reading.tables:
            return True
    return False


def _borne_out(readings: list[Reading], sample: Callable[[], Sample]) -> list[Reading]:
    """Drop a field, such as a running number, if the pictures ignore it and follow another."""
    if len(readings) < 2 or any(reading.tables for reading in readings):
        return readings
    pictures = sample()

    def is_ignored(reading: Reading, rival: Reading) -> bool:
        label = str(reading.layout.label)
        if label == rival.layout.label or not np.array_equal(reading.parts, rival.parts):
            return False
        # A picture's own folder is its class by custom. And other things than writing may be too
        # hard for this test, so their words are trusted too.
        is_numbered = all(re.search(r"\d", name) for name in reading.counts)
        if label.endswith((OWN_FOLDER, "/**")) or not (is_numbered or pictures.is_handwriting):
            return False
        return pictures.speak_against(reading.labels, rival.labels)

    kept = [each for each in readings if not any(is_ignored(each, rival) for rival in readings)]
    return kept or readings


def _with_writers(source: Source, reading: Reading) -> Reading:
    if reading.tables or not reading.layout.pattern:
        return reading
    return read(source, reading.layout.changed(label=with_writer(reading)))


def _explain(source: Source, candidates: list[Reading], problems: list[DigitlabError]) -> None:
    """Raise the most telling reason why no reading fits."""
    repeating = [each for each in candidates if 2 <= len(each.counts) <= each.is_used.sum() / 2]
    if not repeating:
        problems = [*source.failures.values(), *problems]
    if problems:
        raise problems[0]
    nearest = repeating + [each for each in candidates if each.tables and each.counts]
    if nearest:
        number_classes(nearest[0])
        raise Question(nearest[:1])
    images = [table.path for table in source.tables(source.files) if table.has_images]
    images.sort(key=lambda path: part_in_path(path) == "test")
    if source.given.label:
        raise DigitlabError(f"in {LAYOUT}, the label {source.given.label!r} fits no file.")
    if images:
        raise DigitlabError(
            f"{images[0]} has images and no labels. They belong in a column at either end, or in "
            "a second file with a like name and one label for each image."
        )
    if source.pictures:
        raise DigitlabError(
            f"these pictures have no clear class: {listed([f.path for f in source.pictures], 3)}. "
            "Put each into the folder of its class, start its name with the class as in "
            "7_anna.png, or add a table of file names and labels."
        )
    raise DigitlabError(
        "the source holds no pictures, and no images in a table or an IDX, NumPy or Parquet file. "
        f"Found: {listed([file.path for file in source.files]) or 'nothing'}."
    )


def _refuse_lost_files(source: Source, reading: Reading) -> None:
    """A file that belongs with those that are read is no stray, so its fault stops the work."""
    used = [table.path for table in reading.tables + reading.label_tables]
    names, parts = set(map(data_set_of, used)), set(map(part_in_path, used))
    for path, error in source.failures.items():
        if data_set_of(path) in names and part_in_path(path) not in parts - {"train"}:
            raise error
    if reading.layout.pairs and not source.given.parts:
        for table in source.tables(source.files):
            is_alone = not table.has_images and part_in_path(table.path) not in {None, *parts}
            if is_alone and data_set_of(table.path) in names:
                raise DigitlabError(f"{table.path} has labels, and there are no images to match.")


def left_out(source: Source, reading: Reading) -> list[str]:
    """Return notes that name whatever the reading does not use."""
    unused = np.flatnonzero(~reading.is_used)
    notes = []
    if len(unused):
        places = listed(unused.tolist(), 4, spell=reading.place)
        notes.append(
            f"These images have no label or lie in no part, so they are left out: "
            f"{places}. `digitlab predict` reads them."
        )
    seen = {file.path for file in reading.files + reading.pictures}
    others = [file.path for file in source.files if file.path not in seen]
    if others:
        notes.append(f"These files are not read, so they are left out: {listed(others, 20)}.")
    for error in list(source.failures.values())[:3]:
        notes.append(str(error).split(". ")[0].rstrip(".") + ".")
    return notes
