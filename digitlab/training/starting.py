"""Starting from a trained model, as `train.start_from` asks."""

import sys
from pathlib import Path

import numpy as np

from digitlab.errors import DigitlabError, listed
from digitlab.model.file import Model
from digitlab.model.scoring import Network, shape_of
from digitlab.network.architecture import random_weights
from digitlab.network.arrays import Matrix
from digitlab.records.image_format import writing_fraction
from digitlab.records.splits import Splits
from digitlab.settings.params import Train
from digitlab.training.building import architecture_of, new_network

# A note is printed if the fraction of an image that its writing spans differs by more than this.
OTHER_FRAMING = 0.15


def starting_model(params: Train) -> Model | None:
    return None if params.start_from == "none" else Model.load(Path(params.start_from))


def starting_weights(params: Train, splits: Splits) -> list[Matrix] | None:
    """Return the model's weights, with an output for each of this source's classes."""
    model = starting_model(params)
    if not model:
        return None
    _refuse_contradictions(model, params, splits)
    new = [name for name in splits.classes if name not in model.classes]
    if new and not params.epochs:
        raise DigitlabError(
            f"{params.start_from} has no class {listed(new)}, so it must be trained: "
            f"raise train.epochs from 0. Its classes are {listed(model.classes, 12)}."
        )

    *lower, top = model.network.arrays
    generator = np.random.default_rng(params.seed)
    outputs = random_weights(len(top) - 1, len(splits.classes), generator, scaled=True)
    for number, name in enumerate(splits.classes):
        if name in model.classes:
            outputs[:, number] = top[:, model.classes.index(name)]
    _print_differences(model, params, splits)
    return [*lower, outputs]


def _print_differences(model: Model, params: Train, splits: Splits) -> None:
    notes = []
    if not len(model.learnt):
        notes.append(
            f"{params.start_from} is too old to know which images it has learnt. If this source "
            "holds any of them, the validation and test figures are too high. Train it again."
        )
    new = [name for name in splits.classes if name not in model.classes]
    if new:
        notes.append(f"These classes start with fresh outputs: {listed(new)}.")
    unused = [name for name in model.classes if name not in splits.classes]
    if unused:
        notes.append(f"This source lacks {listed(unused)}, so those are never answered.")
    ours, theirs = writing_fraction(splits.image_format), writing_fraction(model.image_format)
    if abs(ours - theirs) > OTHER_FRAMING:
        notes.append(
            f"Writing spans {ours:.0%} of these images and {theirs:.0%} of the model's, "
            "so it will need more training."
        )
    for note in notes:
        print(note, file=sys.stderr)


def _refuse_contradictions(model: Model, params: Train, splits: Splits) -> None:
    network, asked = model.network, architecture_of(params)
    pairs = {
        "preprocess.size": (max(splits.inputs.shape[1:3]), network.size),
        "preprocess.threshold": (splits.threshold or "none", model.threshold or "none"),
    }
    for key, ours, theirs in zip(asked._fields, asked, network.architecture, strict=True):
        pairs[f"train.{key}"] = str(ours).lower(), str(theirs).lower()
    wrong = [
        f"{key}: {theirs} (not {ours})" for key, (ours, theirs) in pairs.items() if ours != theirs
    ]
    if wrong:
        raise DigitlabError(
            f"train.start_from is {params.start_from}, which needs {', '.join(wrong)}."
        )

    shape, generator = shape_of(splits.inputs), np.random.default_rng(0)
    if _outline(new_network(params, shape, len(model.classes), generator)) != _outline(network):
        raise DigitlabError(
            f"{params.start_from} has other layers than these parameters give. It was made for "
            "images of another shape, or by another digitlab/network/architecture.py."
        )


def _outline(network: Network) -> list[object]:
    """Return what must match for one network to take another's weights. Dropout may differ."""
    layers = [layer for layer in network.layers if layer.kind != "dropout"]
    return [network.shape, *((layer.kind, layer.shape, layer.weights.shape) for layer in layers)]
