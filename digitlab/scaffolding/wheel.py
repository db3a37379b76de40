"""Packing the installed digitlab as a wheel, so that a teammate can install the very same one."""

import base64
import hashlib
import io
import re
from importlib.metadata import distribution
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from digitlab.project.library import PACKED, full_version, library_files

WHEEL = "Wheel-Version: 1.0\nGenerator: digitlab\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def wheel_name() -> str:
    return f"digitlab-{full_version()}-py3-none-any.whl"


def build_wheel(packed: dict[str, bytes]) -> bytes:
    """An installed package has no sources to run a build tool on, so this writes the zip itself."""
    installed, version = distribution("digitlab"), full_version()
    info = f"digitlab-{version}.dist-info"
    metadata = installed.read_text("METADATA") or ""
    files = {f"digitlab/{name}": content for name, content in library_files().items()}
    files |= {f"digitlab/{PACKED}/{name}": content for name, content in packed.items()}
    files |= {
        f"{info}/METADATA": re.sub("\nVersion: .*", f"\nVersion: {version}", metadata).encode(),
        f"{info}/WHEEL": WHEEL.encode(),
        f"{info}/entry_points.txt": (installed.read_text("entry_points.txt") or "").encode(),
        f"{info}/licenses/LICENSE": packed["LICENSE"],
    }
    record = ""
    for name, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        record += f"{name},sha256={digest},{len(content)}\n"
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()

    wheel = io.BytesIO()
    with ZipFile(wheel, "w") as archive:
        for name, content in files.items():
            entry = ZipInfo(name)  # It has a fixed date, so the bytes repeat.
            # These mark it as an ordinary file from Unix, on whatever system this runs.
            entry.create_system, entry.external_attr = 3, 0o100644 << 16
            archive.writestr(entry, content, ZIP_DEFLATED)
    return wheel.getvalue()
