"""Working out what an upgrade does to each of a project's files. Nothing is written here."""

import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from digitlab.project.git_and_dvc import git_files
from digitlab.scaffolding.record import RECORD, blob_hash, read_record, record_of
from digitlab.scaffolding.template import project_files, without_own_library
from digitlab.storage.yaml import parse_yaml

# This gives the hash of each file of the releases whose projects have no record.
RELEASED = Path(__file__).with_name("released.yaml")
KEPT = "before-upgrade"
USERS_OWN = ("params.yaml", "data/corrections.csv", ".dvc/config")
# The pipeline does not run, or is not safe, with an old version of one of these.
ESSENTIAL = ("digitlab/", "stages/", "dvc.yaml", "requirements.txt", ".gitignore", ".gitattributes")


@dataclass
class Changes:
    contents: dict[str, bytes | None] = field(default_factory=dict)  # None removes the file
    edited: dict[str, str] = field(default_factory=dict)  # what becomes of each edited file
    has_own_library: bool = False


def plan_changes(root: Path) -> Changes:
    """A project keeps a copy of the library only if that carries an edit of the user's."""
    record = read_record(root)
    released = parse_yaml(RELEASED.read_bytes(), RELEASED)
    old = record.get("files") or released.get(record["version"], {})
    if (root / "digitlab").is_dir():
        changes = _changes(root, old, project_files(has_own_library=True))
        if changes.has_own_library:
            return changes
    return _changes(root, old, project_files())


def visible_files(root: Path) -> set[str]:
    """Return the files that git tracks, or would take."""
    return set(git_files(root, "--cached", "--others", "--exclude-standard"))


def content_of(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def _changes(root: Path, old: dict[str, str], new: dict[str, bytes]) -> Changes:
    """Compare the files with `new`. `old` has the hash of each as digitlab once wrote it."""
    changes = Changes({RECORD: record_of(new)})
    added = {name for name in visible_files(root) if name.startswith("digitlab/")}
    for name in sorted(old.keys() | new.keys() | added):
        ours, theirs = new.get(name), content_of(root / name)
        if theirs == ours or (theirs is not None and name in USERS_OWN):
            continue
        if theirs is None or (name in old and blob_hash(theirs).startswith(old[name])):
            changes.contents[name] = ours
            continue

        merged = _merged(root, name, old.get(name), theirs, ours)
        if merged and name == "dvc.yaml" and "digitlab/cli.py" not in new:
            merged = without_own_library(merged)
        is_in_library = name.startswith("digitlab/")
        if merged is not None:
            changes.contents[name] = merged
            changes.edited[name] = "your edits are merged into the new version"
            changes.has_own_library |= is_in_library
        elif is_in_library and name not in old and ours is None and "digitlab/cli.py" in new:
            changes.edited[name] = "it stays"
            changes.has_own_library |= name.endswith(".py")  # The user's stages may import it.
        elif name.startswith(ESSENTIAL):
            copy = _free_name(root, name)
            changes.contents |= {name: ours, copy: theirs}
            fate = "replaced" if ours else "gone"
            changes.edited[name] = f"it is {fate}, and yours is now {copy}"
        else:
            changes.edited[name] = "it stays as you left it"
    return changes


def _merged(
    root: Path, name: str, old_hash: str | None, theirs: bytes, ours: bytes | None
) -> bytes | None:
    """Return the new file with the user's edits, unless those clash with its own changes."""
    if old_hash is None or ours is None:
        return None
    if blob_hash(ours).startswith(old_hash):
        return theirs
    original = subprocess.run(["git", "cat-file", "blob", old_hash], cwd=root, capture_output=True)
    if original.returncode:
        return None
    if name == ".gitignore":
        # The user's rules stay. Their exceptions were to old rules, which are gone.
        known = {*original.stdout.splitlines(), *ours.splitlines()}
        own = [line for line in theirs.splitlines() if line not in known and line[:1] != b"!"]
        return ours + b"".join(line + b"\n" for line in own)
    with TemporaryDirectory() as folder:
        versions = {"theirs": theirs, "original": original.stdout, "ours": ours}
        for version, content in versions.items():
            Path(folder, version).write_bytes(content)
        command = ["git", "merge-file", "--stdout", *versions]
        merging = subprocess.run(command, cwd=folder, capture_output=True)
    return None if merging.returncode else merging.stdout


def _free_name(root: Path, name: str) -> str:
    """The suffix keeps a copy from acting as code, as a pipeline or as rules for git."""
    copy, number = f"{KEPT}/{name}.txt", 1
    while (root / copy).exists():
        number += 1
        copy = f"{KEPT}/{name}.{number}.txt"
    return copy
