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
    # A draft is made only once its lock is held, so a draft with a free lock has lost its writer.
    for abandoned in folder.glob(".digitlab-*.partial/draft"):
        with suppress(LockError, OSError):
            LockFile(abandoned.with_name("lock")).close()
            shutil.rmtree(abandoned.parent)

    holder = Path(mkdtemp(".partial", ".digitlab-", folder))
    try:
        with closing(LockFile(holder / "lock")):
            (draft := holder / "draft").mkdir()
            yield draft
            for entry in draft.iterdir():
                if entry.is_dir():
                    shutil.rmtree(folder / entry.name, ignore_errors=True)
                entry.replace(folder / entry.name)
    finally:
        shutil.rmtree(holder, ignore_errors=True)


def write_json(path: Path, value: Any) -> None:
    path.write_bytes(json.dumps(value, indent=2, ensure_ascii=False).encode() + b"\n")
