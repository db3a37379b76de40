"""`digitlab upgrade` brings a project to the installed release."""

import shutil
from contextlib import suppress
from pathlib import Path

from digitlab import __version__
from digitlab.commands.output import plain
from digitlab.errors import DigitlabError, listed
from digitlab.project.library import LIBRARY
from digitlab.project.privacy import exposed_files, ignore, ignore_in_this_clone
from digitlab.project.root import find_root
from digitlab.scaffolding.changes import content_of, plan_changes, visible_files
from digitlab.scaffolding.record import RECORD, read_record, release_of
from digitlab.settings.params import PARAMS
from digitlab.settings.recipes import DEFAULTS, read_params, write_params
from digitlab.storage.drafts import restored_on_failure

SHIPPED = "models/mnist.npz"


def run() -> None:
    root = find_root()
    version = _upgradable_version(root)
    changes, params = plan_changes(root), read_params(root / PARAMS)
    contents = {
        name: new for name, new in changes.contents.items() if new != content_of(root / name)
    }
    old_sections = {name: dict(params.get(name, {})) for name in ("preprocess", "train")}
    sections = {name: DEFAULTS[name] | values for name, values in old_sections.items()}
    notes = []
    train = sections["train"]
    if train.get("start_from") == SHIPPED and SHIPPED in contents and (root / SHIPPED).exists():
        # The parameters describe the old model's layers, so they must keep that model.
        old_model = f"models/mnist-{version}.npz"
        train["start_from"], contents[old_model] = old_model, content_of(root / SHIPPED)
        notes.append(f"The model that you start from is now {old_model}.")
    if not contents and sections == old_sections:
        print(f"This project is up to date with digitlab {__version__}.")
        return

    visible = visible_files(root) | contents.keys()
    with restored_on_failure(root, [PARAMS, Path(".gitignore"), *map(Path, contents)]):
        for name, content in contents.items():
            _write(root / name, content)
        if sections != old_sections:
            write_params(root / PARAMS, sections)
        _remove_empty_folders(root, [name for name, new in contents.items() if new is None])
        hidden = _keep_hidden(root, {name for name in visible if (root / name).exists()})
    if hidden:
        notes.append(f"Git ignored files in these, and still does: {listed(hidden)}.")
    if changes.has_own_library:
        notes.append("The project keeps its own digitlab/, since you have edited it.")

    print(f"Upgraded this project from digitlab {version} to {__version__}.")
    if changes.edited:
        print("You had edited or added these files:")
    for name, fate in changes.edited.items():
        print(plain(f"  {name}: {fate}."))
    for note in notes:
        print(plain(note))
    print("Nothing is committed. Look through `git status` and `git diff`, and then run:")
    print("  pip install -r requirements.txt\n  dvc repro")
    print('  git add --all\n  git commit -m "Upgrade digitlab"')


def _upgradable_version(root: Path) -> str:
    version = str(read_record(root)["version"])
    is_clone = not (root / RECORD).exists() and release_of(version) >= (0, 3)
    if is_clone:
        raise DigitlabError("this is a clone of digitlab itself, so `git pull` upgrades it.")
    if LIBRARY.is_relative_to(root / "digitlab"):
        raise DigitlabError("this ran the project's own copy. Run `digitlab upgrade` as a command.")
    if release_of(version) > release_of(__version__):
        raise DigitlabError(f"this project is of digitlab {version}, which is newer than this one.")
    return version


def _write(path: Path, content: bytes | None) -> None:
    path.unlink(missing_ok=True)  # If it is a link, its target must not be written to.
    if content is not None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def _remove_empty_folders(root: Path, removed: list[str]) -> None:
    folders = {folder for name in removed for folder in Path(name).parents[:-1]}
    for folder in sorted(folders, reverse=True):
        shutil.rmtree(root / folder / "__pycache__", ignore_errors=True)
        with suppress(OSError):  # It still holds files.
            (root / folder).rmdir()


def _keep_hidden(root: Path, visible: set[str]) -> list[Path]:
    """The old .gitignore hid users' data wherever it lay, so the new one gets rules for that."""
    exposed = [file for file in exposed_files(root, root) if file.as_posix() not in visible]
    hidden = ignore(root, exposed, visible)
    for path in hidden:
        ignore_in_this_clone(root, path)
    return hidden
