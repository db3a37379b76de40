"""Telling a file's format by its first bytes or its name, and reading it."""

import re

from digitlab.errors import DigitlabError
from digitlab.sources.files import File
from digitlab.sources.idx import is_idx, read_idx
from digitlab.sources.read_arrays import array_table, read_npy, read_parquet
from digitlab.sources.read_text import read_json_lines, read_text
from digitlab.sources.table import Table

TEXT_NAME = re.compile(r"\.(csv|tsv|txt)\b", re.I)
ROW_OF_NUMBERS = re.compile(rb'(?:[\d.][\d.e+-]*+[ \t,;|"-]++){10}')
IDX_NAME = re.compile(r"(ubyte|\.idx)(\.gz|\.xz)?$", re.I)
SAVE = '\n  import numpy; numpy.savez("data.npz", images=images, labels=labels)'
# What a file starts with, or its name ends with; its format; and what to do about it.
OTHER_FORMATS = {
    rb"\x89HDF|MATLAB 7\.3": (
        "an HDF5 file",
        'Convert it, with its own keys:\n  import h5py; file = h5py.File("{name}")\n'
        '  images, labels = file["data"][:], file["target"][:]' + SAVE,
    ),
    rb"MATLAB": (
        "a MATLAB file",
        'Convert it, with its own keys:\n  import scipy.io; file = scipy.io.loadmat("{name}")\n'
        '  images, labels = file["X"], file["y"]' + SAVE + "\n"
        "If the images then lie on their sides, put `transposed: true` in source.yaml.",
    ),
    rb"(?i)\s*(%[^\n]*\n\s*)*@relation": (
        "an ARFF file",
        'Convert it:\n  import scipy.io.arff; rows = scipy.io.arff.loadarff("{name}")[0].tolist()\n'
        "  images, labels = [row[:-1] for row in rows], [row[-1] for row in rows]" + SAVE,
    ),
    rb"\S+ \d+:\S+ \d+:": (
        "a LIBSVM file",
        "Convert it:\n  from sklearn.datasets import load_svmlight_file\n"
        '  images, labels = load_svmlight_file("{name}"); images = images.toarray()' + SAVE,
    ),
    rb"(?s)\x80[\x02-\x05]|.*\.(pkl|pickle|p|pt)(\.gz)?\Z": (
        "a pickle",
        "It is never opened, since a pickle can run any code. If you trust it, convert it:\n"
        '  import pandas; content = pandas.read_pickle("{name}")\n'
        "  images, labels = content  # or wherever it keeps them" + SAVE,
    ),
    rb"(?s).*\.(xlsx?|ods)\Z": ("a workbook", 'Save it as "CSV UTF-8".'),
    rb"(?s).{257}ustar|7z\xbc\xaf|Rar!": ("a tar, 7z or RAR archive", "Unpack it first."),
}


def read_table(file: File) -> Table | None:
    """Read a data file. Return None for a file that holds no data, such as a licence.

    To add a format, write a function that returns a `Table`, and call it here.
    """
    head = file.read(2**16)
    if is_idx(head) or IDX_NAME.search(file.name):
        array = read_idx(file)
        if array.shape[1:] == (8,) and "idx2" in file.name:  # This is QMNIST's table of labels.
            return Table(file, {"label": array[:, 0], "writer": array[:, 2]})
        return array_table(file, array)
    if head.startswith(b"\x93NUMPY"):
        return read_npy(file)
    if head.startswith(b"PAR1"):
        return read_parquet(file)
    if file.name.lower().endswith(".jsonl"):
        return read_json_lines(file)
    for pattern, (kind, advice) in OTHER_FORMATS.items():
        if re.match(pattern, head + file.name.lower().encode()):
            advice = advice.replace("{name}", file.name)
            raise DigitlabError(f"{file.path} is {kind}, which digitlab does not read. {advice}")
    return read_text(file) if TEXT_NAME.search(file.name) or ROW_OF_NUMBERS.search(head) else None
