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

from digitlab.errors import DigitlabError
from digitlab.model.scoring import choose_engine
from digitlab.preprocessing.downsampling import downsample_rows
from digitlab.process import keep_freed_memory
from digitlab.records.image_format import input_sides
from digitlab.records.splits import Splits
from digitlab.settings.params import Params
from digitlab.training.starting import starting_model, starting_weights
from digitlab.training.train import train

SPLITS_FOLDER = Path("splits")  # It holds no test images, and the others are not yet downsampled.


@lru_cache(8)
def downsampled(size: int, threshold: int | None) -> Splits:
    splits = Splits.load(SPLITS_FOLDER)
    sides = input_sides(splits.image_format, size)
    inputs = downsample_rows(splits.inputs, np.arange(len(splits.inputs)), sides, threshold)
    return replace(splits, inputs=inputs, threshold=threshold)


def outcome(sections: dict[str, Any]) -> dict[str, Any]:
    try:
        params = Params.check(sections)
        splits = downsampled(params.preprocess.size, params.preprocess.level)
        model = starting_model(params.train)
        if model:
            splits = splits.new_to(model.learnt)
        if not len(splits.counted("validation")):
            raise DigitlabError(f"{params.train.start_from} has learnt every validation image.")
        training, validation = splits.examples("train"), splits.examples("validation")
        weights = starting_weights(params.train, splits)
        start = perf_counter()
        network, _ = train(params.train, training, validation, len(splits.classes), weights=weights)
        seconds = perf_counter() - start
        accuracy = network.accuracy(*validation, choose_engine(compiled=params.train.compiled))
    except DigitlabError as error:
        return {"error": str(error)}
    return {"validation": round(accuracy, 6), "seconds": round(seconds, 3)}


def exit_when_images_go() -> None:
    """A worker that is killed cannot end this process, but its folder is still deleted."""
    while SPLITS_FOLDER.exists():
        sleep(1)
    os._exit(1)


if __name__ == "__main__":
    keep_freed_memory()
    Thread(target=exit_when_images_go, daemon=True).start()
    answers, sys.stdout = sys.stdout, sys.stderr  # The network's code may print.
    for line in sys.stdin:
        print(json.dumps(outcome(json.loads(line))), file=answers, flush=True)
