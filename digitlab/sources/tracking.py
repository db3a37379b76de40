"""Sources that DVC could leak or damage, or that its temporary workspaces lack."""

import sys
from pathlib import Path

from digitlab.errors import DigitlabError
from digitlab.process import shell_words
from digitlab.project.git_and_dvc import git_files
from digitlab.project.privacy import exposed_files
from digitlab.sources.files import SNAPSHOT, is_manifest
from digitlab.storage.folders import is_clutter


def refuse_if_exposed(source: Path, root: Path) -> None:
    """Refuse a source if git would take any of its data. A manifest holds none."""
    if root.is_relative_to((root / source).resolve()):
        raise DigitlabError(f"{source} holds the project's own files. Name the data's folder.")
    files = [] if is_manifest(root / source) else exposed_files(root, root / source)
    if not all(is_clutter(file.name) for file in files):
        raise DigitlabError(
            f"git does not ignore {source}, so `dvc exp run` would commit your data with the "
            f"experiment. Run `digitlab add {shell_words(source)}`, which makes git ignore "
            "its whole folder."
        )


def warn_if_dvc_manages(source: Path, root: Path) -> bool:
    """Warn, and return True, if `source` is or lies in something that a user gave to `dvc add`."""
    path = source.resolve()
    for each in (path, *path.parents):
        pointer = Path(f"{each}.dvc")
        if each.parent.is_relative_to(root) and pointer.is_file() and SNAPSHOT not in each.name:
            print(
                f"warning: {each} was given to `dvc add`, so `dvc exp apply` and `dvc checkout` "
                "can delete or undo what you put there. If it is your only copy, run "
                f"`dvc remove {shell_words(pointer)}`, move it out of the project, and "
                "`digitlab add` it there.",
                file=sys.stderr,
            )
            return True
    return False


def is_seen_by_queued_runs(source: Path, root: Path) -> bool:
    """Queued runs have only what git tracks, and what DVC can check out of its cache."""
    if source.is_absolute():
        return True
    names = (f":(literal){source.as_posix()}{suffix}" for suffix in ("", ".dvc"))
    return bool(git_files(root, "--", *names, check=False))
