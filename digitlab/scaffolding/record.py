"""Which digitlab wrote a project, and what it wrote."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

from digitlab import __version__
from digitlab.errors import DigitlabError
from digitlab.project.library import full_version

RECORD = ".digitlab.json"


def blob_hash(content: bytes) -> str:
    """Return the name under which git keeps this content."""
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def record_of(files: dict[str, bytes]) -> bytes:
    hashes = {name: blob_hash(content) for name, content in sorted(files.items())}
    return json.dumps({"version": full_version(), "files": hashes}, indent=1).encode() + b"\n"


def read_record(root: Path) -> dict[str, Any]:
    """A project of 0.1 or 0.2 has no record, and nor has a clone. Only their version is known."""
    if (root / RECORD).is_file():
        try:
            return dict(json.loads((root / RECORD).read_bytes()))
        except ValueError:
            raise DigitlabError(f"{RECORD} is damaged. `git restore` brings it back.") from None
    for path in root / "digitlab/__init__.py", root / "pyproject.toml":
        text = path.read_text("utf-8") if path.is_file() else ""
        found = re.search(r'^_*version_* = "([\d.]+)"', text, re.M)
        if found:
            return {"version": found[1]}
    return {"version": "0"}


def release_of(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.partition("+")[0].split(".")))


def mismatch(root: Path) -> str:
    """Return one line if the project was made for another digitlab than the installed one."""
    theirs = read_record(root)["version"]
    ours = full_version() if "+" in theirs else __version__
    if theirs == ours:
        return ""
    start = f"note: this project is of digitlab {theirs}, and {ours} is installed."
    if release_of(theirs) > release_of(ours):
        return f"{start} Run `pip install -r requirements.txt`."
    if (root / "digitlab/cli.py").is_file():
        return f"{start} Its own copy runs until you run `digitlab upgrade`."
    return f"{start} Run `digitlab upgrade`, or else `pip install -r requirements.txt`."
