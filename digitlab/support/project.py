"""Finding the pipeline project that the user is in, and asking git and DVC about it."""

import os
import subprocess
import sys
from pathlib import Path

from digitlab.support.errors import DigitlabError

LIBRARY = Path(__file__).parent.parent
PACKED = "_project"  # where a wheel keeps the files that lie beside the library in a project


class NoProject(DigitlabError):
    """The working folder is in no project."""


def packed_files() -> Path:
    return LIBRARY / PACKED if (LIBRARY / PACKED).is_dir() else LIBRARY.parent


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
    """Git's rule: a project is the user's own, or listed in their `safe.directory`."""
    parts = [path for path in (root, root / "dvc.yaml", root / "digitlab") if path.exists()]
    if sys.platform == "win32" or all(path.lstat().st_uid == os.geteuid() for path in parts):
        return True
    asking = "--path", "--get-all", "safe.directory"
    listed = (
        git(root, "config", scope, *asking, check=False) for scope in ("--system", "--global")
    )
    return not {"*", str(root)}.isdisjoint("\n".join(listed).splitlines())


def git(folder: Path, *arguments: str, check: bool = True) -> str:
    """What a git command prints. Unless `check` is set, a failure gives the empty string."""
    return _output(["git"], folder, arguments, check)


def commit(folder: Path, message: str, paths: list[str]) -> None:
    """Commit these files or folders and nothing else. If that fails, git's index is as before."""
    # A newcomer's git may not know their name yet.
    known = git(folder, "var", "GIT_AUTHOR_IDENT", check=False)
    author = [] if known else ["-c", "user.name=digitlab", "-c", "user.email=digitlab@invalid"]
    new = [path for path in paths if not git(folder, "ls-files", "--", path)]
    try:
        git(folder, "add", "--intent-to-add", "--", *paths)
        git(folder, *author, "commit", f"--message={message}", "--", *paths)
    except BaseException:
        for path in new:
            git(folder, "rm", "--cached", "-r", "--force", "--", path, check=False)
        raise


def dvc(folder: Path, *arguments: str, check: bool = True) -> str:
    """What a DVC command prints, in the same way as `git`."""
    return _output([sys.executable, "-m", "dvc"], folder, arguments, check)


def _output(program: list[str], folder: Path, arguments: tuple[str, ...], check: bool) -> str:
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
