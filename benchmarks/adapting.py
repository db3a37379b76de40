"""Starting from the shipped model on a few real pictures, from DIGITLAB_TEST_DATA."""

import os
from pathlib import Path

from benchmarks.common import accuracy, changed, percent, splits_of
from benchmarks.tables import write_table
from digitlab.settings.params import Train
from digitlab.settings.recipes import ADAPT, BEST, GOOD
from digitlab.sources.decode import decode
from digitlab.training.starting import starting_weights
from digitlab.training.train import train

WAYS = {
    "The shipped model as it is": (changed(ADAPT, epochs=0), 1),
    "`good`, from scratch": (GOOD, 3),
    "`best`, from scratch": (BEST, 1),
    "`adapt`": (ADAPT, 3),
}


def adapting():
    if "DIGITLAB_TEST_DATA" not in os.environ:
        return print("Set DIGITLAB_TEST_DATA to measure `adapt`.")
    folder = Path(os.environ["DIGITLAB_TEST_DATA"], "real/cheque-digits")
    splits, rows = splits_of(decode(folder), ADAPT), []
    examples = splits.examples("train"), splits.examples("validation")
    for name, (recipe, seeds) in WAYS.items():
        runs = (Train(**recipe["train"], seed=seed) for seed in range(seeds))
        networks = [train(p, *examples, 10, weights=starting_weights(p, splits))[0] for p in runs]
        tests = [accuracy(network, splits.examples("test")) for network in networks]
        rows.append([name, seeds, percent(tests)])
    write_table("adapting", ["Network", "Seeds", "Test"], rows)
