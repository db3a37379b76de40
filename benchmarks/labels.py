"""Finding labels that were changed on purpose, beside cleanlab."""

from dataclasses import replace
from time import perf_counter

import numpy as np

from benchmarks.common import changed, dataset, peer, scratch, show, splits_of
from digitlab.evaluation.results import Results
from digitlab.evaluation.suspects import find_suspects
from digitlab.settings.params import Train
from digitlab.settings.recipes import ARTICLE, BEST, FAST
from digitlab.training.recording import train

COUNT, FOLDS = 60_000, 5
AUDIT = changed(FAST, epochs=30, weight_decay=0.1, rotate=10, stretch=0.1, shift=0.05, elastic=0.03)
LOOK_ALIKES = np.array([0, 1, 2, 5, 9, 3, 6, 7, 8, 4])
CASES = [
    ("MNIST", 0.05, False),
    ("MNIST", 0.01, False),
    ("MNIST", 0.2, False),
    ("MNIST", 0.05, True),
    ("Fashion-MNIST", 0.05, False),
]


def spoiled(data, share, look_alikes):
    generator, labels = np.random.default_rng(0), data.labels.copy()
    pool = np.flatnonzero(LOOK_ALIKES[labels[:COUNT]] != labels[:COUNT]) if look_alikes else COUNT
    rows = generator.choice(pool, round(share * COUNT), replace=False)
    random = (labels[rows] + generator.integers(1, 10, len(rows))) % 10
    labels[rows] = LOOK_ALIKES[labels[rows]] if look_alikes else random
    return replace(data, labels=labels)


def suspects_of(splits, recipe):
    examples = splits.examples("train"), splits.examples("validation")
    network, history = train(Train(**recipe["train"], seed=0), *examples, 10)
    return find_suspects(Results(splits, network.scores(splits.inputs)), history)


def by_digitlab(splits, recipe):
    start = perf_counter()
    suspects = suspects_of(splits, recipe)
    return suspects.order[suspects.order < COUNT], suspects.flagged[:COUNT], perf_counter() - start


def by_cleanlab(splits, recipe):
    """With a recipe, our trainer makes the cross-validated scores."""
    folder, inputs, labels = scratch(), splits.inputs[:COUNT], splits.labels[:COUNT]
    np.save(folder / "inputs", inputs)
    np.save(folder / "labels", labels)
    start = perf_counter()
    if recipe:
        scores, folds = np.zeros((COUNT, 10)), np.random.default_rng(0).permutation(COUNT) % FOLDS
        for held in (folds == fold for fold in range(FOLDS)):
            examples = (inputs[~held], labels[~held]), (inputs[held], labels[held])
            network, _ = train(Train(**recipe["train"], seed=0), *examples, 10)
            scores[held] = network.scores(inputs[held])
        np.save(folder / "scores", scores)
    seconds = perf_counter() - start
    _, result = peer("with_cleanlab", folder)
    return np.array(result["order"]), np.array(result["flagged"]), seconds + result["seconds"]


METHODS = {
    "digitlab, audit setting": (by_digitlab, AUDIT),
    "digitlab, `fast`": (by_digitlab, FAST),
    "cleanlab, scikit-learn folds": (by_cleanlab, None),
    "cleanlab, our `fast` folds": (by_cleanlab, FAST),
    "cleanlab, our audit folds": (by_cleanlab, AUDIT),
}


def labels():
    rows = []
    for source, share, look_alikes in CASES:
        splits = splits_of(spoiled(dataset(source), share, look_alikes), FAST)
        planted = (splits.labels != dataset(source).labels[splits.rows])[:COUNT]
        case = f"{source}, {share:.0%} {'look-alike swaps' if look_alikes else 'at random'}"
        for name, (method, recipe) in METHODS.items():
            order, flagged, seconds = method(splits, recipe)
            found = planted[order[: planted.sum()]], planted[flagged], flagged[planted]
            rows.append([case, name, *(f"{each.mean():.1%}" for each in found), f"{seconds:.1f} s"])
            case = ""
    show("Planted labels", ["Case", "", "Top k", "Precision", "Recall", "Time"], rows)


def clean_labels():
    rows = []
    for name, recipe in {"article": ARTICLE, "fast": FAST, "audit": AUDIT, "best": BEST}.items():
        flags = (
            suspects_of(splits_of(dataset(s), recipe), recipe).flagged for s in ("sample", "MNIST")
        )
        rows.append([name, *(f"{f.sum()} of {len(f):,} ({f.mean():.2%})" for f in flags)])
    show("Flags on unchanged labels", ["", "Sample", "MNIST"], rows)
