"""Keeping a user's own data out of git."""

import re
from pathlib import Path

from digitlab.project import git


def keep_out_of_git(source: Path) -> None:
    """`dvc exp run` commits any untracked input, and `dvc exp push` would then publish it."""
    here, name = Path.cwd(), f":(literal){source}"
    untracked = git(here, "ls-files", "--others", "--exclude-standard", "--", name, check=False)
    if not untracked:
        return
    top = Path(git(here, "rev-parse", "--show-toplevel"))
    pattern = (source.parent.resolve() / source.name).relative_to(top).as_posix()
    exclude = Path(git(here, "rev-parse", "--git-path", "info/exclude"))
    exclude.parent.mkdir(exist_ok=True)
    with exclude.open("a", encoding="utf-8") as file:
        file.write("\n/" + re.sub(r"[\\*?\[]| $", r"\\\g<0>", pattern) + "\n")
    print(f"Listed {source} in {exclude}, so that your data stays out of experiments' commits.")
