"""Reading a table's or an array's images in the way that a model's source was read."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from digitlab.sources.layout import Layout
from digitlab.sources.levels import SAMPLE, images_of, in_shade, paper_is_bright, require_same_scale
from digitlab.sources.source import open_source
from digitlab.sources.table import Table
from digitlab.sources.table_layouts import own_label_layouts, shape_of
from digitlab.support.errors import DigitlabError, listed
from digitlab.support.form import Form, Levels, apply_levels, image_shape

BYTES = Levels(low=0, high=255, dark=False, transposed=False)


def read_rows(path: Path, form: Form) -> NDArray[np.uint8]:
    """Any labels that the file holds are passed over."""
    table, levels, shape = _only_table(path), form.get("levels", BYTES), list(image_shape(form))
    if levels["transposed"]:
        shape[:2] = shape[1], shape[0]
    layouts = [Layout(shape=shape, color=form.get("color"))]
    if not shape_of(table, layouts[0], spare_columns=0):
        layouts = own_label_layouts(table, layouts[0])
    if len(layouts) != 1:
        raise DigitlabError(
            f"the rows of {path} are not just the pixels of {shape[0]} x {shape[1]}, and it is not "
            "clear which columns are labels. Remove any that are."
        )
    values = in_shade(images_of(table, layouts[0]), layouts[0])
    if list(values.shape[1:]) != shape:
        sizes = (" x ".join(map(str, each[:2])) for each in (values.shape[1:], shape))
        raise DigitlabError("{} has images of {}, and the model's are {}.".format(path, *sizes))
    require_same_scale(table, values, levels)

    images = apply_levels(values, levels)
    if form.get("color") or not paper_is_bright(images[:SAMPLE]):
        return images
    if form["handwriting"]:
        return 255 - images
    if "levels" in form:
        raise DigitlabError(
            f"the images of {path} are negatives of those in the model's source. Save them alike."
        )
    return images


def _only_table(path: Path) -> Table:
    with open_source(path) as source:
        tables = [table for table in source.tables(source.files) if table.has_images]
    if source.failures and not tables:
        raise next(iter(source.failures.values()))
    if len(tables) != 1:
        found = f"several: {listed([table.path for table in tables])}" if tables else "none"
        raise DigitlabError(f"{path} should hold one table or array of images, and has {found}.")
    if tables[0].pictures:
        raise DigitlabError(f"{path} holds picture files. Save them in a folder, and read that.")
    return tables[0]
