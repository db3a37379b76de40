"""Tuned bodies for the primitives that treat each number on its own.

An activation or optimiser is compiled for single numbers, inside a loop that LLVM turns into vector
code. So its whole formula takes one pass over memory.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from digitlab.compiled.jit import kernel, tuned
from digitlab.compiled.kinds import tidy
from digitlab.compiled.names import by_name
from digitlab.compiled.tasks import Pointer, on_every_core, span, tasks_for
from digitlab.compiled.vectors import copy_numbers, item, put
from digitlab.compiled.views import new_batch, new_matrix
from digitlab.network import activations, epoch, layers, optimizers
from digitlab.network.activations import ACTIVATIONS
from digitlab.network.arrays import Batch, Matrix
from digitlab.network.layers import Layer
from digitlab.network.optimizers import OPTIMIZERS, Step

BLOCK = 1024
TINY = np.float32(1e-30)  # Some CPUs slow down a hundredfold on numbers much smaller than this.
ZERO, LIMIT = np.float32(0), np.float32(40)


@tuned(activations.exp)
def exp(z: Any) -> Any:
    """Unlike the C library's, this runs on vectors, and is the same on every system."""
    x = min(max(np.float32(z), -LIMIT), LIMIT)
    twos = np.rint(x * np.float32(1 / np.log(2)))
    r = np.float32(x - twos * np.log(2))  # e^x = 2^twos * e^r, and r is small
    square = r * r
    low = np.float32(1) + r + square * (np.float32(1 / 2) + r * np.float32(1 / 6))
    high = np.float32(1 / 24) + r * np.float32(1 / 120) + square * np.float32(1 / 720)
    power_of_two = np.int32((np.int32(twos) + 127) << 23).view(np.float32)
    return (low + square * square * high) * power_of_two


@tuned(activations.softmax)
def softmax(z: Matrix) -> Matrix:
    out = new_matrix(len(z), z.shape[1])
    for i in range(len(z)):
        largest, total = z[i, 0], ZERO
        for j in range(z.shape[1]):
            largest = max(largest, z[i, j])
        for j in range(z.shape[1]):
            out[i, j] = activations.exp(z[i, j] - largest)
            total += out[i, j]
        for j in range(z.shape[1]):
            out[i, j] /= total
    return out


def _activation_loops(activation: Callable[..., Any]) -> Callable[..., None]:
    @kernel
    def loops(
        start: int, end: int, out: Pointer, z: Pointer, delta: Pointer, is_backward: bool
    ) -> None:
        if is_backward:
            for n in range(start, end):
                out[n] = delta[n] * np.float32(activation(z[n])[1])
        else:
            for n in range(start, end):
                out[n] = np.float32(activation(z[n])[0])

    return loops


_activation = by_name(
    {name: _activation_loops(each) for name, each in ACTIVATIONS.items()},
    "start, end, out, z, delta, is_backward",
)


@on_every_core
def _activate(
    task: int,
    tasks: int,
    name: str,
    size: int,
    out: Pointer,
    z: Pointer,
    delta: Pointer,
    is_backward: bool,
) -> bool:
    start, end = span(task, tasks, size)
    _activation(name, start, end, out, z, delta, is_backward)
    return True


@tuned(layers.activation_forward)
def activation_forward(layer: Layer, z: Batch, training: bool, generator: Generator) -> Any:
    out = new_batch(z.shape)
    _activate(tasks_for(z.size), layer.activation, z.size, out, tidy(z), out, False)
    return out, z


@tuned(layers.activation_backward)
def activation_backward(layer: Layer, z: Batch, delta: Batch, pass_down: bool) -> Any:
    assert z.size == delta.size, "the delta does not fit the layer's output"
    out = new_batch(z.shape)
    _activate(tasks_for(z.size), layer.activation, z.size, out, tidy(z), tidy(delta), True)
    return out, layer.weights


def _optimizer_loop(optimizer: Callable[..., Any]) -> Callable[..., None]:
    @kernel
    def loop(start: int, end: int, arrays: Any, step: Step) -> None:
        weights, gradient, means, squares = arrays
        for n in range(start, end):
            weights[n], mean, square = optimizer(
                weights[n], gradient[n], means[n], squares[n], step
            )
            means[n] = ZERO if abs(mean) < TINY else np.float32(mean)
            squares[n] = ZERO if abs(square) < TINY else np.float32(square)

    return loop


_optimizer = by_name(
    {name: _optimizer_loop(each) for name, each in OPTIMIZERS.items()}, "start, end, arrays, step"
)


@on_every_core
def _optimize(
    task: int,
    tasks: int,
    size: int,
    weights: Pointer,
    gradient: Pointer,
    means: Pointer,
    squares: Pointer,
    step: Step,
) -> bool:
    start, end = span(task, tasks, size)
    _optimizer(step.optimizer, start, end, (weights, gradient, means, squares), step)
    return True


@tuned(optimizers.optimize)
def optimize(weights: Matrix, gradient: Matrix, mean: Matrix, square: Matrix, step: Step) -> None:
    size = weights.size
    assert size == gradient.size == mean.size == square.size, "the gradient does not fit"
    _optimize(tasks_for(size), size, weights, tidy(gradient), mean, square, step)


@on_every_core
def _add_parts(task: int, tasks: int, stack: Pointer, size: int, parts: int) -> bool:
    start, end = span(task, tasks, size)
    for block in range(start, end, BLOCK):
        for part in range(1, parts):
            for n in range(block, min(block + BLOCK, end)):
                stack[n] += stack[part * size + n]
    return True


@kernel
def add_parts(stack: Matrix, parts: int) -> Matrix:
    """Return the sum of so many matrices, which lie one below the other."""
    if parts > 1:
        _add_parts(tasks_for(stack.size), stack, stack.size // parts, parts)
    return stack[: len(stack) // parts]


@tuned(epoch.as_inputs)
def as_inputs(images: Any) -> Batch:
    out = new_batch(images.shape)
    for n in range(out.size):
        put(out, n, np.float32(item(images, n)) * np.float32(1 / 255))
    return out


@tuned(epoch.copy)
def copy(source: Matrix, target: Matrix) -> None:
    assert source.size == target.size, "the last layer's shape is not that of its output"
    copy_numbers(tidy(source), 0, target, 0, source.size)
