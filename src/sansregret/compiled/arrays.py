"""The instructions that build and index one of Numba's arrays, without going through the stack."""

from functools import reduce
from typing import Any

from numba import types
from numba.core import cgutils


def index_type(array: Any) -> Any:
    """Of one element's index."""
    return types.UniTuple(types.int64, array.ndim) if array.ndim != 1 else types.int64


def at_address(context: Any, builder: Any, kind: Any, address: Any, shape: list[Any]) -> Any:
    """Emit a C-contiguous array over memory that Python owns."""
    word, item = address.type, context.get_data_type(kind.dtype)
    strides = [word(context.get_abi_sizeof(item))]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    fields = {
        "data": builder.inttoptr(address, item.as_pointer()),
        "nitems": reduce(builder.mul, shape, word(1)),
        "itemsize": strides[-1],
        "shape": cgutils.pack_array(builder, shape, word),
        "strides": cgutils.pack_array(builder, strides, word),
    }
    array, model = context.get_constant_null(kind), context.data_model_manager[kind]
    for name, value in fields.items():
        array = model.set(builder, array, value, name)
    return array


def lengths(context: Any, builder: Any, kind: Any, array: Any) -> list[Any]:
    """Emit an array's shape."""
    shape = context.data_model_manager[kind].get(builder, array, "shape")
    return list(cgutils.unpack_tuple(builder, shape))


def element(
    context: Any, builder: Any, kind: Any, array: Any, index: Any, *, wraparound: bool
) -> Any:
    """Emit the pointer to `array[index]`. With `wraparound`, a negative index counts back."""
    model = context.data_model_manager[kind]
    indices = cgutils.unpack_tuple(builder, index) if kind.ndim != 1 else [index]
    data, shape = model.get(builder, array, "data"), lengths(context, builder, kind, array)
    strides = None
    if kind.layout == "A":
        strides = cgutils.unpack_tuple(builder, model.get(builder, array, "strides"))
    return cgutils.get_item_pointer2(
        context, builder, data, shape, strides, kind.layout, indices, wraparound
    )
