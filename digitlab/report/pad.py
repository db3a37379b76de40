"""A network in the form that the report's drawing pad runs."""

import base64
from typing import Any

import numpy as np
from numpy.typing import NDArray

from digitlab.model.scoring import Network
from digitlab.network.activations import ACTIVATIONS
from digitlab.records.image_format import writing_fraction
from digitlab.records.splits import Splits

MOST_WEIGHTS = 800_000  # These take 4 MB of the page.
# An activation goes to the page as a table of its outputs, so a learner's new one runs there too.
# The table's inputs are the sinh of evenly spaced numbers: close together near 0, and reaching far.
TABLE_REACH, TABLE_STEPS = 8, 2**14


def pad_data(network: Network, splits: Splits) -> dict[str, Any]:
    count = sum(array.size for array in network.arrays)
    if count > MOST_WEIGHTS:
        return {
            "problem": f"This network has {count:,} weights, and the page has room for "
            f"{MOST_WEIGHTS:,}. `digitlab predict` reads a drawing with it."
        }
    layers = [
        {
            name: _encoded(value) if isinstance(value, np.ndarray) else value
            for name, value in layer._asdict().items()
        }
        for layer in network.layers
    ]
    z = np.sinh(np.linspace(-TABLE_REACH, TABLE_REACH, TABLE_STEPS + 1))
    names = sorted({layer.activation for layer in network.layers if layer.kind == "activation"})
    image_format = splits.image_format
    return {
        "layers": layers,
        "tables": {name: _encoded(ACTIVATIONS[name](z)[0]) for name in names},
        "tableReach": TABLE_REACH,
        "softmax": network.softmax,
        "probe": network.probe(),
        "shape": network.shape,
        "threshold": splits.threshold,
        "handwriting": image_format["handwriting"],
        # A written character fills this fraction of an image, and has its centre of mass here.
        "box": writing_fraction(image_format),
        "centre": [
            (image_format[side] // 2 + 0.5) / image_format[side] for side in ("width", "height")
        ],
    }


def _encoded(array: NDArray[Any]) -> str:
    return base64.b64encode(np.asarray(array, "<f4").tobytes()).decode()
