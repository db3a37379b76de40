"""Turning a source's picture files into images of one image format."""

import math
import re
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from digitlab.errors import DigitlabError, listed
from digitlab.pictures.batch import on_all_cores
from digitlab.pictures.fitting import single_image
from digitlab.pictures.opening import SOURCE_SIDE, PictureError, open_picture
from digitlab.pictures.sample import Sample
from digitlab.records.dataset import image_id
from digitlab.records.image_format import MNIST_FORMAT, ImageFormat
from digitlab.sources.files import File
from digitlab.sources.layout import MAX_SIDE, Layout, settled_by
from digitlab.sources.question import Question
from digitlab.sources.readers import Reading

SAMPLE = 200
MAX_FILE = 2**28  # One picture file may unpack to so many bytes.
MAX_IMAGES = 2**30  # If all images would take more bytes than this, they are made smaller.
THUMBNAIL = 40  # pixels along a side


class Loaded(NamedTuple):
    image: NDArray[np.uint8]
    thumbnail: NDArray[np.uint8]
    id: int
    has_more_pages: bool


def sample_of(files: list[File]) -> Sample:
    rows = sorted(np.random.default_rng(0).permutation(len(files))[:SAMPLE].tolist())
    return Sample.of(rows, (_content(files[row]) for row in rows))


def describe_pictures(reading: Reading, sample: Sample) -> Layout:
    """Complete a layout with the kind and the size of its pictures."""
    layout = reading.layout.completed(transposed=False)
    if layout.handwriting is None:
        layout = layout.changed(handwriting=not layout.color and _is_handwriting(reading, sample))
    layout = layout.completed(color=not layout.handwriting and sample.is_coloured)
    if layout.handwriting or (layout.stretch and not layout.shape) or not sample.rows:
        return layout.changed(shape=[MNIST_FORMAT["height"], MNIST_FORMAT["width"]])

    sides = np.median([glance.size for glance in sample.glances], axis=0)
    size = math.prod(sides) * (3 if layout.color else 1) * reading.is_used.sum()
    scale = min(1, MAX_SIDE / sides.max(), math.sqrt(MAX_IMAGES / size))
    return layout.completed(shape=[max(1, round(scale * side)) for side in sides])


def _is_handwriting(reading: Reading, sample: Sample) -> bool:
    """Writing is read in grey, which is wrong if it is the colour that tells the classes apart."""
    if not sample.is_handwriting:
        return False
    could_be_colour = sample.is_coloured and reading.layout.color is None
    if could_be_colour and sample.agreement("colours", reading.labels):
        if not sample.agreement("as_writing", reading.labels):
            return False
        layouts = (reading.layout.changed(handwriting=answer) for answer in (True, False))
        raise Question([replace(reading, layout=layout) for layout in layouts])

    # A class such as 7.5 or 12 may only be numbered so. Its pictures then hold one mark.
    numbers, several = 0, []
    for label, glance in zip(reading.labels[sample.rows].tolist(), sample.glances, strict=True):
        if re.fullmatch(r"[-\d][\d.,:/]+", label):
            numbers += 1
            digits = sum(letter.isdigit() for letter in label)
            if max(2, digits) <= glance.characters <= len(label):
                several.append(label)
    if len(several) > numbers / 2:
        raise DigitlabError(
            f"the pictures of classes such as {listed(sorted(set(several)), 3)} hold several "
            "characters, and a network learns one at a time. `digitlab predict --crops DIR` cuts "
            "them apart. Should each be learnt as a whole?" + settled_by("handwriting: false")
        )
    return True


def load_pictures(files: list[File], image_format: ImageFormat) -> list[Loaded]:
    contents = (_content(file) for file in files)
    results: list[Any] = on_all_cores(partial(_load, image_format), contents, len(files))
    pairs = zip(files, results, strict=True)
    bad = [f"{file.path}: {each}" for file, each in pairs if isinstance(each, PictureError)]
    if bad:
        raise DigitlabError("fix or remove these files:\n  " + "\n  ".join(bad))
    return results


def _load(image_format: ImageFormat, content: bytes) -> Loaded | PictureError:
    try:
        picture = open_picture(content, SOURCE_SIDE, color=image_format.get("color", False))
    except PictureError as error:  # All bad files are named at once.
        return error
    image = single_image(picture.pixels, image_format)
    grey = np.rint(picture.grey).astype(np.uint8)
    size, paper = (THUMBNAIL, THUMBNAIL), int(grey[0].mean())
    thumbnail = ImageOps.pad(Image.fromarray(grey), size, Image.Resampling.LANCZOS, paper)
    return Loaded(image, 255 - np.asarray(thumbnail), image_id(grey), picture.has_more_pages)


def _content(file: File) -> bytes:
    content = file.read(MAX_FILE + 1)
    if len(content) > MAX_FILE:
        raise DigitlabError(f"{file.path} is past a picture's limit of {MAX_FILE >> 20} MiB.")
    return content
