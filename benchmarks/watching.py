"""What watching and checkpoints add to a training, and how fast the drawing pad answers."""

import shutil
from statistics import median
from time import perf_counter
from unittest.mock import patch

from playwright.sync_api import sync_playwright

from benchmarks.common import dataset, new_project, run, scratch
from benchmarks.tables import write_table
from digitlab.preprocessing.preprocess import preprocess
from digitlab.process import keep_freed_memory
from digitlab.settings.params import Preprocess, Train
from digitlab.settings.recipes import BEST, GOOD
from digitlab.training.checkpoint import Checkpoint
from digitlab.training.display import watching as watcher
from digitlab.training.train import train
from digitlab.training.trainer import Trainer

TIME_THE_PAD = """() => Array.from({ length: 21 }, (_, n) => {
  pad.strokes = [{ points: [[80, 60 + n], [200, 60], [120, 220]], colour: "black" }];
  const start = performance.now();
  showPad();
  return performance.now() - start;
})"""


def watching():
    """The machine's speed moves by more than this cost, so it is timed within one run."""
    keep_freed_memory()
    splits = preprocess(dataset("MNIST"), Preprocess(**GOOD["preprocess"]))
    training, validation = splits.examples("train"), splits.examples("validation")
    params, seconds = Train(**GOOD["train"], seed=0), []
    train(params.model_copy(update={"epochs": 1, "min_steps": 0}), validation, validation, 10)

    def timed(function):
        def timed_function(*arguments):
            start = perf_counter()
            result = function(*arguments)
            seconds.append(perf_counter() - start)
            return result

        return timed_function

    folder, start = scratch(), perf_counter()
    checkpoint = Checkpoint(folder / "checkpoint.npz", params, [splits.inputs], b"")
    with (
        patch.object(Trainer, "evaluate", timed(Trainer.evaluate)),
        patch.object(Checkpoint, "save_now_and_then", timed(Checkpoint.save_now_and_then)),
        watcher(folder / "progress.csv") as watch,
    ):
        train(params, training, validation, 10, timed(watch), None, checkpoint)
    total = perf_counter() - start
    row = ["`good`", f"{sum(seconds) / total:.1%}"]
    write_table("watching", ["Recipe", "Time spent on watching"], [row])


def pad():
    project = new_project(recipe=BEST | {"train": BEST["train"] | {"epochs": 1, "min_steps": 0}})
    run("dvc", "repro", cwd=project)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto((project / "plots/report.html").as_uri())
        page.wait_for_selector("body[data-ready]")
        times = page.evaluate(TIME_THE_PAD)
    rows = [["`best`", f"{median(times):.0f} ms", f"{max(times):.0f} ms"]]
    write_table("pad", ["Recipe", "Median", "Longest"], rows)
