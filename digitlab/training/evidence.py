"""What a network thought of each training image before it learnt them by heart."""

import numpy as np

from digitlab.training.trainer import Epoch, Integers

MEMORISING = 0.6  # an epoch's error under this share of the validation error is learning by heart


class Evidence:
    """Each training image's scores, averaged over the epochs until memorising began."""

    def __init__(self, images: int, classes: int) -> None:
        self.scores = np.zeros((images, classes), np.float32)
        self.epochs, self.memorising = 0, False

    def add(self, epoch: Epoch, labels: Integers, validation_error: float) -> None:
        self.epochs += 1
        error = np.mean(epoch.scores.argmax(axis=1) != labels)
        self.memorising |= bool(self.epochs > 1 and error < MEMORISING * validation_error)
        if not self.memorising:  # an epoch's weight is its number: the first ones know little
            change = epoch.scores - self.scores[epoch.images]
            self.scores[epoch.images] += change * (2 / (self.epochs + 1))
