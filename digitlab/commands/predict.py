"""`digitlab predict`"""

import json
import shlex
import sys
from pathlib import Path

import numpy as np

from digitlab.commands.output import plain, saving, table
from digitlab.model.file import Model, default_model, shipped_model
from digitlab.pictures.suffixes import is_picture
from digitlab.predict import Prediction, predict_all
from digitlab.report.sheets import Card, draw_sheet, in_rows, name_of
from digitlab.sources.listing import contents
from digitlab.splits.shrinking import shrink
from digitlab.support.errors import DigitlabError
from digitlab.support.spreadsheet import as_text, write_csv

SHOWN_SCORES = 3
WEAK = 0.9  # a test accuracy, such as the article's


def run(
    paths: list[Path], model: Path | None, as_json: bool, picture: Path | None, csv: Path | None
) -> None:
    model = model or default_model()
    loaded = Model.load(model)
    if csv:
        if len(paths) > 1 or as_json or picture or csv.resolve() == paths[0].resolve():
            raise DigitlabError("--csv takes one table to read, a new file to write, and no more.")
        _answer_rows(paths[0], loaded, csv)
        print(_about(loaded, model))
        return

    files, problems = [], []
    for path in paths:
        found = [path / p for p in contents(path) if is_picture(p)] if path.is_dir() else [path]
        files += found
        problems += [] if found else [f"{path}: it holds no pictures"]
    if picture and picture.resolve() in map(Path.resolve, files):
        raise DigitlabError(f"--picture would overwrite {picture}, which is a picture to read.")
    answers = predict_all(files, loaded)
    predictions = [answer for answer in answers if isinstance(answer, Prediction)]
    problems += [str(answer) for answer in answers if not isinstance(answer, Prediction)]

    if as_json:
        print(json.dumps([_record(prediction) for prediction in predictions], indent=2))
    elif predictions:
        print(table(["picture", "class", "highest scores"], [_row(p) for p in predictions]))
    if predictions:
        print(_about(loaded, model), file=sys.stderr if as_json else sys.stdout)
    if picture:
        with saving(picture, ".png") as draft:
            cards = [_card(prediction, loaded.classes) for prediction in predictions]
            draw_sheet(
                draft, "Each picture as prepared, beside what the network saw", in_rows(cards)
            )
    if any("is not a picture" in problem for problem in problems):
        problems.append("for a table or an array of images, add --csv FILE")
    if problems:
        sys.exit("\n".join(f"error: {plain(problem)}" for problem in problems))


def _answer_rows(path: Path, model: Model, csv: Path) -> None:
    from digitlab.sources.rows import read_rows  # slow to import

    inputs = shrink(read_rows(path, model.form), model.network.size, model.threshold)
    answers = as_text(model.classes)[model.network.scores(inputs).argmax(axis=1)]
    with saving(csv, ".csv") as draft:
        write_csv(draft, {"ImageId": np.arange(len(answers)) + 1, "Label": answers})
    print(plain(f"Wrote {len(answers):,} answers to {csv}."))


def _about(model: Model, path: Path) -> str:
    text = (
        f"Model: {plain(path)}. When it was trained, it read {model.test_accuracy:.1%} of its "
        f"{model.test_images:,} test images right."
    )
    if model.classes == list("0123456789") and model.test_accuracy < WEAK:
        text += f"\nA far better one ships: add --model {shlex.quote(str(shipped_model()))}"
    return text


def _record(prediction: Prediction) -> dict[str, object]:
    scores = {name: round(score, 6) for name, score in prediction.scores.items()}
    return {"path": str(prediction.path), "predicted": prediction.predicted, "scores": scores}


def _row(prediction: Prediction) -> tuple[Path, str, str]:
    ranked = sorted(prediction.scores.items(), key=lambda item: -item[1])[:SHOWN_SCORES]
    scores = "   ".join(f"{name}: {score:.3f}" for name, score in ranked)
    return prediction.path, prediction.predicted, scores


def _card(prediction: Prediction, classes: list[str]) -> Card:
    answer = name_of(classes, classes.index(prediction.predicted))
    return Card([prediction.image, prediction.input], f"{answer}: {prediction.path.name}")
