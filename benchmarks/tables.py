"""Writing a benchmark's results into the manual.

A table there follows a line such as `<!-- table: scoring -->`, which gives its name.
"""

import re
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"


def write_table(name, header, rows, *, keep_other_rows=False):
    """Replace the table of this name. A kept row is one whose first cell no new row has."""
    place = re.compile(rf"(?<=<!-- table: {name} -->\n)(\|.*\n)*")
    [page] = [page for page in DOCS.glob("*.md") if place.search(page.read_text("utf-8"))]
    text = page.read_text("utf-8")
    found = place.search(text)

    lines = [_line(row) for row in rows]
    if keep_other_rows:
        old_lines = found[0].splitlines(keepends=True)[2:]
        lines = {line.split("|")[1]: line for line in old_lines + lines}.values()
    table = _line(header) + "|---" * len(header) + "|\n" + "".join(lines)
    page.write_text(text[: found.start()] + table + text[found.end() :], "utf-8")
    print(f"\nIn docs/{page.name}:\n\n{table}", flush=True)


def _line(cells):
    return "| " + " | ".join(map(str, cells)) + " |\n"
