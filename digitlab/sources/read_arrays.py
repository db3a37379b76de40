"""Reading NumPy and Parquet files."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from digitlab.sources.archive import File
from digitlab.sources.table import Table
from digitlab.support.errors import DigitlabError, needing_extra


def read_npy(file: File) -> Table:
    with file.open() as stream:
        try:
            array = np.lib.format.read_array(stream, allow_pickle=False)
        except ValueError as error:
            cause = "holds a pickle, which is never opened" if "pickle" in str(error) else error
            raise DigitlabError(f"{file.path}: {cause}. Save plain arrays of numbers.") from None
    if array.dtype.kind not in "buifSU":
        raise DigitlabError(f"{file.path} holds {array.dtype}. Save plain arrays of numbers.")
    return Table.of(file.path, array.view(np.uint8) if array.dtype == bool else array)


def read_parquet(file: File) -> Table:
    with needing_extra("parquet"):
        from pyarrow import ArrowException, parquet
    try:
        table = parquet.ParquetFile(io.BytesIO(file.read())).read()
        blocks = [_block(column.combine_chunks()) for column in table.columns]
    except (ArrowException, ValueError) as error:
        raise DigitlabError(f"{file.path} cannot be read as Parquet: {error}") from None
    names = [
        f"{name}{number}" if block.shape[1] > 1 else name
        for name, block in zip(table.column_names, blocks, strict=True)
        for number in range(block.shape[1])
    ]
    return Table(file.path, blocks, names)


def _block(column: Any) -> NDArray[Any]:
    """Lists become columns. Hugging Face keeps a picture's file in a record, under `bytes`."""
    rows = len(column)
    if hasattr(column, "field") and "bytes" in column.type.names:
        column = column.field("bytes")
    while hasattr(column, "value_lengths"):
        column = column.flatten()
    return np.asarray(column.to_numpy(zero_copy_only=False)).reshape(rows, -1)
