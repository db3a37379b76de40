"""A tuned body for Muon.

Each Newton-Schulz iteration multiplies x by a small square matrix, which follows from x.T @ x.
So the iterations can run on square matrices alone, and the tall x is multiplied only twice.
"""

import numpy as np

from digitlab.compiled.jit import kernel, tuned
from digitlab.compiled.kinds import tidy
from digitlab.compiled.products import TASK_WORK, without_padding
from digitlab.compiled.tasks import MOST_TASKS, Pointer, on_every_core, span
from digitlab.compiled.tiles import LANES, TERMS, multiply
from digitlab.compiled.vectors import clear, item, put
from digitlab.compiled.views import View, divide_up, matrix_view, new_matrix, round_up, transposed
from digitlab.network import muon
from digitlab.network.arrays import Matrix
from digitlab.network.muon import ADAM_STEP, ITERATIONS, MOMENTUM, A, B, C
from digitlab.network.optimizers import Step

TINY = np.float32(1e-15)  # Some CPUs slow down a hundredfold on the square of a smaller number.


@tuned(muon.muon)
def tuned_muon(weights: Matrix, gradient: Matrix, mean: Matrix, step: Step) -> None:
    assert weights.shape == gradient.shape == mean.shape, "the gradient does not fit"
    assert weights.flags.c_contiguous and mean.flags.c_contiguous, "they must lie in one piece"
    gradient = tidy(gradient)
    rows, columns = weights.shape
    x = new_matrix(rows, columns)
    for n in range(x.size):
        value = np.float32(MOMENTUM) * item(mean, n) + item(gradient, n)
        value = np.float32(0) if abs(value) < TINY else value
        put(mean, n, value)
        put(x, n, item(gradient, n) + np.float32(MOMENTUM) * value)

    gram = product(x, x, True)
    squares = 0.0
    for n in range(columns):
        squares += gram[n, n]
    norm = np.sqrt(squares) + 1e-7
    for n in range(gram.size):
        put(gram, n, np.float32(item(gram, n) / norm**2))

    total = factor = polynomial(gram)
    for _ in range(ITERATIONS - 1):
        gram = product(factor, product(gram, factor, False), False)
        factor = polynomial(gram)
        total = product(total, factor, False)

    direction = product(x, total, False)
    length = np.float32(ADAM_STEP * np.sqrt(max(rows, columns)) / norm)
    for n in range(x.size):
        change = length * item(direction, n) + step.weight_decay * item(weights, n)
        put(weights, n, item(weights, n) - step.rate * change)


@kernel
def polynomial(gram: Matrix) -> Matrix:
    """Return A + B * gram + C * gram @ gram."""
    result = product(gram, gram, False)
    for n in range(gram.size):
        put(result, n, np.float32(B) * item(gram, n) + np.float32(C) * item(result, n))
    for n in range(len(gram)):
        result[n, n] += A
    return result


@kernel
def product(a: Matrix, b: Matrix, transpose_a: bool) -> Matrix:
    """Return a @ b, or a.T @ b."""
    rows = a.shape[1] if transpose_a else len(a)
    terms, columns = b.shape
    tasks = max(1, min(MOST_TASKS, rows // TERMS, rows * b.size // TASK_WORK))
    out = new_matrix(rows, round_up(columns, LANES))
    _product(tasks, out, a, b, rows, terms, columns, transpose_a)
    return without_padding(out, columns)


@on_every_core
def _product(
    task: int,
    tasks: int,
    out: Pointer,
    a: Pointer,
    b: Pointer,
    rows: int,
    terms: int,
    columns: int,
    transpose_a: bool,
) -> bool:
    """A task takes some of the result's rows."""
    first_tile, last_tile = span(task, tasks, divide_up(rows, TERMS))
    start, end = first_tile * TERMS, min(last_tile * TERMS, rows)
    pitch = round_up(columns, LANES)
    if transpose_a:
        whole = transposed(matrix_view(a, 0, terms, rows))
    else:
        whole = matrix_view(a, 0, rows, terms)
    part = View(whole.numbers, whole.rows[start:end], whole.columns, whole.line, transpose_a)
    clear(out, start * pitch, (end - start) * pitch)
    sums = matrix_view(out, start * pitch, end - start, pitch)
    multiply(sums, part, matrix_view(b, 0, terms, columns))
    return True
