"""Training, epoch by epoch. The steps within an epoch are in `engine/`."""

import sys
from collections import deque
from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from digitlab.engine.layout import Integers, Matrix, Vector
from digitlab.engine.runner import Runner
from digitlab.errors import DigitlabError
from digitlab.history import History
from digitlab.network import Network, random_weights
from digitlab.params import Train
from digitlab.plan import plan

MAX_WEIGHTS = 100_000_000
MAX_STEPS = 100_000_000
DIVERGED = 1e4  # no weight of a network that is learning comes near this
MEMORISING = 0.6  # a train error under this share of the validation error is learning by heart
LAST_IMAGES = 30
ACCURACY_SAMPLE = 3000  # the accuracy after each epoch is taken on at most so many images per split
STINT = 10**10  # weights times images between two returns to Python, for progress and Ctrl-C

Inputs = NDArray[np.uint8]
Progress = Callable[[int, int], None]  # takes the steps done and the steps planned


def learning_rates(params: Train, steps: int) -> Vector:
    """The rate of every step: a linear rise during the warm-up, then level or falling."""
    warm = int(params.warmup * steps)
    rise = np.arange(1, warm + 1) / (warm + 1)
    rest = np.linspace(1, params.schedule == "constant", steps - warm, endpoint=False)
    return (params.learning_rate * np.concatenate([rise, rest])).astype(np.float32)


class Trainer:
    """One run of training. It starts from random weights unless it is given some."""

    def __init__(
        self,
        params: Train,
        inputs: Inputs,
        labels: Integers,
        classes: int,
        weights: list[Matrix] | None = None,
    ) -> None:
        self.params = params
        asked = params.batch_size, params.epochs, params.min_steps
        self.batch_size, self.epochs = plan(len(inputs), *asked)
        self.epoch_steps = -(-len(inputs) // self.batch_size)
        self.steps = self.epochs * self.epoch_steps
        if self.batch_size < params.batch_size:
            print(f"Each batch holds all {len(inputs)} training images.", file=sys.stderr)
        if self.epochs > params.epochs:
            print(f"Training for {self.epochs} epochs, to reach train.min_steps.", file=sys.stderr)

        sizes = [inputs[0].size, *params.hidden_units, classes]
        self.size = sum((below + 1) * above for below, above in pairwise(sizes))
        if self.size > MAX_WEIGHTS:
            raise DigitlabError(
                f"train.hidden gives {self.size:,} weights, and the limit is {MAX_WEIGHTS:,}."
            )
        if self.steps > MAX_STEPS:
            raise DigitlabError(
                f"train.epochs gives {self.steps:,} steps, and the limit is {MAX_STEPS:,}. "
                "Lower it, or raise train.batch_size."
            )

        initialiser, self.shuffler = np.random.default_rng(params.seed).spawn(2)
        self.runner = Runner(
            weights or random_weights(sizes, params.init == "scaled", initialiser),
            inputs,
            labels=labels,
            activation=params.activation,
            softmax=params.loss == "cross_entropy",
            batch_size=self.batch_size,
            rates=learning_rates(params, self.steps),
            article_order=params.gradient == "article",
            adamw=params.optimizer == "adamw",
            **params.model_dump(
                include={"seed", "momentum", "weight_decay", "label_smoothing", "dropout"}
                | {"rotate", "stretch", "shift", "elastic"}
            ),
        )

    @property
    def network(self) -> Network:
        return Network(self.runner.weights, self.params.activation, self.runner.job.softmax)

    def run(self, progress: Progress = lambda done, planned: None) -> Iterator[int]:
        """Train. After each epoch, yield how many images it showed: all, unless it stopped."""
        job, stop = self.runner.job, self.params.stop_below
        stint = self.batch_size * max(1, STINT // (self.size * self.batch_size))
        for epoch in range(self.epochs):
            if self.params.shuffle:
                self.shuffler.shuffle(job.order)
            # The article's listing may stop only after the middle epoch.
            stop_below = stop if stop != "none" and epoch > self.epochs // 2 else 0
            shown, step, stopped = 0, epoch * self.epoch_steps, False
            while shown < len(job.order) and not stopped:
                end = min(shown + stint, len(job.order))
                shown = self.runner.run(shown, end, step, stop_below)
                step = epoch * self.epoch_steps + -(-shown // self.batch_size)
                stopped = job.costs[shown - 1] < stop_below
                progress(step, self.steps)
            if not all(np.abs(layer.weights).max() < DIVERGED for layer in job.layers):
                raise DigitlabError(
                    f"training diverged in epoch {epoch + 1}: the weights grew past {DIVERGED:g}. "
                    f"Lower train.learning_rate from {self.params.learning_rate:g}, "
                    "or set train.init to scaled."
                )
            yield shown
            if stopped:
                return


def train(
    params: Train,
    training: tuple[Inputs, Integers],
    validation: tuple[Inputs, Integers],
    classes: int,
    progress: Progress = lambda done, planned: None,
) -> tuple[Network, History]:
    """Train a network on (inputs, labels), and record how it went."""
    trainer = Trainer(params, *training, classes)
    job = trainer.runner.job
    samples = [_sample(*split) for split in (training, validation)]
    step_costs, class_costs, accuracies = [], [], []
    mean_scores = early_scores = np.zeros_like(job.scores)
    last: deque[tuple[int, float]] = deque(maxlen=LAST_IMAGES)
    lowest, images_shown = np.inf, 0
    for shown in trainer.run(progress):
        images_shown += shown
        costs, labels = job.costs[:shown], job.labels[job.order[:shown]]
        starts = np.arange(0, shown, trainer.batch_size)
        step_costs.append(np.add.reduceat(costs, starts) / np.diff(starts, append=shown))
        with np.errstate(invalid="ignore"):  # an epoch that stops early may miss a class
            totals = np.bincount(labels, costs, classes)
            class_costs.append(totals / np.bincount(labels, minlength=classes))
        accuracies.append([np.mean(trainer.network.scores(x).argmax(1) == y) for x, y in samples])
        last.extend(zip(labels[-LAST_IMAGES:], costs[-LAST_IMAGES:], strict=True))
        # Each epoch's weight is its number, since the network knows little at first.
        mean_scores = mean_scores + (job.scores - mean_scores) * (2 / (len(accuracies) + 1))
        train_error, validation_error = 1 - np.array(accuracies[-1])
        memorising = len(accuracies) > 1 and train_error < MEMORISING * validation_error
        if validation_error < lowest and not memorising:
            lowest, early_scores = validation_error, mean_scores
    return trainer.network, History(
        step_costs=np.concatenate(step_costs, dtype=np.float32),
        class_costs=np.array(class_costs),
        accuracies=np.array(accuracies),
        last_labels=np.array([label for label, _ in last]),
        last_costs=np.array([cost for _, cost in last]),
        images_shown=images_shown,
        early_scores=early_scores,
    )


def _sample(inputs: Inputs, labels: Integers) -> tuple[Inputs, Integers]:
    """The same images at every seed, so that the curves of two runs can be compared."""
    chosen = np.sort(np.random.default_rng(0).permutation(len(inputs))[:ACCURACY_SAMPLE])
    return inputs[chosen], labels[chosen]
