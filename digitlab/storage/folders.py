"""Walking through folders, and finding the user's cache."""

import os
from collections.abc import Iterator
from pathlib import Path

from platformdirs import user_cache_path

from digitlab.errors import DigitlabError

CLUTTER = {"__macosx", "__pycache__", "thumbs.db", "desktop.ini", "icon\r"}


def is_clutter(name: str) -> bool:
    """Return whether this is something that an operating system or editor left behind."""
    return name.startswith((".", "~$")) or name.lower() in CLUTTER


def walk(folder: Path, *, follow_links: bool, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Yield the files below a folder, and the folders that are empty or are not entered."""
    if folder.resolve() in above:
        raise DigitlabError(f"{folder} is a link to a folder that holds it. Remove the link.")
    paths = sorted(folder.iterdir())
    if above and all(is_clutter(path.name) for path in paths):
        yield folder
    for path in paths:
        may_enter = not is_clutter(path.name) and (follow_links or not path.is_symlink())
        if path.is_dir() and may_enter:
            yield from walk(path, follow_links=follow_links, above=(*above, folder.resolve()))
        else:
            yield path


def files_below(folder: Path) -> list[Path]:
    """Return the files below a folder, without any clutter. Links to folders are not followed."""
    paths = walk(folder, follow_links=False)
    files = [path for path in paths if not is_clutter(path.name) and not path.is_dir()]
    return sorted(files, key=Path.as_posix)


def user_cache(purpose: str) -> Path:
    """Return a folder that all of a user's projects share, for downloads or compiled code."""
    folder = Path(os.environ.get("DIGITLAB_CACHE") or user_cache_path("digitlab"), purpose)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DigitlabError(
            f"the cache cannot be kept in {folder}: {error.strerror}. "
            "Set DIGITLAB_CACHE to a folder that you can write to."
        ) from None
    return folder
