"""Training, epoch by epoch. The steps within an epoch are in `network/`."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from digitlab.errors import DigitlabError
from digitlab.model.scoring import Inputs, choose_engine, shape_of
from digitlab.network.arrays import Matrix
from digitlab.network.augmentation import make_basis, random_warps
from digitlab.network.backprop import Settings
from digitlab.network.epoch import Batches
from digitlab.settings.params import Train, real_batch_size_and_epochs
from digitlab.training.building import new_network, refuse_over, require_fitting_layers

# A batch may have so many outputs over all layers, and then takes about 3 GB.
MAX_OUTPUTS = 500_000_000
MAX_STEPS = 100_000_000
# No weight of a network that is learning comes near this.
DIVERGED = 1e4
# An epoch is run in chunks, between which Python can show progress and notice Ctrl-C.
CHUNK_IMAGES = 4096
CHUNK_MULTIPLICATIONS = 3 * 10**9

Integers = NDArray[np.int64]
Callback = Callable[[], None]


class Epoch(NamedTuple):
    """The images that were shown, in their order. That is all of them, unless training stopped."""

    images: Integers
    scores: Matrix  # from before the image's own update
    costs: Matrix


def learning_rates(params: Train, steps: int) -> Matrix:
    """Return the rate of every step. It rises during the warm-up, and then stays or falls."""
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
        self.batch_size, self.epochs = real_batch_size_and_epochs(
            len(inputs), params.batch_size, params.epochs, params.min_steps
        )
        self.steps_per_epoch = math.ceil(len(inputs) / self.batch_size)
        self.steps = self.epochs * self.steps_per_epoch

        # Each use of random numbers has a generator of its own, so that none disturbs another.
        weight_generator, *self.generators = np.random.default_rng(params.seed).spawn(4)
        self.order_generator, self.warp_generator, self.dropout_generator = self.generators

        self.network = new_network(params, shape_of(inputs), classes, weight_generator)
        if weights:
            self.network.fill(weights)
        outputs = self.batch_size * self.network.outputs_per_image
        refuse_over(MAX_OUTPUTS, outputs, "outputs in a batch", "train.batch_size and the layers")
        refuse_over(MAX_STEPS, self.steps, "steps", "train.epochs and train.batch_size")
        require_fitting_layers(self.network)

        self.engine = choose_engine(compiled=params.compiled)
        self.settings = Settings(
            cross_entropy=self.network.softmax,
            article_order=params.gradient == "article",
            **params.model_dump(include=set(Settings._fields)),
        )
        self.rates = learning_rates(params, self.steps)
        self.basis = make_basis(*inputs.shape[1:3])
        # These two have a row for each class.
        self.one_hot = np.eye(classes, dtype=np.float32)
        smoothing = params.label_smoothing
        self.targets = self.one_hot * (1 - smoothing) + smoothing / classes

        shapes = [layer.weights.shape for layer in self.network.layers]
        self.optimizer_states = [np.zeros((2, *shape), np.float32) for shape in shapes]
        self.order = np.arange(len(inputs))
        self.epochs_done = self.steps_done = self.images_seen = 0
        self.is_finished = False

    def run(
        self, progress: Callback = lambda: None, pause: Callback = lambda: None, pauses: int = 1
    ) -> Iterator[Epoch]:
        """Train, and yield each epoch.

        `progress` is called after each chunk of images, to move a progress bar. `pause` is called
        `pauses` times in each epoch, the last time at its end, to measure a point of the curves.
        """
        pause_at = set()  # These are numbers of images within an epoch.
        for number in range(1, pauses + 1):
            steps = math.ceil(number * self.steps_per_epoch / pauses)
            pause_at.add(min(steps * self.batch_size, len(self.inputs)))

        while not self.is_finished:
            if self.params.shuffle:
                self.order = self.order_generator.permutation(self.order)
            epoch = self._run_epoch(progress, pause, pause_at)
            self.epochs_done += 1
            # With no epochs at all, one pass is scored and changes nothing.
            if self.epochs_done >= self.epochs:
                self.is_finished = True
            yield epoch

    def _run_epoch(self, progress: Callback, pause: Callback, pause_at: set[int]) -> Epoch:
        stop_below, chunk_size = 0.0, self._chunk_size()
        # The article's listing may stop at any image, but only after the middle epoch.
        if self.params.stop_below != "none" and self.epochs_done > self.epochs // 2:
            stop_below, chunk_size = self.params.stop_below, 1

        # A chunk ends when it is full, and also wherever a pause is due.
        borders = sorted(pause_at.union(range(0, len(self.inputs), chunk_size)))
        chunks = []
        for start, end in pairwise(borders):
            chunks.append(self._run_chunk(self.order[start:end]))
            self.is_finished = bool(chunks[-1].costs[-1] < stop_below)
            if end in pause_at or self.is_finished:
                self._refuse_divergence()
                pause()
            progress()
            if self.is_finished:
                break
        images, scores, costs = zip(*chunks, strict=True)
        return Epoch(np.concatenate(images), np.concatenate(scores), np.concatenate(costs))

    def _chunk_size(self) -> int:
        """Return how many images a chunk holds. It is a whole number of batches."""
        layers = self.network.layers
        multiplications = sum(layer.weights.size * math.prod(layer.shape[:2]) for layer in layers)
        images = min(CHUNK_IMAGES, CHUNK_MULTIPLICATIONS // multiplications)
        return self.batch_size * max(1, images // self.batch_size)

    def _run_chunk(self, images: Integers) -> Epoch:
        params, labels = self.params, self.labels[images]
        steps = math.ceil(len(images) / self.batch_size)
        batches = Batches(
            images=self.inputs[images].reshape(len(images), *self.network.shape),
            size=self.batch_size,
            targets=self.targets[labels],
            rates=self.rates[self.steps_done : self.steps_done + steps],
            steps_before=self.steps_done,
        )
        limits = params.rotate, params.stretch, params.shift, params.elastic
        if any(limits) and self.epochs:
            warps = random_warps(len(images), *limits, self.warp_generator)
            batches = batches._replace(warps=warps, basis=self.basis)
        with np.errstate(over="ignore", invalid="ignore"):  # Divergence has its own message.
            layers, states = self.network.layers, self.optimizer_states
            scores = self.engine(layers, states, batches, self.settings, self.dropout_generator)
        self.steps_done += steps
        self.images_seen += len(images)
        return Epoch(images, scores, np.square(scores - self.one_hot[labels]).sum(axis=1) / 2)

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
            "generators": [generator.bit_generator.state for generator in self.generators],
            "order": self.order,
            "counts": [self.epochs_done, self.steps_done, self.images_seen],
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.network.fill(state["arrays"])
        self.optimizer_states, self.order = state["optimizer_states"], state["order"]
        for generator, saved in zip(self.generators, state["generators"], strict=True):
            generator.bit_generator.state = saved
        self.epochs_done, self.steps_done, self.images_seen = state["counts"]

    def _refuse_divergence(self) -> None:
        if not all((np.abs(layer.weights) < DIVERGED).all() for layer in self.network.layers):
            raise DigitlabError(
                f"training diverged in epoch {self.epochs_done + 1}: the weights grew past "
                f"{DIVERGED:g}. Lower train.learning_rate from {self.params.learning_rate:g}"
                + ("." if self.params.init == "scaled" else ", or set train.init to scaled.")
            )
