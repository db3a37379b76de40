"""`digitlab search`, with real Optuna, Dask and DVC."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from itertools import product
from statistics import fmean

import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from scipy.stats import ttest_ind
from zc.lockfile import LockFile

from digitlab.errors import DigitlabError
from digitlab.evaluation.ties import is_tied
from digitlab.experiments.runs import find_run, finished_experiments
from digitlab.experiments.search.bundle import pack
from digitlab.experiments.search.cluster import connected, trials_on
from digitlab.experiments.search.importance import find_importances
from digitlab.experiments.search.space import parse_space
from digitlab.experiments.search.study import Study, Trial
from digitlab.records.splits import SPLITS, Splits
from digitlab.settings.params import Params
from tests.helpers import digests, write_pictures

SPACE = ["train.learning_rate=0.01..1", "train.hidden=10..30", "train.epochs=2"]
TINY = ["-S", "train.epochs=2", "--seeds", "1", "--jobs", "1"]
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}


def options(settings):
    return [part for setting in settings for part in ("-S", setting)]


def started(project, *arguments):
    def as_in_a_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = [sys.executable, "-m", "digitlab", "search", "--json", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, cwd=project.root, preexec_fn=as_in_a_terminal, **pipes)


def wait_for_trials(search, count):
    text = ""
    while not any(f"| {n}/" in text for n in range(count, 100)):
        text += search.stderr.read(1)
        assert search.poll() is None, text


def searched(project, *arguments):
    return json.loads(project.run("digitlab", "search", "--json", *arguments).stdout)


def winner_of(project, *arguments):
    return find_run(project.root, searched(project, *arguments)["winner"])


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def append(path, text):
    path.write_text(path.read_text() + text)


def unpacked(name, dask_worker):
    return dask_worker.plugins[name].folder


def test_lists_and_ranges():
    assert parse_space(
        ["train.hidden=19, 30-20,none", "train.rotate=0..15", "train.epochs=1..40"]
    ) == {
        "train.hidden": CategoricalDistribution([19, "30-20", "none"]),
        "train.rotate": FloatDistribution(0, 15),
        "train.epochs": IntDistribution(1, 40, log=True),
    }
    for wrong, message in {
        "train.learnig_rate=1": "Did you mean train.learning_rate",
        "data.source=a,b": "cannot be searched",
        "train.epochs=9..1": "the lower first",
        "train.epochs=a..b": "two numbers",
        "train.epochs": "for a list",
    }.items():
        with pytest.raises(DigitlabError, match=message):
            parse_space([wrong])


def test_ties_are_students_test():
    best = [0.81, 0.8, 0.82]
    verdicts = []
    for drop in range(40):
        other = [x - drop / 1000 for x in (0.8, 0.815)]
        verdicts.append(is_tied(best, other, 1000))
        assert verdicts[-1] == (ttest_ind(best, other).pvalue >= 0.05)
    assert verdicts[0] > verdicts[-1]
    assert is_tied([0.8], [0.77], 1000) > is_tied([0.8], [0.76], 1000)


def test_what_mattered_is_found_though_the_search_settled_on_it():
    space = parse_space(["preprocess.size=7,14", "train.learning_rate=0.01..1", "train.seed=0..99"])
    generator, trials = np.random.default_rng(0), []
    for number in range(60):
        size, power = 7 if number % 6 == 0 else 14, generator.uniform(-2, 0)
        values = size, 10**power, generator.integers(100)
        accuracy = size / 50 - (power + 1) ** 2 / 15 + generator.normal(0.5, 0.01)
        trials.append(Trial(dict(zip(space, values, strict=True)), {"validation": accuracy}))
    shares = find_importances(space, trials)
    assert list(shares) == list(space)
    assert list(shares.values()) == pytest.approx([0.87, 0.13, 0], abs=0.05)
    assert find_importances(space, trials[:4]) == {}


@pytest.mark.slow
def test_the_trials_do_not_depend_on_the_workers_and_see_no_test_image(finished, tmp_path):
    params, results = Params.load(finished.root / "params.yaml"), []
    archive = pack(finished.root, params, {}).archive
    for jobs in 1, 3:
        with (
            connected(None, jobs) as client,
            trials_on(client, archive, jobs, tmp_path / str(jobs)) as trials,
        ):
            done = Study(params, parse_space(SPACE), 30, trials).run()
            results.append([(trial.params, trial.validation) for trial in done])
            [folder, *_] = client.run(unpacked, trials.name).values()
            assert len(Splits.load(folder / "splits").inputs) == 2000
            listening = [
                c.laddr.ip for c in psutil.Process().net_connections() if c.status == "LISTEN"
            ]
            assert set(listening) <= {"127.0.0.1"}
    assert results[0] == results[1]
    assert len({validation for _, validation in results[0]}) > 15


@pytest.mark.skipif(os.name != "posix", reason="uses signals")
def test_a_search_resumes_lists_failures_and_records_its_winner(project):
    settings = *SPACE[:2], "train.epochs=12", "preprocess.size=7,10", "train.momentum=0,0.5,1"
    arguments, before = (
        [*options(settings), "--trials", "30"],
        digests(project.root / "metrics", project.root / "data"),
    )
    with started(project, *arguments) as search:
        wait_for_trials(search, 3)
        children = psutil.Process(search.pid).children(recursive=True)
        search.send_signal(signal.SIGINT)
        assert "to resume" in search.communicate()[1]
    assert children
    _, left = psutil.wait_procs(children, timeout=5)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in left)  # which have ended

    done = project.run("digitlab", "search", *arguments, "--json")
    assert "known from an earlier search" in done.stderr
    result = json.loads(done.stdout)
    assert len(result["trials"]) == 30
    failed = [trial for trial in result["trials"] if trial["validation"] is None]
    assert (
        failed
        == [trial for trial in result["trials"] if trial["params"]["train.momentum"] == 1]
        != []
    )
    assert "train.momentum must be" in failed[0]["error"]
    assert sum(result["importances"].values()) == pytest.approx(1, abs=1e-4)

    winner, best = find_run(project.root, result["winner"]), result["finalists"][0]
    assert best["mean"] == max(finalist["mean"] for finalist in result["finalists"])
    assert len(set(best["validation"])) == 3
    assert best["params"].items() <= winner.locked.items()
    trial = {"params": best["params"], "validation": winner.scores["validation"]["accuracy"]}
    assert trial in result["trials"]
    assert project.run("git", "status", "--porcelain").stdout == ""
    assert digests(project.root / "metrics", project.root / "data") == before
    project.run("dvc", "exp", "apply", winner.name)
    assert project.scores == winner.scores


@contextmanager
def worker(address, folder, **variables):
    folder.mkdir()
    command = [sys.executable, "-m", "dask", "worker", address, "--name", folder.name, "--no-nanny"]
    command += ["--nthreads", "1", "--host", "127.0.0.1", "--local-directory", folder]
    command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with subprocess.Popen(command, cwd=folder, env=os.environ | variables) as process:
        try:
            yield process
        finally:
            process.kill()


def test_a_cluster_gets_the_projects_code_and_survives_a_lost_worker(project, tmp_path):
    project.edit("digitlab/network/activations.py", '"relu": relu', '"relu": relu, "mine": tanh')
    project.set("train", compiled=False, batch_size=10, epochs=8)
    other = tmp_path / "library/numpy-1.0.dist-info"
    other.mkdir(parents=True)
    (other / "METADATA").write_text("Name: numpy\nVersion: 1.0\n")
    with ExitStack() as stack:
        cluster = stack.enter_context(LocalCluster(n_workers=0, **LOOPBACK))
        client, address = stack.enter_context(Client(cluster)), cluster.scheduler_address
        first, _ = (stack.enter_context(worker(address, tmp_path / name)) for name in "ab")
        odd = stack.enter_context(worker(address, tmp_path / "odd", PYTHONPATH=str(other.parent)))
        client.wait_for_workers(3, timeout=60)
        arguments = options(["train.activation=mine", "train.learning_rate=0.01..0.5"])
        arguments += ["--trials", "24", "--seeds", "1", "--scheduler", address]
        refusal = project.run("digitlab", "search", *arguments, fails=True).stderr
        assert "the worker odd has numpy 1.0" in refusal
        odd.kill()
        while len(client.nthreads()) > 2:
            time.sleep(0.05)

        with started(project, *arguments) as search:
            wait_for_trials(search, 3)
            assert psutil.Process(first.pid).children()
            first.kill()
            output, errors = search.communicate()
    assert search.returncode == 0, errors
    result = json.loads(output)
    accuracies = [trial["validation"] for trial in result["trials"]]
    assert len(accuracies) == 24
    assert min(accuracies) > 0.1
    assert find_run(project.root, result["winner"]).scores["validation"]["accuracy"] == max(
        accuracies
    )


def test_what_cannot_work_is_refused_before_the_search(project):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.MonkeyPatch.context() as patch, pytest.raises(DigitlabError, match="no Dask"):
            patch.setattr("digitlab.experiments.search.cluster.CONNECTING", 0.2)
            connected(f"127.0.0.1:{unused.getsockname()[1]}", 1).__enter__()
    project.set("data", source="../elsewhere")
    assert "digitlab add" in project.run("digitlab", "search", *options(SPACE), fails=True).stderr


def test_a_winner_is_reused_until_a_test_image_is_corrected(project):
    first = winner_of(project, *TINY)
    assert winner_of(project, *TINY) == first

    image = next(row for row in project.rows("data/predictions.csv") if row["split"] == "test")
    corrections = project.root / "data/corrections.csv"
    row = {"id": image["id"], "action": "relabel", "label": str((int(image["label"]) + 1) % 10)}
    columns = corrections.read_text().strip().split(",")
    append(corrections, ",".join(row.get(column, "") for column in columns) + "\n")
    corrected = corrections.read_text()

    output = project.run("digitlab", "search", *TINY).stdout
    [name] = [line.split()[-1] for line in output.splitlines() if "  dvc exp apply" in line]
    assert name != first.name
    project.run("dvc", "exp", "apply", name)
    assert corrections.read_text() == corrected
    assert project.repro() == []
    assert "whole tree, its code and .gitignore too" in output


def test_a_winner_holds_every_uncommitted_change(project):
    winner_of(project, *TINY)
    for name in "stages/validate.py", "dvc.yaml", "requirements.txt", "README.md":
        append(project.root / name, "# An edit\n")
        assert winner_of(project, *TINY).text(name).endswith("# An edit")
    (project.root / "LICENSE").unlink()
    assert winner_of(project, *TINY).text("LICENSE") == ""


def test_a_winner_follows_a_source_that_git_does_not_hold(project, sample, tmp_path):
    source = tmp_path / "source"
    write_pictures(source / "train", sample, {"a": 20, "b": 20})
    write_pictures(source / "test", sample, {"a": 5, "b": 5}, start=20)
    project.set("data", source=str(source))
    project.set("preprocess", train_per_class="all", validation_per_class=5, test_per_class="all")
    assert winner_of(project, *TINY).scores["test"]["correct_of"][1] == 10
    write_pictures(source / "test", sample, {"a": 1, "b": 1}, start=25)
    assert winner_of(project, *TINY).scores["test"]["correct_of"][1] == 12


def test_untracked_inputs_are_recorded_and_other_files_are_not(project):
    (project.root / "models/mine").mkdir()
    for name in "models/mine.npz", "models/mine/other.npz":
        shutil.copy(project.root / "data/model.npz", project.root / name)
    (project.root / "digitlab/network/mine.py").write_text("GAIN = 1\n")
    append(project.root / "digitlab/network/layers.py", "import digitlab.network.mine\n")
    (project.root / "homework.py").write_text("private = True\n")

    starts = "train.start_from=models/mine.npz,models/mine/other.npz"
    project.set("train", compiled=False, batch_size=50)
    status = project.run("git", "status", "--porcelain").stdout
    result = searched(project, *TINY, "-S", starts)
    assert project.run("git", "status", "--porcelain").stdout == status
    winner = find_run(project.root, result["winner"])
    assert winner.scores["validation"]["accuracy"] == result["finalists"][0]["mean"] > 0.6
    assert winner.text("digitlab/network/mine.py") == "GAIN = 1"
    assert winner.text("models/mine.npz")
    assert not winner.text("homework.py")
    project.run("dvc", "exp", "apply", winner.name)
    assert project.repro() == []


def test_no_untracked_image_enters_the_winners_commit(project, sample):
    source = project.root / "mine"
    write_pictures(source, sample, {"a": 30, "b": 30})
    project.run("git", "add", "--force", "mine")
    write_pictures(source, sample, {"a": 1}, start=30)
    project.set("data", source="mine")
    project.set("preprocess", train_per_class="all", validation_per_class=5, test_per_class="all")
    errors = project.run("digitlab", "search", *TINY, fails=True).stderr
    assert errors.startswith("error: git does not ignore mine,")

    project.run("digitlab", "add", source)
    winner = winner_of(project, *TINY)
    files = project.run("git", "ls-tree", "-r", "--name-only", winner.commit).stdout.splitlines()
    assert "mine/a/scan 29.png" in files
    assert "mine/a/scan 30.png" not in files
    assert not [name for name in files if name.endswith(".zip")]
    assert sum(winner.scores[split]["correct_of"][1] for split in SPLITS) == 61


def test_searches_at_once_are_all_recorded(project):
    append(project.root / "README.md", "An edit\n")
    with ExitStack() as stack:
        # Whichever search comes second may find DVC's lock taken. Here they all do.
        stack.callback(LockFile(project.root / ".dvc/tmp/lock").close)
        searches = [
            stack.enter_context(started(project, *TINY, "-S", f"train.hidden={units}"))
            for units in (8, 8, 9)
        ]
        outputs = [search.communicate() for search in searches]
    assert [search.returncode for search in searches] == [0, 0, 0], outputs
    winners = [find_run(project.root, json.loads(output)["winner"]) for output, _ in outputs]
    assert [winner.locked["train.hidden"] for winner in winners] == [8, 8, 9]
    assert winners[0] == winners[1]
    assert all(winner.text("README.md").endswith("An edit") for winner in winners)
    assert project.run("git", "status", "--porcelain").stdout == " M README.md\n"


def test_a_project_that_changes_during_the_search(project, tmp_path):
    def search_while_editing(name, folder):
        with (
            LocalCluster(n_workers=0, **LOOPBACK) as cluster,
            started(project, *TINY[:4], "--scheduler", cluster.scheduler_address) as search,
        ):
            assert any("no workers yet" in line for line in search.stderr)
            append(project.root / name, "# An edit\n")
            with worker(cluster.scheduler_address, folder):
                return search.communicate()

    project.set("train", seed=4711)  # No other test has left an outcome for this.
    _, errors = search_while_editing("stages/train.py", tmp_path / "a")
    assert "error: stages/train.py changed during the search" in errors
    assert finished_experiments(project.root) == []

    project.set("train", seed=4712)
    output, _ = search_while_editing("README.md", tmp_path / "b")
    winner = find_run(project.root, json.loads(output)["winner"])
    assert winner.text("README.md").endswith("# An edit")


ENDLESS = ["-S", "train.epochs=100000", "-S", "train.hidden=500"]


def trial_processes(pid):
    children = psutil.Process(pid).children()
    return [child for child in children if "digitlab.experiments.search.trial" in child.cmdline()]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.skipif(os.name != "posix", reason="uses signals")
@pytest.mark.parametrize("ending", ["SIGKILL", pytest.param("SIGHUP", marks=pytest.mark.slow)])
def test_the_images_leave_a_cluster_with_the_client(project, tmp_path, ending):
    with ExitStack() as stack:
        cluster = stack.enter_context(LocalCluster(n_workers=0, **LOOPBACK))
        client, address = stack.enter_context(Client(cluster)), cluster.scheduler_address
        first = stack.enter_context(worker(address, tmp_path / "first"))
        with started(project, *ENDLESS, "--scheduler", address) as search:
            stack.callback(search.kill)
            wait_until(lambda: trial_processes(first.pid))
            [trial] = trial_processes(first.pid)
            stack.callback(lambda: has_ended(trial) or trial.kill())
            assert list(tmp_path.glob("first/**/splits"))
            search.send_signal(getattr(signal, ending))
        wait_until(lambda: has_ended(trial) and not list(tmp_path.glob("first/**/splits")), 15)

        stack.enter_context(worker(address, tmp_path / "later"))
        client.wait_for_workers(2, timeout=60)
        plugins = client.run(lambda dask_worker: list(dask_worker.plugins))
        assert "digitlab" not in str([plugins, list(cluster.scheduler.plugins)])
        assert not list(tmp_path.glob("later/**/splits"))


def test_a_killed_local_search_leaves_no_images_and_no_process(project, tmp_path, monkeypatch):
    monkeypatch.setenv("DASK_TEMPORARY_DIRECTORY", str(tmp_path / "dask"))
    with ExitStack() as stack, started(project, *ENDLESS, "--jobs", "1") as search:
        try:
            wait_until(lambda: trial_processes(search.pid))
            [trial] = trial_processes(search.pid)
            stack.callback(lambda: has_ended(trial) or trial.kill())
            assert list(tmp_path.glob("dask/**/splits"))
        finally:
            search.kill()
        wait_until(lambda: has_ended(trial) and not list(tmp_path.glob("dask/**/splits")), 15)


def test_a_worker_without_digitlab_is_refused_by_name(project, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['digitlab'] = None\n")
    with LocalCluster(n_workers=0, **LOOPBACK) as cluster:
        address = cluster.scheduler_address
        with worker(address, tmp_path / "bare", PYTHONPATH=str(tmp_path)):
            cluster.wait_for_workers(1, timeout=60)
            done = project.run("digitlab", "search", *TINY[:2], "--scheduler", address, fails=True)
    assert "error: the worker bare cannot run this digitlab" in done.stderr


def test_noise_and_few_trials_give_no_importances():
    space = parse_space(SPACE[:2])
    generator = np.random.default_rng(0)

    def importances(count, effect):
        trials = []
        for _ in range(count):
            rate, hidden = 10 ** generator.uniform(-2, 0), generator.integers(10, 31)
            accuracy = effect * hidden + generator.normal(0.5, 0.01)
            values = {"train.learning_rate": rate, "train.hidden": hidden}
            trials.append(Trial(values, {"validation": accuracy}))
        return find_importances(space, trials)

    assert importances(12, effect=0.01) == {}
    assert importances(40, effect=0.01) == {"train.hidden": 1, "train.learning_rate": 0}
    # The test is at 5%, so noise passes about 10 times in 200.
    assert sum(bool(importances(40, effect=0)) for _ in range(200)) <= 18


def test_no_combination_is_tried_twice(finished, tmp_path):
    params = Params.load(finished.root / "params.yaml")
    archive = pack(finished.root, params, {}).archive
    with connected(None, 1) as client, trials_on(client, archive, 1, tmp_path / "log") as trials:

        def tried(hidden, count):
            space = parse_space([f"train.hidden={hidden}", "train.epochs=1..2"])
            done = Study(params, space, count, trials).run()
            return [tuple(trial.params.values()) for trial in done]

        assert tried("8..10", 16) == list(product([8, 9, 10], [1, 2]))
        most = tried("8..19", 23)
        assert len(most) == len(set(most)) == 23
        assert tried("8..19", 23) == most


def test_the_gain_over_the_starting_settings_is_given(project):
    arguments = "-S", "train.epochs=1,2", "--seeds", "2", "--jobs", "1"
    result = searched(project, *arguments)
    start = result["start"]
    assert start["params"] == {"train.epochs": 30}
    assert start["validation"][0] == project.scores["validation"]["accuracy"]
    assert start["mean"] == fmean(start["validation"]) != start["validation"][0]
    assert result["gain"] == result["finalists"][0]["mean"] - start["mean"] < -0.1
    assert len(result["trials"]) == 2

    output = project.run("digitlab", "search", *arguments).stdout
    assert f"The starting settings (train.epochs=30) read {start['mean']:.2%}" in output
    assert f"{100 * result['gain']:+.2f} points, so keep the starting settings" in output
