"""Listing the files of a folder or a zip, with those of any zips inside them."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZIP_LZMA, ZIP_STORED, BadZipFile, ZipFile

from digitlab.errors import DigitlabError
from digitlab.storage.folders import is_clutter, walk

SNAPSHOT = ".snapshot.zip"  # The name of what `digitlab add` makes ends with this.
MAX_BYTES = 2**32
MAX_ITEMS = 5_000_000
MAX_DEPTH = 3  # Zips within zips are opened to this depth.
PACKINGS: dict[bytes, Any] = {b"\x1f\x8b\x08": gzip.open, b"\xfd7z": lzma.open, b"BZh": bz2.open}
DAMAGE = EOFError, OSError, BadZipFile, zlib.error, lzma.LZMAError
WINDOWS = 0  # A zip names the system that made it by a number.
ENCRYPTED = 1  # This is a bit among the flags of a zip's entry.
ZIP_PACKINGS = ZIP_STORED, ZIP_DEFLATED, ZIP_BZIP2, ZIP_LZMA


@dataclass(frozen=True)
class File:
    path: str  # within the source; an empty folder's ends with a slash
    raw: Callable[[], IO[bytes]] = io.BytesIO
    is_deflated: bool = False  # whether a zip held it compressed

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Its first bytes decide whether it is packed with gzip, xz or bzip2, not its name."""
        with self.raw() as stream:
            try:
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


def is_manifest(source: Path) -> bool:
    return source.suffix.lower() in (".yaml", ".yml") and source.is_file()


def files_in(folder: Path, *, follow_links: bool) -> list[File]:
    """Return the files and the empty folders below a folder."""
    files = []
    for path in walk(folder, follow_links=follow_links):
        if is_clutter(path.name):
            if path.is_dir() and path.name.startswith(".") and path.name != ".git":
                print(f"Leaving out the hidden folder {path}.")
        elif not (path.is_file() or path.is_dir()):
            raise DigitlabError(f"{path} is a broken link, or no ordinary file. Remove it.")
        elif path.is_dir() and path.is_symlink() and not follow_links:
            raise DigitlabError(
                f"{path} is a link to a folder, and DVC would miss any change behind it. "
                "`digitlab add` follows links: run it on this source."
            )
        else:
            files.append(on_disk(path.relative_to(folder).as_posix(), path))
    return files


def on_disk(name: str, path: Path) -> File:
    if name != name.encode(errors="replace").decode():
        raise DigitlabError(f"the name of {name!r} is not valid UTF-8. Rename it.")
    return File(f"{name}/") if path.is_dir() else File(name, lambda: path.open("rb"))


def unzipped(files: list[File], stack: ExitStack) -> list[File]:
    """Replace each zip by a folder of its members. NumPy's .npz is a zip of arrays."""
    for _ in range(MAX_DEPTH):
        inner = []
        for file in files:
            if file.path.lower().endswith(".zip"):
                inner += members(file, f"{file.path[:-4]}/", stack)
            elif file.path.lower().endswith(".npz"):
                inner += members(file, f"{file.path}/", stack)
            else:
                inner.append(file)
        files = inner
    return sorted(files, key=lambda file: file.path)


def members(file: File, folder: str, stack: ExitStack) -> list[File]:
    """Return a zip's files, as if they were in that folder. `stack` will close the zip."""
    stream = io.BytesIO(file.read()) if file.is_deflated else stack.enter_context(file.raw())
    try:
        try:
            archive = ZipFile(stream, metadata_encoding="utf-8")
        except UnicodeDecodeError:  # Windows writes names in the format's old code page.
            archive = ZipFile(stream)
    except DAMAGE:
        raise DigitlabError(f"{file.path} is not a whole zip file. Get a fresh copy.") from None
    entries = archive.infolist()
    if sum(each.file_size for each in entries if each.file_size > each.compress_size) > MAX_BYTES:
        raise DigitlabError(f"{file.path} unpacks to more than the limit of {MAX_BYTES >> 30} GiB.")

    files, filled = [], set()
    for entry in entries:
        path = entry.filename
        if entry.create_system == WINDOWS and "/" not in path:
            path = path.replace("\\", "/")
        if path.startswith("/") or ".." in path.split("/"):
            raise DigitlabError(f"{file.path} would unpack {path!r} outside its folder.")
        if entry.flag_bits & ENCRYPTED or entry.compress_type not in ZIP_PACKINGS:
            raise DigitlabError(f"{file.path} has a password or a rare packing. Unpack it first.")
        path = path.removeprefix("./")
        if path and not any(map(is_clutter, path.split("/"))):
            files.append(File(folder + path, partial(archive.open, entry), entry.compress_type > 0))
            filled.add(folder + path.rstrip("/").rpartition("/")[0] + "/")
    # A folder is listed only if it is empty.
    return [each for each in files if each.path not in filled]
