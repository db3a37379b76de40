"""The accuracy of each recipe, and of each rung of the ladder in docs/recipes.md."""

from time import perf_counter

from benchmarks.common import accuracy, changed, dataset, percent, splits_of, trained_on
from benchmarks.tables import write_table
from digitlab.records.splits import SPLITS
from digitlab.settings.recipes import ARTICLE, BEST, FAST, GOOD

ALL_IMAGES = {"train_per_class": "all", "validation_per_class": "10%", "test_per_class": "all"}
MODERN = {"gradient": "exact", "init": "scaled", "activation": "relu", "loss": "cross_entropy"}
MODERN |= {"batch_size": 128, "optimizer": "adamw", "learning_rate": 0.008, "hidden": "256-128"}
AUGMENTED = {"rotate": 12, "stretch": 0.12, "shift": 0.05, "elastic": 0.06, "weight_decay": 0.1}
LARGE = {
    "size": 28,
    "hidden": "1024-512",
    "batch_size": 256,
    "learning_rate": 0.002,
    "warmup": 0.05,
}
LADDER = {  # Each rung changes the one before it.
    "The article": {},
    "Grey levels at 14 x 14": {"threshold": "none", "size": 14},
    "All of MNIST, shuffled": ALL_IMAGES | {"epochs": 4, "shuffle": True},
    "ReLU, cross-entropy, AdamW and width": MODERN,
    "A schedule and label smoothing": {
        "schedule": "linear",
        "warmup": 0.15,
        "label_smoothing": 0.1,
    },
    "Augmentation, and a larger network": AUGMENTED | LARGE | {"epochs": 140},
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
    runs = {"`fast`": (FAST, 5), "`good`": (GOOD, 3), "`best`": (BEST, 1)}
    rows = [
        [name, seeds, *accuracies("sample", recipe, seeds, SPLITS[1:])]
        for name, (recipe, seeds) in runs.items()
    ]
    write_table("sample-accuracy", ["Recipe", "Seeds", "Validation", "Test"], rows)

    variants = {"The defaults: threshold 32": ARTICLE}
    variants |= {f"Threshold {level}": changed(ARTICLE, threshold=level) for level in (16, 64, 128)}
    variants["Exact gradient"] = changed(ARTICLE, gradient="exact")
    variants["Early stop"] = changed(ARTICLE, stop_below=0.001)
    rows = [[name, *accuracies("sample", recipe, 20)] for name, recipe in variants.items()]
    write_table("article-accuracy", ["Setting", "Train", "Validation", "Test"], rows)


def rungs():
    """Yield each rung's name, command and parameters."""
    recipe = ARTICLE
    for rung, changes in LADDER.items():
        recipe = changed(recipe, **changes)
        keys = {key: f"{section}.{key}" for section in recipe for key in recipe[section]}
        options = [f"{keys[key]}={str(value).lower()}" for key, value in changes.items()]
        options += ["data.source=data/sources/mnist.yaml"] if "test_per_class" in changes else []
        yield rung, " -S ".join(["dvc exp run", *options]), recipe


def ladder():
    rows = [
        [rung, f"`{command}`", *accuracies("MNIST", recipe, 1, SPLITS[1:])]
        for rung, command, recipe in rungs()
    ]
    write_table("ladder", ["Change", "Command", "Validation", "Test"], rows)


def fashion():
    start = perf_counter()
    row = [*accuracies("Fashion-MNIST", FASHION, 1, SPLITS[1:]), f"{perf_counter() - start:.0f} s"]
    write_table("fashion", ["Validation", "Test", "Time"], [row])
