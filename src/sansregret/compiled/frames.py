"""A frame is a call's arguments as 64-bit words: Python writes it and compiled code reads it.

A *layout* is the part of the arguments that the machine code depends on. It is `float`, `int`,
an array's `(dtype, ndim)`, or a tuple's `(class, layouts of the fields)`.
"""

import ctypes
import inspect
import struct
from collections.abc import Callable, Iterator
from functools import cache, wraps
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import extending, from_dtype, types
from numba.core.datamodel import models
from numba.np.arrayobj import populate_array

from sansregret.compiled.options import intrinsic, options_for
from sansregret.errors import InputError

Layout: TypeAlias = Any
WORD = ir.IntType(64)


def address_of(array: np.ndarray) -> int:
    """The first field of NumPy's C struct. `array.ctypes.data` takes several times as long."""
    return ctypes.c_ssize_t.from_address(id(array) + object.__basicsize__).value


def flatten(value: Any, words: list[int]) -> Layout:
    """Append a value's words, and return its layout."""
    if isinstance(value, np.ndarray):
        if not value.flags.c_contiguous or value.dtype.kind not in "biuf":
            raise InputError("A compiled state's arrays must be numeric and C-contiguous.")
        words += (address_of(value), *value.shape)
        return value.dtype, value.ndim
    if isinstance(value, tuple):
        return type(value), tuple([flatten(field, words) for field in value])
    if isinstance(value, float):
        words += struct.unpack("q", struct.pack("d", value))
        return float
    if hasattr(value, "__index__"):
        words.append(value.__index__())
        return int
    if hasattr(value, "addresses"):
        return flatten(value.addresses, words)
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


def reader(layout: Layout) -> Callable[..., Any]:
    """An intrinsic that rebuilds the arguments from the frame at an address."""
    result = _numba_type(layout)

    def emit(context: Any, builder: Any, _signature: Any, given: Any) -> Any:
        positions = iter(range(1, 1 << 30))  # word 0 is the function

        def word() -> Any:
            return read_word(builder, given[0], next(positions))

        def read(kind: Any) -> Any:
            if isinstance(kind, types.Array):
                return _array(context, builder, kind, word(), [word() for _ in range(kind.ndim)])
            if isinstance(kind, types.BaseTuple):
                return context.make_tuple(builder, kind, [read(field) for field in kind])
            return builder.bitcast(word(), context.get_value_type(kind))

        return read(result)

    return intrinsic(lambda _typing, frame: (result(frame), emit))


def read_word(builder: Any, address: Any, position: int) -> Any:
    """Emit the load of one word of a frame."""
    return builder.load(builder.gep(builder.inttoptr(address, WORD.as_pointer()), [WORD(position)]))


def _array(context: Any, builder: Any, kind: Any, address: Any, shape: list[Any]) -> Any:
    array = context.make_array(kind)(context, builder)
    item = context.get_data_type(kind.dtype)
    strides = [WORD(context.get_abi_sizeof(item))]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    data = builder.inttoptr(address, item.as_pointer())
    populate_array(array, data, shape, strides, itemsize=strides[-1], meminfo=None)
    return array._getvalue()


def _numba_type(layout: Layout) -> Any:
    if layout is float or layout is int:
        return types.float64 if layout is float else types.int64
    kind, detail = layout
    if isinstance(kind, np.dtype):
        return types.Array(from_dtype(kind), detail, "C")
    fields = [_numba_type(field) for field in detail]
    return types.Tuple(fields) if kind is tuple else _type_with_methods(kind)(fields, kind)


@cache
def _type_with_methods(state_class: type) -> Any:
    """Numba's type for a NamedTuple has no methods. This subclass of it has the class's own."""
    kind = type(f"{state_class.__name__}Type", (types.NamedTuple,), {})
    extending.register_model(kind)(models.TupleModel)
    options = options_for(state_class)
    for name, method in vars(state_class).items():
        if inspect.isfunction(method) and not name.startswith("__"):
            register = extending.overload_method(kind, name, jit_options=options, strict=False)
            register(_always(method))
    return kind


def _always(method: Callable[..., Any]) -> Callable[..., Any]:
    return wraps(method)(lambda *arguments: method)
