"""A frame is a call's arguments as 64-bit words: Python writes it and compiled code reads it.

A *layout* is the part of the arguments that the machine code depends on. It is `float`, `int`,
an array's `(dtype, ndim, read-only)`, or a tuple's `(class, layouts of the fields)`.
"""

import ctypes
import inspect
import struct
from collections.abc import Callable, Iterator
from functools import cache, wraps
from itertools import count
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import config, extending, from_dtype, types
from numba.core import cgutils

from sansregret.compiled import arrays
from sansregret.compiled.jit import intrinsic, is_ours, options_for
from sansregret.errors import InputError

Layout: TypeAlias = Any
WORD = ir.IntType(64)
ENTRY = types.none, [types.int64]  # every entry's result and arguments


def address_of(array: np.ndarray) -> int:
    """The first field of NumPy's C struct. `array.ctypes.data` takes several times as long."""
    return ctypes.c_ssize_t.from_address(id(array) + object.__basicsize__).value


def is_checked(definition: Any) -> bool:
    """Whether compiled code is held to the read-only flags of a function's or a state's arrays.

    Our own kernels are so only under NUMBA_BOUNDSCHECK=1. Otherwise each would be compiled twice,
    for a market's read-only arrays and for live buffers.
    """
    return bool(config.BOUNDSCHECK) or not is_ours(definition)


def flatten(value: Any, words: list[int], checked: bool) -> Layout:
    """Append a value's words, and return its layout."""
    if isinstance(value, np.ndarray):
        if not value.flags.c_contiguous or value.dtype.kind not in "biuf":
            raise InputError("A compiled state's arrays must be numeric and C-contiguous.")
        words += (address_of(value), *value.shape)
        return value.dtype, value.ndim, checked and not value.flags.writeable
    if isinstance(value, tuple):
        checked = checked or (type(value) is not tuple and not is_ours(type(value)))
        return type(value), tuple([flatten(field, words, checked) for field in value])
    if isinstance(value, float):
        words += struct.unpack("q", struct.pack("d", value))
        return float
    if hasattr(value, "__index__"):
        words.append(value.__index__())
        return int
    if hasattr(value, "addresses"):
        return flatten(value.addresses, words, checked)
    raise InputError(
        f"A compiled state holds numbers, arrays and other states, not a {type(value).__name__}."
    )


def classes_in(layout: Layout) -> Iterator[type]:
    """The state classes that a layout mentions."""
    if isinstance(layout, tuple) and isinstance(layout[0], type):
        if layout[0] is not tuple:
            yield layout[0]
        for field in layout[1]:
            yield from classes_in(field)


@intrinsic
def invoke(_typing: Any, call: Any) -> Any:
    """Run a call from compiled code. Its exceptions pass through."""

    def emit(context: Any, builder: Any, _signature: Any, given: Any) -> Any:
        status = call_frame(context, builder, given[0])
        with cgutils.if_unlikely(builder, status.is_error):
            context.call_conv.return_status_propagate(builder, status)
        return context.get_dummy_value()

    return types.none(types.int64), emit


def call_frame(context: Any, builder: Any, frame: Any) -> Any:
    """Emit the call of the entry in a frame's first word, and return its status."""
    kind = context.call_conv.get_function_type(*ENTRY).as_pointer()
    entry = builder.inttoptr(read_word(builder, frame, 0), kind)
    return context.call_conv.call_function(builder, entry, *ENTRY, [frame])[0]


def read_arguments(context: Any, builder: Any, kinds: tuple[Any, ...], frame: Any) -> list[Any]:
    """Emit the code that rebuilds arguments of these types from the frame at an address."""
    positions = count(1)  # word 0 is the entry

    def word() -> Any:
        return read_word(builder, frame, next(positions))

    def read(kind: Any) -> Any:
        if isinstance(kind, types.Array):
            return arrays.at_address(
                context, builder, kind, word(), [word() for _ in range(kind.ndim)]
            )
        if isinstance(kind, types.BaseTuple):
            return context.make_tuple(builder, kind, [read(field) for field in kind])
        return builder.bitcast(word(), context.get_value_type(kind))

    return [read(kind) for kind in kinds]


def read_word(builder: Any, address: Any, position: int) -> Any:
    """Emit the load of one word of a frame."""
    return builder.load(builder.gep(builder.inttoptr(address, WORD.as_pointer()), [WORD(position)]))


def numba_type(layout: Layout) -> Any:
    if layout is float or layout is int:
        return types.float64 if layout is float else types.int64
    if isinstance(layout[0], np.dtype):
        dtype, ndim, read_only = layout
        return types.Array(from_dtype(dtype), ndim, "C", readonly=read_only)
    kind, fields = layout[0], [numba_type(field) for field in layout[1]]
    return types.Tuple(fields) if kind is tuple else _type_with_methods(kind)(fields, kind)


class _WholeModel(extending.models.TupleModel):  # type: ignore[misc]
    """A state is passed as one value. Numba would take it apart, into hundreds, at every call."""

    def get_argument_type(self) -> Any:
        return self.get_value_type()

    def as_argument(self, _builder: Any, value: Any) -> Any:
        return value

    from_argument = as_argument


@cache
def _type_with_methods(state_class: type) -> Any:
    """Numba's type for a NamedTuple has no methods. This subclass of it has the class's own."""
    kind = type(f"{state_class.__name__}Type", (types.NamedTuple,), {})
    extending.register_model(kind)(_WholeModel)
    options = options_for(state_class)
    for name, method in vars(state_class).items():
        if inspect.isfunction(method) and not name.startswith("__"):
            register = extending.overload_method(kind, name, jit_options=options, strict=False)
            register(_always(method))
    return kind


def _always(method: Callable[..., Any]) -> Callable[..., Any]:
    return wraps(method)(lambda *arguments: method)
