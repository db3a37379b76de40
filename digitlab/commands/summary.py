"""`digitlab summary`"""

from itertools import groupby
from pathlib import Path
from statistics import fmean, mode, stdev
from textwrap import fill, wrap
from typing import Any

from digitlab.commands.output import (
    mean_and_spread,
    plain,
    project_inputs,
    refuse_overwriting,
    saving,
    spelt,
    table,
)
from digitlab.evaluation.results import wilson_interval
from digitlab.experiments.groups import RANKED_SPLITS, Group, group_runs, matches, varying
from digitlab.experiments.runs import (
    Run,
    failed_experiments,
    finished_experiments,
    resolve,
    shallow_warning,
)
from digitlab.sources.tracking import is_seen_by_queued_runs
from digitlab.support.errors import DigitlabError, listed
from digitlab.support.process import shell_words
from digitlab.support.project import find_root
from digitlab.support.spreadsheet import as_text, write_csv

WIDEST, SETTINGS_WIDTH = 130, 60  # columns of text


def run(
    csv: Path | None, plot: Path | None, rev: str | None, where: list[str], against: str | None
) -> None:
    if against and not plot:
        raise DigitlabError("--against chooses the axis of a chart, so it needs --plot.")
    root = find_root()
    refuse_overwriting([csv, plot], project_inputs(root))
    runs = [run for run in finished_experiments(root, rev) if matches(run.requested, where)]
    sound = [run for run in runs if not _objection(run)]
    baseline = Run(root, rev or "HEAD", resolve(root, rev or "HEAD"))
    is_listed = baseline.commit and baseline.has_results and not _objection(baseline)
    groups = group_runs(
        sound, baseline if is_listed and matches(baseline.requested, where) else None
    )
    keys = varying(groups)

    if groups:
        print(_ranking(groups, keys))
    if not runs:
        kind = "such experiment" if rev or where else "experiment"
        print(f"No {kind} has finished. `dvc exp run` makes one.")
    if longer := [r for r in sound if r.params["train.epochs"] != r.locked["train.epochs"]]:
        ran = [f"{plain(run.name)} ({run.params['train.epochs']})" for run in longer]
        print(f"These ran more epochs than asked, to reach train.min_steps: {listed(ran)}.")
    for failed in (run for run in failed_experiments(root) if matches(run.requested, where)):
        print(f"Failed: {plain(failed.name)}{_unusual(failed, runs)}. {_cause(failed)}")
    for left_out in filter(_objection, runs):
        print(f"Left out: {plain(left_out.name)}, in which {_objection(left_out)}.")
    if warning := shallow_warning(root):
        print(warning)

    if (csv or plot) and not groups:
        raise DigitlabError("there is nothing to save.")
    if csv:
        with saving(csv, ".csv") as draft:
            write_csv(draft, _columns(groups, keys))
    if plot:
        from digitlab.experiments.sweep_chart import draw_sweep  # slow to import

        with saving(plot, ".png") as draft:
            draw_sweep(draft, groups, keys, against)


def _objection(run: Run) -> str | None:
    """Why a run cannot be ranked, if it cannot."""
    if run.flaw:
        return run.flaw
    for split in RANKED_SPLITS:
        if "accuracy" not in run.scores[split]:
            return f"the model in train.start_from had already learnt every {split} image"
    return None


def _ranking(groups: list[Group], keys: list[str]) -> str:
    """One table for each validation set, since accuracies on different ones do not compare."""
    sets = [list(some) for _, some in groupby(groups, lambda group: group.validation_sets)]
    paragraphs = []
    for some in sets:
        count = some[0].best.scores["validation"]["correct_of"][1]
        text = _table(some, keys, _ties(some, count))
        paragraphs.append(f"{_heading(some[0])}:\n{text}" if len(sets) > 1 else text)
    closing = (
        "Accuracy is the mean ± standard deviation over seeds and folds, ranked by validation."
    )
    if any(group.is_uneven(split) for group in groups for split in RANKED_SPLITS):
        closing += (
            "\nWhere classes are uneven, it is the balanced accuracy, which weighs all alike."
        )
    if len(sets) > 1:
        closing += "\nThe tables differ in validation images or labels, so they cannot be compared."
    return "\n\n".join([*paragraphs, closing])


