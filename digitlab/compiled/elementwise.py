"""Tuned bodies for the primitives that treat each number on its own.

An activation or optimiser is compiled for single numbers, inside a loop that LLVM turns into vector
code. So its whole formula takes one pass over memory.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from digitlab.compiled.jit import OPTIONS, kernel, tuned
from digitlab.compiled.tasks import on_every_core
from digitlab.compiled.tiles import new_matrix
from digitlab.compiled.vectors import copy_numbers, item, put
from digitlab.network import activations, backprop, epoch, optimizers
from digitlab.network.layers import Matrix
from digitlab.network.optimizers import Step

MOST_TASKS = 16
TASK_NUMBERS = 8192  # fewer than this are not worth a thread
BLOCK = 1024
TINY = np.float32(1e-30)  # some CPUs slow down a hundredfold on numbers much smaller than this
ZERO, LIMIT = np.float32(0), np.float32(40)


@kernel
def tasks_for(size: int) -> int:
    return max(1, min(MOST_TASKS, size // TASK_NUMBERS))


@kernel
def span(task: int, tasks: int, size: int) -> tuple[int, int]:
    return (0, size) if tasks == 1 else (task * size // tasks, (task + 1) * size // tasks)


def by_number(loops: Iterable[Callable[..., None]]) -> Callable[..., None]:
    """A function that takes a position in `loops`, and calls that one with the rest."""
    first, *others = loops
    rest = by_number(others) if others else first

    @kernel
    def choose(number: int, start: int, end: int, arguments: Any) -> None:
        if number == 0:
            first(number, start, end, arguments)
        else:
            rest(number - 1, start, end, arguments)

    return choose if others else first


@overload(np.where, target="cpu", jit_options=OPTIONS, strict=False)
def _where(condition: Any, x: Any, y: Any) -> Any:
    """On single numbers. Numba's own would allocate an array for each."""
    if all(isinstance(kind, types.Number | types.Boolean) for kind in (condition, x, y)):
        return lambda condition, x, y: x if condition else y
    return None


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


def _activation_loop(activation: Callable[..., Any]) -> Callable[..., None]:
    @kernel
    def loop(_: int, start: int, end: int, arguments: Any) -> None:
        z, slopes = arguments
        for n in range(start, end):
            output, slope = activation(item(z, n))
            put(z, n, np.float32(output))
            put(slopes, n, np.float32(slope))

    return loop


_activation = by_number(map(_activation_loop, activations.ACTIVATIONS.values()))


@on_every_core
def _activate(task: int, tasks: int, which: int, z: Matrix, slopes: Matrix) -> bool:
    start, end = span(task, tasks, z.size)
    _activation(which, start, end, (z, slopes))
    return True


@tuned(activations.activate)
def activate(z: Matrix, activation: int) -> Matrix:
    slopes = new_matrix(len(z), z.shape[1])
    _activate(tasks_for(z.size), activation, z, slopes)
    return slopes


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


def _optimizer_loop(optimizer: Callable[..., Any]) -> Callable[..., None]:
    @kernel
    def loop(_: int, start: int, end: int, arguments: Any) -> None:
        weights, gradient, means, squares, step = arguments
        for n in range(start, end):
            old = item(weights, n), item(gradient, n), item(means, n), item(squares, n)
            weight, mean, square = optimizer(*old, step)
            put(weights, n, np.float32(weight))
            put(means, n, ZERO if abs(mean) < TINY else np.float32(mean))
            put(squares, n, ZERO if abs(square) < TINY else np.float32(square))

    return loop


_optimizer = by_number(map(_optimizer_loop, optimizers.OPTIMIZERS.values()))


@on_every_core
def _update(
    task: int,
    tasks: int,
    which: int,
    weights: Matrix,
    gradient: Matrix,
    means: Matrix,
    squares: Matrix,
    number: float,
    rate: np.float32,
    momentum: np.float32,
    decay: np.float32,
) -> bool:
    start, end = span(task, tasks, weights.size)
    _optimizer(
        which, start, end, (weights, gradient, means, squares, Step(number, rate, momentum, decay))
    )
    return True


@tuned(optimizers.update)
def update(weights: Matrix, gradient: Matrix, memory: Matrix, optimizer: int, step: Step) -> None:
    assert 2 * weights.size == 2 * gradient.size == memory.size
    _update(
        tasks_for(weights.size),
        optimizer,
        weights,
        gradient,
        memory[0],
        memory[1],
        step[0],
        step[1],
        step[2],
        step[3],
    )


@on_every_core
def _scale(task: int, tasks: int, matrix: Matrix, factors: Matrix) -> bool:
    start, end = span(task, tasks, matrix.size)
    for n in range(start, end):
        put(matrix, n, item(matrix, n) * item(factors, n))
    return True


@tuned(backprop.scale)
def scale(matrix: Matrix, factors: Matrix) -> None:
    assert matrix.size == factors.size
    _scale(tasks_for(matrix.size), matrix, factors)


@on_every_core
def _add_parts(task: int, tasks: int, stack: Matrix, size: int) -> bool:
    start, end = span(task, tasks, size)
    for block in range(start, end, BLOCK):
        for part in range(size, stack.size, size):
            for n in range(block, min(block + BLOCK, end)):
                put(stack, n, item(stack, n) + item(stack, part + n))
    return True


@kernel
def add_parts(stack: Matrix, parts: int) -> Matrix:
    """The sum of so many matrices, which lie one below the other."""
    if parts > 1:
        _add_parts(tasks_for(stack.size), stack, stack.size // parts)
    return stack[: len(stack) // parts]


@tuned(epoch.as_inputs)
def as_inputs(images: Any) -> Matrix:
    out = new_matrix(len(images), images.shape[1])
    for n in range(out.size):
        put(out, n, np.float32(item(images, n)) * np.float32(1 / 255))
    return out


@tuned(epoch.copy)
def copy(source: Matrix, target: Matrix) -> None:
    copy_numbers(source, 0, target, 0, source.size)
