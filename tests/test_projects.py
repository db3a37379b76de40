"""Thin projects, which run the installed library, and the ways to install that."""

import json
import os
import shutil
import site
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from digitlab import __version__
from tests.helpers import DIGITLAB, ROOT, Project, write_pictures

pytestmark = pytest.mark.slow

PIP = "-m", "pip", "install", "--quiet", "--no-deps", "--no-index", "--no-build-isolation"


def environment_with(package, folder, monkeypatch):
    """A new environment that has this digitlab, and borrows every other library from ours."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    subprocess.run([folder / "bin/python", *PIP, "--ignore-installed", package], check=True)
    (folder / "bin/dvc").write_text('#!/bin/sh\nexec python -m dvc "$@"\n')
    (folder / "bin/dvc").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder / "bin"), prepend=os.pathsep)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    return folder / "bin/digitlab", folder / "bin/dvc", packages / "digitlab"


@pytest.fixture
def checkout(tmp_path):
    """A git repository of this checkout as it is now."""
    names = Project(ROOT).run("git", "ls-files", "-z", "-co", "--exclude-standard").stdout
    for name in (name for name in names.split("\0") if (ROOT / name).is_file()):
        (tmp_path / "checkout" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / "checkout" / name)
    copy = Project(tmp_path / "checkout")
    copy.run("git", "init")
    copy.commit()
    return copy


def stages_run(project, dvc):
    lines = project.run(dvc, "repro").stdout.splitlines()
    return [line.split("'")[1] for line in lines if line.startswith("Running stage")]


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_digitlab_does_everything(
    route, checkout, sample, test_picture, tmp_path, monkeypatch
):
    package = f"git+{checkout.root.as_uri()}"
    if route == "wheel":
        checkout.run("hatchling", "build", "--target", "wheel")
        [package] = checkout.root.glob("dist/*.whl")
    digitlab, dvc, library = environment_with(package, tmp_path / "env", monkeypatch)
    shutil.rmtree(checkout.root)

    outside, project = Project(tmp_path), Project(tmp_path / "project")
    assert outside.run(digitlab, "--version").stdout == f"digitlab {__version__}\n"
    [answer] = json.loads(outside.run(digitlab, "predict", test_picture, "--json").stdout)
    assert answer["predicted"] == "7"
    outside.run(digitlab, "init", project.root)
    assert len(project.run("git", "ls-files").stdout.splitlines()) < 40
    project.run(dvc, "repro")
    assert project.scores["test"]["accuracy"] == 0.716
    project.run("pytest")

    write_pictures(tmp_path / "scans", sample, {"0": 20, "1": 20})
    project.run(digitlab, "add", tmp_path / "scans")
    project.run(digitlab, "recipe", "fast")
    project.run(dvc, "repro")
    project.commit()
    assert (
        "search-" in project.run(digitlab, "search", "-S", "train.hidden=8,9", "--seeds", 1).stdout
    )
    project.run(digitlab, "export", "model.onnx")
    assert "No parameter differs" in project.run(digitlab, "compare").stdout
    assert stages_run(project, dvc) == ["library"]

    # A fix to the installed library reaches the project, and reruns only what it touches.
    with (library / "report/sheets.py").open("a") as file:
        file.write("# A fix.\n")
    assert stages_run(project, dvc) == ["library", "analyze"]
    assert "digitlab upgrade" in project.run(digitlab, "recipe").stderr
    project.edit("stages/decode.py", "with stage", "# Mine.\nwith stage")
    assert "stages/decode.py: your edits" in project.run(digitlab, "upgrade").stdout
    assert "# Mine." in (project.root / "stages/decode.py").read_text()

    # A teammate gets that very library from the project.
    [wheel] = project.root.glob("vendor/*")
    assert f"./vendor/{wheel.name}" in (project.root / "requirements.txt").read_text()
    digitlab, dvc, library = environment_with(wheel, tmp_path / "teammate", monkeypatch)
    assert "# A fix." in (library / "report/sheets.py").read_text()
    assert project.run(digitlab, "recipe").stderr == ""
    outside.run(digitlab, "init", tmp_path / "second")
    assert (tmp_path / "second/vendor" / wheel.name).read_bytes() == wheel.read_bytes()


def test_a_projects_pipeline_is_ours_with_hashes_in_place_of_the_library(tmp_path):
    Project(tmp_path).run(DIGITLAB, "init", "new")
    ours, theirs = (
        YAML(typ="safe").load(f / "dvc.yaml")["stages"] for f in (ROOT, tmp_path / "new")
    )
    assert theirs.pop("library")["always_changed"]
    assert json.dumps(theirs).replace(".pipeline/library/", "digitlab/") == json.dumps(ours)
    top = {path.name for path in (tmp_path / "new").iterdir() if not path.name.startswith(".")}
    assert top.isdisjoint(["digitlab", "docs", "benchmarks", "LICENSE"])
    assert "up to date" in Project(tmp_path / "new").run(DIGITLAB, "upgrade").stdout


def test_a_clone_is_upgraded_by_git(finished):
    assert "git pull" in finished.run(DIGITLAB, "upgrade", fails=True).stderr


def test_a_missing_extra_is_named_with_its_packages(forms, tmp_path):
    (tmp_path / "pillow_heif.py").write_text("raise ModuleNotFoundError(name='pillow_heif')")
    done = Project(tmp_path).run("digitlab", "predict", forms / "pictures/7.heic", fails=True)
    assert 'pip install "pillow-heif' in done.stderr
