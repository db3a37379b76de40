"""`digitlab search` beside DVC's queue, how busy it keeps its workers, and what it gains."""

import json
import shlex

from joblib import cpu_count

from benchmarks.common import ROOT, SOURCES, forget_searches, new_project, run
from benchmarks.pipeline import finish
from benchmarks.tables import write_table
from digitlab.experiments.runs import find_run
from digitlab.settings.recipes import FAST

QUEUED = 12


def searched(project, *arguments):
    seconds, output = run("digitlab", "search", *arguments, "--json", cwd=project)
    return seconds, json.loads(output)


def documented():
    """The options of the manual's first search."""
    text = (ROOT / "docs/search.md").read_text().replace("\\\n", "")
    return shlex.split(next(x for x in text.splitlines() if x.startswith("digitlab search")))[2:]


def searching():
    project, cores = finish(new_project()), cpu_count()
    forget_searches()

    rates = ",".join(str((n + 1) / 50) for n in range(QUEUED))
    queue, _ = run("dvc", "exp", "run", "--queue", f"-Strain.learning_rate={rates}", cwd=project)
    queue += run("dvc", "exp", "run", "--run-all", "--jobs", cores, cwd=project)[0]
    space = "-S", "train.learning_rate=0.01..1", "-S", "preprocess.threshold=16..128"
    ours, _ = searched(project, *space, "--trials", 200)
    rows = [
        [f"DVC's queue, {QUEUED} runs", f"{queue:.1f} s", f"{queue / QUEUED:.2f} s each"],
        [
            "200 trials of `article`",
            f"{ours:.1f} s",
            f"{queue / QUEUED * 200 / ours:.0f} times the rate",
        ],
    ]

    seconds, result = searched(project, *documented())
    accuracies = (
        find_run(project, x).scores["test"]["accuracy"] for x in ("HEAD", result["winner"])
    )
    rows.append(
        [
            "The first search on this page",
            f"{seconds:.1f} s",
            "Test {:.2%} to {:.2%}".format(*accuracies),
        ]
    )

    project = finish(new_project(SOURCES["MNIST"], FAST))
    space = "-S", "train.learning_rate=0.003..0.03", "-S", "train.warmup=0..0.4"
    seconds, result = searched(project, *space, "--trials", 24, "--seeds", 1)
    busy = result["seconds"]["training"] / (cores * result["seconds"]["trials"])
    rows.append(
        [
            "24 trials of `fast` on MNIST",
            f"{seconds:.1f} s",
            f"Workers train {busy:.0%} of the time",
        ]
    )
    write_table("searching", ["Search", "Time", "Result"], rows)
