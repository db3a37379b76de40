"""A progress bar for going through a source's files."""

from collections.abc import Iterable

from tqdm import tqdm


class Bar(tqdm):  # type: ignore[type-arg]
    monitor_interval = 0  # That thread would keep pictures from being read in forked workers.


def with_progress[T](items: Iterable[T], count: int, unit: str, title: str = "") -> Iterable[T]:
    """It shows only if the work takes a while."""
    return Bar(items, title, count, unit=unit, delay=2, leave=False)
