"""Running a function's tasks on every core.

Numba optimises a function again inside each of its callers, and our tuned bodies lie six
calls deep. So each task, and the one parallel loop, is compiled once as a `cfunc` and called by
name. Even so, the first compilation takes nearly half a minute.

That is the one place where we go past what Numba documents: cached code should not call outside
symbols. It works as long as `compile_tasks` runs first, and a test checks that it does.
"""

from collections.abc import Callable
from inspect import signature
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import cfunc, prange, typeof, types
from numba.extending import intrinsic, register_jitable

from digitlab.compiled.jit import kernel
from digitlab.compiled.names import Name
from digitlab.compiled.vectors import data_of

# A task gets each array as a pointer to its numbers, and must be told how many there are.
Pointer = Any
EXAMPLES = {int: 0, bool: False, float: 0.0, np.float32: np.float32(0), str: Name("")}
MOST_TASKS = 16
TASK_NUMBERS = 8192  # Fewer than this are not worth a thread.
WORD, POINTER, FLAG = ir.IntType(64), ir.IntType(8).as_pointer(), ir.IntType(1)
TASK = ir.FunctionType(FLAG, [WORD, WORD, POINTER])  # It takes its number, the count and arguments.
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


def _numba_type(annotation: Any) -> Any:
    """A task's parameter is a pointer, a plain value, or a named tuple of plain values."""
    if annotation is Pointer:
        return types.CPointer(types.float32)
    if annotation in EXAMPLES:
        return typeof(EXAMPLES[annotation])
    return typeof(annotation(*(EXAMPLES[each] for each in annotation.__annotations__.values())))


def on_every_core(task: Callable[..., bool]) -> Callable[..., None]:
    """Turn task(number, count, ...) into a function (count, ...) that runs all those tasks.

    A task returns True. A `cfunc` that runs out of memory cannot say so in any other way.
    """
    kinds = [_numba_type(each.annotation) for each in signature(task).parameters.values()]
    _TASKS[task] = types.boolean(*kinds)

    @intrinsic
    def start(_: Any, count: Any, arguments: Any) -> Any:
        given = [
            each if isinstance(kind, types.CPointer) else kind
            for each, kind in zip(arguments, kinds[2:], strict=True)
        ]
        for kind in given:
            if isinstance(kind, types.Array) and (kind.dtype, kind.layout) != (types.float32, "C"):
                raise TypeError("a primitive takes only float32 arrays that lie in one piece")

        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            count, arguments = values[0], context.get_value_type(types.Tuple(kinds[2:]))(None)
            for number, kind in enumerate(given):
                value = data_of(context, builder, kind, builder.extract_value(values[1], number))
                arguments = builder.insert_value(arguments, value, number)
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
                with alone:  # Threads would only get in the way.
                    first = builder.call(one, [WORD(0), count, pointer]), builder.block
                with together:
                    all_of_them = [builder.bitcast(one, POINTER), count, pointer]
                    second = _call_by_name(builder, _run_all, all_of_them), builder.block
            succeeded = builder.phi(FLAG)
            succeeded.add_incoming(*first)
            succeeded.add_incoming(*second)
            return succeeded

        return types.boolean(types.int64, types.Tuple(given)), generate

    @kernel
    def run(count: int, *arguments: Any) -> None:
        if not start(count, arguments):
            raise MemoryError

    return run


@kernel
def tasks_for(size: int) -> int:
    """Return how many tasks should share a simple pass over so many numbers."""
    return max(1, min(MOST_TASKS, size // TASK_NUMBERS))


@kernel
def span(task: int, tasks: int, size: int) -> tuple[int, int]:
    """Return where a task's part of so many things starts and ends."""
    return (0, size) if tasks == 1 else (task * size // tasks, (task + 1) * size // tasks)


def compile_tasks() -> None:
    """This must happen before anything that calls a task is compiled or loaded."""
    all_of_them = types.boolean(types.voidptr, types.int64, types.voidptr)
    for function, kinds in ({_run_all: all_of_them} | _TASKS).items():
        _COMPILED.append(cfunc(kinds, cache=True, error_model="numpy")(function))
        binding.add_symbol(_name(function), _COMPILED[-1].address)
