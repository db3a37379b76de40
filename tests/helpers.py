"""What several test files use: a project to run commands in, and writers of data files."""

import csv
import hashlib
import io
import json
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
from PIL import Image

from digitlab.model.scoring import shape_of
from digitlab.records.history import History
from digitlab.scaffolding.template import project_files
from digitlab.settings.params import Preprocess, Train
from digitlab.settings.recipes import ARTICLE, DEFAULTS, read_params, write_params
from digitlab.sources.detection import find_reading
from digitlab.sources.idx import TYPES
from digitlab.sources.snapshot import write_snapshot
from digitlab.sources.source import open_source
from digitlab.training.building import new_network

ROOT = Path(__file__).parent.parent
DIGITLAB = Path(sys.executable).with_name("digitlab")
FASHION = Path("/usr/share/datasets/fashion-mnist")


def _text(file):
    file.seek(0)
    return io.TextIOWrapper(file, "utf-8").read()


@dataclass
class Project:
    root: Path

    def run(self, program, *arguments, fails=False):
        """Run a command. A failure must be one that was asked for, and show no traceback."""
        # A path stands for a script, such as the installed `digitlab` command.
        is_program = program == "git" or isinstance(program, Path)
        start = [program] if is_program else [sys.executable, "-m", program]
        command = [*start, *map(str, arguments)]
        # A worker of DVC's queue may outlive the command, and would hold a pipe open for ever.
        with TemporaryFile() as out, TemporaryFile() as err:
            done = subprocess.run(command, cwd=self.root, stdout=out, stderr=err, timeout=600)
            done.stdout, done.stderr = _text(out), _text(err)
        assert bool(done.returncode) == fails, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    def repro(self, *options):
        """The stages that ran."""
        return re.findall(r"Running stage '(\w+)'", self.run("dvc", "repro", *options).stdout)

    def commit(self):
        self.run("git", "add", "--all")
        self.run("git", "commit", "--message", "A run")

    def set(self, section, **values):
        path = self.root / "params.yaml"
        write_params(path, {section: dict(read_params(path)[section]) | values})

    def edit(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        (self.root / name).write_text(text.replace(old, new))

    @property
    def scores(self):
        return json.loads((self.root / "metrics/scores.json").read_text())

    def rows(self, name):
        with (self.root / name).open(encoding="utf-8") as file:
            return list(csv.DictReader(file))


def clone_like(folder):
    """A new project that runs a copy of this library, which tests may then edit."""
    for name, content in project_files(has_own_library=True).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    shutil.rmtree(folder / "vendor")
    for name in "LICENSE", "pyproject.toml", "requirements.txt":
        shutil.copy(ROOT / name, folder)
    write_params(folder / "params.yaml", DEFAULTS)
    project = Project(folder)
    project.run("git", "init", "--initial-branch=main")
    project.commit()
    return project


def digests(*folders):
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return {path: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def snapshot_of(path, folder):
    """The first step, as `digitlab add` and the download stage take it."""
    with open_source(path) as source:
        write_snapshot(find_reading(source), folder / "source.zip")
    return folder / "source.zip"


def subset(dataset, rows):
    """These rows of a data set, in their order there. None counts as a copy of another."""
    arrays = ("images", "labels", "ids", "indices", "parts")
    chosen = {name: getattr(dataset, name)[np.sort(rows)] for name in arrays}
    return replace(dataset, **chosen, originals=np.arange(len(rows)))


def made_up_history(network, classes):
    """For a report whose curves do not matter."""
    point = np.ones((1, 2))
    curves = np.array([9]), point, point, 0
    costs = np.ones(9), np.ones((1, classes)), np.zeros(1, int), np.ones(1)
    return History(*curves, *costs, network.arrays[0], np.ones(0))


def train_params(recipe=ARTICLE, **changes):
    return Train(**{"seed": 0} | recipe["train"] | changes)


def preprocess_params(recipe=ARTICLE, **changes):
    return Preprocess(**recipe["preprocess"] | changes)


def idx_bytes(array):
    [code] = [
        code for code, kind in TYPES.items() if np.dtype(kind) == array.dtype.newbyteorder(">")
    ]
    header = bytes([0, 0, code, array.ndim]) + np.array(array.shape, ">u4").tobytes()
    return header + array.astype(TYPES[code]).tobytes()


def write_pictures(folder, sample, counts, start=0):
    """A teacher's folder: for each class name, so many scans of one digit, dark on light."""
    for digit, (name, count) in enumerate(counts.items()):
        (folder / name).mkdir(parents=True, exist_ok=True)
        for number in range(start, start + count):
            picture = Image.fromarray(255 - sample.images[sample.labels == digit][number])
            picture.resize((50 + number, 70)).save(folder / name / f"scan {number}.png")


def random_problem(shape, count, classes=4, density=1.0, **changes):
    """Images, labels and parameters, and a network whose biases and statistics are random too."""
    generator = np.random.default_rng(1)
    inputs = generator.integers(0, 256, (count, *shape), np.uint8)
    inputs *= generator.random(inputs.shape) < density
    params = train_params(**{"epochs": 1, "batch_size": count, "init": "scaled"} | changes)
    network = new_network(params, shape_of(inputs), classes, generator)
    for array in network.arrays:
        array[-1] += generator.uniform(-0.3, 0.3, array.shape[1])
    return inputs, generator.integers(0, classes, count), params, network
