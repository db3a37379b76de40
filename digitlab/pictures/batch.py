"""Working through many picture files."""

from collections.abc import Callable, Iterable
from concurrent.futures import BrokenExecutor
from pathlib import Path

from tqdm import tqdm

from digitlab.errors import DigitlabError

SUFFIXES = {"png", "jpg", "jpeg", "jfif", "gif", "bmp", "tif", "tiff", "webp", "avif", "heic"}
SUFFIXES |= {"heif", "pbm", "pgm", "ppm"}
MOST_WORKERS = 8
# Processes take most of a second to start. For fewer pictures than this, threads are quicker.
MANY_PICTURES = 500


def is_picture(path: Path | str) -> bool:
    """Go by the name alone, which needs no imaging library."""
    _, dot, suffix = str(path).rpartition(".")
    return bool(dot) and suffix.lower() in SUFFIXES


def on_all_cores[T](work: Callable[[bytes], T], contents: Iterable[bytes], count: int) -> list[T]:
    """Apply `work` to each of so many files' contents. Only a few are in memory at a time."""
    from joblib import Parallel, cpu_count, delayed  # slow to import

    kind = "threads" if count < MANY_PICTURES else "processes"
    pool = Parallel(min(cpu_count(), MOST_WORKERS), prefer=kind, return_as="generator")
    try:
        results = pool(delayed(work)(content) for content in contents)
        return list(tqdm(results, total=count, unit="picture", delay=2, leave=False))
    except BrokenExecutor:
        raise DigitlabError(
            "a process that was reading pictures was killed, perhaps for lack of memory."
        ) from None
