"""The model's bytes depend on the parameters alone, and compiled code is shared but never stale."""

import ast
import os
import platform
import shutil
import subprocess
import sys

import numpy as np
import pytest

from digitlab.compiled.cache import cache_folder
from digitlab.compiled.products import cut
from digitlab.model.file import Model
from digitlab.model.network import Network, random_weights, shapes_of
from digitlab.support.cores import usable_cores
from tests.helpers import ROOT

LEAKY = """def leaky(z):
    return np.where(z > 0, z, 0.1 * z), np.where(z > 0, 1, 0.1)


ACTIVATIONS = {"leaky": leaky, """
RMSPROP = """def rmsprop(weight, gradient, mean, square, step):
    square = 0.9 * square + 0.1 * gradient**2
    return weight - step.rate * gradient / (np.sqrt(square) + 1e-4), mean, square


OPTIMIZERS = {"rmsprop": rmsprop, """


def train(project, **variables):
    command = [sys.executable, "-m", "stages.train"]
    environment = os.environ | variables
    done = subprocess.run(command, cwd=project.root, env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr
    return (project.root / "data/model.npz").read_bytes(), b"Compiling" in done.stderr


def test_the_number_of_threads_leaves_the_bytes_alone(project):
    project.run("digitlab", "recipe", "best")
    project.set("train", convolutions="16c5s2-24c3s2", epochs=1, min_steps=0, dropout=0.1)
    project.run("stages.preprocess")
    # However busy the machine is, the stage is to use all the threads that it is given.
    project.edit("digitlab/support/cores.py", "yield cores", "yield 8")
    assert len({train(project, NUMBA_NUM_THREADS=threads) for threads in "128"}) == 1


def test_a_convolutional_network_has_tasks_for_eight_cores():
    weights = random_weights(
        shapes_of(28, "16c5s2-32c3s2", [128, 10]), True, np.random.default_rng(0)
    )
    layers = Network(weights, "relu", True, 28, "16c5s2-32c3s2").layers
    assert min(cut(128, layer)[0] for layer in layers[:-1]) >= 8


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "50000 100000"}, 1),
        ({"cpu.max": "max 100000"}, None),
        ({"cpu/cpu.cfs_quota_us": "100000", "cpu/cpu.cfs_period_us": "100000"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, None),
    ],
)
def test_a_containers_quota_limits_the_threads(tmp_path, files, cores):
    unlimited = usable_cores(tmp_path)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text + "\n")
    assert usable_cores(tmp_path) == (cores or unlimited)


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="Haswell is an x86 CPU")
@pytest.mark.slow
def test_another_cpu_gives_the_same_bytes_and_a_damaged_cache_is_made_good(project, tmp_path):
    native = (project.root / "data/model.npz").read_bytes()
    cache = shutil.copytree(cache_folder(), tmp_path / "compiled" / cache_folder().name)
    (cache / "checked on haswell").touch()
    for path in cache.glob("*.nbi"):
        path.write_bytes(path.read_bytes()[:-100])
    other = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "", "OPENBLAS_CORETYPE": "Nehalem"}
    assert train(project, DIGITLAB_CACHE=str(tmp_path), **other) == (native, True)


def test_a_learners_activation_and_optimiser_work_both_ways(project, test_picture):
    project.edit("digitlab/network/activations.py", "ACTIVATIONS = {", LEAKY)
    project.edit("digitlab/network/optimizers.py", "OPTIMIZERS = {", RMSPROP)
    settings = {"activation": "leaky", "optimizer": "rmsprop", "init": "scaled", "batch_size": 50}
    weights = []
    for compiled in False, True:
        project.set("train", **settings, learning_rate=0.01, epochs=2, compiled=compiled)
        assert train(project)[1] == compiled
        weights.append(np.load(project.root / "data/model.npz")["weights_0"])
    assert np.allclose(*weights, atol=1e-3)

    # The installed command, from a subfolder: only the hand-over can find the project's library.
    command = ["digitlab", "predict", test_picture]
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = subprocess.run(command, cwd=project.root / "plots", env=environment, capture_output=True)
    assert done.returncode == 0
    assert b"numba" not in done.stderr


def test_an_edit_that_numba_refuses_is_pointed_out_and_runs_as_plain_python(project):
    path, line = "digitlab/network/activations.py", "    y = 1 / (1 + exp(-z))\n"
    project.edit(path, line, line + "    print(np.array2string(y))\n")
    number = (project.root / path).read_text().split(line)[0].count("\n") + 2
    message = project.run("stages.train", fails=True).stderr
    assert f"{path}, line {number}:\n    print(np.array2string(y))" in message
    assert "train.compiled: false" in message
    assert len(message.splitlines()) < 10

    project.set("train", compiled=False, epochs=1, batch_size=500)
    assert "[[0." in project.run("stages.train").stdout
    assert Model.load(project.root / "data/model.npz").test_accuracy < 0.5


def test_an_edit_to_a_primitive_is_not_passed_over(monkeypatch):
    from digitlab.compiled import checks, engine
    from digitlab.support.errors import DigitlabError

    checks.require_agreement(engine.run)
    monkeypatch.setattr("digitlab.network.backprop.scale", lambda matrix, factors: None)
    with pytest.raises(DigitlabError, match="marked Primitive"):
        checks.require_agreement(engine.run)


@pytest.mark.parametrize("folder", ["network", "compiled"])
def test_an_edit_to_any_file_changes_the_caches_key(tmp_path, monkeypatch, folder):
    from digitlab.compiled import cache

    monkeypatch.setattr(cache, "LIBRARY", shutil.copytree(ROOT / "digitlab", tmp_path / "copy"))
    keys = {cache.fingerprint.__wrapped__()}
    paths = sorted((tmp_path / "copy" / folder).glob("*.py"))
    for path in paths:
        path.write_text(path.read_text() + "# An edit.\n")
        keys.add(cache.fingerprint.__wrapped__())
    assert len(keys) == len(paths) + 1 > 5


def test_the_network_imports_only_numpy():
    nodes = (
        n for p in ROOT.glob("digitlab/network/*.py") for n in ast.walk(ast.parse(p.read_bytes()))
    )
    imports = [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    names = {getattr(node, "module", None) or node.names[0].name for node in imports}
    assert {name.split(".")[0] for name in names} == {"numpy", "typing", "digitlab"}
