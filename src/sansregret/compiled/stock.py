"""Entries from Numba's stock pipeline, through its extension API. Nothing is kept on disk."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from numba import types

from sansregret import progress
from sansregret.compiled import frames, switch
from sansregret.compiled.jit import dispatcher, intrinsic


def compile_entry(function: Callable[..., None], layout: frames.Layout) -> int:
    """The address of a function's machine code for one layout."""
    _explain_the_wait()
    body, kinds = dispatcher(function), tuple(frames.numba_type(layout))

    @intrinsic
    def arguments_in(_typing: Any, frame: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
            arguments = frames.read_arguments(context, builder, kinds, given[0])
            return context.make_tuple(builder, signature.return_type, arguments)

        return types.Tuple(kinds)(frame), emit

    def entry(frame: int) -> None:
        body(*arguments_in(frame))

    with progress.task("Compiling"):
        dispatcher(entry).compile((types.int64,))
    (compiled,) = dispatcher(entry).overloads.values()
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


def compile_launcher() -> Callable[[int], None]:
    @numba.njit("none(int64)", nogil=True)  # type: ignore[untyped-decorator]
    def launch(frame: int) -> None:
        frames.invoke(frame)

    return launch  # type: ignore[no-any-return]


def cache_is_empty() -> bool:
    return False  # there is none


def has_wide_registers() -> bool:
    """Numba does not say, and code for narrow ones runs well on any."""
    return False


@cache
def _explain_the_wait() -> None:
    logging.getLogger("sansregret").warning(
        "sansregret starts slowly, because %s. Numba's stock pipeline compiles each run afresh, "
        "with the same results.",
        switch.REASON_FOR_STOCK,
    )
