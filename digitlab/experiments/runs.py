"""Finding runs, and reading what each one's `dvc.lock` says that it was."""

import hashlib
import json
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from digitlab.errors import DigitlabError, listed
from digitlab.project.git_and_dvc import git
from digitlab.settings.hashes import parameter_hashes
from digitlab.settings.params import Preprocess, Train, real_batch_size_and_epochs
from digitlab.storage.yaml import parse_yaml

WORKSPACE = "workspace"
DECIDING_STAGES = ("download", "decode", "preprocess", "train", "validate")
# DVC keeps experiments as git refs, and we read those. `dvc.api.exp_show` took 3 s to list eight
# experiments where git takes milliseconds, and every `compare` and `summary` would wait for it.
EXPERIMENTS = "refs/exps"
FAILED = f"{EXPERIMENTS}/celery/failed"


@dataclass(frozen=True)
class Run:
    root: Path
    name: str
    commit: str | None  # None for the workspace

    def text(self, path: str) -> str:
        """Return a file that git tracks, or the empty string if this run lacks it."""
        if self.commit:
            return git(self.root, "show", f"{self.commit}:./{path}", check=False)
        return (self.root / path).read_text("utf-8") if (self.root / path).exists() else ""

    @cached_property
    def stages(self) -> dict[str, Any]:
        stages = (parse_yaml(self.text("dvc.lock"), "dvc.lock") or {}).get("stages", {})
        return {name: stages[name] for name in DECIDING_STAGES if name in stages}

    def hashes(self, kind: str) -> set[tuple[str, str]]:
        """Return the path and the hash of all "deps", or of all "outs"."""
        return {(e["path"], e.get("md5")) for stage in self.stages.values() for e in stage[kind]}

    @property
    def is_complete(self) -> bool:
        """This says whether each stage ran on what the stage before it made."""
        outputs = dict(self.hashes("outs"))
        fresh = all(outputs.get(path, md5) == md5 for path, md5 in self.hashes("deps"))
        return fresh and len(self.stages) == len(DECIDING_STAGES)

    def output(self, stage: str) -> Any:
        """Return the path and the hash of a stage's main output. Releases differ in the paths."""
        return next(o for o in self.stages[stage]["outs"] if not o["path"].endswith(".receipt"))

    @cached_property
    def requested(self) -> dict[str, Any]:
        """These are the values in params.yaml."""
        return _defaults() | flatten(parse_yaml(self.text("params.yaml"), "params.yaml") or {})

    @cached_property
    def locked(self) -> dict[str, Any]:
        """These are the values that the stages were given when they last ran."""
        values = _defaults()
        for stage in self.stages.values():
            values |= flatten(stage.get("params", {}).get("params.yaml", {}))
        return values

    @cached_property
    def params(self) -> dict[str, Any]:
        """These are the locked values, with the batch size and the epochs that really ran."""
        _, images = self.scores["train"].get("distinct_of", self.scores["train"]["correct_of"])
        asked = (self.locked[f"train.{key}"] for key in ("batch_size", "epochs", "min_steps"))
        batch_size, epochs = real_batch_size_and_epochs(images, *asked)
        return self.locked | {"train.batch_size": batch_size, "train.epochs": epochs}

    @property
    def reason_to_distrust(self) -> str | None:
        """This is the reason why the results do not belong to this run, or None if they do."""
        if not self.is_complete:
            return "some stages were not run"
        stale = [key for key, value in self.locked.items() if self.requested.get(key) != value]
        if stale:
            return f"params.yaml and dvc.lock disagree on {listed(stale, 3)}"
        expected = list(parameter_hashes(self.text("params.yaml")).values())
        if self.scores["train"].get("receipts", expected) != expected:  # Release 0.1 wrote none.
            return "params.yaml was changed, and recorded without a run"
        return None

    @property
    def validation_set(self) -> str:
        """This hash is equal for runs with the same validation images and labels."""
        # Release 0.1 recorded no hashes, so what decided the split stands in for them.
        counts = (self.locked[f"preprocess.{split}_per_class"] for split in ("train", "validation"))
        hashes = self.scores["validation"].get("hashes", [self.data, *counts])
        return hashlib.sha256(repr(hashes).encode()).hexdigest()[:7]

    @property
    def code(self) -> str:
        """This is a short hash of the code that decides the scores."""
        kinds = "stages", "digitlab", ".pipeline/library", "requirements.txt"
        files = [entry for entry in self.hashes("deps") if entry[0].startswith(kinds)]
        return hashlib.sha256(repr(sorted(files)).encode()).hexdigest()[:7]

    @property
    def models(self) -> str:
        """This is a short hash of models/, or "none" if the run started from no model."""
        if self.locked["train.start_from"] == "none":
            return "none"
        return dict(self.hashes("deps"))["models"][:7]

    @property
    def data(self) -> str:
        """This is a short hash of the source as given. Releases differ in how they pack it."""
        source = self.root / self.locked["data.source"]
        deps = self.stages["download"]["deps"]
        return next(str(dep["md5"][:7]) for dep in deps if _same(self.root / dep["path"], source))

    @property
    def corrections(self) -> str:
        """This is a short hash of data/corrections.csv, or "none" if that has no rows."""
        path = "data/corrections.csv"
        has_rows = len(self.text(path).strip().splitlines()) > 1
        return dict(self.hashes("deps")).get(path, "none")[:7] if has_rows else "none"

    @property
    def has_results(self) -> bool:
        return bool(self.stages and self.text("metrics/scores.json"))

    def differing_inputs(self, other: Run) -> list[str]:
        """Return what differs between two runs, besides their parameters."""
        # A folder and its snapshot are given in two ways, but packed alike.
        packed_alike = self.output("download")["md5"] == other.output("download")["md5"]
        differs = {
            "code": self.code != other.code,
            "starting models": self.models != other.models,
            "data": self.data != other.data and not packed_alike,
            "corrections": self.corrections != other.corrections,
        }
        return [name for name in differs if differs[name]]

    @cached_property
    def scores(self) -> Any:
        return json.loads(self.text("metrics/scores.json"))


