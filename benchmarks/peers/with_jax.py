"""JAX: each epoch is one jitted `lax.scan`, with the optimiser written out to save an import."""

from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.ndimage import map_coordinates

from benchmarks.peers import work
from benchmarks.peers.work import params

AXES = "NHWC", "HWIO", "NHWC"
activation = getattr(jax.nn, params.activation)
images, targets = jnp.asarray(work.floats(work.inputs)), jnp.asarray(work.labels)


@jax.jit
def logits(layers: Any, x: Any) -> Any:
    """Batch normalisation is spared its scale and running averages: it uses each batch's own."""
    x = x.reshape(len(x), work.side, work.side, work.colours)
    for (weights, bias), (below, _, window, stride, pool) in zip(
        layers, work.convolutions, strict=False
    ):
        kernel, margin = weights.reshape(window, window, below, -1), [(window // 2,) * 2] * 2
        x = jax.lax.conv_general_dilated(x, kernel, (stride,) * 2, margin, dimension_numbers=AXES)
        if params.batch_norm:
            x = jax.nn.standardize(x, (0, 1, 2))
        if pool > 1:
            block = 1, pool, pool, 1
            x = jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, block, block, "SAME")
        x = activation(x + bias)
    x = x.reshape(len(x), -1)
    for weights, bias in layers[len(work.convolutions) : -1]:
        x = activation(x @ weights + bias)
    return x @ layers[-1][0] + layers[-1][1]


def distort(x: Any, key: Any) -> Any:
    draws = jax.random.uniform(key, (len(x), 2, len(work.basis)), minval=-1)
    angle = draws[:, 0, 0] * np.radians(params.rotate)
    cos, sin = jnp.cos(angle), jnp.sin(angle)
    turn = jnp.stack([cos, -sin, sin, cos], 1).reshape(-1, 2, 2)
    linear = turn * (1 + params.stretch * draws[..., 1:2])
    pushes = [2 * params.shift * draws[..., 2:3], 2 * params.elastic * draws[..., 3:]]
    places = ((jnp.concatenate([linear, *pushes], 2) @ work.basis + 1) * work.side - 1) / 2
    look_up = jax.vmap(lambda image, at: map_coordinates(image, [at[1], at[0]], 1))
    return look_up(x.reshape(-1, work.side, work.side), places)


def loss(layers: Any, x: Any, y: Any) -> Any:
    z, smooth = logits(layers, x), params.label_smoothing
    target = jax.nn.one_hot(y, work.classes) * (1 - smooth) + smooth / work.classes
    if work.softmax:
        return -(target * jax.nn.log_softmax(z)).sum() / len(x)
    return ((jax.nn.sigmoid(z) - target) ** 2).sum() / (2 * len(x))


@jax.jit
def epoch(state: Any, images: Any, targets: Any, plan: Any) -> Any:
    def step(state: Any, item: Any) -> Any:
        (layers, mean, square), (batch, rate, count) = state, item
        key = jax.random.key(count.astype(int), impl="rbg")
        x = distort(images[batch], key) if work.distorted else images[batch]
        gradient = jax.grad(loss)(layers, x, targets[batch])
        if params.optimizer == "sgd":
            return (jax.tree.map(lambda w, g: w - rate * g, layers, gradient), mean, square), None
        mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, gradient)
        square = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, square, gradient)
        stride, boost = rate / (1 - 0.9**count), 1 / (1 - 0.999**count)
        keep = 1 - rate * params.weight_decay

        def moved(w: Any, g: Any, m: Any, v: Any) -> Any:
            if w.ndim == 2 and work.uses_muon(*w.shape[::-1]):
                return keep * w - rate * work.orthogonalized(0.1 * g + 0.9 * m, jnp.eye(w.shape[1]))
            return keep * w - stride * m / (jnp.sqrt(v * boost) + 1e-8)

        return (jax.tree.map(moved, layers, gradient, mean, square), mean, square), None

    return jax.lax.scan(step, state, plan)[0]


def train(seed: int) -> Any:
    generator, layers = np.random.default_rng(seed), []
    windows = [(below * window**2, above) for below, above, window, *_ in work.convolutions]
    for below, above in [*windows, *pairwise(work.sizes)]:
        bound = np.sqrt(6 / (below + above)) if params.init == "scaled" else 1
        weights = generator.uniform(-bound, bound, (below + 1, above)).astype(np.float32)
        layers.append((weights[:-1], weights[-1] * (params.init == "uniform")))
    zeros = jax.tree.map(np.zeros_like, layers) if params.optimizer != "sgd" else None
    state = jax.device_put((layers, zeros, zeros))
    rates = work.rates().reshape(params.epochs, -1)
    counts = np.arange(1, rates.size + 1, dtype=np.float32).reshape(rates.shape)
    order = np.arange(len(images), dtype=np.int32)
    for number in range(params.epochs):
        order = generator.permutation(order) if params.shuffle else order
        batches = order[: work.epoch_steps * params.batch_size].reshape(work.epoch_steps, -1)
        state = epoch(state, images, targets, (batches, rates[number], counts[number]))
    return jax.block_until_ready(state[0])


work.measure(
    train, lambda layers: np.argmax(np.asarray(logits(layers, work.floats(work.test_inputs))), 1)
)
