"""Writing files so that a reader finds them whole or not at all."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from platformdirs import user_cache_path
from zc.lockfile import LockError, LockFile

from digitlab.support.errors import DigitlabError

LOCK_TRIES = 3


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
    with _scratch_in(folder) as draft:
        yield draft
        for entry in draft.iterdir():
            if entry.is_dir():
                shutil.rmtree(folder / entry.name, ignore_errors=True)
            entry.replace(folder / entry.name)


@contextmanager
def restored_on_failure(folder: Path, paths: list[Path]) -> Iterator[None]:
    """If the block fails or is interrupted, put these files of `folder` back as they were."""
    with _scratch_in(folder) as scratch:
        backups = {folder / path: scratch / str(number) for number, path in enumerate(paths)}
        for path, backup in backups.items():
            if path.exists():
                shutil.copy2(path, backup)
        try:
            yield
        except BaseException:
            for path, backup in backups.items():
                if backup.exists():
                    path.parent.mkdir(parents=True, exist_ok=True)
                    shutil.move(backup, path)
                else:
                    path.unlink(missing_ok=True)
            raise


@contextmanager
def _scratch_in(folder: Path) -> Iterator[Path]:
    """Lend a hidden, empty folder. It is locked, so that a killed writer's can be told apart."""
    folder.mkdir(parents=True, exist_ok=True)
    for other in folder.glob(".digitlab-*.partial"):  # one with a free lock has lost its writer
        with suppress(LockError, OSError), closing(LockFile(other / "lock")):
            shutil.rmtree(other)

    with ExitStack() as stack:
        # Another writer may clear the folder away before it is locked, so there are a few tries.
        # On a file system without locks, they all fail, and the last folder is used as it is.
        for _ in range(LOCK_TRIES):
            holder = Path(mkdtemp(".partial", ".digitlab-", folder))
            stack.callback(shutil.rmtree, holder, ignore_errors=True)
            with suppress(LockError, FileNotFoundError):
                stack.enter_context(closing(LockFile(holder / "lock")))
                (holder / "draft").mkdir()
                break
        (holder / "draft").mkdir(exist_ok=True)
        yield holder / "draft"


def write_json(path: Path, value: Any) -> None:
    path.write_bytes(json.dumps(value, indent=2, ensure_ascii=False).encode() + b"\n")
