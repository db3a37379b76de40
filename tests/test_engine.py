"""The model's bytes depend on the parameters alone, and compiled code is shared but never stale."""

import ast
import os
import platform
import re
import shutil
import subprocess
import sys
from importlib.metadata import packages_distributions

import numpy as np
import pytest

from digitlab.compiled.agreement import needing_whole_arrays
from digitlab.compiled.cache import cache_folder
from digitlab.compiled.edits import PRIMITIVES, digest, edited_primitives
from digitlab.compiled.frames import Sizes
from digitlab.compiled.products import count_tasks
from digitlab.model.file import Model
from digitlab.network.activations import ACTIVATIONS
from digitlab.network.optimizers import OPTIMIZERS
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
    project.set("train", convolutions="16c5s2-p2-24c3", epochs=1, min_steps=0, dropout=0.1)
    project.run("stages.preprocess")
    # However busy the machine is, the stage is to use all the threads that it is given.
    all_free = "from digitlab.compiled import FREE_CORES\nFREE_CORES.count = lambda: 8\n"
    project.edit("stages/train.py", "keep_freed_memory()\n", all_free)
    assert len({train(project, NUMBA_NUM_THREADS=threads) for threads in "128"}) == 1


def test_a_convolutional_network_has_tasks_for_eight_cores():
    layers = (28, 28, 1, 16, 5, 2), (14, 14, 16, 32, 3, 2), (1, 1, 1568, 128, 1, 1)
    assert min(count_tasks(Sizes(128, *layer)) for layer in layers) >= 8


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="Haswell is an x86 CPU")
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
    project.set("train", epochs=1, batch_size=500)
    first, second = project.run("stages.train"), project.run("stages.train")
    for done in first, second:
        assert done.stderr.count(f"cannot compile line {number} of {path}") == 1
        assert "[[0." in done.stdout
    assert "Compiling" not in second.stderr
    assert Model.load(project.root / "data/model.npz").test_accuracy < 0.5


def test_the_primitives_are_those_that_the_tuned_bodies_were_written_for():
    """After changing both alike, copy the digests that this prints to compiled/sources.py."""
    assert not edited_primitives(), {
        n: digest(getattr(m, n), with_tables=False) for m, n in PRIMITIVES
    }
    marked = {
        name
        for path in ROOT.glob("digitlab/network/*.py")
        for name, function in functions_in(path).items()
        if (ast.get_docstring(function) or "").startswith("Primitive")
    }
    assert marked == {name for _, name in PRIMITIVES}


def test_a_formula_that_needs_the_whole_array_is_found(monkeypatch):
    def clipped(weight, gradient, mean, square, step):
        norm = np.sqrt(np.sum(gradient * gradient))
        return weight - step.rate * gradient / max(norm / 50, 1), mean, square

    assert needing_whole_arrays() == []
    monkeypatch.setitem(OPTIMIZERS, "clipped", clipped)
    monkeypatch.setitem(ACTIVATIONS, "centred", lambda z: (z - z.mean(axis=1, keepdims=True), 1))
    assert needing_whole_arrays() == ["centred", "clipped"]


def functions_in(path):
    nodes = ast.parse(path.read_bytes()).body
    return {node.name: node for node in nodes if isinstance(node, ast.FunctionDef)}


def add_print(path, name):
    """Make a function say that it ran."""
    lines, function = path.read_text().splitlines(keepends=True), functions_in(path)[name]
    first = function.body[1 if ast.get_docstring(function) else 0]
    lines.insert(first.lineno - 1, f"    print('ran {name}')\n")
    path.write_text("".join(lines))


EVERY_FUNCTION = """
import numpy as np
from digitlab.network.activations import ACTIVATIONS
from digitlab.training import trainer
from tests.helpers import random_problem

trainer.require_fitting_layers = lambda network: None  # it would run the plain functions
settings = {"convolutions": "2c3-p2-2c1", "batch_norm": True, "dropout": 0.1, "rotate": 5}
settings |= {"loss": "cross_entropy", "hidden": "17-17"}
for activation, optimizer in zip(ACTIVATIONS, ["sgd", "adamw", "muon", "sgd"]):
    inputs, labels, params, _ = random_problem(
        (2, 2), 1, activation=activation, optimizer=optimizer, **settings
    )
    list(trainer.Trainer(params, inputs, labels, 4).run())
"""
# This prints what would run: the names of edited primitives, or else the compiled code's folder.
WHAT_RUNS = """
from digitlab.compiled import cache, edits
print(edits.edited_primitives() or cache.fingerprint())
"""


