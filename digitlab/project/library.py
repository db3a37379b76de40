"""The files of this library, and hashes that tell one copy of it from another."""

import hashlib
from pathlib import Path
from typing import Any

from digitlab import __version__
from digitlab.storage.folders import files_below

LIBRARY = Path(__file__).parent.parent
# In a project some files lie beside the library. A wheel keeps them in this folder of it.
PACKED = "_project"


def packed_files() -> Path:
    """Return the folder that holds the shipped model, the sample and the pipeline's files."""
    return LIBRARY / PACKED if (LIBRARY / PACKED).is_dir() else LIBRARY.parent


def library_files() -> dict[str, bytes]:
    """Return the content of each file, by its path within the package."""
    paths = [path for path in files_below(LIBRARY) if not path.is_relative_to(LIBRARY / PACKED)]
    return {path.relative_to(LIBRARY).as_posix(): path.read_bytes() for path in paths}


def fingerprints() -> dict[str, str]:
    """Return a hash for each folder and each file at the top of the package."""
    hashes: dict[str, Any] = {}
    for name, content in sorted(library_files().items()):
        digest = hashes.setdefault(name.split("/")[0], hashlib.sha256())
        digest.update(name.encode() + b"\0" + content)
    return {name: digest.hexdigest() for name, digest in hashes.items()}


def full_version() -> str:
    """Return a version such as 0.3.0+g1a2b3c4, which also tells two builds of a release apart."""
    return f"{__version__}+g{hashlib.sha256(repr(fingerprints()).encode()).hexdigest()[:7]}"


def write_fingerprints(folder: Path) -> None:
    """A project's stages depend on these files, since DVC cannot watch an installed package."""
    folder.mkdir()
    for name, digest in fingerprints().items():
        (folder / name).write_text(digest)
