"""Recording a search's winner as an ordinary DVC experiment."""

import hashlib
import json
import sys
from pathlib import Path

from digitlab.errors import DigitlabError, listed
from digitlab.experiments.runs import (
    experiment_refs,
    find_run,
    finished_experiments,
    resolve,
    shallow_warning,
)
from digitlab.experiments.search.study import Trial
from digitlab.experiments.search.worker import versions
from digitlab.experiments.search.workspace import Workspace
from digitlab.project.git_and_dvc import dvc, git
from digitlab.project.library import full_version
from digitlab.project.privacy import refuse_stray_data
from digitlab.sources.tracking import is_seen_by_queued_runs, refuse_if_exposed


def require_recordable(workspace: Workspace) -> None:
    """Refuse before the search, and not after it, if the winner could not be recorded."""
    root, source = workspace.root, workspace.params.data.source
    if not resolve(root, "HEAD"):
        raise DigitlabError("DVC's experiments build on a commit, and this project has none yet.")
    warning = shallow_warning(root)
    if warning:
        raise DigitlabError(f"the winner could not be recorded. {warning}")
    if not is_seen_by_queued_runs(Path(source), root):
        raise DigitlabError(
            f"DVC's temporary workspaces cannot find {source}, so the winner could not be "
            "recorded. Use `digitlab add` to bring it in."
        )
    refuse_if_exposed(Path(source), root)
    refuse_stray_data(root)


def record(searched: Workspace, winner: Trial) -> str:
    """Make an experiment of the workspace with the winner's settings, and return its name.

    The name is a hash of all that goes into it, so an experiment of that name is the same one.
    """
    workspace = _reread(searched)
    ingredients = [workspace.fingerprint, full_version(), versions(), winner.params]
    identity = json.dumps(ingredients, sort_keys=True)
    name = f"search-{hashlib.sha256(identity.encode()).hexdigest()[:6]}"
    if not any(run.name == name for run in finished_experiments(workspace.root, workspace.head)):
        settings = [
            f"--set-param=++{key}={json.dumps(value, ensure_ascii=False)}"  # ++ may add the key.
            for key, value in winner.params.items()
        ]
        with workspace.clone() as clone:
            dvc(clone, "exp", "run", "--name", name, *settings)
            _reread(searched)
            _fetch(workspace.root, clone, name)

    accuracy = find_run(workspace.root, name).scores["validation"]["accuracy"]
    if accuracy != winner.validation:
        print(
            f"warning: {name} reads {accuracy:.2%} of the validation images, and its trial read "
            f"{winner.validation:.2%}. Trials run no edit to stages/ or dvc.yaml, and a worker's "
            "CPU may round in another way.",
            file=sys.stderr,
        )
    return name


def _reread(searched: Workspace) -> Workspace:
    """Return the workspace as it is now, if the pipeline's inputs are those of the trials."""
    workspace = Workspace.read(searched.root)
    changed = workspace.changed_inputs(searched)
    if changed:
        raise DigitlabError(
            f"{listed(changed, 3)} changed during the search, so its winner was not recorded. "
            "Run the same command again. It repeats no trial whose code, images and settings "
            "are the same."
        )
    return workspace


def _fetch(root: Path, clone: Path, name: str) -> None:
    """Bring an experiment over from the clone. Its outputs are in the shared cache already."""
    [(ref, commit)] = experiment_refs(clone, f"*/*/{name}").items()
    git(root, "fetch", "--no-tags", git(clone, "rev-parse", "--show-toplevel"), ref)
    # The empty old value lets the first of two equal searches keep the name.
    git(root, "update-ref", ref, commit, "", check=False)
