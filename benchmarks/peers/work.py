"""What every contender shares: reading the work, timing it, and printing the result.

    python -m benchmarks.peers.with_jax FOLDER RUNS [OPTION...]

FOLDER holds `train.json`, which is the `train` section of params.yaml, and four arrays. The first
run includes any compilation. Each run starts from fresh weights.
"""

import json
import re
import sys
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from types import SimpleNamespace
from typing import Any

import numpy as np

FOLDER, RUNS, OPTIONS = Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]
params = SimpleNamespace(**{"seed": 0} | json.loads((FOLDER / "train.json").read_bytes()))
inputs, labels, test_inputs, test_labels = (
    np.load(FOLDER / f"{name}.npy") for name in ("inputs", "labels", "test_inputs", "test_labels")
)
side, classes = inputs.shape[1], int(labels.max()) + 1
colours = inputs.shape[3] if inputs.ndim == 4 else 1
# Each is (channels below, channels, window, stride, the side of the pooling after it).
convolutions, channels, across = [], colours, side
for numbers in re.findall(r"(\d+)c(\d+)(?:s(\d+))?(?:-p(\d))?", params.convolutions):
    units, window, stride, pool = (int(number or 1) for number in numbers)
    convolutions.append((channels, units, window, stride, pool))
    channels, across = units, -(-across // (stride * pool))
sizes = [across * across * channels, *map(int, re.findall(r"\d+", str(params.hidden))), classes]
softmax = params.loss == "cross_entropy"
distorted = params.rotate or params.stretch or params.shift or params.elastic
epoch_steps = len(inputs) // params.batch_size  # the peers are spared the last, smaller batch

# In a distortion, a pixel's source is a weighted sum of these: x, y, a constant, and 25 bumps.
bumps = np.exp(-((np.linspace(0, 4, side) - np.arange(5)[:, None]) ** 2))
bumps /= np.linalg.norm(bumps, axis=0)
xs, ys = np.meshgrid(*[(np.arange(side) * 2 + 1) / side - 1] * 2)
fields = [[xs, ys, np.ones_like(ys)], np.einsum("ay,bx->abyx", bumps, bumps)]
basis = np.vstack([np.reshape(each, (-1, side**2)) for each in fields], dtype=np.float32)


def floats(images: Any) -> Any:
    return images.reshape(len(images), -1) / np.float32(255)


def uses_muon(units: int, inputs: int) -> bool:
    return params.optimizer == "muon" and min(units, inputs + 1) > 16


def orthogonalized(x: Any, identity: Any) -> Any:
    """Return Muon's step for a tall matrix. The iterations run on its small Gram matrix."""
    gram = x.T @ x
    norm = gram.trace() ** 0.5 + 1e-7
    gram, total = gram / norm**2, None
    for left in 2, 1, 0:
        factor = 3.4445 * identity - 4.775 * gram + 2.0315 * (gram @ gram)
        total = factor if total is None else total @ factor
        gram = factor @ gram @ factor if left else gram
    return x @ (total * (0.2 * max(x.shape) ** 0.5 / norm))


def rates() -> Any:
    steps = params.epochs * epoch_steps
    warm = int(params.warmup * steps)
    rest = np.linspace(1, params.schedule == "constant", steps - warm, endpoint=False)
    shape = np.concatenate([np.arange(1, warm + 1) / (warm + 1), rest])
    return (params.learning_rate * shape).astype(np.float32)


def measure(train: Callable[[int], Any], predict: Callable[[Any], Any]) -> None:
    seconds, accuracies = [], []
    for seed in range(params.seed, params.seed + RUNS):
        start = perf_counter()
        model = train(seed)
        seconds.append(perf_counter() - start)
        accuracies.append(float(np.mean(np.asarray(predict(model)) == test_labels)))
    print(json.dumps({"seconds": seconds, "accuracies": accuracies}))
