"""The process that runs trials, in a folder with the project's own code and data.

It reads a line of JSON for each trial's parameters, and answers with a line. Being a process of its
own, it can hold a project's edited and compiled network, and can crash without harm to the worker.
"""

import json
import os
import sys
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from threading import Thread
from time import perf_counter, sleep
from typing import Any

import numpy as np

from digitlab.settings.params import Params
from digitlab.splits.shrinking import shrink_rows
from digitlab.support.errors import DigitlabError
from digitlab.support.form import input_sides
from digitlab.support.process import keep_freed_memory
from digitlab.support.splits import Splits
from digitlab.training.engines import choose_engine
from digitlab.training.recording import train
from digitlab.training.starting import starting_model, starting_weights
from digitlab.training.trainer import Trainer

SPLITS = Path("splits")  # without test images, and not yet shrunk


@lru_cache(8)
def shrunk(size: int, threshold: int | None) -> Splits:
    splits = Splits.load(SPLITS)
    sides = input_sides(splits.form, size)
    inputs = shrink_rows(splits.inputs, np.arange(len(splits.inputs)), sides, threshold)
    return replace(splits, inputs=inputs, threshold=threshold)


def outcome(sections: dict[str, Any]) -> dict[str, Any]:
    try:
        params = Params.check(sections)
        splits = shrunk(params.preprocess.size, params.preprocess.level)
        model = starting_model(params.train)
        if model:
            splits = splits.new_to(model.learnt)
        if not len(splits.counted("validation")):
            raise DigitlabError(f"{params.train.start_from} has learnt every validation image.")
        weights, start = starting_weights(params.train, splits), perf_counter()
        examples = splits.examples("train"), splits.examples("validation")
        if params.train.keep == "best" or params.train.patience != "none":
            network, _ = train(params.train, *examples, len(splits.classes), weights=weights)
        else:  # Nobody will see its curves, so they are not measured.
            trainer = Trainer(params.train, *examples[0], len(splits.classes), weights)
            for _epoch in trainer.run():
                pass
            network = trainer.network
        seconds = perf_counter() - start
        accuracy = network.accuracy(*examples[1], choose_engine(params.train.compiled))
    except DigitlabError as error:
        return {"error": str(error)}
    return {"validation": round(accuracy, 6), "seconds": round(seconds, 3)}


def exit_when_images_go() -> None:
    """A worker that is killed cannot end this process, but its folder is still deleted."""
    while SPLITS.exists():
        sleep(1)
    os._exit(1)


if __name__ == "__main__":
    keep_freed_memory()
    Thread(target=exit_when_images_go, daemon=True).start()
    answers, sys.stdout = sys.stdout, sys.stderr  # the network's code may print
    for line in sys.stdin:
        print(json.dumps(outcome(json.loads(line))), file=answers, flush=True)
