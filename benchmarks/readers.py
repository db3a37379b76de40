"""Each reader beside its library's plain read of the same file."""

import gzip
from time import perf_counter

import numpy as np
import pyarrow
from pyarrow import parquet

from benchmarks.common import dataset, scratch
from benchmarks.tables import write_table
from digitlab.sources.files import on_disk
from digitlab.sources.formats import read_table


def write_all(images, labels, copies):
    folder, flat = scratch(), images.reshape(len(images), -1)
    np.savetxt(folder / "one", np.column_stack([labels, flat]), "%d", ",")
    (folder / "x.csv").write_bytes((folder / "one").read_bytes() * copies)
    header = bytes([0, 0, 8, 3]) + np.array([len(images) * copies, 28, 28], ">u4").tobytes()
    (folder / "x.gz").write_bytes(
        gzip.compress(header) + gzip.compress(images.tobytes(), 1) * copies
    )
    flat = np.tile(flat, (copies, 1))
    column = pyarrow.FixedSizeListArray.from_arrays(flat.ravel(), flat.shape[1])
    parquet.write_table(pyarrow.table({"pixels": column}), folder / "x.parquet")
    return folder


PLAIN = {
    "CSV, `numpy.loadtxt`": ("x.csv", lambda path: np.loadtxt(path, np.uint8, delimiter=",")),
    "IDX, `gzip.open`": ("x.gz", lambda path: gzip.open(path).read()),  # noqa: SIM115
    "Parquet, `pyarrow.parquet.read_table`": ("x.parquet", parquet.read_table),
}


def timed(work, *arguments):
    start = perf_counter()
    work(*arguments)
    return perf_counter() - start


def readers():
    data, columns = dataset("MNIST"), []
    for copies, rounds in (1, 3), (10, 1):
        folder, cells = write_all(data.images[:60_000], data.labels[:60_000], copies), []
        for name, plain in PLAIN.values():
            file = on_disk(name, folder / name)
            turns = [(timed(plain, folder / name), timed(read_table, file)) for _ in range(rounds)]
            theirs, ours = np.min(turns, axis=0)
            cells.append(f"{ours:.3g} s, {ours / theirs:.2f} times")
        columns.append(cells)
    write_table(
        "readers",
        ["Format, and plain read", "MNIST", "10 x MNIST"],
        zip(PLAIN, *columns, strict=True),
    )