def _defaults() -> dict[str, Any]:
    """A run of an earlier release lacks the newer keys, and ran as if they had their defaults."""
    return flatten({"preprocess": Preprocess.defaults(), "train": Train.defaults()})


def _same(a: Path, b: Path) -> bool:
    return os.path.normpath(a) == os.path.normpath(b)


def flatten(sections: dict[str, Any]) -> dict[str, Any]:
    return {f"{name}.{key}": v for name, values in sections.items() for key, v in values.items()}


def resolve(root: Path, revision: str) -> str:
    """Return the hash of a revision's commit, or the empty string."""
    asking = "rev-parse", "--verify", "--end-of-options"
    return git(root, *asking, f"{revision}^{{commit}}", check=False)


def finished_experiments(root: Path, base: str | None = None) -> list[Run]:
    """Return those made on one revision, or on any. DVC files each under that commit's hash."""
    commit = base and resolve(root, base)
    if base and not commit:
        raise DigitlabError(f"{base!r} is not a git revision.")
    folder = f"{commit[:2]}/{commit[2:]}" if commit else "??/*"
    refs = experiment_refs(root, f"{folder}/*")
    return [Run(root, ref.rsplit("/", 1)[1], commit) for ref, commit in refs.items()]


def experiment_refs(root: Path, pattern: str) -> dict[str, str]:
    """Return the commit of each experiment whose ref matches a pattern."""
    listing = "for-each-ref", "--format=%(refname) %(objectname)", f"{EXPERIMENTS}/{pattern}"
    return dict(line.split() for line in git(root, *listing).splitlines())


def failed_experiments(root: Path) -> list[Run]:
    """Return the queued experiments that failed on this machine."""
    lines = git(root, "log", "-g", "--format=%H %gs", FAILED, "--", check=False).splitlines()
    entries = (line.split(" ", 1) for line in lines)
    return [Run(root, text.rsplit(":", 1)[-1] or commit[:7], commit) for commit, text in entries]


def shallow_warning(root: Path) -> str:
    if git(root, "rev-parse", "--is-shallow-repository", check=False) != "true":
        return ""
    return (
        "This clone is shallow, and there DVC reports success for queued and --temp runs but "
        "keeps nothing. Run `git fetch --unshallow`, and then the experiments again."
    )


def find_run(root: Path, name: str) -> Run:
    """Find the workspace, a git revision or an experiment, if its results are its own."""
    if name == WORKSPACE:
        return Run(root, name, None)
    candidates = {
        run.commit: "experiment" for run in finished_experiments(root) if run.name == name
    }
    for kind, prefix in ("revision", ""), ("branch", "refs/heads/"), ("tag", "refs/tags/"):
        commit = resolve(root, prefix + name)
        if commit:
            candidates[commit] = kind
    if not candidates:
        raise DigitlabError(
            f"{name!r} is neither a git revision nor a finished experiment. "
            + (shallow_warning(root) or "`dvc exp list --all-commits` lists those.")
        )
    if len(candidates) > 1:
        lines = (
            git(root, "log", "-1", f"--format=  %h  {kind}, made %ci on top of %p", str(commit))
            for commit, kind in candidates.items()
        )
        raise DigitlabError(
            f"{name!r} is ambiguous. Give one of these hashes:\n  " + "\n  ".join(lines)
        )
    run = Run(root, name, next(iter(candidates)))
    if run.reason_to_distrust:
        raise DigitlabError(
            f"{name} holds no finished run: {run.reason_to_distrust}. "
            "Commit one after `dvc repro`, or name an experiment."
        )
    return run
