"""Reading a folder of CSV files in the style of Kaggle's."""

from pathlib import Path

from digitlab.sources.part import TEST, TRAIN, Part, role
from digitlab.sources.table import Table
from digitlab.sources.table_layout import inspect
from digitlab.support.errors import DigitlabError, listed


def find(folder: Path, paths: list[Path], beside_pictures: bool) -> list[Table]:
    """The labelled tables. Beside class folders, an odd one may be a list of pupils."""
    tables = []
    for path in paths:
        if path.suffix.lower() in (".csv", ".tsv") and (folder / path).is_file():
            try:
                table = inspect(folder / path, str(path))
            except DigitlabError:
                if not beside_pictures:
                    raise
                table = "it is no table of pixels"
            if isinstance(table, Table):
                tables.append(table)
            else:
                print(f"Leaving out {path}: {table}.")
    return tables


def read(tables: list[Table]) -> dict[str, Part]:
    roles = [role(table.path.name) or role(table.path.parent.name) or TRAIN for table in tables]
    if len(tables) > 1 and sorted(roles) != [TEST, TRAIN]:
        raise DigitlabError(
            f"data.source holds these labelled tables: {listed([t.name for t in tables])}. "
            "Keep one, or two with train and test in their names."
        )
    return {
        part: Part(table.name, *table.read()).upright()
        for part, table in zip(roles, tables, strict=True)
    }
