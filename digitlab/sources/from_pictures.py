"""Turning a source's picture files into images of one form."""

import re
from contextlib import suppress
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from digitlab.pictures.fitting import single_image
from digitlab.pictures.opening import PictureError, open_picture
from digitlab.pictures.raster import Grey
from digitlab.sources.archive import File
from digitlab.sources.batch import in_chunks
from digitlab.sources.handwriting import characters_in, is_handwriting
from digitlab.sources.progress import with_progress
from digitlab.support.dataset import image_id
from digitlab.support.errors import DigitlabError, listed
from digitlab.support.form import MNIST_FORM, Form

LONGEST_SIDE, THUMBNAIL = 800, 40  # pixels; a picture's id is taken at the first
MAX_FILE = 2**28  # bytes, once unpacked
SAMPLE = 100  # pictures looked at to tell handwriting from other things

Bytes = NDArray[np.uint8]


def load_pictures(
    files: list[File], labels: list[str], handwriting: bool | None, notes: list[str]
) -> tuple[Bytes, Bytes, NDArray[np.uint64], Form]:
    """The images, thumbnails and ids of the pictures as they were, and the images' form."""
    cv2.setNumThreads(1)  # the cores go to several pictures at once
    if handwriting is None:
        handwriting = is_handwriting([grey for grey, _ in _sample(files, labels)])
        if handwriting:
            _refuse_whole_numbers(files, labels)
    form = MNIST_FORM | {"handwriting": handwriting}
    contents = (_content(file) for file in files)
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


def _content(file: File) -> bytes:
    content = file.read(MAX_FILE + 1)
    if len(content) > MAX_FILE:
        raise DigitlabError(f"{file.path} is past a picture's limit of {MAX_FILE >> 20} MiB.")
    return content


def _sample(files: list[File], labels: list[str]) -> list[tuple[Grey, str]]:
    """Some of the pictures, each with its label."""
    sample, every = [], max(1, len(files) // SAMPLE)
    for file, label in zip(files[::every], labels[::every], strict=True):
        with suppress(PictureError):  # reported with all the others, once the form is known
            sample.append((open_picture(_content(file), LONGEST_SIDE).grey, label))
    return sample


def _refuse_whole_numbers(files: list[File], labels: list[str]) -> None:
    """A class such as 7.5 or 12 may only be numbered so. Its pictures then hold one mark."""
    rows = [n for n, label in enumerate(labels) if re.fullmatch(r"[-\d][\d.,:/]+", label)]
    sample = _sample([files[n] for n in rows], [labels[n] for n in rows])
    several = [
        label
        for grey, label in sample
        if max(2, sum(map(str.isdigit, label))) <= characters_in(grey) <= len(label)
    ]
    if len(several) > len(sample) / 2:
        raise DigitlabError(
            f"the pictures of classes such as {listed(sorted(set(several)), 3)} hold several "
            "characters, and a network learns one at a time. `digitlab predict --crops DIR` cuts "
            "them apart. To learn each picture as a whole, put 'handwriting: true' in a "
            "source.yaml beside them."
        )
