"""The charts, as pictures. Unlike those of `dvc plots show`, they need no network.

To add one, write a function that draws it, list that in `CHARTS`, and list plots/NAME.png among
the outputs of `analyze` in dvc.yaml.
"""

import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import NDArray

from digitlab.evaluation.results import Results
from digitlab.records.history import TRAIN_SAMPLE, VALIDATION_SAMPLE, History
from digitlab.report.figure import BLUE, ORANGE, PALE, chart
from digitlab.report.sheets import name_of
from digitlab.report.tables import running_mean

MOST_DOTS = 100_000
MOST_NAMED = 20  # With more classes than this, names and counts would overlap.


def draw_loss(axes: Axes, results: Results, history: History) -> None:
    _draw_curves(axes, "Loss", history.losses, results, history)
    axes.set(ylabel="loss")


def draw_accuracy(axes: Axes, results: Results, history: History) -> None:
    _draw_curves(axes, "Accuracy", history.accuracies, results, history)
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _draw_curves(
    axes: Axes, title: str, values: NDArray[np.float64], results: Results, history: History
) -> None:
    train_images, validation_images, _ = results.splits.counts
    if train_images > TRAIN_SAMPLE or validation_images > VALIDATION_SAMPLE:
        title += ", on a sample"
    axes.set(title=title, xlabel="images seen")
    style = ".-" if len(values) < 20 else "-"
    axes.plot(history.images_seen, values[:, 0], style, color=BLUE, label="train")
    axes.plot(history.images_seen, values[:, 1], style, color=ORANGE, label="validation")
    if history.kept < len(values) - 1:
        axes.axvline(history.images_seen[history.kept], color="grey", linestyle=":", label="kept")
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.legend()


def draw_class_accuracy(axes: Axes, results: Results, history: History) -> None:
    names = _class_names(results)
    present, accuracies = results.class_accuracy("test")
    axes.set(title="Test accuracy of each class", xlabel="class", ylim=(0, 1.08))
    axes.bar(present, accuracies, color=BLUE)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    if len(names) <= MOST_NAMED:
        axes.set_xticks(range(len(names)), names, fontsize=_tick_size(names))
        for place, accuracy in zip(present, accuracies, strict=True):
            axes.text(place, accuracy + 0.02, f"{100 * accuracy:.3g}", ha="center", fontsize=8)


def draw_cost(axes: Axes, results: Results, history: History) -> None:
    costs = history.step_costs
    every = math.ceil(len(costs) / MOST_DOTS)
    steps = np.arange(0, len(costs), every)
    label = "each step" if every == 1 else f"one step in {every}"
    size = 1.5 if len(steps) > 3000 else 4
    axes.plot(steps + 1, costs[steps], ".", color=PALE, ms=size, mew=0, label=label)
    axes.plot(*running_mean(costs), color=BLUE, label="running mean")

    # The first few costs lie far above the rest, so they are only marked along the top.
    top = 1.25 * float(np.quantile(costs[steps], 0.9995))
    above = np.flatnonzero(costs > top) + 1
    if len(above):
        tops = np.full(len(above), top)
        label = f"{len(above):,} higher, up to {costs.max():.2g}"
        axes.plot(above, tops, "^", color=ORANGE, ms=3 * size, mew=0, clip_on=False, label=label)
    axes.set(title="Cost of every step", xlabel="step", ylabel="cost", ylim=(0, top))
    legend = axes.legend(loc="upper right", ncols=3, fontsize=9, columnspacing=1)
    for line in legend.get_lines():
        line.set_markersize(7)


def draw_last_images(axes: Axes, results: Results, history: History) -> None:
    costs, names = history.last_costs, _class_names(results)
    title = f"The last {len(costs)} training images, by class"
    axes.set(title=title, xlabel="images shown", ylabel="cost")
    places = history.images_shown + np.arange(1.0 - len(costs), 1)
    axes.ticklabel_format(axis="x", style="plain", useOffset=False)
    axes.plot(places, costs, "o-", color=BLUE, markersize=4, linewidth=1)
    axes.margins(y=0.15)

    # A name stands on the side of its dot that the line bends away from.
    rotation = 90 if max(map(len, names)) > 2 else 0
    gap = 0.03 * float(np.ptp(axes.get_ylim()))
    dips = np.diff(np.pad(costs, 1, "edge"), 2) > 0
    for place, cost, label, is_dip in zip(places, costs, history.last_labels, dips, strict=True):
        if is_dip and not rotation:
            axes.text(place, cost - gap, names[label], ha="center", va="top")
        else:
            axes.text(place, cost + gap, names[label], ha="center", va="bottom", rotation=rotation)


