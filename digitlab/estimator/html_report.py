"""A report that a notebook can show."""

import html
import os
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class HtmlReport:
    html: str = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_text(self.html, "utf-8")

    def _repr_html_(self) -> str:
        """A frame keeps the page's styles and scripts apart from the notebook's."""
        return (
            f'<iframe srcdoc="{html.escape(self.html)}" title="digitlab report" '
            'sandbox="allow-scripts allow-downloads" style="width: 100%; height: 40em"></iframe>'
        )
