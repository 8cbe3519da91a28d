"""The one place that sets Numba's options."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import numba
from numba import extending

from sansregret.compiled import switch

Function = TypeVar("Function", bound=Callable[..., Any])

_USERS: dict[str, Any] = {"error_model": "numpy", "fastmath": False, "boundscheck": True}
# These two vectorise sums. Full fastmath would break tests for NaN and infinity.
_OURS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract"}}
_USERS["forceinline"], _OURS["forceinline"] = False, True

if switch.FAST:
    from sansregret.compiled.fast.translation import DraftCompiler

    _NO_WRAPPERS = {"no_cfunc_wrapper": True, "no_cpython_wrapper": True}
    _USERS |= {**_NO_WRAPPERS, "_nrt": True}
    # Kernels write into buffers that they are given, so nothing needs reference counts.
    _OURS |= {**_NO_WRAPPERS, "_nrt": False, "pipeline_class": DraftCompiler}


def is_ours(definition: Any) -> bool:
    """Whether a class or function belongs to this package, and not to one of its users."""
    return bool(definition.__module__.startswith("sansregret."))


def options_for(definition: Any) -> dict[str, Any]:
    """Users' code may allocate, and has its indices checked."""
    return dict(_OURS if is_ours(definition) else _USERS)


@cache
def dispatcher(function: Callable[..., None]) -> Any:
    """Kept for good, since machine code may point into it."""
    return numba.njit(**options_for(function))(function)


def jitable(function: Function) -> Function:
    """Let compiled code call a function. Nothing is compiled until some does."""
    register = extending.overload(function, jit_options=options_for(function), strict=False)
    register(lambda *arguments: function)
    return function


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's decorator for functions that emit LLVM instructions, with a type."""
    return extending.intrinsic(definition)  # type: ignore[no-any-return]


@intrinsic
def read_only(_typing: Any, array: Any) -> Any:
    """The same array, under a type that compiled code cannot write to."""
    return array.copy(readonly=True)(array), lambda _context, _builder, _signature, given: given[0]
