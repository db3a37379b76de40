"""What the benchmarks share: data, a scratch project, timing and tables."""

import json
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, mkdtemp
from time import perf_counter

import numpy as np

from digitlab.model.scoring import choose_engine
from digitlab.preprocessing.preprocess import preprocess
from digitlab.settings.params import Preprocess, Train
from digitlab.settings.recipes import read_params, write_params
from digitlab.sources.decode import decode
from digitlab.storage.folders import user_cache
from digitlab.training.trainer import Trainer

ROOT = Path(__file__).parent.parent
PEERS = os.environ.get("PEERS_PYTHON", str(ROOT / ".venv-peers/bin/python"))
SOURCES = {
    "sample": str(ROOT / "data/sources/mnist-sample"),
    "MNIST": os.environ.get("MNIST", str(ROOT / "data/sources/mnist.yaml")),
    "Fashion-MNIST": os.environ.get("FASHION", str(ROOT / "data/sources/fashion-mnist.yaml")),
}
# Page faults would cost PyTorch a third of its time.
os.environ["MALLOC_TRIM_THRESHOLD_"] = os.environ["MALLOC_MMAP_THRESHOLD_"] = str(2**31 - 1)
SCRATCH = TemporaryDirectory(prefix="digitlab-benchmark-")


def scratch():
    return Path(mkdtemp(dir=SCRATCH.name))


@cache
def dataset(name):
    return decode(Path(SOURCES[name]))


def changed(recipe, **changes):
    """A recipe with other values. No key is in both of its sections."""
    return {
        section: values | {key: value for key, value in changes.items() if key in values}
        for section, values in recipe.items()
    }


def splits_of(data, recipe):
    return preprocess(data, Preprocess(**recipe["preprocess"]))


def trained_on(inputs, labels, recipe, seed=0):
    trainer = Trainer(Train(**recipe["train"], seed=seed), inputs, labels, 10)
    for _ in trainer.run():
        pass
    return trainer.network


def accuracy(network, examples):
    return network.accuracy(*examples, choose_engine(compiled=True))


def run(*command, cwd=ROOT, check=True, env=None):
    """The seconds that a command takes, and what it prints."""
    start = perf_counter()
    done = subprocess.run([*map(str, command)], cwd=cwd, env=env, capture_output=True, text=True)
    if done.returncode and check:
        sys.exit(f"{command} failed:\n{done.stdout}{done.stderr}")
    return perf_counter() - start, done.stdout


def peer(module, *arguments):
    python, env = PEERS, None
    if module == "with_digitlab":  # with the setting that every stage and command makes
        python, env = sys.executable, os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    seconds, output = run(python, "-m", f"benchmarks.peers.{module}", *arguments, env=env)
    return seconds, json.loads(output.splitlines()[-1])


def save_work(splits, recipe, seed=0):
    """A folder that the scripts in peers/ read."""
    folder = scratch()
    (folder / "train.json").write_text(json.dumps(recipe["train"] | {"seed": seed}))
    for prefix, split in ("", "train"), ("test_", "test"):
        for name, array in zip(("inputs", "labels"), splits.examples(split), strict=True):
            np.save(folder / f"{prefix}{name}", array)
    return folder


def new_project(source=None, recipe=None):
    folder = scratch()
    run("digitlab", "init", folder)
    data = {"data": {"source": source}} if source else {}
    write_params(folder / "params.yaml", data | (recipe or {}))
    return folder


def forget_searches():
    """Go on with a cache that holds the compiled code and the downloads, but no trial's outcome."""
    folder = scratch()
    for purpose in "compiled", "downloads":
        shutil.copytree(user_cache(purpose), folder / purpose)
    os.environ["DIGITLAB_CACHE"] = str(folder)


def set_seed(project, seed):
    path = project / "params.yaml"
    write_params(path, {"train": dict(read_params(path)["train"]) | {"seed": seed}})


def spread(seconds):
    """The median, and the range if there is one."""
    ends = f" ({min(seconds):.3g}-{max(seconds):.3g})" if len(seconds) > 1 else ""
    return f"{median(seconds):.3g} s{ends}"


def percent(values):
    deviation = f" ± {100 * np.std(values, ddof=1):.2f}" if len(values) > 1 else ""
    return f"{np.mean(values):.2%}{deviation}"
