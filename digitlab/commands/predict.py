"""`digitlab predict` reads the numbers in pictures, or the rows of a table."""

import json
import sys
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from textwrap import indent
from typing import NamedTuple

import numpy as np

from digitlab.commands.answer_files import (
    ANSWER_COLUMNS,
    NUMBER_COLUMNS,
    answer_rows,
    growing_table,
    holds_answers,
    number_rows,
    save_crops,
)
from digitlab.commands.output import plain, refuse_overwriting, require_suffix, saving
from digitlab.errors import DigitlabError, listed
from digitlab.model.file import Model, default_model, shipped_model
from digitlab.pictures.batch import is_picture
from digitlab.predict import Character, Number, PictureError, Prediction, Reader, predict_all
from digitlab.preprocessing.downsampling import downsample
from digitlab.process import shell_words
from digitlab.reading.ocr import DIGITS
from digitlab.storage.folders import files_below
from digitlab.storage.spreadsheet import answer_as_text, write_csv

SHOWN_SCORES = 3
READS_WIDTH = 20  # letters
WEAK = 0.9  # Below this test accuracy, the shipped model is recommended.
BLANK = "it is blank: no number was found"

Answers = list[tuple[Path, Prediction]]


class Result(NamedTuple):
    file: Path
    answer: Prediction
    problem: str  # This is empty if some number was read.


def run(
    *,
    paths: list[Path],
    model: Path | None,
    as_json: bool,
    picture: Path | None,
    csv: Path | None,
    numbers: Path | None,
    crops: Path | None,
) -> None:
    model = model or default_model()
    loaded = Model.load(model)
    inside = {path: files_below(path) for path in paths if path.is_dir()}
    files: list[Path] = []
    for path in paths:
        files += filter(_is_page, inside[path]) if path in inside else [path]
    others = [file for found in inside.values() for file in found if not _is_page(file)]
    _check_outputs(picture, csv, numbers, [model, *files], others)

    if csv and not (files and all(map(_is_page, files))):
        if len(paths) > 1 or as_json or picture or numbers or crops:
            raise DigitlabError("--csv takes pictures, or else one table to read and no more.")
        _answer_rows(paths[0], loaded, csv)
        print(_about(loaded, model))
        return

    results = _read(files, Reader(loaded))
    results = _saved(results, csv, numbers, crops)
    if as_json:
        results = _printed_as_json(results)
    elif files and not csv:
        results = _printed_as_table(results, max(len(plain(file)) for file in files))
    done = list(results)
    answers = [(each.file, each.answer) for each in done if each.problem in ("", BLANK)]
    failed = [each.file for each in done if each.problem]

    closing = [_accuracy(folder, answers, loaded.classes) for folder in inside]
    if any(answer.numbers for _, answer in answers):
        closing.append(_about(loaded, model, own_test=not any(closing)))
    for line in filter(None, closing):
        print(line, file=sys.stderr if as_json else sys.stdout)
    passed_over = [file for file in others if not holds_answers(file)]
    if passed_over:
        note = f"These are no pictures, and were not read: {listed(passed_over)}"
        print(plain(note), file=sys.stderr)
    if picture:
        from digitlab.report.annotations import draw_answers  # slow to import

        with saving(picture, ".png") as draft:
            draw_answers(draft, answers)
    _exit_if_incomplete(inside, failed)


def _exit_if_incomplete(inside: dict[Path, list[Path]], failed: list[Path]) -> None:
    empty = [folder for folder, found in inside.items() if not any(map(_is_page, found))]
    problems = [f"{folder}: it holds no pictures" for folder in empty]
    if any(file.is_file() and not _is_page(file) for file in failed):
        problems.append("for a table or an array of images, add --csv FILE")
    for problem in problems:
        print(f"error: {plain(problem)}", file=sys.stderr)
    if failed or problems:
        sys.exit(1)


def _is_page(path: Path) -> bool:
    return is_picture(path) or path.suffix.lower() == ".pdf"


def _check_outputs(
    picture: Path | None, csv: Path | None, numbers: Path | None, read: list[Path], near: list[Path]
) -> None:
    """Of the other files in a folder that is read, only earlier answers may be replaced."""
    for path, suffix in (picture, ".png"), (csv, ".csv"), (numbers, ".csv"):
        if path:
            require_suffix(path, suffix)
    if csv and numbers and csv.resolve() == numbers.resolve():
        raise DigitlabError("--csv and --numbers need a file each.")
    kept = [file for file in near if not holds_answers(file)]
    refuse_overwriting([picture, csv, numbers], read + kept)


def _read(files: list[Path], reader: Reader) -> Iterator[Result]:
    for file, answer in zip(files, predict_all(files, reader), strict=True):
        if isinstance(answer, PictureError):
            result = Result(file, Prediction([]), str(answer))
        else:
            result = Result(file, answer, "" if answer.numbers else BLANK)
        if result.problem:
            print(f"error: {plain(file)}: {plain(result.problem)}", file=sys.stderr)
        yield result


# The next three functions each act on a result as soon as it comes, and then pass it on.


