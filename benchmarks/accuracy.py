"""The accuracy of each recipe, and of each rung of the ladder in docs/recipes.md."""

from benchmarks.common import accuracy, changed, dataset, percent, show, splits_of, trained
from digitlab.settings.recipes import ARTICLE, BEST, FAST
from digitlab.support.splits import SPLITS

ALL_IMAGES = {"train_per_class": "all", "validation_per_class": "10%", "test_per_class": "all"}
LADDER = {
    "The article": {},
    "The exact gradient": {"gradient": "exact"},
    "Grey levels": {"threshold": "none"},
    "14 x 14 pixels": {"size": 14},
    "All of MNIST": ALL_IMAGES,
    "Fewer epochs": {"epochs": 4},
    "Shuffling": {"shuffle": True},
    "Scaled weights": {"init": "scaled"},
    "Wider layers": {"hidden": "256-128"},
    "Mini-batches": {"batch_size": 128},
    "Cross-entropy": {"loss": "cross_entropy"},
    "ReLU": {"activation": "relu"},
    "AdamW": {"optimizer": "adamw", "learning_rate": 0.008},
    "A schedule": {"schedule": "linear", "warmup": 0.15},
    "Label smoothing: `fast`": {"label_smoothing": 0.1},
    "Longer training": {"epochs": 30, "learning_rate": 0.002, "warmup": 0.05},
    "Affine distortion": {"rotate": 12, "stretch": 0.12, "shift": 0.05},
    "All 28 x 28 pixels": {"size": 28},
    "A larger network": {"hidden": "1024-512", "batch_size": 256},
    "Elastic distortion": {"elastic": 0.06},
    "Weight decay": {"weight_decay": 0.1},
    "Longer still: `best`": {"epochs": 140},
}
FASHION = changed(FAST, size=28, hidden="512-256", epochs=40, batch_size=256, learning_rate=0.002)
FASHION = changed(FASHION, weight_decay=0.05, shift=0.02)


def accuracies(source, recipe, seeds, names=SPLITS):
    splits = splits_of(dataset(source), recipe)
    networks = [trained(splits, recipe, seed) for seed in range(seeds)]
    return [
        percent([accuracy(network, examples) for network in networks])
        for examples in map(splits.examples, names)
    ]


def recipes():
    runs = [("article", ARTICLE, "sample", 20), ("fast", FAST, "sample", 5)]
    runs += [("fast", FAST, "MNIST", 5), ("best", BEST, "sample", 3), ("best", BEST, "MNIST", 3)]
    for threshold in 16, 64, 128:
        name = f"article, threshold {threshold}"
        runs.append((name, changed(ARTICLE, threshold=threshold), "sample", 20))
    runs.append(("article, exact gradient", changed(ARTICLE, gradient="exact"), "sample", 20))
    runs.append(("article, early stop", changed(ARTICLE, stop_below=0.001), "sample", 20))
    rows = [[name, data, n, *accuracies(data, recipe, n)] for name, recipe, data, n in runs]
    show("Accuracy: mean ± standard deviation", ["Recipe", "Source", "Seeds", *SPLITS], rows)


def ladder():
    recipe, rows = ARTICLE, []
    for rung, changes in LADDER.items():
        recipe = changed(recipe, **changes)
        keys = {key: f"{section}.{key}" for section in recipe for key in recipe[section]}
        options = "".join(f" -S {keys[key]}={str(value).lower()}" for key, value in changes.items())
        options += " -S data.source=data/sources/mnist.yaml" * (changes is ALL_IMAGES)
        rows.append([rung, f"`dvc exp run{options}`", *accuracies("MNIST", recipe, 1, SPLITS[1:])])
    show("The ladder, at seed 0", ["Change", "Command", "Validation", "Test"], rows)


def fashion():
    show("Fashion-MNIST, 3 seeds", SPLITS, [accuracies("Fashion-MNIST", FASHION, 3)])
