"""Training a network, and recording how it went."""

from collections import deque

import numpy as np

from digitlab.model.network import Inputs, Network
from digitlab.network.arrays import Matrix
from digitlab.settings.params import Train
from digitlab.support.history import ACCURACY_SAMPLE, History
from digitlab.training.evidence import Evidence
from digitlab.training.trainer import Integers, Progress, Trainer

LAST_IMAGES = 30


def train(
    params: Train,
    training: tuple[Inputs, Integers],
    validation: tuple[Inputs, Integers],
    classes: int,
    progress: Progress = lambda done, planned: None,
    weights: list[Matrix] | None = None,
) -> tuple[Network, History]:
    """Each split is a pair of inputs and labels."""
    trainer = Trainer(params, *training, classes, weights)
    evidence = Evidence(len(training[0]), classes)
    samples = [_sample(*split) for split in (training, validation)]
    step_costs, class_costs, accuracies, images_shown = [], [], [], 0
    last: deque[tuple[int, float]] = deque(maxlen=LAST_IMAGES)
    for epoch in trainer.run(progress):
        costs, labels = epoch.costs, trainer.labels[epoch.images]
        images_shown += len(costs)
        starts = np.arange(0, len(costs), trainer.batch_size)
        step_costs.append(np.add.reduceat(costs, starts) / np.diff(starts, append=len(costs)))
        with np.errstate(invalid="ignore"):  # an epoch that stops early may miss a class
            totals = np.bincount(labels, costs, classes)
            class_costs.append(totals / np.bincount(labels, minlength=classes))
        accuracies.append([trainer.network.accuracy(*each, trainer.engine) for each in samples])
        last.extend(zip(labels[-LAST_IMAGES:], costs[-LAST_IMAGES:], strict=True))
        # No mistake on a few validation images does not show that the network makes none.
        evidence.add(epoch, labels, max(1 - accuracies[-1][1], 1 / max(len(validation[0]), 1)))
    return trainer.network, History(
        step_costs=np.concatenate(step_costs, dtype=np.float32),
        class_costs=np.array(class_costs),
        accuracies=np.array(accuracies),
        last_labels=np.array([label for label, _ in last]),
        last_costs=np.array([cost for _, cost in last]),
        images_shown=images_shown,
        early_scores=evidence.scores,
    )


def _sample(inputs: Inputs, labels: Integers) -> tuple[Inputs, Integers]:
    """The same images at every seed, so that the curves of two runs can be compared."""
    chosen = np.sort(np.random.default_rng(0).permutation(len(inputs))[:ACCURACY_SAMPLE])
    return inputs[chosen], labels[chosen]
