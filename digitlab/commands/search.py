"""`digitlab search` tries many settings, and records the best as an experiment."""

import json
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from joblib import cpu_count

from digitlab.commands.output import (
    mean_and_spread,
    plain,
    project_inputs,
    refuse_overwriting,
    require_suffix,
    saving,
    spelt,
    table,
)
from digitlab.errors import DigitlabError, needing_extra
from digitlab.experiments.runs import Run
from digitlab.project.root import find_root
from digitlab.storage.folders import user_cache

with needing_extra("search"):
    from digitlab.experiments.search.bundle import pack
    from digitlab.experiments.search.cluster import connected, trials_on
    from digitlab.experiments.search.findings import Findings, find
    from digitlab.experiments.search.space import Space, parse_space
    from digitlab.experiments.search.study import Study, Trial
    from digitlab.experiments.search.winner import record, require_recordable
    from digitlab.experiments.search.workspace import Workspace

CHART = Path("dvc_plots/search.png")
MOST_TRIALS, MOST_SEEDS, MOST_JOBS = 10_000, 100, 256
SHOWN_FAILURES = 10
LONGEST_BAR = 30  # characters


def run(
    *,
    settings: list[str],
    trials: int,
    seeds: int,
    jobs: int | None,
    scheduler: str | None,
    plot: Path | None,
    as_json: bool,
) -> None:
    if jobs is not None and scheduler:
        raise DigitlabError("--jobs counts local workers, and with --scheduler there are none.")
    if jobs is None:
        jobs = 1 if scheduler else cpu_count()
    for name, count, most in (
        ("trials", trials, MOST_TRIALS),
        ("seeds", seeds, MOST_SEEDS),
        ("jobs", jobs, MOST_JOBS),
    ):
        if not 1 <= count <= most:
            raise DigitlabError(f"--{name} must be from 1 to {most:,}, not {count}.")
    root, space = find_root(), parse_space(settings)
    plot = require_suffix(plot or root / CHART, ".png")
    refuse_overwriting([plot], project_inputs(root))
    workspace = Workspace.read(root)
    require_recordable(workspace)
    params = workspace.params

    bundle = pack(root, params, space)
    journal = user_cache("searches") / f"{bundle.fingerprint}.jsonl"
    try:
        with (
            connected(scheduler, jobs) as client,
            trials_on(client, bundle.archive, jobs, journal) as runner,
        ):
            findings = find(Study(params, space, trials, runner), seeds, bundle.validation_images)
        if not findings.finalists:
            raise DigitlabError("no trial finished.\n" + _failures(findings.trials))
        winner = findings.finalists[0].trial
        if not as_json:
            paragraphs = [
                _failures(findings.trials),
                _finalists(findings),
                _gain(findings),
                _importances(findings),
            ]
            print(*filter(None, paragraphs), sep="\n\n", end="\n\n", flush=True)
        print("Recording the winner.", file=sys.stderr)
        with ThreadPoolExecutor() as pool:  # The chart is drawn while DVC works.
            recording = pool.submit(record, workspace, winner)
            _draw(plot, space, findings)
            name = recording.result()
    except KeyboardInterrupt:
        print("\nStopped. Run the same command to resume.", file=sys.stderr)
        raise

    if as_json:
        print(json.dumps(findings.as_json() | {"winner": name, "chart": str(plot)}, indent=2))
    else:
        print(f"The chart is {plain(plot)}. The winner is the experiment {name}:")
        if not Run(root, "HEAD", "HEAD").reason_to_distrust:
            print(f"  dvc metrics diff HEAD {name}\n  digitlab compare HEAD {name}")
        print(f"  dvc exp apply {name}")
        print(
            "`dvc exp apply` checks out the experiment's whole tree, its code and .gitignore too."
        )


def _draw(plot: Path, space: Space, findings: Findings) -> None:
    from digitlab.experiments.search.chart import draw_search  # slow to import

    with saving(plot, ".png") as draft:
        draw_search(draft, space, findings)


def _failures(trials: list[Trial]) -> str:
    causes = defaultdict(list)
    for trial in trials:
        if trial.validation is None:
            causes[trial.outcome["error"]].append(trial.params)
    lines = []
    for cause, (first, *others) in list(causes.items())[:SHOWN_FAILURES]:
        more = f", and {len(others):,} more" if others else ""
        lines.append(f"Failed: {spelt(first)}{more}\n  {plain(cause)}")
    if len(causes) > SHOWN_FAILURES:
        lines.append(f"In all, {sum(map(len, causes.values())):,} failed. --json lists them.")
    return "\n".join(lines)


def _finalists(findings: Findings) -> str:
    """Return a table with a column for each, since there may be more parameters than finalists."""
    trials = [finalist.trial for finalist in findings.finalists]
    accuracies = [finalist.accuracies for finalist in findings.finalists]
    rows = [[key, *(trial.params[key] for trial in trials)] for key in trials[0].params]
    rows.append(["validation in its trial", *(f"{trial.validation:.2%}" for trial in trials)])
    seeds = len(accuracies[0])
    if seeds > 1:
        rows.append([f"mean ± SD of {seeds} seeds", *map(mean_and_spread, accuracies)])
    verdicts = ["tied" if tied else "worse" for tied in findings.tied[1:]]
    text = table(["", "winner", *verdicts], rows)
    note = "\nThose that are tied differ from the winner by no more than chance would."
    return text + note if "tied" in verdicts else text


def _gain(findings: Findings) -> str:
    start = findings.start
    subject = f"The starting settings ({spelt(start.trial.params)})"
    if findings.gain is None:
        return f"{subject} failed: {plain(start.trial.outcome['error'])}"
    if findings.start_is_tied:
        verdict = ", which is no more than chance would give"
    elif findings.gain < 0:
        verdict = ", so keep the starting settings"
    else:
        verdict = ""
    return (
        f"{subject} read {mean_and_spread(start.accuracies)} of the validation images.\n"
        f"The winner's gain over them is {100 * findings.gain:+.2f} points{verdict}."
    )


def _importances(findings: Findings) -> str:
    if not findings.importances:
        return "These trials cannot rank the parameters by how much they mattered."
    rows = [
        (key, f"{part:.0%}" if part else "no clear effect", "#" * round(LONGEST_BAR * part))
        for key, part in findings.importances.items()
    ]
    return table(["what mattered", "importance", ""], rows)
