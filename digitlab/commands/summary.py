"""`digitlab summary` ranks experiments, grouped over their seeds and folds."""

from collections.abc import Iterator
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
from digitlab.errors import DigitlabError, listed
from digitlab.evaluation.results import wilson_interval
from digitlab.experiments.groups import RANKED_SPLITS, Group, group_runs, matches, varying
from digitlab.experiments.runs import (
    Run,
    failed_experiments,
    finished_experiments,
    resolve,
    shallow_warning,
)
from digitlab.process import shell_words
from digitlab.project.root import find_root
from digitlab.sources.tracking import is_seen_by_queued_runs
from digitlab.storage.spreadsheet import as_text, write_csv

# These widths are in characters.
WIDEST = 130
SETTINGS_WIDTH = 60


def run(
    csv: Path | None, plot: Path | None, rev: str | None, where: list[str], against: str | None
) -> None:
    if against and not plot:
        raise DigitlabError("--against chooses the axis of a chart, so it needs --plot.")
    root = find_root()
    refuse_overwriting([csv, plot], project_inputs(root))
    runs = [run for run in finished_experiments(root, rev) if matches(run.requested, where)]
    sound = [run for run in runs if not _objection(run)]
    groups = group_runs(sound, _baseline(root, rev or "HEAD", where))
    keys = varying(groups)

    if groups:
        print(_ranking(groups, keys))
    if not runs:
        kind = "such experiment" if rev or where else "experiment"
        print(f"No {kind} has finished. `dvc exp run` makes one.")
    for note in _notes(root, runs, where):
        print(note)

    if (csv or plot) and not groups:
        raise DigitlabError("there is nothing to save.")
    if csv:
        with saving(csv, ".csv") as draft:
            write_csv(draft, _columns(groups, keys))
    if plot:
        from digitlab.experiments.sweep_chart import draw_sweep  # slow to import

        with saving(plot, ".png") as draft:
            draw_sweep(draft, groups, keys, against)


def _baseline(root: Path, revision: str, where: list[str]) -> Run | None:
    """Return the committed run, if it can be ranked among the experiments."""
    run = Run(root, revision, resolve(root, revision))
    if run.commit and run.has_results and not _objection(run) and matches(run.requested, where):
        return run
    return None


def _notes(root: Path, runs: list[Run], where: list[str]) -> Iterator[str]:
    """Yield a line about each kind of run that the ranking does not show as it was asked for."""
    longer = [
        f"{plain(run.name)} ({run.params['train.epochs']})"
        for run in runs
        if not _objection(run) and run.params["train.epochs"] != run.locked["train.epochs"]
    ]
    if longer:
        yield f"These ran more epochs than asked, to reach train.min_steps: {listed(longer)}."
    for run in failed_experiments(root):
        if matches(run.requested, where):
            yield f"Failed: {plain(run.name)}{_unusual(run, runs)}. {_cause(run)}"
    for run in filter(_objection, runs):
        yield f"Left out: {plain(run.name)}, in which {_objection(run)}."
    warning = shallow_warning(root)
    if warning:
        yield warning


def _objection(run: Run) -> str | None:
    """Return why a run cannot be ranked, if it cannot."""
    if run.reason_to_distrust:
        return run.reason_to_distrust
    for split in RANKED_SPLITS:
        if "accuracy" not in run.scores[split]:
            return f"the model in train.start_from had already learnt every {split} image"
    return None


def _ranking(groups: list[Group], keys: list[str]) -> str:
    """Return a table for each validation set, since accuracies on different ones do not compare."""
    sets = [list(some) for _, some in groupby(groups, lambda group: group.validation_sets)]
    paragraphs = []
    for some in sets:
        count = some[0].best.scores["validation"]["correct_of"][1]
        text = _table(some, keys, _ties(some, count))
        paragraphs.append(f"{_heading(some[0])}:\n{text}" if len(sets) > 1 else text)
    notes = ["Accuracy is the mean ± standard deviation over seeds and folds."]
    notes.append("The rows are ranked by validation.")
    if any(group.is_uneven(split) for group in groups for split in RANKED_SPLITS):
        notes.append("Where classes are uneven, it is the balanced accuracy.")
    if len(sets) > 1:
        notes.append("The tables differ in validation images or labels, so cannot be compared.")
    return "\n\n".join([*paragraphs, "\n".join(notes)])


def _heading(group: Group) -> str:
    """Say in words which images a table's runs were validated on."""
    _, count = group.best.scores["validation"]["correct_of"]
    folds = group.distinct("preprocess.fold")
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
    """Give each setting a column if that fits a screen, and otherwise list them in each row."""
    has_folds = any(len(group.distinct("preprocess.fold")) > 1 for group in groups)
    figures = []
    for group, is_tied in zip(groups, tied, strict=True):
        row: dict[str, Any] = {"seeds": len(group.distinct("train.seed"))}
        for split in RANKED_SPLITS:
            row[split] = mean_and_spread(group.accuracies(split))
        if has_folds:
            row["all folds' test images"] = _pooled(group)
        marks = ["baseline" if group.is_baseline else "", "tied" if is_tied else ""]
        figures.append(row | {"best run": group.best.name, "": " ".join(marks).strip()})

    settings = [{key: group.settings.get(key) for key in keys} for group in groups]
    rows = [[*own.values(), *row.values()] for own, row in zip(settings, figures, strict=True)]
    text = table([*keys, *figures[0]], rows)
    if max(map(len, text.splitlines())) > WIDEST:
        text = _narrow_table(settings, figures)
    if any(tied):
        text += "\nRows that are tied differ from the top one by no more than chance would."
    return text


def _narrow_table(settings: list[dict[str, Any]], figures: list[dict[str, Any]]) -> str:
    """Each row lists only the settings in which it differs from most rows."""
    usual = {key: mode(each[key] for each in settings) for key in settings[0]}
    rows: list[list[Any]] = []
    for own, row in zip(settings, figures, strict=True):
        unusual = {key: value for key, value in own.items() if value != usual[key]}
        first, *more = wrap(spelt(unusual), SETTINGS_WIDTH, break_on_hyphens=False) or ["as usual"]
        rows.append([first, *row.values()])
        rows += [[f"+ {line}"] for line in more]
    footer = fill(f"The usual settings: {spelt(usual)}", WIDEST, break_on_hyphens=False)
    return f"{table(['settings', *figures[0]], rows)}\n{footer}"


def _pooled(group: Group) -> str:
    correct, count = group.pooled_test()
    low, high = wilson_interval(correct, count)
    return f"{correct / count:.1%} of {count:,} (95%: {low:.1%} to {high:.1%})"


def _unusual(failed: Run, runs: list[Run]) -> str:
    """Return the values that set a failed experiment apart from all that finished."""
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
