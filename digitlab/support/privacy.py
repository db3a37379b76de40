"""Keeping a user's pictures and tables out of git, and out of DVC's way.

`dvc exp run` commits every file that a stage depends on, unless git ignores it.
"""

import re
import sys
from pathlib import Path

from digitlab.support.errors import DigitlabError, listed
from digitlab.support.project import git

FOLDERS_THAT_STAGES_READ = ("digitlab", "models")


def exposed_files(root: Path, path: Path) -> list[Path]:
    """The new files at `path` that git would take.

    Only .gitignore files count as protection, since no other clone has this one's other rules.
    """
    if not path.resolve().is_relative_to(root):
        return []
    options = "-z", "--others", "--exclude-per-directory=.gitignore"
    names = git(root, "ls-files", *options, "--", f":(literal){path.resolve()}", check=False)
    return [Path(name) for name in names.split("\0") if name]


def ignore(root: Path, source: Path) -> Path:
    """Add a rule for a source to .gitignore. Returns the path that the rule names.

    `dvc exp apply` deletes what is ignored within a new folder, unless that whole folder is
    ignored. So the rule names the outermost folder in which git tracks nothing.
    """
    path = source.resolve().relative_to(root)
    while path.parent.parts and not git(root, "ls-files", "--", f":(literal){path.parent}"):
        path = path.parent
    rule = re.sub(r"[\\*?\[]| $", r"\\\g<0>", path.as_posix()).replace("\n", "?")
    with (root / ".gitignore").open("a+b") as file:
        file.seek(0)
        if not file.read().endswith(b"\n"):
            file.write(b"\n")
        file.write(f"/{rule}\n".encode())
    return path


def refuse_stray_data(root: Path) -> None:
    """Refuse pictures and tables among the code and the models.

    Those are the kinds of file that .gitignore keeps out at the top level, apart from models.
    """
    files = (file for name in FOLDERS_THAT_STAGES_READ for file in exposed_files(root, root / name))
    one_of_each_kind = {file.suffix: file for file in files if file.suffix != ".npz"}
    strays = [
        file
        for suffix, file in one_of_each_kind.items()
        if git(root, "check-ignore", f"file{suffix}", check=False)
    ]
    if strays:
        raise DigitlabError(
            f"the pipeline depends on all of {strays[0].parts[0]}/, so `dvc exp run` would commit "
            f"files such as {listed(strays)}. Move your pictures and tables to another folder, "
            "or `git add` them if they belong in git."
        )


def warn_of_partly_ignored_folders(root: Path) -> None:
    """Our own rules ignore no part of a new folder, but a user's own .gitignore may."""
    listing = "ls-files", "-z", "--others", "--exclude-standard", "--directory"
    folders = git(root, *listing, "--no-empty-directory", check=False).split("\0")
    for folder in (name for name in folders if name.endswith("/")):
        names = git(root, *listing, "--ignored", "--", f":(literal){folder}").split("\0")
        paths = (Path(name) for name in names if name)
        at_risk = [path for path in paths if not path.name.startswith((".", "__pycache__"))]
        if at_risk:
            print(
                f"warning: `dvc exp apply` would delete {listed(at_risk, 3)} for good, since git "
                f"ignores only a part of the new folder {folder}. Commit a file in that folder, "
                "or make .gitignore ignore all of it.",
                file=sys.stderr,
            )
