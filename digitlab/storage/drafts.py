"""Writing files so that a reader finds them whole or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

from zc.lockfile import LockError, LockFile

LOCK_TRIES = 3


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Lend an empty stand-in for `folder`. Its entries move there if the block succeeds."""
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
    for other in folder.glob(".digitlab-*.partial"):
        # If its lock can be taken, its writer is gone.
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
