"""Writing files so that a reader finds them whole or not at all."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from platformdirs import user_cache_path
from zc.lockfile import LockError, LockFile

from digitlab.support.errors import DigitlabError


def user_cache(purpose: str) -> Path:
    """A folder that all of a user's projects share, for downloads or compiled code."""
    folder = Path(os.environ.get("DIGITLAB_CACHE") or user_cache_path("digitlab"), purpose)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DigitlabError(
            f"the cache cannot be kept in {folder}: {error.strerror}. "
            "Set DIGITLAB_CACHE to a folder that you can write to."
        ) from None
    return folder


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Lend an empty stand-in for `folder`, whose entries move there if the block succeeds."""
    folder.mkdir(parents=True, exist_ok=True)
    for other in folder.glob(".digitlab-*.partial"):  # one with a free lock has lost its writer
        with suppress(LockError, OSError), closing(LockFile(other / "lock")):
            shutil.rmtree(other)

    draft, lock = _new_draft(folder)
    try:
        with closing(lock):
            yield draft
            for entry in draft.iterdir():
                if entry.is_dir():
                    shutil.rmtree(folder / entry.name, ignore_errors=True)
                entry.replace(folder / entry.name)
    finally:
        shutil.rmtree(draft.parent, ignore_errors=True)


def _new_draft(folder: Path) -> tuple[Path, Any]:
    while True:  # another writer may clear it away before its lock is held
        holder = Path(mkdtemp(".partial", ".digitlab-", folder))
        with suppress(LockError, FileNotFoundError):
            lock = LockFile(holder / "lock")
            (holder / "draft").mkdir()
            return holder / "draft", lock


def write_json(path: Path, value: Any) -> None:
    path.write_bytes(json.dumps(value, indent=2, ensure_ascii=False).encode() + b"\n")
