"""Write the PyTorch numbers that tests/test_training.py checks optimisers and convolutions against.

.venv-peers/bin/python -m benchmarks.peers.optimiser_steps tests/data/pytorch-steps.npz
"""

import sys

import numpy as np
import torch

generator = np.random.default_rng(0)
inputs = generator.integers(0, 256, (10, 3, 3), np.uint8)
labels = generator.integers(0, 3, 10)
start = [generator.uniform(-1, 1, shape).astype(np.float32) for shape in ((10, 5), (6, 3))]
arrays = {"inputs": inputs, "labels": labels, "start_0": start[0], "start_1": start[1]}

OPTIMISERS = {
    "sgd": lambda weights: torch.optim.SGD(weights, 0.05),
    "momentum": lambda weights: torch.optim.SGD(weights, 0.05, momentum=0.9),
    "adamw": lambda weights: torch.optim.AdamW(weights, 0.05, weight_decay=0.1),
}
for name, make in OPTIMISERS.items():
    low, top = weights = [torch.tensor(matrix, requires_grad=True) for matrix in start]
    optimiser = make(weights)
    for batch in torch.arange(10).split(4) * 2:  # two epochs, each of 4, 4 and 2 images
        x, y = torch.tensor(inputs).flatten(1)[batch] / 255, torch.tensor(labels)[batch]
        z = (x @ low[:-1] + low[-1]).tanh() @ top[:-1] + top[-1]
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(z, y, label_smoothing=0.1).backward()
        optimiser.step()
    arrays |= {f"{name}_{depth}": matrix.detach().numpy() for depth, matrix in enumerate(weights)}

# One step of 4c5s2-6c3-3c3s3 and a dense layer, with the weights laid out as digitlab's.
inputs, labels = generator.integers(0, 256, (6, 9, 9), np.uint8), generator.integers(0, 3, 6)
shapes = (26, 4), (37, 6), (55, 3), (13, 3)
start = [generator.uniform(-0.4, 0.4, shape).astype(np.float32) for shape in shapes]
weights, x = [torch.tensor(matrix, requires_grad=True) for matrix in start], torch.tensor(inputs)
x = x[:, None] / 255
for matrix, (window, stride) in zip(weights, [(5, 2), (3, 1), (3, 3)], strict=False):
    kernel = matrix[:-1].reshape(window, window, -1, matrix.shape[1]).permute(3, 2, 0, 1)
    x = torch.nn.functional.conv2d(x, kernel, matrix[-1], stride, window // 2).relu()
z = x.permute(0, 2, 3, 1).flatten(1) @ weights[-1][:-1] + weights[-1][-1]
torch.nn.functional.cross_entropy(z, torch.tensor(labels)).backward()
torch.optim.SGD(weights, 0.5).step()
arrays |= {"conv_inputs": inputs, "conv_labels": labels}
for depth, (before, after) in enumerate(zip(start, weights, strict=True)):
    arrays |= {f"conv_start_{depth}": before, f"conv_end_{depth}": after.detach().numpy()}

# One step of 5c3-p2-4c2-p3 with batch normalisation, on colour images that are not square. Their
# upper halves are blank, so that numbers in a block tie.
inputs, labels = generator.integers(0, 256, (6, 13, 9, 3), np.uint8), generator.integers(0, 3, 6)
inputs[:, :6] = 0
shapes = (28, 5), (2, 5), (2, 5), (21, 4), (2, 4), (2, 4), (25, 3)
start = [generator.uniform(-0.4, 0.4, shape).astype(np.float32) for shape in shapes]
for statistics in start[2], start[5]:
    statistics[1] += 1
tensors = [torch.tensor(matrix, requires_grad=n not in (2, 5)) for n, matrix in enumerate(start)]
x = torch.tensor(inputs).permute(0, 3, 1, 2) / 255
for (matrix, norm, statistics), window, pool in (tensors[:3], 3, 2), (tensors[3:6], 2, 3):
    kernel = matrix[:-1].reshape(window, window, -1, matrix.shape[1]).permute(3, 2, 0, 1)
    x = torch.nn.functional.conv2d(x, kernel, matrix[-1], padding="same")
    x = torch.nn.functional.batch_norm(x, *statistics, *norm, training=True).relu()
    x = torch.nn.functional.max_pool2d(x, pool, ceil_mode=True)
z = x.permute(0, 2, 3, 1).flatten(1) @ tensors[-1][:-1] + tensors[-1][-1]
torch.nn.functional.cross_entropy(z, torch.tensor(labels)).backward()
torch.optim.SGD([each for each in tensors if each.requires_grad], 0.5).step()
arrays |= {"norm_inputs": inputs, "norm_labels": labels}
for depth, (before, after) in enumerate(zip(start, tensors, strict=True)):
    arrays |= {f"norm_start_{depth}": before, f"norm_end_{depth}": after.detach().numpy()}

# Three steps of Muon on one matrix, with given gradients.
start, *gradients = generator.normal(size=(4, 40, 20)).astype(np.float32)
matrix = torch.tensor(start, requires_grad=True)
optimiser = torch.optim.Muon([matrix], 0.1, 0.1, 0.9, ns_steps=3, adjust_lr_fn="match_rms_adamw")
for gradient in gradients:
    matrix.grad = torch.tensor(gradient)
    optimiser.step()
arrays |= {"muon_start": start, "muon_gradients": gradients, "muon_end": matrix.detach().numpy()}
np.savez(sys.argv[1], **arrays)
