"""An entry is a function's machine code for one layout. It takes the address of a frame."""

import functools
from collections.abc import Callable, Hashable
from threading import Lock
from typing import Any

import numba

from sansregret.compiled import frames, switch
from sansregret.errors import InputError

if switch.FAST:
    from sansregret.compiled.fast import entries as pipeline
else:
    from sansregret.compiled import stock as pipeline  # type: ignore[no-redef]

WIDE_REGISTERS = pipeline.has_wide_registers()
"""Whether machine code is known to be for AVX-512, whose registers hold 32 lanes, not about 8."""

_made: dict[Hashable, Any] = {}
_locks: dict[Hashable, Lock] = {}


def entry_for(function: Callable[..., None], layout: frames.Layout) -> int:
    """Compile, load or recall an entry, and return its address."""
    key = function, layout
    return recall(*key) or int(_once(key, lambda: pipeline.compile_entry(*key)))


def cache_is_empty() -> bool:
    """Whether kernels are kept on disk for other processes, and none is there yet."""
    return pipeline.cache_is_empty()


def recall(function: Callable[..., None], layout: frames.Layout) -> int | None:
    """The address, if this process has the entry already."""
    return _made.get((function, layout))


@functools.cache
def launcher() -> Callable[[int], None]:
    """The one way from Python into compiled code. It runs a frame, without the GIL."""
    return _once("launcher", pipeline.compile_launcher)  # type: ignore[no-any-return]


def _once(key: Hashable, make: Callable[[], Any]) -> Any:
    """Threads that need the same entry wait for one another, and only they do."""
    if numba.config.DISABLE_JIT:
        raise InputError("sansregret cannot run without Numba's compiler. Unset NUMBA_DISABLE_JIT.")
    with _locks.setdefault(key, Lock()):
        if key not in _made:
            _made[key] = make()
    return _made[key]
