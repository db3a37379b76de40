"""Reading a table's or an array's images in the way that a model's source was read."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from digitlab.errors import DigitlabError, listed
from digitlab.pictures.pixels import apply_levels, paper_is_bright, some_of
from digitlab.records.image_format import ImageFormat, Levels, image_shape
from digitlab.sources.layout import Layout
from digitlab.sources.levels import images_of, in_shade, require_same_scale
from digitlab.sources.source import open_source
from digitlab.sources.table import Table
from digitlab.sources.table_layouts import own_label_layouts, shape_of

BYTES = Levels(low=0, high=255, dark=False, transposed=False)


def read_rows(path: Path, image_format: ImageFormat) -> NDArray[np.uint8]:
    """Return a file's images. Any labels that it holds are passed over."""
    table = _only_table(path)
    levels = image_format.get("levels", BYTES)
    shape = list(image_shape(image_format))
    if levels["transposed"]:
        shape[:2] = shape[1], shape[0]
    layouts = [Layout(shape=shape, color=image_format.get("color"))]
    if not shape_of(table, layouts[0], spare_columns=0):
        layouts = own_label_layouts(table, layouts[0])
    if len(layouts) != 1:
        raise DigitlabError(
            f"the rows of {path} are not just the pixels of {shape[0]} x {shape[1]}, and it is not "
            "clear which columns are labels. Remove any that are."
        )
    values = in_shade(images_of(table, layouts[0]), layouts[0])
    if list(values.shape[1:]) != shape:
        raise DigitlabError(
            f"{path} has images of {values.shape[1]} x {values.shape[2]}, and the model's are "
            f"{shape[0]} x {shape[1]}."
        )
    require_same_scale(table, values, levels)

    images = apply_levels(values, levels)
    if image_format.get("color") or not paper_is_bright(some_of(images)):
        return images
    if image_format["handwriting"]:
        return 255 - images
    if "levels" in image_format:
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
