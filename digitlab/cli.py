"""The command line's arguments. Each command is a module in `commands/`, imported when chosen."""

from argparse import ArgumentParser
from importlib import import_module
from pathlib import Path

from digitlab import __version__
from digitlab.errors import exit_on_error


def parser() -> ArgumentParser:
    top = ArgumentParser(
        prog="digitlab",
        description="Tools around a digit-reading pipeline. `dvc repro` runs the pipeline itself.",
    )
    top.add_argument("--version", action="version", version=f"digitlab {__version__}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary.capitalize() + ".")

    add = command("recipe", "list the recipes, or write one into params.yaml").add_argument
    add("name", nargs="?", metavar="NAME", help="article, fast, good, best or adapt")

    add = command("add", "take a snapshot of your data, and make it the source").add_argument
    add("path", type=Path, metavar="PATH", help="a folder, a data file or a manifest")
    add("--name", metavar="NAME", help="the snapshot's name; default: that of PATH")

    add = command("predict", "read the digits and numbers in pictures").add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="a picture, a PDF or a folder of them")
    add("--model", type=Path, metavar="FILE", help="default: the project's, or the shipped one")
    add("--json", action="store_true", dest="as_json", help="print JSON instead of a table")
    add("--picture", type=Path, metavar="PNG", help="draw the boxes and answers on the pictures")
    add("--csv", type=Path, metavar="FILE", help="save the answers; PATH may then be a table")
    add("--numbers", type=Path, metavar="FILE.csv", help="save a row for each number")
    add("--crops", type=Path, metavar="DIR", help="save each character, in its answer's folder")

    add = command("export", "save a model for other programs").add_argument
    add("path", type=Path, metavar="FILE.onnx")
    add("--model", type=Path, metavar="FILE", help="default: the project's, or the shipped one")

    compare = command("compare", "compare two runs, image by image")
    add = compare.add_argument
    add("a", nargs="?", default="HEAD", metavar="A", help="a revision or experiment; default: HEAD")
    add("b", nargs="?", default="workspace", metavar="B", help="the same; default: workspace")
    add("--split", choices=["test", "validation"], help="default: both, or test with --json")
    add("--picture", type=Path, metavar="PNG", help="save the fixed and the broken images")
    add("--restore", action="store_true", help="train a run again if DVC's cache lacks its results")
    add = compare.add_mutually_exclusive_group().add_argument
    add("--json", action="store_const", const="json", dest="style", help="print JSON")
    add("--md", action="store_const", const="markdown", dest="style", help="print Markdown")

    add = command("summary", "rank experiments, grouped over their seeds").add_argument
    add("--csv", type=Path, metavar="FILE", help="save the table")
    add("--plot", type=Path, metavar="PNG", help="save a chart of accuracy against a parameter")
    add("--rev", metavar="REV", help="only the experiments made on this commit, such as HEAD")
    add(
        "--where", action="append", default=[], metavar="KEY=A,B", help="only runs with such values"
    )
    add("--against", metavar="KEY", help="that parameter, if several vary")

    add = command("search", "try many settings, and record the best as an experiment").add_argument
    add(
        "-S",
        action="append",
        required=True,
        dest="settings",
        metavar="KEY=VALUES",
        help="a list such as train.hidden=19,100, or a range such as train.dropout=0..0.5",
    )
    add("--trials", type=int, default=50, metavar="N", help="default: 50")
    add("--seeds", type=int, default=3, metavar="N", help="runs of each finalist; default: 3")
    add("--jobs", type=int, metavar="N", help="local workers; default: one for each core")
    add("--scheduler", metavar="ADDRESS", help="use a Dask cluster's workers instead")
    add("--plot", type=Path, metavar="PNG", help="the chart; default: dvc_plots/search.png")
    add("--json", action="store_true", dest="as_json", help="print JSON instead of tables")

    add = command("init", "write a new pipeline project").add_argument
    add("folder", type=Path, metavar="DIR", help="a new or empty folder")

    command("upgrade", "bring this project to the installed digitlab")
    return top


def main() -> None:
    arguments = vars(parser().parse_args())
    with exit_on_error():
        command = import_module(f"digitlab.commands.{arguments.pop('command')}")
        command.run(**arguments)
