"""Finding the pipeline project that the user is in, and asking git about it."""

import re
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


def keep_out_of_git(source: Path) -> None:
    """`dvc exp run` commits any untracked input, and `dvc exp push` would then publish it."""
    here, name = Path.cwd(), f":(literal){source}"
    untracked = git(here, "ls-files", "--others", "--exclude-standard", "--", name, check=False)
    if not untracked or git(here, "ls-files", "--", name):  # or the user chose to track it
        return
    top = Path(git(here, "rev-parse", "--show-toplevel"))
    pattern = (source.parent.resolve() / source.name).relative_to(top).as_posix()
    exclude = Path(git(here, "rev-parse", "--git-path", "info/exclude"))
    exclude.parent.mkdir(exist_ok=True)
    with exclude.open("a", encoding="utf-8") as file:
        file.write("\n/" + re.sub(r"[\\*?\[]| $", r"\\\g<0>", pattern) + "\n")
    print(f"Listed {source} in {exclude}, so that your data stays out of experiments' commits.")
