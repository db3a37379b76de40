"""Finding the pipeline project that the user is in."""

import os
import sys
from pathlib import Path

from digitlab.errors import DigitlabError
from digitlab.project.git_and_dvc import git


class NoProject(DigitlabError):
    """The working folder is in no project."""


def find_root() -> Path:
    for folder in (Path.cwd(), *Path.cwd().parents):
        if _is_project(folder):
            if not _is_trusted(folder):
                raise DigitlabError(
                    f"the project in {folder} belongs to another user, so its code is not run. "
                    f"If you trust it, say so as you would to git:\n"
                    f"  git config --global --add safe.directory {folder}"
                )
            return folder
    raise NoProject("this folder is not inside a digitlab project. `digitlab init DIR` makes one.")


def _is_project(folder: Path) -> bool:
    """Other DVC projects have a dvc.yaml too, but no stage that trains with this library."""
    stage = folder / "stages/train.py"
    return (folder / "dvc.yaml").is_file() and stage.is_file() and b"digitlab" in stage.read_bytes()


def _is_trusted(root: Path) -> bool:
    """Follow git's rule: a project must be the user's own, or listed in `safe.directory`."""
    parts = [path for path in (root, root / "dvc.yaml", root / "digitlab") if path.exists()]
    if sys.platform == "win32" or all(path.lstat().st_uid == os.geteuid() for path in parts):
        return True
    for scope in "--system", "--global":
        folders = git(root, "config", scope, "--path", "--get-all", "safe.directory", check=False)
        if "*" in folders.splitlines() or str(root) in folders.splitlines():
            return True
    return False