def _saved(
    results: Iterator[Result], csv: Path | None, numbers: Path | None, crops: Path | None
) -> Iterator[Result]:
    cropped = 0
    with (
        growing_table(csv, ANSWER_COLUMNS) as add_answers,
        growing_table(numbers, NUMBER_COLUMNS) as add_numbers,
    ):
        for result in results:
            add_answers(answer_rows(*result))
            add_numbers(number_rows(result.file, result.answer))
            if crops:
                cropped += save_crops(crops, result.file, result.answer)
            yield result
    if crops:
        print(plain(f"Characters saved in {crops}: {cropped:,}."), file=sys.stderr)


def _printed_as_json(results: Iterator[Result]) -> Iterator[Result]:
    print("[", end="")
    separator = "\n"
    for result in results:
        record = indent(json.dumps(_record(*result), indent=2), "  ")
        print(separator + record, end="", flush=True)
        separator = ",\n"
        yield result
    print("\n]")


def _printed_as_table(results: Iterator[Result], longest_name: int) -> Iterator[Result]:
    width = max(len("picture"), longest_name)
    print(_table_row(width, "picture", "reads", "sure", "confidence", "details"))
    for result in results:
        for cells in _rows(result.file, result.answer):
            print(_table_row(width, *cells), flush=True)
        yield result


def _answer_rows(path: Path, model: Model, csv: Path) -> None:
    from digitlab.sources.rows import read_rows  # slow to import

    inputs = downsample(
        read_rows(path, model.image_format), model.network.shape[:2], model.threshold
    )
    names = np.array([answer_as_text(name) for name in model.classes])
    answers = names[model.network.scores(inputs).argmax(axis=1)]
    with saving(csv, ".csv") as draft:
        write_csv(draft, {"ImageId": np.arange(len(answers)) + 1, "Label": answers})
    print(plain(f"Wrote {len(answers):,} answers to {csv}."))


def _accuracy(folder: Path, answers: Answers, classes: list[str]) -> str:
    """Describe the accuracy on the pictures that lie in folders with the names of classes."""
    names = {name.casefold(): name for name in classes} | {name: name for name in classes}
    inside = [(file, answer) for file, answer in answers if file.is_relative_to(folder)]
    judged = []
    for file, answer in inside:
        for name in reversed(file.relative_to(folder).parent.parts):
            label = names.get(name) or names.get(name.casefold())
            if label:
                judged.append((answer.predicted == label, answer.sure))
                break
    if not judged:
        return ""
    right, sure = np.array(judged).T
    text = (
        f"Accuracy on {plain(folder)}, by its folders' names: {right.mean():.1%} "
        f"({right.sum():,} of {len(right):,}). "
        f"Of the {sure.sum():,} sure answers, {right[sure].sum():,} are right."
    )
    others = len(inside) - len(judged)
    return f"{text} {others:,} more are in no folder of a class." if others else text


def _about(model: Model, path: Path, *, own_test: bool = True) -> str:
    text = f"Model: {plain(path)}."
    if model.test_accuracy is None:
        return text
    if own_test:
        text += (
            f" When it was made, it read {model.test_accuracy:.1%} of its "
            f"{model.test_images:,} test images right."
        )
    if model.classes == list(DIGITS) and model.test_accuracy < WEAK:
        text += f"\nA far better one ships: add --model {shell_words(shipped_model())}"
    return text


def _record(path: Path, answer: Prediction, problem: str) -> dict[str, object]:
    def fields(each: Character | Number) -> dict[str, object]:
        confidence = round(each.confidence, 6)
        return {
            "predicted": each.predicted,
            "confidence": confidence,
            "sure": each.sure,
            "box": each.box,
        }

    record: dict[str, object] = {
        "path": str(path),
        "predicted": answer.predicted,
        "sure": answer.sure,
        "numbers": [{"page": n.page, "line": n.line} | fields(n) for n in answer.numbers],
        "characters": [fields(character) for character in answer.characters],
    }
    if answer.scores:
        record["scores"] = {name: round(score, 6) for name, score in answer.scores.items()}
    if problem:
        record["problem"] = problem
    return record


def _rows(path: Path, answer: Prediction) -> list[tuple[object, ...]]:
    """Return a row of the table for each line of writing."""
    ranked = sorted(answer.scores.items(), key=lambda item: -item[1])[:SHOWN_SCORES]
    rows: list[tuple[object, ...]] = []
    for (page, line), group in groupby(answer.numbers, lambda number: (number.page, number.line)):
        numbers, details = list(group), []
        doubtful = [number.predicted for number in numbers if not number.sure]
        if ranked:
            details.append("scores " + "   ".join(f"{name}: {score:.3f}" for name, score in ranked))
        if doubtful and len(numbers) > 1:
            details.append("not sure of " + " ".join(doubtful))
        name = ""
        if line == 1:
            name = f"page {page}" if rows else str(path)
        text = " ".join(number.predicted for number in numbers)
        least = min(number.confidence for number in numbers)
        rows.append((name, text, "NO" if doubtful else "yes", f"{least:.3f}", "; ".join(details)))
    return rows


def _table_row(width: int, *cells: object) -> str:
    widths = width, READS_WIDTH, len("sure"), len("confidence"), 0
    return "  ".join(plain(c).ljust(n) for c, n in zip(cells, widths, strict=True)).rstrip()
