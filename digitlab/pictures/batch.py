"""Working through many picture files at once."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from digitlab.pictures.opening import PictureError

T = TypeVar("T")
WORTH_PROCESSES = 60  # pictures; starting the workers takes half a second


def map_pictures(work: Callable[[Path], T], paths: Sequence[Path]) -> list[T | PictureError]:
    """Each picture's result. A bad one gives its error instead, and does not stop the others."""

    here = Path.cwd()  # a worker may have started in another folder

    def attempt(path: Path) -> T | PictureError:
        try:
            return work(here / path)
        except PictureError as error:
            return PictureError(f"{path}: {error}")

    if len(paths) < WORTH_PROCESSES:
        return list(map(attempt, paths))

    from joblib import Parallel, cpu_count, delayed  # slow to import
    from tqdm import tqdm

    workers = Parallel(min(8, cpu_count()), return_as="generator")
    results = workers(map(delayed(attempt), paths))
    return list(tqdm(results, total=len(paths), unit="picture", delay=2, leave=False))
