"""The time of the pipeline and the commands, as users call them."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from statistics import median
from time import perf_counter

import numpy as np
from PIL import Image

from benchmarks.common import (
    SOURCES,
    dataset,
    forget_searches,
    new_project,
    run,
    scratch,
    spread,
)
from benchmarks.pictures import save
from benchmarks.tables import write_table
from digitlab.settings.recipes import FAST

STAGES = ("download", "decode", "preprocess", "train", "validate", "analyze")
COMMIT = "git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@invalid", "commit", "-m."


def finish(project):
    run("dvc", "repro", cwd=project)
    run("git", "add", "--all", cwd=project)
    run(*COMMIT, cwd=project)
    return project


def empty_pipeline():
    """Six chained Python stages that do nothing. The last three depend on the seed."""
    project, stages = scratch(), {}
    for number, stage in enumerate(STAGES):
        stages[stage] = {
            "cmd": f"python empty.py {stage}",
            "deps": ["empty.py", *STAGES[:number][-1:]],
            "params": ["train.seed"] if number > 2 else [],
            "outs": [stage],
        }
    (project / "dvc.yaml").write_text(json.dumps({"stages": stages}))
    (project / "params.yaml").write_text("train:\n  seed: 0\n")
    (project / "empty.py").write_text("import sys\nopen(sys.argv[1], 'w').write(sys.argv[1])\n")
    run("git", "init", cwd=project)
    run("dvc", "init", cwd=project)
    return project


def together(projects):
    start = perf_counter()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda each: run(sys.executable, "-m", "stages.train", cwd=each), projects))
    return perf_counter() - start


def overhead():
    pair = [finish(new_project()), finish(empty_pipeline())]
    projects = [finish(new_project(SOURCES["MNIST"], FAST)) for _ in "ab"]
    works = {
        "`dvc repro -f`, against six empty stages": [
            [run("dvc", "repro", "--force", cwd=each)[0] for each in pair] for _ in range(5)
        ],
        "Two trainings at once, against one": [
            [together(projects), together(projects[:1])] for _ in range(3)
        ],
    }
    rows = []
    for work, rounds in works.items():
        ours, baseline = zip(*rounds, strict=True)
        rows.append(
            [work, spread(ours), spread(baseline), f"{median(ours) / median(baseline):.1f}"]
        )
    write_table("overhead", ["Work", "Time", "Baseline", "Ratio"], rows)


@cache
def tenfold():
    """MNIST ten times over, each copy moved by other pixels so that no two images are the same."""
    data, folder = dataset("MNIST"), scratch()
    for part, chosen in ("train", ~data.for_test), ("test", data.for_test):
        moves = [(n // 3 - 1, n % 3 - 1) for n in range(10)]
        images = np.concatenate([np.roll(data.images[chosen], move, (1, 2)) for move in moves])
        for kind, array in ("images", images), ("labels", np.tile(data.labels[chosen], 10)):
            header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
            (folder / f"{part}-{kind}.idx").write_bytes(header + array.astype(np.uint8).tobytes())
    return str(folder)


def three_sizes():
    return {"Sample": SOURCES["sample"], "MNIST": SOURCES["MNIST"], "10 x MNIST": tenfold()}


def measured(project, *command):
    """The time and the peak memory of one run."""
    # A process counts its parent's peak as its own, so a small one stands between us and it.
    peak = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); "
    peak += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    seconds, output = run(sys.executable, "-c", peak, *command, cwd=project)
    kilobytes = int(output.split()[-1])
    return f"{seconds:.2f} s, {kilobytes // 1000} MB"


def scale():
    [picture] = save("white on black", dataset("sample").images[:1], scratch())
    columns = three_sizes()
    commands = {stage: [sys.executable, "-m", f"stages.{stage}"] for stage in STAGES}
    search = "-S", "train.warmup=0.1,0.2", "--seeds", 1
    others = {"compare": [], "search": search, "summary": [], "predict": [picture]}
    others |= {"export": ["model.onnx"], "recipe": [], "upgrade": [], "init": ["new"]}
    commands |= {f"digitlab {name}": ["digitlab", name, *rest] for name, rest in others.items()}
    forget_searches()
    cells = []
    for source in columns.values():
        commands["digitlab add"] = ["digitlab", "add", source, "--name", "mine"]
        project, start = new_project(source, FAST), perf_counter()
        finish(project)
        seconds = perf_counter() - start
        size = (project / "plots/report.html").stat().st_size
        cells.append([measured(project, *command) for command in commands.values()])
        cells[-1] += [f"{seconds:.1f} s", f"{size / 1e6:.1f} MB"]
    names = [*(f"`{name}`" for name in commands), "The first `dvc repro`", "Size of the report"]
    write_table("scale", ["Step", *columns], zip(names, *cells, strict=True))


def adding():
    data, folder, project = dataset("MNIST"), scratch() / "scans", new_project()
    for number, (image, label) in enumerate(zip(data.images[:20_000], data.labels, strict=False)):
        (folder / str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(255 - np.pad(image, 7)).resize((63, 63)).save(
            folder / f"{label}/{number}.png"
        )
    seconds = run("digitlab", "add", folder, cwd=project)[0]
    run(sys.executable, "-m", "stages.download", cwd=project)
    decoding, _ = run(sys.executable, "-m", "stages.decode", cwd=project)
    write_table(
        "adding", ["`digitlab add`", "`decode`"], [[f"{seconds:.1f} s", f"{decoding:.1f} s"]]
    )
