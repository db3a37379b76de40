"""Showing images to a network, a batch at a time."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from digitlab.network.activations import softmax
from digitlab.network.arrays import Batch, Matrix
from digitlab.network.augmentation import augment
from digitlab.network.backprop import Settings, forward, learn
from digitlab.network.layers import Layer
from digitlab.network.optimizers import Step


class Batches(NamedTuple):
    """Images in the order that they are shown. Without rates, they are only scored."""

    images: NDArray[np.uint8]  # (images, height, width, channels)
    size: int
    targets: Matrix = np.empty((0, 0), np.float32)  # (images, classes)
    rates: Matrix = np.empty(0, np.float32)  # one for each batch
    steps_before: int = 0
    warps: Matrix = np.empty((0, 0, 0), np.float32)  # these two are from augmentation.py
    basis: Matrix = np.empty((0, 0, 0), np.float32)


def run(
    layers: list[Layer],
    optimizer_states: list[Matrix],
    batches: Batches,
    settings: Settings,
    generator: Generator,
) -> Matrix:
    """Return the scores that each image got when it was shown."""
    _, _, classes = layers[-1].shape
    scores = np.empty((len(batches.images), classes), np.float32)
    momentum, decay = np.float32(settings.momentum), np.float32(settings.weight_decay)
    for number, start in enumerate(range(0, len(scores), batches.size)):
        end = start + batches.size
        x = as_inputs(batches.images[start:end])
        if len(batches.warps):
            x = augment(x, batches.warps[start:end], batches.basis)
        if len(batches.rates):
            step_number = batches.steps_before + number + 1.0
            step = Step(settings.optimizer, step_number, batches.rates[number], momentum, decay)
            targets = batches.targets[start:end]
            outputs = learn(layers, optimizer_states, x, targets, settings, step, generator)
        else:
            outputs, _ = forward(layers, x, training=False, generator=generator)
        copy(softmax(outputs) if settings.cross_entropy else outputs, scores[start:end])
    return scores


def as_inputs(images: NDArray[np.uint8]) -> Batch:
    """Primitive. Scale the pixels from 0 for background to 1 for full ink."""
    return images * np.float32(1 / 255)


def copy(source: Matrix, target: Matrix) -> None:
    """Primitive. Numba takes seconds to compile this one line, so it has a tuned version."""
    target[:] = source
