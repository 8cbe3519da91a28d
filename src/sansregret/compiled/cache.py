"""Compile a function for one layout of arguments, and keep the machine code on disk.

Numba's own cache misses edits in other files, confuses classes of one name, and mixes up
signatures when two processes write at once. So each function and layout gets a private copy of
one entry point, with one signature, named after everything that its code depends on.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

import numba
from llvmlite import binding
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys

from sansregret import progress
from sansregret.compiled import frames
from sansregret.compiled.options import is_ours, options_for

# Kernels call only into their own subpackage and into these.
_SHARED_KERNELS = ("compiled", "numerics", "learners")


class Entry(NamedTuple):
    """Machine code that takes the address of a frame."""

    from_python: Callable[[int], None]
    address: int
    owner: Any  # the code is freed with it


_entries: dict[tuple[Callable[..., None], frames.Layout], Entry] = {}


def entry_for(function: Callable[..., None], layout: frames.Layout) -> Entry:
    """Compile, load or recall a function's entry point."""
    key = function, layout
    if key not in _entries:
        with global_compiler_lock:
            if key not in _entries:
                _entries[key] = _compile(function, layout)
    return _entries[key]


def recall(function: Callable[..., None], layout: frames.Layout) -> Entry | None:
    """The entry point, if this process has it already."""
    return _entries.get((function, layout))


def _template(frame: int) -> None:
    _function(*_arguments(frame))  # type: ignore[name-defined]  # noqa: F821


def _compile(function: Callable[..., None], layout: frames.Layout) -> Entry:
    classes = list(frames.classes_in(layout))
    label = (classes[0] if classes else function).__name__.strip("_")
    scope = {
        "__name__": __name__,
        "_function": numba.njit(**options_for(function))(function),
        "_arguments": frames.reader(layout),
    }
    copy = FunctionType(_template.__code__, scope)
    definitions = [function, *classes]
    rooms = {each.__module__.split(".")[1] for each in definitions if is_ours(each)}
    sources = [_digest(room) for room in sorted(rooms.union(_SHARED_KERNELS))]
    cpu = binding.get_host_cpu_name()
    identity = sources, cpu, function.__module__, function.__qualname__, layout
    copy.__qualname__ = f"{label}_{hashlib.sha256(repr(identity).encode()).hexdigest()[:20]}"
    options = options_for(_template) | {"no_cpython_wrapper": False, "forceinline": False}
    dispatcher = numba.njit(nogil=True, **options)(copy)
    signature, result = (numba.int64,), None
    # Users' code can change without our knowing, so it is never cached.
    if all(map(is_ours, definitions)):
        with suppress(RuntimeError):  # nowhere to write
            dispatcher.enable_caching()
        if dispatcher.stats.cache_path is not None:
            result = _load(dispatcher, signature)
    if result is None:
        with progress.task("Compiling (first use only)"):
            dispatcher.compile(signature)
        result = dispatcher.overloads[signature]
    address = result.library.get_pointer_to_function(result.fndesc.llvm_func_name)
    return Entry(result.entry_point, address, result)


def _load(dispatcher: Any, signature: tuple[Any, ...]) -> Any:
    """Numba's public way first imports all that it could compile, SciPy included."""
    rtsys.initialize(dispatcher.targetctx)
    return dispatcher._cache._load_overload(signature, dispatcher.targetctx)


@cache
def _digest(room: str) -> str:
    package = Path(__file__).parents[1]
    sources = sorted([*package.glob(f"{room}.py"), *package.glob(f"{room}/*.py")])
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()
