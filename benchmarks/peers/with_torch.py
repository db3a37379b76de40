"""PyTorch: channels last, fused optimisers, tensors in memory, whole batches distorted at once.

The options are `compile`, for `torch.compile`, and `bfloat16`.
"""

from contextlib import nullcontext
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from torch.optim.adamw import adamw
from torch.optim.sgd import sgd

from benchmarks.peers import work
from benchmarks.peers.work import params

ACTIVATIONS = {"sigmoid": nn.Sigmoid, "tanh": nn.Tanh, "relu": lambda: nn.ReLU(inplace=True)}
ADAM = {"amsgrad": False, "beta1": 0.9, "beta2": 0.999, "eps": 1e-8}
SGD = {"momentum": 0, "dampening": 0, "nesterov": False}
images, targets = torch.from_numpy(work.floats(work.inputs)), torch.from_numpy(work.labels)
basis = torch.from_numpy(work.basis)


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


def initialised(layer: Any) -> Any:
    units, inputs = len(layer.weight), layer.weight[0].numel()
    bound = np.sqrt(6 / (inputs + units)) if params.init == "scaled" else 1
    nn.init.uniform_(layer.weight, -bound, bound)
    nn.init.uniform_(layer.bias, -1, 1) if params.init == "uniform" else nn.init.zeros_(layer.bias)
    return layer


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.convolutions, self.dense = nn.Sequential(), nn.Sequential()
        for *shape, window, stride, pool in work.convolutions:
            convolution = initialised(nn.Conv2d(*shape, window, stride, window // 2))
            self.convolutions.append(convolution)
            if params.batch_norm:
                convolution.bias = None  # the normalisation would take it away again
                self.convolutions.append(nn.BatchNorm2d(shape[1]))
            if pool > 1:  # pooling before the activation gives the same for less work
                self.convolutions.append(nn.MaxPool2d(pool, ceil_mode=True))
            self.convolutions.append(ACTIVATIONS[params.activation]())
        self.convolutions.to(memory_format=torch.channels_last)
        for depth, shape in enumerate(pairwise(work.sizes)):
            self.dense.extend([ACTIVATIONS[params.activation]()] if depth else [])
            if params.dropout and (depth or work.convolutions):
                self.dense.append(nn.Dropout(params.dropout))
            self.dense.append(initialised(nn.Linear(*shape)))

    def forward(self, x: Any) -> Any:
        with torch.autocast("cpu", enabled=True) if "bfloat16" in work.OPTIONS else nullcontext():
            if work.convolutions:
                x = x.view(-1, work.side, work.side, work.colours).permute(0, 3, 1, 2)
                x = self.convolutions(x).permute(0, 2, 3, 1).flatten(1)
            return self.dense(x).float()


def muon(matrix: Any, momentum: Any, rate: float) -> None:
    """torch.optim.Muon takes only plain matrices, and works in bfloat16 on any CPU."""

    def tall(tensor: Any) -> Any:
        return (tensor.permute(0, 2, 3, 1) if tensor.ndim == 4 else tensor).view(len(tensor), -1).T

    momentum.mul_(0.9).add_(matrix.grad)
    x = tall(matrix.grad.add_(momentum, alpha=0.9))
    direction = work.orthogonalized(x, torch.eye(len(matrix)))
    tall(matrix).mul_(1 - rate * params.weight_decay).sub_(direction, alpha=rate)


def train(seed: int) -> Any:
    torch.manual_seed(seed)
    model, rates = Network(), iter(work.rates().tolist())
    forward = torch.compile(model) if "compile" in work.OPTIONS else model
    # The optimisers' functional form is spared the seconds that their classes take to import.
    weights, matrices = [], []
    for each in model.parameters():
        is_large = each.ndim > 1 and work.uses_muon(len(each), each[0].numel())
        (matrices if is_large else weights).append(each)
    momenta = [torch.zeros_like(each) for each in matrices]
    means, squares = ([torch.zeros_like(each) for each in weights] for _ in range(2))
    steps = [torch.zeros(()) for _ in weights]
    one_hot = functional.one_hot(targets).float()
    for _ in range(params.epochs):
        order = torch.randperm(len(images)) if params.shuffle else torch.arange(len(images))
        for batch in order[: work.epoch_steps * params.batch_size].split(params.batch_size):
            z = forward(distort(images[batch]) if work.distorted else images[batch])
            if work.softmax:
                smoothing = params.label_smoothing
                loss = functional.cross_entropy(z, targets[batch], label_smoothing=smoothing)
            else:
                loss = (z.sigmoid() - one_hot[batch]).square().sum() / (2 * len(batch))
            model.zero_grad()
            loss.backward()
            gradients = [each.grad for each in weights]
            shared = {"lr": next(rates), "weight_decay": params.weight_decay}
            shared |= {"fused": True, "maximize": False}
            with torch.no_grad():
                for matrix, momentum in zip(matrices, momenta, strict=True):
                    muon(matrix, momentum, shared["lr"])
                if params.optimizer != "sgd":
                    adamw(weights, gradients, means, squares, [], steps, **ADAM, **shared)
                else:
                    sgd(weights, gradients, [None] * len(weights), **SGD, **shared)
    return model.eval()


@torch.inference_mode()
def predict(model: Any) -> Any:
    batches = torch.from_numpy(work.floats(work.test_inputs)).split(250)
    return torch.cat([model(batch).argmax(1) for batch in batches])


torch.set_flush_denormal(True)
work.measure(train, predict)
