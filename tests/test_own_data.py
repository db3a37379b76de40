"""A teacher's own pictures, along the routes that the manual teaches: none is lost or leaked."""

import re
import shlex
import shutil

import pytest
from PIL import Image

from digitlab.experiments.runs import finished_experiments
from digitlab.settings.recipes import read_params
from tests.helpers import ROOT, Project, digests, write_pictures

SNAPSHOT = "data/sources/класс-7-b.snapshot.zip"
CLASSES = {"zero": 36, "one": 30, "=two": 21}


def commands(page):
    """The lines of a page's shell examples."""
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.S)
    return [shlex.split(line, comments=True) for block in blocks for line in block.splitlines()]


def paths_in_git(repository):
    """Every path in any commit, be it on a branch, an experiment, a stash or unreachable."""
    listing = repository.run("git", "cat-file", "--batch-all-objects", "--batch-check").stdout
    trees = [line.split()[0] for line in listing.splitlines() if " commit " in line]
    trees.append(repository.run("git", "write-tree").stdout.strip())
    listings = (repository.run("git", "ls-tree", "-rz", "--name-only", t).stdout for t in trees)
    paths = {path for listing in listings for path in listing.split("\0")}
    return paths - {"", ".dvc/tmp/repro.dat"}  # a queued run's own arguments


def with_remotes(project, folder):
    project.run("git", "init", "--bare", "--initial-branch=main", folder / "origin.git")
    project.run("git", "remote", "add", "origin", folder / "origin.git")
    project.run("dvc", "remote", "add", "--default", "storage", folder / "storage")
    return Project(folder / "origin.git")


def test_the_guide_and_the_tutorial_lose_and_leak_nothing(project, sample, tmp_path, test_picture):
    known = paths_in_git(project)
    origin = with_remotes(project, tmp_path)
    project.run("git", "commit", "--message", "Add a remote", ".dvc/config")
    scans = project.root / "data/raw/класс 7 b"  # inside the project, where 0.1 deleted them
    write_pictures(scans, sample, CLASSES)
    (project.root / "marks.csv").write_text("name,mark\nAnna,1\n")
    Image.open(test_picture).save(project.root / "my-digit.jpg")
    own_files = {"~/scans": scans, "docs/photo.jpg": "my-digit.jpg"}

    for command in commands("tutorial.md") + commands("own-data.md"):
        # Nothing is installed or downloaded here, and test_sweeps.py runs whole sweeps.
        if command[0] in ("digitlab", "dvc", "git"):
            words = [word.replace("mnist.yaml", "mnist-sample") for word in command]
            words = [re.sub(r",[\d.]+", "", word) if "=" in word else word for word in words]
            project.run(*(own_files.get(word, word) for word in words))
    assert read_params(project.root / "params.yaml")["data"]["source"] == SNAPSHOT
    assert project.scores["test"]["accuracy"] > 0.85
    assert "zero/scan 3.png" in (project.root / "plots/report.html").read_text("utf-8")
    rows = project.rows("data/predictions.csv")
    [row] = [row for row in rows if row["file"] == "one/scan 0.png"]
    answer = project.run("digitlab", "predict", scans / row["file"]).stdout
    score = re.search(rf"{row['predicted']}: (\S+)", answer)[1]
    assert float(score) == pytest.approx(float(row["predicted_score"]), abs=0.00051)

    project.run("dvc", "exp", "run", "--name", "earlier", "-S", "train.seed=1", "validate")
    write_pictures(scans, sample, {"zero": 6}, start=36)
    originals = digests(scans)
    assert "replaced an earlier" in project.run("digitlab", "add", scans).stdout
    project.run("dvc", "exp", "run", "--queue", "--name", "later", "validate")
    project.run("dvc", "exp", "run", "--run-all")
    sizes = {
        run.name: sum(split["correct_of"][1] for split in run.scores.values())
        for run in finished_experiments(project.root)
    }
    assert (sizes["earlier"], sizes["later"]) == (87, 93)
    project.run("dvc", "exp", "apply", "earlier")
    project.run("dvc", "checkout", "--force")
    project.commit()
    project.run("dvc", "exp", "push", "origin", "--all-commits")
    project.run("git", "push", "origin", "main")
    project.run("dvc", "push")
    project.run("dvc", "gc", "--workspace", "--force")

    project.run("git", "clone", origin.root, tmp_path / "clone")
    project.run("git", "worktree", "add", tmp_path / "worktree")
    clone, worktree = Project(tmp_path / "clone"), Project(tmp_path / "worktree")
    for other in clone, worktree:
        other.run("dvc", "pull")
        assert other.repro("validate") == []
        shutil.copytree(scans, other.root / "scans")
        other.run("dvc", "exp", "run", "-S", "data.source=scans", "download", fails=True)
        other.run("digitlab", "add", "scans", "--name", SNAPSHOT.split("/")[-1].split(".")[0])
        other.run("dvc", "exp", "run", "-S", "data.source=scans", "download")
        other.commit()
    clone.run("dvc", "exp", "push", "origin", "--all-commits")

    assert digests(scans) == originals
    assert all((project.root / name).exists() for name in ("marks.csv", "my-digit.jpg", "seen.png"))
    for repository in project, clone, origin:
        assert paths_in_git(repository) - known == {f"{SNAPSHOT}.dvc"}


