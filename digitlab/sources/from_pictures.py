"""Turning a source's picture files into images of one form."""

from contextlib import suppress
from functools import partial

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from digitlab.pictures.batch import map_pictures
from digitlab.pictures.fitting import fit
from digitlab.pictures.ink import has_thin_strokes, is_marks_on_paper
from digitlab.pictures.opening import Blank, PictureError, open_picture
from digitlab.sources.archive import File
from digitlab.support.dataset import image_id
from digitlab.support.errors import DigitlabError, listed
from digitlab.support.form import MNIST_FORM, Form

THUMBNAIL = 40
SAMPLE = 100  # pictures looked at to tell handwriting from other things


def load_pictures(
    files: list[File], handwriting: bool | None, notes: list[str]
) -> tuple[NDArray[np.uint8], NDArray[np.uint8], NDArray[np.uint64], Form]:
    """The images, thumbnails and ids of the pictures as they were, and the images' form."""
    if handwriting is None:
        handwriting = _guess_handwriting(files)
    form = MNIST_FORM | {"handwriting": handwriting}
    results = map_pictures(partial(_load, form), (file.read() for file in files), len(files))
    pairs = list(zip(files, results, strict=True))
    if bad := [f"{file.path}: {each}" for file, each in pairs if isinstance(each, PictureError)]:
        raise DigitlabError("fix or remove these files:\n  " + "\n  ".join(bad))
    images, thumbnails, ids = zip(*results, strict=True)
    if blank := [file.path for file, image in zip(files, images, strict=True) if not image.any()]:
        notes.append(
            f"No writing was found in these, so they are blank images: {listed(blank, 4)}."
        )
    return np.array(images), np.array(thumbnails), np.array(ids, np.uint64), form


def _load(form: Form, content: bytes) -> tuple[NDArray[np.uint8], NDArray[np.uint8], int]:
    grey = open_picture(content)
    try:
        image = fit(grey, form)
    except Blank:
        image = np.zeros((form["height"], form["width"]), np.uint8)
    given = np.rint(grey).astype(np.uint8)
    size, paper = (THUMBNAIL, THUMBNAIL), int(given[0].mean())
    thumbnail = ImageOps.pad(Image.fromarray(given), size, Image.Resampling.BILINEAR, paper)
    return image, 255 - np.asarray(thumbnail), image_id(given)


def _guess_handwriting(files: list[File]) -> bool:
    votes = []
    for file in files[:: max(1, len(files) // SAMPLE)]:
        with suppress(PictureError):  # reported with all the others, once the form is known
            grey = open_picture(file.read())
            votes += [(is_marks_on_paper(grey), has_thin_strokes(grey))] if np.ptp(grey) else []
    on_paper, thin = np.mean(votes or [(True, True)], axis=0)
    return bool(on_paper >= 0.5 or thin >= 0.6)
