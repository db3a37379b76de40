"""No file of a user's is lost, overwritten or committed, wherever it lies."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
from joblib import cpu_count

from tests.helpers import Project, digests, write_pictures

FOLDERS = [
    "",
    "homework",
    "homework/week 1",
    "docs",
    "docs/mine",
    "data",
    "data/raw",
    "notes [old]",
]
FOLDERS += ["data/sources/mine", "plots", "plots/mine", "metrics", "stages", "tests/mine", "a/b/c"]
PRIVATE = ["scan.png", "IMG 1.JPG", "photo.heic", "marks.csv", "Marks.XLSX", "digits.npy"]
OTHERS = ["look.ipynb", "rename.py", "notes.md"]
RULES = ["*\n", "*.tmp\n", "!*.png\n!*.csv\n", "# none\n"]


def scatter(root, generator):
    """The files that were written, with their contents."""
    paths = [root / "models/mine" / name for name in OTHERS]
    for folder in generator.sample(FOLDERS, 11):
        names = generator.sample(PRIVATE, 3) + generator.sample(OTHERS, generator.randrange(3))
        paths += [root / folder / name for name in names]
        if not (root / folder).exists() and generator.random() < 0.5:
            paths.append(root / folder / ".gitignore")
    files = {p: generator.choice(RULES) if p.name == ".gitignore" else f"# {p}" for p in paths}
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return files


def committed_names(project):
    """On a branch or in an experiment. What `dvc exp apply` stashes stays on this machine."""
    commits = "--branches", "--glob=refs/exps/??/*"
    names = project.run("git", "log", "-z", "-m", "--format=", "--name-only", *commits).stdout
    return {name.rsplit("/", 1)[-1] for name in names.split("\0")}


@pytest.mark.parametrize("seed", range(2))
def test_scattered_files_survive_and_stay_out_of_commits(project, sample, seed):
    generator = random.Random(seed)
    files = scatter(project.root, generator)
    scans = project.root / ["homework/scans", "docs/scans"][seed]
    write_pictures(scans, sample, {"a": 6, "b": 6})
    pictures = digests(scans)

    project.run("dvc", "exp", "run", "--name", "first", "-S", "train.epochs=2")
    steps = [
        ("dvc", "exp", "run", "--temp", "-S", "train.seed=1", "validate"),
        ("dvc", "exp", "apply", "first"),
        ("dvc", "checkout", "--force"),
        ("digitlab", "search", "-S", "train.hidden=5,6", "--seeds", "1"),
    ]
    generator.shuffle(steps)
    steps += [
        ("digitlab", "add", scans),
        ("digitlab", "recipe", "fast"),
        ("dvc", "exp", "run", "--name", "mine"),
        ("dvc", "exp", "apply", "first"),
        ("dvc", "exp", "apply", "mine"),
        ("dvc", "gc", "--workspace", "--force"),
    ]
    for step in steps:
        project.run(*step)
        assert {path: path.read_text() for path in files if path.exists()} == files, step
        assert digests(scans) == pictures, step
    project.run("git", "restore", "--source=HEAD~", ".gitignore")
    assert "scan 0.png" not in project.run("git", "add", "--all", "--dry-run").stdout
    names = committed_names(project)
    assert "scans.snapshot.zip.dvc" in names
    assert not names & {*PRIVATE, *(path.name for path in pictures)}


def test_git_shows_a_users_code_and_models(project):
    names = ["look.ipynb", "models/mine/model.npz", "tools/run.sh"]
    for name in [*names, "photo.JPG", "marks.csv", "data/raw/notes.py"]:
        (project.root / name).parent.mkdir(exist_ok=True)
        (project.root / name).touch()
    status = project.run("git", "status", "--porcelain", "--untracked-files=all").stdout
    assert status.splitlines() == [f"?? {name}" for name in names]

    (project.root / ".gitignore").write_text("")  # as an old experiment may leave it
    assert ".pipeline" not in project.run("git", "add", "--all", "--dry-run").stdout


@pytest.mark.parametrize(
    "name", ["models/mine/errors.PNG", "digitlab/network/marks.txt", "models/pupils.npz"]
)
def test_a_picture_or_table_that_an_experiment_would_commit_is_refused(project, name):
    (project.root / name).parent.mkdir(exist_ok=True)
    with (project.root / name).open("wb") as file:
        np.savez(file, images=np.zeros((3, 28, 28)))
    assert f"such as {name}" in project.run("dvc", "exp", "run", fails=True).stderr
    assert name not in project.run("git", "ls-files").stdout


def test_a_users_own_rule_that_apply_would_act_on_gets_a_warning(project):
    (project.root / "homework/__pycache__").mkdir(parents=True)
    for name in "rename.py", "scan.png", "__pycache__/rename.pyc":
        (project.root / "homework" / name).touch()
    assert "warning" not in project.run("stages.analyze").stderr
    (project.root / "homework/.gitignore").write_text("*.png")
    assert "would delete homework/scan.png" in project.run("stages.analyze").stderr


def test_no_command_writes_over_what_it_reads(project, sample, test_picture):
    (project.root / "k").mkdir()
    np.savetxt(project.root / "k/test.csv", sample.images[:9].reshape(9, -1), "%d", ",")
    shutil.copy(test_picture, project.root / "k/7.png")
    shutil.copy(project.root / "data/model.npz", project.root / "k/model.onnx")
    (project.root / "table").mkdir()
    (project.root / "table/test.csv").symlink_to(project.root / "k/test.csv")
    project.set("data", source="k")
    before = digests(project.root / "k", project.root / "data")
    for command in (
        "predict table --csv table/test.csv",
        "predict table --csv table/../table/test.csv",
        "predict table --csv k/test.csv",
        "predict k/test.csv --csv k/test.csv",
        "predict k --picture k/7.png",
        "export k/model.onnx --model k/model.onnx",
        "summary --csv data/corrections.csv",
        "summary --plot k/7.png",
        "compare --picture k/7.png",
        "search -S train.hidden=5,6 --plot k/7.png",
    ):
        assert "would overwrite" in project.run("digitlab", *command.split(), fails=True).stderr
    assert digests(project.root / "k", project.root / "data") == before


def test_a_clone_is_up_to_date_whatever_the_line_endings(project, tmp_path):
    (project.root / "data/corrections.csv").write_bytes(b"id,action,label,note\r\n")
    project.repro("preprocess")
    project.commit()
    project.run("git", "clone", "--config=core.autocrlf=true", ".", tmp_path / "clone")
    status = Project(tmp_path / "clone").run("dvc", "status", "preprocess").stdout
    assert ".pipeline/splits" in status  # only DVC's cache is missing
    assert "modified" not in status


def state(project):
    files = project.run("git", "ls-files", "--others", "--cached", "-z").stdout.split("\0")
    names = [n for n in files if n and not n.startswith(".dvc/") and "__pycache__" not in n]
    contents = {name: (project.root / name).read_bytes() for name in names}
    return contents, project.run("git", "status", "--porcelain=2", "--branch").stdout


def started(project, *arguments):
    def as_in_a_terminal():
        os.setsid()
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = [sys.executable, "-m", "digitlab", *arguments]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    return psutil.Popen(command, cwd=project.root, preexec_fn=as_in_a_terminal, **pipes)


def children(process, word, count=1):
    """Wait for so many child processes with this word in their command."""
    found = []
    while len(found) < count:
        assert process.poll() is None
        time.sleep(0.005)
        try:
            found = [child for child in process.children() if word in child.cmdline()]
        except psutil.Error:  # one has just ended
            continue
    return found


@pytest.mark.skipif(os.name != "posix", reason="uses signals and a shell's hook")
def test_an_add_that_fails_changes_nothing(project, sample):
    write_pictures(project.root / "scans", sample, {"a": 5, "b": 5})
    before, hook = state(project), project.root / ".git/hooks/pre-commit"
    hook.write_text("#!/bin/sh\necho the hook says no >&2; exit 1")
    hook.chmod(0o755)
    assert "the hook says no" in project.run("digitlab", "add", "scans", fails=True).stderr
    assert state(project) == before
    hook.unlink()

    merging = project.root / ".git/MERGE_HEAD"
    merging.write_text(project.run("git", "rev-parse", "HEAD").stdout)
    assert "during a merge" in project.run("digitlab", "add", "scans", fails=True).stderr
    merging.unlink()
    assert state(project) == before

    with started(project, "add", "scans") as adding:
        children(adding, "dvc")
        os.killpg(adding.pid, signal.SIGINT)
        assert adding.communicate()[1] == ""
    assert state(project) == before

    project.run("git", "checkout", "--detach")
    assert "on no branch" in project.run("digitlab", "add", "scans").stdout


needs_workers = pytest.mark.skipif(
    sys.platform != "linux" or cpu_count() < 2, reason="needs signals and two workers"
)


def busy_workers(process):
    """Wait until two workers have loaded OpenCV, and so are reading pictures."""
    workers = children(process, "--process-name", 2)
    while not all("cv2" in str(worker.memory_maps()) for worker in workers):
        time.sleep(0.005)
    return workers


@needs_workers
@pytest.mark.parametrize(
    ("ending", "status"), [("terminated", 143), ("Ctrl-C", 130), ("a killed worker", 1)]
)
def test_a_signal_ends_every_process_and_leaves_no_draft(project, sample, tmp_path, ending, status):
    write_pictures(tmp_path / "scans", sample, {"a": 500, "b": 500})
    before = state(project)
    with started(project, "add", tmp_path / "scans") as adding:
        workers = busy_workers(adding)
        if ending == "terminated":
            adding.terminate()
        elif ending == "Ctrl-C":
            os.killpg(adding.pid, signal.SIGINT)
        else:
            workers[0].kill()
        errors = adding.communicate(timeout=60)[1]
    assert adding.returncode == status
    assert "Traceback" not in errors
    assert ("was killed" in errors) == (ending == "a killed worker")
    assert not psutil.wait_procs(workers, timeout=5)[1]
    assert state(project) == before


@needs_workers
def test_workers_end_with_a_command_that_is_killed(project, sample, tmp_path):
    write_pictures(tmp_path / "scans", sample, {"a": 500, "b": 500})
    with started(project, "add", tmp_path / "scans") as adding:
        workers = busy_workers(adding)
        adding.kill()
        adding.wait()
        _, left = psutil.wait_procs(workers, timeout=5)
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in left)  # These have ended.
