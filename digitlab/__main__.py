"""The `digitlab` command's entry. Inside a project, it hands over to that project's library."""

import os
import sys
from importlib import import_module
from pathlib import Path


def main() -> None:
    # Our threads do the work. Idle BLAS threads would spin beside them, and slow every start.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / "dvc.yaml").is_file() and (folder / "digitlab/cli.py").is_file():
            sys.path.insert(0, str(folder))
            del sys.modules["digitlab"]
            break
    import_module("digitlab.cli").main()


if __name__ == "__main__":
    main()
