"""`network/epoch.py`'s `run`, compiled with all that it calls."""

import ctypes
import gc
import inspect
import pkgutil
import platform
import shutil
import sys
import warnings
from functools import cache
from importlib import import_module
from typing import Any

import numba
import numpy as np
from numpy.random import Generator

from digitlab import network
from digitlab.compiled import FREE_CORES, distortion, elementwise, products  # noqa: F401 - the tuned bodies
from digitlab.compiled.cache import cache_folder
from digitlab.compiled.checks import example, explain, require_agreement
from digitlab.compiled.jit import OPTIONS, PRIMITIVES, kernel
from digitlab.compiled.tasks import compile_tasks
from digitlab.network import epoch
from digitlab.network.activations import ACTIVATIONS
from digitlab.network.backprop import Settings
from digitlab.network.epoch import Batches
from digitlab.network.layers import Layer, Matrix
from digitlab.network.optimizers import OPTIMIZERS

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4

for module in pkgutil.iter_modules(network.__path__, f"{network.__name__}."):
    for _, function in inspect.getmembers(import_module(module.name), inspect.isfunction):
        if function.__module__ == module.name and function not in PRIMITIVES:
            kernel(function)

if platform.libc_ver()[0] == "glibc":  # keep freed memory: fresh pages would cost each step a third
    ctypes.CDLL(None).mallopt(M_MMAP_MAX, 0)
    ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 2**29)


def run(
    layers: list[Layer],
    memories: list[Matrix],
    batches: Batches,
    settings: Settings,
    generator: Generator,
) -> Matrix:
    compiled = _loaded()
    # Threads that wait for each other on a busy core are slower than fewer threads.
    numba.set_num_threads(min(next(FREE_CORES), numba.config.NUMBA_NUM_THREADS))
    scores: Matrix = compiled(*_arguments(layers, memories, batches, settings, generator))
    return scores


def _arguments(
    layers: list[Any], memories: list[Matrix], batches: Batches, settings: Any, generator: Generator
) -> tuple[Any, ...]:
    """Compiled code knows an activation or optimiser by its position. It has one signature."""
    activations, optimizers = list(ACTIVATIONS), list(OPTIMIZERS)
    layers = [layer._replace(activation=activations.index(layer.activation)) for layer in layers]
    settings = settings._replace(optimizer=optimizers.index(settings.optimizer))
    batches = batches._replace(images=np.require(batches.images, requirements=("C", "W")))
    return layers, memories or [np.empty((2, 0, 0), np.float32)], batches, settings, generator


@cache
def _loaded() -> Any:
    checked = cache_folder() / "checked"
    if checked.exists():
        try:
            return _compile()
        except Exception:  # this code has compiled before, so the cache is damaged
            shutil.rmtree(cache_folder())

    print("Compiling the network for this CPU. Later runs reuse the result.", file=sys.stderr)
    try:
        compiled = _compile()
    except Exception as error:  # Numba has many kinds, with no common base
        raise explain(error) from None
    require_agreement(lambda *arguments: compiled(*_arguments(*arguments)))
    checked.touch()
    return compiled


def _compile() -> Any:
    numba.get_num_threads()  # starts the threads, which cached code expects to find
    signature = tuple(map(numba.typeof, _arguments(*example())))
    gc.disable()  # Numba makes many objects and little garbage
    try:
        with warnings.catch_warnings(
            action="ignore", category=numba.NumbaPendingDeprecationWarning
        ):
            compile_tasks()
            return numba.njit(signature, cache=True, nogil=True, **OPTIONS)(epoch.run)
    finally:
        gc.enable()
