"""The `digitlab` command's entry. In a clone, it hands over to that clone's own library."""

import sys
from contextlib import suppress
from importlib import import_module

from digitlab.project.record import mismatch
from digitlab.support.errors import DigitlabError
from digitlab.support.process import tune_threads
from digitlab.support.project import LIBRARY, find_root

ABOUT_THE_INSTALLED = ("init", "upgrade", "--version")


def main() -> None:
    tune_threads()
    if sys.argv[1:] and sys.argv[1] not in ABOUT_THE_INSTALLED:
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
        for name in [name for name in sys.modules if name.split(".")[0] == "digitlab"]:
            del sys.modules[name]


if __name__ == "__main__":
    main()
