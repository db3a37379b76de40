"""Calling the functions of a layer's kind from compiled code."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import overload
from numpy.random import Generator

from digitlab.compiled.jit import OPTIONS, kernel, tuned
from digitlab.compiled.names import by_name
from digitlab.network import layers
from digitlab.network.arrays import Batch
from digitlab.network.layers import KINDS, Layer


def tidy(array: Any) -> Any:
    """Return it as float32 numbers that lie in order, which is all that tuned bodies take."""
    return np.ascontiguousarray(array).astype(np.float32)


@overload(tidy, jit_options=OPTIONS, strict=False)
def _tidy(array: Any) -> Any:
    if array == types.Array(types.float32, array.ndim, "C"):
        return lambda array: array
    return tidy


@kernel
def _tidy_both(results: tuple[Any, Any]) -> tuple[Any, Any]:
    """Numba takes a float32 array times 0.5 for float64, and a new kind need not know that."""
    return tidy(results[0]), tidy(results[1])


_forwards = {name: kind.forward for name, kind in KINDS.items()}
_backwards = {name: kind.backward for name, kind in KINDS.items()}
_forward = by_name(_forwards, "layer, x, training, generator", then=_tidy_both)
_backward = by_name(_backwards, "layer, saved, delta, pass_down", then=_tidy_both)


@tuned(layers.layer_forward)
def layer_forward(layer: Layer, x: Batch, training: bool, generator: Generator) -> Any:
    return _forward(layer.kind, layer, x, training, generator)


@tuned(layers.layer_backward)
def layer_backward(layer: Layer, saved: Batch, delta: Batch, pass_down: bool) -> Any:
    return _backward(layer.kind, layer, saved, delta, pass_down)
