"""Reading NumPy and Parquet files."""

import io
import json
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from digitlab.errors import DigitlabError, needing_extra
from digitlab.sources.files import File
from digitlab.sources.table import FEWEST_PIXELS, LABEL, Table, pixel_columns, table_of


def array_table(file: File, array: NDArray[Any]) -> Table:
    """An array holds images, unless its rows are short or hold text."""
    if array.dtype.kind == "S":
        array = np.strings.decode(array, "utf-8", "replace")
    if array.size == 0:
        return Table(file)
    if array.dtype.kind != "U" and array.ndim > 1 and array[0].size >= FEWEST_PIXELS:
        return table_of(file, {}, array, [])
    rows = np.atleast_1d(array)
    columns = rows.reshape(len(rows), -1).T
    return table_of(file, {str(n + 1): column for n, column in enumerate(columns)}, None, [])


def read_npy(file: File) -> Table:
    with file.open() as stream:
        try:
            array = np.lib.format.read_array(stream, allow_pickle=False)
        except ValueError as error:
            cause = "holds a pickle, which is never opened" if "pickle" in str(error) else error
            raise DigitlabError(f"{file.path}: {cause}. Save plain arrays of numbers.") from None
    if array.dtype.kind not in "buifSU":
        raise DigitlabError(f"{file.path} holds {array.dtype}. Save plain arrays of numbers.")
    return array_table(file, array.view(np.uint8) if array.dtype == bool else array)


def read_parquet(file: File) -> Table:
    with needing_extra("parquet"):
        from pyarrow import ArrowException, parquet
    try:
        return _arrow_table(file, parquet.ParquetFile(io.BytesIO(file.read())).read())
    except (ArrowException, ValueError) as error:
        raise DigitlabError(f"{file.path} cannot be read as Parquet: {error}") from None


def _arrow_table(file: File, table: Any) -> Table:
    columns, lists, pictures = {}, {}, []
    for name, chunks in zip(table.column_names, table.columns, strict=True):
        column = chunks.combine_chunks()
        # Hugging Face keeps a picture as a record, with its file's bytes or else only its path.
        if {"bytes", "path"} & set(getattr(column.type, "names", [])):
            has_bytes = "bytes" in column.type.names and column.field("bytes").is_valid().true_count
            column = column.field("bytes" if has_bytes else "path")
        if "binary" in str(column.type) and not column.type.num_fields:
            contents = enumerate(column.to_pylist())
            pictures = [File(f"{file.path}/{n}", partial(io.BytesIO, x)) for n, x in contents]
        elif hasattr(column.type, "value_type") and not hasattr(column, "dictionary"):
            lists[name] = column
        else:
            columns[name] = column.to_numpy(zero_copy_only=False)
            if column.null_count:
                columns[name] = np.where(column.is_valid(), columns[name].astype(str), "")
    for name in filter(LABEL.fullmatch, list(lists)):
        columns |= array_table(file, _nested(lists.pop(name))).columns

    metadata = json.loads((table.schema.metadata or {}).get(b"huggingface", "{}"))
    features = metadata.get("info", {}).get("features", {})
    class_names = {name: each["names"] for name, each in features.items() if "names" in each}

    pixels = None
    span = pixel_columns(list(columns), [each.dtype.kind in "buif" for each in columns.values()])
    names = list(columns)[span.start : span.stop]
    if names:
        pixels = np.column_stack([columns.pop(name) for name in names])
    elif lists and not pictures:
        pixels = _nested(max(lists.values(), key=lambda column: column.nbytes))
    if metadata or pictures:  # Hugging Face writes -1 for no label.
        texts = {name: column.astype(str) for name, column in columns.items()}
        columns = {name: np.where(text == "-1", "", text) for name, text in texts.items()}
    return table_of(file, columns, pixels, names, pictures=pictures, class_names=class_names)


def _nested(column: Any) -> NDArray[Any]:
    """Turn a column of tensors, lists or lists of lists into one array."""
    if hasattr(column, "to_numpy_ndarray"):
        return np.asarray(column.to_numpy_ndarray())
    shape = [len(column)]
    while hasattr(column, "value_lengths"):
        lengths = column.value_lengths().unique().to_pylist()
        if len(lengths) != 1:
            raise ValueError("its lists differ in length, so they are no images of one shape")
        shape += lengths
        column = column.flatten()
    return np.asarray(column.to_numpy(zero_copy_only=False)).reshape(shape)
