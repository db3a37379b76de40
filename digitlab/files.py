"""Writing files so that a reader finds them whole or not at all."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path


def user_cache() -> Path:
    """The folder, shared by all of a user's projects, for downloads and compiled code."""
    return Path(os.environ.get("DIGITLAB_CACHE") or user_cache_path("digitlab"))


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Lend an empty stand-in for `folder`, whose entries move there if the block succeeds."""
    draft = folder / f".{os.getpid()}.partial"
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    try:
        yield draft
        for entry in draft.iterdir():
            if entry.is_dir():
                shutil.rmtree(folder / entry.name, ignore_errors=True)
            entry.replace(folder / entry.name)
    finally:
        shutil.rmtree(draft)


def write_json(path: Path, value: Any) -> None:
    path.write_bytes(json.dumps(value, indent=2, ensure_ascii=False).encode() + b"\n")
