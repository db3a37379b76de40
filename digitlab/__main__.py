"""The `digitlab` command's entry. In a clone, it hands over to that clone's own library."""

import sys
from contextlib import suppress
from importlib import import_module

from digitlab.errors import DigitlabError
from digitlab.process import tune_threads
from digitlab.project.library import LIBRARY
from digitlab.project.root import find_root
from digitlab.scaffolding.record import mismatch

# These commands are about the installed library, so they never run a project's own copy.
ABOUT_THE_INSTALLED = ("init", "upgrade", "--version")


def main() -> None:
    tune_threads()
    if len(sys.argv) > 1 and sys.argv[1] not in ABOUT_THE_INSTALLED:
        with suppress(DigitlabError):  # A command that needs a project will say why there is none.
            _enter_project()
    import_module("digitlab.cli").main()


def _enter_project() -> None:
    root = find_root()
    if LIBRARY.parent == root:
        return
    note = mismatch(root)
    if note:
        print(note, file=sys.stderr)
    if (root / "digitlab/cli.py").is_file():
        sys.path.insert(0, str(root))
        for name in list(sys.modules):
            if name.split(".")[0] == "digitlab":
                del sys.modules[name]


if __name__ == "__main__":
    main()
