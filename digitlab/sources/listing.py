"""Which of a folder's files count."""

from pathlib import Path

CLUTTER = {"__macosx", "thumbs.db", "desktop.ini", "icon\r"}


def is_clutter(name: str) -> bool:
    """Whether this is something that an operating system or editor left behind."""
    return name.startswith((".", "~$")) or name.lower() in CLUTTER


def contents(folder: Path) -> list[Path]:
    """All files and folders below `folder`, relative to it."""
    paths = (path.relative_to(folder) for path in folder.rglob("*"))
    kept = (path for path in paths if not any(map(is_clutter, path.parts)))
    return sorted(kept, key=Path.as_posix)
