"""Backpropagation: the forward pass, the backward pass and the update, for every batch size.

Each image of a batch is one row of a layer's matrices. With x a layer's inputs, W its weights,
f its activation and L the loss:

    forward     y = f(x W)
    backward    e = dL/d(x W), and the layer below gets (e W') * f'
    update      dL/dW = x' e

The passes take the rows from `first` up to `last`, so that threads can share a batch.
"""

import numpy as np

from digitlab.engine.activations import activate, softmax
from digitlab.engine.chance import derive, uniform
from digitlab.engine.jit import kernel
from digitlab.engine.layout import BLOCK_ROWS, ONE, SIGMOID, ZERO, Desk, Job, Layer, Vector
from digitlab.engine.machine import reshape
from digitlab.engine.products import product

# Adam's usual constants: how slowly its two running means forget, and a guard against 1/0.
BETA1, BETA2, EPSILON = np.float32(0.9), np.float32(0.999), np.float32(1e-8)
TINY = np.float32(1e-30)  # CPUs slow down a hundredfold on numbers much smaller than this


@kernel
def drop_out(job: Job, outputs: Vector, slopes: Vector, key: int) -> None:
    """Silence some units at random, and scale up the rest so that their sum stays the same."""
    limit, scale = np.float32(2) * job.dropout - ONE, ONE / (ONE - job.dropout)
    for j in range(len(outputs)):
        factor = ZERO if uniform(key, j) < limit else scale
        outputs[j] *= factor
        slopes[j] *= factor


@kernel
def forward(job: Job, first: int, last: int, key: int, desk: Desk) -> None:
    """Carry the images up through the layers. The top layer's outputs are the class scores."""
    for depth in range(job.depth):
        layer = job.layers[depth]
        product(layer.outputs[first:last], layer.inputs[first:last], layer.weights, desk)
        for row in range(first, last):
            outputs, slopes, width = layer.outputs[row], layer.slopes[row], layer.weights.shape[1]
            if depth < job.depth - 1:
                activate(job.activation, outputs, slopes, width)
                if job.dropout > 0:
                    drop_out(job, outputs, slopes, derive(derive(key, depth), row))
                outputs[layer.units] = 1  # the constant unit, whose weights are the next biases
            elif job.softmax:
                softmax(outputs, layer.units)
            else:
                activate(SIGMOID, outputs, slopes, width)


@kernel
def compare(job: Job, row: int, label: int, position: int) -> None:
    """Set an image's scores against its label: note its cost, and start the error off."""
    top = job.layers[job.depth - 1]
    floor = job.label_smoothing / np.float32(top.units)
    cost = ZERO
    for j in range(top.units):
        score, truth = top.outputs[row, j], np.float32(j == label)
        cost += (score - truth) * (score - truth)
        miss = score - (truth * (ONE - job.label_smoothing) + floor)
        # Half the squared error has the derivative `miss`, which the sigmoid's slope then scales.
        # Under softmax, cross-entropy's derivative cancels the slope and leaves just `miss`.
        top.errors[row, j] = miss if job.softmax else miss * top.slopes[row, j]
    job.costs[position] = cost / 2


@kernel
def update(job: Job, layer: Layer, first: int, images: int, step: int, desk: Desk) -> None:
    """Move one block of a layer's weights, from row `first` on, against the batch's gradient."""
    last = min(first + BLOCK_ROWS, len(layer.weights))
    shape = (last - first, layer.weights.shape[1])
    inputs, errors = layer.inputs[:images, first:last], layer.errors[:images, : shape[1]]
    product(reshape(desk.gradient, shape), inputs.T, errors, desk)

    # From here on each weight is on its own, so the block is taken as one long row.
    count = shape[0] * shape[1]
    weights = reshape(layer.weights[first:last], (count,))
    velocity = reshape(layer.velocity[first:last], (count,))
    energy = reshape(layer.energy[first:last], (count,))
    rate, share = job.rates[step], ONE / np.float32(images)
    if job.adamw:
        # Both means start at zero, and these factors make up for that in the first steps.
        stride = rate / (ONE - BETA1 ** np.float32(step + 1))
        boost = ONE / (ONE - BETA2 ** np.float32(step + 1))
        keep = ONE - rate * job.weight_decay
        for n in range(count):
            gradient = desk.gradient[n] * share
            mean = BETA1 * velocity[n] + (ONE - BETA1) * gradient
            square = BETA2 * energy[n] + (ONE - BETA2) * gradient * gradient + TINY
            weights[n] = keep * weights[n] - stride * mean / (np.sqrt(square * boost) + EPSILON)
            velocity[n], energy[n] = mean if abs(mean) > TINY else ZERO, square
    elif job.momentum > 0:
        for n in range(count):
            mean = job.momentum * velocity[n] + desk.gradient[n] * share
            weights[n] -= rate * mean
            velocity[n] = mean if abs(mean) > TINY else ZERO
    else:
        for n in range(count):
            weights[n] -= rate * share * desk.gradient[n]


@kernel
def backward(job: Job, first: int, last: int, step: int, desk: Desk) -> None:
    """Carry the errors down through the layers."""
    for depth in range(job.depth - 1, -1, -1):
        layer = job.layers[depth]
        if job.article_order:
            # The article updates a layer before the error passes through it, so the layers below
            # get a slightly wrong gradient. Otherwise all updates wait for the end of this pass.
            for block in range(1 + (len(layer.weights) - 1) // BLOCK_ROWS):
                update(job, layer, block * BLOCK_ROWS, last, step, desk)
        if depth > 0:
            below = job.layers[depth - 1]
            weights = layer.weights[: below.units]  # no error flows into the constant unit
            product(below.errors[first:last], layer.errors[first:last], weights.T, desk)
            for row in range(first, last):
                for j in range(below.weights.shape[1]):
                    below.errors[row, j] *= below.slopes[row, j]
