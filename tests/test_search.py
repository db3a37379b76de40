"""`digitlab search`, with real Optuna, Dask and DVC."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from scipy.stats import ttest_ind

from digitlab.evaluation.ties import is_tied
from digitlab.experiments.runs import find_run
from digitlab.experiments.search.bundle import pack
from digitlab.experiments.search.cluster import connected, trials_on
from digitlab.experiments.search.importance import find_importances
from digitlab.experiments.search.space import parse_space
from digitlab.experiments.search.study import Study, Trial
from digitlab.settings.params import Params
from digitlab.support.errors import DigitlabError
from digitlab.support.splits import Splits
from tests.helpers import digests

SPACE = ["train.learning_rate=0.01..1", "train.hidden=10..30", "train.epochs=2"]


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
        yield process
        process.kill()


def test_a_cluster_gets_the_projects_code_and_survives_a_lost_worker(project, tmp_path):
    project.edit("digitlab/network/activations.py", '"relu": relu', '"relu": relu, "mine": tanh')
    project.set("train", compiled=False, batch_size=10, epochs=8)
    other = tmp_path / "library/numpy-1.0.dist-info"
    other.mkdir(parents=True)
    (other / "METADATA").write_text("Name: numpy\nVersion: 1.0\n")
    with ExitStack() as stack:
        loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
        cluster = stack.enter_context(LocalCluster(n_workers=0, **loopback))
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
