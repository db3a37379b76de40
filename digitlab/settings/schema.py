"""Reading a YAML file against a pydantic model, with errors that name the key and its range."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from digitlab.errors import DigitlabError
from digitlab.storage.yaml import parse_yaml


class Schema(BaseModel):
    model_config = ConfigDict(
        extra="forbid", strict=True, frozen=True, allow_inf_nan=False, defer_build=True
    )

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.parse(path.read_bytes(), str(path))

    @classmethod
    def parse(cls, content: bytes, path: str) -> Self:
        return cls.check(parse_yaml(content, path) or {}, f"{path}: ")

    @classmethod
    def check(cls, values: Any, prefix: str = "") -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = dict.fromkeys(cls._explain(problem) for problem in error.errors())
            raise DigitlabError(prefix + "; ".join(problems)) from None

    @classmethod
    def _explain(cls, problem: Any) -> str:
        """Follow the path of one of pydantic's errors to its field, and say what is allowed."""
        if problem["type"] == "value_error":
            return str(problem["ctx"]["error"])
        model: Any = cls
        keys, allowed = [], None
        for key in problem["loc"]:
            if not hasattr(model, "model_fields"):
                break
            keys.append(str(key))
            if key not in model.model_fields:
                options = get_close_matches(str(key), model.model_fields, n=1)
                hint = f"did you mean {options[0]}?" if options else "remove it"
                return f"{'.'.join(keys)} is not a known key ({hint})"
            field = model.model_fields[key]
            model, allowed = field.annotation, field.description
        name = ".".join(keys) or "the file"
        allowed = allowed or f"a section with the keys {', '.join(model.model_fields)}"
        if problem["type"] == "missing":
            return f"{name} is missing: it must be {allowed}"
        return f"{name} must be {allowed}, not {problem['input']!r}"
