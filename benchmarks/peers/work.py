"""What every contender shares: reading the work, timing it, and printing the result.

    python -m benchmarks.peers.with_jax FOLDER RUNS

FOLDER holds `train.json`, which is the `train` section of params.yaml, and four arrays. The first
run includes any compilation. Each run starts from fresh weights.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from types import SimpleNamespace
from typing import Any

import numpy as np

FOLDER, RUNS = Path(sys.argv[1]), int(sys.argv[2])
params = SimpleNamespace(**json.loads((FOLDER / "train.json").read_bytes()))
inputs, labels, test_inputs, test_labels = (
    np.load(FOLDER / f"{name}.npy") for name in ("inputs", "labels", "test_inputs", "test_labels")
)
side, classes = inputs.shape[1], int(labels.max()) + 1
sizes = [side * side, *map(int, str(params.hidden).split("-")), classes]
softmax = params.loss == "cross_entropy"
epoch_steps = len(inputs) // params.batch_size  # the peers are spared the last, smaller batch


def floats(images: Any) -> Any:
    return images.reshape(len(images), -1) / np.float32(255)


def rates() -> Any:
    steps = params.epochs * epoch_steps
    warm = int(params.warmup * steps)
    rest = np.linspace(1, params.schedule == "constant", steps - warm, endpoint=False)
    shape = np.concatenate([np.arange(1, warm + 1) / (warm + 1), rest])
    return (params.learning_rate * shape).astype(np.float32)


def measure(train: Callable[[int], Any], predict: Callable[[Any], Any]) -> None:
    seconds, accuracies = [], []
    for seed in range(RUNS):
        start = perf_counter()
        model = train(seed)
        seconds.append(perf_counter() - start)
        accuracies.append(float(np.mean(np.asarray(predict(model)) == test_labels)))
    print(json.dumps({"seconds": seconds, "accuracies": accuracies}))
