"""Numba's lowering, with shorter ways to emit the same arithmetic.

Numba passes every value through the stack, and leaves LLVM to tidy up. Writing, parsing and
removing that traffic was most of the wait at first use.
"""

import operator
from collections import Counter
from functools import cached_property
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import analysis, cgutils, lowering
from numba.core.ir import Assign, Jump
from numba.core.registry import cpu_target

from sansregret.compiled.arrays import element, index_type

_sizes: dict[str, int] = {}


class LeanLower(lowering.Lower):  # type: ignore[misc]
    """For functions without reference counts, whose variables are never deleted."""

    def init(self) -> None:
        super().init()
        self.context.get_abi_sizeof = size_of

    def _find_singly_assigned_variable(self) -> None:
        """A variable that is set once, before its every use, needs no place on the stack."""
        blocks = self.func_ir.blocks
        settings = [
            (assignment.target.name, label)
            for label, block in blocks.items()
            for assignment in block.find_insts(Assign)
        ]
        times = Counter(name for name, _ in settings)
        set_in = {name: label for name, label in settings if times[name] == 1}
        dominators = analysis.compute_cfg_from_blocks(blocks).dominators()
        for label, names in analysis.compute_use_defs(blocks).usemap.items():
            for name in names & set_in.keys():
                # Blocks are lowered in the order of their labels.
                if set_in[name] >= label or set_in[name] not in dominators.get(label, ()):
                    del set_in[name]
        self._singly_assigned_vars = set_in.keys() - analysis.must_use_alloca(blocks)
        self._blk_local_varmap: dict[str, Any] = {}

    def lower_inst(self, statement: Any) -> None:
        super().lower_inst(statement)
        if isinstance(statement, Jump) and statement.target in self._loop_heads:
            self.builder.block.terminator.set_metadata("llvm.loop", self._not_unrolled)

    @cached_property
    def _loop_heads(self) -> set[int]:
        return set(analysis.compute_cfg_from_blocks(self.func_ir.blocks).loops())

    @cached_property
    def _not_unrolled(self) -> Any:
        """Most loops run over a few lanes. Unrolled, they are slower, and slower to compile."""
        hint = self.module.add_metadata(["llvm.loop.unroll.runtime.disable"])
        loop = self.module.add_metadata([hint])
        loop.operands = loop, hint  # LLVM wants a loop's node to begin with itself
        return loop

    def lower_expr(self, result: Any, expression: Any) -> Any:
        if expression.op in ("getiter", "iternext"):
            kind, value = self.typeof(expression.value.name), self.loadvar(expression.value.name)
            if expression.op == "getiter" and kind == types.range_state64_type:
                return self._begin_range(value)
            if expression.op == "iternext" and kind == types.range_iter64_type:
                return self._next_in_range(value)
        return super().lower_expr(result, expression)

    def _begin_range(self, span: Any) -> Any:
        """Numba counts a range's steps by a division, which hides from LLVM where it runs."""
        builder = self.builder
        start, stop, step = cgutils.unpack_tuple(builder, span, 3)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, step)):
            self.call_conv.return_user_exc(builder, ValueError, ("A range's step cannot be 0.",))
        position = cgutils.alloca_once_value(builder, start)
        return cgutils.make_anonymous_struct(builder, [position, stop, step, position.type(None)])

    def _next_in_range(self, iterator: Any) -> Any:
        builder = self.builder
        position, stop, step = cgutils.unpack_tuple(builder, iterator, 3)
        index = builder.load(position)
        builder.store(builder.add(index, step, flags=["nsw"]), position)
        before, after = (builder.icmp_signed(order, index, stop) for order in "<>")
        within = builder.select(builder.icmp_signed(">", step, step.type(0)), before, after)
        return cgutils.make_anonymous_struct(builder, [index, within])

    def lower_binop(self, result: Any, expression: Any, symbol: Any) -> Any:
        """Only a power gains from the search for a version with a constant operand."""
        if symbol in (operator.pow, operator.ipow):
            return super().lower_binop(result, expression, symbol)
        typing, signature = self.context.typing_context, self.fndesc.calltypes[expression]
        operands = list(map(self._cast_var, (expression.lhs, expression.rhs), signature.args))
        function = typing.resolve_value_type(symbol)
        emit = self.context.get_function(
            function, function.get_call_type(typing, signature.args, {})
        )
        value = emit(self.builder, operands)
        return self.context.cast(self.builder, value, signature.return_type, result)

    def lower_getitem(self, result: Any, node: Any, array: Any, index: Any, signature: Any) -> Any:
        pointer = self._element(array, index, signature)
        if pointer is None:
            return super().lower_getitem(result, node, array, index, signature)
        value = self.context.unpack_value(self.builder, signature.return_type, pointer)
        return self.context.cast(self.builder, value, signature.return_type, result)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> None:
        pointer = self._element(array, index, signature)
        if pointer is None:
            super().lower_setitem(array, index, value, signature)
        else:
            dtype = signature.args[0].dtype
            self.context.pack_value(self.builder, dtype, self._cast_var(value, dtype), pointer)

    def _element(self, array: Any, index: Any, signature: Any) -> Any:
        """A pointer, if this is the plain case of an unchecked whole number for each axis."""
        kind, index_kind = signature.args[:2]
        if not isinstance(kind, types.Array) or self.context.enable_boundscheck:
            return None
        if index_kind != index_type(kind):
            return None
        given = self._cast_var(array, kind), self._cast_var(index, index_kind)
        return element(self.context, self.builder, kind, *given, wraparound=True)


def size_of(kind: ir.Type) -> int:
    """In bytes. Asking LLVM is slow, and waits for any thread that is making machine code."""
    if str(kind) not in _sizes:
        _sizes[str(kind)] = cpu_target.target_context.get_abi_sizeof(kind)
    return _sizes[str(kind)]
