"""The whole `train` stage, start-up included, beside each peer's whole script."""

import sys
from statistics import median

from benchmarks.common import (
    SOURCES,
    dataset,
    new_project,
    peer,
    percent,
    run,
    save_work,
    set_seed,
    show,
    splits_of,
    spread,
)
from digitlab.model.file import MODEL, Model
from digitlab.settings.recipes import BEST, FAST

STAGE = sys.executable, "-m", "stages.train"


def race(name, recipe, seeds, peers, peer_runs):
    project = new_project(SOURCES["MNIST"])
    run("dvc", "repro", "train", cwd=project)  # compiles, if this machine never has
    run("digitlab", "recipe", name, cwd=project)
    run("dvc", "repro", "preprocess", cwd=project)
    folder = save_work(splits_of(dataset("MNIST"), recipe), recipe)

    seconds = {name: [] for name in ("digitlab", *peers)}
    accuracies = {"digitlab": []}
    for seed in range(seeds):
        set_seed(project, seed)
        seconds["digitlab"].append(run(*STAGE, cwd=project)[0])
        accuracies["digitlab"].append(Model.load(project / MODEL).test_accuracy)
        for each, script in peers.items() if seed < peer_runs else ():
            taken, result = peer(script, folder, 1)
            seconds[each].append(taken)
            accuracies[each] = result["accuracies"]
    ours = median(seconds["digitlab"])
    rows = [
        [each, spread(times), f"{median(times) / ours:.1f}", percent(accuracies[each])]
        for each, times in seconds.items()
    ]
    show(f"The {name} recipe, as a whole process", ["", "Time", "Ratio", "Test accuracy"], rows)


def fast():
    peers = {"JAX": "with_jax", "PyTorch": "with_torch", "scikit-learn": "with_sklearn"}
    race("fast", FAST, 5, peers, 5)


def best():
    race("best", BEST, 3, {"PyTorch": "with_torch"}, 1)
