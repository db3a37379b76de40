"""Compiled code gives an activation or optimiser one number at a time, and plain code an array.

That comes to the same only if the function treats each number on its own, which `np.sum` does not.
"""

import io
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from typing import Any

import numpy as np

from digitlab.network.activations import ACTIVATIONS
from digitlab.network.optimizers import OPTIMIZERS, Step


def needing_whole_arrays() -> list[str]:
    """Return the names of those that give other results for single numbers."""
    step = Step("", 2.0, np.float32(0.1), np.float32(0.5), np.float32(0.1))
    names = [name for name, each in ACTIVATIONS.items() if not _is_elementwise(each, 1)]
    for name, optimizer in OPTIMIZERS.items():
        if not _is_elementwise(partial(_with_step, optimizer, step), 4):
            names.append(name)
    return names


def _with_step(optimizer: Callable[..., Any], step: Step, *arrays: Any) -> Any:
    weight, gradient, mean, square = arrays
    return optimizer(weight, gradient, mean, np.abs(square), step)


def _is_elementwise(function: Callable[..., Any], arguments: int) -> bool:
    """Try small and large numbers alike, since a rule such as clipping acts only on some."""
    generator = np.random.default_rng(0)
    for scale in 1e-4, 1, 1e4:
        arrays = generator.normal(0, scale, (arguments, 4, 5))
        with redirect_stdout(io.StringIO()), np.errstate(all="ignore"):
            together = np.stack(np.broadcast_arrays(*function(*arrays.copy())), axis=-1)
            try:
                apart = [function(*numbers) for numbers in arrays.reshape(arguments, -1).T]
            except IndexError, TypeError, ValueError:  # It asked a single number for an axis.
                return False
        if not np.allclose(together.ravel(), np.ravel(apart), 1e-6, 1e-9 * scale, equal_nan=True):
            return False
    return True
