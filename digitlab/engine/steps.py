"""The training loop, which any number of threads can run together.

A step has two rounds of tasks. First the batch is cut into shards of images, which go forward and
backward. Then the weights are cut into blocks, which are updated. The cuts follow from the
parameters alone and no two tasks write to one place, so the result is the same whoever does what.
A thread takes any task that is free, and so a busy core holds nobody up for long.
"""

import numpy as np

from digitlab.engine.backprop import backward, compare, forward, update
from digitlab.engine.chance import derive
from digitlab.engine.distortion import feed
from digitlab.engine.jit import kernel
from digitlab.engine.layout import Desk, Job, Real
from digitlab.engine.machine import atomic, call_fortran, latest

# `job.board[0]` counts finished tasks. After it, each task has the round that last took it.
SPINS = 2000  # looks at the board before a waiting thread offers its core to others


@kernel
def take(job: Job, tasks: int, turn: int, this_round: int, desk: Desk) -> int:
    """Claim this thread's `turn`-th choice of task, or return -1 if another thread has it."""
    task = int(desk.first_task * tasks) + turn
    task -= tasks if task >= tasks else 0
    return task if atomic("max", job.board, task + 1, this_round) < this_round else -1


@kernel
def meet(job: Job, finished: int, due: int, desk: Desk) -> None:
    """Report this thread's finished tasks, and wait until the count reaches `due`."""
    total = np.intp(0)
    atomic("add", job.board, total, finished)
    looks = 0
    while latest(job.board, total) < due:
        looks += 1
        if looks > SPINS:
            call_fortran(desk.give_way, ())


@kernel
def pass_shard(job: Job, start: int, first: int, last: int, step: int, desk: Desk) -> None:
    """Take rows `first` to `last` of the batch that begins at position `start` up and down."""
    key = derive(job.seed, step)
    for row in range(first, last):
        feed(job, job.order[start + row], job.batch[row], derive(derive(key, -1), row), desk)
    forward(job, first, last, key, desk)
    scores = job.layers[job.depth - 1].outputs
    for row in range(first, last):
        image = job.order[start + row]
        for j in range(job.scores.shape[1]):
            job.scores[image, j] = scores[row, j]
        if job.learning:
            compare(job, row, job.labels[image], start + row)
    if job.learning:
        backward(job, first, last, step, desk)


@kernel
def run(job: Job, desk: Desk, start: int, end: int, step: int, stop_below: Real) -> int:
    """Work through positions `start` to `end` of the epoch. Return the position reached."""
    due, blocks = 0, len(job.block_rows)
    while start < end:
        images = min(len(job.batch), end - start)

        finished = 0
        for turn in range(job.shards):
            shard = take(job, job.shards, turn, due + 1, desk)
            if shard >= 0:
                first, last = shard * images // job.shards, (shard + 1) * images // job.shards
                pass_shard(job, start, first, last, step, desk)
                finished += 1
        due += job.shards
        meet(job, finished, due, desk)

        finished = 0
        for turn in range(blocks):
            block = take(job, blocks, turn, due + 1, desk)
            if block >= 0:
                layer = job.layers[job.block_layers[block]]
                update(job, layer, job.block_rows[block], images, step, desk)
                finished += 1
        due += blocks
        meet(job, finished, due, desk)

        start, step = start + images, step + 1
        if stop_below > 0 and job.costs[start - 1] < stop_below:
            break
    return start
