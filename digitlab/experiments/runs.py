"""Finding runs, and reading what each one's `dvc.lock` says that it was."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from digitlab.errors import DigitlabError
from digitlab.project import git

WORKSPACE = "workspace"
DECIDING_STAGES = ("download", "decode", "preprocess", "train", "validate")
FAILED = "refs/exps/celery/failed"


@dataclass(frozen=True)
class Run:
    root: Path
    name: str
    commit: str | None  # None for the workspace

    def text(self, path: str) -> str:
        """A file that git tracks, or the empty string if this run lacks it."""
        if self.commit:
            return git(self.root, "show", f"{self.commit}:./{path}", check=False)
        return (self.root / path).read_text("utf-8") if (self.root / path).exists() else ""

    @cached_property
    def stages(self) -> dict[str, Any]:
        stages = (YAML(typ="safe").load(self.text("dvc.lock")) or {}).get("stages", {})
        return {name: stages[name] for name in DECIDING_STAGES if name in stages}

    def hashes(self, kind: str) -> set[tuple[str, str]]:
        """The path and hash of all "deps" or all "outs"."""
        return {(e["path"], e.get("md5")) for stage in self.stages.values() for e in stage[kind]}

    @property
    def is_complete(self) -> bool:
        """Whether each stage ran on what the stage before it made."""
        outputs = dict(self.hashes("outs"))
        fresh = all(outputs.get(path, md5) == md5 for path, md5 in self.hashes("deps"))
        return fresh and len(self.stages) == len(DECIDING_STAGES)

    @cached_property
    def params(self) -> dict[str, Any]:
        sections = (
            stage.get("params", {}).get("params.yaml", {}) for stage in self.stages.values()
        )
        return {key: value for each in sections for key, value in flatten(each).items()}

    @property
    def code(self) -> str:
        """A short hash of the code that decides the scores."""
        deps = self.hashes("deps")
        files = [e for e in deps if e[0].startswith(("stages", "digitlab", "requirements.txt"))]
        return hashlib.sha256(repr(sorted(files)).encode()).hexdigest()[:7]

    @property
    def data(self) -> str:
        """A short hash of the source's files."""
        return dict(self.hashes("outs"))["data/raw"][:7]

    @cached_property
    def scores(self) -> Any:
        return json.loads(self.text("metrics/scores.json"))


def flatten(sections: dict[str, Any]) -> dict[str, Any]:
    return {f"{name}.{key}": v for name, values in sections.items() for key, v in values.items()}


def finished_experiments(root: Path) -> list[Run]:
    """Those of every commit. DVC keeps each at refs/exps/<its base commit, in two parts>/<name>."""
    lines = git(root, "for-each-ref", "--format=%(objectname) %(refname)", "refs/exps/??/*/*")
    refs = (line.split(" ", 1) for line in lines.splitlines())
    return [Run(root, ref.rsplit("/", 1)[1], commit) for commit, ref in refs]


def failed_experiments(root: Path) -> list[tuple[str, dict[str, Any]]]:
    """The name and parameters of each queued experiment that failed."""
    failures = []
    for line in git(root, "log", "-g", "--format=%H %gs", FAILED, "--", check=False).splitlines():
        commit, message = line.split(" ", 1)
        run = Run(root, message.rsplit(":", 1)[-1] or commit[:7], commit)
        failures.append((run.name, flatten(YAML(typ="safe").load(run.text("params.yaml")))))
    return failures


def find_run(root: Path, name: str) -> Run:
    """The workspace, a git revision or an experiment, provided that its results are its own."""
    if name == WORKSPACE:
        return Run(root, name, None)
    candidates = {
        run.commit: "experiment" for run in finished_experiments(root) if run.name == name
    }
    for kind, prefix in ("revision", ""), ("branch", "refs/heads/"), ("tag", "refs/tags/"):
        revision = f"{prefix}{name}^{{commit}}"
        if commit := git(root, "rev-parse", "--verify", "--end-of-options", revision, check=False):
            candidates[commit] = kind
    if not candidates:
        raise DigitlabError(
            f"{name!r} is neither a git revision nor a finished experiment. "
            "`dvc exp list --all-commits` lists those."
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
    if not run.is_complete:
        raise DigitlabError(
            f"{name} holds no finished run. Commit one after `dvc repro`, or name an experiment."
        )
    return run
