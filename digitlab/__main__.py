"""The `digitlab` command's entry. Inside a project, it hands over to that project's library."""

import os
import sys
from contextlib import suppress
from importlib import import_module

from digitlab.support.errors import DigitlabError
from digitlab.support.project import find_root


def main() -> None:
    # Our threads do the work. Idle BLAS threads would spin beside them, and slow every start.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with suppress(DigitlabError):  # a command that needs a project will say why there is none
        if ((root := find_root()) / "digitlab/cli.py").is_file():
            sys.path.insert(0, str(root))
            for name in [name for name in sys.modules if name.split(".")[0] == "digitlab"]:
                del sys.modules[name]
    import_module("digitlab.cli").main()


if __name__ == "__main__":
    main()
