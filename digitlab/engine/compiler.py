"""Compiling the training loop once, and loading its machine code from then on.

Numba's own cache belongs to one folder, so DVC's temporary workspaces would each compile afresh,
and it overlooks edits to a function called from another file. This one is keyed by the content of
all the engine's files. It also spares every run the half second that Numba takes to start.
"""

import ctypes
import hashlib
import os
import subprocess
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from digitlab.errors import DigitlabError
from digitlab.files import staged, user_cache

ENGINE = Path(__file__).parent
ENTRY = "digitlab_run"
# Numba's calling convention: where to put the result and any exception, then the arguments.
SIGNATURE = ctypes.CFUNCTYPE(
    ctypes.c_int32, *[ctypes.c_void_p] * 4, *[ctypes.c_int64] * 3, ctypes.c_float
)


def _target() -> tuple[str, str]:
    """The CPU to compile for and its features. NUMBA_CPU_NAME picks another than this one."""
    if name := os.environ.get("NUMBA_CPU_NAME"):
        return name, ""
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(*_target(), opt=3, jit=True)


def _fingerprint() -> str:
    numba = find_spec("numba")
    assert numba and numba.origin
    sources = [Path(numba.origin).with_name("_version.py"), *ENGINE.glob("*.py")]
    contents = sorted((source.name, source.read_bytes()) for source in sources)
    tools = llvmlite.__version__, sys.version_info[:2], llvm.get_process_triple(), _target()
    return hashlib.sha256(repr((contents, tools)).encode()).hexdigest()[:32]


def _compile(path: Path) -> None:
    print("Compiling the network for this CPU. Later runs reuse the result.", file=sys.stderr)
    with staged(path.parent) as draft:
        output = draft.resolve() / path.name
        # A new process reads the files as they are now. Numba would optimise each kernel again
        # inside each of its callers, so that is left to one pass in `build.py`.
        build = subprocess.run(
            [sys.executable, "-m", "digitlab.engine.build", output],
            cwd=ENGINE.parent.parent,
            env=os.environ | {"NUMBA_OPT": "0", "NUMBA_LOOP_VECTORIZE": "0"},
        )
        if build.returncode:
            raise DigitlabError("the code in digitlab/engine did not compile: see above.")
        code = output.read_bytes()
        output.write_bytes(hashlib.sha256(code).digest() + code)


def _stored(path: Path) -> bytes:
    """The machine code in a file, or nothing if the file is missing or damaged."""
    content = path.read_bytes() if path.exists() else b""
    checksum, code = content[:32], content[32:]
    return code if checksum == hashlib.sha256(code).digest() else b""


@cache
def compiled_loop() -> Any:
    """`steps.run` as a C function, which releases Python's lock while it works."""
    machine = target_machine()
    path = user_cache("compiled") / _fingerprint()
    if not _stored(path):
        _compile(path)
    linker = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    linker.add_object_file(llvm.ObjectFileRef.from_data(_stored(path)))
    linker.finalize_object()
    function: Any = SIGNATURE(linker.get_function_address(ENTRY))
    function.linker = linker  # which owns the code's memory
    return function
