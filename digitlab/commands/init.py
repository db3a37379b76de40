"""`digitlab init`"""

import shlex
import shutil
import tomllib
from pathlib import Path

from digitlab.settings.recipes import DEFAULTS, write_params
from digitlab.support.errors import DigitlabError
from digitlab.support.files import staged
from digitlab.support.project import LIBRARY, PACKED, commit, git, packed_files


def run(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise DigitlabError(f"{folder} is not an empty folder. Choose a new name.")
    with staged(folder) as draft:
        _copy_project(draft)
        (draft / "data/corrections.csv").write_text("id,action,label,note\n")
        write_params(draft / "params.yaml", DEFAULTS)
        git(draft, "init", "--initial-branch=main")
        commit(draft, "Start a digitlab project", ["."])  # DVC's experiments build on a commit
    print(f"Wrote a project. Run it with:\n  cd {shlex.quote(str(folder.resolve()))} && dvc repro")


def _copy_project(target: Path) -> None:
    """The library, and each file that pyproject.toml packs beside it."""
    source = packed_files()
    settings = tomllib.loads((source / "pyproject.toml").read_text("utf-8"))
    packed = settings["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    skip = shutil.ignore_patterns("__pycache__", PACKED)
    shutil.copytree(LIBRARY, target / "digitlab", ignore=skip)
    for name in packed:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        if (source / name).is_dir():
            shutil.copytree(source / name, target / name, ignore=skip)
        else:
            shutil.copy(source / name, target / name)
