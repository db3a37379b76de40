"""Turning a source's picture files into images of one form."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from digitlab.pictures.batch import in_chunks
from digitlab.pictures.guessing import is_handwriting
from digitlab.pictures.opening import PictureError, open_picture
from digitlab.pictures.single import single_image
from digitlab.sources.archive import File
from digitlab.sources.progress import with_progress
from digitlab.support.dataset import image_id
from digitlab.support.errors import DigitlabError, listed
from digitlab.support.form import MNIST_FORM, Form

LONGEST_SIDE, THUMBNAIL = 800, 40  # pixels; a picture's id is taken at the first
SAMPLE = 100  # pictures looked at to tell handwriting from other things

Bytes = NDArray[np.uint8]


def load_pictures(
    files: list[File], handwriting: bool | None, notes: list[str]
) -> tuple[Bytes, Bytes, NDArray[np.uint64], Form]:
    """The images, thumbnails and ids of the pictures as they were, and the images' form."""
    if handwriting is None:
        handwriting = _guess_handwriting(files)
    form = MNIST_FORM | {"handwriting": handwriting}
    contents = (file.read() for file in files)
    loading = in_chunks(lambda some: [_load(form, each) for each in some], contents, len(files))
    results: list[Any] = list(with_progress(loading, len(files), "picture"))
    pairs = list(zip(files, results, strict=True))
    if bad := [f"{file.path}: {each}" for file, each in pairs if isinstance(each, PictureError)]:
        raise DigitlabError("fix or remove these files:\n  " + "\n  ".join(bad))
    images, thumbnails, ids = zip(*results, strict=True)
    if blank := [file.path for file, image in zip(files, images, strict=True) if not image.any()]:
        notes.append(
            f"No writing was found in these, so they are blank images: {listed(blank, 4)}."
        )
    return np.array(images), np.array(thumbnails), np.array(ids, np.uint64), form


def _load(form: Form, content: bytes) -> tuple[Bytes, Bytes, int] | PictureError:
    try:
        grey = open_picture(content, LONGEST_SIDE).grey
    except PictureError as error:  # all bad files are named at once
        return error
    given = np.rint(grey).astype(np.uint8)
    size, paper = (THUMBNAIL, THUMBNAIL), int(given[0].mean())
    thumbnail = ImageOps.pad(Image.fromarray(given), size, Image.Resampling.LANCZOS, paper)
    return single_image(grey, form), 255 - np.asarray(thumbnail), image_id(given)


def _guess_handwriting(files: list[File]) -> bool:
    pictures = []
    for file in files[:: max(1, len(files) // SAMPLE)]:
        with suppress(PictureError):  # reported with all the others, once the form is known
            pictures.append(open_picture(file.read(), LONGEST_SIDE).grey)
    return is_handwriting(pictures)
