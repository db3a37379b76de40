"""Reading and writing YAML 1.2, as DVC does."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import RoundTripConstructor, SafeConstructor
from ruamel.yaml.error import YAMLError

from digitlab.errors import DigitlabError
from digitlab.storage.drafts import staged


# Nothing of ours is a date, and layers such as 1024-64-32 look like one. These subclasses leave
# dates as text, without changing ruamel.yaml for the rest of the program.
class PlainConstructor(SafeConstructor):
    pass


class CommentedConstructor(RoundTripConstructor):
    pass


for constructor in PlainConstructor, CommentedConstructor:
    constructor.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def parse_yaml(text: str | bytes, name: object, *, keep_comments: bool = False) -> Any:
    reader = YAML(typ="rt" if keep_comments else "safe")
    reader.Constructor = CommentedConstructor if keep_comments else PlainConstructor
    reader.preserve_quotes = keep_comments
    try:
        return reader.load(text)
    except YAMLError as error:
        raise DigitlabError(f"{name} is not valid YAML: {error}") from None


def write_yaml(path: Path, value: Any) -> None:
    writer = YAML()
    writer.width = 4096  # A long path must not be folded.
    with staged(path.parent) as draft, (draft / path.name).open("wb") as file:
        writer.dump(value, file)
