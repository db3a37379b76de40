"""Training, epoch by epoch. The steps within an epoch are in `network/`."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from digitlab.model.network import Inputs, shape_of
from digitlab.network.arrays import Matrix
from digitlab.network.augmentation import make_basis, random_warps
from digitlab.network.backprop import Settings
from digitlab.network.epoch import Batches
from digitlab.settings.params import Train
from digitlab.settings.plan import plan
from digitlab.support.errors import DigitlabError
from digitlab.training.building import new_network, refuse_over, require_fitting_layers
from digitlab.training.engines import choose_engine

MAX_OUTPUTS = 500_000_000  # of all layers for one batch, which then takes about 3 GB
MAX_STEPS = 100_000_000
DIVERGED = 1e4  # no weight of a network that is learning comes near this
# Between two returns to Python, for progress, Ctrl-C and counting free cores, at most so many:
CHUNK_MULTIPLICATIONS, CHUNK_IMAGES = 3 * 10**9, 4096

Integers = NDArray[np.int64]
Callback = Callable[[], None]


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
        self.params, self.inputs, self.labels = params, inputs, labels
        asked = params.batch_size, params.epochs, params.min_steps
        self.batch_size, self.epochs = plan(len(inputs), *asked)
        self.steps = self.epochs * -(-len(inputs) // self.batch_size)

        generators = np.random.default_rng(params.seed).spawn(4)
        self.order_generator, self.warp_generator, self.dropout_generator = generators[1:]
        self.network = new_network(params, shape_of(inputs), classes, generators[0])
        if weights:
            self.network.fill(weights)
        layers, outputs = self.network.layers, self.batch_size * self.network.outputs_per_image
        refuse_over(MAX_OUTPUTS, outputs, "outputs in a batch", "train.batch_size and the layers")
        refuse_over(MAX_STEPS, self.steps, "steps", "train.epochs and train.batch_size")
        require_fitting_layers(self.network)

        multiplications = sum(layer.weights.size * math.prod(layer.shape[:2]) for layer in layers)
        chunk = min(CHUNK_IMAGES, CHUNK_MULTIPLICATIONS // multiplications)
        self.chunk = self.batch_size * max(1, chunk // self.batch_size)

        self.optimizer_states = [np.zeros((2, *each.weights.shape), np.float32) for each in layers]
        self.settings = Settings(
            cross_entropy=self.network.softmax,
            article_order=params.gradient == "article",
            optimizer=params.optimizer,
            momentum=params.momentum,
            weight_decay=params.weight_decay,
        )
        self.engine = choose_engine(params.compiled)
        self.rates, self.basis = learning_rates(params, self.steps), make_basis(*inputs.shape[1:3])
        self.truths = np.eye(classes, dtype=np.float32)
        self.targets = self.truths * (1 - params.label_smoothing) + params.label_smoothing / classes
        self.order = np.arange(len(inputs))
        self.epochs_done = self.steps_done = self.images_seen = 0
        self.is_finished = False

    def run(
        self, progress: Callback = lambda: None, pause: Callback = lambda: None, pauses: int = 1
    ) -> Iterator[Epoch]:
        """Yield each epoch. `pause` is called so many times in each, the last time at its end."""
        count, stop = len(self.inputs), self.params.stop_below
        steps = -(-count // self.batch_size)
        pause_at = {
            min(count, self.batch_size * -(-n * steps // pauses)) for n in range(1, pauses + 1)
        }
        while not self.is_finished:
            if self.params.shuffle:
                self.order = self.order_generator.permutation(self.order)
            # The article's listing may stop only after the middle epoch.
            stop_below = stop if stop != "none" and self.epochs_done > self.epochs // 2 else 0
            ends = sorted({*range(0, count, 1 if stop_below else self.chunk), *pause_at})
            parts = []
            for start, end in pairwise(ends):
                parts.append(self._show(self.order[start:end]))
                self.is_finished = bool(parts[-1].costs[-1] < stop_below)
                if end in pause_at or self.is_finished:
                    self._refuse_divergence()
                    pause()
                progress()
                if self.is_finished:
                    break
            self.epochs_done += 1
            # With no epochs at all, one pass is scored and changes nothing.
            self.is_finished |= self.epochs_done >= self.epochs
            yield Epoch(*map(np.concatenate, zip(*parts, strict=True)))

    def evaluate(self, inputs: Inputs, labels: Integers) -> tuple[float, float]:
        """Return the loss that is being minimised, and the accuracy, or NaN without images."""
        if not len(labels):
            return math.nan, math.nan
        scores, targets = self.network.scores(inputs, self.engine), self.targets[labels]
        if self.network.softmax:
            total = -np.sum(targets * np.log(scores, dtype=float))
        else:
            total = np.sum(np.square(scores - targets), dtype=float) / 2
        return float(total) / len(labels), float(np.mean(scores.argmax(axis=1) == labels))

    def state(self) -> dict[str, Any]:
        """Return all that changes during training. It is complete between two epochs."""
        return {
            "arrays": self.network.arrays,
            "optimizer_states": self.optimizer_states,
            "generators": [generator.bit_generator.state for generator in self._generators()],
            "order": self.order,
            "counts": [self.epochs_done, self.steps_done, self.images_seen],
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.network.fill(state["arrays"])
        self.optimizer_states, self.order = state["optimizer_states"], state["order"]
        for generator, saved in zip(self._generators(), state["generators"], strict=True):
            generator.bit_generator.state = saved
        self.epochs_done, self.steps_done, self.images_seen = state["counts"]

    def _generators(self) -> list[np.random.Generator]:
        return [self.order_generator, self.warp_generator, self.dropout_generator]

    def _refuse_divergence(self) -> None:
        if not all((np.abs(layer.weights) < DIVERGED).all() for layer in self.network.layers):
            raise DigitlabError(
                f"training diverged in epoch {self.epochs_done + 1}: the weights grew past "
                f"{DIVERGED:g}. Lower train.learning_rate from {self.params.learning_rate:g}, "
                "or set train.init to scaled."
            )

    def _show(self, images: Integers) -> Epoch:
        params, labels = self.params, self.labels[images]
        steps = -(-len(images) // self.batch_size)
        batches = Batches(
            images=self.inputs[images].reshape(len(images), *self.network.shape),
            size=self.batch_size,
            targets=self.targets[labels],
            rates=self.rates[self.steps_done :][:steps],
            steps_before=self.steps_done,
        )
        limits = params.rotate, params.stretch, params.shift, params.elastic
        if any(limits) and self.epochs:
            warps = random_warps(len(images), *limits, self.warp_generator)
            batches = batches._replace(warps=warps, basis=self.basis)
        with np.errstate(over="ignore", invalid="ignore"):  # divergence gets a message of its own
            layers, states = self.network.layers, self.optimizer_states
            scores = self.engine(layers, states, batches, self.settings, self.dropout_generator)
        self.steps_done += steps
        self.images_seen += len(images)
        return Epoch(images, scores, np.square(scores - self.truths[labels]).sum(axis=1) / 2)
