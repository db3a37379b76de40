"""A network as JSON and named arrays, which is how a model file holds it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from digitlab.model.scoring import Network
from digitlab.network.activations import ACTIVATIONS
from digitlab.network.architecture import Architecture, blank_weights, build
from digitlab.network.arrays import Matrix
from digitlab.network.layers import KINDS, Layer, layer_forward


class Lacking(Exception):
    """The network uses something that this copy of the code does not have."""

    def __init__(self, thing: str, name: str, file: str) -> None:
        super().__init__(
            f"uses the {thing} {name!r}, which this copy of digitlab lacks. Use it in the project "
            f"that trained it, or add that {thing} to digitlab/network/{file}."
        )


def stored(network: Network) -> tuple[dict[str, Any], dict[str, Matrix]]:
    """Return JSON, in which a layer lists the fields that it uses, and the arrays that it names."""
    entries: list[dict[str, Any]] = []
    arrays: dict[str, Matrix] = {}
    for layer in network.layers:
        entry = {}
        for field, value in layer._asdict().items():
            if np.array_equal(value, Layer._field_defaults.get(field, np.nan)):
                continue
            if isinstance(value, np.ndarray):
                name = f"{field}_{sum(field in earlier for earlier in entries)}"
                arrays[name] = value
                entry[field] = name
            else:
                entry[field] = value
        entries.append(entry)
    architecture = network.architecture._asdict()
    return {"shape": network.shape, "architecture": architecture, "layers": entries}, arrays


def restored(about: dict[str, Any], arrays: Mapping[str, Matrix]) -> Network:
    """Undo `stored`. This takes the network's entries out of `about`."""
    if "layers" in about:
        layers = [_layer(entry, arrays) for entry in about.pop("layers")]
        # The architecture only describes the layers, so keys that we do not know do no harm.
        keys = about.pop("architecture")
        architecture = Architecture(**{k: keys[k] for k in Architecture._fields if k in keys})
        network = Network(layers, tuple(about.pop("shape")), architecture)
    else:
        network = _from_format_1_or_2(about, arrays)
    _check(network)
    return network


def _layer(entry: dict[str, Any], arrays: Mapping[str, Matrix]) -> Layer:
    if entry["kind"] not in KINDS:
        raise Lacking("kind of layer", entry["kind"], "layers.py")
    fields: dict[str, Any] = {}
    for field, value in entry.items():
        if field not in Layer._fields:
            raise Lacking("field of Layer", field, "layers.py")
        if Layer.__annotations__[field] == Matrix:
            value = np.ascontiguousarray(arrays[value], np.float32)
        fields[field] = tuple(value) if isinstance(value, list) else value
    return Layer(**fields)


def _from_format_1_or_2(about: dict[str, Any], arrays: Mapping[str, Matrix]) -> Network:
    """These formats hold the words of params.yaml, and a matrix for each layer of units."""
    count = sum(name.startswith("weights_") for name in arrays)
    weights = [arrays[f"weights_{number}"] for number in range(count)]
    convolutions, size = about.pop("convolutions", "none"), about.pop("size")
    hidden = [str(matrix.shape[1]) for matrix in weights[convolutions.count("c") : -1]]
    architecture = Architecture(
        convolutions=convolutions,
        hidden="-".join(hidden) or "none",
        activation=about.pop("activation"),
        loss="cross_entropy" if about.pop("softmax") else "squared_error",
    )
    shape = size, size, 1
    layers = build(architecture, shape, weights[-1].shape[1], 0, blank_weights)
    network = Network(layers, shape, architecture)
    network.fill(weights)
    return network


def _check(network: Network) -> None:
    """Pass a blank image through it, to see that each layer fits the one below."""
    if not all(np.isfinite(array).all() for array in network.arrays):
        raise ValueError("a weight is not a number")
    x = np.zeros((1, *network.shape), np.float32)
    for layer in network.layers:
        if layer.activation not in ACTIVATIONS:
            raise Lacking("activation", layer.activation, "activations.py")
        x, _ = layer_forward(layer, x, training=False, generator=np.random.default_rng(0))
        if x.shape[1:] != layer.shape:
            raise ValueError("a layer does not give the output that it states")
