"""Working through many pictures on all cores."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import islice
from typing import Any

import cv2

from digitlab.support.cores import usable_cores
from digitlab.support.errors import DigitlabError

CHUNK, MOST_WORKERS = 32, 8

_inherited: list[Callable[[list[Any]], Iterable[Any]]] = []  # in a worker, what it is to do


def in_chunks[T, R](
    work: Callable[[list[T]], Iterable[R]], items: Iterable[T], count: int
) -> Iterator[R]:
    """`work` gives a result for each item of a list. Only a few lists are in memory at a time.

    Threads would wait for Python's lock, and fresh processes take longer to start than hundreds of
    pictures do to read. So workers are forked, where that is safe.
    """
    workers, items = min(usable_cores(), MOST_WORKERS, count), iter(items)
    size = min(CHUNK, -(-count // max(workers, 1)))
    chunks = iter(lambda: list(islice(items, size)), [])
    if not (workers > 1 and sys.platform == "linux" and threading.active_count() == 1):
        for chunk in chunks:
            yield from work(chunk)
        return
    opencv_threads = cv2.getNumThreads()
    cv2.setNumThreads(1)  # The cores go to several pictures at once.
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start, (work,))
    try:
        running: deque[Future[list[R]]] = deque()
        for chunk in chunks:
            running.append(pool.submit(_work, chunk))
            if len(running) > 2 * workers:
                yield from running.popleft().result()
        for future in running:
            yield from future.result()
    except BrokenProcessPool:
        raise DigitlabError(
            "a process that was reading pictures was killed, perhaps for lack of memory."
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)
        cv2.setNumThreads(opencv_threads)


def _start(work: Callable[[list[Any]], Iterable[Any]]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to report
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _inherited.append(work)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _work(chunk: list[Any]) -> list[Any]:
    return list(_inherited[0](chunk))
