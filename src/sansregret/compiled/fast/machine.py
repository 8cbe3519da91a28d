"""From drafts to machine code, and from machine code to an address in this process."""

from functools import cache

from llvmlite import binding
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

from sansregret.compiled.fast.translation import Draft, definitions


def target() -> tuple[str, str, str]:
    """The system, the processor and its features, which machine code is made for."""
    return cpu_target.target_context.codegen().magic_tuple()  # type: ignore[no-any-return]


def assemble(draft: Draft, name: str) -> bytes:
    """An object file that defines only `name`. LLVM works without the GIL or Numba's lock."""
    module = draft.linked()
    for function in definitions(module):
        if function.name != name:
            function.linkage = "internal"
    for variable in module.global_variables:
        if variable.name.startswith("numba.dynamic.globals"):
            raise TypeError(f"{name} holds an address in this process. Pass it as an argument.")
        if not variable.is_declaration:
            variable.linkage = "internal"
    module.verify()
    codegen = cpu_target.target_context.codegen()
    # Numba's two rounds. Without the first, which inlines, some loops run a tenth slower.
    for settings in {"opt": 0, "cost": "cheap"}, {}:
        passes, builder = codegen._module_pass_manager(**settings)
        passes.run(module, builder)
    return bytes(codegen._tm.emit_object(module))


def load(code: bytes, name: str) -> int:
    """The address of the function that an object file defines."""
    engine = _engine()
    engine.add_object_file(binding.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return int(engine.get_function_address(name))


def load_with_numba(draft: Draft, name: str) -> int:
    """For a kernel with a user's code in it, which may need all that Numba sets up."""
    with global_compiler_lock:
        library = cpu_target.target_context.codegen().create_library(name)
        library.add_llvm_module(draft.linked())
        library.add_linking_library(rtsys.library)
        return int(library.get_pointer_to_function(name))


@cache
def _engine() -> binding.ExecutionEngine:
    """Numba's own, which knows the addresses of its helpers."""
    rtsys.initialize(cpu_target.target_context)
    return cpu_target.target_context.codegen()._engine._ee