@pytest.mark.slow
def test_an_edit_to_any_function_of_the_network_takes_effect(tmp_path):
    """Each is edited in turn. Those that need a compilation then share one, to save minutes."""
    for folder in "digitlab", "tests":
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("*.pyc"))

    def python(script):
        command = [sys.executable, "-B", "-c", script]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)

    folders, to_compile = {python(WHAT_RUNS).stdout}, []
    for path in sorted(tmp_path.glob("digitlab/network/*.py")):
        source = path.read_text()
        for name in functions_in(path).keys() - {"blank_weights"}:  # which training never calls
            add_print(path, name)
            outcome = python(WHAT_RUNS).stdout
            if outcome.startswith("["):
                done = python(EVERY_FUNCTION)
                assert f"ran {name}\n" in done.stdout
                assert len(re.findall("You have changed .* plain Python", done.stderr)) == 1
            else:
                assert outcome not in folders
                folders.add(outcome)
                to_compile.append((path, name))
            path.write_text(source)

    for path, name in to_compile:
        add_print(path, name)
    done = python(EVERY_FUNCTION)
    assert "plain Python" not in done.stderr
    assert set(re.findall(r"ran (\w+)", done.stdout)) == {name for _, name in to_compile}


def test_update_may_look_at_a_layers_kind_and_use_a_constant_from_elsewhere(project):
    (project.root / "digitlab/settings/limits.py").write_text("LIMIT = 0.5\n")
    path, line = (
        "digitlab/network/backprop.py",
        "        optimize(layer.weights, gradient, mean, square, step)\n",
    )
    clip = "    if layer.kind == 'dense':\n"
    clip += "        np.clip(layer.weights, -limits.LIMIT, limits.LIMIT, layer.weights)\n"
    project.edit(path, line, line + clip)
    project.edit(path, "PIXELS = ", "from digitlab.settings import limits\nPIXELS = ")
    project.set("train", epochs=1)
    for limit in "0.5", "0.25":
        project.edit("digitlab/settings/limits.py", "0.5", limit)
        assert "plain Python" not in project.run("stages.train").stderr
        assert np.load(project.root / "data/model.npz")["weights_0"].max() == float(limit)


def test_the_manuals_new_kind_of_layer_works_both_ways(project, test_picture):
    manual = (ROOT / "docs/extending.md").read_text("utf-8")
    functions, entry, word = re.findall(r"```python\n(.*?)```", manual, re.S)[:3]
    project.edit("digitlab/network/layers.py", "KINDS = {\n", functions + entry)
    project.edit("digitlab/network/layers.py", "is dropped\n", "is dropped\n    mine: float = 0\n")
    refusal = "    raise UnknownLayer"
    word = word.replace("channels))", "channels), mine=0.5)")
    project.edit("digitlab/network/architecture.py", refusal, word + refusal)
    project.run("digitlab", "recipe", "fast")
    weights = []
    for compiled in False, True:
        settings = {"epochs": 1, "min_steps": 0, "activation": "tanh", "optimizer": "adamw"}
        project.set("train", convolutions="8c5s2-average", compiled=compiled, **settings)
        assert "plain Python" not in project.run("dvc", "repro").stderr
        weights.append(np.load(project.root / "data/model.npz")["weights_0"])
    assert np.allclose(*weights, atol=1e-3)
    project.run("digitlab", "predict", test_picture)
    assert "'average' has no ONNX" in project.run("digitlab", "export", "a.onnx", fails=True).stderr


def test_cached_code_still_finds_the_tasks_by_name(project):
    """Numba does not promise this. If it fails with a new Numba, see compiled/tasks.py."""
    first, _ = train(project)
    assert "plain Python" not in project.run("stages.train").stderr
    assert train(project) == (first, False)


def test_other_code_keeps_numbas_own_where():
    import numba

    from digitlab.compiled import engine

    engine._register_functions()
    assert isinstance(numba.njit(lambda z: np.where(z > 0, 1, 2))(3.0), np.ndarray)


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
    assert {name.split(".")[0] for name in names} - sys.stdlib_module_names == {"numpy", "digitlab"}


def test_make_installs_all_that_compiling_needs_first():
    [early] = re.findall(r"FOR_COMPILING = (.*)", (ROOT / "Makefile").read_text())
    present = {"digitlab", *early.split()}
    absent = [name for name, homes in packages_distributions().items() if present.isdisjoint(homes)]
    script = (
        f"import runpy, sys; sys.modules.update(dict.fromkeys({absent}))\n"
        "runpy.run_module('digitlab.compiled', run_name='__main__')"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
