"""Telling a file's format by its first bytes, and reading it."""

import re

from digitlab.sources.archive import File
from digitlab.sources.idx import is_idx, read_idx
from digitlab.sources.read_arrays import read_npy, read_parquet
from digitlab.sources.read_text import holds_numbers, read_json_lines, read_text
from digitlab.sources.table import Table
from digitlab.support.errors import DigitlabError

TEXT_SUFFIXES = {".csv", ".tsv"}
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


class OtherFormat(DigitlabError):
    """A file that may hold data, in a format that is not read."""


def read(file: File) -> Table | None:
    """None stands for a file that holds no data, such as a licence."""
    head = file.read(2**14)
    if is_idx(head) or IDX_NAME.search(file.path.name):
        return Table.of(file.path, read_idx(file))
    if head.startswith(b"\x93NUMPY"):
        return read_npy(file)
    if head.startswith(b"PAR1"):
        return read_parquet(file)
    if file.path.suffix.lower() == ".jsonl":
        return read_json_lines(file)
    for pattern, (kind, advice) in OTHER_FORMATS.items():
        if re.match(pattern, head + file.path.name.lower().encode()):
            advice = advice.replace("{name}", file.path.name)
            raise OtherFormat(f"{file.path} is {kind}, which digitlab does not read. {advice}")
    if TEXT_SUFFIXES & {suffix.lower() for suffix in file.path.suffixes} or holds_numbers(file):
        return read_text(file)
    name = file.path.name.lower()
    return read_text(file) if ".txt" in name and "label" in name else None
