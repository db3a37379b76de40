"""Storing the files that were read, with their complete layout, as one zip."""

import shutil
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from tqdm import tqdm

from digitlab.sources.layout import LAYOUT, yaml_lines
from digitlab.sources.readers import Reading

UNIX = 3  # A zip names the system that made it by a number.


def write_snapshot(reading: Reading, path: Path) -> None:
    """No date, owner or system is recorded, so the same files give the same bytes."""
    lines = yaml_lines(reading.layout.model_dump(exclude_defaults=True))
    with ZipFile(path, "w") as archive:
        archive.writestr(_entry(LAYOUT), "\n".join(lines) + "\n")
        for file in tqdm(reading.files, "Packing", unit="file", delay=2, leave=False):
            entry = _entry(file.path)
            if file.is_deflated:
                entry.compress_type, entry.compress_level = ZIP_DEFLATED, 1
            with file.raw() as content, archive.open(entry, "w", force_zip64=True) as copy:
                shutil.copyfileobj(content, copy, 2**20)


def _entry(name: str) -> ZipInfo:
    entry = ZipInfo(name)
    entry.create_system = UNIX
    return entry