def draw_class_cost(axes: Axes, results: Results, history: History) -> None:
    costs, names = history.class_costs, _class_names(results)
    axes.set(title="Mean cost of each class", xlabel="epoch", ylabel="cost")
    axes.set_prop_cycle(color=colormaps["tab10" if len(names) <= 10 else "tab20"](range(20)))
    axes.xaxis.set_major_locator(MaxNLocator(7, integer=True, min_n_ticks=1))
    lines = axes.plot(np.arange(1, len(costs) + 1), costs, ".-" if len(costs) < 15 else "-")
    axes.set_ylim(bottom=0)
    if len(names) <= MOST_NAMED:
        axes.set_ylim(top=1.25 * np.nanmax(costs))
        axes.legend(lines, names, loc="upper right", ncols=5, fontsize=8, columnspacing=1)


def draw_confusion(axes: Axes, results: Results, history: History) -> None:
    counts, names = results.confusion("test"), _class_names(results)
    axes.set(title="Test images", xlabel="predicted", ylabel="label")
    is_right = np.eye(len(counts), dtype=bool)
    worst = int(counts[~is_right].max(initial=1))
    colours = colormaps["Oranges"](0.7 * counts / worst)
    colours[counts == 0] = 0  # This is transparent.
    colours[is_right] = colormaps["Blues"](0.3)
    axes.pcolormesh(np.arange(len(counts)), np.arange(len(counts)), colours)
    axes.invert_yaxis()
    if len(names) <= MOST_NAMED:
        axes.set_xticks(range(len(names)), names, fontsize=_tick_size(names))
        axes.set_yticks(range(len(names)), names, fontsize=_tick_size(names))
        for label, predicted in np.argwhere(counts):
            count = str(counts[label, predicted])
            axes.text(predicted, label, count, ha="center", va="center", fontsize=8)


def _class_names(results: Results) -> list[str]:
    classes = results.splits.classes
    return [name_of(classes, label) for label in range(len(classes))]


def _tick_size(names: list[str]) -> float:
    return min(10, 560 / (len(names) * max(map(len, names))))


class Chart(NamedTuple):
    draw: Callable[[Axes, Results, History], None]
    caption: str = ""  # The report shows the charts that have one, in the order of CHARTS.
    height: float = 3.8  # inches
    needs_fixed_order: bool = False  # The report leaves such a chart out if images are shuffled.


CHARTS = {
    "loss": Chart(
        draw_loss,
        "The loss is what training makes smaller. Validation images are never trained on.",
    ),
    "accuracy": Chart(
        draw_accuracy,
        "The proportion of images that are read correctly, as training goes on. It is taken on "
        f"at most {TRAIN_SAMPLE:,} training and {VALIDATION_SAMPLE:,} validation images, so it "
        "may end a little off the figures above.",
    ),
    "class_accuracy": Chart(
        draw_class_accuracy, "The proportion of each class's test images that is read correctly."
    ),
    "cost": Chart(draw_cost, "Each dot is one update's cost. The line is their running mean."),
    "last_images": Chart(
        draw_last_images,
        "The last images of training. A tall peak is one that the network still finds hard.",
        needs_fixed_order=True,
    ),
    "class_cost": Chart(
        draw_class_cost,
        "The mean cost of each class in each epoch. The highest is the hardest.",
        needs_fixed_order=True,
    ),
    "confusion": Chart(draw_confusion, height=5.6),  # The report draws one that can be clicked.
}


def draw_charts(results: Results, history: History, folder: Path) -> None:
    for name, each in CHARTS.items():
        with chart(folder / f"{name}.png", height=each.height) as axes:
            each.draw(axes, results, history)
