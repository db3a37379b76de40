"""Reading pictures with a trained model.

from digitlab.predict import predict
print(predict("number.jpg").predicted)
"""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, overload

import numpy as np
from joblib import cpu_count
from numpy.typing import NDArray
from PIL import Image

from digitlab.model.file import Model, default_model
from digitlab.pictures.arrays import as_pixels
from digitlab.pictures.fitting import are_in_format
from digitlab.pictures.opening import PictureError, PictureInput, open_pages
from digitlab.pictures.raster import Box
from digitlab.reading.answers import Character, Number, Prediction
from digitlab.reading.reader import Reader

__all__ = [
    "Character",
    "Number",
    "PictureError",
    "Prediction",
    "Reader",
    "load_model",
    "predict",
    "predict_all",
]

PathLike = str | os.PathLike[str]
Single = PathLike | bytes | Image.Image
ModelLike = Reader | PathLike | None
MOST_AT_ONCE = 4  # Each picture may take some hundred megabytes while it is read.


def load_model(path: PathLike | None = None) -> Reader:
    """Load a model. By default it is the project's, or outside a project the one that ships."""
    file = Path(path or default_model()).absolute()
    version = (file.stat().st_mtime_ns, file.stat().st_size) if file.is_file() else None
    return _loaded(file, version)


@lru_cache(8)
def _loaded(file: Path, version: object) -> Reader:
    """The version is only a key of the cache, so that a changed file is loaded again."""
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
    if isinstance(picture, str | os.PathLike | bytes | bytearray | Image.Image):
        return _predict_each(_sources(picture, reader), reader)[0]
    if hasattr(picture, "__array__"):
        pixels, is_batch = as_pixels(np.asarray(picture), reader.model.image_format)
        predictions = _predict_stack(pixels, reader)
        return predictions if is_batch else predictions[0]
    return _predict_each(_sources(picture, reader), reader)


def _sources(given: Any, reader: Reader) -> Sequence[PictureInput]:
    if isinstance(given, str | os.PathLike):
        return [Path(given)]
    if isinstance(given, bytes | bytearray):
        return [bytes(given)]
    if isinstance(given, Image.Image):
        return [given]
    if hasattr(given, "__array__"):
        pixels, _ = as_pixels(np.asarray(given), reader.model.image_format)
        return [Image.fromarray(each) for each in pixels]
    if not isinstance(given, Sequence):
        raise PictureError(
            "a picture is a path, bytes, a PIL image or an array, and a batch is a list of those. "
            f"This is of type {type(given).__name__}."
        )
    return [source for each in given for source in _sources(each, reader)]


def _predict_stack(pixels: NDArray[np.uint8], reader: Reader) -> list[Prediction]:
    """Images that are already like the model's own go through the network together."""
    is_ready = are_in_format(pixels, reader.model.image_format)
    whole = Box(0, 0, pixels.shape[2], pixels.shape[1])
    ready = iter(reader.read_whole(pixels[is_ready], whole) if is_ready.any() else [])
    others = iter(_predict_each([Image.fromarray(each) for each in pixels[~is_ready]], reader))
    return [Prediction([next(ready)]) if flag else next(others) for flag in is_ready]


def _predict_each(sources: Sequence[PictureInput], reader: Reader) -> list[Prediction]:
    predictions = []
    for number, answer in enumerate(predict_all(sources, reader)):
        if isinstance(answer, PictureError):
            source = sources[number]
            name = source if isinstance(source, Path) else f"picture {number}"
            raise PictureError(f"{name}: {answer}")
        predictions.append(answer)
    return predictions


def predict_all(
    sources: Sequence[PictureInput], reader: Reader
) -> Iterator[Prediction | PictureError]:
    """Yield each picture's answer as it comes. A bad one gives an error, and the others go on."""
    pool = ThreadPoolExecutor(min(cpu_count(), MOST_AT_ONCE))
    try:
        yield from pool.map(partial(_read, reader), sources)
    finally:
        pool.shutdown(cancel_futures=True)


def _read(reader: Reader, source: PictureInput) -> Prediction | PictureError:
    numbers = []
    try:
        with closing(
            open_pages(source, color=reader.model.image_format.get("color", False))
        ) as pages:
            for page, picture in enumerate(pages, start=1):
                enlarging = np.eye(2, 3, dtype=np.float32) * picture.reduction
                found = reader.read(picture.pixels)
                numbers += [replace(number.moved(enlarging), page=page) for number in found]
    except PictureError as error:
        return error
    except MemoryError:
        return PictureError("there was too little memory to read it")
    return Prediction(numbers)
