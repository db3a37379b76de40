"""Running git and DVC."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from digitlab.errors import DigitlabError

LOCAL_DVC_CONFIG = Path(".dvc/config.local")


def git(folder: Path, *arguments: str, check: bool = True) -> str:
    """Return what a git command prints. Without `check`, a failure gives the empty string."""
    return _output(["git"], folder, arguments, check=check)


def dvc(folder: Path, *arguments: str, check: bool = True) -> str:
    """Return what a DVC command prints. Without `check`, a failure gives the empty string."""
    return _output([sys.executable, "-m", "dvc"], folder, arguments, check=check)


def _output(program: list[str], folder: Path, arguments: Sequence[str], *, check: bool) -> str:
    # The stages' `python` must be this one, even if its environment is not activated.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    done = subprocess.run(
        [*program, *arguments],
        cwd=folder,
        env=os.environ | {"PATH": path, "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode and check:
        raise DigitlabError(f"{program[-1]} {arguments[0]} failed: {done.stderr.strip()}")
    return "" if done.returncode else done.stdout.strip()


def git_files(folder: Path, *options: str, check: bool = True) -> list[str]:
    """Return the names that `git ls-files` lists with these options."""
    names = git(folder, "ls-files", "-z", *options, check=check).split("\0")
    return [name for name in names if name]


def commit(folder: Path, message: str, paths: list[str]) -> None:
    """Commit these files or folders and nothing else. If that fails, git's index is as before."""
    # A newcomer's git may not know their name yet.
    known = git(folder, "var", "GIT_AUTHOR_IDENT", check=False)
    author = [] if known else ["-c", "user.name=digitlab", "-c", "user.email=digitlab@invalid"]
    new = [path for path in paths if not git_files(folder, "--", path)]
    try:
        git(folder, "add", "--intent-to-add", "--", *paths)
        git(folder, *author, "commit", f"--message={message}", "--", *paths)
    except BaseException:
        for path in new:
            git(folder, "rm", "--cached", "-r", "--force", "--", path, check=False)
        raise


def empty_clone(root: Path, folder: str) -> Path:
    """Clone the project's repository with no files checked out, and return the project's place."""
    top = git(root, "rev-parse", "--show-toplevel")
    git(root, "clone", "--shared", "--no-checkout", "--", top, folder)
    clone = Path(folder, git(root, "rev-parse", "--show-prefix"))
    clone.mkdir(parents=True, exist_ok=True)
    return clone


def share_dvc_settings(root: Path, clone: Path) -> None:
    """Give a clone the project's DVC cache, and its local settings, which may name a remote."""
    if (root / LOCAL_DVC_CONFIG).exists():
        shutil.copyfile(root / LOCAL_DVC_CONFIG, clone / LOCAL_DVC_CONFIG)
    dvc(clone, "cache", "dir", "--local", str(root / dvc(root, "cache", "dir")))
