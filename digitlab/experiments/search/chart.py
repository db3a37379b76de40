"""A chart of every trial's accuracy against each parameter, with those that mattered most first."""

from math import ceil
from pathlib import Path

import numpy as np
from matplotlib.ticker import NullFormatter, PercentFormatter
from optuna.distributions import CategoricalDistribution

from digitlab.experiments.search.findings import Findings
from digitlab.experiments.search.space import Space
from digitlab.report.figure import BLUE, ORANGE, figure

COLUMNS = 3


def draw_search(path: Path, space: Space, findings: Findings) -> None:
    trials, winner, importances = findings.trials, findings.finalists[0].trial, findings.importances
    keys = list(importances) or [key for key in space if not space[key].single()] or list(space)
    finished = [trial for trial in trials if trial.validation is not None]
    rows = ceil(len(keys) / COLUMNS)
    columns = ceil(len(keys) / rows)
    with figure(path, max(6.4, 3.6 * columns), 0.6 + 2.8 * rows) as whole:
        whole.set_layout_engine("constrained")
        whole.suptitle(f"Validation accuracy of {len(finished):,} trials, and the winner's")
        panels = whole.subplots(rows, columns, sharey=True, squeeze=False).ravel()
        for axes in panels[len(keys) :]:
            axes.remove()
        for axes, key in zip(panels, keys, strict=False):
            within, places = space[key], np.array([trial.params[key] for trial in finished], object)
            if isinstance(within, CategoricalDistribution):
                spread = np.linspace(-0.2, 0.2, len(finished))  # Early trials go on the left.
                places = spread + [within.choices.index(value) for value in places]
                axes.set_xticks(range(len(within.choices)), map(str, within.choices), fontsize=8)
            elif getattr(within, "log", False):
                axes.set_xscale("log")
                axes.xaxis.set_major_formatter("{x:g}")
                axes.xaxis.set_minor_formatter(NullFormatter())
            axes.scatter(
                places, [t.validation for t in finished], 12, BLUE, alpha=0.5, linewidths=0
            )
            axes.scatter(places[finished.index(winner)], winner.validation, 110, ORANGE, "*")
            title = f"{key}: {importances[key]:.0%}" if importances.get(key) else key
            axes.set_title(title, fontsize=10)
            axes.yaxis.set_major_formatter(PercentFormatter(1, None))
