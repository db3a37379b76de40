"""Reading pictures with a trained model.

from digitlab.predict import predict
print(predict("number.jpg").predicted)
"""

import os
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from digitlab.model.file import Model, default_model
from digitlab.pictures.arrays import as_images
from digitlab.pictures.batch import in_chunks
from digitlab.pictures.opening import Picture, PictureError, Source, open_picture
from digitlab.reading.answers import Character, Prediction
from digitlab.reading.reader import Reader

__all__ = ["Character", "PictureError", "Prediction", "Reader", "load_model", "predict"]

PathLike = str | os.PathLike[str]
Single = PathLike | bytes | Image.Image
ModelLike = Reader | PathLike | None
PIXELS_AT_ONCE = 2_000_000


def load_model(path: PathLike | None = None) -> Reader:
    """By default the project's model, or outside a project the one that ships."""
    file = Path(path or default_model()).absolute()
    return _loaded(file, file.is_file() and (file.stat().st_mtime_ns, file.stat().st_size))


@lru_cache(8)
def _loaded(file: Path, version: object) -> Reader:
    return Reader(Model.load(file))


@overload
def predict(picture: Single, model: ModelLike = None) -> Prediction: ...  # type: ignore[overload-overlap]
@overload
def predict(picture: NDArray[Any], model: ModelLike = None) -> Prediction | list[Prediction]: ...
@overload
def predict(
    picture: Sequence[Single | NDArray[Any]], model: ModelLike = None
) -> list[Prediction]: ...
def predict(picture: Any, model: ModelLike = None) -> Prediction | list[Prediction]:
    """Read a picture, or a batch of them. One that cannot be opened raises `PictureError`."""
    reader = model if isinstance(model, Reader) else load_model(model)
    sources, is_batch = _sources(picture, reader)
    predictions = []
    for number, answer in enumerate(predict_all(sources, reader)):
        if isinstance(answer, PictureError):
            source = sources[number]
            name = source if isinstance(source, Path) else f"picture {number}"
            raise PictureError(f"{name}: {answer}")
        predictions.append(answer)
    return predictions if is_batch else predictions[0]


def _sources(given: Any, reader: Reader) -> tuple[Sequence[Source], bool]:
    """The pictures, and whether they came as a batch."""
    if isinstance(given, str | os.PathLike):
        return [Path(given)], False
    if isinstance(given, bytes | bytearray | Image.Image):
        return [bytes(given) if isinstance(given, bytearray) else given], False
    if hasattr(given, "__array__"):
        return as_images(np.asarray(given), reader.model.form)
    if not isinstance(given, Sequence):
        raise PictureError(
            "a picture is a path, bytes, a PIL image or an array, and a batch is a list of those. "
            f"This is of type {type(given).__name__}."
        )
    return [source for each in given for source in _sources(each, reader)[0]], True


def predict_all(
    sources: Sequence[Source], reader: Reader, forking: bool = False
) -> list[Prediction | PictureError]:
    """A bad picture gives an error in its place, and does not stop the others.

    Forking uses every core, but is not for a library to do in someone else's program.
    """
    return list(in_chunks(partial(_read, reader), sources, len(sources), forking))


def _read(reader: Reader, sources: list[Source]) -> Iterator[Prediction | PictureError]:
    waiting: list[Picture | PictureError] = []
    for number, source in enumerate(sources, 1):
        try:
            waiting.append(open_picture(source))
        except PictureError as error:
            waiting.append(error)
        pictures = [each for each in waiting if isinstance(each, Picture)]
        if number == len(sources) or sum(each.grey.size for each in pictures) > PIXELS_AT_ONCE:
            answers = iter(reader.read(pictures))
            yield from (next(answers) if isinstance(each, Picture) else each for each in waiting)
            waiting = []
