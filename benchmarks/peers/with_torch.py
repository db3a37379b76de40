"""PyTorch: fused optimisers, tensors held in memory, and whole batches distorted at once."""

from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from benchmarks.peers import work
from benchmarks.peers.work import params

ACTIVATIONS = {"sigmoid": nn.Sigmoid, "tanh": nn.Tanh, "relu": nn.ReLU}
KNOTS = 5
images, targets = torch.from_numpy(work.floats(work.inputs)), torch.from_numpy(work.labels)
bumps = np.exp(-((np.linspace(0, KNOTS - 1, work.side) - np.arange(KNOTS)[:, None]) ** 2))
bumps /= np.linalg.norm(bumps, axis=0)
axis = (np.arange(work.side) * 2 + 1) / work.side - 1
across, down = np.meshgrid(axis, axis)
# A pixel's source is a weighted sum of these fields: x, y, a constant, and one for each knot.
fields = [[across, down, np.ones_like(down)], np.einsum("ay,bx->abyx", bumps, bumps)]
basis = torch.tensor(np.vstack([np.reshape(f, (-1, work.side**2)) for f in fields])).float()


def distort(x: Any) -> Any:
    draws = torch.rand(len(x), 2, len(basis)) * 2 - 1
    angle = draws[:, 0, 0] * np.radians(params.rotate)
    cos, sin = angle.cos(), angle.sin()
    turn = torch.stack([cos, -sin, sin, cos], 1).view(-1, 2, 2)
    linear = turn * (1 + params.stretch * draws[..., 1:2])
    pushes = [2 * params.shift * draws[..., 2:3], 2 * params.elastic * draws[..., 3:]]
    grid = (torch.cat([linear, *pushes], 2) @ basis).view(-1, 2, work.side, work.side)
    squares = x.view(-1, 1, work.side, work.side)
    return functional.grid_sample(squares, grid.permute(0, 2, 3, 1), align_corners=False).flatten(1)


def build() -> Any:
    modules = []
    for below, above in pairwise(work.sizes):
        linear = nn.Linear(below, above)
        bound = np.sqrt(6 / (below + above)) if params.init == "scaled" else 1
        nn.init.uniform_(linear.weight, -bound, bound)
        nn.init.uniform_(linear.bias, -1, 1) if bound == 1 else nn.init.zeros_(linear.bias)
        modules += [linear, ACTIVATIONS[params.activation]()]
    return nn.Sequential(*modules[:-1])


def train(seed: int) -> Any:
    torch.manual_seed(seed)
    model, rates = build(), iter(work.rates().tolist())
    kind = torch.optim.AdamW if params.optimizer == "adamw" else torch.optim.SGD
    optimizer = kind(model.parameters(), weight_decay=params.weight_decay, fused=True)
    one_hot = functional.one_hot(targets).float()
    distorted = params.rotate or params.stretch or params.shift or params.elastic
    for _ in range(params.epochs):
        order = torch.randperm(len(images)) if params.shuffle else torch.arange(len(images))
        for batch in order[: work.epoch_steps * params.batch_size].split(params.batch_size):
            z = model(distort(images[batch]) if distorted else images[batch])
            if work.softmax:
                smoothing = params.label_smoothing
                loss = functional.cross_entropy(z, targets[batch], label_smoothing=smoothing)
            else:
                loss = (z.sigmoid() - one_hot[batch]).square().sum() / (2 * len(batch))
            optimizer.zero_grad()
            loss.backward()
            optimizer.param_groups[0]["lr"] = next(rates)
            optimizer.step()
    return model


torch.set_flush_denormal(True)
work.measure(train, lambda model: model(torch.from_numpy(work.floats(work.test_inputs))).argmax(1))
