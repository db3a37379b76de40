"""`digitlab predict`"""

import json
import shlex
import sys
from itertools import chain, repeat
from pathlib import Path

import numpy as np

from digitlab.commands.output import plain, refuse_overwriting, saving, table
from digitlab.model.file import Model, default_model, shipped_model
from digitlab.pictures.suffixes import is_picture
from digitlab.predict import Prediction, Reader, predict_all
from digitlab.reading.judge import DIGITS
from digitlab.sources.listing import contents
from digitlab.splits.shrinking import shrink
from digitlab.support.errors import DigitlabError
from digitlab.support.spreadsheet import as_text, write_csv

SHOWN_SCORES = 3
WEAK = 0.9  # a test accuracy, such as the article's
BLANK = "it is blank: no writing was found"

Answers = list[tuple[Path, Prediction]]


def run(
    paths: list[Path], model: Path | None, as_json: bool, picture: Path | None, csv: Path | None
) -> None:
    model = model or default_model()
    loaded = Model.load(model)
    listings = {path: _pictures_in(path) if path.is_dir() else [path] for path in paths}
    files = list(chain(*listings.values()))
    reads_a_table = csv and not (files and all(map(is_picture, files)))
    refuse_overwriting([picture, csv], [model, *files])
    if csv and reads_a_table:
        # Every file of a folder is opened, to find the table.
        refuse_overwriting([csv], [path / name for path in paths for name in contents(path)])
        if len(paths) > 1 or as_json or picture:
            raise DigitlabError("--csv takes pictures, or else one table to read and no more.")
        _answer_rows(paths[0], loaded, csv)
        print(_about(loaded, model))
        return

    problems = [f"{path}: it holds no pictures" for path, found in listings.items() if not found]
    answers: Answers = []
    for file, answer in zip(files, predict_all(files, Reader(loaded), forking=True), strict=True):
        answers += [(file, answer)] if isinstance(answer, Prediction) else []
        if not (isinstance(answer, Prediction) and answer.characters):
            problems.append(f"{file}: {BLANK if isinstance(answer, Prediction) else answer}")

    written = [(file, answer) for file, answer in answers if answer.characters]
    if as_json:
        print(json.dumps([_record(*each) for each in written], indent=2))
    elif written and not csv:
        header = ["picture", "reads", "sure", "confidence", "details"]
        print(table(header, [row for each in written for row in _rows(*each)]))
    if csv:
        _save_answers(csv, answers)
    if written:
        accuracies = [_accuracy(path, answers, loaded.classes) for path in paths if path.is_dir()]
        closing = *filter(None, accuracies), _about(loaded, model, own_test=not any(accuracies))
        print(*closing, sep="\n", file=sys.stderr if as_json else sys.stdout)
    if picture:
        from digitlab.report.annotations import draw_answers  # slow to import

        with saving(picture, ".png") as draft:
            draw_answers(draft, answers, loaded.classes)
    if any(file.is_file() and not is_picture(file) for file in set(files) - dict(answers).keys()):
        problems.append("for a table or an array of images, add --csv FILE")
    if problems:
        sys.exit("\n".join(f"error: {plain(problem)}" for problem in problems))


def _pictures_in(folder: Path) -> list[Path]:
    return [folder / path for path in contents(folder) if is_picture(path)]


def _answer_rows(path: Path, model: Model, csv: Path) -> None:
    from digitlab.sources.rows import read_rows  # slow to import

    inputs = shrink(read_rows(path, model.form), model.network.size, model.threshold)
    answers = as_text(model.classes)[model.network.scores(inputs).argmax(axis=1)]
    with saving(csv, ".csv") as draft:
        write_csv(draft, {"ImageId": np.arange(len(answers)) + 1, "Label": answers})
    print(plain(f"Wrote {len(answers):,} answers to {csv}."))


def _save_answers(csv: Path, answers: Answers) -> None:
    columns = {
        "path": as_text(str(file) for file, _ in answers),
        "predicted": as_text(answer.predicted for _, answer in answers),
        "sure": [plain(answer.sure) for _, answer in answers],
    }
    with saving(csv, ".csv") as draft:
        write_csv(draft, columns)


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
    if model.classes == DIGITS and model.test_accuracy < WEAK:
        text += f"\nA far better one ships: add --model {shlex.quote(str(shipped_model()))}"
    return text


def _record(path: Path, answer: Prediction) -> dict[str, object]:
    characters = [
        {
            "predicted": c.predicted,
            "confidence": round(c.confidence, 6),
            "sure": c.sure,
            "box": c.box,
        }
        for c in answer.characters
    ]
    record = {"path": str(path), "predicted": answer.predicted, "sure": answer.sure}
    scores = {name: round(score, 6) for name, score in answer.scores.items()}
    return record | {"characters": characters} | ({"scores": scores} if scores else {})


def _rows(path: Path, answer: Prediction) -> list[tuple[object, ...]]:
    """One for each line of writing."""
    ranked = sorted(answer.scores.items(), key=lambda item: -item[1])[:SHOWN_SCORES]
    scores = "   ".join(f"{name}: {score:.3f}" for name, score in ranked)
    rows: list[tuple[object, ...]] = []
    for name, line in zip(chain([path], repeat("")), answer.lines, strict=False):
        sure, least = all(c.sure for c in line), min(c.confidence for c in line)
        doubts = "".join(c.before + (c.predicted if c.sure else "?") for c in line).strip()
        text = "".join(c.before + c.predicted for c in line).strip()
        details = f"scores {scores}" if scores else "" if sure else doubts
        rows.append((name, text, "yes" if sure else "NO", f"{least:.3f}", details))
    return rows
