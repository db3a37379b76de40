"""Showing a training as it runs: in a bar, and in a file that can be followed."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from tqdm import tqdm

from digitlab.training.train import Point, Watcher

BAR = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"


@contextmanager
def watching(path: Path) -> Iterator[Watcher]:
    """Lend a watcher for `train`. The file gets a line for each point, as soon as it is known."""
    with ExitStack() as stack:
        file = stack.enter_context(path.open("w", buffering=1))
        print(*Point._fields, sep=",", file=file)
        bar: Any = None
        written = 0

        def watch(done: int, planned: int, points: list[Point]) -> None:
            nonlocal bar, written
            if bar is None:  # It starts after the first steps, so it does not count any compiling.
                bar = stack.enter_context(tqdm(total=planned, initial=done, bar_format=BAR))
            for point in points[written:]:
                print(point.images, *(f"{x:.6g}" for x in point[1:]), sep=",", file=file)
                bar.set_postfix_str(_describe(point), refresh=False)
            written = len(points)
            bar.update(done - bar.n)

        yield watch


def _describe(point: Point) -> str:
    return (
        f"train loss {point.train_loss:.3f} {point.train_accuracy:.1%}, "
        f"validation {point.validation_loss:.3f} {point.validation_accuracy:.1%}"
    )
