"""Working through many picture files at once."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from digitlab.pictures.opening import PictureError

T = TypeVar("T")
WORTH_PROCESSES = 60  # pictures; starting the workers takes half a second


def map_pictures(
    work: Callable[[Any], T], pictures: Iterable[Any], count: int
) -> list[T | PictureError]:
    """Each picture's result. A bad one gives its error instead, and does not stop the others."""

    def attempt(picture: Any) -> T | PictureError:
        try:
            return work(picture)
        except PictureError as error:
            return error

    if count < WORTH_PROCESSES:
        return list(map(attempt, pictures))

    from joblib import Parallel, cpu_count, delayed  # slow to import
    from tqdm import tqdm

    workers = Parallel(min(8, cpu_count()), return_as="generator")
    results = workers(map(delayed(attempt), pictures))
    return list(tqdm(results, total=count, unit="picture", delay=2, leave=False))
