"""The files that an experiment would be made from, and a private clone to make it in."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from digitlab.experiments.runs import resolve
from digitlab.project.git_and_dvc import empty_clone, git, git_files, share_dvc_settings
from digitlab.settings.params import PARAMS, Params
from digitlab.storage.folders import files_below
from digitlab.storage.yaml import parse_yaml

PIPELINE = Path("dvc.yaml")


@dataclass(frozen=True)
class Workspace:
    """A project at one moment. Each file is given with the hash of its content."""

    root: Path
    head: str
    params: Params
    tracked: dict[Path, str]  # by git, with any uncommitted changes
    inputs: dict[Path, str]  # what the pipeline reads, whether git tracks it or not

    @classmethod
    def read(cls, root: Path) -> Self:
        params = Params.load(root / PARAMS)
        # The pathspec :/ is the whole repository, of which the project may be one folder.
        tracked = {Path(name): _hash(root / name) for name in git_files(root, "--", ":/")}
        inputs = {
            path: _hash(root / path)
            for dependency in _dependencies(root, params.data.source)
            for path in _files(root, dependency)
        }
        return cls(root, resolve(root, "HEAD"), params, tracked, inputs)

    @property
    def fingerprint(self) -> str:
        files = sorted((self.tracked | self.inputs).items())
        return hashlib.sha256(repr([self.head, files]).encode()).hexdigest()

    def changed_inputs(self, earlier: Self) -> list[Path]:
        """Return the inputs that were added, edited or removed."""
        return sorted({path for path, _ in self.inputs.items() ^ earlier.inputs.items()})

    @contextmanager
    def clone(self) -> Iterator[Path]:
        """Lend a copy of the project, which shares its git objects and its DVC cache.

        `dvc exp run --temp` would not do. It leaves untracked inputs behind, and it locks and
        stashes the real workspace, under the feet of any other search.
        """
        (self.root / ".dvc/tmp").mkdir(exist_ok=True)
        with TemporaryDirectory(prefix="search-", dir=self.root / ".dvc/tmp") as name:
            clone = empty_clone(self.root, name)
            git(clone, "update-ref", "--no-deref", "HEAD", self.head)
            git(clone, "read-tree", "HEAD")
            for path in self.tracked:
                _copy(self.root / path, clone / path, follow_symlinks=False)
            git(clone, "add", "--all", "--force", "--", ":/")

            for path in self.inputs.keys() - self.tracked.keys():
                # An absolute path, or one through a link, may lead out of the clone.
                if (clone / path).resolve().is_relative_to(clone.resolve()):
                    _copy(self.root / path, clone / path, follow_symlinks=True)
            for key in "user.name", "user.email":
                value = git(self.root, "config", key, check=False)
                if value:
                    git(clone, "config", key, value)
            share_dvc_settings(self.root, clone)
            yield clone


def _dependencies(root: Path, source: str) -> set[Path]:
    """Return what the stages depend on and do not make, and the library, which workers get."""
    pipeline = parse_yaml((root / PIPELINE).read_text("utf-8"), str(PIPELINE))
    needed = {PIPELINE, PARAMS, Path("digitlab")}
    made: set[Path] = set()
    for stage in pipeline["stages"].values():
        for name in stage.get("deps", []):
            needed.add(Path(name.replace("${data.source}", source)))
        for entry in stage.get("outs", []) + stage.get("metrics", []) + stage.get("plots", []):
            # An output with options is a mapping from its path to them.
            names = [entry] if isinstance(entry, str) else list(entry)
            made.update(map(Path, names))
    return {path for path in needed if made.isdisjoint([path, *path.parents])}


def _files(root: Path, path: Path) -> list[Path]:
    if (root / path).is_dir():
        return [path / file.relative_to(root / path) for file in files_below(root / path)]
    return [path] if (root / path).is_file() else []


def _hash(path: Path) -> str:
    if not path.is_file():
        return "no file"
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _copy(path: Path, target: Path, *, follow_symlinks: bool) -> None:
    """A file that was deleted is left out."""
    if path.is_file() or path.is_symlink():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, target, follow_symlinks=follow_symlinks)
    elif path.is_dir():  # Git takes an empty folder for an unchanged submodule.
        target.mkdir(parents=True, exist_ok=True)
