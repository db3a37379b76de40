"""The files of a new project. Most are this repository's own, and a few lie in `files/`."""

import re
import tomllib
from pathlib import Path

from digitlab.project.library import library_files, packed_files
from digitlab.scaffolding.wheel import build_wheel, wheel_name

FILES = Path(__file__).with_name("files")
# A wheel carries these for its own use, and a project does not get them.
NOT_FOR_PROJECTS = ("LICENSE", "pyproject.toml")
LIBRARY_STAGE = """\
stages:
  # DVC cannot watch an installed package. So this stage writes a hash of each of digitlab's
  # folders, and the other stages depend on those.
  library:
    cmd: python -m stages.library
    always_changed: true
    outs:
      - .pipeline/library

"""


def project_files(*, has_own_library: bool = False) -> dict[str, bytes]:
    """Return each file's content by its path. The library is the installed one, or else a copy."""
    packed = _packed()
    files = {name: content for name, content in packed.items() if name not in NOT_FOR_PROJECTS}
    files |= {
        ".github/workflows/pipeline.yml": (FILES / "pipeline.yaml").read_bytes(),
        "README.md": (FILES / "README.md").read_bytes(),
        "data/corrections.csv": b"id,action,label,note\n",
        "tests/test_results.py": (FILES / "results_test.py").read_bytes(),
        f"vendor/{wheel_name()}": build_wheel(packed),
    }
    files["requirements.txt"] += f"./vendor/{wheel_name()}\n".encode()
    if has_own_library:
        return files | {f"digitlab/{name}": content for name, content in library_files().items()}

    pipeline = files["dvc.yaml"].replace(b"stages:\n", LIBRARY_STAGE.encode(), 1)
    files["dvc.yaml"] = without_own_library(pipeline)
    files["stages/library.py"] = (FILES / "library_stage.py").read_bytes()
    return files


def without_own_library(pipeline: bytes) -> bytes:
    """Make each dependency on a part of the library one on that part's hash."""
    return re.sub(rb"(- |\[|, )digitlab/([\w.]+)[\w./]*", rb"\1.pipeline/library/\2", pipeline)


def _packed() -> dict[str, bytes]:
    """Return the files that pyproject.toml packs into a wheel beside the library."""
    source = packed_files()
    settings = tomllib.loads((source / "pyproject.toml").read_text("utf-8"))
    files = {}
    for name in settings["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]:
        # Of a folder, only the files at its top belong to it.
        paths = (source / name).glob("[!.]*") if (source / name).is_dir() else [source / name]
        for path in sorted(path for path in paths if path.is_file()):
            files[path.relative_to(source).as_posix()] = path.read_bytes()
    return files
