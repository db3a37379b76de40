"""`digitlab recipe` lists the recipes, or writes one into params.yaml."""

from pathlib import Path

from digitlab.commands.output import plain, table
from digitlab.errors import DigitlabError
from digitlab.project.root import find_root
from digitlab.settings.recipes import RECIPES, SAMPLE, read_params, write_params


def run(name: str | None) -> None:
    path = find_root() / "params.yaml"
    if name is None:
        print(table(["recipe", ""], [(key, words) for key, (words, _) in RECIPES.items()]))
    elif name.lower() in RECIPES:
        write_params(path, RECIPES[name.lower()][1])
        print(f"Wrote the recipe {name} into params.yaml. `dvc repro` runs it.")
    else:
        raise DigitlabError(f"there is no recipe {name!r}. Choose from {', '.join(RECIPES)}.")

    source = read_params(path).get("data", {}).get("source")
    print(f"data.source is {plain(source)}")
    if Path(str(source)) == Path(SAMPLE):
        print("That is a tenth of MNIST. To use all of it, run:")
        print("  dvc exp run -S data.source=data/sources/mnist.yaml")
