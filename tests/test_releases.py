"""What people stored with an earlier release still opens. That release's own code stores it."""

import json
import shutil
import subprocess

import pytest

from tests.helpers import ROOT, Project, digests, write_pictures

RELEASES = {"0.1": "d929ead", "0.2": "a83e554"}
USERS_OWN = ("params.yaml", "dvc.lock", "data/corrections.csv", "metrics/")

pytestmark = pytest.mark.slow


def project_of(release, folder):
    command = ["git", "archive", "--output", folder / "old.tar", RELEASES[release]]
    if subprocess.run(command, cwd=ROOT, capture_output=True).returncode:
        pytest.skip("needs digitlab's own git history")
    project = Project(folder / "project")
    shutil.unpack_archive(folder / "old.tar", project.root)
    project.run("git", "init", "--initial-branch=main")
    project.commit()
    return project


def upgrade(project, finished):
    """As a merge of the new release would, but for the user's own settings and results."""
    for folder in "digitlab", "stages", "tests", "benchmarks":
        shutil.rmtree(project.root / folder)
    for name in finished.run("git", "ls-files").stdout.splitlines():
        if not (name.startswith(USERS_OWN) and (project.root / name).exists()):
            (project.root / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(finished.root / name, project.root / name)
    project.commit()


@pytest.mark.parametrize("release", RELEASES)
def test_a_project_is_upgraded(release, finished, tmp_path, test_picture):
    project = project_of(release, tmp_path)
    project.run("dvc", "exp", "run", "--name", "old")
    project.run("dvc", "exp", "run", "--name", "sharp", "-S", "preprocess.size=14", "validate")
    scores = project.scores
    [before] = json.loads(project.run("digitlab", "predict", test_picture, "--json").stdout)

    upgrade(project, finished)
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
    text = project.run("digitlab", "compare", "old", "new").stdout
    assert [line for line in text.splitlines() if "runs differ" in line] == [
        "The runs differ in their code."
    ]

    # Applying an old experiment brings back its .gitignore. The changelog's step undoes that.
    (project.root / "homework").mkdir()
    for name in "scan.png", "rename.py":
        (project.root / "homework" / name).write_text("mine")
    homework = digests(project.root / "homework")
    project.run("dvc", "exp", "apply", "old")
    assert project.scores["test"]["accuracy"] == 0.716
    assert ".pipeline" not in project.run("git", "add", "--all", "--dry-run").stdout
    project.run("git", "restore", ".gitignore")
    project.run("dvc", "exp", "apply", "new")
    assert digests(project.root / "homework") == homework


def test_a_snapshot_its_corrections_and_a_starting_model_of_0_2(finished, sample, tmp_path):
    def images():
        rows = project.rows("data/predictions.csv")
        return {row["file"]: (row["id"], row["label"], row["split"] == "test") for row in rows}

    project = project_of("0.2", tmp_path)
    write_pictures(tmp_path / "scans", sample, {"0": 20, "1": 20, "2": 20})
    project.run("digitlab", "add", tmp_path / "scans")
    project.run("digitlab", "recipe", "fast")
    project.repro("validate")
    a, b, c = (images()[f"0/scan {number}.png"][0] for number in range(3))
    rows = f'id,action,label,note\n{a},relabel,2,"a two,\nsurely"\n{b},drop,,\n{c},keep,,\n'
    (project.root / "data/corrections.csv").write_text(rows)
    shutil.copy(project.root / "data/model.npz", project.root / "models/mine.npz")
    project.run("dvc", "exp", "run", "--name", "old", "validate")
    before = images()
    assert (len(before), before["0/scan 0.png"][1]) == (59, "2")

    upgrade(project, finished)
    done = project.run("dvc", "exp", "run", "--name", "new")
    assert "1 relabelled, 1 dropped and 1 kept" in done.stdout
    assert images() == before
    text = project.run("digitlab", "compare", "old", "new").stdout
    assert "No parameter differs" in text
    assert "in their data" not in text
    assert "in their corrections" not in text

    project.set("train", start_from="models/mine.npz")
    assert "too old to know which images" in project.run("dvc", "repro", "validate").stderr
