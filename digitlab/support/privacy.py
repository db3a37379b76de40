"""Keeping a user's pictures and tables out of git, and out of DVC's way.

`dvc exp run` commits every file that a stage depends on, unless git ignores it.
"""

import re
import sys
from pathlib import Path
from zipfile import ZipFile, is_zipfile

from digitlab.support.errors import DigitlabError, listed
from digitlab.support.project import git

FOLDERS_THAT_STAGES_READ = ("digitlab", "models")
OUR_OWN = {Path("digitlab/py.typed"), Path("digitlab/reading/digits.png")}
CODE_AND_NOTES = {".py", ".ipynb", ".sh", ".js", ".css", ".html", ".md", ".yaml", ".onnx", ".npz"}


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
    append_rule(root / ".gitignore", path)
    return path


def ignore_in_this_clone(root: Path, path: Path) -> None:
    """Applying an earlier experiment takes a rule out of .gitignore again, but not out of here."""
    exclude = root / git(root, "rev-parse", "--git-path", "info/exclude")
    exclude.parent.mkdir(exist_ok=True)
    append_rule(exclude, git(root, "rev-parse", "--show-prefix") / path)


def append_rule(rules: Path, path: Path) -> None:
    # Wildcards and a final space must be escaped, and a rule cannot hold a line break.
    rule = re.sub(r"[\\*?\[]| $", r"\\\g<0>", path.as_posix()).replace("\n", "?")
    with rules.open("a+b") as file:
        file.seek(0)
        if not file.read().endswith(b"\n"):
            file.write(b"\n")
        file.write(f"/{rule}\n".encode())


def refuse_stray_data(root: Path) -> None:
    """Refuse any new file among the code and the models that could be a user's data."""
    for folder in FOLDERS_THAT_STAGES_READ:
        files = exposed_files(root, root / folder)
        strays = [file for file in files if file not in OUR_OWN and _may_be_data(root / file)]
        if strays:
            raise DigitlabError(
                f"the pipeline depends on all of {folder}/, so `dvc exp run` would commit files "
                f"such as {listed(strays, 3)}. Move your pictures and tables to another folder, "
                "or `git add` what belongs in git."
            )


def _may_be_data(path: Path) -> bool:
    if path.suffix == ".npz" and is_zipfile(path):
        with ZipFile(path) as arrays:
            return "about.npy" not in arrays.namelist()  # every model has that entry
    return not path.name.startswith(".") and path.suffix not in CODE_AND_NOTES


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
