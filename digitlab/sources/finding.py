"""Finding the labelled parts among a source's files."""

from pathlib import PurePosixPath

from digitlab.pictures.suffixes import is_picture
from digitlab.sources.archive import File
from digitlab.sources.array_labels import holds_images, label_arrays
from digitlab.sources.formats import OtherFormat, read
from digitlab.sources.parts import Part, given_role, unclear_parts
from digitlab.sources.picture_labels import label_pictures
from digitlab.sources.source import About
from digitlab.support.errors import DigitlabError, listed

NOTES = {".txt", ".md", ".csv", ".json", ".xml", ".yaml"}  # these may lie among a class's pictures
PREVIEWS = 5  # so few pictures cannot be a data set


def find_parts(
    files: list[File], folders: list[PurePosixPath], about: About, notes: list[str]
) -> list[Part]:
    pictures = [file for file in files if is_picture(file.path)]
    others = [file for file in files if not is_picture(file.path)]
    for role, pattern in about.parts.items():
        if not any(given_role(file.path, about) == role for file in files):
            raise DigitlabError(
                f"in source.yaml, the pattern {pattern!r} for {role} matches no file."
            )
    if about.parts and len(pictures) <= PREVIEWS:
        others = [file for file in others if given_role(file.path, about)]

    tables, refused = [], []
    for file in others:
        try:
            tables += [table] if (table := read(file)) else []
        except DigitlabError as error:
            if len(pictures) <= PREVIEWS and not isinstance(error, OtherFormat):
                raise
            refused.append(error)  # beside pictures, an odd table may be a list of pupils

    if about.parts:
        tables = [t for t in tables if given_role(t.path, about) or not holds_images(t)]
    arrays = [str(table.path) for table in tables if holds_images(table)]
    if not arrays and not pictures:
        if refused:
            raise refused[0]
        found = listed([file.path for file in files]) or "nothing"
        raise DigitlabError(
            "the source holds no pictures, and no images in a table or an IDX, NumPy or Parquet "
            f"file{' that `parts` names' if about.parts else ''}. Found: {found}."
        )
    for cause in refused:
        print(f"Leaving out a file: {str(cause).split('. ')[0].rstrip('.')}.")
    if not arrays:
        try:
            parts = label_pictures(pictures, tables, about, notes)
        except DigitlabError:
            if refused and len(pictures) <= PREVIEWS:
                raise refused[0] from None
            raise
        _check_class_folders(parts, files, folders)
        return parts
    in_folders = len({file.path.parent for file in pictures}) > 1
    if in_folders and len(pictures) > PREVIEWS and not about.parts:
        names = [*arrays, str(pictures[0].path)]
        raise unclear_parts("the source has both arrays and pictures", names)
    if pictures:
        notes.append(f"These pictures are left out: {listed([f.path for f in pictures], 3)}.")
    return label_arrays(tables, about, notes)


def _check_class_folders(
    parts: list[Part], files: list[File], folders: list[PurePosixPath]
) -> None:
    """A stray file in a class's folder, or an empty folder beside those, may be a lost picture."""
    pairs = (pair for part in parts for pair in zip(part.pictures, part.labels, strict=True))
    classes = {file.path.parent for file, label in pairs if file.path.parent.name == label}
    for path in (file.path for file in files):
        if path.parent in classes and not is_picture(path) and path.suffix.lower() not in NOTES:
            raise DigitlabError(f"{path}: it is not a picture. Convert or remove it.")
    filled = {
        above
        for parent in {file.path.parent for file in files}
        for above in (parent, *parent.parents)
    }
    beside = {folder.parent for folder in classes}
    for folder in folders:
        if folder.parent in beside and folder not in filled:
            raise DigitlabError(f"the class folder {folder} has no pictures. Fill or remove it.")
