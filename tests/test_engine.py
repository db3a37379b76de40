"""The model's bytes depend on the parameters alone, and compiled code is shared but never stale."""

import os
import platform
import shutil
import subprocess
import sys

import pytest

from digitlab.files import user_cache


def train(project, prefix=(), **variables):
    command = [*prefix, sys.executable, "-m", "stages.train"]
    environment = os.environ | variables
    done = subprocess.run(command, cwd=project.root, env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr
    return (project.root / "data/model.npz").read_bytes(), b"Compiling" in done.stderr


def test_threads_and_free_cores_leave_the_bytes_alone(project):
    project.run("digitlab", "recipe", "best")
    project.set("train", hidden="256-128", epochs=2, min_steps=0, dropout=0.1)
    project.run("stages.preprocess")
    expected = train(project)
    assert train(project, OMP_NUM_THREADS="4", NUMBA_NUM_THREADS="1") == expected
    if shutil.which("taskset"):
        core = str(min(os.sched_getaffinity(0)))
        assert train(project, ["taskset", "--cpu-list", core]) == expected


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="Haswell is an x86 CPU")
def test_the_article_gives_the_same_bytes_on_another_cpu(project):
    native = (project.root / "data/model.npz").read_bytes()
    other = train(project, NUMBA_CPU_NAME="haswell", OPENBLAS_CORETYPE="Nehalem")
    assert other == (native, True)


def test_an_edit_to_a_called_kernel_is_compiled_and_used_by_predict_too(project, test_picture):
    before = project.run("digitlab", "predict", test_picture, "--json").stdout
    model, compiled = train(project)
    assert not compiled

    project.edit("digitlab/engine/activations.py", "(ONE + exp(-z))", "(ONE + exp(-TWO * z))")
    # The installed command, from a subfolder: only the hand-over can find the project's library.
    command = ["digitlab", "predict", test_picture, "--json"]
    after = subprocess.run(command, cwd=project.root / "plots", capture_output=True, text=True)
    assert "Compiling" in after.stderr
    assert after.returncode == 0
    assert after.stdout != before
    edited, compiled = train(project)
    assert edited != model
    assert not compiled


def test_damaged_machine_code_is_compiled_again(project, tmp_path):
    cache = shutil.copytree(user_cache("compiled").parent, tmp_path / "cache")
    for path in (cache / "compiled").iterdir():
        path.write_bytes(path.read_bytes()[:-100])
    expected = (project.root / "data/model.npz").read_bytes()
    assert train(project, DIGITLAB_CACHE=str(cache)) == (expected, True)
