"""What people stored with an earlier release still opens. That release's own code stores it."""

import json
import shutil
import subprocess

import pytest

from tests.helpers import ROOT, Project

RELEASES = {"0.1": "d929ead"}


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.slow
def test_a_project_is_upgraded(release, finished, tmp_path, test_picture):
    command = ["git", "archive", "--output", tmp_path / "old.tar", RELEASES[release]]
    if subprocess.run(command, cwd=ROOT, capture_output=True).returncode:
        pytest.skip("needs digitlab's own git history")
    project = Project(tmp_path / "project")
    shutil.unpack_archive(tmp_path / "old.tar", project.root)
    project.run("git", "init", "--initial-branch=main")
    project.commit()
    project.run("dvc", "exp", "run", "--name", "old", "validate")
    project.run("dvc", "exp", "run", "--name", "sharp", "-S", "preprocess.size=14", "validate")
    scores = project.scores
    [before] = json.loads(project.run("digitlab", "predict", test_picture, "--json").stdout)

    # As a merge of the new release would, but for the user's own parameters and results.
    for folder in "digitlab", "stages", "tests", "benchmarks":
        shutil.rmtree(project.root / folder)
    for name in finished.run("git", "ls-files").stdout.splitlines():
        if name not in ("params.yaml", "dvc.lock") and not name.startswith("metrics/"):
            (project.root / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(finished.root / name, project.root / name)
    project.commit()
    assert "data/raw" not in project.run("git", "ls-files").stdout

    [after] = json.loads(project.run("digitlab", "predict", test_picture, "--json").stdout)
    assert after["predicted"] == before["predicted"] == "7"
    assert after["scores"] == pytest.approx(before["scores"], abs=1e-5)
    project.run("digitlab", "compare", "old", "sharp", "--picture", "change.png")
    assert (project.root / "change.png").exists()

    project.repro()
    assert project.scores["test"]["accuracy"] == pytest.approx(scores["test"]["accuracy"], abs=0.01)
    project.run("dvc", "exp", "save", "--name", "new")
    text = project.run("digitlab", "summary").stdout
    assert all(word in text for word in ("old", "71.60%", "sharp", "new"))
    assert "Left out" not in text
    done = project.run("digitlab", "compare", "old", "new", "--json", "--picture", "change.png")
    assert json.loads(done.stdout)["params"] == {"preprocess.size": [7, 14]}
