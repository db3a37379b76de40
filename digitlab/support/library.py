"""Telling one copy of this library from another, by its content."""

import hashlib
from pathlib import Path
from typing import Any

from digitlab.support.project import LIBRARY, PACKED
from digitlab.support.version import __version__


def library_files() -> dict[str, bytes]:
    """Return the content of each file, by its path within the package."""
    files = {}
    for path in sorted(LIBRARY.rglob("*")):
        name = path.relative_to(LIBRARY)
        is_ours = not any(part == "__pycache__" or part.startswith(".") for part in name.parts)
        if is_ours and name.parts[0] != PACKED and path.is_file():
            files[name.as_posix()] = path.read_bytes()
    return files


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
