"""Time to accuracy: the whole `train` stage, start-up included, beside a peer's whole script."""

import shutil
import sys
from pathlib import Path
from statistics import median

from benchmarks.common import (
    ROOT,
    SOURCES,
    accuracy,
    changed,
    dataset,
    new_project,
    peer,
    percent,
    run,
    save_work,
    set_seed,
    splits_of,
    spread,
)
from benchmarks.tables import write_table
from digitlab.model.file import MODEL, Model
from digitlab.settings.recipes import BEST, FAST, GOOD

STAGE = sys.executable, "-m", "stages.train"
FORMS = {
    "PyTorch": ["with_torch"],
    "PyTorch, compiled": ["with_torch", "compile"],
    "JAX": ["with_jax"],
}
if Path("/proc/cpuinfo").exists() and "_bf16" in Path("/proc/cpuinfo").read_text():
    FORMS |= {
        f"{name}, bfloat16": [*form, "bfloat16"] for name, form in FORMS.items() if name != "JAX"
    }
PROBE_BATCHES = 24


def fastest_form(recipe, splits):
    """Try each form of each peer briefly, and choose the one whose whole run would be shortest."""
    images = PROBE_BATCHES * recipe["train"]["batch_size"]
    short = changed(recipe, epochs=1, train_per_class=images // 10 + 1, test_per_class=25)
    folder = save_work(splits_of(dataset("MNIST"), short), short)
    trials, likely = splits.counts[0] * recipe["train"]["epochs"] / images, {}
    for name, (script, *options) in FORMS.items():
        if "compile" in options:
            peer(script, folder, 1, *options)  # fills its cache, as ours is filled
        whole, result = peer(script, folder, 3, *options)
        pace = min(result["seconds"])
        likely[name] = whole - 3 * pace + trials * pace
    return min(likely, key=likely.get)


def race(name, recipe, seeds, peer_runs):
    project = new_project(SOURCES["MNIST"])
    run("dvc", "repro", "train", cwd=project)  # compiles, if this machine never has
    run("digitlab", "recipe", name, cwd=project)
    run("dvc", "repro", "preprocess", cwd=project)
    splits = splits_of(dataset("MNIST"), recipe)
    form = fastest_form(recipe, splits)

    ours, theirs, models, accuracies = [], [], [], []
    for seed in range(seeds):
        set_seed(project, seed)
        ours.append(run(*STAGE, cwd=project)[0])
        (ROOT / "build").mkdir(exist_ok=True)
        models.append(
            Model.load(Path(shutil.copy(project / MODEL, ROOT / f"build/{name}-{seed}.npz")))
        )
        if seed < peer_runs:
            script, *options = FORMS[form]
            seconds, result = peer(script, save_work(splits, recipe, seed), 1, *options)
            theirs.append(seconds)
            accuracies += result["accuracies"]
    validation = percent([accuracy(m.network, splits.examples("validation")) for m in models])
    row = [f"`{name}`", seeds, validation, percent([model.test_accuracy for model in models])]
    header = ["Recipe", "Seeds", "Validation", "Test"]
    write_table("mnist-accuracy", header, [row], keep_other_rows=True)

    ratio = f"{median(theirs) / median(ours):.1f}"
    row = [f"`{name}`", spread(ours), form, spread(theirs), ratio, percent(accuracies)]
    header = ["Recipe", "digitlab", "Fastest peer", "Its time", "Ratio", "Its test accuracy"]
    write_table("time-to-accuracy", header, [row], keep_other_rows=True)


def fast():
    race("fast", FAST, 10, 3)


def good():
    race("good", GOOD, 5, 2)


def best():
    race("best", BEST, 3, 1)
