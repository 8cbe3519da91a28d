"""Entries from our own pipeline, which are kept on disk unless they hold a user's code."""

from collections.abc import Callable, Iterable
from itertools import count

import numba
from llvmlite import ir
from numba import _dynfunc
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from sansregret import progress
from sansregret.compiled import frames
from sansregret.compiled.fast import cache, machine
from sansregret.compiled.fast.lowering import size_of
from sansregret.compiled.fast.translation import Draft
from sansregret.compiled.jit import dispatcher, is_ours

_serial_numbers = count()


def compile_entry(function: Callable[..., None], layout: frames.Layout) -> int:
    """The address of a function's machine code for one layout."""
    classes = list(frames.classes_in(layout))
    if not all(map(is_ours, [function, *classes])):
        # Users' code can change without our knowing, so it is never cached.
        name = f"user_entry_{next(_serial_numbers)}"
        with progress.task("Compiling your rule"):
            return machine.load_with_numba(_draft_entry(function, layout, name), name)
    label = (classes[0] if classes else function).__name__.strip("_")
    return _load(
        label,
        lambda name: _draft_entry(function, layout, name),
        (function.__module__, function.__qualname__, layout),
        [each.__module__ for each in classes],
    )


def compile_launcher() -> Callable[[int], None]:
    address, environment = _load("launcher", _draft_launcher), _dynfunc.Environment({})
    return _dynfunc.make_function(frames, "launch", "", address, environment, ())  # type: ignore[no-any-return]


def has_wide_registers() -> bool:
    return "+avx512f" in machine.target()[2]


def cache_is_empty() -> bool:
    return cache.is_empty()


def _load(
    label: str, translate: Callable[[str], Draft], key: object = None, modules: Iterable[str] = ()
) -> int:
    settings = machine.target(), numba.config.BOUNDSCHECK, int(numba.config.OPT)
    name = f"{label}_{cache.fingerprint((key, settings))}"
    code = cache.read(name)
    if code is None:
        with progress.task("Compiling (first use only)"):
            draft = translate(name)
            code = machine.assemble(draft, name)
        drafts = [part for part in draft.parts() if isinstance(part, Draft)]
        cache.write(name, code, [*modules, *(part.source for part in drafts)])
    return machine.load(code, name)


@global_compiler_lock  # type: ignore[untyped-decorator]
def _draft_entry(function: Callable[..., None], layout: frames.Layout, name: str) -> Draft:
    kinds = tuple(frames.numba_type(layout))
    dispatcher(function).compile(kinds)
    body = dispatcher(function).overloads[kinds]
    context = cpu_target.target_context.subtarget(get_abi_sizeof=size_of)
    draft, builder = _begin(name, context.call_conv.get_function_type(*frames.ENTRY))
    (frame,) = context.call_conv.get_arguments(builder.function)
    arguments = frames.read_arguments(context, builder, kinds, frame)
    context.call_internal(builder, body.fndesc, body.signature, arguments)
    context.call_conv.return_native_none(builder)
    draft.add_linking_library(body.library)
    draft.add_ir_module(builder.module)
    return draft


@global_compiler_lock  # type: ignore[untyped-decorator]
def _draft_launcher(name: str) -> Draft:
    context, anything = cpu_target.target_context, cgutils.voidptr_t
    draft, builder = _begin(name, ir.FunctionType(anything, [anything] * 3))
    python, (_, arguments, _) = context.get_python_api(builder), builder.function.args
    frame = python.long_as_longlong(python.tuple_getitem(arguments, 0))
    thread = python.save_thread()
    status = frames.call_frame(context, builder, frame)
    python.restore_thread(thread)
    with cgutils.if_unlikely(builder, status.is_error):
        context.call_conv.raise_error(builder, python, status)
        builder.ret(python.get_null_object())
    python.return_none()
    draft.add_ir_module(builder.module)
    return draft


def _begin(name: str, kind: ir.FunctionType) -> tuple[Draft, ir.IRBuilder]:
    draft = Draft(__name__)
    function = ir.Function(draft.create_ir_module(name), kind, name)
    return draft, ir.IRBuilder(function.append_basic_block())
