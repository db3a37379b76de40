"""Keeping a user's pictures and tables out of git, and out of DVC's way.

`dvc exp run` commits every file that a stage depends on, unless git ignores it.
"""

import re
import sys
from collections.abc import Iterable
from pathlib import Path
from zipfile import ZipFile, is_zipfile

from digitlab.errors import DigitlabError, listed
from digitlab.project.git_and_dvc import git, git_files
from digitlab.storage.folders import is_clutter

FOLDERS_THAT_STAGES_READ = ("digitlab", "models")
OUR_OWN = {Path("digitlab/py.typed"), Path("digitlab/reading/digits.png")}
CODE_AND_NOTES = {".py", ".ipynb", ".sh", ".js", ".css", ".html", ".md", ".yaml", ".onnx", ".npz"}


def exposed_files(root: Path, path: Path) -> list[Path]:
    """Return the new files at `path` that git would take.

    Only .gitignore files count as protection, since no other clone has this one's other rules.
    """
    if not path.resolve().is_relative_to(root):
        return []
    options = "--others", "--exclude-per-directory=.gitignore", "--", f":(literal){path.resolve()}"
    return [Path(name) for name in git_files(root, *options, check=False)]


def ignore(root: Path, paths: Iterable[Path], visible: Iterable[str]) -> list[Path]:
    """Add rules to .gitignore that hide these paths, and return what the rules name.

    `dvc exp apply` deletes what is ignored within a new folder, unless that whole folder is
    ignored. So each rule names the outermost folder that holds none of the visible files.
    """
    visible_folders = {folder for name in visible for folder in Path(name).parents}
    hidden = set()
    for path in paths:
        outermost = path
        while outermost.parent.parts and outermost.parent not in visible_folders:
            outermost = outermost.parent
        hidden.add(outermost)
    for path in sorted(hidden):
        _append_rule(root / ".gitignore", path)
    return sorted(hidden)


def ignore_in_this_clone(root: Path, path: Path) -> None:
    """Applying an earlier experiment takes a rule out of .gitignore again, but not out of here."""
    exclude = root / git(root, "rev-parse", "--git-path", "info/exclude")
    exclude.parent.mkdir(exist_ok=True)
    _append_rule(exclude, git(root, "rev-parse", "--show-prefix") / path)


def _append_rule(rules: Path, path: Path) -> None:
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
            return "about.npy" not in arrays.namelist()  # Every model has that entry.
    return not path.name.startswith(".") and path.suffix not in CODE_AND_NOTES


def warn_of_partly_ignored_folders(root: Path) -> None:
    """Our own rules ignore no part of a new folder, but a user's own .gitignore may."""
    options = "--others", "--exclude-standard", "--directory"
    for folder in git_files(root, *options, "--no-empty-directory", check=False):
        if not folder.endswith("/"):
            continue
        ignored = git_files(root, *options, "--ignored", "--", f":(literal){folder}")
        at_risk = [Path(name) for name in ignored if not is_clutter(Path(name).name)]
        if at_risk:
            print(
                f"warning: `dvc exp apply` would delete {listed(at_risk, 3)} for good, since git "
                f"ignores only a part of the new folder {folder}. Commit a file in that folder, "
                "or make .gitignore ignore all of it.",
                file=sys.stderr,
            )
