"""A chart of accuracy against one swept parameter."""

from pathlib import Path
from statistics import fmean, stdev
from textwrap import fill
from typing import Any

from matplotlib.ticker import NullLocator, PercentFormatter
from matplotlib.transforms import Transform

from digitlab.errors import DigitlabError
from digitlab.experiments.groups import RANKED_SPLITS, Group
from digitlab.report.figure import chart

LEGEND_LINE = 0.15  # inches
MOST_TICKS = 14


def draw_sweep(path: Path, groups: list[Group], keys: list[str], against: str | None) -> None:
    """Groups that also differ in other `keys` get a line each, and are never averaged."""
    if not keys:
        raise DigitlabError("no parameter but the seed varies, so there is nothing to plot.")
    if not against and len(keys) == 1:
        against = keys[0]
    if not against or against not in keys:
        raise DigitlabError(f"choose the chart's axis with --against and one of {', '.join(keys)}.")

    values = list({group.settings.get(against, "") for group in groups})
    numeric = all(type(value) in (int, float) for value in values)
    values.sort(key=lambda value: value if numeric else (len(str(value)), str(value)))
    places = dict(zip(values, values if numeric else range(len(values)), strict=True))
    lines: dict[str, list[Group]] = {}
    for group in sorted(groups, key=lambda group: places[group.settings.get(against, "")]):
        others = (
            f"{key.split('.')[-1]}={group.settings.get(key)}" for key in keys if key != against
        )
        lines.setdefault(", ".join(others), []).append(group)

    title = "Validation (solid) and test (hollow): mean ± SD over seeds"
    if len({group.validation_sets for group in groups}) > 1:
        title = "Validation (solid), on images or labels that differ, and test (hollow)"
    labels = [fill(name, 90) for name in lines] if len(lines) > 1 else []
    legend = sum(LEGEND_LINE * (label.count("\n") + 1) for label in labels)
    with chart(path, below=legend + LEGEND_LINE) as axes:
        axes.set(title=title, xlabel=against)
        for number, line in enumerate(lines.values()):
            for split, style in zip(RANKED_SPLITS, ("o-", "s:"), strict=True):
                samples = [group.accuracies(split) for group in line]
                axes.errorbar(
                    [places[group.settings.get(against, "")] for group in line],
                    [fmean(sample) for sample in samples],
                    [stdev(sample) if len(sample) > 1 else 0 for sample in samples],
                    fmt=style,
                    color=f"C{number}",
                    capsize=3,
                    markersize=9 if split == "test" else 5,
                    markerfacecolor="none" if split == "test" else None,
                    label=labels[number] if labels and split == "validation" else None,
                )
        if numeric and 0 < 10 * values[0] <= values[-1]:
            axes.set_xscale("log")
            axes.xaxis.set_minor_locator(NullLocator())
        labelled = _apart(values, axes.xaxis.get_transform()) if numeric else values
        axes.set_xticks([places[value] for value in labelled], list(map(str, labelled)))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        if labels:
            axes.figure.legend(loc="lower left", fontsize=7)


def _apart(values: list[Any], scale: Transform) -> list[Any]:
    """Return the values whose labels would not run into the one before."""
    places, kept = scale.transform(values), [0]
    for number, place in enumerate(places):
        if place - places[kept[-1]] > (places[-1] - places[0]) / MOST_TICKS:
            kept.append(number)
    return [values[number] for number in kept]
