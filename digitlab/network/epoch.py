"""Showing images to a network, a batch at a time."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from digitlab.network.backprop import Settings, learn, score
from digitlab.network.distortion import distort
from digitlab.network.layers import Layer, Matrix
from digitlab.network.optimizers import Step


class Batches(NamedTuple):
    """Images in the order that they are shown. Without rates, they are only scored."""

    images: NDArray[np.uint8]  # (images, pixels)
    size: int
    targets: Matrix = np.empty((0, 0), np.float32)  # (images, classes)
    rates: Matrix = np.empty(0, np.float32)  # one for each batch
    steps_before: int = 0
    warps: Matrix = np.empty((0, 0), np.float32)  # these two are from distortion.py
    fields: Matrix = np.empty((0, 0), np.float32)


def run(
    layers: list[Layer],
    memories: list[Matrix],
    batches: Batches,
    settings: Settings,
    generator: Generator,
) -> Matrix:
    """Return the scores that each image got when it was shown."""
    scores = np.empty((len(batches.images), layers[-1].weights.shape[1]), np.float32)
    for number, start in enumerate(range(0, len(scores), batches.size)):
        end = start + batches.size
        x = as_inputs(batches.images[start:end])
        if len(batches.warps):
            x = distort(x, batches.warps[start:end], batches.fields)
        if len(batches.rates):
            momentum, decay = np.float32(settings.momentum), np.float32(settings.weight_decay)
            step = Step(batches.steps_before + number + 1.0, batches.rates[number], momentum, decay)
            x = learn(layers, memories, x, batches.targets[start:end], settings, step, generator)
        else:
            x = score(layers, x, settings, generator)
        copy(x, scores[start:end])
    return scores


def as_inputs(images: NDArray[np.uint8]) -> Matrix:
    """Primitive. From 0 for background to 1 for full ink."""
    return images * np.float32(1 / 255)


def copy(source: Matrix, target: Matrix) -> None:
    """Primitive."""
    target[:] = source
