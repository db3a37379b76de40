"""What the files are: those of a folder or a zip, with any zips inside them opened too."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from digitlab.sources.listing import contents, is_clutter
from digitlab.support.errors import DigitlabError

MAX_BYTES, MAX_ITEMS = 2**32, 5_000_000
MAX_DEPTH = 3  # of zips within zips
ZIPS = (".zip", ".npz")  # NumPy's is a zip with a file for each array
PACKINGS: dict[bytes, Any] = {b"\x1f\x8b\x08": gzip.open, b"\xfd7z": lzma.open, b"BZh": bz2.open}
DAMAGE = EOFError, BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError


@dataclass(frozen=True)
class File:
    path: PurePosixPath  # within the source
    raw: Callable[[], IO[bytes]]

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Its first bytes decide whether it is packed with gzip, xz or bzip2, not its name."""
        try:
            with self.raw() as stream:
                unpack = PACKINGS.get(stream.read(3))
                stream.seek(0)
                yield unpack(stream) if unpack else stream
        except DAMAGE as error:
            raise DigitlabError(
                f"{self.path} is a truncated or damaged archive ({error}). Get a fresh copy."
            ) from None

    def read(self, count: int = -1) -> bytes:
        with self.open() as stream:
            return stream.read(count)


def files_of(source: Path) -> tuple[list[File], list[PurePosixPath]]:
    """The files in order of their paths, and the folders."""
    entries: list[Any]
    if source.is_dir():
        paths = {PurePosixPath(path.as_posix()): source / path for path in contents(source)}
        entries = [
            (name, path.is_file() and partial(path.open, "rb")) for name, path in paths.items()
        ]
    elif source.suffix.lower() == ".zip":
        entries = _members(source, PurePosixPath(), source.name)
    else:
        entries = [(PurePosixPath(source.name), partial(source.open, "rb"))]

    for _ in range(MAX_DEPTH):
        zips = [File(path, raw) for path, raw in entries if raw and path.suffix.lower() in ZIPS]
        entries = [(path, raw) for path, raw in entries if path not in {z.path for z in zips}]
        for each in zips:
            inside = each.path if each.path.suffix.lower() == ".npz" else each.path.with_suffix("")
            entries += _members(io.BytesIO(each.read()), inside, str(each.path))
    files = sorted((File(path, raw) for path, raw in entries if raw), key=lambda f: str(f.path))
    return files, [path for path, raw in entries if not raw]


def _members(archive: Path | IO[bytes], inside: PurePosixPath, name: str) -> list[Any]:
    """Each path with a function that opens it, or with False for a folder."""
    try:
        opened = ZipFile(archive)
    except DAMAGE:
        raise DigitlabError(f"{name} is not a whole zip file. Get a fresh copy.") from None
    members = opened.infolist()
    if sum(each.file_size for each in members if each.file_size > each.compress_size) > MAX_BYTES:
        raise DigitlabError(f"{name} would unpack to more than the limit of {MAX_BYTES >> 30} GiB.")
    entries = []
    for member in members:
        path = PurePosixPath(member.filename.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts:
            raise DigitlabError(f"{name} would unpack {member.filename!r} outside its folder.")
        if member.flag_bits & 1 or member.compress_type not in (0, 8, 12, 14):
            raise DigitlabError(f"{name} has a password or a rare packing. Unpack it yourself.")
        if not any(map(is_clutter, path.parts)):
            entries.append((inside / path, not member.is_dir() and partial(opened.open, member)))
    return entries
