"""Recording a search's winner as an ordinary DVC experiment."""

import hashlib
import json
import sys
from pathlib import Path

from digitlab.experiments.runs import find_run, finished_experiments, resolve, shallow_warning
from digitlab.experiments.search.study import Trial
from digitlab.sources.tracking import is_seen_by_queued_runs
from digitlab.support.errors import DigitlabError
from digitlab.support.project import dvc


def require_recordable(root: Path, source: str) -> None:
    """Before the search, and not after it."""
    if not resolve(root, "HEAD"):
        raise DigitlabError("DVC's experiments build on a commit, and this project has none yet.")
    if warning := shallow_warning(root):
        raise DigitlabError(f"the winner could not be recorded. {warning}")
    if not is_seen_by_queued_runs(Path(source), root):
        raise DigitlabError(
            f"DVC's temporary workspaces cannot find {source}, so the winner could not be "
            "recorded. Use `digitlab add` to bring it in."
        )


def record(root: Path, winner: Trial, search: str) -> str:
    """Run the pipeline in a temporary workspace, unless this very search did. Returns the name."""
    identity = json.dumps([resolve(root, "HEAD"), search, winner.params])
    name = f"search-{hashlib.sha256(identity.encode()).hexdigest()[:6]}"
    if not any(run.name == name for run in finished_experiments(root)):
        values = {
            key: json.dumps(value, ensure_ascii=False) for key, value in winner.params.items()
        }
        settings = (f"--set-param=++{key}={value}" for key, value in values.items())  # ++ may add
        dvc(root, "exp", "run", "--temp", "--name", name, *settings)
    if (accuracy := find_run(root, name).scores["validation"]["accuracy"]) != winner.validation:
        print(
            f"warning: {name} reads {accuracy:.2%} of the validation images, and its trial read "
            f"{winner.validation:.2%}. The project changed during the search, or a worker's CPU "
            "rounds in another way.",
            file=sys.stderr,
        )
    return name
