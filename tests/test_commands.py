"""`digitlab init` and `digitlab recipe`."""

import subprocess
import sys

import pytest

from digitlab.recipes import DEFAULTS, FAST, read_params
from tests.helpers import ROOT, Project


def test_init_refuses_a_folder_that_is_not_empty(tmp_path):
    (tmp_path / "mine.txt").write_text("precious")
    assert "not an empty" in Project(ROOT).run("digitlab", "init", tmp_path, fails=True).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]


def test_a_new_project_starts_from_the_defaults(project, tmp_path, monkeypatch):
    project.run("digitlab", "recipe", "fast")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "a git that knows nobody"))
    project.run("digitlab", "init", tmp_path / "new one")
    new = Project(tmp_path / "new one")
    assert read_params(new.root / "params.yaml") == DEFAULTS
    assert new.run("git", "status", "--porcelain").stdout == ""
    assert "mnist-sample/source.yaml" in new.run("git", "ls-files").stdout


def test_recipe_lists_writes_and_tells_the_source(project):
    listing = project.run("digitlab", "recipe").stdout
    assert all(
        word in listing for word in ("article", "fast", "best", "mnist-sample", "mnist.yaml")
    )
    project.set("data", source="elsewhere")
    text = project.run("digitlab", "recipe", "fast").stdout
    assert "elsewhere" in text
    assert "mnist.yaml" not in text
    assert read_params(project.root / "params.yaml")["preprocess"] == FAST["preprocess"]
    assert "article, fast, best" in project.run("digitlab", "recipe", "slow", fails=True).stderr


@pytest.mark.parametrize("command", ["recipe", "compare", "summary"])
def test_outside_a_project(tmp_path, command):
    assert "digitlab init" in Project(tmp_path).run("digitlab", command, fails=True).stderr


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "digitlab", "--help"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert "predict" in done.stdout
    assert [name for name in ("numpy", "dvc", "pydantic") if f" {name}\n" in done.stderr] == []
