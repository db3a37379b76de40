"""`digitlab init` writes a new project."""

from pathlib import Path

from digitlab.errors import DigitlabError
from digitlab.process import shell_words
from digitlab.project.git_and_dvc import commit, git
from digitlab.scaffolding.record import RECORD, record_of
from digitlab.scaffolding.template import project_files
from digitlab.settings.recipes import DEFAULTS, write_params
from digitlab.storage.drafts import staged


def run(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise DigitlabError(f"{folder} is not an empty folder. Choose a new name.")
    files = project_files()
    with staged(folder) as draft:
        for name, content in (files | {RECORD: record_of(files)}).items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(content)
        (draft / "metrics").mkdir()
        write_params(draft / "params.yaml", DEFAULTS)
        git(draft, "init", "--initial-branch=main")
        commit(draft, "Start a digitlab project", ["."])  # DVC's experiments build on a commit
    print(f"Wrote a project. Run it with:\n  cd {shell_words(folder.resolve())} && dvc repro")
