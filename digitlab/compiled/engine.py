"""`network/epoch.py`'s `run`, compiled with all that it calls."""

import gc
import os
import re
import shutil
import sys
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from textwrap import shorten
from threading import Lock
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numpy.random import Generator

from digitlab.compiled import FREE_CORES
from digitlab.compiled.agreement import needing_whole_arrays
from digitlab.compiled.cache import cache_folder
from digitlab.compiled.edits import edited_primitives, parts_of
from digitlab.compiled.jit import OPTIONS, TUNED, as_written
from digitlab.compiled.names import Name
from digitlab.compiled.tasks import compile_tasks
from digitlab.network import epoch
from digitlab.network.arrays import Matrix
from digitlab.network.backprop import Settings
from digitlab.network.epoch import Batches
from digitlab.network.layers import Layer

TUNED_MODULES = [
    "augmentation",
    "elementwise",
    "kinds",
    "muon",
    "normalising",
    "pooling",
    "products",
]
PLACE = re.compile(r'File "[^"]*network[/\\](\w+\.py)", line (\d+)')
REASON = re.compile(r"Failed in .*\n\s*(.+)")
COLOUR = re.compile(r"\x1b\[\d+m")
NUMBA_SETTINGS = {
    "NUMBA_OPT": "2",  # This is as fast as 3 for our code, and quicker to compile.
    "NUMBA_CACHE_LOCATOR_CLASSES": "digitlab.compiled.cache.ContentLocator,UserWideCacheLocator",
}
_compiled: dict[Any, Callable[..., Matrix] | None] = {}  # for each signature
_lock = Lock()  # Not every threading layer of Numba's may be entered by two threads at once.


def run(
    layers: list[Layer],
    optimizer_states: list[Matrix],
    batches: Batches,
    settings: Settings,
    generator: Generator,
) -> Matrix:
    """Run compiled code. If an edit to `network/` rules that out, say so and run plain Python."""
    images = np.require(batches.images, requirements=("C", "W"))
    arguments = (
        [_for_numba(layer) for layer in layers],
        optimizer_states or [np.empty((2, 0, 0), np.float32)],  # An empty list has no type.
        batches._replace(images=images),
        _for_numba(settings),
        generator,
    )
    with _lock:
        compiled = _compiled_for(arguments)
        if not compiled:
            return epoch.run(layers, optimizer_states, batches, settings, generator)
        # Threads that wait for each other on a busy core are slower than fewer threads.
        allowed = numba.get_num_threads()
        numba.set_num_threads(min(FREE_CORES.count(), allowed))
        try:
            return compiled(*arguments)
        finally:
            numba.set_num_threads(allowed)


def _for_numba(record: Any) -> Any:
    """Turn a layer's or the settings' strings into names, and a 1 that means 1.0 into that."""
    values = []
    for value, annotation in zip(record, type(record).__annotations__.values(), strict=True):
        if isinstance(value, str):
            value = Name(value)
        elif isinstance(value, np.ndarray):  # An unpickled model may be mapped read-only.
            value = np.require(value, requirements=("C", "W"))
        elif annotation is float:
            value = float(value)
        values.append(value)
    return type(record)(*values)


def _compiled_for(arguments: tuple[Any, ...]) -> Callable[..., Matrix] | None:
    """Return None, after one line that says why, if the network must run as plain Python."""
    layer_types = frozenset(numba.typeof(layer) for layer in arguments[0])
    if layer_types not in _compiled:
        try:
            if len(layer_types) > 1:
                raise NotCompiled(
                    "A field of Layer holds different types in different layers "
                    "(weights must be a matrix of np.float32)"
                )
            _compiled[layer_types] = _load(tuple(map(numba.typeof, arguments)))
        except NotCompiled as reason:
            print(f"{reason}, so the network runs as plain Python.", file=sys.stderr)
            _compiled[layer_types] = None
    return _compiled[layer_types]


class NotCompiled(Exception):
    """The message is the reason."""


def _load(signature: tuple[Any, ...]) -> Any:
    """Compile, or take the machine code or the reason for a failure from the cache."""
    # A failure for one set of argument types says nothing about another.
    types = zlib.crc32(str(signature).encode())
    succeeded, failed = (cache_folder() / f"{word}-{types}.txt" for word in ("succeeded", "failed"))
    if succeeded.exists():
        try:
            return _compile(signature)
        except Exception:  # This code has compiled before, so the cache is damaged.
            shutil.rmtree(cache_folder())
    edited = edited_primitives()
    if edited:
        raise NotCompiled(f"You have changed {', '.join(edited)}, or something that it uses")
    whole = needing_whole_arrays()
    if whole:
        raise NotCompiled(f"In digitlab/network, {', '.join(whole)} works on a whole array at once")
    if failed.exists():
        raise NotCompiled(_explained(failed))

    print("Compiling the network for this CPU. Later runs reuse the result.", file=sys.stderr)
    try:
        compiled = _compile(signature)
    except OSError, MemoryError:  # The code is not to blame for these.
        raise
    except Exception as error:  # Numba has many kinds, with no common base.
        failed.parent.mkdir(exist_ok=True)
        failed.write_text(COLOUR.sub("", str(error)), "utf-8")
        raise NotCompiled(_explained(failed)) from error
    succeeded.touch()
    return compiled


def _explained(path: Path) -> str:
    """Numba's message runs to pages. It names the innermost place first, after the reason."""
    message = path.read_text("utf-8")
    place = PLACE.search(message)
    if not place:
        return f"Numba cannot compile digitlab/network (its reasons are in {path})"
    # The reason is the line after the last heading that starts with "Failed in".
    reasons = REASON.findall(message[: place.start()])
    reason = shorten(reasons[-1], 120) if reasons else "see its message"
    where = f"line {place[2]} of digitlab/network/{place[1]}"
    return f"Numba cannot compile {where} ({reason}; there is more in {path})"


def _compile(signature: tuple[Any, ...]) -> Any:
    with (
        _settings_for_compiling(),
        warnings.catch_warnings(action="ignore", category=numba.NumbaPendingDeprecationWarning),
    ):
        _register_functions()
        numba.get_num_threads()  # This starts the threads, which cached code expects to find.
        compile_tasks()
        return numba.njit(signature, cache=True, nogil=True, **OPTIONS)(epoch.run)


@contextmanager
def _settings_for_compiling() -> Iterator[None]:
    """They are put back afterwards, since the host program may use Numba too."""
    theirs = {name: os.environ[name] for name in NUMBA_SETTINGS if name in os.environ}
    was_collecting = gc.isenabled()
    os.environ.update(NUMBA_SETTINGS)
    numba.config.reload_config()
    gc.disable()  # Numba makes many objects and little garbage.
    try:
        yield
    finally:
        for name in NUMBA_SETTINGS:
            del os.environ[name]
        os.environ.update(theirs)
        numba.config.reload_config()
        if was_collecting:
            gc.enable()


@cache
def _register_functions() -> None:
    for name in TUNED_MODULES:
        import_module(f"digitlab.compiled.{name}")
    for part in parts_of(epoch.run, with_tables=True):
        if isinstance(part, FunctionType) and part not in TUNED:
            as_written(part)
