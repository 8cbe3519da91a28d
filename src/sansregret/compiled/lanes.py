"""Eight floats that compiled code treats as one number.

With a few dozen assets, the loops that LLVM vectorises by itself spend most of their time on
their ragged ends. So hot arrays are padded to whole lanes, and read and written eight at a time.
Arithmetic operators work on lanes, and a plain number stands for eight copies of itself.

Indices are checked in users' rules, and everywhere under NUMBA_BOUNDSCHECK=1. Our own pipeline
also checks them in those of our functions that a user's rule calls. Numba's stock one does not.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.errors import TypingError

from sansregret.arrays import Floats
from sansregret.compiled.arrays import element, index_type, lengths
from sansregret.compiled.frames import address_of
from sansregret.compiled.jit import intrinsic

LANES = 8
Lanes: TypeAlias = Any
Place: TypeAlias = tuple[int, int]

# LLVM runs a loop unvectorised if two of its arrays lie close together, and rounds differently
# then. A margin around ours keeps the allocator from deciding the last bit.
_MARGIN = 4 * LANES

_FLOATS = ir.VectorType(ir.DoubleType(), LANES)
_SINGLES = ir.VectorType(ir.FloatType(), LANES)
_BITS = ir.VectorType(ir.IntType(64), LANES)
_LANE = ir.IntType(32)
_PAST_THE_END = "A kernel went past the end of an array. Pad it to whole lanes, with lanes.zeros."


def padded(length: int) -> int:
    """The length rounded up to whole lanes."""
    return -(-length // LANES) * LANES


def zeros(*shape: int) -> Floats:
    """An array whose last axis is padded to whole lanes, each within one cache line."""
    width = padded(shape[-1])
    size = width * shape[0] if len(shape) == 2 else width
    buffer = np.zeros(size + LANES + 2 * _MARGIN)
    start = _MARGIN + -address_of(buffer) // 8 % LANES
    return buffer[start : start + size].reshape(*shape[:-1], width)


def filled(length: int, value: float | Floats) -> Floats:
    """A vector of these values, padded with zeros."""
    vector = zeros(length)
    vector[:length] = value
    return vector


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_TYPE = _LanesType("Lanes")
extending.register_model(_LanesType)(
    lambda manager, kind: extending.models.PrimitiveModel(manager, kind, _FLOATS)
)


def _spread(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if kind == _TYPE:
        return value
    number = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(_FLOATS(ir.Undefined), number, _LANE(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_LANE, LANES)(None))


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    """`emit(builder, *lanes)`, in the form that Numba calls."""

    def lower(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        pairs = zip(signature.args, given, strict=True)
        return emit(builder, *[_spread(context, builder, kind, value) for kind, value in pairs])

    return lower


def _function(result: Any, emit: Callable[..., Any]) -> Callable[..., Any]:
    def function(*lanes: Lanes) -> Any:
        raise NotImplementedError("Lanes exist only in compiled code.")

    def typer(a: Any, b: Any = None, c: Any = None, d: Any = None) -> Any:
        return result

    extending.type_callable(function)(lambda _context: typer)
    extending.lower_builtin(function, types.VarArg(types.Any))(_lowering(emit))
    return function


def _operator(instruction: str, *symbols: Any) -> None:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        return getattr(builder, instruction)(left, right, flags=["contract"])

    def typer(left: Any, right: Any) -> Any:
        return _TYPE if _TYPE in (left, right) else None

    for symbol in symbols:
        extending.type_callable(symbol)(lambda _context: typer)
        for pair in (_TYPE, _TYPE), (_TYPE, types.Number), (types.Number, _TYPE):
            extending.lower_builtin(symbol, *pair)(_lowering(emit))


_operator("fadd", operator.add, operator.iadd)
_operator("fsub", operator.sub, operator.isub)
_operator("fmul", operator.mul, operator.imul)
_operator("fdiv", operator.truediv, operator.itruediv)


def _if_above(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), then, otherwise)


def _maximum(builder: Any, left: Any, right: Any) -> Any:
    return _if_above(builder, left, right, left, right)


def _minimum(builder: Any, left: Any, right: Any) -> Any:
    return _if_above(builder, right, left, left, right)


def _reduction(combine: Callable[..., Any]) -> Callable[..., Any]:
    def emit(builder: Any, lanes: Any) -> Any:
        for half in 4, 2, 1:
            partners = ir.VectorType(_LANE, LANES)([lane ^ half for lane in range(LANES)])
            lanes = combine(builder, lanes, builder.shuffle_vector(lanes, lanes, partners))
        return builder.extract_element(lanes, _LANE(0))

    return _function(types.float64, emit)


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, lanes: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f64")
        return builder.call(function, [lanes])

    return _function(_TYPE, emit)


def _any_above(builder: Any, left: Any, right: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered(">", left, right), ir.IntType(LANES))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


def _power_of_two(builder: Any, exponent: Any) -> Any:
    # Adding 2^52 leaves a whole number in the low bits, with no conversion instruction.
    biased = builder.fadd(exponent, _FLOATS([2.0**52 + 1023] * LANES), flags=["contract"])
    return builder.bitcast(
        builder.shl(builder.bitcast(biased, _BITS), _BITS([52] * LANES)), _FLOATS
    )


def _exponent(builder: Any, lanes: Any) -> Any:
    field = builder.lshr(builder.bitcast(lanes, _BITS), _BITS([52] * LANES))
    biased = builder.bitcast(builder.or_(field, _BITS([0x433 << 52] * LANES)), _FLOATS)
    return builder.fsub(biased, _FLOATS([2.0**52 + 1023] * LANES), flags=["contract"])


splat = _function(_TYPE, lambda _builder, lanes: lanes)
if_above = _function(_TYPE, _if_above)  # (a, b, then, otherwise): `then` in the lanes where a > b
any_above = _function(types.boolean, _any_above)  # (a, b): whether a > b in any lane
maximum = _function(_TYPE, _maximum)
minimum = _function(_TYPE, _minimum)
absolute = _llvm("fabs")
nearest_whole = _llvm("rint")
square_root = _llvm("sqrt")
power_of_two = _function(_TYPE, _power_of_two)  # of whole numbers from -1022 to 1023
binary_exponent = _function(_TYPE, _exponent)  # ⌊log2 x⌋ of positive normal numbers
total = _reduction(lambda builder, left, right: builder.fadd(left, right))
largest = _reduction(_maximum)
smallest = _reduction(_minimum)
positions = _function(  # of the eight entries that start at this index
    _TYPE, lambda builder, start: builder.fadd(start, _FLOATS([*map(float, range(LANES))]))
)


def _pointer(context: Any, builder: Any, signature: Any, given: Any, entries: int) -> Any:
    """To `array[index]`. Where indices are checked, this many entries must exist from there on."""
    kind, (array, index, *_) = signature.args[0], given
    if context.enable_boundscheck and entries:
        indices = cgutils.unpack_tuple(builder, index) if kind.ndim > 1 else [index]
        shape = lengths(context, builder, kind, array)
        end = builder.add(indices[-1], indices[-1].type(entries - 1))
        for place, length in zip([*indices, end], [*shape, shape[-1]], strict=True):
            with cgutils.if_unlikely(builder, builder.icmp_unsigned(">=", place, length)):
                context.call_conv.return_user_exc(builder, IndexError, (_PAST_THE_END,))
    pointer = element(context, builder, kind, array, index, wraparound=False)
    return builder.bitcast(pointer, _FLOATS.as_pointer())


def _index_type(array: Any) -> Any:
    if array.dtype != types.float64:
        raise TypingError(f"Lanes are made of float64, not {array.dtype}.")
    return index_type(array)


@intrinsic
def load(_typing: Any, array: Any, index: Any) -> Any:
    """The eight entries from `array[index]` on. Those of a float32 array are widened."""
    single = array.dtype == types.float32

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        pointer = _pointer(context, builder, signature, given, LANES)
        if single:
            singles = builder.load(builder.bitcast(pointer, _SINGLES.as_pointer()), align=4)
            return builder.fpext(singles, _FLOATS)
        return builder.load(pointer, align=8)

    return _TYPE(array, index_type(array) if single else _index_type(array)), emit


@intrinsic
def load_before(_typing: Any, vector: Any, index: Any, end: Any) -> Any:
    """Like `load`, with zeros from `vector[end]` on. Those entries need not exist."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        array, start, stop = given
        last = builder.sub(stop, stop.type(1))
        _pointer(context, builder, signature, (array, last), 1)  # for its check of the index
        pointer = _pointer(context, builder, signature, given, 1)
        wanted = _spread(context, builder, types.int64, builder.sub(stop, start))
        mask = builder.fcmp_ordered(">", wanted, _FLOATS([*map(float, range(LANES))]))
        arguments = pointer, _LANE(8), mask, _FLOATS(None)
        kind = ir.FunctionType(_FLOATS, [each.type for each in arguments])
        name = f"llvm.masked.load.v{LANES}f64.p0"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)

    return _TYPE(vector, _index_type(vector), types.int64), emit


@intrinsic
def store(_typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write the eight entries from `array[index]` on."""
    if not array.mutable:
        raise TypingError("Cannot write to a read-only array.")

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        value = _spread(context, builder, lanes, given[2])
        builder.store(value, _pointer(context, builder, signature, given, LANES), align=8)
        return context.get_dummy_value()

    return types.none(array, _index_type(array), lanes), emit


@intrinsic
def prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """Hint that `array[index]` will soon be written. It need not exist."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        pointer = _pointer(context, builder, signature, given, 0)
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, _LANE, _LANE, _LANE])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [pointer, _LANE(1), _LANE(3), _LANE(1)])  # write, keep near, data
        return context.get_dummy_value()

    return types.none(array, index_type(array)), emit


@intrinsic
def pick(_typing: Any, array: Any, index: Any) -> Any:
    """Eight copies of `array[index]`, without the test for a negative index."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        pointer = _pointer(context, builder, signature, given, 1)
        number = builder.load(builder.bitcast(pointer, ir.DoubleType().as_pointer()))
        return _spread(context, builder, types.float64, number)

    return _TYPE(array, _index_type(array)), emit
