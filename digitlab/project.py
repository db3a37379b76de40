"""Finding the pipeline project that the user is in, and asking git about it."""

import subprocess
from pathlib import Path

from digitlab.errors import DigitlabError


def find_root() -> Path:
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / "dvc.yaml").is_file():
            return folder
    raise DigitlabError("this folder is not inside a project. `digitlab init DIR` makes one.")


def git(folder: Path, *arguments: str, check: bool = True) -> str:
    """What a git command prints. Unless `check` is set, a failure gives the empty string."""
    done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, encoding="utf-8")
    if done.returncode and check:
        raise DigitlabError(f"git {arguments[0]} failed: {done.stderr.strip()}")
    return "" if done.returncode else done.stdout.strip()
