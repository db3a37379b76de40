"""What a network thought of each training image before it learnt them by heart."""

import numpy as np

from digitlab.training.trainer import Epoch, Integers

MEMORISING = 0.6  # an epoch's error under this share of the validation error is learning by heart


class Evidence:
    """Scores averaged over the epochs up to the best on validation, or until memorising began."""

    def __init__(self, images: int, classes: int) -> None:
        self.mean = np.zeros((images, classes), np.float32)
        self.scores = self.mean.copy()
        self.epochs, self.lowest_error = 0, np.inf

    def add(self, epoch: Epoch, labels: Integers, validation_error: float) -> None:
        self.epochs += 1
        # Each epoch's weight is its number, since the network knows little at first.
        self.mean[epoch.images] += (epoch.scores - self.mean[epoch.images]) * (
            2 / (self.epochs + 1)
        )
        error = np.mean(epoch.scores.argmax(axis=1) != labels)
        memorising = self.epochs > 1 and error < MEMORISING * validation_error
        if validation_error < self.lowest_error and not memorising:
            self.lowest_error, self.scores = validation_error, self.mean.copy()
