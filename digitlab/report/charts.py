"""Each curve as a picture, which unlike `dvc plots show` needs no network."""

from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import NDArray

from digitlab.evaluation.results import Results
from digitlab.report.captions import is_sampled
from digitlab.report.curves import running_mean
from digitlab.report.figure import BLUE, ORANGE, PALE, chart
from digitlab.report.sheets import name_of
from digitlab.support.history import History

MOST_DOTS = 100_000
MOST_NAMED = 20  # with more classes than this, names and counts would overlap


def draw_charts(results: Results, history: History, folder: Path) -> None:
    classes = results.splits.classes
    names = [name_of(classes, label) for label in range(len(classes))]
    with chart(folder / "cost.png", "Cost of every step", "step", "cost") as axes:
        _cost(axes, history)
    title = f"The last {len(history.last_costs)} training images, by class"
    with chart(folder / "last_images.png", title, "images shown", "cost") as axes:
        _last_images(axes, history, names)
    with chart(folder / "class_cost.png", "Mean cost of each class", "epoch", "cost") as axes:
        _class_cost(axes, history, names)
    sample = ", on a sample" if is_sampled(results.splits.counts) else ""
    with chart(folder / "loss.png", f"Loss{sample}", "images seen", "loss") as axes:
        _curves(axes, history, history.losses)
    with chart(folder / "accuracy.png", f"Accuracy{sample}", "images seen", "") as axes:
        _curves(axes, history, history.accuracies)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    with chart(folder / "class_accuracy.png", "Test accuracy of each class", "class", "") as axes:
        _class_accuracy(axes, results, names)
    with chart(folder / "confusion.png", "Test images", "predicted", "label", height=5.6) as axes:
        _confusion(axes, results, names)


def _cost(axes: Axes, history: History) -> None:
    costs = history.step_costs
    every = -(-len(costs) // MOST_DOTS)
    steps = np.arange(0, len(costs), every)
    label = "each step" if every == 1 else f"one step in {every}"
    size = 1.5 if len(steps) > 3000 else 4
    axes.plot(steps + 1, costs[steps], ".", color=PALE, markersize=size, mew=0, label=label)
    axes.plot(*running_mean(costs), color=BLUE, label="running mean")
    top = 1.25 * float(np.quantile(costs[steps], 0.9995))  # the first few lie far off
    if len(above := np.flatnonzero(costs > top)):
        label = f"{len(above):,} higher, up to {costs.max():.2g}"
        axes.plot(
            above + 1,
            np.full(len(above), top),
            "^",
            color=ORANGE,
            markersize=size * 3,
            mew=0,
            clip_on=False,
            label=label,
        )
    axes.set_ylim(0, top)
    legend = axes.legend(loc="upper right", ncols=3, fontsize=9, columnspacing=1)
    for handle in legend.legend_handles:
        handle.set_markersize(7)  # type: ignore[union-attr]


def _last_images(axes: Axes, history: History, names: list[str]) -> None:
    places = history.images_shown + np.arange(1 - len(history.last_costs), 1)
    axes.ticklabel_format(axis="x", style="plain", useOffset=False)
    axes.plot(places, history.last_costs, "o-", color=BLUE, markersize=4, linewidth=1)
    axes.margins(y=0.15)
    turn = 90 if max(map(len, names)) > 2 else 0
    lift = 0.03 * float(np.ptp(axes.get_ylim()))
    costs = history.last_costs
    dips = np.diff(np.pad(costs, 1, "edge"), 2) > 0  # the line rises away from these
    for place, cost, label, is_dip in zip(places, costs, history.last_labels, dips, strict=True):
        height, side = (cost - lift, "top") if is_dip and not turn else (cost + lift, "bottom")
        axes.text(int(place), height, names[label], ha="center", va=side, rotation=turn)


def _class_cost(axes: Axes, history: History, names: list[str]) -> None:
    axes.set_prop_cycle(color=colormaps["tab10" if len(names) <= 10 else "tab20"](range(20)))
    lines = _by_epoch(axes, history.class_costs)
    axes.set_ylim(bottom=0)
    if len(names) <= MOST_NAMED:
        axes.set_ylim(top=1.25 * np.nanmax(history.class_costs))
        axes.legend(lines, names, loc="upper right", ncols=5, fontsize=8, columnspacing=1)


def _curves(axes: Axes, history: History, values: NDArray[np.float64]) -> None:
    style = ".-" if len(values) < 20 else "-"
    axes.plot(history.images_seen, values[:, 0], style, color=BLUE, label="train")
    axes.plot(history.images_seen, values[:, 1], style, color=ORANGE, label="validation")
    if history.kept < len(values) - 1:
        axes.axvline(history.images_seen[history.kept], color="grey", linestyle=":", label="kept")
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.legend()


def _by_epoch(axes: Axes, values: NDArray[np.float64]) -> list[Line2D]:
    axes.xaxis.set_major_locator(MaxNLocator(7, integer=True, min_n_ticks=1))
    return axes.plot(np.arange(1, len(values) + 1), values, ".-" if len(values) < 15 else "-")


def _class_accuracy(axes: Axes, results: Results, names: list[str]) -> None:
    present, accuracies = results.class_accuracy("test")
    axes.bar(present, accuracies, color=BLUE)
    axes.set_ylim(0, 1.08)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    if len(names) <= MOST_NAMED:
        axes.set_xticks(range(len(names)), names, fontsize=_tick_size(names))
        for place, accuracy in zip(present, accuracies, strict=True):
            axes.text(place, accuracy + 0.02, f"{100 * accuracy:.3g}", ha="center", fontsize=8)


def _confusion(axes: Axes, results: Results, names: list[str]) -> None:
    counts = results.confusion("test")
    right = np.eye(len(counts), dtype=bool)
    worst = int(counts[~right].max(initial=1))
    colours = colormaps["Oranges"](0.7 * counts / worst) * (counts > 0)[..., None]
    colours[right] = colormaps["Blues"](0.3)
    axes.pcolormesh(*[np.arange(len(counts))] * 2, colours)
    axes.invert_yaxis()
    if len(names) <= MOST_NAMED:
        axes.set_xticks(range(len(names)), names, fontsize=_tick_size(names))
        axes.set_yticks(range(len(names)), names, fontsize=_tick_size(names))
        for label, predicted in np.argwhere(counts):
            count = str(counts[label, predicted])
            axes.text(predicted, label, count, ha="center", va="center", fontsize=8)


def _tick_size(names: list[str]) -> float:
    return min(10, 560 / (len(names) * max(map(len, names))))
