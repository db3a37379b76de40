"""The IDX file format: two zero bytes, a type code, the number of axes, their sizes, the values."""

import math
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from digitlab.errors import DigitlabError
from digitlab.sources.files import MAX_BYTES, MAX_ITEMS, File

TYPES = {0x08: ">u1", 0x09: ">i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
MAX_AXES = 64
CHUNK = 2**22


def is_idx(head: bytes) -> bool:
    return len(head) >= 4 and head[:2] == b"\0\0" and head[2] in TYPES


def read_idx(file: File) -> NDArray[Any]:
    try:
        with file.open() as stream:
            return _parse(stream)
    except ValueError as error:
        raise DigitlabError(f"{file.path} {error}") from None


def _parse(stream: IO[bytes]) -> NDArray[Any]:
    magic = stream.read(4)
    if not is_idx(magic):
        if (magic + stream.read(100)).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
            raise ValueError("is an HTML page, probably from a failed download. Get a fresh copy.")
        raise ValueError(f"is not an IDX file: it starts with {magic!r}. Get a fresh copy.")
    dtype, axes = np.dtype(TYPES[magic[2]]), magic[3]

    header = stream.read(4 * axes)
    if len(header) < 4 * axes:
        raise ValueError("is truncated within its header. Get a fresh copy.")
    shape = np.frombuffer(header, ">u4").tolist()
    claimed = dtype.itemsize * math.prod(size or 1 for size in shape)
    if axes > MAX_AXES or claimed > MAX_BYTES or (shape and shape[0] > MAX_ITEMS):
        raise ValueError(
            f"claims the shape {' x '.join(map(str, shape[:5]))}, past the limit of "
            f"{MAX_ITEMS:,} items or {MAX_BYTES >> 30} GiB. Its header may be damaged."
        )

    expected = dtype.itemsize * math.prod(shape)
    content = bytearray()  # A damaged header cannot make this larger than the file.
    while len(content) <= expected:
        chunk = stream.read(CHUNK)
        if not chunk:
            break
        content += chunk
    if len(content) != expected:
        found = f"is truncated to {len(content):,}" if len(content) < expected else "holds more"
        raise ValueError(f"promises {expected:,} bytes of values and {found}. Get a fresh copy.")
    return np.frombuffer(content, dtype).reshape(shape).astype(dtype.newbyteorder("="), copy=False)
