"""Reading pictures with a trained model.

from digitlab.predict import predict
print(predict("seven.jpg").predicted)
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from digitlab.model.file import Model, default_model
from digitlab.pictures.batch import map_pictures
from digitlab.pictures.fitting import fit
from digitlab.pictures.opening import PictureError, open_picture
from digitlab.splits.shrinking import shrink


@dataclass(frozen=True)
class Prediction:
    path: Path
    predicted: str
    scores: dict[str, float]  # by class name
    image: NDArray[np.uint8]  # the picture in the form of the training images...
    input: NDArray[np.uint8]  # ...and what the network saw of that


def predict(picture: str | Path, model: str | Path | None = None) -> Prediction:
    """Read one picture, by default with `default_model()`. A bad one raises `PictureError`."""
    [answer] = predict_all([Path(picture)], Model.load(Path(model or default_model())))
    if isinstance(answer, PictureError):
        raise answer
    return answer


def predict_all(paths: Sequence[Path], model: Model) -> list[Prediction | PictureError]:
    """Read many pictures. A bad one gives an error in its place, and does not stop the others."""
    form = model.form
    whole = (path.absolute() for path in paths)  # a worker may have started in another folder
    prepared = map_pictures(lambda path: fit(open_picture(path), form), whole, len(paths))
    answers: dict[int, Prediction | PictureError] = {
        number: PictureError(f"{paths[number]}: {error}")
        for number, error in enumerate(prepared)
        if isinstance(error, PictureError)
    }
    if good := [number for number in range(len(paths)) if number not in answers]:
        images = np.array([prepared[number] for number in good])
        inputs = shrink(images, model.network.size, model.threshold)
        for number, image, seen, scores in zip(
            good, images, inputs, model.network.scores(inputs), strict=True
        ):
            named = dict(zip(model.classes, scores.tolist(), strict=True))
            best = model.classes[scores.argmax()]
            answers[number] = Prediction(paths[number], best, named, image, seen)
    return [answers[number] for number in range(len(paths))]
