"""`digitlab compare` compares two runs, image by image."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pandas as pd

from digitlab.commands.output import plain, project_inputs, refuse_overwriting, saving, table
from digitlab.errors import DigitlabError
from digitlab.experiments.comparison import Comparison, compare
from digitlab.experiments.outputs import (
    NotCached,
    read_originals,
    read_predictions,
    require_fresh,
    rerun,
)
from digitlab.experiments.runs import Run, find_run
from digitlab.process import shell_words
from digitlab.project.root import find_root
from digitlab.report.sheets import Card, draw_sheet, in_rows

MOST_CARDS = 120


def run(
    *, a: str, b: str, split: str | None, picture: Path | None, restore: bool, style: str | None
) -> None:
    root = find_root()
    refuse_overwriting([picture], project_inputs(root))
    runs = [find_run(root, name) for name in (a, b)]
    options = ["--split", split] if split else []
    again = shell_words("digitlab", "compare", "--restore", *options, a, b)
    with ThreadPoolExecutor() as pool:  # DVC takes a second to say whether the workspace is fresh.
        checks = [pool.submit(require_fresh, each) for each in set(runs) if not each.commit]
        tables = {each: _predictions(each, again, restore=restore) for each in runs if each.commit}
        for check in checks:
            check.result()
    first, second = (tables[each] if each.commit else read_predictions(each) for each in runs)

    if style == "json":
        comparisons = [compare(first, second, split or "test")]
        print(json.dumps(_record(comparisons[0], *runs), indent=2))
    else:
        splits = [split] if split else ["validation", "test"]
        comparisons = _possible_comparisons(first, second, splits)
        print(_text(comparisons, runs[0], runs[1], splits[0], markdown=style == "markdown"))
    if picture:
        with saving(picture, ".png") as draft:
            _draw(draft, comparisons[0], runs[1])


def _possible_comparisons(a: pd.DataFrame, b: pd.DataFrame, splits: list[str]) -> list[Comparison]:
    comparisons, errors = [], []
    for split in splits:
        try:
            comparisons.append(compare(a, b, split))
        except DigitlabError as error:
            errors.append(error)
    if not comparisons:
        raise errors[-1]
    return comparisons


def _predictions(run: Run, again: str, *, restore: bool) -> pd.DataFrame:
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


def _text(comparisons: list[Comparison], a: Run, b: Run, deciding: str, *, markdown: bool) -> str:
    """Return a table with a column for each split, and the verdict of the deciding split."""
    names = [plain(each.name, markdown=markdown) for each in (a, b)]
    changes = [[key, *pair] for key, pair in _changes(a, b).items()]
    paragraphs = [
        table(["parameter", *names], changes, markdown=markdown)
        if changes
        else "No parameter differs."
    ]
    paragraphs += [f"The runs differ in their {name}." for name in a.differing_inputs(b)]
    notes = dict.fromkeys(note for each in comparisons for note in each.notes)
    paragraphs += [plain(note, markdown=markdown) for note in notes]

    columns = [_figures(each) for each in comparisons]
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    paragraphs.append(table(["", *(each.split for each in comparisons)], rows, markdown=markdown))

    if comparisons[0].split == deciding:
        paragraphs.append(f"On the {deciding} images: {comparisons[0].verdict(*names)}")
    else:
        paragraphs.append("There is no verdict, since no validation image counts in both runs.")
    if comparisons[-1].split == "test":
        paragraphs.append("The test figures stay honest only as long as you never choose by them.")
    return "\n\n".join(paragraphs)


def _figures(comparison: Comparison) -> dict[str, str]:
    low, high = (100 * end for end in comparison.interval)
    p_value = comparison.p_value
    return {
        "images": f"{comparison.shared:,}",
        "accuracy": " to ".join(f"{accuracy:.2%}" for accuracy in comparison.accuracies),
        "fixed": f"{len(comparison.fixed):,}",
        "broken": f"{len(comparison.broken):,}",
        "still wrong": f"{comparison.still_wrong:,}",
        "difference": f"{100 * comparison.difference:+.2f} points",
        "95% interval": f"{low:+.2f} to {high:+.2f} points",
        "exact McNemar test": f"p = {p_value:.2g}" if p_value else "p < 1e-300",
    }


def _draw(path: Path, comparison: Comparison, b: Run) -> None:
    originals, rows = read_originals(b), []
    for word, images in ("Fixed", comparison.fixed), ("Broken", comparison.broken):
        cards = [
            Card([originals[image["id"]]], f"{image['predicted_a']} > {image['predicted_b']}")
            for image in images[:MOST_CARDS].to_dict("records")
        ]
        part = f", of which the first {MOST_CARDS} are shown" if len(images) > MOST_CARDS else ""
        rows += [(f"{word}: {len(images)}{part}", []), *in_rows(cards, 12)]
    title = f"Under each {comparison.split} image: the first run's answer > the second's"
    draw_sheet(path, title, rows)
