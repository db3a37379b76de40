"""Working through many picture files."""

import os
import signal
from collections.abc import Callable, Iterable
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from pathlib import Path
from threading import Thread

from digitlab.errors import DigitlabError

SUFFIXES = {"png", "jpg", "jpeg", "jfif", "gif", "bmp", "tif", "tiff", "webp", "avif", "heic"}
SUFFIXES |= {"heif", "pbm", "pgm", "ppm"}
MOST_WORKERS = 8
# Processes take most of a second to start, so fewer pictures than this are left to threads.
MANY_PICTURES = 500


def is_picture(path: Path | str) -> bool:
    """Go by the name alone, which needs no imaging library."""
    _, dot, suffix = str(path).rpartition(".")
    return bool(dot) and suffix.lower() in SUFFIXES


def on_all_cores[T](work: Callable[[bytes], T], contents: Iterable[bytes], count: int) -> list[T]:
    """Apply `work` to each of so many files' contents. Only a few are in memory at a time."""
    from joblib import Parallel, cpu_count, delayed  # slow to import
    from tqdm import tqdm

    pool = Parallel(
        n_jobs=min(cpu_count(), MOST_WORKERS),
        backend="threading" if count < MANY_PICTURES else "loky",
        return_as="generator",
        initializer=_follow_parent,
        initargs=(os.getpid(),),
    )
    try:
        results = pool(delayed(work)(content) for content in contents)
        return list(tqdm(results, total=count, unit="picture", delay=2, leave=False))
    except BrokenExecutor:
        raise DigitlabError(
            "a process that was reading pictures was killed, perhaps for lack of memory."
        ) from None


def _follow_parent(parent: int) -> None:
    """A worker process leaves Ctrl-C for its parent to report, and ends if that is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    import psutil  # slow to import

    def end_with_parent() -> None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
        os._exit(1)

    Thread(target=end_with_parent, daemon=True).start()
