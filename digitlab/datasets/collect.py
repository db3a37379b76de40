"""Gathering a source's files in one folder, wherever they come from."""

import shutil
from pathlib import Path

from digitlab.datasets.listing import is_clutter
from digitlab.datasets.source import ABOUT, About, Manifest
from digitlab.errors import DigitlabError
from digitlab.files import write_json


def is_manifest(source: Path) -> bool:
    return source.suffix.lower() in (".yaml", ".yml")


def collect(source: Path, target: Path) -> None:
    """Copy a folder or a data file, or download what a manifest lists. `source` is only read."""
    if not source.exists():
        raise DigitlabError(f"data.source is {source}, and there is no such folder or manifest.")
    if target.resolve().is_relative_to(source.resolve()):
        raise DigitlabError(f"data.source is {source}, which holds the pipeline's own outputs.")
    if source.is_dir():
        _copy_folder(source, target)
        return
    target.mkdir()
    if not is_manifest(source):
        shutil.copyfile(source, target / source.name)
        return

    from digitlab.datasets.download import fetch  # slow to import, and only manifests need it

    manifest = Manifest.load(source)
    for name in manifest.files:
        shutil.copyfile(fetch(manifest, name), target / name)
    write_json(target / ABOUT, manifest.model_dump(include=set(About.model_fields)))


def _copy_folder(source: Path, target: Path) -> None:
    """Contents only: permissions and dates stay behind."""
    target.mkdir()
    entries = [entry for entry in source.iterdir() if not is_clutter(entry.name)]
    for entry in entries:
        if any("\ud800" <= letter <= "\udfff" for letter in entry.name):
            raise DigitlabError(f"the name of {str(entry)!r} is not valid UTF-8. Rename it.")
        copy = _copy_folder if entry.is_dir() else shutil.copyfile
        copy(entry, target / entry.name)
    if hidden := [e.name for e in source.glob(".*") if e.is_dir() and e.name != ".git"]:
        print(f"Leaving out the hidden folders {', '.join(hidden)} in {source}.")
    if not entries:
        (target / ".empty").touch()  # DVC forgets empty folders, and this may be an empty class
