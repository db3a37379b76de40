"""Compile `steps.run`, with all that it calls, and write the machine code to a file."""

import gc
import sys
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm

from digitlab.engine.compiler import ENTRY, target_machine


def build() -> bytes:
    from digitlab.engine import steps  # importing a kernel translates it

    run: Any = steps.run
    [(signature, result)] = run.overloads.items()
    module = llvm.parse_assembly(run.inspect_llvm(signature))
    module.get_function(result.fndesc.mangled_name).name = ENTRY
    for function in module.functions:
        if not function.is_declaration and function.name != ENTRY:
            function.linkage = llvm.Linkage.internal  # so the optimiser may rewrite it freely

    machine = target_machine()
    options = llvm.create_pipeline_tuning_options(speed_level=3)
    builder = llvm.create_pass_builder(machine, options)
    builder.getModulePassManager().run(module, builder)
    for function in module.functions:
        if function.is_declaration and function.name.startswith(("numba_", "NRT_", "Py")):
            sys.exit(f"A kernel calls {function.name}. Kernels cannot print or allocate.")
    return bytes(machine.emit_object(module))


if __name__ == "__main__":
    gc.disable()  # a tenth faster, and the process is short-lived
    Path(sys.argv[1]).write_bytes(build())
