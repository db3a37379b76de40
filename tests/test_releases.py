"""What people stored with an earlier release still opens. That release's own code stores it."""

import json
import shutil
import subprocess

import pytest

from digitlab.scaffolding.wheel import wheel_name
from digitlab.settings.recipes import read_params
from tests.helpers import DIGITLAB, ROOT, Project, digests, write_pictures

pytestmark = pytest.mark.slow

RELEASES = {"0.1": "d929ead", "0.2": "a83e554"}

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


def upgrade(project):
    """Returns what the command printed. It must leave its change uncommitted."""
    head = project.run("git", "rev-parse", "HEAD").stdout
    text = project.run(DIGITLAB, "upgrade").stdout
    assert project.run("git", "rev-parse", "HEAD").stdout == head
    assert "up to date" in project.run(DIGITLAB, "upgrade").stdout
    project.commit()
    return text


@pytest.mark.parametrize("release", RELEASES)
def test_a_project_is_upgraded(release, sample, tmp_path, test_picture):
    project = project_of(release, tmp_path)
    own = project.root / "data/sources/mine"
    shutil.copytree(project.root / "data/sources/mnist-sample", own)
    project.run("dvc", "add", own)
    project.set("data", source="data/sources/mine")
    project.commit()
    project.run("dvc", "exp", "run", "--name", "old")
    project.run("dvc", "exp", "run", "--name", "sharp", "-S", "preprocess.size=14", "validate")
    scores = project.scores
    [before] = json.loads(project.run("digitlab", "predict", test_picture, "--json").stdout)

    [note] = project.run(DIGITLAB, "recipe").stderr.splitlines()
    assert f"of digitlab {release}.0" in note
    assert "digitlab upgrade" in note

    write_pictures(project.root / "pupils", sample, {"a": 1})
    params = read_params(project.root / "params.yaml")
    assert "You had edited" not in upgrade(project)
    tracked = project.run("git", "ls-files").stdout
    assert [name for name in ("data/raw", "digitlab/", "benchmarks") if name in tracked] == []
    # Only the .gitignore of 0.2 hid these, and an upgrade must not bring them into git.
    assert ("pupils" in tracked) == (release == "0.1")
    assert not (project.root / "digitlab").exists()
    assert project.run(DIGITLAB, "recipe").stderr == ""
    for section, values in params.items():
        assert values.items() <= read_params(project.root / "params.yaml")[section].items()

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


def test_a_snapshot_its_corrections_and_a_starting_model_of_0_2(sample, tmp_path):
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

    upgrade(project)
    done = project.run("dvc", "exp", "run", "--name", "new")
    assert "1 relabelled, 1 dropped and 1 kept" in done.stdout
    assert images() == before
    text = project.run("digitlab", "compare", "old", "new").stdout
    assert "No parameter differs" in text
    assert "in their data" not in text
    assert "in their corrections" not in text

    project.set("train", start_from="models/mine.npz")
    assert "too old to know which images" in project.run("dvc", "repro", "validate").stderr


def test_an_edited_activation_is_reported_and_still_runs(tmp_path):
    project = project_of("0.2", tmp_path)
    leaky = """def leaky(z):
    slope = np.where(z > 0, 1.0, 0.1)
    return z * slope, slope


ACTIVATIONS = {"leaky": leaky, """
    project.edit("digitlab/network/activations.py", "ACTIVATIONS = {", leaky)
    project.edit("README.md", "# digitlab", "# Our class's digits")
    project.edit("stages/decode.py", "with ", "# A line of mine.\nif True:\n    pass\nwith ")
    project.set("train", activation="leaky", compiled=False, epochs=1, init="scaled")
    text = upgrade(project)
    assert "digitlab/network/activations.py: your edits are merged" in text
    assert "README.md: it stays" in text
    assert "Our class's digits" in (project.root / "README.md").read_text("utf-8")
    assert "A line of mine" in project.run("git", "grep", "A line of mine").stdout
    project.repro()
    assert project.scores["train"]["accuracy"] > 0.2


def test_an_upgrade_shows_git_nothing_private_and_hides_nothing_of_its_own(tmp_path):
    project = project_of("0.2", tmp_path)
    hidden = ["digitlab/patients.csv", "docs/scan.png", "vendor/lib.zip", "models/big.pt"]
    for name in hidden:
        (project.root / name).parent.mkdir(exist_ok=True)
        (project.root / name).write_text("private")
    (project.root / "link").symlink_to(tmp_path)
    with (project.root / ".gitignore").open("a") as file:
        file.write("*.key\n")
    stage = "  mine:\n    cmd: echo\n    deps: [digitlab/model/file.py]\n\n"
    project.edit("dvc.yaml", "  preprocess:\n", stage + "  preprocess:\n")
    upgrade(project)
    (project.root / "later.key").touch()
    tracked = set(project.run("git", "ls-files", "-co", "--exclude-standard").stdout.splitlines())
    assert tracked.isdisjoint([*hidden, "link", "later.key"])
    assert all((project.root / name).read_text() == "private" for name in hidden)
    assert {"models/mnist.npz", f"vendor/{wheel_name()}"} <= tracked
    assert "/docs\n" in (project.root / ".gitignore").read_text()
    assert project.repro("mine") == ["library", "mine"]


def test_an_edit_that_cannot_be_merged_is_put_aside(tmp_path):
    project = project_of("0.1", tmp_path)
    path = min((project.root / "digitlab/engine").glob("[!_]*.py"))
    edited = path.read_text("utf-8") + "# An edit.\n"
    path.write_text(edited, "utf-8")
    copy = f"before-upgrade/digitlab/engine/{path.name}.txt"
    assert copy in upgrade(project)
    assert (project.root / copy).read_text("utf-8") == edited
    assert not (project.root / "digitlab").exists()


def test_the_old_shipped_model_stays_for_a_project_that_starts_from_it(tmp_path):
    project = project_of("0.2", tmp_path)
    project.run("digitlab", "recipe", "adapt")
    project.set("train", epochs=0, compiled=False)
    assert "models/mnist-0.2.0.npz" in upgrade(project)
    project.repro("validate")
    assert project.scores["test"]["accuracy"] > 0.98
