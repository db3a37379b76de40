"""What the commands share in showing their results."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean, stdev

from digitlab.errors import DigitlabError
from digitlab.settings.recipes import read_params
from digitlab.storage.drafts import staged


def table(
    header: Sequence[str], rows: Sequence[Sequence[object]], *, markdown: bool = False
) -> str:
    from tabulate import tabulate  # slow to import

    cells = [[plain(cell, markdown=markdown) for cell in row] for row in rows]
    return tabulate(cells, header, "github" if markdown else "plain", disable_numparse=True)


def plain(value: object, *, markdown: bool = False) -> str:
    """Return a value as text that neither a terminal nor Markdown will act on."""
    text = str(value).lower() if isinstance(value, bool) else str(value)
    text = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
    return re.sub(r"[\\`*\[\]<>|&~@#$]|\b_|_\b", r"\\\g<0>", text) if markdown else text


def spelt(settings: Mapping[str, object]) -> str:
    return " ".join(f"{key}={plain(value)}" for key, value in settings.items())


def mean_and_spread(accuracies: list[float]) -> str:
    return f"{fmean(accuracies):.2%}" + (
        f" ± {100 * stdev(accuracies):.2f}" if len(accuracies) > 1 else ""
    )


def require_suffix(path: Path, suffix: str) -> Path:
    if path.suffix.lower() != suffix or path.is_dir():
        raise DigitlabError(f"cannot write {path}: give a file name that ends in {suffix}.")
    return path


def refuse_overwriting(outputs: Iterable[Path | None], inputs: Sequence[Path]) -> None:
    """Refuse an output that is one of these files, or a file within one of these folders."""
    for output in outputs:
        if output is None or not output.exists():
            continue
        for read in filter(Path.exists, inputs):
            if output.samefile(read) or output.resolve().is_relative_to(read.resolve()):
                raise DigitlabError(f"that would overwrite {output}, which is a file to read.")


def project_inputs(root: Path) -> list[Path]:
    """Return the user's own files that the pipeline reads."""
    source = read_params(root / "params.yaml").get("data", {}).get("source")
    return [root / "data/corrections.csv", root / str(source)]


@contextmanager
def saving(path: Path, suffix: str) -> Iterator[Path]:
    """Lend a stand-in for a file that the user asked for."""
    with staged(require_suffix(path, suffix).parent) as draft:
        yield draft / path.name
