"""Training, epoch by epoch. The steps within an epoch are in `network/`."""

import sys
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from digitlab.model.network import Inputs, Network, Shape, random_weights, shapes_of
from digitlab.network.activations import ACTIVATIONS
from digitlab.network.backprop import Settings
from digitlab.network.distortion import make_fields, random_warps
from digitlab.network.epoch import Batches
from digitlab.network.layers import Matrix
from digitlab.network.optimizers import OPTIMIZERS
from digitlab.settings.params import Train
from digitlab.settings.plan import plan
from digitlab.support.errors import DigitlabError
from digitlab.training.engines import choose_engine

MAX_WEIGHTS = 100_000_000
MAX_OUTPUTS = 250_000_000  # of all layers for one batch, which then takes about 3 GB
MAX_STEPS = 100_000_000
DIVERGED = 1e4  # no weight of a network that is learning comes near this
# Between two returns to Python, for progress, Ctrl-C and counting free cores, at most so many:
STINT_MULTIPLICATIONS, STINT_IMAGES = 3 * 10**9, 4096

Integers = NDArray[np.int64]
Progress = Callable[[int, int], None]  # takes the steps done and the steps planned


class Epoch(NamedTuple):
    """The images that were shown, in their order: all, unless training stopped early."""

    images: Integers
    scores: Matrix  # from before the image's own update
    costs: Matrix


def learning_rates(params: Train, steps: int) -> Matrix:
    """The rate of every step: a linear rise during the warm-up, then level or falling."""
    warm = int(params.warmup * steps)
    rise = np.arange(1, warm + 1) / (warm + 1)
    last = 1 if params.schedule == "constant" else 0
    rest = np.linspace(1, last, steps - warm, endpoint=False)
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
        for key, known in ("activation", ACTIVATIONS), ("optimizer", OPTIMIZERS):
            if (name := getattr(params, key)) not in known:
                raise DigitlabError(f"train.{key} must be one of {', '.join(known)}, not {name!r}.")
        self.params, self.inputs, self.labels = params, inputs, labels
        asked = params.batch_size, params.epochs, params.min_steps
        self.batch_size, self.epochs = plan(len(inputs), *asked)
        self.steps = self.epochs * -(-len(inputs) // self.batch_size)
        if self.batch_size < params.batch_size:
            print(f"Each batch holds all {len(inputs)} training images.", file=sys.stderr)
        if self.epochs > params.epochs:
            print(f"Training for {self.epochs} epochs, to reach train.min_steps.", file=sys.stderr)

        size = inputs.shape[1]
        shapes = shapes_of(size, params.convolutions, [*params.hidden_units, classes])
        self._refuse_too_much(shapes)
        multiplications = sum(shape.inputs * shape.outputs for shape in shapes)
        stint = min(STINT_IMAGES, STINT_MULTIPLICATIONS // multiplications)
        self.stint = self.batch_size * max(1, stint // self.batch_size)

        generators = np.random.default_rng(params.seed).spawn(4)
        initialiser, self.shuffler, self.distorter, self.silencer = generators
        weights = weights or random_weights(shapes, params.init == "scaled", initialiser)
        weights = [np.array(matrix, np.float32, order="C") for matrix in weights]
        softmax = params.loss == "cross_entropy"
        self.network = Network(weights, params.activation, softmax, size, params.convolutions)
        self.memories = [np.zeros((2, *matrix.shape), np.float32) for matrix in weights]
        self.settings = Settings(
            softmax=softmax,
            article_order=params.gradient == "article",
            optimizer=params.optimizer,
            momentum=float(params.momentum),
            weight_decay=float(params.weight_decay),
            dropout=float(params.dropout if self.epochs else 0),
        )
        self.engine = choose_engine(params.compiled)
        self.rates, self.fields = learning_rates(params, self.steps), make_fields(size)
        self.truths = np.eye(classes, dtype=np.float32)
        self.targets = self.truths * (1 - params.label_smoothing) + params.label_smoothing / classes
        self.steps_done = 0

    def _refuse_too_much(self, shapes: list[Shape]) -> None:
        weights = sum((shape.inputs + 1) * shape.units for shape in shapes)
        outputs = self.batch_size * sum(shape.outputs for shape in shapes)
        for keys, count, things, limit in (
            ("train.hidden and train.convolutions", weights, "weights", MAX_WEIGHTS),
            ("train.batch_size and the layers", outputs, "outputs in a batch", MAX_OUTPUTS),
            ("train.epochs and train.batch_size", self.steps, "steps", MAX_STEPS),
        ):
            if count > limit:
                raise DigitlabError(f"{keys} give {count:,} {things}, and the limit is {limit:,}.")

    def run(self, progress: Progress = lambda done, planned: None) -> Iterator[Epoch]:
        order, stop = np.arange(len(self.inputs)), self.params.stop_below
        for epoch in range(self.epochs or 1):  # with none, one pass is scored and changes nothing
            order = self.shuffler.permutation(order) if self.params.shuffle else order
            # The article's listing may stop only after the middle epoch.
            stop_below = stop if stop != "none" and epoch > self.epochs // 2 else 0
            stint, parts, stopped = 1 if stop_below else self.stint, [], False
            for start in range(0, len(order), stint):
                parts.append(self._show(order[start : start + stint]))
                progress(self.steps_done, self.steps)
                if stopped := parts[-1].costs[-1] < stop_below:
                    break
            if not all(np.abs(matrix).max() < DIVERGED for matrix in self.network.weights):
                raise DigitlabError(
                    f"training diverged in epoch {epoch + 1}: the weights grew past {DIVERGED:g}. "
                    f"Lower train.learning_rate from {self.params.learning_rate:g}, "
                    "or set train.init to scaled."
                )
            yield Epoch(*map(np.concatenate, zip(*parts, strict=True)))
            if stopped:
                return

    def _show(self, images: Integers) -> Epoch:
        params, labels = self.params, self.labels[images]
        steps = -(-len(images) // self.batch_size)
        batches = Batches(
            images=self.inputs[images].reshape(len(images), -1),
            size=self.batch_size,
            targets=self.targets[labels],
            rates=self.rates[self.steps_done :][:steps],
            steps_before=self.steps_done,
        )
        limits = params.rotate, params.stretch, params.shift, params.elastic
        if any(limits) and self.epochs:
            warps = random_warps(len(images), *limits, self.distorter)
            batches = batches._replace(warps=warps, fields=self.fields)
        with np.errstate(over="ignore", invalid="ignore"):  # divergence gets a message of its own
            layers = self.network.layers
            scores = self.engine(layers, self.memories, batches, self.settings, self.silencer)
        self.steps_done += steps
        return Epoch(images, scores, np.square(scores - self.truths[labels]).sum(axis=1) / 2)
