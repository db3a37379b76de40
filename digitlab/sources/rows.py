"""Reading a table's or an array's images in the way that a model's source was read."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from digitlab.sources.archive import files_of
from digitlab.sources.array_labels import holds_images, unpack
from digitlab.sources.formats import read
from digitlab.sources.levels import SAMPLE, paper_is_bright, scaled
from digitlab.sources.parts import Part
from digitlab.sources.source import About
from digitlab.support.errors import DigitlabError, listed
from digitlab.support.form import Form, Levels

BYTES = Levels(low=0, high=255, dark=False, transposed=False)


def read_rows(path: Path, form: Form) -> NDArray[np.uint8]:
    """Any labels that the file holds are passed over."""
    tables = [table for table in map(read, files_of(path)[0]) if table and holds_images(table)]
    if len(tables) != 1:
        found = f"several: {listed([table.path for table in tables])}" if tables else "none"
        raise DigitlabError(f"{path} should hold one table or array of images, and has {found}.")
    [table], levels = tables, form.get("levels", BYTES)
    shape = [form["height"], form["width"]][:: -1 if levels["transposed"] else 1]
    images, _, _ = unpack(table, About(shape=shape), {})
    if isinstance(images, list):
        raise DigitlabError(f"{path} holds picture files. Save them in a folder, and read that.")
    if list(images.shape[1:]) != shape:
        sizes = (" x ".join(map(str, each)) for each in (images.shape[1:], shape))
        raise DigitlabError("{} has images of {}, and the model's are {}.".format(path, *sizes))
    images = scaled(Part(None, str(path), images, np.array([]), table.lines), levels, About())
    if not paper_is_bright(images[:SAMPLE]):
        return images
    if form["handwriting"]:
        return 255 - images
    if "levels" in form:
        raise DigitlabError(
            f"the images of {path} are negatives of those in the model's source. Save them alike."
        )
    return images
