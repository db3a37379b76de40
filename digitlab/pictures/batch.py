"""Working through many pictures on all cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

from digitlab.support.cores import usable_cores

T = TypeVar("T")
R = TypeVar("R")
CHUNK = 64  # pictures
MOST_THREADS = 4  # more would only wait for Python's lock


def in_chunks(
    work: Callable[[list[T]], Iterable[R]], items: Iterable[T], count: int
) -> Iterator[R]:
    """`work` gives a result for each item of a list. Only a few lists are in memory at a time."""
    threads, items = min(usable_cores(), MOST_THREADS, count), iter(items)
    if threads < 2:
        yield from work(list(items))
        return
    size = min(CHUNK, -(-count // threads))
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[list[R]]] = deque()
        while chunk := list(islice(items, size)):
            running.append(pool.submit(lambda some: list(work(some)), chunk))
            if len(running) > threads:
                yield from running.popleft().result()
        for future in running:
            yield from future.result()
