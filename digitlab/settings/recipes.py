"""Named sets of parameter values, and writing them into `params.yaml`."""

from pathlib import Path
from typing import Any

from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from digitlab.errors import DigitlabError
from digitlab.settings.params import Analyze, Preprocess, Train
from digitlab.storage.yaml import parse_yaml, write_yaml

SAMPLE = "data/sources/mnist-sample"
Sections = dict[str, dict[str, Any]]
DEFAULTS: Sections = {
    "data": {"source": SAMPLE},
    "preprocess": Preprocess.defaults(),
    "train": Train.defaults(),
    "analyze": Analyze.defaults(),
}
# No recipe sets these keys of `train`.
USERS_KEYS = ("seed", "compiled")


def _changed(recipe: Sections, **changes: dict[str, Any]) -> Sections:
    return {section: values | changes.get(section, {}) for section, values in recipe.items()}


ARTICLE: Sections = {
    "preprocess": Preprocess.defaults(),
    "train": {key: value for key, value in Train.defaults().items() if key not in USERS_KEYS},
}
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
    "good": ("more epochs and stronger augmentation: trains in a quarter of a minute", GOOD),
    "best": ("a deeper network, for longer: trains in minutes", BEST),
    "adapt": ("the shipped MNIST model, trained further: for a few digits of your own", ADAPT),
}


def read_params(path: Path) -> Any:
    """Return the file with its comments. No value is checked, so a recipe can repair them."""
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
            values = {key: section.get(key, DEFAULTS[name][key]) for key in USERS_KEYS} | values
        for key in set(section) - set(values):
            del section[key]
        section.update(values)
        # Without quotes, DVC would take a later edit such as 1024-64-32 for a date.
        if isinstance(section.get("hidden"), str):
            section["hidden"] = DoubleQuotedScalarString(section["hidden"])
    write_yaml(path, params)
