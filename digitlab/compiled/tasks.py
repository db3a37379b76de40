"""Running a function's tasks on every core.

Numba optimises a function again inside each of its callers, which for our tuned bodies would take a
minute. So each task, and the one parallel loop, is compiled once as a `cfunc` and called by name.
"""

from collections.abc import Callable
from inspect import signature
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import cfunc, prange, types
from numba.extending import intrinsic, register_jitable

from digitlab.compiled.jit import kernel
from digitlab.network.layers import Matrix

TYPES = {int: types.int64, bool: types.boolean, float: types.float64, np.float32: types.float32}
TYPES[Matrix] = types.float32[:, ::1]
WORD, POINTER, FLAG = ir.IntType(64), ir.IntType(8).as_pointer(), ir.IntType(1)
TASK = ir.FunctionType(FLAG, [WORD, WORD, POINTER])  # its number, the count, and its arguments
_TASKS: dict[Callable[..., bool], Any] = {}
_COMPILED: list[Any] = []


@intrinsic
def _call(_: Any, task: Any, number: Any, count: Any, arguments: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.call(builder.bitcast(values[0], TASK.as_pointer()), values[1:])

    return types.boolean(task, types.int64, count, arguments), generate


@register_jitable(parallel=True)
def _in_parallel(task: Any, count: int, arguments: Any) -> bool:
    done = 0
    for number in prange(count):
        done += _call(task, number, count, arguments)
    return done == count


def _run_all(task: Any, count: int, arguments: Any) -> Any:
    return _in_parallel(task, count, arguments)


def _call_by_name(builder: Any, function: Callable[..., bool], values: list[Any]) -> Any:
    name, kind = _name(function), ir.FunctionType(FLAG, [value.type for value in values])
    declared = builder.module.globals.get(name) or ir.Function(builder.module, kind, name)
    return builder.call(declared, values)


def _name(function: Callable[..., bool]) -> str:
    return f"{function.__module__}.{function.__name__}"


def on_every_core(task: Callable[..., bool]) -> Callable[..., None]:
    """From task(number, count, ...), a function (count, ...) that runs them all.

    A task returns True. A `cfunc` that runs out of memory cannot say so in any other way.
    """
    kinds = [TYPES[each.annotation] for each in signature(task).parameters.values()]
    _TASKS[task] = types.boolean(*kinds)

    @intrinsic
    def start(_: Any, count: Any, arguments: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            count, arguments = values
            with builder.goto_entry_block():
                stored = builder.alloca(arguments.type)
            builder.store(arguments, stored)
            pointer = builder.bitcast(stored, POINTER)

            one = ir.Function(builder.module, TASK, builder.module.get_unique_name("task"))
            one.linkage, inside = "internal", ir.IRBuilder(one.append_basic_block())
            loaded = inside.load(inside.bitcast(one.args[2], stored.type))
            rest = [inside.extract_value(loaded, number) for number in range(len(kinds) - 2)]
            inside.ret(_call_by_name(inside, task, [*one.args[:2], *rest]))

            with builder.if_else(builder.icmp_signed("==", count, WORD(1))) as (alone, together):
                with alone:  # threads would only get in the way
                    first = builder.call(one, [WORD(0), count, pointer]), builder.block
                with together:
                    all_of_them = [builder.bitcast(one, POINTER), count, pointer]
                    second = _call_by_name(builder, _run_all, all_of_them), builder.block
            succeeded = builder.phi(FLAG)
            succeeded.add_incoming(*first)
            succeeded.add_incoming(*second)
            return succeeded

        return types.boolean(types.int64, types.Tuple(kinds[2:])), generate

    @kernel
    def run(count: int, *arguments: Any) -> None:
        if not start(count, arguments):
            raise MemoryError

    return run


def compile_tasks() -> None:
    """This must happen before anything that calls a task is compiled or loaded."""
    all_of_them = types.boolean(types.voidptr, types.int64, types.voidptr)
    for function, kinds in ({_run_all: all_of_them} | _TASKS).items():
        _COMPILED.append(cfunc(kinds, cache=True, error_model="numpy")(function))
        binding.add_symbol(_name(function), _COMPILED[-1].address)
