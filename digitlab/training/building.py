"""An untrained network for the `train` section of params.yaml."""

from numpy.random import Generator

from digitlab.model.network import Network
from digitlab.network.activations import ACTIVATIONS
from digitlab.network.architecture import Architecture, UnknownLayer, build, random_weights
from digitlab.network.arrays import Matrix, Shape
from digitlab.network.optimizers import OPTIMIZERS
from digitlab.settings.params import Train
from digitlab.support.errors import DigitlabError

MAX_WEIGHTS = 100_000_000


def architecture_of(params: Train) -> Architecture:
    values = [getattr(params, key) for key in Architecture._fields]
    return Architecture(*values)._replace(hidden=str(params.hidden))


def new_network(params: Train, shape: Shape, classes: int, generator: Generator) -> Network:
    for key, known in ("activation", ACTIVATIONS), ("optimizer", OPTIMIZERS):
        name = getattr(params, key)
        if name not in known:
            raise DigitlabError(f"train.{key} must be one of {', '.join(known)}, not {name!r}.")
    total = 0

    def new_weights(inputs: int, units: int) -> Matrix:
        nonlocal total
        total += (inputs + 1) * units
        refuse_over(MAX_WEIGHTS, total, "weights or more", "train.hidden and train.convolutions")
        return random_weights(inputs, units, params.init == "scaled", generator)

    architecture, dropout = architecture_of(params), params.dropout if params.epochs else 0
    try:
        layers = build(architecture, shape, classes, dropout, new_weights)
    except UnknownLayer as word:
        raise DigitlabError(
            f"train.convolutions holds {word}, which is no layer. 24c5s2 is a convolution with its "
            "channels, window and stride, and p2 is max-pooling."
        ) from None
    return Network(layers, shape, architecture)


def refuse_over(limit: int, count: int, things: str, keys: str) -> None:
    if count > limit:
        raise DigitlabError(f"{keys} give {count:,} {things}, and the limit is {limit:,}.")
