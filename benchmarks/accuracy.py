"""The accuracy of each recipe, and of each rung of the ladder in docs/recipes.md."""

from time import perf_counter

from benchmarks.common import accuracy, changed, dataset, percent, show, splits_of, trained_on
from digitlab.records.splits import SPLITS
from digitlab.settings.recipes import ARTICLE, BEST, FAST, GOOD

ALL_IMAGES = {"train_per_class": "all", "validation_per_class": "10%", "test_per_class": "all"}
MODERN = {"gradient": "exact", "init": "scaled", "activation": "relu", "loss": "cross_entropy"}
MODERN |= {"batch_size": 128, "optimizer": "adamw", "learning_rate": 0.008, "hidden": "256-128"}
DISTORTED = {"rotate": 12, "stretch": 0.12, "shift": 0.05, "elastic": 0.06, "weight_decay": 0.1}
LARGE = {
    "size": 28,
    "hidden": "1024-512",
    "batch_size": 256,
    "learning_rate": 0.002,
    "warmup": 0.05,
}
LADDER = {  # a rung changes the one before it, or is a recipe
    "The article": {},
    "Grey levels at 14 x 14": {"threshold": "none", "size": 14},
    "All of MNIST, shuffled": ALL_IMAGES | {"epochs": 4, "shuffle": True},
    "ReLU, cross-entropy, AdamW and width": MODERN,
    "A schedule and label smoothing": {
        "schedule": "linear",
        "warmup": 0.15,
        "label_smoothing": 0.1,
    },
    "Distortion and size: the best without convolutions": DISTORTED | LARGE | {"epochs": 140},
    "Convolutions": "fast",
    "Longer, with more distortion": "good",
    "Deeper and longer": "best",
}
FASHION = {"convolutions": "24c3-32c3s2-64c3-64c3s2", "hidden": 256, "dropout": 0.3, "epochs": 18}
FASHION |= {"optimizer": "adamw", "batch_size": 128, "learning_rate": 0.004, "warmup": 0.15}
FASHION = changed(GOOD, **FASHION, rotate=0, stretch=0, shift=0.03)


def accuracies(source, recipe, seeds, names=SPLITS):
    splits = splits_of(dataset(source), recipe)
    networks = [trained_on(*splits.examples("train"), recipe, seed) for seed in range(seeds)]
    return [
        percent([accuracy(network, examples) for network in networks])
        for examples in map(splits.examples, names)
    ]


def recipes():
    runs = [("article", ARTICLE, "sample", 20), ("fast", FAST, "sample", 5)]
    runs += [("good", GOOD, "sample", 3), ("best", BEST, "sample", 1)]
    for threshold in 16, 64, 128:
        name = f"article, threshold {threshold}"
        runs.append((name, changed(ARTICLE, threshold=threshold), "sample", 20))
    runs.append(("article, exact gradient", changed(ARTICLE, gradient="exact"), "sample", 20))
    runs.append(("article, early stop", changed(ARTICLE, stop_below=0.001), "sample", 20))
    rows = [[name, data, n, *accuracies(data, recipe, n)] for name, recipe, data, n in runs]
    show("Accuracy: mean ± standard deviation", ["Recipe", "Source", "Seeds", *SPLITS], rows)


def rungs():
    """Each rung's name and command, and its parameters unless it is a recipe."""
    recipe = ARTICLE
    for rung, changes in LADDER.items():
        if isinstance(changes, str):
            yield rung, f"digitlab recipe {changes} && dvc exp run", None
            continue
        recipe = changed(recipe, **changes)
        keys = {key: f"{section}.{key}" for section in recipe for key in recipe[section]}
        options = [f"{keys[key]}={str(value).lower()}" for key, value in changes.items()]
        options += ["data.source=data/sources/mnist.yaml"] if "test_per_class" in changes else []
        yield rung, " -S ".join(["dvc exp run", *options]), recipe


def ladder():
    """The recipes' own figures come from `whole_stage.py`."""
    rows = [
        [
            rung,
            f"`{command}`",
            *(accuracies("MNIST", recipe, 1, SPLITS[1:]) if recipe else ["", ""]),
        ]
        for rung, command, recipe in rungs()
    ]
    show("The ladder, at seed 0", ["Change", "Command", "Validation", "Test"], rows)


def fashion():
    start = perf_counter()
    row = [*accuracies("Fashion-MNIST", FASHION, 1), f"{perf_counter() - start:.0f} s"]
    show("Fashion-MNIST, seed 0", [*SPLITS, "Time"], [row])
