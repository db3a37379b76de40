"""`digitlab export` saves a model as an ONNX file."""

from pathlib import Path

from digitlab.commands.output import plain, refuse_overwriting, saving
from digitlab.errors import needing_extra
from digitlab.model.file import Model, default_model


def run(path: Path, model: Path | None) -> None:
    with needing_extra("onnx"):
        from digitlab.model.export import to_onnx

    model = model or default_model()
    refuse_overwriting([path], [model])
    with saving(path, ".onnx") as draft:
        draft.write_bytes(to_onnx(Model.load(model)).SerializeToString())
    print(plain(f"Wrote {model} to {path}. It takes images like the source's, and not photos."))
