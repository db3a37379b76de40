"""`digitlab compare`"""

import json
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pandas as pd

from digitlab.commands.output import plain, saving, table
from digitlab.experiments.comparison import Comparison, compare
from digitlab.experiments.outputs import (
    NotCached,
    read_originals,
    read_predictions,
    require_fresh,
    rerun,
)
from digitlab.experiments.runs import Run, find_run
from digitlab.report.sheets import Card, draw_sheet, in_rows
from digitlab.support.errors import DigitlabError
from digitlab.support.project import find_root

MOST_CARDS = 120
OTHER_INPUTS = ("code", "data", "corrections")


def run(a: str, b: str, split: str, picture: Path | None, restore: bool, style: str | None) -> None:
    runs = [find_run(find_root(), name) for name in (a, b)]
    with ThreadPoolExecutor() as pool:  # DVC takes a second to say whether the workspace is fresh
        checks = [pool.submit(require_fresh, each) for each in set(runs) if not each.commit]
        again = f"digitlab compare --restore --split {split} {shlex.join([a, b])}"
        tables = {each: _predictions(each, restore, again) for each in runs if each.commit}
        for check in checks:
            check.result()
    first, second = (tables[each] if each.commit else read_predictions(each) for each in runs)
    comparison = compare(first, second, split)

    if style == "json":
        print(json.dumps(_record(comparison, *runs), indent=2))
    else:
        print(_text(comparison, runs[0], runs[1], style == "markdown"))
    if picture:
        with saving(picture, ".png") as draft:
            _draw(draft, comparison, runs[1])


def _predictions(run: Run, restore: bool, again: str) -> pd.DataFrame:
    try:
        return read_predictions(run)
    except NotCached:
        if not restore:
            raise DigitlabError(
                f"the results of {run.name} are not in DVC's cache or on a DVC remote. "
                f"This trains that run again, leaving your workspace as it is:\n  {again}"
            ) from None
    rerun(run)
    return read_predictions(run)


def _changes(a: Run, b: Run) -> dict[str, list[Any]]:
    pairs = {key: [a.params.get(key), b.params.get(key)] for key in a.params | b.params}
    return {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}


def _record(comparison: Comparison, a: Run, b: Run) -> dict[str, Any]:
    return {
        "a": a.name,
        "b": b.name,
        "split": comparison.split,
        "params": _changes(a, b),
        "shared": comparison.shared,
        "fixed": len(comparison.fixed),
        "broken": len(comparison.broken),
        "still_wrong": comparison.still_wrong,
        "accuracy": comparison.accuracies,
        "difference": comparison.difference,
        "interval": comparison.interval,
        "p_value": comparison.p_value,
        "verdict": comparison.verdict(a.name, b.name),
        "notes": comparison.notes,
    }


def _text(comparison: Comparison, a: Run, b: Run, markdown: bool) -> str:
    names = [plain(each.name, markdown) for each in (a, b)]
    changes = [[key, *pair] for key, pair in _changes(a, b).items()]
    low, high = (100 * end for end in comparison.interval)
    figures = [
        ("accuracy", " to ".join(f"{accuracy:.2%}" for accuracy in comparison.accuracies)),
        ("fixed", f"{len(comparison.fixed):,}"),
        ("broken", f"{len(comparison.broken):,}"),
        ("still wrong", f"{comparison.still_wrong:,}"),
        ("difference", f"{100 * comparison.difference:+.2f} points"),
        ("95% interval", f"{low:+.2f} to {high:+.2f} points"),
        (
            "exact McNemar test",
            f"p = {comparison.p_value:.2g}" if comparison.p_value else "p < 1e-300",
        ),
    ]
    paragraphs = [
        table(["parameter", *names], changes, markdown) if changes else "No parameter differs.",
        *(
            f"The runs differ in their {name}."
            for name in OTHER_INPUTS
            if getattr(a, name) != getattr(b, name)
        ),
        *(plain(note, markdown) for note in comparison.notes),
        table([f"{comparison.split} images", f"{comparison.shared:,}"], figures, markdown),
        comparison.verdict(*names),
    ]
    return "\n\n".join(filter(None, paragraphs))


def _draw(path: Path, comparison: Comparison, b: Run) -> None:
    originals, rows = read_originals(b), []
    for word, images in ("Fixed", comparison.fixed), ("Broken", comparison.broken):
        cards = [
            Card([originals[image["id"]]], f"{image['predicted_a']} > {image['predicted_b']}")
            for image in images[:MOST_CARDS].to_dict("records")
        ]
        part = f", of which the first {MOST_CARDS} are shown" if len(images) > MOST_CARDS else ""
        rows += [(f"{word}: {len(images)}{part}", []), *in_rows(cards, 12)]
    draw_sheet(path, "Under each image: the first run's answer > the second's", rows)
