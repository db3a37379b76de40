"""`digitlab predict`"""

import json
import sys
from itertools import groupby
from pathlib import Path
from textwrap import indent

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
from digitlab.model.file import Model, default_model, shipped_model
from digitlab.pictures.suffixes import is_picture
from digitlab.predict import Character, Number, PictureError, Prediction, Reader, predict_all
from digitlab.reading.ocr import DIGITS
from digitlab.sources.files import is_clutter
from digitlab.splits.shrinking import shrink
from digitlab.support.errors import DigitlabError, listed
from digitlab.support.process import shell_words
from digitlab.support.spreadsheet import answer_as_text, write_csv

SHOWN_SCORES = 3
READS_WIDTH = 20  # letters
WEAK = 0.9  # a test accuracy, such as the article's
BLANK = "it is blank: no number was found"

Answers = list[tuple[Path, Prediction]]


def run(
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
    inside = {path: _files_in(path) for path in paths if path.is_dir()}
    files = [f for path in paths for f in inside.get(path, [path]) if f == path or _is_page(f)]
    others = [file for found in inside.values() for file in found if not _is_page(file)]
    _check_outputs(picture, csv, numbers, [model, *files], others)

    if csv and not (files and all(map(_is_page, files))):
        if len(paths) > 1 or as_json or picture or numbers or crops:
            raise DigitlabError("--csv takes pictures, or else one table to read and no more.")
        _answer_rows(paths[0], loaded, csv)
        print(_about(loaded, model))
        return

    style = "json" if as_json else "none" if csv else "table"
    answers, failed = _read(files, Reader(loaded), style, csv, numbers, crops)
    closing = [_accuracy(folder, answers, loaded.classes) for folder in inside]
    if any(answer.numbers for _, answer in answers):
        closing.append(_about(loaded, model, own_test=not any(closing)))
    for line in filter(None, closing):
        print(line, file=sys.stderr if as_json else sys.stdout)
    passed_over = [file for file in others if not holds_answers(file)]
    if passed_over:
        print(
            plain(f"These are no pictures, and were not read: {listed(passed_over)}"),
            file=sys.stderr,
        )
    if picture:
        from digitlab.report.annotations import draw_answers  # slow to import

        with saving(picture, ".png") as draft:
            draw_answers(draft, answers)

    empty = [folder for folder, found in inside.items() if not any(map(_is_page, found))]
    problems = [f"{folder}: it holds no pictures" for folder in empty]
    if any(file.is_file() and not _is_page(file) for file in failed):
        problems.append("for a table or an array of images, add --csv FILE")
    for problem in problems:
        print(f"error: {plain(problem)}", file=sys.stderr)
    if failed or problems:
        sys.exit(1)


def _files_in(folder: Path) -> list[Path]:
    names = sorted((path.relative_to(folder) for path in folder.rglob("*")), key=Path.as_posix)
    paths = [folder / name for name in names if not any(map(is_clutter, name.parts))]
    return [path for path in paths if not path.is_dir()]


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


def _read(
    files: list[Path],
    reader: Reader,
    style: str,
    csv: Path | None,
    numbers: Path | None,
    crops: Path | None,
) -> tuple[Answers, list[Path]]:
    """Show and save each answer as it comes. Returns them, and the files that gave none."""
    answers, failed, cropped = [], [], 0
    width = max([len("picture"), *(len(plain(file)) for file in files)])
    if style == "json":
        print("[", end="")
    elif style == "table" and files:
        print(_table_row(width, "picture", "reads", "sure", "confidence", "details"))
    with (
        growing_table(csv, ANSWER_COLUMNS) as add_answers,
        growing_table(numbers, NUMBER_COLUMNS) as add_numbers,
    ):
        for count, (file, result) in enumerate(zip(files, predict_all(files, reader), strict=True)):
            if isinstance(result, PictureError):
                answer, problem = Prediction([]), str(result)
            else:
                answer, problem = result, "" if result.numbers else BLANK
                answers.append((file, answer))
            if problem:
                failed.append(file)
                print(f"error: {plain(file)}: {plain(problem)}", file=sys.stderr)

            add_answers(answer_rows(file, answer, problem))
            add_numbers(number_rows(file, answer))
            cropped += save_crops(crops, file, answer) if crops else 0
            if style == "json":
                record = indent(json.dumps(_record(file, answer, problem), indent=2), "  ")
                print("," if count else "", record, sep="\n", end="", flush=True)
            elif style == "table":
                for cells in _rows(file, answer):
                    print(_table_row(width, *cells), flush=True)
    if style == "json":
        print("\n]")
    if crops:
        print(plain(f"Characters saved in {crops}: {cropped:,}."), file=sys.stderr)
    return answers, failed


def _answer_rows(path: Path, model: Model, csv: Path) -> None:
    from digitlab.sources.rows import read_rows  # slow to import

    inputs = shrink(read_rows(path, model.form), model.network.shape[:2], model.threshold)
    answers = np.array([answer_as_text(name) for name in model.classes])[
        model.network.scores(inputs).argmax(axis=1)
    ]
    with saving(csv, ".csv") as draft:
        write_csv(draft, {"ImageId": np.arange(len(answers)) + 1, "Label": answers})
    print(plain(f"Wrote {len(answers):,} answers to {csv}."))


def _accuracy(folder: Path, answers: Answers, classes: list[str]) -> str:
    """For the pictures that lie in folders with the names of classes."""
    names = {name.casefold(): name for name in classes} | {name: name for name in classes}
    inside = [(file, answer) for file, answer in answers if file.is_relative_to(folder)]
    judged = []
    for file, answer in inside:
        folders = file.relative_to(folder).parts[:-1]
        labels = (names.get(part) or names.get(part.casefold()) for part in reversed(folders))
        if label := next(filter(None, labels), None):
            judged.append((answer.predicted == label, answer.sure))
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


def _about(model: Model, path: Path, own_test: bool = True) -> str:
    text = f"Model: {plain(path)}."
    if model.test_accuracy is None:
        return text
    if own_test:
        text += (
            f" In training, on other images than these, it read {model.test_accuracy:.1%} of its "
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
    """One for each line of writing."""
    ranked = sorted(answer.scores.items(), key=lambda item: -item[1])[:SHOWN_SCORES]
    rows: list[tuple[object, ...]] = []
    for (page, line), group in groupby(answer.numbers, lambda number: (number.page, number.line)):
        numbers, details = list(group), []
        doubtful = [number.predicted for number in numbers if not number.sure]
        if ranked:
            details.append("scores " + "   ".join(f"{name}: {score:.3f}" for name, score in ranked))
        if doubtful and len(numbers) > 1:
            details.append("not sure of " + " ".join(doubtful))
        name = path if not rows else f"page {page}" if line == 1 else ""
        text = " ".join(number.predicted for number in numbers)
        least = min(number.confidence for number in numbers)
        rows.append((name, text, "NO" if doubtful else "yes", f"{least:.3f}", "; ".join(details)))
    return rows


def _table_row(width: int, *cells: object) -> str:
    widths = width, READS_WIDTH, len("sure"), len("confidence"), 0
    return "  ".join(plain(c).ljust(n) for c, n in zip(cells, widths, strict=True)).rstrip()
