"""Named sets of parameter values, and writing them into `params.yaml`."""

from pathlib import Path
from typing import Any

from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from digitlab.support.errors import DigitlabError
from digitlab.support.yaml import parse_yaml, write_yaml

SAMPLE = "data/sources/mnist-sample"
KEPT = {"seed": 0, "compiled": True}  # the keys of `train` that no recipe sets
# The keys that the params.yaml of an earlier release may lack, and what that means.
SINCE_0_1 = {
    "train.compiled": True,
    "train.start_from": "none",
    "train.convolutions": "none",
    "train.batch_norm": False,
    "train.keep": "last",
    "train.patience": "none",
    "preprocess.fold": 0,
}
Sections = dict[str, dict[str, Any]]


def _changed(recipe: Sections, **changes: dict[str, Any]) -> Sections:
    return {section: values | changes.get(section, {}) for section, values in recipe.items()}


ARTICLE: Sections = {
    "preprocess": {
        "size": 7,
        "threshold": 32,
        "train_per_class": 100,
        "validation_per_class": 100,
        "test_per_class": 100,
        "fold": 0,
    },
    "train": {
        "start_from": "none",
        "convolutions": "none",
        "batch_norm": False,
        "hidden": "19-19",
        "activation": "sigmoid",
        "init": "uniform",
        "loss": "squared_error",
        "label_smoothing": 0,
        "dropout": 0,
        "epochs": 30,
        "min_steps": 0,
        "batch_size": 1,
        "shuffle": False,
        "stop_below": "none",
        "keep": "last",
        "patience": "none",
        "gradient": "article",
        "optimizer": "sgd",
        "learning_rate": 0.1,
        "momentum": 0,
        "weight_decay": 0,
        "schedule": "constant",
        "warmup": 0,
        "rotate": 0,
        "stretch": 0,
        "shift": 0,
        "elastic": 0,
    },
}
DEFAULTS = _changed(ARTICLE, train=KEPT)
DEFAULTS |= {"data": {"source": SAMPLE}, "analyze": {"errors_per_class": 10}}
FAST = _changed(
    ARTICLE,
    preprocess={
        "size": 28,
        "threshold": "none",
        "train_per_class": "all",
        "validation_per_class": "10%",
        "test_per_class": "all",
    },
    train={
        "convolutions": "16c5s2-32c3s2",
        "hidden": 48,
        "activation": "relu",
        "init": "scaled",
        "loss": "cross_entropy",
        "label_smoothing": 0.1,
        "epochs": 2,
        "min_steps": 150,
        "batch_size": 256,
        "shuffle": True,
        "gradient": "exact",
        "optimizer": "muon",
        "learning_rate": 0.03,
        "weight_decay": 0.1,
        "schedule": "linear",
        "warmup": 0.2,
        "rotate": 6,
        "stretch": 0.06,
        "shift": 0.03,
    },
)
GOOD = _changed(
    FAST,
    train={
        "hidden": 128,
        "epochs": 7,
        "min_steps": 300,
        "learning_rate": 0.02,
        "warmup": 0.1,
        "rotate": 10,
        "stretch": 0.1,
        "shift": 0.06,
    },
)
BEST = _changed(
    GOOD,
    train={
        "convolutions": "32c5s2-48c3-64c3s2-96c3s2",
        "epochs": 26,
        "min_steps": 1000,
        "learning_rate": 0.008,
        "elastic": 0.04,
    },
)
ADAPT = _changed(
    BEST,
    train={
        "start_from": "models/mnist.npz",
        "epochs": 5,
        "min_steps": 400,
        "batch_size": 32,
        "optimizer": "adamw",
        "learning_rate": 0.001,
    },
)
RECIPES = {
    "article": ("the article's experiment: 1,000 images of 7 x 7 bits, one at a time", ARTICLE),
    "fast": ("all images, two convolutions and Muon: trains in seconds", FAST),
    "good": ("more epochs and stronger distortion: trains in a quarter of a minute", GOOD),
    "best": ("a deeper network, for longer: trains in minutes", BEST),
    "adapt": ("the shipped MNIST model, trained further: for a few digits of your own", ADAPT),
}


def read_params(path: Path) -> Any:
    """The file with its comments. Its values are not checked, so a recipe can repair them."""
    params = parse_yaml(path.read_bytes(), path, keep_comments=True)
    if not isinstance(params, dict) or not all(isinstance(v, dict) for v in params.values()):
        raise DigitlabError(f"{path} has lost its sections. `git restore` brings it back.")
    return params


def write_params(path: Path, sections: Sections) -> None:
    """Give these sections exactly these keys. Comments, the seed and other sections stay."""
    params = read_params(path)
    for name, values in sections.items():
        section = params.setdefault(name, {})
        if name == "train":
            values = {key: section.get(key, default) for key, default in KEPT.items()} | values
        for key in set(section) - set(values):
            del section[key]
        section.update(values)
        if isinstance(section.get("hidden"), str):  # so that an edit to 1024-64-32 makes no date
            section["hidden"] = DoubleQuotedScalarString(section["hidden"])
    write_yaml(path, params)
