"""`digitlab init` and `digitlab recipe`."""

import errno
import os
import shutil
import subprocess
import sys

import pytest

from digitlab.settings.recipes import DEFAULTS, FAST, read_params
from digitlab.storage.drafts import staged
from tests.helpers import ROOT, Project, digests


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
    assert (
        "article, fast, good, best, adapt"
        in project.run("digitlab", "recipe", "slow", fails=True).stderr
    )


@pytest.mark.parametrize("command", ["recipe", "compare", "summary"])
@pytest.mark.slow
def test_outside_a_project(tmp_path, command):
    assert "digitlab init" in Project(tmp_path).run("digitlab", command, fails=True).stderr


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "digitlab", "--help"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert "predict" in done.stdout
    assert [name for name in ("numpy", "dvc", "pydantic") if f" {name}\n" in done.stderr] == []


@pytest.mark.skipif(os.name != "posix" or os.geteuid(), reason="only root can give files away")
def test_another_users_project_is_not_run(tmp_path, monkeypatch):
    (tmp_path / "digitlab").mkdir()
    (tmp_path / "below").mkdir()
    shutil.copytree(ROOT / "stages", tmp_path / "stages")
    for name in "dvc.yaml", "digitlab/__init__.py":
        (tmp_path / name).touch()
    (tmp_path / "digitlab/cli.py").write_text("def main(): print('their code')")
    os.chown(tmp_path / "digitlab", 12345, 12345)
    below = Project(tmp_path / "below")
    assert "predict" in below.run("digitlab", "--help").stdout
    assert "another user" in below.run("digitlab", "recipe", fails=True).stderr

    (tmp_path / "gitconfig").write_text(f"[safe]\ndirectory = {tmp_path}\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    assert below.run("digitlab", "recipe").stdout == "their code\n"


def test_utf_8_whatever_the_locale(project, monkeypatch):
    project.set("data", source="Schüler")
    for name, value in ("LC_ALL", "C"), ("PYTHONUTF8", "0"), ("PYTHONIOENCODING", "cp1252"):
        monkeypatch.setenv(name, value)
    assert "Schüler" in project.run("digitlab", "recipe", "fast").stdout
    assert "Schüler" in (project.root / "params.yaml").read_text("utf-8")


def test_a_closed_pipe_is_no_error(finished):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "digitlab", "summary"]
    done = subprocess.run(command, cwd=finished.root, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.stderr == b""


def test_writers_keep_their_own_drafts_and_clear_abandoned_ones(tmp_path):
    (tmp_path / ".digitlab-killed-at-once.partial").mkdir()
    with staged(tmp_path) as first:
        (first / "a").touch()
        with staged(tmp_path) as second:
            (second / "b").touch()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b"]


def test_writing_works_on_a_file_system_without_locks(tmp_path, monkeypatch):
    calls = []

    def no_locks(*arguments):
        calls.append(arguments)
        assert len(calls) < 20
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", no_locks)
    with staged(tmp_path) as draft:
        (draft / "a").touch()
    assert calls
    assert [path.name for path in tmp_path.iterdir()] == ["a"]


def test_another_dvc_project_is_left_alone(tmp_path, test_picture):
    (tmp_path / "stages").mkdir()
    (tmp_path / "stages/train.py").write_text("import torch")
    (tmp_path / "dvc.yaml").write_text("stages: {read: {cmd: digitlab predict scans}}")
    (tmp_path / "params.yaml").write_text("data: {rows: 5}\ntrain: {trees: 50}\n")
    other, before = Project(tmp_path), digests(tmp_path)
    for command in ("recipe", "fast"), ("add", ROOT / "data/sources/mnist-sample"):
        assert "not inside a digitlab project" in other.run("digitlab", *command, fails=True).stderr
    assert digests(tmp_path) == before
    assert "models/mnist.npz" in other.run("digitlab", "predict", test_picture).stdout
