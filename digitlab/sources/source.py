"""An open source: its files, the tables among them, and what its `source.yaml` gives."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from digitlab.errors import DigitlabError
from digitlab.pictures.batch import is_picture
from digitlab.sources.files import SNAPSHOT, File, files_in, is_manifest, members, on_disk, unzipped
from digitlab.sources.formats import read_table
from digitlab.sources.layout import LAYOUT, Layout, Manifest
from digitlab.sources.table import Table


@dataclass
class Source:
    files: list[File]
    given: Layout
    failures: dict[str, DigitlabError] = field(default_factory=dict)  # by the file's path
    _tables: dict[str, Table | None] = field(default_factory=dict)

    @cached_property
    def pictures(self) -> list[File]:
        return [file for file in self.files if is_picture(file.path)]

    def tables(self, files: list[File]) -> list[Table]:
        """Return the tables among these files. Each file is parsed only once."""
        for file in files:
            if file.path not in self._tables and not is_picture(file.path):
                try:
                    self._tables[file.path] = read_table(file)
                except DigitlabError as error:
                    if self.given.reader:
                        raise
                    self._tables[file.path], self.failures[file.path] = None, error
        tables = [self._tables.get(file.path) for file in files]
        return [table for table in tables if table]


@contextmanager
def open_source(path: Path, *, follow_links: bool = True) -> Iterator[Source]:
    """Open a folder, a zip, a data file, or the files that a manifest lists. It is only read."""
    if not path.exists():
        raise DigitlabError(f"there is no folder or file at {path}.")
    with ExitStack() as stack:
        given = Layout()
        if is_manifest(path):
            from digitlab.sources.download import fetch  # slow to import

            manifest = Manifest.load(path)
            files = [on_disk(name, fetch(manifest, name)) for name in manifest.files]
            given = Layout(**manifest.model_dump(include=set(Layout.model_fields)))
        elif path.is_dir():
            files = files_in(path, follow_links=follow_links)
        elif path.suffix.lower() == ".zip":
            files = members(on_disk(path.name, path), "", stack)
        else:
            files = [on_disk(path.name, path)]
        files = unzipped(files, stack)

        layouts = [file for file in files if file.name.lower() in (LAYOUT, "source.yml")]
        if layouts:
            outermost = min(layouts, key=lambda file: file.path.count("/"))
            given = Layout.parse(outermost.read(), outermost.path)
            files.remove(outermost)
        if path.name.endswith(SNAPSHOT) and not given.reader:
            # A snapshot of release 0.2 has no complete layout, and keeps the meaning that it had.
            given = given.completed(color=False, stretch=True, writer=False, classes=[])
        yield Source(files, given)
