"""What happened during training."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from digitlab.records.stored import Stored

# The curves are measured on samples of at most so many images.
TRAIN_SAMPLE, VALIDATION_SAMPLE = 1000, 2000


@dataclass(frozen=True)
class History(Stored):
    # The curves have a point after each epoch. A short run has several in each.
    images_seen: NDArray[np.int64]
    losses: NDArray[np.float64]  # (points, 2): train and validation
    accuracies: NDArray[np.float64]  # (points, 2)
    kept: int  # the point whose weights the model has

    step_costs: NDArray[np.float32]  # the mean cost of each step's images, before its update
    class_costs: NDArray[np.float64]  # (epochs, classes)
    last_labels: NDArray[np.int64]  # of the last few images that were shown
    last_costs: NDArray[np.float32]  # of those same images
    first_weights: NDArray[np.float32]  # of the lowest layer that learns, before any step
    # (training images, classes): the scores that each got when shown, averaged over the epochs
    # until the network began to learn them by heart.
    early_scores: NDArray[np.float32]

    @property
    def images_shown(self) -> int:
        return int(self.images_seen[-1])

    @property
    def epochs(self) -> int:
        return len(self.class_costs)
