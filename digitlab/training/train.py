"""Training a network, and recording how it goes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from digitlab.errors import DigitlabError
from digitlab.model.scoring import Inputs, Network
from digitlab.network.arrays import Matrix
from digitlab.records.history import TRAIN_SAMPLE, VALIDATION_SAMPLE, History
from digitlab.settings.params import Train
from digitlab.training.checkpoint import Checkpoint
from digitlab.training.trainer import Epoch, Integers, Trainer

POINTS = 10  # A short run has about so many on its curves. A longer one has one for each epoch.
LAST_IMAGES = 30
# The network is memorising once an epoch's error is under this fraction of the validation error.
MEMORISING = 0.6

Examples = tuple[Inputs, Integers]


class Point(NamedTuple):
    """How well the network does, on samples of images that are not augmented."""

    images: int  # seen so far
    train_loss: float
    validation_loss: float
    train_accuracy: float
    validation_accuracy: float


# This takes the steps done, the steps planned, and all points so far.
Watcher = Callable[[int, int, list[Point]], None]


@dataclass
class Record:
    """All that is noted during training. A checkpoint holds it, beside the trainer's state."""

    early_scores: Matrix
    first_weights: Matrix
    points: list[Point] = field(default_factory=list)
    best: int = 0  # the point with the lowest validation loss
    best_arrays: list[Matrix] = field(default_factory=list)
    step_costs: list[Any] = field(default_factory=list)
    class_costs: list[Any] = field(default_factory=list)
    last_images: Integers = field(default_factory=lambda: np.empty(0, np.int64))
    last_costs: Matrix = field(default_factory=lambda: np.empty(0, np.float32))
    is_memorising: bool = False

    def add_point(self, point: Point, network: Network) -> None:
        if not self.points or point.validation_loss < self.points[self.best].validation_loss:
            self.best = len(self.points)
            self.best_arrays = [array.copy() for array in network.arrays]
        self.points.append(point)

    def add_epoch(self, epoch: Epoch, trainer: Trainer, validation_images: int) -> None:
        costs, labels, classes = epoch.costs, trainer.labels[epoch.images], epoch.scores.shape[1]
        batch_starts = np.arange(0, len(costs), trainer.batch_size)
        batch_sizes = np.diff(batch_starts, append=len(costs))
        self.step_costs.append(np.add.reduceat(costs, batch_starts) / batch_sizes)
        with np.errstate(invalid="ignore"):  # An epoch that stops early may miss a class.
            totals = np.bincount(labels, costs, classes)
            self.class_costs.append(totals / np.bincount(labels, minlength=classes))
        self.last_images = np.concatenate([self.last_images, epoch.images])[-LAST_IMAGES:]
        self.last_costs = np.concatenate([self.last_costs, costs])[-LAST_IMAGES:]

        # No mistake on a few validation images does not show that the network makes none.
        least_error = 1 / max(validation_images, 1)
        validation_error = max(1 - self.points[-1].validation_accuracy, least_error)
        error = np.mean(epoch.scores.argmax(axis=1) != labels)
        epochs = len(self.class_costs)
        if epochs > 1 and error < MEMORISING * validation_error:
            self.is_memorising = True
        if not self.is_memorising:
            # This is a running mean in which later epochs weigh more, since they know more.
            change = epoch.scores - self.early_scores[epoch.images]
            self.early_scores[epoch.images] += change * (2 / (epochs + 1))


def train(
    params: Train,
    training: Examples,
    validation: Examples,
    classes: int,
    watch: Watcher = lambda done, planned, points: None,
    weights: list[Matrix] | None = None,
    checkpoint: Checkpoint | None = None,
) -> tuple[Network, History]:
    """Train a network. With a checkpoint, go on from where an earlier, equal run was stopped."""
    if (params.keep == "best" or params.patience != "none") and not len(validation[0]):
        raise DigitlabError("train.keep: best and train.patience need validation images.")
    trainer = Trainer(params, *training, classes, weights)
    network, count = trainer.network, len(training[0])
    record = Record(np.zeros((count, classes), np.float32), network.arrays[0].copy())
    saved = checkpoint.load() if checkpoint else None
    if saved:
        trainer.restore(saved["trainer"])
        record = Record(**saved["record"])
        record.points = [Point(*values) for values in record.points]
    train_sample = _sample(training, TRAIN_SAMPLE)
    validation_sample = _sample(validation, VALIDATION_SAMPLE)

    def measure() -> None:
        train_loss, train_accuracy = trainer.evaluate(*train_sample)
        loss, accuracy = trainer.evaluate(*validation_sample)
        point = Point(trainer.images_seen, train_loss, loss, train_accuracy, accuracy)
        record.add_point(point, network)

    def show() -> None:
        watch(trainer.steps_done, trainer.steps, record.points)

    pauses = max(1, POINTS // trainer.epochs) if trainer.epochs else 1
    for epoch in trainer.run(show, measure, pauses):
        record.add_epoch(epoch, trainer, len(validation[0]))
        images_since_best = trainer.images_seen - record.points[record.best].images
        if params.patience != "none" and images_since_best >= params.patience * count:
            break
        if checkpoint and not trainer.is_finished:
            checkpoint.save_now_and_then({"trainer": trainer.state(), "record": vars(record)})

    if params.keep == "best":
        network.fill(record.best_arrays)
    points: Any = np.array(record.points)
    return network, History(
        images_seen=points[:, 0].astype(np.int64),
        losses=points[:, 1:3],
        accuracies=points[:, 3:],
        kept=record.best if params.keep == "best" else len(points) - 1,
        step_costs=np.concatenate(record.step_costs, dtype=np.float32),
        class_costs=np.array(record.class_costs),
        last_labels=trainer.labels[record.last_images],
        last_costs=record.last_costs,
        first_weights=record.first_weights,
        early_scores=record.early_scores,
    )


def _sample(examples: Examples, count: int) -> Examples:
    """Choose the same images at every seed, so that the curves of two runs can be compared."""
    inputs, labels = examples
    chosen = np.sort(np.random.default_rng(0).permutation(len(inputs))[:count])
    return inputs[chosen], labels[chosen]
