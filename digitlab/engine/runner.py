"""The engine as Python sees it: lays a network out in memory and runs the loop on threads."""

import ctypes
import os
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from digitlab.engine.compiler import compiled_loop
from digitlab.engine.layout import (
    ACTIVATIONS,
    BLOCK_ROWS,
    LANES,
    STRIP_ROWS,
    Desk,
    Integers,
    Job,
    Layer,
    Matrix,
    Vector,
)

SHARD_ROWS = 128  # the most images in one task
WORTH_SHARING = 200_000  # weights times images in a step, below which threads only get in the way
KNOTS = 5  # per side of the elastic distortion's grid


def _padded(count: int) -> int:
    return -(-count // LANES) * LANES


def _zeros(rows: int, columns: int) -> Matrix:
    """A matrix whose padded rows each start on a cache line."""
    size = rows * _padded(columns)
    memory = np.zeros(size + LANES, np.float32)
    return memory[-memory.ctypes.data % 64 // 4 :][:size].reshape(rows, -1)


def _spline(side: int) -> Matrix:
    """Gaussian bumps, scaled so that random knots move every pixel equally far on average."""
    distance = np.linspace(0, KNOTS - 1, side) - np.arange(KNOTS)[:, None]
    bumps = np.exp(-(distance**2))
    return np.asarray(bumps / np.linalg.norm(bumps, axis=0), np.float32)


@cache
def _blas() -> tuple[int, ThreadpoolController]:
    """The address of sgemm in SciPy's BLAS, and a handle on that library's threads."""
    import scipy

    # Importing this one module by its place skips the rest of scipy.linalg, which takes 0.2 s.
    spec = PathFinder.find_spec("scipy.linalg.cython_blas", [f"{scipy.__path__[0]}/linalg"])
    assert spec and spec.loader
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    capsule = ctypes.py_object(module.__pyx_capi__["sgemm"])
    api = ctypes.pythonapi
    api.PyCapsule_GetName.restype = api.PyCapsule_GetPointer.restype = ctypes.c_void_p
    name = ctypes.c_void_p(api.PyCapsule_GetName(capsule))
    return api.PyCapsule_GetPointer(capsule, name), ThreadpoolController()


def _give_way() -> int:
    if sys.platform == "win32":
        call = ctypes.windll.kernel32.SwitchToThread
    else:
        call = ctypes.CDLL(None).sched_yield
    return ctypes.cast(call, ctypes.c_void_p).value or 0


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _layers(weights: Sequence[Matrix], batch: Matrix) -> list[Layer]:
    layers, below = [], batch
    for matrix in weights:
        inputs, units = matrix.shape
        padded, velocity, energy = (_zeros(inputs, units) for _ in range(3))
        outputs, slopes, errors = (_zeros(len(batch), units + 1) for _ in range(3))
        padded[:, :units] = matrix
        layers.append(
            Layer(units, padded, velocity, energy, below[:, :inputs], outputs, slopes, errors)
        )
        below = outputs
    return layers


class Runner:
    """A network set to work on some images. With labels and rates it learns; without, it scores.

    `weights` holds one (inputs + 1, units) matrix per layer, and `settings` more fields of `Job`.
    """

    def __init__(
        self,
        weights: Sequence[Matrix],
        images: NDArray[np.uint8],
        *,
        activation: str,
        softmax: bool,
        batch_size: int = 4 * SHARD_ROWS,
        labels: Integers | None = None,
        rates: Vector | None = None,
        **settings: Any,
    ) -> None:
        count, side, _ = images.shape
        # Compiled code checks no bounds, so these must hold.
        assert [len(w) - 1 for w in weights] == [side * side, *(w.shape[1] for w in weights[:-1])]
        assert labels is None or len(labels) == count
        batch = _zeros(min(batch_size, count), side * side + 1)
        batch[:, side * side] = 1
        layers = _layers(weights, batch)

        article_order = settings.get("article_order", False)
        alone = article_order or len(batch) * sum(w.size for w in weights) < WORTH_SHARING
        shards = 1 if alone else min(len(batch), 2 * -(-len(batch) // (2 * SHARD_ROWS)))
        blocks = [
            (depth, row)
            for depth, matrix in enumerate(weights)
            for row in range(0, len(matrix), BLOCK_ROWS)
            if labels is not None and not article_order
        ]
        self.job = Job(
            depth=len(layers),
            layers=layers,
            activation=ACTIVATIONS.index(activation),
            softmax=softmax,
            images=np.ascontiguousarray(images, np.uint8).reshape(count, -1),
            order=np.arange(count),
            batch=batch,
            scores=np.zeros((count, layers[-1].units), np.float32),
            labels=np.array([] if labels is None else labels, np.int64),
            costs=np.zeros(count, np.float32),
            shards=shards,
            block_layers=np.array([depth for depth, _ in blocks], np.int64),
            block_rows=np.array([row for _, row in blocks], np.int64),
            board=np.zeros(1 + max(shards, len(blocks)), np.int64),
            learning=labels is not None,
            rates=np.array([] if rates is None else rates, np.float32),
            spline=_spline(side),
            **settings,
        )
        threads = 1 if alone else min(_cores(), max(2, shards))
        self._desks = [self._desk(number / threads) for number in range(threads)]
        self._helpers = ThreadPoolExecutor(threads)

    def _desk(self, first_task: float) -> Desk:
        job, side = self.job, self.job.spline.shape[1]
        rows = -(-len(job.batch) // job.shards)
        widest = max(layer.weights.shape[1] for layer in job.layers)
        entries = max(rows, BLOCK_ROWS) * STRIP_ROWS + 1
        return Desk(
            first_task=first_task,
            gradient=_zeros(BLOCK_ROWS, widest).ravel(),
            starts=np.zeros(max(rows, BLOCK_ROWS) + 1, np.int64),
            positions=np.zeros(entries, np.uint32),
            values=np.zeros(entries, np.float32),
            strip=_zeros(STRIP_ROWS, 4 * LANES),
            canvas=_zeros(side + 3, side + 3),
            field=_zeros(2, side),
            knots=_zeros(2 * KNOTS, side),
            sgemm=_blas()[0],
            give_way=_give_way(),
        )

    @property
    def weights(self) -> list[Matrix]:
        """Views of the weights as they are now."""
        return [layer.weights[:, : layer.units] for layer in self.job.layers]

    def run(self, start: int, end: int, step: int = 0, stop_below: float = 0) -> int:
        """Take positions `start` to `end` of `job.order`, in batches counted from `step`.

        Returns the position reached, which is early if an image's cost fell under `stop_below`.
        """
        assert 0 <= start <= end <= len(self.job.order)
        steps = -(-(end - start) // len(self.job.batch))
        assert not self.job.learning or step + steps <= len(self.job.rates)
        loop = compiled_loop()

        def work(desk: Desk) -> int:
            reached, exception = ctypes.c_int64(), ctypes.c_void_p()
            results = ctypes.byref(reached), ctypes.byref(exception)
            failed = loop(*results, address, desk.address, start, end, step, stop_below)
            assert not failed
            return reached.value

        address = self.job.address
        self.job.board[:] = 0
        # Threaded BLAS rounds differently at each thread count, and fights our threads for cores.
        with _blas()[1].limit(limits=1):
            helpers = [self._helpers.submit(work, desk) for desk in self._desks[1:]]
            reached = work(self._desks[0])
            for helper in helpers:
                helper.result()
        return reached
