"""`digitlab summary`"""

import shlex
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from digitlab.commands.output import plain, saving, table
from digitlab.errors import DigitlabError
from digitlab.experiments.groups import RANKED_SPLITS, Group, group_runs, varying
from digitlab.experiments.runs import Run, failed_experiments, finished_experiments
from digitlab.project import find_root
from digitlab.spreadsheet import as_text, write_csv


def run(csv: Path | None, plot: Path | None, against: str | None) -> None:
    if against and not plot:
        raise DigitlabError("--against chooses the axis of a chart, so it needs --plot.")
    root = find_root()
    runs, failed = finished_experiments(root), failed_experiments(root)
    groups = group_runs([run for run in runs if run.is_complete])
    keys = varying(groups)

    if groups:
        header = [*keys, "seeds", *RANKED_SPLITS, "best run"]
        print(table(header, [_row(group, keys) for group in groups]))
        print("\nAccuracy is the mean ± standard deviation over seeds, ranked by validation.")
    else:
        print("No experiment has finished. `dvc exp run` makes one.")
    for name, params in failed:
        logs = plain(f"dvc queue logs {shlex.quote(name)}")
        print(f"Failed: {plain(name)}{_unusual(params, runs)}. `{logs}` tells why.")
    for name in (run.name for run in runs if not run.is_complete):
        print(f"Left out: {plain(name)}, in which some stages were not run.")

    if (csv or plot) and not groups:
        raise DigitlabError("there is nothing to save.")
    if csv:
        with saving(csv, ".csv") as draft:
            write_csv(draft, _columns(groups, keys))
    if plot:
        from digitlab.experiments.sweep_chart import draw_sweep  # slow to import

        with saving(plot, ".png") as draft:
            draw_sweep(draft, groups, keys, against)


def _row(group: Group, keys: list[str]) -> list[Any]:
    spreads = [
        f"{fmean(values):.2%}" + (f" ± {100 * stdev(values):.2f}" if len(values) > 1 else "")
        for values in map(group.accuracies, RANKED_SPLITS)
    ]
    return [*(group.settings.get(key) for key in keys), len(group.runs), *spreads, group.best.name]


def _unusual(params: dict[str, Any], runs: list[Run]) -> str:
    """The values that set a failed experiment apart from all that finished."""
    odd = [
        f"{key}={plain(value)}"
        for key, value in params.items()
        if runs and all(run.params.get(key, value) != value for run in runs)
    ]
    return f" ({', '.join(odd)})" if odd else ""


def _columns(groups: list[Group], keys: list[str]) -> dict[str, Any]:
    columns: dict[str, Any] = {
        key: as_text(plain(group.settings.get(key)) for group in groups) for key in keys
    }
    columns["seeds"] = [len(group.runs) for group in groups]
    for split in RANKED_SPLITS:
        values = [group.accuracies(split) for group in groups]
        columns[f"{split}_mean"] = [fmean(some) for some in values]
        columns[f"{split}_sd"] = [f"{stdev(some):.6f}" if len(some) > 1 else "" for some in values]
    return columns | {"best_run": as_text(group.best.name for group in groups)}