def _heading(group: Group) -> str:
    """Say in words which images a table's runs were validated on."""
    count, folds = (
        group.best.scores["validation"]["correct_of"][1],
        group.distinct("preprocess.fold"),
    )
    text = f"Validated on {count:,} images of {plain(Path(group.settings['data.source']).name)}"
    if folds != [0]:
        text += f", in fold{'s' if len(folds) > 1 else ''} {', '.join(map(str, folds))}"
    return text if group.settings["corrections"] == "none" else f"{text}, with corrections"


def _ties(groups: list[Group], images: int) -> list[bool]:
    if len(groups) == 1:
        return [False]
    from digitlab.evaluation.ties import is_tied  # slow to import

    best, *others = (group.accuracies("validation") for group in groups)
    tied = [is_tied(best, other, images) for other in others]
    return [any(tied), *tied]


def _table(groups: list[Group], keys: list[str], tied: list[bool]) -> str:
    """A column for each setting if that fits a screen, and otherwise a list in each row."""
    has_folds = any(len(group.distinct("preprocess.fold")) > 1 for group in groups)
    header = [
        "seeds",
        *RANKED_SPLITS,
        *(["all folds' test images"] if has_folds else []),
        "best run",
        "",
    ]
    figures: list[list[Any]] = []
    for group, is_tied in zip(groups, tied, strict=True):
        means = [mean_and_spread(group.accuracies(split)) for split in RANKED_SPLITS]
        pooled = [_pooled(group)] if has_folds else []
        marks = [
            word
            for word, holds in {"baseline": group.is_baseline, "tied": is_tied}.items()
            if holds
        ]
        figures.append(
            [len(group.distinct("train.seed")), *means, *pooled, group.best.name, " ".join(marks)]
        )
    rows: list[list[Any]] = [
        [*map(g.settings.get, keys), *rest] for g, rest in zip(groups, figures, strict=True)
    ]
    text = table([*keys, *header], rows)
    if max(map(len, text.splitlines())) > WIDEST:
        usual, rows = {key: mode(g.settings.get(key) for g in groups) for key in keys}, []
        for group, rest in zip(groups, figures, strict=True):
            own = {
                key: group.settings.get(key)
                for key in keys
                if group.settings.get(key) != usual[key]
            }
            first, *more = wrap(spelt(own), SETTINGS_WIDTH, break_on_hyphens=False) or ["as usual"]
            rows += [[first, *rest]] + [[f"+ {line}"] for line in more]
        text = table(["settings", *header], rows) + "\n"
        text += fill(f"The usual settings: {spelt(usual)}", WIDEST, break_on_hyphens=False)
    if any(tied):
        text += "\nRows that are tied differ from the top one by no more than chance would."
    return text


def _pooled(group: Group) -> str:
    correct, count = group.pooled_test()
    low, high = wilson_interval(correct, count)
    return f"{correct / count:.1%} of {count:,} (95%: {low:.1%} to {high:.1%})"


def _unusual(failed: Run, runs: list[Run]) -> str:
    """The values that set a failed experiment apart from all that finished."""
    odd = [
        f"{key}={plain(value)}"
        for key, value in failed.requested.items()
        if runs and all(run.locked.get(key, value) != value for run in runs)
    ]
    return f" ({', '.join(odd)})" if odd else ""


def _cause(failed: Run) -> str:
    source = Path(str(failed.requested.get("data.source")))
    if not is_seen_by_queued_runs(source, failed.root):
        return f"Queued runs cannot find {plain(source)}. Use `digitlab add` to bring it in."
    return plain(f"`dvc queue logs {shell_words(failed.name)}` tells why.")


def _columns(groups: list[Group], keys: list[str]) -> dict[str, Any]:
    columns: dict[str, Any] = {
        key: as_text(plain(group.settings.get(key)) for group in groups) for key in keys
    }
    columns["validation_set"] = [f"set {' '.join(group.validation_sets)}" for group in groups]
    columns["seeds"] = [len(group.distinct("train.seed")) for group in groups]
    columns["folds"] = [len(group.distinct("preprocess.fold")) for group in groups]
    for split in RANKED_SPLITS:
        values = [group.accuracies(split) for group in groups]
        columns[f"{split}_mean"] = [fmean(some) for some in values]
        columns[f"{split}_sd"] = [f"{stdev(some):.6f}" if len(some) > 1 else "" for some in values]
    return columns | {"best_run": as_text(group.best.name for group in groups)}