@pytest.mark.parametrize("place", ["data/raw/scans", "my [own] scans", "docs/scans", "a/b/scans "])
def test_a_plain_path_is_safe_even_where_download_is_skipped(project, sample, place):
    known = paths_in_git(project)
    write_pictures(project.root / place, sample, {"a": 3, "b": 3})
    (project.root / place / "a/pupils.md").write_text("Anna")
    originals = digests(project.root / place)
    run = "dvc", "exp", "run", "-S", f"data.source='{place}'", "download"
    if not place.startswith("data/"):
        assert "git does not ignore" in project.run(*run, fails=True).stderr
        assert "git now ignores all of" in project.run("digitlab", "add", place).stdout
    assert "digitlab add" in project.run(*run).stdout
    done = project.run("dvc", "exp", "run", "--temp", "-C", place, "decode")
    assert "stages.download" not in done.stdout
    if not place.startswith("data/"):  # with the rule gone, the stage is no longer skipped
        project.run("git", "restore", "--source=HEAD~", ".gitignore")
        project.run(*run, fails=True)
    assert digests(project.root / place) == originals
    assert {path for path in paths_in_git(project) - known if not path.endswith(".dvc")} == set()


def test_a_queued_run_that_lacks_its_source_is_explained(project, sample):
    write_pictures(project.root / "scans", sample, {"a": 3, "b": 3})
    project.run("dvc", "exp", "run", "--queue", "-S", "data.source=scans")
    project.run("dvc", "exp", "run", "--run-all")
    assert "cannot find scans. Use `digitlab add`" in project.run("digitlab", "summary").stdout


def test_changes_behind_a_linked_folder_are_seen_or_refused(project, sample, tmp_path):
    write_pictures(tmp_path / "scans", sample, {"a": 5})
    write_pictures(tmp_path / "elsewhere", sample, {"a": 0, "b": 5})
    (tmp_path / "scans/b").symlink_to(tmp_path / "elsewhere/b")
    project.set("data", source=str(tmp_path / "scans"))
    assert "is a link to a folder" in project.run("dvc", "repro", fails=True).stderr

    assert "Found 10 images" in project.run("digitlab", "add", tmp_path / "scans").stdout
    project.repro("download")
    (tmp_path / "scans/a/scan 0.png").touch()
    project.run("digitlab", "add", tmp_path / "scans")
    assert project.repro("download") == []
    (tmp_path / "elsewhere/b/scan 0.png").unlink()
    project.run("digitlab", "add", tmp_path / "scans")
    assert project.repro("download") == ["download"]


def test_bad_data_changes_nothing_and_a_folder_in_dvcs_reach_gets_a_warning(project, sample):
    scans = project.root / "data/sources/scans"
    write_pictures(scans, sample, {"a": 5, "b": 5})
    project.run("dvc", "add", scans)
    done = project.run("digitlab", "add", scans)
    assert f"dvc remove {scans}.dvc" in done.stderr
    assert re.search(r"^b +4 +1$", done.stdout, re.M)
    assert Image.open(project.root / "data/sources/previews/scans.png").height > 150

    (scans / "a/cut.png").write_bytes(b"")
    before = digests(project.root / "data"), (project.root / "params.yaml").read_bytes()
    for name in "scans", "other":
        assert (
            "a/cut.png" in project.run("digitlab", "add", scans, "--name", name, fails=True).stderr
        )
    assert "own files" in project.run("digitlab", "add", ".", fails=True).stderr
    assert (digests(project.root / "data"), (project.root / "params.yaml").read_bytes()) == before
