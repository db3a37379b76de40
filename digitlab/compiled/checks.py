"""Telling a learner what became of an edit to `network/`."""

import linecache
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from digitlab import network
from digitlab.network import epoch
from digitlab.network.backprop import Settings
from digitlab.network.distortion import make_fields, random_warps
from digitlab.network.layers import Layer
from digitlab.support.errors import CompileError

WAY_OUT = "With `train.compiled: false` in params.yaml, it runs as plain Python instead."
PLACE = re.compile(r'File "[^"]*network[/\\](\w+\.py)", line (\d+)')
FILLER = re.compile(
    r"$|During|Failed in|Raised from|There are|- Of which|Overload|With arg|\* |>>>"
)


def example() -> tuple[Any, ...]:
    """The arguments for two small steps that pass through every primitive."""
    generator = np.random.default_rng(0)
    convolution, dense = (generator.random(s, np.float32) - 0.5 for s in ((10, 4), (37, 3)))
    layers = [Layer(convolution, "sigmoid", 6, 3, 2), Layer(dense, "linear")]
    batches = epoch.Batches(
        images=generator.integers(0, 256, (12, 36), np.uint8),
        size=6,
        targets=np.eye(3, dtype=np.float32)[np.arange(12) % 3],
        rates=np.ones(2, np.float32),
        warps=random_warps(12, 10, 0.1, 0.1, 0.1, generator),
        fields=make_fields(6),
    )
    memories = [np.zeros((2, *layer.weights.shape), np.float32) for layer in layers]
    return layers, memories, batches, Settings(softmax=True, dropout=0.1), generator


def require_agreement(compiled: Callable[..., Any]) -> None:
    """An edit to a primitive is not compiled, since a tuned body takes its place."""
    results = []
    for run in epoch.run, compiled:
        layers, *rest = example()
        results.append([run(layers, *rest), *(layer.weights for layer in layers)])
    if not all(
        np.allclose(a, b, 1e-4, 1e-5, equal_nan=True) for a, b in zip(*results, strict=True)
    ):
        raise CompileError(
            "compiled code no longer gives the results of digitlab/network. If you changed a "
            "function marked Primitive, its tuned body in digitlab/compiled needs that change too. "
            + WAY_OUT
        )


def explain(error: Exception) -> CompileError:
    """Numba's message runs to pages. It names the innermost place first, after the reason."""
    text = re.sub(r"\x1b\[\d+m", "", str(error))
    if not (place := PLACE.search(text)):
        return CompileError(f"the network did not compile:\n{text}\n{WAY_OUT}")
    path = Path(network.__file__).with_name(place[1])
    lines = (line.strip() for line in text[: text.index('File "')].splitlines())
    reason = ["", *(line for line in lines if not FILLER.match(line))][-1]
    return CompileError(
        f"Numba cannot compile digitlab/network/{path.name}, line {place[2]}:\n"
        f"    {linecache.getline(str(path), int(place[2])).strip()}\n{reason}\n{WAY_OUT}"
    )
