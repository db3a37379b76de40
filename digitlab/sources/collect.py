"""Gathering a source's files in one archive, wherever they come from."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZipFile, ZipInfo

from digitlab.sources.listing import is_clutter
from digitlab.sources.progress import with_progress
from digitlab.sources.source import ABOUT, About, Manifest
from digitlab.support.errors import DigitlabError


def is_manifest(source: Path) -> bool:
    return source.suffix.lower() in (".yaml", ".yml") and source.is_file()


def collect(source: Path, archive: Path, follow_links: bool = False) -> None:
    """Pack a folder, a data file or what a manifest lists. `source` is only read.

    The archive's bytes follow from the files' names and contents alone.
    """
    if not source.exists():
        raise DigitlabError(f"there is no folder or file at {source}.")
    if archive.resolve().is_relative_to(source.resolve()):
        raise DigitlabError(f"{source} holds the project's own files. Name the data's folder.")
    if source.suffix.lower() == ".zip" and source.is_file():
        shutil.copyfile(source, archive)
        return

    with ZipFile(archive, "w") as packed:
        if is_manifest(source):
            from digitlab.sources.download import fetch  # slow to import

            manifest = Manifest.load(source)
            files = {name: fetch(manifest, name) for name in manifest.files}
            about = manifest.model_dump_json(include=set(About.model_fields))
            packed.writestr(_entry(ABOUT), about)
        elif source.is_dir():
            paths = _walk(source, follow_links, above=())
            files = {path.relative_to(source).as_posix(): path for path in paths}
        else:
            files = {source.name: source}

        for name, path in with_progress(files.items(), len(files), "file", "Packing"):
            if path.is_dir():  # an empty one may be a class that lacks its pictures
                packed.writestr(_entry(name + "/"), b"")
                continue
            with path.open("rb") as file, packed.open(_entry(name, path.stat().st_size), "w") as to:
                shutil.copyfileobj(file, to, 2**20)


def _entry(name: str, size: int = 0) -> ZipInfo:
    """No date, owner or system is recorded."""
    if any("\ud800" <= letter <= "\udfff" for letter in name):
        raise DigitlabError(f"the name of {name!r} is not valid UTF-8. Rename it.")
    entry = ZipInfo(name)
    entry.file_size, entry.create_system = size, 0
    return entry


def _walk(folder: Path, follow_links: bool, above: tuple[Path, ...]) -> Iterator[Path]:
    if folder.resolve() in above:
        raise DigitlabError(f"{folder} is a link to a folder that holds it. Remove the link.")
    for path in sorted(folder.iterdir(), key=lambda path: path.name):
        if is_clutter(path.name):
            if path.is_dir() and path.name.startswith(".") and path.name != ".git":
                print(f"Leaving out the hidden folder {path}.")
        elif path.is_file():
            yield path
        elif not path.is_dir():
            raise DigitlabError(f"{path} is a broken link, or no ordinary file. Remove it.")
        elif path.is_symlink() and not follow_links:
            raise DigitlabError(
                f"{path} is a link to a folder, and DVC would miss any change behind it. "
                "`digitlab add` follows links: run it on this source."
            )
        else:
            yield path
            yield from _walk(path, follow_links, (*above, folder.resolve()))
