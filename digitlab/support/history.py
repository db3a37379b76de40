"""What happened during training."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from digitlab.support.store import Stored

ACCURACY_SAMPLE = 3000  # the accuracy after each epoch is taken on at most so many images per split


@dataclass(frozen=True)
class History(Stored):
    step_costs: NDArray[np.float32]  # the mean cost of each step's images, before its update
    class_costs: NDArray[np.float64]  # (epochs, classes)
    accuracies: NDArray[np.float64]  # (epochs, 2): train and validation, after each epoch
    last_labels: NDArray[np.int64]  # the last few images that were shown...
    last_costs: NDArray[np.float32]  # ...and what each of them cost
    images_shown: int
    # (training images, classes): the scores that each got when shown, averaged over the epochs
    # until the network began to learn them by heart.
    early_scores: NDArray[np.float32]
